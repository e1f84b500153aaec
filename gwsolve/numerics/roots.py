"""Find the weakest strength at which a quantity rises to its target."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from gwsolve.errors import ConvergenceError

Answer = TypeVar("Answer")

#: Enough to stride across every float and then bisect to rounding.
_MAX_TRIALS = 400
#: The share of a bracket at which a golden-section search probes.
_GOLDEN = 0.381966
#: The rounding of a log gauge near 0, and the relative rounding and least step of a log strength.
_GAUGE_ROUNDING, _STRENGTH_ROUNDING, _LEAST_STEP = 2e-15, 4e-16, 1e-15
#: The logarithm of a strength stays within this, so that the strength is a normal float.
_LOG_LIMIT = 700.0
#: In log strength, a secant is trusted this far, or twice as far as the last step went.
_TRUSTED_STEP = 3.0
#: A slope below this is a plateau. A change below this is no change at all.
_PLATEAU_SLOPE, _LEVEL = 0.01, 1e-9
#: No crossing hides there, so steps may grow to these multiples of their usual limit.
_PLATEAU_STRIDE, _LEVEL_STRIDE = 3, 30
#: A peak of the gauge is located to this much in log strength.
_PEAK_WIDTH = 0.01


@dataclass(frozen=True)
class Trial(Generic[Answer]):
    """``gauge`` is the quantity over its target. ``last`` says that more strength adds nothing."""

    gauge: float
    answer: Answer
    last: bool = False


class _Sample(NamedTuple):
    x: float  # log strength
    y: float  # log gauge


@dataclass
class Crossing(Generic[Answer]):
    """A secant search on log scales, where these quantities are nearly straight.

    Attributes
    ----------
    evaluate
        Solves at a strength.
    precision
        Relative, for both the strength and the gauge.
    slope
        d log(gauge) / d log(strength): a guess, and after a search the latest estimate.
    growth
        Where the gauge can fall again, the largest factor between trials while it is changing.
    """

    evaluate: Callable[[float], Trial[Answer]]
    precision: float
    slope: float = 2.0
    growth: float = math.inf

    def find(self, strength: float) -> Trial[Answer]:
        """The trial at the crossing; where there is none, the first ``last`` one."""
        x = math.log(strength)
        below: list[_Sample] = []
        above: list[_Sample] = []
        previous, widths = None, [math.inf] * 3
        for _ in range(_MAX_TRIALS):
            trial = self.evaluate(math.exp(x))
            sample = _Sample(x, math.log(max(trial.gauge, 1e-300)))
            if previous and (rise := (sample.y - previous.y) / (x - previous.x)) > 0:
                self.slope = rise
            step = -sample.y / self.slope
            if max(abs(sample.y), abs(step)) <= self.precision or abs(sample.y) < _GAUGE_ROUNDING:
                return trial
            (below if sample.y < 0 else above).append(sample)
            if not above and (peak := self._peak_above_target(below)):
                above.append(peak)
                below = [seen for seen in below if seen.x < peak.x]
            if not above and trial.last:
                return trial
            if below and above:
                low, high = below[-1].x, above[-1].x
                if high - low <= _STRENGTH_ROUNDING * max(1.0, abs(x)):
                    return trial
                widths.append(high - low)
                x = _within(below[-1], above[-1], x + step, stalled=widths[-1] > widths[-4] / 2)
            else:
                x += self._stride(sample, previous, step)
            previous = sample
            x = min(max(x, -_LOG_LIMIT), _LOG_LIMIT)
            if x == sample.x:
                break
        raise ConvergenceError("the search for the strength did not settle; raise tol")

    def _stride(self, sample: _Sample, previous: _Sample | None, step: float) -> float:
        """The next step before the crossing is bracketed. Steps lengthen over a plateau."""
        taken = abs(sample.x - previous.x) if previous else 0.0
        limit = min(math.log(self.growth), max(_TRUSTED_STEP, 2 * taken))
        if previous and abs(sample.y - previous.y) < min(_PLATEAU_SLOPE, abs(sample.y)) * taken:
            stride = _LEVEL_STRIDE if abs(sample.y - previous.y) < _LEVEL else _PLATEAU_STRIDE
            return math.copysign(min(2 * taken, stride * limit), step)
        if step < 0:
            limit = max(_TRUSTED_STEP, 2 * taken)
        return math.copysign(max(min(abs(step), limit), _LEAST_STEP * abs(sample.x)), step)

    def _peak_above_target(self, below: list[_Sample]) -> _Sample | None:
        """Where the gauge has just turned down, look for a crossing that the trials jumped."""
        if self.growth == math.inf or len(below) < 3:
            return None
        left, best, right = below[-3:]
        while left.y < best.y > right.y and right.x - left.x > _PEAK_WIDTH:
            rise, fall = (
                (best.y - left.y) / (best.x - left.x),
                (best.y - right.y) / (right.x - best.x),
            )
            if best.y + max(rise, fall) * (right.x - left.x) < 0:
                break
            far = left if best.x - left.x > right.x - best.x else right
            x = best.x + _GOLDEN * (far.x - best.x)
            sample = _Sample(x, math.log(self.evaluate(math.exp(x)).gauge))
            if sample.y >= 0:
                return sample
            ranked = sorted([left, best, right, sample])
            left, best, right = ranked[:3] if ranked[1].y > ranked[2].y else ranked[1:]
        return None


def _within(low: _Sample, high: _Sample, x: float, stalled: bool) -> float:
    if not low.x < x < high.x:
        x = low.x + (high.x - low.x) * low.y / (low.y - high.y)
    return x if low.x < x < high.x and not stalled else (low.x + high.x) / 2
