from typing import Any, ClassVar

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.numerics import location
from gwsolve.problem import Problem, Solution
from gwsolve.rules.base import Property, Rule
from gwsolve.solvers import conic

#: Values of the Huber loss, relatively, and sums of masses this close differ only by rounding.
_SAME_VALUE, _SAME_MASS = 1e-13, 1e-9


class Huber(Rule):
    """Weights ``p ∝ q·min(1, c/|ℓ − μ|)``, whose risk μ is the Huber mean of the losses.

    Here ℓ are the losses, q the base weights and p the new weights.

    Parameters
    ----------
    c
        The distance from μ beyond which a loss is discounted. ``None`` takes half the
        inter-quartile range.

    Examples
    --------
    >>> from gwsolve import reweight
    >>> round(reweight([1, 2, 3, 1000], Huber(c=2)).risk, 3)
    2.667
    """

    c: float | None = None

    ranges: ClassVar[dict[str, str]] = {"c": "(0, inf]"}
    trains_by_descent = False
    discounts_outliers = True

    @property
    def properties(self) -> Property:
        return Property.SCALE_FREE if self.c is None else Property.NONE

    def solve(self, problem: Problem) -> Solution:
        losses, base = problem.losses, problem.base
        if (reach := self._reach(problem)) is None:
            return Solution(base.copy())
        mean = location.huber_mean(losses, base, reach)
        return Solution(location.huber_weights(losses, base, mean, reach))

    def solve_conic(self, problem: Problem) -> Solution:
        """At the same ``c`` as `solve`, and with neither its mean nor its weighing."""
        losses, base = problem.losses, problem.base
        if (reach := self._reach(problem)) is None:
            return Solution(base.copy())
        weights = (
            base * reach / np.maximum(np.abs(losses - _conic_mean(losses, base, reach)), reach)
        )
        return Solution(weights / weights.sum())

    def _reach(self, problem: Problem) -> float | None:
        """``c``, or ``None`` where it discounts no sample."""
        losses, base = problem.losses, problem.base
        reach = location.quartile_range(losses, base) / 2 if self.c is None else float(self.c)
        return reach if 0 < reach < problem.loss_range else None


def _conic_mean(losses: Floats, base: Floats, reach: float) -> float:
    import cvxpy as cp

    # The mean lies within 2·reach of a median, so losses further out pull alike wherever they are.
    centre = location.median(losses, base)
    offsets = losses - centre
    limit = 4 * reach + 2 * _gap_to_median(offsets, base)
    shift: Any = cp.Variable()
    residuals = np.clip(offsets, -limit, limit) / reach - shift
    total = base.size * base @ cp.huber(residuals)
    conic.run(cp.Minimize(total), [])
    best, least = float(shift.value), total.value
    # Between two equal clusters every point is a minimum; the median is the one to take.
    shift.value = 0.0
    return centre if total.value <= least * (1 + _SAME_VALUE) else centre + reach * best


def _gap_to_median(offsets: Floats, base: Floats) -> float:
    """How far the interpolated median is from the values that split the mass in two."""
    order = np.argsort(offsets)
    halves = np.searchsorted(np.cumsum(base[order]), [0.5 - _SAME_MASS, 0.5 + _SAME_MASS])
    return float(np.abs(offsets[order[halves]]).max())
