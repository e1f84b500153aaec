"""Sums over a tilt g of the base weights, for losses x ≤ 0."""

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.kernels.formulas import span
from gwsolve.kernels.jit import kernel, sum_kernel


@sum_kernel
def moments(
    start: int, stop: int, losses: Floats, base: Floats, tilt: Floats
) -> tuple[float, float, float]:
    """Σ q·g, Σ q·g·x and Σ q·g²."""
    total = first = square = 0.0
    for i in span(start, stop):
        weight = base[i] * tilt[i]
        total += weight
        first += weight * losses[i]
        square += weight * tilt[i]
    return total, first, square


@kernel
def ramp(start: int, stop: int, losses: Floats, slope: float, out: Floats) -> None:
    """(1 + slope·x)₊."""
    for i in span(start, stop):
        value = 1.0 + slope * losses[i]
        out[i] = value if value > 0.0 else 0.0


@sum_kernel
def variance_and_top(
    start: int, stop: int, losses: Floats, base: Floats, centre: float
) -> tuple[float, float]:
    """Σ q·(x − centre)², and the mass on the largest loss."""
    square = top = 0.0
    for i in span(start, stop):
        square += base[i] * (losses[i] - centre) ** 2
        top += base[i] * (losses[i] == 0.0)
    return square, top


@kernel
def weigh(start: int, stop: int, base: Floats, total: float, tilt: Floats) -> None:
    """Turn the tilt into weights, in place."""
    for i in span(start, stop):
        tilt[i] = base[i] * tilt[i] / total


@kernel
def histogram(start: int, stop: int, losses: Floats, base: Floats, count: int) -> tuple[Floats]:
    """Σ q and Σ q·x over each of ``count`` equal bins of [−1, 0]."""
    sums = np.zeros((count, 2))
    for i in span(start, stop):
        slot = np.uint64(-losses[i] * (count - 1))
        sums[slot, 0] += base[i]
        sums[slot, 1] += base[i] * losses[i]
    return (sums,)


@kernel
def to_unit_range(
    start: int, stop: int, losses: Floats, largest: float, loss_range: float, out: Floats
) -> None:
    for i in span(start, stop):
        out[i] = (losses[i] - largest) / loss_range
