from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.numerics import location
from gwsolve.problem import Problem, Solution
from gwsolve.rules.base import Property, Rule
from gwsolve.solvers import conic


class Huber(Rule):
    """Weights ``p ∝ q·min(1, c/|ℓ − μ|)``, whose risk μ is the Huber mean of the losses.

    ``c=None`` takes half the inter-quartile range.

    >>> from gwsolve import reweight
    >>> round(reweight([1, 2, 3, 1000], Huber(c=2)).risk, 3)
    2.667
    """

    c: float | None = None

    ranges: ClassVar[dict[str, str]] = {"c": "(0, inf]"}

    @property
    def properties(self) -> Property:
        return Property.SCALE_FREE if self.c is None else Property.NONE

    def solve(self, problem: Problem) -> Solution:
        return self._weigh(problem, location.huber_mean)

    def solve_conic(self, problem: Problem) -> Solution:
        return self._weigh(problem, _conic_mean)

    def _weigh(self, problem: Problem, mean: Callable[[Floats, Floats, float], float]) -> Solution:
        losses, base = problem.losses, problem.base
        reach = location.quartile_range(losses, base) / 2 if self.c is None else float(self.c)
        if not 0 < reach < problem.spread:
            return Solution(base.copy())
        return Solution(location.huber_weights(losses, base, mean(losses, base, reach), reach))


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
    return centre if total.value <= least * (1 + 1e-13) else centre + reach * best


def _gap_to_median(offsets: Floats, base: Floats) -> float:
    """How far the interpolated median is from the values that split the mass in two."""
    order = np.argsort(offsets)
    halves = np.searchsorted(np.cumsum(base[order]), [0.5 - 1e-9, 0.5 + 1e-9])
    return float(np.abs(offsets[order[halves]]).max())
