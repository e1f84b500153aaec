"""Passes over a tilt g of the base weights q, for losses x in [−1, 0]."""

import math

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.kernels.formulas import span
from gwsolve.kernels.jit import kernel
from gwsolve.kernels.simd.elementary import exp_of_negative, log_of_one_plus, log_of_plus
from gwsolve.kernels.simd.lanes import (
    WIDTH,
    Lanes,
    each,
    larger,
    load,
    root_of,
    store,
    sum_of,
    where,
)
from gwsolve.kernels.simd.portable import inlined, storing, summing

#: Stands in for a zero mass under a logarithm.
TINY = 1e-280
#: Exponents are held to this, so that a sum of many such powers does not overflow.
LARGEST_EXPONENT = 680.0


@storing()
def to_unit_range(
    start: int, stop: int, losses: Floats, largest: float, loss_range: float, out: Floats
) -> None:
    for i in range(start, stop, WIDTH):
        store(out, i, stop, (load(losses, i, stop, largest) - largest) / loss_range)


@summing()
def mean_and_top(start: int, stop: int, losses: Floats, base: Floats) -> tuple[float, float]:
    """Σ q·x, and the mass on the largest loss."""
    mean = top = each(0.0)
    for i in range(start, stop, WIDTH):
        loss, mass = load(losses, i, stop, 0.0), load(base, i, stop, 0.0)
        mean += mass * loss
        top += where(loss == 0.0, mass, 0.0)
    return sum_of(mean), sum_of(top)


@summing()
def central_moments(
    start: int, stop: int, losses: Floats, base: Floats, centre: float
) -> tuple[float, float]:
    """Σ q·(x − centre)², and the same of cubes."""
    second = third = each(0.0)
    for i in range(start, stop, WIDTH):
        offset = load(losses, i, stop, 0.0) - centre
        term = load(base, i, stop, 0.0) * (offset * offset)
        second += term
        third += term * offset
    return sum_of(second), sum_of(third)


@inlined
def _tilt_of(pull: Lanes, excess: float) -> Lanes:
    """(1 + excess·pull)₊^(1/excess), which at an excess of 0 is exp(pull)."""
    step = excess * pull
    if excess == 1 or excess == 2:
        ramp = larger(1.0 + step, 0.0)
        return ramp if excess == 1 else root_of(ramp)
    if excess:
        # A power of the ramp itself would magnify its rounding.
        logarithm = log_of_one_plus(where(step > -1.0, step, 0.0))
        pull = where(step > -1.0, logarithm * (1 / excess), -math.inf)
    return exp_of_negative(pull)


@summing()
def tilt_sums(
    start: int,
    stop: int,
    losses: Floats,
    base: Floats,
    slope: float,
    excess: float,
    tilt: Floats,
    refills: bool,
) -> tuple[float, float, float, float, float, float]:
    """Σ q·g·xᵏ for k from 0 to 3, Σ q·g², and the mass with a positive tilt.

    If it ``refills``, the tilt is first set to that of the slope.
    """
    total = first = second = third = square = active = each(0.0)
    for i in range(start, stop, WIDTH):
        loss, mass = load(losses, i, stop, 0.0), load(base, i, stop, 0.0)
        if refills:
            ratio = _tilt_of(slope * loss, excess)
            store(tilt, i, stop, ratio)
        else:
            ratio = load(tilt, i, stop, 0.0)
        weight = mass * ratio
        total += weight
        first += weight * loss
        second += weight * (loss * loss)
        third += weight * (loss * loss * loss)
        square += weight * ratio
        active += where(ratio > 0.0, mass, 0.0)
    return (
        sum_of(total),
        sum_of(first),
        sum_of(second),
        sum_of(third),
        sum_of(square),
        sum_of(active),
    )


@summing()
def reciprocal_sums(
    start: int, stop: int, drops: Floats, base: Floats, log_slope: float, bend: float, out: Floats
) -> tuple[float, float, float]:
    """Set ``out`` to q·(1 + c·d)^(−1/bend), from log c. Gives Σ q·log(1 + c·d), Σ out, Σ out·d."""
    # Whatever of c is beyond the floats is taken out of the logarithm.
    beyond = larger(log_slope - LARGEST_EXPONENT, 0.0)
    slope, one = math.exp(log_slope - beyond), math.exp(-beyond)
    logs = total = reach = each(0.0)
    for i in range(start, stop, WIDTH):
        drop, mass = load(drops, i, stop, 0.0), load(base, i, stop, 0.0)
        log = where(drop > 0.0, beyond + log_of_plus(slope * drop, one), 0.0)
        weight = mass * exp_of_negative(log * (-1 / bend))
        store(out, i, stop, weight)
        logs += mass * log
        total += weight
        reach += weight * drop
    return sum_of(logs), sum_of(total), sum_of(reach)


@summing()
def divergences(
    start: int, stop: int, tilt: Floats, total: float, base: Floats, excess: float
) -> tuple[float, float]:
    """Of the ratios g/total, without cancellation: Cressie and Read's divergence, and χ²."""
    divergence = chi_square = 0.0
    for i in range(start, stop):
        ratio, mass = tilt[i] / total, base[i]
        logarithm = math.log(ratio if ratio > TINY else TINY)
        power = excess * logarithm
        if not excess:
            grown = mass * ratio * logarithm
        elif power < LARGEST_EXPONENT:
            grown = mass * ratio * math.expm1(power) / excess
        else:
            # On a tiny base weight a power may overflow although its term does not.
            power += math.log(mass) + logarithm
            grown = math.exp(power if power < LARGEST_EXPONENT else LARGEST_EXPONENT) / excess
        divergence += grown - mass * (ratio - 1)
        chi_square += mass * (ratio - 1) * (ratio - 1)
    return divergence / (1 + excess), chi_square


@storing()
def blend(start: int, stop: int, weak: Floats, strong: Floats, share: float, out: Floats) -> None:
    for i in range(start, stop, WIDTH):
        least = load(strong, i, stop, 0.0)
        store(out, i, stop, least + share * (load(weak, i, stop, 0.0) - least))


@storing()
def line(start: int, stop: int, losses: Floats, slope: float, mean: float, out: Floats) -> None:
    """g = 1 + slope·(x − mean)."""
    for i in range(start, stop, WIDTH):
        store(out, i, stop, 1.0 + slope * (load(losses, i, stop, 0.0) - mean))


@storing()
def weigh(start: int, stop: int, base: Floats, total: float, tilt: Floats) -> None:
    """Turn the tilt into weights, in place."""
    for i in range(start, stop, WIDTH):
        store(tilt, i, stop, load(base, i, stop, 0.0) * load(tilt, i, stop, 0.0) / total)


@kernel
def histogram(start: int, stop: int, losses: Floats, base: Floats, count: int) -> tuple[Floats]:
    """Σ q and Σ q·x over each of ``count`` equal bins of [−1, 0]."""
    sums = np.zeros((count, 2))
    for i in span(start, stop):
        slot = np.uint64(-losses[i] * (count - 1))
        sums[slot, 0] += base[i]
        sums[slot, 1] += base[i] * losses[i]
    return (sums,)
