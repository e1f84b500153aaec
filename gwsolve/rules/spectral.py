"""Spectral risks, and the usual distortions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gwsolve.arguments.arrays import Floats, require_number
from gwsolve.arguments.partitions import Partition
from gwsolve.kernels.threads import CHUNK, over_chunks
from gwsolve.problem import Problem, Solution
from gwsolve.rules.base import Property, Rule
from gwsolve.solvers.brackets import Bracket
from gwsolve.solvers.conic import ConicForm
from gwsolve.solvers.duals import DualForm
from gwsolve.solvers.spectra import Mixture, reached_levels, sorted_dual, spectral_weights

#: A user's distortion is checked at these levels, to within this.
_CHECKED_LEVELS, _ROUNDING = np.linspace(0, 1, 257), 1e-12


class Spectral(Rule):
    """A mean of the sorted losses, in which the larger count for more.

    From the largest loss down, with F the base mass so far, a sample's weight is
    ``g(F_after) − g(F_before)``. Tied losses share theirs as their base weights do.
    `extremile`, `exponential` and `mean_cvar` make the usual ones.

    Parameters
    ----------
    distortion
        The function g on [0, 1]: concave, and rising from 0 to 1. It is fastest if it takes arrays.

    Examples
    --------
    >>> from gwsolve import reweight
    >>> reweight([0, 1], Spectral.extremile(2)).weights
    array([0.25, 0.75])
    >>> round(reweight([0, 0, 0, 1], Spectral(np.sqrt)).risk, 9)
    0.5
    """

    distortion: Callable[[Any], Any]

    trains_by_descent = True
    discounts_outliers = False

    @classmethod
    def extremile(cls, order: float = 2.0) -> Self:
        """``g(t) = 1 − (1 − t)^order``: the expected largest of ``order`` ≥ 1 draws."""
        require_number(order, "order", "[1, inf)")
        return cls(Extremile(order))

    @classmethod
    def exponential(cls, aversion: float = 1.0) -> Self:
        """``g(t) ∝ 1 − exp(−aversion·t)``: weights fall by exp(aversion) from worst to best."""
        require_number(aversion, "aversion", "(0, inf)")
        return cls(Exponential(aversion))

    @classmethod
    def mean_cvar(cls, alpha: float, weight: float = 0.5) -> Self:
        """``weight`` times ``CVaR(alpha)``, plus ``1 − weight`` times the mean."""
        require_number(alpha, "alpha", "(0, 1]")
        require_number(weight, "weight", "[0, 1]")
        return cls(MeanCVaR(alpha, weight))

    @property
    def properties(self) -> Property:
        return Property.ADVERSARIAL | Property.SCALE_FREE | Property.CONVEX

    def validate(self) -> None:
        super().validate()
        if isinstance(self.distortion, READY_MADE):
            return
        if not callable(self.distortion):
            raise TypeError(
                f"distortion must be a function on [0, 1], not {self.distortion!r}; "
                "pass one such as np.sqrt, or call Spectral.extremile(2)"
            )
        heights = self._heights(_CHECKED_LEVELS)
        if not (abs(heights[0]) <= _ROUNDING and abs(heights[-1] - 1) <= _ROUNDING):
            raise ValueError(
                f"distortion must run from 0 to 1, but runs from {heights[0]} to {heights[-1]}; "
                "pass the integral of the weights, scaled to end at 1"
            )
        for order, sign, shape in ((1, 1, "non-decreasing"), (2, -1, "concave")):
            if (is_bad := ~(sign * np.diff(heights, order) >= -_ROUNDING)).any():
                raise ValueError(
                    f"distortion must be {shape}, but is not near "
                    f"{_CHECKED_LEVELS[np.argmax(is_bad) + 1]:.3g}; its argument is the share "
                    "of the samples, counted from the largest loss down"
                )

    def solve(self, problem: Problem) -> Solution:
        return Solution(spectral_weights(problem, self._heights))

    def solve_held(self, problem: Problem, strata: Partition) -> Solution:
        return self.solve(problem)

    def bounds(self, problem: Problem, solution: Solution) -> tuple[float, float]:
        """The risk is a formula, and by concavity g does not magnify a level's relative error."""
        return Bracket(problem).of_weights(spectral_weights(problem, self._heights))

    def conic(self, weights: Any, problem: Problem, slices: int) -> ConicForm:
        """The set has a face for each sum of base weights. Those that bind here are kept exact."""
        return Mixture.of(self._heights, problem, reached_levels(problem)).conic(weights, problem)

    def dual(self, losses: Any, multiplier: Any, problem: Problem) -> DualForm:
        kinks = [self.distortion.alpha] if isinstance(self.distortion, MeanCVaR) else []
        mixture, size = Mixture.of(self._heights, problem, np.array(kinks)), problem.base.size
        # A sort takes about as many constraints as log² n tails do, and is exact.
        if (
            problem.is_uniform
            and problem.strata is None
            and mixture.knots.size > np.log2(size) ** 2
        ):
            ranks = Problem(np.arange(size, dtype=np.float64), problem.base)
            return sorted_dual(losses, spectral_weights(ranks, self._heights))
        return mixture.dual(losses, problem)

    def _heights(self, levels: Floats) -> Floats:
        if isinstance(self.distortion, READY_MADE) and levels.size > CHUNK:
            # In the cache and on threads, for which the caller's own function may not be fit.
            def fill(start: int, stop: int) -> None:
                heights[start:stop] = self.distortion(levels[start:stop])

            heights = np.empty(levels.size)
            over_chunks(fill, levels.size)
            return heights
        levels = levels.view()
        levels.flags.writeable = False
        try:
            heights = np.asarray(self.distortion(levels), np.float64)
            if heights.shape == levels.shape:
                return heights
        except (TypeError, ValueError):
            pass
        # It was written for one number at a time.
        return np.array([self.distortion(level) for level in levels.tolist()], np.float64)


@dataclass(frozen=True)
class Extremile:
    order: float

    def __call__(self, levels: Floats) -> Floats:
        # 1 − (1 − t)^order would lose the digits of a small level.
        heights = np.asarray(np.negative(levels), np.float64)
        with np.errstate(divide="ignore"):
            np.log1p(heights, out=heights)
        heights *= self.order
        return np.negative(np.expm1(heights, out=heights), out=heights)


@dataclass(frozen=True)
class Exponential:
    aversion: float

    def __call__(self, levels: Floats) -> Floats:
        return np.expm1(-self.aversion * levels) / np.expm1(-self.aversion)


@dataclass(frozen=True)
class MeanCVaR:
    alpha: float
    weight: float

    def __call__(self, levels: Floats) -> Floats:
        return (1 - self.weight) * levels + self.weight * np.minimum(levels / self.alpha, 1.0)


READY_MADE = (Extremile, Exponential, MeanCVaR)
