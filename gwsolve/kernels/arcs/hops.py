"""One-hop transport: each node's best move along a single edge, as the price of distance falls.

A move to neighbour j gains ℓ_j − ℓ_i and costs 1/w_ij. Only moves on the upper concave hull of
those points are ever best, and each hull segment is worth taking below a price: its slope.
"""

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.formulas import LANES, arcs_of, conductance
from gwsolve.kernels.jit import kernel
from gwsolve.kernels.simd.portable import portable


@portable
def _next_corner(
    node: int,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    losses: Floats,
    cost: float,
    reached: float,
) -> tuple[float, float, float]:
    """From the corner at (cost, losses reached): the next slope, or 0, and the next corner."""
    best = (0.0, cost, reached)
    for arc in arcs_of(offsets, indices, node):
        length, there = 1.0 / conductance(weights, arc), losses[indices[arc]]
        if length > cost and there > reached:
            slope = (there - reached) / (length - cost)
            if slope > best[0] or (slope == best[0] and (length, there) > (best[1], best[2])):
                best = (slope, length, there)
    return best


@kernel
def segments(
    start: int,
    stop: int,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    losses: Floats,
    base: Floats,
) -> tuple[Floats, Floats]:
    """The slope of every hull segment, and what it costs to take."""
    arcs = offsets[(stop - 1) // LANES + 1] - offsets[start // LANES]
    room = stop - start if weights is None else np.int64(arcs)
    slopes, costs = np.empty(room), np.empty(room)
    count = 0
    for node in range(start, stop):
        cost, reached, steepest = 0.0, losses[node], np.inf
        while True:
            slope, length, reached = _next_corner(
                node, offsets, indices, weights, losses, cost, reached
            )
            if slope == 0.0:
                break
            steepest = min(steepest, slope)
            slopes[count], costs[count] = steepest, base[node] * (length - cost)
            count, cost = count + 1, length
    return slopes[:count].copy(), costs[:count].copy()


@kernel
def move(
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    losses: Floats,
    base: Floats,
    price: float,
    share: float,
) -> Floats:
    """Take every segment steeper than ``price``, and ``share`` of those exactly at it."""
    mass = np.zeros(base.size)
    for node in range(base.size):
        cost, reached, steepest, moving = 0.0, losses[node], np.inf, base[node]
        while moving > 0.0:
            slope, length, there = _next_corner(
                node, offsets, indices, weights, losses, cost, reached
            )
            steepest = min(steepest, slope)
            onward = (
                moving if steepest > price else share * base[node] if steepest == price else 0.0
            )
            onward = onward if slope > 0.0 else 0.0
            if cost == 0.0:
                mass[node] += moving - onward
            elif onward < moving:
                _deliver(
                    node,
                    offsets,
                    indices,
                    weights,
                    losses,
                    base,
                    cost,
                    reached,
                    moving - onward,
                    mass,
                )
            cost, reached, moving = length, there, onward
    return mass


@portable
def _deliver(
    node: int,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    losses: Floats,
    base: Floats,
    cost: float,
    reached: float,
    amount: float,
    mass: Floats,
) -> None:
    """Share an amount among the neighbours at one corner, in proportion to their base weights."""
    total = 0.0
    for arc in arcs_of(offsets, indices, node):
        if losses[indices[arc]] == reached and 1.0 / conductance(weights, arc) == cost:
            total += base[indices[arc]]
    for arc in arcs_of(offsets, indices, node):
        if losses[indices[arc]] == reached and 1.0 / conductance(weights, arc) == cost:
            mass[indices[arc]] += amount * (base[indices[arc]] / total)
