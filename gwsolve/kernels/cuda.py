"""The gather passes for a GPU, from the same per-node formulas as the CPU's.

Each thread strides over the nodes. A maximum is atomic. A sum is kept by each thread and added up
in a fixed order, so answers repeat exactly.
"""

from collections.abc import Callable
from typing import Any

from numba import cuda

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.cache import keep_on_disk
from gwsolve.kernels.formulas import (
    entropic_potential,
    exchange_at_node,
    hamiltonian_at_node,
    outflow_slope,
    stepped,
    transported,
)


def _cuda_kernel(function: Callable[..., None]) -> Any:
    dispatcher = cuda.jit(function)
    keep_on_disk(dispatcher)
    return dispatcher


@_cuda_kernel
def hamiltonian(
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    base: Floats,
    out: Floats,
    fastest: Floats,
    sums: Floats,
) -> None:
    thread = cuda.grid(1)
    largest = square_rate = energy = level = 0.0
    for node in range(thread, out.size, cuda.gridsize(1)):
        doubled, rate = hamiltonian_at_node(node, offsets, indices, weights, potential, potential)
        out[node] = 0.5 * doubled
        largest = max(largest, rate)
        square_rate += base[node] * rate * rate
        energy += base[node] * 0.5 * doubled
        level += base[node] * potential[node]
    sums[0, thread], sums[1, thread], sums[2, thread] = square_rate, energy, level
    _raise_to(fastest, largest)


@_cuda_kernel
def euler_step(
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    dt: float,
    anchor: Floats,
    keep: float,
    out: Floats,
    fastest: Floats,
) -> None:
    largest = 0.0
    for node in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        sums = hamiltonian_at_node(node, offsets, indices, weights, potential, potential)
        out[node] = stepped(sums, potential[node], dt, anchor[node], keep)
        largest = max(largest, sums[1])
    _raise_to(fastest, largest)


@_cuda_kernel
def transport(
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    mass: Floats,
    carry: float,
    dt: float,
    anchor: Floats,
    keep: float,
    out: Floats,
    fastest: Floats,
) -> None:
    largest = 0.0
    for node in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        sums = exchange_at_node(node, offsets, indices, weights, potential, mass)
        out[node] = transported(sums, mass[node], carry, dt, anchor[node], keep)
        largest = max(largest, sums[1])
    _raise_to(fastest, largest)


@_cuda_kernel
def stiffness(
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    mass: Floats,
    base: Floats,
    entropy: float,
    fastest: Floats,
) -> None:
    largest = 0.0
    for node in range(cuda.grid(1), mass.size, cuda.gridsize(1)):
        slope = outflow_slope(node, offsets, indices, weights, potential, mass, base, entropy)
        largest = max(largest, slope)
    _raise_to(fastest, largest)


@_cuda_kernel
def potential(losses: Floats, mass: Floats, base: Floats, entropy: float, out: Floats) -> None:
    for node in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        out[node] = entropic_potential(losses[node], mass[node] / base[node], entropy)


@_cuda_kernel
def combine(a: float, x: Floats, b: float, y: Floats, out: Floats) -> None:
    for node in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        out[node] = a * x[node] + b * y[node]


@_cuda_kernel
def distances(x: Floats, y: Floats, sums: Floats) -> None:
    """Towards Σ|x − y|, and Σ(x − y)²/y over the positive y."""
    thread = cuda.grid(1)
    l1 = chi_square = 0.0
    for node in range(thread, x.size, cuda.gridsize(1)):
        gap = x[node] - y[node]
        l1 += abs(gap)
        chi_square += gap * gap / y[node] if y[node] > 0.0 else 0.0
    sums[0, thread], sums[1, thread] = l1, chi_square


@_cuda_kernel
def fold(sums: Floats, folded: Floats) -> None:
    """Add the threads' sums into few enough columns to send to the host."""
    column = cuda.grid(1)
    for row in range(sums.shape[0]):
        total = 0.0
        for thread in range(column, sums.shape[1], folded.shape[1]):
            total += sums[row, thread]
        folded[row, column] = total


@cuda.jit(device=True)
def _raise_to(fastest: Floats, value: float) -> None:
    # Most threads lose to what is there already, and so never queue for the atomic.
    if value > fastest[0]:
        cuda.atomic.max(fastest, 0, value)
