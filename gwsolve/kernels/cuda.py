"""The gather passes for a GPU, from the same per-node formulas as the CPU's.

Each thread strides over the nodes. Each block reduces its threads' maxima and sums in a fixed
order, so answers repeat exactly, into its own column of ``totals``, from ``row`` on.
"""

from collections.abc import Callable
from typing import Any

from numba import cuda, float64

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.cache import keep_on_disk
from gwsolve.kernels.formulas import (
    Sums,
    conductance,
    diffusion_term,
    entropic_potential,
    exchange_at_node,
    hamiltonian_at_node,
    padded_arcs_of,
    relaxation_rate,
    stepped,
    transported,
)

#: The most threads in a block, which is the room that its reduction has in shared memory.
BLOCK = 256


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
    totals: Floats,
    row: int,
) -> None:
    largest = square_rate = energy = level = 0.0
    for node in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        doubled, rate = hamiltonian_at_node(node, offsets, indices, weights, potential, potential)
        out[node] = 0.5 * doubled
        largest = max(largest, rate)
        square_rate += base[node] * rate * rate
        energy += base[node] * 0.5 * doubled
        level += base[node] * potential[node]
    _reduce(largest, True, totals, row)
    _reduce(square_rate, False, totals, row + 1)
    _reduce(energy, False, totals, row + 2)
    _reduce(level, False, totals, row + 3)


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
    totals: Floats,
    row: int,
) -> None:
    largest = 0.0
    for node in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        sums = hamiltonian_at_node(node, offsets, indices, weights, potential, potential)
        out[node] = stepped(sums, potential[node], dt, anchor[node], keep)
        largest = max(largest, sums[1])
    _reduce(largest, True, totals, row)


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
    totals: Floats,
    row: int,
) -> None:
    largest = 0.0
    for node in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        sums = exchange_at_node(node, offsets, indices, weights, potential, mass)
        out[node] = transported(sums, mass[node], carry, dt, anchor[node], keep)
        largest = max(largest, sums[1])
    _reduce(largest, True, totals, row)


@_cuda_kernel
def diffusion(
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    mass: Floats,
    base: Floats,
    entropy: float,
    out: Floats,
    totals: Floats,
    row: int,
) -> None:
    largest = 0.0
    for node in range(cuda.grid(1), mass.size, cuda.gridsize(1)):
        sums: Sums = (0.0, 0.0, 0.0)
        for arc in padded_arcs_of(offsets, node):
            rise = potential[indices[arc]] - potential[node]
            donor = mass[node] if rise > 0.0 else mass[indices[arc]]
            sums = diffusion_term(sums, conductance(weights, arc), rise, donor)
        out[node] = sums[0]
        largest = max(largest, relaxation_rate(sums, mass[node], base[node], entropy))
    _reduce(largest, True, totals, row)


@_cuda_kernel
def potential(losses: Floats, mass: Floats, base: Floats, entropy: float, out: Floats) -> None:
    for node in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        out[node] = entropic_potential(losses[node], mass[node] / base[node], entropy)


@_cuda_kernel
def combine(a: float, x: Floats, b: float, y: Floats, out: Floats) -> None:
    for node in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        out[node] = a * x[node] + b * y[node]


@_cuda_kernel
def distances(x: Floats, y: Floats, totals: Floats, row: int) -> None:
    """Towards Σ|x − y|, and Σ(x − y)²/y over the positive y."""
    l1 = chi_square = 0.0
    for node in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        gap = x[node] - y[node]
        l1 += abs(gap)
        chi_square += gap * gap / y[node] if y[node] > 0.0 else 0.0
    _reduce(l1, False, totals, row)
    _reduce(chi_square, False, totals, row + 1)


@cuda.jit(device=True)
def _reduce(value: float, is_maximum: bool, totals: Floats, row: int) -> None:
    """Halve the block's values until one is left. Every thread of the block must call it."""
    values = cuda.shared.array(BLOCK, float64)
    thread, count = cuda.threadIdx.x, cuda.blockDim.x
    values[thread] = value
    cuda.syncthreads()
    while count > 1:
        half = (count + 1) // 2
        if thread + half < count:
            own, other = values[thread], values[thread + half]
            values[thread] = max(own, other) if is_maximum else own + other
        cuda.syncthreads()
        count = half
    if thread == 0:
        totals[row, cuda.blockIdx.x] = values[0]
