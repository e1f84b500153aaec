"""What one node gathers from its neighbours. ``weights=None`` means that every edge has 1."""

from numba import uint64
from numba.extending import register_jitable

from gwsolve.arrays import Floats, Indices

_formula = register_jitable(fastmath={"nnan", "nsz", "contract"}, forceinline=True)


@_formula
def conductance(weights: Floats | None, arc: int) -> float:
    return 1.0 if weights is None else weights[arc]


@_formula
def span(start: int, stop: int) -> range:
    # The maximum tells the compiler that no index is negative.
    return range(max(start, 0), stop)


@_formula
def arcs_of(indptr: Indices, node: int) -> range:
    # Unsigned indices spare Numba its test for negative ones.
    return range(uint64(indptr[node]), uint64(indptr[node + 1]))


@_formula
def climb_at(
    node: int, indptr: Indices, indices: Indices, weights: Floats | None, potential: Floats
) -> tuple[float, float]:
    """The Hamiltonian ½ Σ w (φ_j − φ_i)₊², and the rate Σ w (φ_j − φ_i)₊ at which mass leaves."""
    here = potential[node]
    energy = rate = 0.0
    for arc in arcs_of(indptr, node):
        rise = max(potential[indices[arc]] - here, 0.0)
        speed = conductance(weights, arc) * rise
        rate += speed
        energy += speed * rise
    return 0.5 * energy, rate


@_formula
def exchange_at(
    node: int,
    indptr: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    mass: Floats,
) -> tuple[float, float]:
    """The inflow Σ w p_j (φ_i − φ_j)₊, and the rate Σ w (φ_j − φ_i)₊ at which mass leaves."""
    here = potential[node]
    inflow = rate = 0.0
    for arc in arcs_of(indptr, node):
        neighbour = indices[arc]
        slope = conductance(weights, arc) * (potential[neighbour] - here)
        uphill = max(slope, 0.0)
        rate += uphill
        inflow += (uphill - slope) * mass[neighbour]
    return inflow, rate
