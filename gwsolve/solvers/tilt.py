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
from gwsolve.numerics.measures import LARGEST_EXPONENT, TINY, inner, power_divergence
from gwsolve.numerics.roots import Crossing, Trial
from gwsolve.problem import Problem, Solution

#: Below this divergence, and this change of any ratio p/q, the weights are linear in the losses.
_FIRST_ORDER, _FIRST_ORDER_CHANGE = 1e-9, 1e-3
#: The quick sums cancel below this divergence, and below this mean of the ramp 1 + (k − 1)·t·x.
#: Their squares underflow below this total. The last two take a tiny base weight on the top.
_LEAST_DIVERGENCE, _LEAST_RAMP, _LEAST_TOTAL = 1e-8, 1e-5, 1e-100
#: Below this k − 1, the power would magnify the rounding of the ramp.
_NEARLY_KL = 1e-2
#: Past this t every weight below the top has underflowed.
_STEEPEST = 1e300
#: From this many samples a histogram of so many bins starts the search, to this precision.
_BINNED_SAMPLES, _BINS, _BINNED_PRECISION = 65_536, 4096, 1e-7
#: The relative precision of the penalty, and of a divergence or χ².
_PENALTY_PRECISION, _TARGET_PRECISION = 1e-13, 1e-12
#: The rounding of the quick sums, and the relative rounding of the saturated divergence.
_SUM_ROUNDING, _LIMIT_ROUNDING = 2e-14, 1e-13
#: A search that ends this many precisions from its target has met a jump, at most this wide in t.
_JUMP_MISS, _JUMP_WIDTH = 100, 1e-14
#: Halvings that find the logarithm of a share, between that of `TINY` and 0, to rounding.
_BLEND_STEPS = 62


class Moments(NamedTuple):
    """Of the tilt g at ``slope`` t: its ``total`` Σ q·g, and how far its weights are from q."""

    slope: float
    total: float
    divergence: float
    chi_square: float


class Tilted(NamedTuple):
    tilt: Floats
    moments: Moments


Gauge = Callable[[Moments], float]


