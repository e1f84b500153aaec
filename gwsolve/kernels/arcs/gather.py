"""Gather passes over a chunk of nodes. Each writes only its own nodes, so chunks run in threads."""

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.formulas import (
    LANES,
    arcs_of,
    conductance,
    exchange_at_slice,
    hamiltonian_at_slice,
    span,
    stepped,
    transported,
)
from gwsolve.kernels.jit import gather_kernel
from gwsolve.kernels.threads import CHUNK


@gather_kernel
def hamiltonian(
    start: int,
    stop: int,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    base: Floats,
    out: Floats,
) -> tuple[float, float, float, float]:
    """out = H(φ). Returns the largest rate, then ⟨q, rate²⟩, ⟨q, H⟩ and ⟨q, φ⟩."""
    fastest = square_rate = energy = level = 0.0
    _warm(start, stop, offsets, indices, potential, out)
    for first in range(max(start, 0), stop, LANES):
        lanes = hamiltonian_at_slice(first, offsets, indices, weights, potential, potential)
        for lane in range(LANES):
            node = max(first + lane, 0)
            if node < stop:
                slope, rate = 0.5 * lanes[lane][0], lanes[lane][1]
                out[node] = slope
                fastest = max(fastest, rate)
                square_rate += base[node] * rate * rate
                energy += base[node] * slope
                level += base[node] * potential[node]
    return fastest, square_rate, energy, level


@gather_kernel
def euler_step(
    start: int,
    stop: int,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    dt: float,
    anchor: Floats,
    keep: float,
    out: Floats,
) -> float:
    """out = keep·anchor + (1 − keep)·(φ + dt·H(φ)). Returns the largest rate."""
    fastest = 0.0
    _warm(start, stop, offsets, indices, potential, out)
    for first in range(max(start, 0), stop, LANES):
        lanes = hamiltonian_at_slice(first, offsets, indices, weights, potential, potential)
        for lane in range(LANES):
            node = max(first + lane, 0)
            if node < stop:
                out[node] = stepped(lanes[lane], potential[node], dt, anchor[node], keep)
                fastest = max(fastest, lanes[lane][1])
    return fastest


@gather_kernel
def transport(
    start: int,
    stop: int,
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
) -> float:
    """out = keep·anchor + carry·p + dt·(net inflow of p, uphill). Returns the largest rate."""
    fastest = 0.0
    _warm(start, stop, offsets, indices, mass, out)
    _warm(start, stop, offsets, indices, potential, out)
    for first in range(max(start, 0), stop, LANES):
        lanes = exchange_at_slice(first, offsets, indices, weights, potential, mass)
        for lane in range(LANES):
            node = max(first + lane, 0)
            if node < stop:
                out[node] = transported(lanes[lane], mass[node], carry, dt, anchor[node], keep)
                fastest = max(fastest, lanes[lane][1])
    return fastest


@gather_kernel
def upwind_laplacian(
    start: int,
    stop: int,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    mobility: Floats,
    vector: Floats,
    out: Floats,
) -> None:
    """out_i = Σ w·m·(x_i − x_j), where m is the mobility of the edge's lower end."""
    for values in (potential, mobility, vector):
        _warm(start, stop, offsets, indices, values, out)
    for node in span(start, stop):
        total = 0.0
        for arc in arcs_of(offsets, indices, node):
            other = indices[arc]
            edge = conductance(weights, arc) * _donor(potential, mobility, node, other)
            total += edge * (vector[node] - vector[other])
        out[node] = total


@gather_kernel
def upwind_degrees(
    start: int,
    stop: int,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    mobility: Floats,
    diagonal: Floats,
) -> None:
    """The diagonal of `upwind_laplacian`."""
    for node in span(start, stop):
        total = 0.0
        for arc in arcs_of(offsets, indices, node):
            total += conductance(weights, arc) * _donor(potential, mobility, node, indices[arc])
        diagonal[node] = total


@gather_kernel
def uphill_gaps(
    start: int,
    stop: int,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    out: Floats,
) -> None:
    """The mean rise to a node's neighbours, where a fall counts as 0."""
    for node in span(start, stop):
        rate = total = 0.0
        for arc in arcs_of(offsets, indices, node):
            rise = potential[indices[arc]] - potential[node]
            rate += conductance(weights, arc) * max(rise, 0.0)
            total += conductance(weights, arc)
        out[node] = rate / total if rate > 0.0 else 0.0


@gather_kernel
def _donor(potential: Floats, mobility: Floats, node: int, other: int) -> float:
    here, there = mobility[node], mobility[other]
    lower = here if potential[node] < potential[other] else there
    return min(here, there) if potential[node] == potential[other] else lower


@gather_kernel
def _warm(
    start: int, stop: int, offsets: Indices, indices: Indices, values: Floats, out: Floats
) -> None:
    """Read a chunk's neighbourhood once in order, which beats missing the cache at random."""
    if values.size <= CHUNK:
        return
    # Nodes are in breadth-first order, so the last ones show how far ahead the chunk reads.
    reach, total = stop, 0.0
    for arc in range(offsets[max(stop - 256, 0) // LANES], offsets[stop // LANES]):
        reach = max(reach, indices[arc])
    for node in range(max(start, 0), min(reach, stop + 3 * CHUNK), 8):
        total += values[node]
    # The pass overwrites this. Without a use, the compiler would drop the reads.
    out[start] = total
