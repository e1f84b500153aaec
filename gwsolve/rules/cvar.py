from dataclasses import field, replace
from typing import Any, ClassVar, Self

from gwsolve.arguments.partitions import Partition
from gwsolve.problem import Problem, Solution
from gwsolve.rules.base import Property, Rule
from gwsolve.solvers.brackets import Bracket
from gwsolve.solvers.closed_forms import TAIL, ClosedForm
from gwsolve.solvers.conic import ConicForm
from gwsolve.solvers.duals import DualForm, tail_dual
from gwsolve.solvers.held.tails import HeldTails


class CVaR(Rule):
    """The mean of the worst ``alpha`` share of the losses: the set ``p ≤ q/alpha``.

    Here q are the base weights and p the new weights. The result's ``threshold`` is the value at
    risk, the loss at which the tail begins. Under ``hold`` each stratum has its own, so it is None.

    Parameters
    ----------
    alpha
        The share of the base mass that is kept, in (0, 1].
    ess
        The effective sample size ``1 / Σ p²/q`` to shift to, as a fraction. Give one of these
        two strengths; with neither, ``ess`` is 0.5.

    Examples
    --------
    >>> from gwsolve import reweight
    >>> round(reweight([0, 1, 2, 3, 4], CVaR(alpha=0.25)).risk, 9)
    3.8
    """

    alpha: float | None = None
    ess: float | None = field(default=None, kw_only=True)

    strengths = ("alpha", "ess")
    ranges: ClassVar[dict[str, str]] = {"alpha": "(0, 1]", "ess": "(0, 1]"}
    trains_by_descent = True
    discounts_outliers = False

    @property
    def properties(self) -> Property:
        convex = Property.CONVEX if self.target_ess is None else Property.NONE
        return Property.ADVERSARIAL | Property.SCALE_FREE | convex

    @property
    def share(self) -> float:
        assert self.alpha is not None
        return float(self.alpha)

    def solve(self, problem: Problem) -> Solution:
        return ClosedForm(TAIL).at_bound(problem, self.share)

    def solve_held(self, problem: Problem, strata: Partition) -> Solution:
        return Solution(HeldTails(problem, strata).weights(self.share))

    def calibrate(self, problem: Problem, ess: float) -> tuple[Self, Solution]:
        if problem.strata is not None:
            tails = HeldTails(problem, problem.strata)
            rule = self.with_params(alpha=tails.alpha_for(ess))
            return rule, Solution(tails.weights(rule.share))
        alpha, solution = ClosedForm(TAIL).at_ess(problem, ess)
        return self.with_params(alpha=alpha), solution

    def partial_strength(self, fraction: float) -> float:
        return float(self.share**fraction)

    def dual(self, losses: Any, multiplier: Any, problem: Problem) -> DualForm:
        return tail_dual(losses, self.share, problem)

    def bounds(self, problem: Problem, solution: Solution) -> tuple[float, float]:
        return Bracket(problem).of_tail(solution, self.share, self.solution(problem).weights)

    def conic(self, weights: Any, problem: Problem, slices: int) -> ConicForm:
        size, base = problem.base.size, problem.base
        return ConicForm([size * weights <= size * (base / self.share).clip(max=2.0)])

    def solve_conic(self, problem: Problem) -> Solution:
        # An interior-point method leaves some weight on every loss, so it shows no threshold.
        return replace(super().solve_conic(problem), threshold=self.solution(problem).threshold)

    def strength_at(self, level: float) -> float:
        return 1 / (1 + level)
