"""Element-wise work and sums over a chunk of a vector."""

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.formulas import span
from gwsolve.kernels.jit import kernel, sum_kernel


@kernel
def take(start: int, stop: int, values: Floats, index: Indices, out: Floats) -> None:
    for i in span(start, stop):
        out[i] = values[index[i]]


@kernel
def combine(start: int, stop: int, a: float, x: Floats, b: float, y: Floats, out: Floats) -> None:
    for i in span(start, stop):
        out[i] = a * x[i] + b * y[i]


@kernel
def descend(
    start: int,
    stop: int,
    length: float,
    direction: Floats,
    image: Floats,
    diagonal: Floats,
    solution: Floats,
    residual: Floats,
    scaled: Floats,
) -> tuple[float, float]:
    """A step of conjugate gradients, in place. Returns ⟨residual, scaled⟩ and Σ|residual|."""
    size = left = 0.0
    for i in span(start, stop):
        solution[i] += length * direction[i]
        residual[i] = rest = residual[i] - length * image[i]
        scaled[i] = share = rest / diagonal[i]
        size, left = size + rest * share, left + abs(rest)
    return size, left


@sum_kernel
def l1_distance(start: int, stop: int, x: Floats, y: Floats) -> tuple[float]:
    total = 0.0
    for i in span(start, stop):
        total += abs(x[i] - y[i])
    return (total,)


@sum_kernel
def inner(start: int, stop: int, x: Floats, y: Floats) -> tuple[float]:
    total = 0.0
    for i in span(start, stop):
        total += x[i] * y[i]
    return (total,)


@sum_kernel
def chi_square(start: int, stop: int, weights: Floats, base: Floats) -> tuple[float]:
    total = 0.0
    for i in span(start, stop):
        total += (weights[i] - base[i]) * ((weights[i] - base[i]) / base[i])
    return (total,)
