from dataclasses import field, replace
from typing import Any, Self

from gwsolve.arguments.partitions import Partition
from gwsolve.problem import Problem, Solution
from gwsolve.rules.ball import Ball
from gwsolve.solvers.brackets import Bracket
from gwsolve.solvers.closed_forms import TRANSFER, ClosedForm
from gwsolve.solvers.conic import ConicForm
from gwsolve.solvers.duals import DualForm, total_variation_dual


class TotalVariation(Ball):
    """The ball ``½ Σ |p − q| ≤ radius``. Mass moves from the smallest losses to the largest.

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
    reaches_absent
        Whether mass may move to samples of zero base weight, as to the unseen next states of a
        decision process. By default they are left out.

    Examples
    --------
    >>> from gwsolve import reweight
    >>> reweight([0, 1, 2, 3], TotalVariation(radius=0.3)).weights.round(3)
    array([0.  , 0.2 , 0.25, 0.55])
    >>> rule = TotalVariation(radius=0.1, reaches_absent=True)
    >>> reweight([0, 1, 9], rule, base_weights=[1, 1, 0]).weights.round(3)
    array([0.4, 0.5, 0.1])
    """

    reaches_absent: bool = field(default=False, kw_only=True)

    def validate(self) -> None:
        super().validate()
        if self.reaches_absent not in (True, False):
            raise TypeError(f"reaches_absent must be True or False, not {self.reaches_absent!r}")

    def solve(self, problem: Problem) -> Solution:
        return ClosedForm(TRANSFER).in_ball(problem, self.radius, self.penalty)

    def solve_held(self, problem: Problem, strata: Partition) -> Solution:
        """The same rows give as without strata, were each stratum's largest loss the same."""
        drops = problem.losses - strata.maxima(problem.losses)[strata.codes]
        pooled = self.solve(Problem(drops, problem.base))
        kept, tops = pooled.weights * (drops < 0), problem.base * (drops == 0)
        given = strata.sums(problem.base - tops - kept)
        # Where a stratum's largest losses have no base mass, they share alike.
        takers = tops + (drops == 0) * (strata.sums(tops) == 0)[strata.codes]
        gifts = takers * (given / strata.sums(takers))[strata.codes]
        return replace(pooled, weights=kept + tops + gifts)

    def calibrate(self, problem: Problem, ess: float) -> tuple[Self, Solution]:
        if problem.strata is not None:
            solution = super().calibrate(problem, ess)[1]
            return self.with_params(radius=solution.divergence), solution
        radius, solution = ClosedForm(TRANSFER).at_ess(problem, ess)
        return self.with_params(radius=radius), solution

    def dual(self, losses: Any, multiplier: Any, problem: Problem) -> DualForm:
        return total_variation_dual(losses, multiplier, problem)

    def bounds(self, problem: Problem, solution: Solution) -> tuple[float, float]:
        return Bracket(problem, self.bound, self.penalty).of_total_variation(solution)

    def conic(self, weights: Any, problem: Problem, slices: int) -> ConicForm:
        import cvxpy as cp

        size = problem.base.size
        return ConicForm([], cp.norm1(size * (weights - problem.base)) / (2 * size))
