"""Implicit steps of the flow with entropy, node by node.

A sweep solves p = start + dt·(net inflow) at one node after another, in place, with the others
held. The unknown is x = log(new mass / mass), and the node's potential falls by entropy·x.
"""

import math

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.arcs.rows import across, depths, own, row_at, slices_at
from gwsolve.kernels.formulas import Sums, arcs_of, conductance, diffusion_term, formula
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

#: Newton's next step in x would be the square of this one, and the outer iteration removes that.
_SETTLED_STEP, _SETTLED_BRACKET = 1e-4, 1e-9
#: Up to this x, one of Newton's steps does for a sweep, and ten terms give exp(x) to rounding.
_NEARLY_LINEAR = 0.1
#: Passing a neighbour that is not this many times heavier changes a node's equation little.
_HEAVY = 2.0


@gather_kernel
def sweep_nodes(
    first_node: int,
    stop: int,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    start: Floats,
    dt: float,
    entropy: float,
    floor: Floats,
    potential: Floats,
    mass: Floats,
) -> float:
    """Visit a chunk in memory order. Returns about the L1 imbalance that this leaves."""
    unsettled, sizes = each(0.0), np.empty(WIDTH)
    for first in range(max(first_node, 0), stop, WIDTH):
        sums, gap, pull = _surroundings(first, stop, offsets, indices, weights, potential, mass)
        held = own(mass, first, stop)
        imbalance = load(start, first, stop, 0.0) - load(mass, first, stop, 0.0) + dt * sums[0]
        slope = held + dt * (held * sums[1] + entropy * sums[2])
        x = max(imbalance / slope, own(floor, first, stop) / held - 1.0)
        unsettled += max(x, 0.0 - x) * slope
        # A node that rises past a heavy neighbour is fed by it, and gets little further.
        pull *= dt * entropy
        x += max(0.0 - x - gap / entropy, 0.0) * (pull / (pull + slope))
        size = max(x, 0.0 - x)
        # Its own mass takes up this much, as far as the step is linear. Neighbours get the rest.
        unsettled -= size * held * max(1.0 - size, 0.0)
        x = where(size > _NEARLY_LINEAR, 0.0, x)
        store(mass, first, stop, held * _exp_of_small(x))
        store(potential, first, stop, own(potential, first, stop) - entropy * x)
        if largest_of(size) > _NEARLY_LINEAR:
            store(sizes, 0, WIDTH, size)
            for node in range(first, min(first + WIDTH, stop)):
                if sizes[node - first] > _NEARLY_LINEAR:
                    _settle(
                        node, offsets, indices, weights, start, dt, entropy, floor, potential, mass
                    )
    return sum_of(unsettled)


@formula
def _surroundings(
    first: int,
    stop: int,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    mass: Floats,
) -> tuple[Sums, Lanes, Lanes]:
    """The sums of `diffusion_term`; the least rise to a heavy neighbour, and that one's w·p."""
    slices, here = slices_at(first, stop, offsets), own(potential, first, stop)
    held, gap, pull = own(mass, first, stop), each(math.inf), each(0.0)
    sums: Sums = (each(0.0), each(0.0), each(0.0))
    for depth in depths(slices):
        row = row_at(slices, depth, weights)
        rise, there = across(potential, indices, row) - here, across(mass, indices, row)
        # Padding is level and as heavy. To count it would slow the nodes beside a hub.
        level = where(there == held, 0.0, there)
        donor = where(rise > 0.0, held, where(rise < 0.0, there, level))
        sums = diffusion_term(sums, row.weight, rise, donor)
        is_heavy = row.weight * there > row.weight * (_HEAVY * held)
        ahead = where(rise > 0.0, where(is_heavy, rise, math.inf), math.inf)
        gap, pull = smaller(ahead, gap), where(ahead < gap, row.weight * there, pull)
    return sums, gap, pull


@formula
def _exp_of_small(x: Lanes) -> Lanes:
    square = x * x
    fourth = square * square
    middle = (1 / 24 + x * (1 / 120)) + square * (1 / 720 + x * (1 / 5040))
    high = middle + fourth * (1 / 40320 + x * (1 / 362880))
    return 1.0 + (x + square * (1 / 2 + x * (1 / 6)) + fourth * high)


@gather_kernel
def _settle(
    node: int,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    start: Floats,
    dt: float,
    entropy: float,
    floor: Floats,
    potential: Floats,
    mass: Floats,
) -> None:
    """Newton's method within a bracket. The imbalance falls as x grows."""
    x, low, high = 0.0, math.log(floor[node] / mass[node]), -math.log(mass[node])
    for _ in range(60):
        here = potential[node] - entropy * x
        rate = inflow = uphill = pull = 0.0
        for arc in arcs_of(offsets, indices, node):
            weight, rise = conductance(weights, arc), potential[indices[arc]] - here
            rate += weight * max(rise, 0.0)
            uphill += weight * (rise >= 0.0)
            inflow += weight * mass[indices[arc]] * max(-rise, 0.0)
            pull += weight * mass[indices[arc]] * (rise < 0.0)
        held = mass[node] * math.exp(x)
        loss, gain = held * (1.0 + dt * rate), start[node] + dt * inflow
        stiffness = dt * entropy * (held * uphill + pull)
        # Newton's step for whichever is nearer to linear: the logarithms, or the difference.
        if stiffness < min(loss, gain):
            step = math.log(gain / loss) / (
                1.0 + dt * entropy * (held * uphill / loss + pull / gain)
            )
        else:
            step = (gain - loss) / (loss + stiffness)
        low, high = (x, high) if step > 0.0 else (low, x)
        if abs(step) < _SETTLED_STEP or high - low < _SETTLED_BRACKET:
            x = min(max(x + step, low), high)
            break
        x = x + step if low < x + step < high else (low + high) / 2
    mass[node] *= math.exp(x)
    potential[node] -= entropy * x
