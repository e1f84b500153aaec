"""Cressie–Read balls with strata held: one multiplier for all, and a normaliser for each.

In stratum s the ratio p/q is g/⟨g⟩, where g = (1 + (k − 1)·tₛ·x)₊^(1/(k − 1)) and x are the unit
losses below the stratum's largest. The strata share the ``pull`` tₛ/⟨g⟩^(k − 1), which is the
losses' range over the penalty.
"""

import math
from collections.abc import Callable

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.arguments.partitions import Partition
from gwsolve.numerics.measures import LARGEST_EXPONENT, inner
from gwsolve.numerics.roots import Crossing, Trial
from gwsolve.problem import Problem, Solution
from gwsolve.solvers.reciprocal import divergence_of

#: Below this variance of the ratios, their first-order form is exact to rounding.
_LINEAR = 1e-16
#: Past this pull every weight below a stratum's top has underflowed.
_STRONGEST = 1e290
#: Relative, for the strength and for each normaliser. The second must be the finer.
_PRECISION, _NORMALISED = 1e-9, 1e-12
#: Bisection alone closes any bracket of logarithms in this many steps.
_MAX_STEPS = 80


class HeldTilt:
    """The worst case at a radius, a χ² or a penalty, for any real power."""

    def __init__(self, problem: Problem, strata: Partition, power: float) -> None:
        self.problem, self.strata, self.excess = problem, strata, power - 1.0
        self.drops = problem.losses - strata.maxima(problem.losses)[strata.codes]
        self.drops /= problem.loss_range
        self.centred = self.drops - strata.means(self.drops)[strata.codes]
        self.variance = inner(problem.base * self.centred, self.centred)
        self.top_shares = strata.sums(strata.shares * (self.drops == 0))
        #: log(tₛ/pull) at the last pull, which starts the search at the next.
        self.offsets = np.zeros(strata.count)

    def at_radius(self, radius: float) -> Solution:
        return self._where(self._divergence, radius, curvature=0.5)

    def at_chi_square(self, target: float) -> Solution:
        return self._where(self._chi_square, target, curvature=1.0)

    def at_penalty(self, penalty: float) -> Solution:
        if penalty <= self.problem.loss_range / _STRONGEST or not self.variance:
            return self._solution(self._limit(), 0.0)
        return self._solution(self._ratios(self.problem.loss_range / penalty), penalty)

    def _where(
        self, measure: Callable[[Floats], float], target: float, curvature: float
    ) -> Solution:
        """Where a measure that starts as curvature·pull²·variance reaches its target."""
        if not self.variance or (target > 0 and measure(self._limit()) <= target * (1 + 1e-13)):
            return self._solution(self._limit(), 0.0)

        def evaluate(pull: float) -> Trial[tuple[Floats, float]]:
            ratios = self._ratios(pull)
            gauge = min(measure(ratios) / target, _STRONGEST)
            return Trial(gauge, (ratios, pull), last=pull > _STRONGEST)

        pull = min(math.sqrt(target / curvature / self.variance), _STRONGEST)
        if self._is_linear(pull):
            ratios = self._ratios(pull)
        else:
            precision = _PRECISION + _NORMALISED / math.sqrt(target)
            ratios, pull = Crossing(evaluate, precision).find(pull).answer
        return self._solution(ratios, self.problem.loss_range / pull if pull else math.inf)

    def _is_linear(self, pull: float) -> bool:
        """χ² stays linear until the first weight reaches zero."""
        if self.excess == 1:
            return pull * float(self.centred.min()) >= -1
        return pull * (1 + abs(self.excess)) < 0.5 and pull**2 * self.variance < _LINEAR

    def _ratios(self, pull: float) -> Floats:
        if self._is_linear(pull):
            return 1 + pull * self.centred
        tilt = self._shared_tilt(math.log(pull)) if self.excess else np.exp(pull * self.drops)
        return tilt / self._means(tilt)[self.strata.codes]

    def _shared_tilt(self, log_pull: float) -> Floats:
        """Newton's method on log(tₛ/pull) = (k − 1)·log⟨g⟩, within a bracket, in all strata."""
        saturated = self.excess * np.log(self.top_shares)
        low, high = np.minimum(saturated, 0.0), np.maximum(saturated, 0.0)
        rounding = 4e-16 * max(abs(log_pull), float(np.abs(saturated).max()), 1.0)
        for _ in range(_MAX_STEPS):
            tilt, ramp = self._tilt(log_pull + self.offsets)
            means = self._means(tilt)
            miss = self.offsets - self.excess * np.log(means)
            is_met = np.abs(miss) <= _NORMALISED * abs(self.excess) + rounding
            low = np.where(miss < 0, self.offsets, low)
            high = np.where(miss < 0, high, self.offsets)
            if not (is_open := ~is_met & (high - low > rounding)).any():
                break
            guess = self.offsets - miss * means / self._means(tilt / np.maximum(ramp, 1e-300))
            guess = np.where((low < guess) & (guess < high), guess, (low + high) / 2)
            self.offsets = np.where(is_open, guess, self.offsets)
        return tilt if is_met.all() else self._across_jump(log_pull, 4 * rounding)

    def _across_jump(self, log_pull: float, gap: float) -> Floats:
        """At a high power a weight can leave zero between two floats: blend the two sides."""
        weak, strong = (self._tilt(log_pull + self.offsets + side * gap)[0] for side in (-1, 1))
        least, most = self._means(strong), self._means(weak)
        wanted = np.clip(np.exp(self.offsets / self.excess), least, most)
        share = (wanted - least) / np.maximum(most - least, 1e-300)
        return strong + share[self.strata.codes] * (weak - strong)

    def _tilt(self, log_slopes: Floats) -> tuple[Floats, Floats]:
        """g, and the ramp of which it is a power."""
        if self.excess < 0:
            logs = _log_ramp((log_slopes + math.log(-self.excess))[self.strata.codes], -self.drops)
            return np.exp(logs / self.excess), np.exp(np.minimum(logs, LARGEST_EXPONENT))
        ramp = (self.excess * np.exp(log_slopes))[self.strata.codes]
        ramp *= self.drops
        if self.excess < 0.5:
            # A high power of 1 + step would magnify that sum's rounding.
            with np.errstate(divide="ignore"):
                return np.exp(np.log1p(np.maximum(ramp, -1)) / self.excess), np.maximum(1 + ramp, 0)
        np.maximum(np.add(ramp, 1, out=ramp), 0, out=ramp)
        return ramp if self.excess == 1 else ramp ** (1 / self.excess), ramp

    def _means(self, values: Floats) -> Floats:
        return self.strata.sums(self.strata.shares * values)

    def _limit(self) -> Floats:
        return (self.drops == 0) / self.top_shares[self.strata.codes]

    def _chi_square(self, ratios: Floats) -> float:
        return inner(self.problem.base * (ratios - 1), ratios - 1)

    def _divergence(self, ratios: Floats) -> float:
        if self.excess == 1:
            return self._chi_square(ratios) / 2
        return divergence_of(ratios, self.problem.base, self.excess + 1)

    def _solution(self, ratios: Floats, penalty: float) -> Solution:
        return Solution(self.problem.base * ratios, self._divergence(ratios), penalty)


def _log_ramp(log_slope: Floats, drops: Floats) -> Floats:
    """log(1 + c·d), from log c, even where c is beyond the floats."""
    if log_slope.max() < LARGEST_EXPONENT:
        ramp = np.exp(log_slope) * drops
        return np.log1p(ramp, out=ramp)
    with np.errstate(divide="ignore"):
        return np.logaddexp(0.0, log_slope + np.log(drops))
