"""Worst cases in Cressie–Read balls: p ∝ q·(1 + (k − 1)·t·x)₊^(1/(k − 1)), for one scalar t.

Here x are the unit losses and k is the power. The limit k = 1 is KL, where p ∝ q·exp(t·x).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gwsolve.arrays import Floats
from gwsolve.kernels import tilts
from gwsolve.kernels.threads import over_chunks, sum_over_chunks
from gwsolve.problem import Problem, Solution
from gwsolve.solvers.measures import inner
from gwsolve.solvers.strength import Crossing, Trial

#: Below this divergence the sums cancel, and the first-order weights are closer.
_FIRST_ORDER = 1e-9
#: Past this t every weight below the top has underflowed.
_STEEPEST = 1e300


class Moments(NamedTuple):
    """Of the tilt g at ``slope`` t: Σ q·g, Σ q·g·x and Σ q·g²."""

    slope: float
    total: float
    first: float
    square: float

    @property
    def chi_square(self) -> float:
        return self.square / self.total / self.total - 1


class Tilt:
    def __init__(self, problem: Problem, power: float) -> None:
        self.problem, self.excess = problem, power - 1.0
        self.losses, self.base = problem.unit_losses, problem.base
        self.mean = inner(self.losses, self.base)
        self.variance, self.top = sum_over_chunks(
            tilts.spread, self.base.size, self.losses, self.base, self.mean
        )

    def at_radius(self, radius: float) -> Solution:
        return self._where(self._divergence, radius, 2.0)

    def at_chi_square(self, target: float) -> Solution:
        return self._where(lambda moments: moments.chi_square, target, 1.0)

    def at_penalty(self, penalty: float) -> Solution:
        if penalty <= self.problem.spread / _STEEPEST or not self.variance:
            return self._saturated()
        slope = self.problem.spread / penalty
        if self._is_first_order(slope):
            return self._first_order(slope)
        if not self.excess:
            return self._solution(*self._tilted(slope))
        return self._solve(lambda at: _exp(-self._log_penalty(at) - math.log(slope)), slope, 1e-13, 1)

    def _where(self, measure: Callable[[Moments], float], target: float, factor: float) -> Solution:
        """Where a measure that starts as t²·variance/factor reaches its target."""
        if not self.variance or (target > 0 and measure(self._limit()) <= target * (1 + 1e-13)):
            return self._saturated()
        slope = math.sqrt(factor * target / self.variance)
        if self._is_first_order(slope):
            return self._first_order(slope)
        return self._solve(lambda at: measure(at) / target, slope, 1e-12 + 2e-14 / target, 2)

    def _solve(
        self, gauge: Callable[[Moments], float], slope: float, precision: float, order: float
    ) -> Solution:
        def evaluate(slope: float) -> Trial[float]:
            sums = sum_over_chunks(self._chunk_moments, self.base.size, slope)
            return Trial(gauge(Moments(slope, *sums)), slope, last=slope > _STEEPEST)

        trial = Crossing(evaluate, precision, order).find(min(slope, _STEEPEST))
        if abs(trial.gauge - 1) > 100 * precision and not trial.last:
            return self._solution(*self._across_jump(gauge, trial.answer))
        return self._solution(*self._tilted(trial.answer))

    def _across_jump(self, gauge: Callable[[Moments], float], slope: float) -> tuple[Floats, Moments]:
        """At a high power a weight can leave zero between two floats: blend the two sides."""
        gap = 1e-14 * max(1.0, abs(math.log(slope)))
        weak, strong = (self._tilted(slope * (1 + side * gap))[0] for side in (-1, 1))
        for _ in range(60):
            tilt = (weak + strong) / 2
            sums = tilts.moments(0, tilt.size, self.losses, self.base, tilt)
            moments = Moments(slope, *sums)
            weak, strong = (tilt, strong) if gauge(moments) < 1 else (weak, tilt)
        return tilt, moments

    def _chunk_moments(
        self, start: int, stop: int, slope: float, whole: Floats | None = None
    ) -> tuple[float, float, float]:
        # NumPy's exp and power run in SIMD lanes, and a chunk stays in the cache between calls.
        tilt = np.empty(stop - start) if whole is None else whole[start:stop]
        if not self.excess:
            np.exp(np.multiply(self.losses[start:stop], slope, out=tilt), out=tilt)
        else:
            tilts.ramp(start, stop, self.losses, self.excess * slope, tilt)
            if self.excess != 1:
                tilt **= 1 / self.excess
        return tilts.moments(start, stop, self.losses, self.base, tilt)

    def _tilted(self, slope: float) -> tuple[Floats, Moments]:
        tilt = np.empty(self.base.size)
        return tilt, Moments(slope, *sum_over_chunks(self._chunk_moments, tilt.size, slope, tilt))

    def _solution(self, tilt: Floats, moments: Moments) -> Solution:
        over_chunks(tilts.weigh, tilt.size, self.base, moments.total, tilt)
        penalty = self.problem.spread * _exp(self._log_penalty(moments))
        return Solution(tilt, max(self._divergence(moments), 0.0), penalty)

    def _divergence(self, moments: Moments) -> float:
        excess, mean = self.excess, moments.slope * (moments.first / moments.total)
        if not excess:
            return mean - math.log(moments.total)
        log_power_sum = math.log1p(max(excess * mean, -1 + 1e-16)) - excess * math.log(moments.total)
        return math.expm1(min(log_power_sum, 700.0)) / (excess * (excess + 1))

    def _log_penalty(self, moments: Moments) -> float:
        return self.excess * math.log(moments.total) - math.log(moments.slope)

    def _limit(self) -> Moments:
        return Moments(_STEEPEST, self.top, 0.0, self.top)

    def _saturated(self) -> Solution:
        if not self.variance:
            return Solution(self.base.copy(), 0.0, 0.0)
        weights = np.where(self.losses == 0, self.base / self.top, 0.0)
        return Solution(weights, max(self._divergence(self._limit()), 0.0), 0.0)

    def _is_first_order(self, slope: float) -> bool:
        return slope * (1 + self.excess) < 0.5 and slope**2 * self.variance < _FIRST_ORDER

    def _first_order(self, slope: float) -> Solution:
        weights = self.base * (1 + slope * (self.losses - self.mean))
        penalty = self.problem.spread / slope if slope else math.inf
        return Solution(weights, slope**2 * self.variance / 2, penalty)


def _exp(value: float) -> float:
    return math.exp(min(value, 700.0))
