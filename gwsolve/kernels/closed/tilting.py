"""Worst cases in Cressie–Read balls of power 1 or more: p ∝ q·g, for a tilt g of one slope."""

import math
from typing import Any

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.kernels import ranks, tilts
from gwsolve.kernels.closed import slopes
from gwsolve.kernels.closed.contract import BOUND, ESS, PENALTY, Outcome, Request, Work
from gwsolve.kernels.closed.slopes import STEEPEST, Goal, Moments
from gwsolve.kernels.simd.lanes import larger, smaller
from gwsolve.kernels.simd.portable import compiled_as, inlined
from gwsolve.kernels.threads import sum_over_chunks

#: Below this divergence, and this change of any ratio p/q, the weights are linear in the losses.
_FIRST_ORDER, _FIRST_ORDER_CHANGE = 1e-9, 1e-3
#: From this many samples a histogram of so many bins starts the search, to this precision.
_BINNED_SAMPLES, _BINS, _BINNED_PRECISION = 65_536, 4096, 1e-7
#: The relative precision of the penalty, and of a divergence or χ².
_PENALTY_PRECISION, _TARGET_PRECISION = 1e-13, 1e-12
#: The rounding of the quick sums, and the relative rounding of the saturated divergence.
_SUM_ROUNDING, _LIMIT_ROUNDING = 2e-14, 1e-13
#: A search that ends this many precisions from its target has met a jump.
_JUMP_MISS = 100
#: Halvings that find the logarithm of a share, between that of `TINY` and 0, to rounding.
_BLEND_STEPS = 62
#: A series for the start is followed while it changes the slope by less than this factor.
_MOST_CORRECTION = 2.0


@inlined
def tilted(
    losses: Floats, base: Floats, request: Request, work: Work, out: Floats, _: Any
) -> Outcome:
    """The worst case for KL, χ² or any higher power."""
    size, unit = base.size, work[0]
    loss_range = request.largest - request.least if request.largest > request.least else 1.0
    tilts.to_unit_range(0, size, losses, request.largest, loss_range, unit)
    mean, top = tilts.mean_and_top(0, size, unit, base)
    variance, skew = tilts.central_moments(0, size, unit, base, mean)
    goal = _goal(request, loss_range)
    limit = larger(slopes.quick_divergence(goal.excess, top, 0.0), 0.0) if variance else 0.0
    if not variance or _is_saturated(goal, top, limit):
        above, below = (1 / top, 0.0) if variance else (1.0, 1.0)
        ranks.split(0, size, unit, base, 0.0, above, above, below, out)
        return _outcome(request, limit, 0.0)
    slope = goal.target
    if goal.kind != PENALTY:
        slope = math.sqrt((2.0 if goal.kind == BOUND else 1.0) * goal.target / variance)
    if slope * request.power < _FIRST_ORDER_CHANGE and slope * slope * variance < _FIRST_ORDER:
        tilts.line(0, size, unit, slope, mean, out)
        total, divergence = 1.0, slope * slope * variance / 2
        penalty = loss_range / slope if slope else math.inf
    else:
        start = _start(goal, smaller(slope, STEEPEST), mean, skew / variance)
        at = _root(goal, start, unit, base, work, out)
        total, divergence = at.total, at.divergence
        penalty = loss_range * slopes.unit_penalty(goal.excess, at.slope, total)
    tilts.weigh(0, size, base, total, out)
    return _outcome(request, divergence, penalty)


@inlined
def _goal(request: Request, loss_range: float) -> Goal:
    excess = request.power - 1
    if request.kind == PENALTY:
        penalty = request.strength * request.factor
        slope = loss_range / penalty if penalty > loss_range / STEEPEST else math.inf
        return Goal(request.kind, slope, excess, _PENALTY_PRECISION)
    target = 1 / request.strength - 1 if request.kind == ESS else request.strength / request.factor
    rounding = _SUM_ROUNDING / larger(target, slopes.LEAST_DIVERGENCE)
    return Goal(request.kind, target, excess, _TARGET_PRECISION + rounding)


@inlined
def _outcome(request: Request, divergence: float, penalty: float) -> Outcome:
    penalty = request.strength if request.kind == PENALTY else penalty / request.factor
    return Outcome(divergence * request.factor, penalty, math.nan, divergence * request.factor)


@inlined
def _is_saturated(goal: Goal, top: float, limit: float) -> bool:
    """Whether all mass can go to the ``top``, whose divergence is the ``limit``."""
    if goal.kind == PENALTY:
        return goal.target == math.inf
    needed = limit if goal.kind == BOUND else 1 / top - 1
    return goal.target > 0 and needed <= goal.target * (1 + _LIMIT_ROUNDING)


@inlined
def _start(goal: Goal, slope: float, mean: float, skew: float) -> float:
    """From the ``slope`` of weights linear in the losses. ``skew`` is over the variance."""
    if goal.kind != PENALTY:
        bend = (1 - goal.excess) * skew / (3.0 if goal.kind == BOUND else 2.0)
        slope /= smaller(larger(1 + slope * bend, 1 / _MOST_CORRECTION), _MOST_CORRECTION)
    # The tilt is 1 at the top, not at the mean.
    return 1 / (1 / slope - goal.excess * mean) if goal.excess else slope


@inlined
def _root(
    goal: Goal, slope: float, losses: Floats, base: Floats, work: Work, tilt: Floats
) -> Moments:
    slope, order = _rough_root(goal, slope, 1.0 if goal.kind == PENALTY else 2.0, losses, base)
    at, order, low, high = slopes.search(goal, slope, order, losses, base, tilt)
    if abs(at.gauge - 1) <= _JUMP_MISS * goal.precision or low == 0 or high == math.inf:
        return at
    # A weight can leave zero between two floats, so blend the two sides. That takes a high power,
    # or a top so light that the others' tilt is far below rounding.
    for side in range(2):
        slopes.measure(goal, high if side else low, losses, base, work[1 + side], True)
    least, most = math.log(tilts.TINY), 0.0
    for _ in range(_BLEND_STEPS):
        log_share = (least + most) / 2
        tilts.blend(0, base.size, work[1], work[2], math.exp(log_share), tilt)
        at = slopes.measure(goal, low, losses, base, tilt, False)
        least, most = (least, log_share) if at.gauge < 1 else (log_share, most)
    return at


@compiled_as(lambda goal, slope, order, losses, base: (slope, order))
def _rough_root(
    goal: Goal, slope: float, order: float, losses: Floats, base: Floats
) -> tuple[float, float]:
    """On a long problem, a histogram of the losses puts the search within a step of the root."""
    if base.size <= _BINNED_SAMPLES or (goal.kind == PENALTY and not goal.excess):
        return slope, order
    (sums,) = sum_over_chunks(tilts.histogram, base.size, losses, base, _BINS)
    mass, moment = sums[sums[:, 0] > 0].T.copy()
    means = moment / mass
    means[0] = 0.0
    rough = goal._replace(precision=max(goal.precision, _BINNED_PRECISION))
    at, found, low, _ = slopes.search(rough, slope, order, means, mass, np.empty(mass.size))
    return (slope, order) if low == STEEPEST else (at.slope, found)
