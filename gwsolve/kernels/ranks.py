"""Passes that compare each value with a threshold."""

import math
from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.kernels.formulas import span
from gwsolve.kernels.jit import kernel, sum_kernel
from gwsolve.kernels.simd.lanes import WIDTH, each, larger, load, smaller, store, sum_of, where
from gwsolve.kernels.simd.portable import inlined, storing, summing
from gwsolve.kernels.threads import BLOCK

#: A share of a quantile's window below this is rounding, and must not let an outlier in.
_LEAST_SHARE = 1e-6


class Cut(NamedTuple):
    """A threshold, with the mass strictly above it and the mass exactly on it."""

    value: float
    above: float
    tied: float


@inlined
def cut_at(values: Floats, mass: Floats, value: float) -> Cut:
    above, tied = _above_and_on(0, values.size, values, mass, value)
    return Cut(value, above, tied)


@summing(BLOCK)
def _above_and_on(
    start: int, stop: int, values: Floats, mass: Floats, threshold: float
) -> tuple[float, float]:
    above = tied = each(0.0)
    for i in range(start, stop, WIDTH):
        value, weight = load(values, i, stop, 0.0), load(mass, i, stop, 0.0)
        above += where(value > threshold, weight, 0.0)
        tied += where(value == threshold, weight, 0.0)
    return sum_of(above), sum_of(tied)


@summing(BLOCK)
def negate(
    start: int, stop: int, values: Floats, mass: Floats, largest: float, out: Floats
) -> tuple[float, float, float]:
    """out = −values. Returns the mass and number of the largest, and the number with mass."""
    tied = count = present = each(0.0)
    for i in range(start, stop, WIDTH):
        value, weight = load(values, i, stop, -math.inf), load(mass, i, stop, 0.0)
        present += where(weight > 0.0, 1.0, 0.0)
        tied += where(value == largest, weight, 0.0)
        count += where(value == largest, 1.0, 0.0)
        store(out, i, stop, 0.0 - value)
    return sum_of(tied), sum_of(count), sum_of(present)


@sum_kernel
def tally(
    start: int, stop: int, values: Floats, mass: Floats, low: float, high: float
) -> tuple[float, float, float, float, float]:
    """The mass above ``high``, on it, strictly between, on a distinct ``low``, and below."""
    over = at_high = inside = at_low = under = 0.0
    for i in span(start, stop):
        value, weight = values[i], mass[i]
        over += weight * (value > high)
        at_high += weight * (value == high)
        inside += weight * ((value < high) & (value > low))
        at_low += weight * ((value < high) & (value == low))
        under += weight * (value < low)
    return over, at_high, inside, at_low, under


@kernel
def between(
    start: int, stop: int, values: Floats, mass: Floats, low: float, high: float
) -> tuple[Floats, Floats]:
    """The values strictly between two bounds, and their masses."""
    kept = np.empty(stop - start + 1, np.int64)
    count = 0
    for i in span(start, stop):
        kept[count] = i
        count += (values[i] > low) & (values[i] < high)
    return values[kept[:count]], mass[kept[:count]]


@storing(BLOCK)
def split(
    start: int,
    stop: int,
    values: Floats,
    mass: Floats,
    threshold: float,
    above: float,
    tied: float,
    below: float,
    out: Floats,
) -> None:
    """The mass, times a factor for each side of the threshold."""
    for i in range(start, stop, WIDTH):
        value = load(values, i, stop, 0.0)
        factor = where(value > threshold, above, where(value == threshold, tied, below))
        store(out, i, stop, load(mass, i, stop, 0.0) * factor)


@storing(BLOCK)
def transfer(
    start: int,
    stop: int,
    values: Floats,
    mass: Floats,
    threshold: float,
    kept: float,
    last: float,
    growth: float,
    gift: float,
    out: Floats,
) -> None:
    """Empty the samples above the threshold, thin those on it, and raise those at ``last``."""
    for i in range(start, stop, WIDTH):
        value, weight = load(values, i, stop, 0.0), load(mass, i, stop, 0.0)
        left = where(value > threshold, 0.0, where(value == threshold, weight * kept, weight))
        store(out, i, stop, where(value == last, weight * growth + gift, left))


@kernel
def window_mean(values: Floats, mass: Floats, offset: float, width: float) -> float:
    """The mean of the values over the part of ``offset`` + their running mass in [0, width]."""
    passed = end = first = moment = total = 0.0
    for i in range(values.size):
        passed += mass[i]
        share = smaller(larger(offset + passed, 0.0), width) - end
        end += share
        if share > _LEAST_SHARE * width:
            first = first if total else values[i]
            moment += (values[i] - first) * share
            total += share
    return first + moment / total


@sum_kernel
def clipped_pull(
    start: int, stop: int, values: Floats, mass: Floats, centre: float, reach: float
) -> tuple[float, float]:
    """Σ q·clip(x − centre, ±reach), and the mass that is not clipped."""
    pull = inside = 0.0
    for i in span(start, stop):
        offset = values[i] - centre
        pull += mass[i] * smaller(larger(offset, -reach), reach)
        inside += mass[i] * (abs(offset) <= reach)
    return pull, inside


@summing(BLOCK)
def huber_weights(
    start: int, stop: int, values: Floats, mass: Floats, centre: float, reach: float, out: Floats
) -> tuple[float]:
    """out = q·min(1, reach/|x − centre|). Returns its sum."""
    total = each(0.0)
    for i in range(start, stop, WIDTH):
        offset = load(values, i, stop, centre) - centre
        weight = load(mass, i, stop, 0.0) * (reach / larger(larger(offset, 0.0 - offset), reach))
        store(out, i, stop, weight)
        total += weight
    return (sum_of(total),)
