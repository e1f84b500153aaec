"""Worst cases in Cressie–Read balls: p ∝ q·(1 + (k − 1)·t·x)₊^(1/(k − 1)), for one scalar t.

Here x are the unit losses and k is the power. The limit k = 1 is KL, where p ∝ q·exp(t·x).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.kernels import tilts
from gwsolve.kernels.threads import over_chunks, sum_over_chunks
from gwsolve.numerics.measures import inner
from gwsolve.numerics.roots import Crossing, Trial
from gwsolve.problem import Problem, Solution

#: Below this divergence the sums cancel, and the first-order weights are closer.
_FIRST_ORDER = 1e-9
#: Past this t every weight below the top has underflowed.
_STEEPEST = 1e300
_BINS = 4096


class Moments(NamedTuple):
    """Of the tilt g at ``slope`` t: Σ q·g, Σ q·g·x and Σ q·g²."""

    slope: float
    total: float
    first: float
    square: float

    @property
    def chi_square(self) -> float:
        return self.square / self.total / self.total - 1


Gauge = Callable[[Moments], float]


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
        return self._solve(
            lambda at: _exp(-self._log_penalty(at) - math.log(slope)), slope, 1e-13, 1
        )

    def _where(self, measure: Gauge, target: float, factor: float) -> Solution:
        """Where a measure that starts as t²·variance/factor reaches its target."""
        if not self.variance or (target > 0 and measure(self._limit()) <= target * (1 + 1e-13)):
            return self._saturated()
        slope = math.sqrt(factor * target / self.variance)
        if self._is_first_order(slope):
            return self._first_order(slope)
        return self._solve(lambda at: measure(at) / target, slope, 1e-12 + 2e-14 / target, 2)

    def _solve(self, gauge: Gauge, slope: float, precision: float, order: float) -> Solution:
        if self.base.size > _BINS * 16:
            # A histogram of the losses puts the search within a step or two of the root.
            (sums,) = sum_over_chunks(
                tilts.histogram, self.base.size, self.losses, self.base, _BINS
            )
            mass, moment = sums[sums[:, 0] > 0].T.copy()
            means = moment / mass
            means[0] = 0.0
            rough = self._search(gauge, means, mass, max(precision, 1e-7), order)
            trial = rough.find(min(slope, _STEEPEST))
            if not trial.last:
                slope, order = trial.answer[1].slope, rough.slope
        trial = self._search(gauge, self.losses, self.base, precision, order).find(
            min(slope, _STEEPEST)
        )
        if abs(trial.gauge - 1) > 100 * precision and not trial.last:
            return self._solution(*self._across_jump(gauge, trial.answer[1].slope))
        return self._solution(*trial.answer)

    def _search(
        self, gauge: Gauge, losses: Floats, base: Floats, precision: float, order: float
    ) -> Crossing[tuple[Floats, Moments]]:
        tilt = np.empty(base.size)

        def evaluate(slope: float) -> Trial[tuple[Floats, Moments]]:
            sums = sum_over_chunks(self._fill, base.size, losses, base, slope, tilt)
            moments = Moments(slope, *sums)
            return Trial(gauge(moments), (tilt, moments), last=slope > _STEEPEST)

        return Crossing(evaluate, precision, order)

    def _across_jump(self, gauge: Gauge, slope: float) -> tuple[Floats, Moments]:
        """At a high power a weight can leave zero between two floats: blend the two sides."""
        gap = 1e-14 * max(1.0, abs(math.log(slope)))
        weak, strong = (self._tilted(slope * (1 + side * gap))[0] for side in (-1, 1))
        for _ in range(60):
            tilt = (weak + strong) / 2
            sums = tilts.moments(0, tilt.size, self.losses, self.base, tilt)
            moments = Moments(slope, *sums)
            weak, strong = (tilt, strong) if gauge(moments) < 1 else (weak, tilt)
        return tilt, moments

    def _fill(
        self, start: int, stop: int, losses: Floats, base: Floats, slope: float, tilt: Floats
    ) -> tuple[float, float, float]:
        # NumPy's exp and power run in SIMD lanes, and a chunk stays in the cache between calls.
        chunk = tilt[start:stop]
        if not self.excess:
            np.exp(np.multiply(losses[start:stop], slope, out=chunk), out=chunk)
        else:
            tilts.ramp(start, stop, losses, self.excess * slope, tilt)
            if self.excess != 1:
                chunk **= 1 / self.excess
        return tilts.moments(start, stop, losses, base, tilt)

    def _tilted(self, slope: float) -> tuple[Floats, Moments]:
        tilt = np.empty(self.base.size)
        sums = sum_over_chunks(self._fill, tilt.size, self.losses, self.base, slope, tilt)
        return tilt, Moments(slope, *sums)

    def _solution(self, tilt: Floats, moments: Moments) -> Solution:
        over_chunks(tilts.weigh, tilt.size, self.base, moments.total, tilt)
        penalty = self.problem.spread * _exp(self._log_penalty(moments))
        return Solution(tilt, max(self._divergence(moments), 0.0), penalty)

    def _divergence(self, moments: Moments) -> float:
        excess, mean = self.excess, moments.slope * (moments.first / moments.total)
        if not excess:
            return mean - math.log(moments.total)
        log_power_sum = math.log1p(max(excess * mean, -1 + 1e-16)) - excess * math.log(
            moments.total
        )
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
