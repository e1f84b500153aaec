"""Sums over a tilt g of the base weights, for losses x ≤ 0."""

from gwsolve.arrays import Floats
from gwsolve.kernels.formulas import span
from gwsolve.kernels.jit import vector_kernel


@vector_kernel
def moments(
    start: int, stop: int, losses: Floats, base: Floats, tilt: Floats
) -> tuple[float, float, float]:
    """Σ q·g, Σ q·g·x and Σ q·g², where ``tilt`` holds this chunk only."""
    total = first = square = 0.0
    for i in span(start, stop):
        weight = base[i] * tilt[max(i - start, 0)]
        total += weight
        first += weight * losses[i]
        square += weight * tilt[max(i - start, 0)]
    return total, first, square


@vector_kernel
def ramp(start: int, stop: int, losses: Floats, slope: float, out: Floats) -> None:
    """(1 + slope·x)₊, into an array that holds this chunk only."""
    for i in span(start, stop):
        out[max(i - start, 0)] = max(1.0 + slope * losses[i], 0.0)


@vector_kernel
def spread(
    start: int, stop: int, losses: Floats, base: Floats, centre: float
) -> tuple[float, float]:
    """Σ q·(x − centre)², and the mass on the largest loss."""
    square = top = 0.0
    for i in span(start, stop):
        square += base[i] * (losses[i] - centre) ** 2
        top += base[i] * (losses[i] == 0.0)
    return square, top


@vector_kernel
def weigh(start: int, stop: int, base: Floats, total: float, tilt: Floats) -> None:
    """Turn the tilt into weights, in place."""
    for i in span(start, stop):
        tilt[i] = base[i] * tilt[i] / total
