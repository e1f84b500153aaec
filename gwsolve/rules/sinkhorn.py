import math
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self

from gwsolve.numerics.measures import chi_square
from gwsolve.problem import Problem, Solution
from gwsolve.rules.base import Property
from gwsolve.rules.wasserstein import TransportBall
from gwsolve.solvers.conic import ConicForm
from gwsolve.solvers.duals import DualForm
from gwsolve.solvers.transport.entropic_plans import EntropicPlans
from gwsolve.solvers.transport.programs import Routes
from gwsolve.solvers.transport.proofs import entropic_bounds


class Sinkhorn(TransportBall):
    """Entropic transport: the ball ``Σ_i q_i·KL(π_i/q_i ‖ Q_i) ≤ radius`` of plans π.

    Here q are the base weights, and the reference ``Q_ij ∝ q_j·exp(−C_ij/epsilon)`` sums to 1
    over j. It takes ``cost=`` or ``graph=``, as `Wasserstein` does. At radius 0 the weights are
    ``qQ``, the base weights blurred, and not q. A sample of zero base weight receives nothing.

    The time grows with the number of pairs, which is n² unless the cost is sparse, but the memory
    does not. The ``plan`` is made when it is first read, and may have up to 10⁸ entries.

    Parameters
    ----------
    radius
        The bound on the divergence, which has no units. It may be infinite.
    penalty
        The price of a unit of divergence, in the units of the losses.
    ess
        The effective sample size ``1 / Σ p²/q`` to shift to, as a fraction. Give one of these
        three strengths; with none, ``ess`` is 0.5.
    epsilon
        The blur, in the units of the cost. A large one gives `KL`, and a small one `Wasserstein`
        with ``epsilon`` times this radius.

    Examples
    --------
    >>> from gwsolve import PointCloud, reweight
    >>> reweight([0, 1], Sinkhorn(penalty=1, epsilon=1), cost=PointCloud([0, 1])).weights.round(3)
    array([0.31, 0.69])
    """

    _: KW_ONLY
    epsilon: float = 1.0

    ranges: ClassVar[dict[str, str]] = TransportBall.ranges | {"epsilon": "(0, inf)"}
    trains_by_descent = True
    discounts_outliers = False

    @property
    def properties(self) -> Property:
        return super().properties & ~Property.ADVERSARIAL

    def _plans(self, problem: Problem) -> EntropicPlans:
        return EntropicPlans(problem, self._cost(problem), self.epsilon)

    def _routes(self, problem: Problem) -> Routes:
        return super()._routes(problem).entropic(self.epsilon)

    def solve(self, problem: Problem) -> Solution:
        plans, radius = self._plans(problem), self.bound
        if 0 < radius < math.inf:
            solution = plans.meeting(lambda found: (found.divergence or 0.0) / radius, radius)
        else:
            solution = plans.at_penalty(float(self.penalty or 0.0) if radius else math.inf)
        return solution if problem.cost is None else plans.with_plan(solution)

    def calibrate(self, problem: Problem, ess: float) -> tuple[Self, Solution]:
        plans, target = self._plans(problem), 1 / ess - 1
        solution = plans.at_penalty(math.inf)
        if chi_square(solution.weights, problem.base) < target:
            solution = plans.meeting(
                lambda found: chi_square(found.weights, problem.base) / target,
                self.weak_strength(problem, target),
            )
        rule = self.with_params(radius=solution.divergence)
        return rule, solution if problem.cost is None else plans.with_plan(solution)

    def conic(self, weights: Any, problem: Problem, slices: int) -> ConicForm:
        return self._routes(problem).form(weights, is_entropic=True)

    def dual(self, losses: Any, multiplier: Any, problem: Problem) -> DualForm:
        return self._routes(problem).dual(losses, multiplier, is_entropic=True)

    def bounds(self, problem: Problem, solution: Solution) -> tuple[float, float]:
        return entropic_bounds(problem, self._plans(problem), self.radius, self._price(solution))