class Tilt:
    def __init__(self, problem: Problem, power: float) -> None:
        self.problem, self.excess = problem, power - 1.0
        self.losses, self.base = problem.unit_losses, problem.base
        self.mean = inner(self.losses, self.base)
        self.variance, self.top = sum_over_chunks(
            tilts.variance_and_top, self.base.size, self.losses, self.base, self.mean
        )

    def at_radius(self, radius: float) -> Solution:
        return self._where(lambda moments: moments.divergence, radius, factor=2.0)

    def at_chi_square(self, target: float) -> Solution:
        return self._where(lambda moments: moments.chi_square, target, factor=1.0)

    def at_penalty(self, penalty: float) -> Solution:
        if penalty <= self.problem.loss_range / _STEEPEST or not self.variance:
            return self._saturated()
        slope = self.problem.loss_range / penalty
        if self._is_first_order(slope):
            return self._first_order(slope)
        if not self.excess:
            return self._solution(*self._tilted(slope))
        return self._solve(
            lambda at: _exp(-self._log_penalty(at) - math.log(slope)),
            slope,
            precision=_PENALTY_PRECISION,
            order=1,
        )

    def _where(self, measure: Gauge, target: float, factor: float) -> Solution:
        """Where a measure that starts as t²·variance/factor reaches its target."""
        affordable = target * (1 + _LIMIT_ROUNDING)
        if not self.variance or (target > 0 and measure(self._limit()) <= affordable):
            return self._saturated()
        slope = math.sqrt(factor * target / self.variance)
        if self._is_first_order(slope):
            return self._first_order(slope)
        rounding = _SUM_ROUNDING / max(target, _LEAST_DIVERGENCE)
        return self._solve(
            lambda at: measure(at) / target, slope, precision=_TARGET_PRECISION + rounding, order=2
        )

    def _solve(self, gauge: Gauge, slope: float, precision: float, order: float) -> Solution:
        if self.base.size > _BINNED_SAMPLES:
            # A histogram of the losses puts the search within a step or two of the root.
            (sums,) = sum_over_chunks(
                tilts.histogram, self.base.size, self.losses, self.base, _BINS
            )
            mass, moment = sums[sums[:, 0] > 0].T.copy()
            means = moment / mass
            means[0] = 0.0
            rough = self._search(gauge, means, mass, max(precision, _BINNED_PRECISION), order)
            trial = rough.find(min(slope, _STEEPEST))
            if not trial.last:
                slope, order = trial.answer.moments.slope, rough.slope
        trial = self._search(gauge, self.losses, self.base, precision, order).find(
            min(slope, _STEEPEST)
        )
        if abs(trial.gauge - 1) > _JUMP_MISS * precision and not trial.last:
            return self._solution(*self._across_jump(gauge, trial.answer.moments.slope))
        return self._solution(*trial.answer)

    def _search(
        self, gauge: Gauge, losses: Floats, base: Floats, precision: float, order: float
    ) -> Crossing[Tilted]:
        tilt = np.empty(base.size)

        def evaluate(slope: float) -> Trial[Tilted]:
            sums = sum_over_chunks(self._fill, base.size, losses, base, slope, tilt)
            moments = self._moments(slope, sums, tilt, base)
            return Trial(gauge(moments), Tilted(tilt, moments), last=slope > _STEEPEST)

        return Crossing(evaluate, precision, order)

    def _across_jump(self, gauge: Gauge, slope: float) -> Tilted:
        """A weight can leave zero between two floats: blend the two sides.

        That takes a high power, or a top so light that the others' tilt is far below rounding.
        """
        gap = _JUMP_WIDTH * max(1.0, abs(math.log(slope)))
        weak, strong = (self._tilted(slope * (1 + side * gap)).tilt for side in (-1, 1))
        low, high = math.log(TINY), 0.0
        for _ in range(_BLEND_STEPS):
            log_share = (low + high) / 2
            tilt = strong + math.exp(log_share) * (weak - strong)
            sums = tilts.moments(0, tilt.size, self.losses, self.base, tilt)
            moments = self._moments(slope, sums, tilt, self.base)
            low, high = (low, log_share) if gauge(moments) < 1 else (log_share, high)
        return Tilted(tilt, moments)

    def _fill(
        self, start: int, stop: int, losses: Floats, base: Floats, slope: float, tilt: Floats
    ) -> tuple[float, float, float]:
        # NumPy's exp and power run in SIMD lanes, and a chunk stays in the cache between calls.
        chunk = tilt[start:stop]
        if not self.excess:
            np.exp(np.multiply(losses[start:stop], slope, out=chunk), out=chunk)
        elif self.excess < _NEARLY_KL:
            np.multiply(losses[start:stop], self.excess * slope, out=chunk)
            with np.errstate(divide="ignore"):
                np.log1p(np.maximum(chunk, -1.0, out=chunk), out=chunk)
            np.exp(np.divide(chunk, self.excess, out=chunk), out=chunk)
        else:
            tilts.ramp(start, stop, losses, self.excess * slope, tilt)
            if self.excess != 1:
                chunk **= 1 / self.excess
        return tilts.moments(start, stop, losses, base, tilt)

    def _tilted(self, slope: float) -> Tilted:
        tilt = np.empty(self.base.size)
        sums = sum_over_chunks(self._fill, tilt.size, self.losses, self.base, slope, tilt)
        return Tilted(tilt, self._moments(slope, sums, tilt, self.base))

    def _solution(self, tilt: Floats, moments: Moments) -> Solution:
        over_chunks(tilts.weigh, tilt.size, self.base, moments.total, tilt)
        penalty = self.problem.loss_range * _exp(self._log_penalty(moments))
        return Solution(tilt, moments.divergence, penalty)

    def _moments(
        self, slope: float, sums: tuple[float, ...], tilt: Floats, base: Floats
    ) -> Moments:
        """From the sums Σ q·g, Σ q·g·x and Σ q·g²; where those fail, from the weights."""
        total, first, square = sums
        pull = slope * (first / total)
        if 1 + self.excess * pull > _LEAST_RAMP and total > _LEAST_TOTAL:
            divergence = self._divergence(total, pull)
            if divergence > _LEAST_DIVERGENCE:
                return Moments(slope, total, divergence, square / total / total - 1)
        ratios = tilt / total
        chi_square = inner(base * (ratios - 1), ratios - 1)
        return Moments(slope, total, power_divergence(ratios, base, self.excess), chi_square)

    def _divergence(self, total: float, pull: float) -> float:
        """``pull`` is the mean of t·x under the weights."""
        excess = self.excess
        if not excess:
            return pull - math.log(total)
        log_power_sum = math.log1p(excess * pull) - excess * math.log(total)
        return math.expm1(min(log_power_sum, LARGEST_EXPONENT)) / (excess * (excess + 1))

    def _log_penalty(self, moments: Moments) -> float:
        return self.excess * math.log(moments.total) - math.log(moments.slope)

    def _limit(self) -> Moments:
        divergence = self._divergence(total=self.top, pull=0.0)
        return Moments(_STEEPEST, self.top, max(divergence, 0.0), 1 / self.top - 1)

    def _saturated(self) -> Solution:
        if not self.variance:
            return Solution(self.base.copy(), 0.0, 0.0)
        weights = np.where(self.losses == 0, self.base / self.top, 0.0)
        return Solution(weights, self._limit().divergence, 0.0)

    def _is_first_order(self, slope: float) -> bool:
        is_gentle = slope * (1 + self.excess) < _FIRST_ORDER_CHANGE
        return is_gentle and slope**2 * self.variance < _FIRST_ORDER

    def _first_order(self, slope: float) -> Solution:
        weights = self.base * (1 + slope * (self.losses - self.mean))
        penalty = self.problem.loss_range / slope if slope else math.inf
        return Solution(weights, slope**2 * self.variance / 2, penalty)


def _exp(value: float) -> float:
    return math.exp(min(value, LARGEST_EXPONENT))
