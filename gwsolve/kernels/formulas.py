"""What a node gathers from its neighbours, for the CPU and the GPU alike.

Arcs are stored in slices of `LANES` nodes, interleaved, and padded to the slice's largest degree
with arcs from a node to itself. ``offsets`` says where each slice starts. ``weights=None`` means
that every edge has 1.
"""

import math
from collections.abc import Callable
from typing import cast

from numba.extending import register_jitable

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.helpers import link_as
from gwsolve.kernels.jit import Function

LANES = 4
#: With entropy, masses count as at least this share of the base. Less cannot matter in any time
#: that the flow is followed for.
LIGHTEST = 1e-24

Sums = tuple[float, ...]
Term = Callable[[Sums, float, float, float], Sums]

_OPTIONS = {"fastmath": {"nnan", "nsz", "contract"}, "forceinline": True}


def formula(function: Function) -> Function:
    """Inlined into the kernels of either processor."""
    link_as(function, function, **_OPTIONS)
    return cast(Function, register_jitable(**_OPTIONS)(function))


@formula
def hamiltonian_term(sums: Sums, weight: float, rise: float, mass: float) -> Sums:
    """Towards 2·H = Σ w (φ_j − φ_i)₊², and the rate Σ w (φ_j − φ_i)₊ at which mass leaves."""
    rise = max(rise, 0.0)
    return sums[0] + weight * rise * rise, sums[1] + weight * rise


@formula
def exchange_term(sums: Sums, weight: float, rise: float, mass: float) -> Sums:
    """Towards the inflow Σ w p_j (φ_i − φ_j)₊, and the same rate."""
    uphill = max(weight * rise, 0.0)
    return sums[0] + (uphill - weight * rise) * mass, sums[1] + uphill


@formula
def diffusion_term(sums: Sums, weight: float, rise: float, donor: float) -> Sums:
    """Towards the net inflow, the same rate, and Σ w·donor: the mass at an edge's lower end."""
    flux = weight * donor
    return sums[0] - flux * rise, sums[1] + weight * max(rise, 0.0), sums[2] + flux


@formula
def relaxation_rate(sums: Sums, mass: float, base: float, entropy: float) -> float:
    """How fast a node's net outflow grows with its own mass, in the flow with entropy."""
    return sums[1] + entropy * sums[2] / max(mass, LIGHTEST * base)


@formula
def stepped(sums: Sums, here: float, dt: float, anchor: float, keep: float) -> float:
    """keep·anchor + (1 − keep)·(φ + dt·H)."""
    moved = here + 0.5 * dt * sums[0]
    return moved + keep * (anchor - moved)


@formula
def transported(
    sums: Sums, mass: float, carry: float, dt: float, anchor: float, keep: float
) -> float:
    """keep·anchor + carry·p + dt·(net inflow)."""
    return keep * anchor + (carry - dt * sums[1]) * mass + dt * sums[0]


@formula
def conductance(weights: Floats | None, arc: int) -> float:
    return 1.0 if weights is None else weights[arc]


@formula
def span(start: int, stop: int) -> range:
    # The maximum tells the compiler that no index is negative.
    return range(max(start, 0), stop)


@formula
def padded_arcs_of(offsets: Indices, node: int) -> range:
    return range(offsets[node // LANES] + node % LANES, offsets[node // LANES + 1], LANES)


@formula
def arcs_of(offsets: Indices, indices: Indices, node: int) -> range:
    """A node's arcs, without the padding."""
    first = offsets[node // LANES] + node % LANES
    stop = offsets[node // LANES + 1] + node % LANES
    while stop > first and indices[stop - LANES] == node:
        stop -= LANES
    return range(first, stop, LANES)


@formula
def entropic_potential(losses: float, ratio: float, entropy: float) -> float:
    return losses - entropy * math.log(max(ratio, LIGHTEST))


@formula
def donor_mass(rise: float, here: float, there: float) -> float:
    """The mass at an edge's lower end. A light node fed by a heavy one is level with it."""
    return here if rise > 0.0 or (rise == 0.0 and here > there) else there


def _gatherer(term: Term) -> Callable[..., Sums]:
    """A function that adds up a term over the arcs of one node."""

    @formula
    def at_node(
        node: int,
        offsets: Indices,
        indices: Indices,
        weights: Floats | None,
        potential: Floats,
        mass: Floats,
    ) -> Sums:
        sums: Sums = (0.0, 0.0)
        for arc in padded_arcs_of(offsets, node):
            other = indices[arc]
            rise = potential[other] - potential[node]
            sums = term(sums, conductance(weights, arc), rise, mass[other])
        return sums

    return at_node


hamiltonian_at_node, exchange_at_node = _gatherer(hamiltonian_term), _gatherer(exchange_term)
