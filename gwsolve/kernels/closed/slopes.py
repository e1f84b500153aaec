"""Find the slope t at which a tilt g = (1 + (k − 1)·t·x)₊^(1/(k − 1)) meets its goal.

Here x are the unit losses and k is the power. The limit k = 1 is KL, where g = exp(t·x).
"""

import math
from typing import NamedTuple

from gwsolve.arguments.arrays import Floats
from gwsolve.kernels import tilts
from gwsolve.kernels.closed.contract import BOUND, ESS, PENALTY
from gwsolve.kernels.simd.lanes import larger, smaller
from gwsolve.kernels.simd.portable import inlined, portable
from gwsolve.kernels.tilts import LARGEST_EXPONENT, TINY

#: The quick sums cancel below this divergence, and below this mean of the ramp 1 + (k − 1)·t·x.
#: Their squares underflow below this total. The last two take a tiny base weight on the top.
LEAST_DIVERGENCE, _LEAST_RAMP, _LEAST_TOTAL = 1e-8, 1e-5, 1e-100
#: Past this t every weight below the top has underflowed. The search stays above its inverse.
STEEPEST = 1e300
#: In log t, a step is trusted this far, or twice as far as the last one went.
_TRUSTED_STEP = 3.0
_TRUSTED_FACTOR = math.exp(_TRUSTED_STEP)
#: The least step in log t that changes t.
_LEAST_STEP = 4e-16
#: Trials that may follow a model, and then a secant. The rest stride and bisect, which must end.
_MODEL_TRIALS, _SECANT_TRIALS = 8, 80


class Goal(NamedTuple):
    """The ``target`` is a divergence, a χ², or for a penalty the losses' range over it."""

    kind: int
    target: float
    excess: float
    precision: float


class Moments(NamedTuple):
    """Of the tilt g at ``slope``: its ``total`` Σ q·g, and how far its weights are from q.

    ``gauge`` is the measure over its target, and ``guess`` is where a model puts the root, or 0.
    """

    slope: float
    total: float
    divergence: float
    gauge: float
    guess: float


@portable
def bounded_exp(value: float) -> float:
    return math.exp(smaller(value, LARGEST_EXPONENT))


@portable
def quick_divergence(excess: float, total: float, pull: float) -> float:
    """``pull`` is the mean of t·x under the weights."""
    if not excess:
        return pull - math.log(total)
    if excess == 1:
        return ((1 + pull) / total - 1) / 2
    log_power_sum = math.log1p(excess * pull) - excess * math.log(total)
    return math.expm1(smaller(log_power_sum, LARGEST_EXPONENT)) / (excess * (excess + 1))


@portable
def unit_penalty(excess: float, slope: float, total: float) -> float:
    """The penalty over the losses' range."""
    if excess == 0 or excess == 1:
        return (total if excess else 1.0) / slope
    return bounded_exp(excess * math.log(total) - math.log(slope))


@portable
def measure(
    goal: Goal, slope: float, losses: Floats, base: Floats, tilt: Floats, refills: bool
) -> Moments:
    """From quick sums or, where those fail, from the weights. It ``refills`` as `tilt_sums`."""
    excess = goal.excess
    total, first, second, third, square, active = tilts.tilt_sums(
        0, base.size, losses, base, slope, excess, tilt, refills
    )
    mean = first / total
    divergence = chi_square = guess = 0.0
    if 1 + excess * slope * mean > _LEAST_RAMP and total > _LEAST_TOTAL:
        divergence = quick_divergence(excess, total, slope * mean)
        chi_square = square / (total * total) - 1
    if divergence <= LEAST_DIVERGENCE:
        divergence, chi_square = tilts.divergences(0, base.size, tilt, total, base, excess)
        divergence = larger(divergence, 0.0)
    elif excess == 1:
        guess = _root_on_active(goal, slope, total, square, active)
    elif excess == 0 and goal.kind == BOUND:
        guess = _halley(goal.target, slope, divergence, mean, second / total, third / total)
    if goal.kind == PENALTY:
        gauge = 1 / larger(goal.target * unit_penalty(excess, slope, total), TINY)
    else:
        gauge = (chi_square if goal.kind == ESS else divergence) / goal.target
    return Moments(slope, total, divergence, gauge, guess)


