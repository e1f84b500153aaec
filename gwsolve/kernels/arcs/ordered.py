"""Implicit steps without entropy, stable for any step.

A potential depends only on higher nodes, and a mass only on lower ones, so one visit to each node
in order solves the step exactly. These loops are sequential.
"""

import math

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.formulas import LANES, arcs_of, conductance, exchange_at_node, padded_arcs_of
from gwsolve.kernels.jit import kernel
from gwsolve.kernels.simd.portable import portable

_SETTLED, _UNREACHED = -1, -2


@kernel
def march(
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    start: Floats,
    floor: Floats,
    dt: float,
    stationary: bool,
) -> Floats:
    """Solve φ = start + dt·H(φ) from the highest node down, as in Dijkstra's algorithm.

    No node ends below its ``floor``, which is at least ``start``.
    With ``stationary``, solve −φ = dt·H(φ) instead, keeping the zeros of ``start``.
    """
    size = start.size
    value = floor.copy()
    # The heap holds only the peaks and the front below them, which on a thin graph is short.
    # A node within a plateau raises no other, so it waits until it is raised itself.
    heap, place, count = np.empty(size, np.int64), np.full(size, _UNREACHED), 0
    for node in range(size):
        lowest = highest = value[node]
        for arc in arcs_of(offsets, indices, node):
            there = value[indices[arc]]
            lowest, highest = min(lowest, there), max(highest, there)
        if lowest < value[node] == highest:
            heap[count], count = node, count + 1
            _lift(heap, place, value, count - 1)
    # Over each node's settled neighbours: Σw, the mean of φ, and Σw·(φ − mean)².
    settled = np.zeros((size, 3))
    while count:
        node, count = heap[0], count - 1
        heap[0] = heap[count]
        _sink(heap, place, value, 0, count)
        place[node] = _SETTLED
        for arc in arcs_of(offsets, indices, node):
            other = indices[arc]
            if place[other] == _SETTLED or value[other] >= value[node]:
                continue
            weight = conductance(weights, arc)
            before, mean, squares = settled[other, 0], settled[other, 1], settled[other, 2]
            total, shift = before + weight, value[node] - mean
            squares += shift * shift * weight * (before / total)
            mean += shift * (weight / total)
            settled[other, 0], settled[other, 1], settled[other, 2] = total, mean, squares
            if stationary:
                root = math.sqrt(max(1.0 - dt * total * (2.0 * mean + dt * squares), 0.0))
                depth = (1.0 + root) / (dt * total)
            else:
                excess = max(mean - start[other] - 0.5 * dt * squares, 0.0)
                depth = 2.0 * excess / (1.0 + math.sqrt(1.0 + 2.0 * dt * total * excess))
            value[other] = min(max(mean - depth, value[other]), value[node])
            if place[other] == _UNREACHED:
                heap[count], place[other], count = other, count, count + 1
            _lift(heap, place, value, place[other])
    return value


@portable
def _sink(heap: Indices, place: Indices, value: Floats, slot: int, size: int) -> None:
    node = heap[slot]
    while 2 * slot + 1 < size:
        child = 2 * slot + 1
        if child + 1 < size and value[heap[child + 1]] > value[heap[child]]:
            child += 1
        if value[heap[child]] <= value[node]:
            break
        heap[slot] = heap[child]
        place[heap[slot]] = slot
        slot = child
    heap[slot] = node
    place[node] = slot


@portable
def _lift(heap: Indices, place: Indices, value: Floats, slot: int) -> None:
    node = heap[slot]
    while slot > 0 and value[heap[(slot - 1) // 2]] < value[node]:
        heap[slot] = heap[(slot - 1) // 2]
        place[heap[slot]] = slot
        slot = (slot - 1) // 2
    heap[slot] = node
    place[node] = slot


@kernel
def upward_order(offsets: Indices, indices: Indices, potential: Floats) -> Indices:
    """Each node after its lower neighbours. Unlike a sort, it keeps near to the order in memory."""
    size = potential.size
    order, is_met = np.empty(size, np.uint32), np.zeros(size, np.bool_)
    # A depth-first search: the nodes on the way down, and the next arc of each.
    nodes, arcs, count = np.empty(size, np.uint32), np.empty(size, np.int64), 0
    for root in range(size):
        if is_met[root]:
            continue
        node, arc, depth = root, padded_arcs_of(offsets, root).start, 0
        is_met[root] = True
        while depth >= 0:
            stop, here = offsets[node // LANES + 1], potential[node]
            while arc < stop and (is_met[indices[arc]] | (potential[indices[arc]] >= here)):
                arc += LANES
            if arc < stop:
                nodes[depth], arcs[depth], depth = node, arc + LANES, depth + 1
                node = int(indices[arc])
                arc, is_met[node] = padded_arcs_of(offsets, node).start, True
            else:
                order[count], count, depth = node, count + 1, depth - 1
                node, arc = int(nodes[depth]), arcs[depth]
    return order


@kernel
def carry_uphill(
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    ascending: Indices,
    start: Floats,
    dt: float,
) -> Floats:
    """Solve p = start + dt·(net inflow of p), from the lowest node up. ``dt`` may be infinite."""
    mass = np.zeros(start.size)
    exposure = np.zeros(start.size)  # dt·p, which stays finite where mass leaves
    for node in ascending:
        inflow, rate = exchange_at_node(node, offsets, indices, weights, potential, exposure)
        arrived = start[node] + inflow
        if rate > 0.0:
            exposure[node] = arrived / (1.0 / dt + rate)
            mass[node] = exposure[node] / dt
        else:
            mass[node] = arrived
    return mass
