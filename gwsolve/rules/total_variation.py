import math
from dataclasses import field, replace
from typing import Any, Self

import numpy as np

from gwsolve.arguments.partitions import Partition
from gwsolve.numerics.selection import Cut, cut_at, cut_from_top
from gwsolve.problem import Problem, Solution
from gwsolve.rules.ball import Ball
from gwsolve.solvers.brackets import Bracket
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
        donors = _Donors(problem)
        if self.penalty is None:
            return donors.give(donors.cut(self.bound), self.bound)
        cut = cut_at(donors.ranks, problem.base, donors.last + float(self.penalty))
        return donors.give(cut, cut.above, float(self.penalty))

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
        donors, target = _Donors(problem), 1 / ess - 1
        # Wherever whole groups of tied losses are emptied, χ² is radius + radius²/top.
        cut = donors.cut(_positive_root(1 / donors.top, 1.0, target))
        rest = target - cut.above - cut.above**2 / donors.top
        taken = _positive_root(1 / cut.tied + 1 / donors.top, 2 * cut.above / donors.top, rest)
        solution = donors.give(cut, cut.above + taken)
        return self.with_params(radius=solution.divergence), solution

    def dual(self, losses: Any, multiplier: Any, problem: Problem) -> DualForm:
        return total_variation_dual(losses, multiplier, problem)

    def bounds(self, problem: Problem, solution: Solution) -> tuple[float, float]:
        return Bracket(problem, self.bound, self.penalty).of_total_variation(solution)

    def conic(self, weights: Any, problem: Problem, slices: int) -> ConicForm:
        import cvxpy as cp

        size = problem.base.size
        return ConicForm([], cp.norm1(size * (weights - problem.base)) / (2 * size))


class _Donors:
    """Samples, smallest loss first. Gaps from a huge loss would round to ties, so ranks are −ℓ."""

    def __init__(self, problem: Problem) -> None:
        self.base = problem.base
        self.ranks, self.last = -problem.losses, -problem.extremes[1]
        self.top = cut_at(self.ranks, self.base, self.last).tied

    def cut(self, amount: float) -> Cut:
        return cut_from_top(self.ranks, self.base, amount)

    def give(self, cut: Cut, amount: float, penalty: float | None = None) -> Solution:
        taken = min(max(amount - cut.above, 0.0), cut.tied) if cut.value > self.last else 0.0
        kept = 1 - taken / cut.tied if taken else 1.0
        weights = cut.split(self.ranks, self.base, 0.0, kept, 1.0)
        weights[np.flatnonzero(self.ranks == self.last)] *= 1 + (cut.above + taken) / self.top
        return Solution(
            weights, cut.above + taken, cut.value - self.last if penalty is None else penalty
        )


def _positive_root(a: float, b: float, c: float) -> float:
    """Of a·x² + b·x = c."""
    return 2 * c / (b + math.sqrt(b * b + 4 * a * c)) if c > 0 else 0.0
