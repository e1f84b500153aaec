"""Gather passes over a chunk of nodes. Each writes only its own nodes, so chunks run in threads."""

from gwsolve.arrays import Floats, Indices
from gwsolve.kernels.formulas import arcs_of, climb_at, conductance, exchange_at, span
from gwsolve.kernels.jit import gather_kernel


@gather_kernel
def hamiltonian(
    start: int,
    stop: int,
    indptr: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    base: Floats,
    out: Floats,
) -> tuple[float, float, float, float]:
    """out = H(φ). Returns the largest rate, then ⟨q, rate²⟩, ⟨q, H⟩ and ⟨q, φ⟩."""
    fastest = square_rate = energy = level = 0.0
    for node in span(start, stop):
        slope, rate = climb_at(node, indptr, indices, weights, potential)
        out[node] = slope
        fastest = max(fastest, rate)
        square_rate += base[node] * rate * rate
        energy += base[node] * slope
        level += base[node] * potential[node]
    return fastest, square_rate, energy, level


@gather_kernel
def climb(
    start: int,
    stop: int,
    indptr: Indices,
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
    for node in span(start, stop):
        slope, rate = climb_at(node, indptr, indices, weights, potential)
        moved = potential[node] + dt * slope
        out[node] = moved + keep * (anchor[node] - moved)
        fastest = max(fastest, rate)
    return fastest


@gather_kernel
def transport(
    start: int,
    stop: int,
    indptr: Indices,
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
    for node in span(start, stop):
        inflow, rate = exchange_at(node, indptr, indices, weights, potential, mass)
        out[node] = keep * anchor[node] + (carry - dt * rate) * mass[node] + dt * inflow
        fastest = max(fastest, rate)
    return fastest


@gather_kernel
def upwind_laplacian(
    start: int,
    stop: int,
    indptr: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    mobility: Floats,
    vector: Floats,
    out: Floats,
) -> None:
    """out_i = Σ w·m·(x_i − x_j), where m is the mobility of the edge's lower end."""
    for node in span(start, stop):
        total = 0.0
        for arc in arcs_of(indptr, node):
            other = indices[arc]
            edge = conductance(weights, arc) * _donor(potential, mobility, node, other)
            total += edge * (vector[node] - vector[other])
        out[node] = total


@gather_kernel
def upwind_degrees(
    start: int,
    stop: int,
    indptr: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    mobility: Floats,
    diagonal: Floats,
) -> None:
    """The diagonal of `upwind_laplacian`."""
    for node in span(start, stop):
        total = 0.0
        for arc in arcs_of(indptr, node):
            total += conductance(weights, arc) * _donor(potential, mobility, node, indices[arc])
        diagonal[node] = total


@gather_kernel
def uphill_gaps(
    start: int,
    stop: int,
    indptr: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    out: Floats,
) -> None:
    """The mean rise to a node's neighbours, where a fall counts as 0."""
    for node in span(start, stop):
        rate = total = 0.0
        for arc in arcs_of(indptr, node):
            rise = potential[indices[arc]] - potential[node]
            rate += conductance(weights, arc) * max(rise, 0.0)
            total += conductance(weights, arc)
        out[node] = rate / total if rate > 0.0 else 0.0


@gather_kernel
def _donor(potential: Floats, mobility: Floats, node: int, other: int) -> float:
    here, there = mobility[node], mobility[other]
    lower = here if potential[node] < potential[other] else there
    return min(here, there) if potential[node] == potential[other] else lower
