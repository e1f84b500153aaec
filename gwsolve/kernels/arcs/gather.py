"""Gather passes over a chunk of nodes. Each writes only its own nodes, so chunks run in threads."""

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.arcs.rows import across, depths, hamiltonian_in_lanes, own, row_at, slices_at
from gwsolve.kernels.formulas import (
    LANES,
    Sums,
    arcs_of,
    conductance,
    exchange_term,
    formula,
    span,
    stepped,
    transported,
)
from gwsolve.kernels.jit import gather_kernel
from gwsolve.kernels.simd.lanes import (
    WIDTH,
    Lanes,
    each,
    largest_of,
    load,
    smaller,
    store,
    sum_of,
    where,
)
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
    fastest = square_rate = energy = level = each(0.0)
    _warm(start, stop, offsets, indices, potential, out)
    for first in range(max(start, 0), stop, WIDTH):
        doubled, rate = hamiltonian_in_lanes(first, stop, offsets, indices, weights, potential)
        store(out, first, stop, 0.5 * doubled)
        mass = load(base, first, stop, 0.0)
        fastest = max(fastest, rate)
        square_rate += mass * rate * rate
        energy += mass * (0.5 * doubled)
        level += mass * own(potential, first, stop)
    return largest_of(fastest), sum_of(square_rate), sum_of(energy), sum_of(level)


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
    fastest = each(0.0)
    _warm(start, stop, offsets, indices, potential, out)
    for first in range(max(start, 0), stop, WIDTH):
        sums = hamiltonian_in_lanes(first, stop, offsets, indices, weights, potential)
        here, kept = own(potential, first, stop), own(anchor, first, stop)
        store(out, first, stop, stepped(sums, here, dt, kept, keep))
        fastest = max(fastest, sums[1])
    return largest_of(fastest)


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
    fastest = each(0.0)
    _warm(start, stop, offsets, indices, mass, out)
    _warm(start, stop, offsets, indices, potential, out)
    for first in range(max(start, 0), stop, WIDTH):
        slices, here = slices_at(first, stop, offsets), own(potential, first, stop)
        sums: Sums = (each(0.0), each(0.0))
        for depth in depths(slices):
            row = row_at(slices, depth, weights)
            rise = across(potential, indices, row) - here
            sums = exchange_term(sums, row.weight, rise, across(mass, indices, row))
        held, kept = own(mass, first, stop), own(anchor, first, stop)
        store(out, first, stop, transported(sums, held, carry, dt, kept, keep))
        fastest = max(fastest, sums[1])
    return largest_of(fastest)


@gather_kernel
def upwind_laplacian(
    start: int,
    stop: int,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    mobility: Floats,
    ridge: Floats,
    vector: Floats,
    out: Floats,
) -> None:
    """out_i = ridge_i·x_i + Σ w·m·(x_i − x_j), where m is the mobility of the edge's lower end."""
    for values in (potential, mobility, vector):
        _warm(start, stop, offsets, indices, values, out)
    for first in range(max(start, 0), stop, WIDTH):
        slices, total = slices_at(first, stop, offsets), each(0.0)
        here, mobile = own(potential, first, stop), own(mobility, first, stop)
        value = own(vector, first, stop)
        for depth in depths(slices):
            row = row_at(slices, depth, weights)
            rise = across(potential, indices, row) - here
            edge = row.weight * _donor(rise, mobile, across(mobility, indices, row))
            total += edge * (value - across(vector, indices, row))
        store(out, first, stop, total + own(ridge, first, stop) * value)


@gather_kernel
def degrees_and_gaps(
    start: int,
    stop: int,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    mobility: Floats,
    heights: Floats,
    degrees: Floats,
    gaps: Floats,
) -> None:
    """`upwind_laplacian`'s diagonal without the ridge; and the mean of (h_j − h_i)₊ at a node."""
    for node in span(start, stop):
        here, mobile, height = potential[node], mobility[node], heights[node]
        degree = rate = total = 0.0
        for arc in arcs_of(offsets, indices, node):
            other, weight = indices[arc], conductance(weights, arc)
            degree += weight * _donor(potential[other] - here, mobile, mobility[other])
            rate += weight * max(heights[other] - height, 0.0)
            total += weight
        degrees[node], gaps[node] = degree, rate / total if rate > 0.0 else 0.0


@formula
def _donor(rise: Lanes, here: Lanes, there: Lanes) -> Lanes:
    return where(rise > 0.0, here, where(rise < 0.0, there, smaller(here, there)))


@formula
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
