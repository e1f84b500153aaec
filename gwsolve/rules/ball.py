"""Rules that bound or charge a divergence from the base weights."""

import math
from dataclasses import KW_ONLY, replace
from typing import ClassVar

from gwsolve.arguments.partitions import Partition
from gwsolve.kernels.closed.contract import charge
from gwsolve.problem import Problem, Solution
from gwsolve.rules.base import Property, Rule
from gwsolve.solvers.conic import Definition, require_small


class Ball(Rule):
    """The worst case within ``radius`` of the base, or at a ``penalty`` a unit of divergence.

    A subclass writes `solve` for speed, or `conic` to work with cvxpy, or both.

    Parameters
    ----------
    radius
        The bound on the divergence. It may be infinite.
    penalty
        The price of a unit of divergence, in the units of the losses.
    ess
        The effective sample size ``1 / Σ p²/q`` to shift to, as a fraction. Give one of these
        three strengths; with none, ``ess`` is 0.5.
    """

    _: KW_ONLY
    radius: float | None = None
    penalty: float | None = None
    ess: float | None = None

    strengths = ("radius", "penalty", "ess")
    ranges: ClassVar[dict[str, str]] = {
        "radius": "[0, inf]",
        "penalty": "[0, inf]",
        "ess": "(0, 1]",
    }
    trains_by_descent = True
    discounts_outliers = False

    @property
    def properties(self) -> Property:
        scale_free = Property.SCALE_FREE if self.penalty is None else Property.NONE
        convex = Property.CONVEX if self.target_ess is None else Property.NONE
        return Property.ADVERSARIAL | scale_free | convex

    @property
    def bound(self) -> float:
        """The radius, which is infinite in the penalty form."""
        return math.inf if self.radius is None else float(self.radius)

    def definition(self, problem: Problem) -> Definition:
        radius, penalty = (0.0, None) if self.penalty == math.inf else (self.radius, self.penalty)
        return replace(super().definition(problem), radius=radius, penalty=penalty)

    def solve_held(self, problem: Problem, strata: Partition) -> Solution:
        """A divergence need not add up over strata, so by default its definition is solved."""
        if type(self).solve is not Rule.solve:
            require_small(problem)
        return self.solve_conic(problem)

    def solve_conic(self, problem: Problem) -> Solution:
        # An interior-point method needs a ball with an interior.
        if self.radius == 0 or self.penalty == math.inf:
            if self.is_built_in:
                return self.solve(problem)
            # A user's `solve` may be this very method.
            if self.rests_at_zero:
                return Solution(problem.base.copy(), 0.0, math.inf)
        return super().solve_conic(problem)

    def objective(self, risk: float, solution: Solution) -> float:
        price = 0.0 if self.penalty == math.inf else self.penalty
        paid = charge(float(price or 0.0), float(solution.divergence or 0.0))
        return super().objective(risk, solution) - paid