@portable
def _root_on_active(goal: Goal, slope: float, total: float, square: float, active: float) -> float:
    """For χ²: the exact root, were no weight to reach or leave zero."""
    if goal.kind == PENALTY:
        return goal.target * active / (1 + goal.target * larger(active - total, 0.0) / slope)
    room = active * (1 + goal.target * (1.0 if goal.kind == ESS else 2.0)) - 1
    if room <= 0:
        return 0.0
    # A constant added to the active tilts keeps their variance, and gives them this mean.
    mean = total / active
    wanted = math.sqrt(larger(square / active - mean * mean, 0.0) / room)
    return slope / larger(1 + wanted - mean, TINY)


@portable
def _halley(
    target: float, slope: float, divergence: float, mean: float, second: float, third: float
) -> float:
    """For KL, whose derivatives are cumulants: a step on its square root, which is straighter."""
    variance = second - mean * mean
    rise = slope * variance
    if rise < TINY:
        return 0.0
    skew = third - mean * (3 * variance + mean * mean)
    per_rise = 1 / rise
    newton = 2 * (divergence - math.sqrt(divergence * target)) * per_rise
    bend = (variance + slope * skew) * per_rise - rise / (2 * divergence)
    return slope - newton / larger(1 - newton * bend / 2, 0.5)


@inlined
def search(
    goal: Goal, slope: float, order: float, losses: Floats, base: Floats, tilt: Floats
) -> tuple[Moments, float, float, float]:
    """Leave the root's tilt in ``tilt``. ``order`` guesses d log(gauge) / d log t.

    Returns its moments, the latest order, and the nearest slopes that fell short and went over.
    """
    low, high, trials = 0.0, math.inf, 0
    last_slope = last_gauge = 0.0
    taken = taken_before = math.inf
    while True:
        slope = smaller(larger(slope, 1 / STEEPEST), STEEPEST)
        at = measure(goal, slope, losses, base, tilt, True)
        gauge, guess = smaller(larger(at.gauge, TINY), 1 / TINY), at.guess
        low, high = (slope, high) if gauge < 1 else (low, slope)
        is_cornered = high <= low * (1 + _LEAST_STEP) or low == STEEPEST or high == 1 / STEEPEST
        if abs(gauge - 1) <= goal.precision or is_cornered:
            return at, order, low, high
        trials += 1
        is_near = slope < guess * _TRUSTED_FACTOR and guess < slope * _TRUSTED_FACTOR
        if not (trials <= _MODEL_TRIALS and is_near and low < guess < high):
            level, moved = math.log(gauge), 0.0
            if last_slope:
                moved = math.log(slope / last_slope)
                order = (level - math.log(last_gauge)) / moved if moved else 0.0
            step = -level / order if order > 0 and trials <= _SECANT_TRIALS else math.inf
            limit = smaller(larger(_TRUSTED_STEP, 2 * abs(moved)), LARGEST_EXPONENT)
            step = larger(smaller(abs(step), limit), _LEAST_STEP)
            guess = slope * math.exp(step if gauge < 1 else -step)
            # As in Brent's method, steps within a bracket must keep shrinking.
            is_stalled = step > taken_before / 2 or trials > _SECANT_TRIALS
            if low > 0 and high < math.inf and (is_stalled or not low < guess < high):
                is_wide = high > 2 * low
                guess = math.sqrt(low) * math.sqrt(high) if is_wide else (low + high) / 2
                step = abs(math.log(guess) - math.log(slope))
            taken_before, taken = taken, step
        last_slope, last_gauge, slope = slope, gauge, guess
