from typing import Any

from gwsolve.arguments.arrays import Floats
from gwsolve.problem import Problem, Solution
from gwsolve.rules.power_divergence import PowerDivergence
from gwsolve.solvers.brackets import Bracket
from gwsolve.solvers.conic import ConicForm
from gwsolve.solvers.duals import DualForm, power_dual


class KL(PowerDivergence):
    """The ball ``Σ p·log(p/q) ≤ radius``. Its worst case is ``p ∝ q·exp(ℓ/penalty)``.

    Here ℓ are the losses, q the base weights and p the new weights.

    Parameters
    ----------
    radius
        The bound on the divergence. It may be infinite.
    penalty
        The price of a unit of divergence, in the units of the losses.
    ess
        The effective sample size ``1 / Σ p²/q`` to shift to, as a fraction. Give one of these
        three strengths; with none, ``ess`` is 0.5.

    Examples
    --------
    >>> from gwsolve import reweight
    >>> reweight([0, 1], KL(penalty=1)).weights.round(3)
    array([0.269, 0.731])
    """

    @property
    def exponent(self) -> float:
        return 1.0

    def dual(self, losses: Any, multiplier: Any, problem: Problem) -> DualForm:
        return power_dual(losses, multiplier, self.exponent, problem)

    def bounds(self, problem: Problem, solution: Solution) -> tuple[float, float]:
        bracket = Bracket(problem, self.bound, self.penalty)
        return bracket.of_power(solution, self.exponent, self.factor)

    def conic(self, weights: Any, problem: Problem, slices: int) -> ConicForm:
        return ConicForm([], relative_entropy_expression(weights, problem.base))


def relative_entropy_expression(weights: Any, base: Floats) -> Any:
    import cvxpy as cp

    return cp.sum(cp.rel_entr(base.size * weights, base.size * base)) / base.size
