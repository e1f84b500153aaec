"""Passes that compare each value with a threshold."""

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.kernels.formulas import span
from gwsolve.kernels.jit import kernel, sum_kernel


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


@kernel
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
    for i in span(start, stop):
        lower = tied if values[i] == threshold else below
        out[i] = mass[i] * (above if values[i] > threshold else lower)


@sum_kernel
def clipped_pull(
    start: int, stop: int, values: Floats, mass: Floats, centre: float, reach: float
) -> tuple[float, float]:
    """Σ q·clip(x − centre, ±reach), and the mass that is not clipped."""
    pull = inside = 0.0
    for i in span(start, stop):
        offset = values[i] - centre
        pull += mass[i] * min(max(offset, -reach), reach)
        inside += mass[i] * (abs(offset) <= reach)
    return pull, inside


@kernel
def huber_weights(
    start: int, stop: int, values: Floats, mass: Floats, centre: float, reach: float, out: Floats
) -> None:
    """out = q·min(1, reach/|x − centre|)."""
    for i in span(start, stop):
        distance = abs(values[i] - centre)
        out[i] = mass[i] * (reach / (distance if distance > reach else reach))
