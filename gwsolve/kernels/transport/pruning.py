"""Each row's best move at one price, by branch and bound on a k-d tree. Ties go as in `scans`.

Rows that are near each other open nearly the same boxes, so a packet of them goes down the tree
together, a row in each lane. A box is opened if it may hold a better move for any of them.
"""

from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.formulas import span
from gwsolve.kernels.jit import kernel
from gwsolve.kernels.simd.elementary import raised
from gwsolve.kernels.simd.lanes import (
    WIDTH,
    Lanes,
    any_of,
    each,
    larger,
    load,
    root_of,
    smaller,
    store,
    sum_of,
    where,
)
from gwsolve.kernels.simd.portable import inlined, portable
from gwsolve.kernels.transport.scans import is_better
from gwsolve.kernels.transport.trees import Ceilings, Tree

#: More than the depth of any balanced tree.
_STACK = 64
#: Up to this power, a multiple of ½ is quicker by roots and products than by a logarithm.
_MULTIPLIED = 16.0
#: The rounding of a plane, relative to the losses.
_ROUNDING = 16 * np.finfo(np.float64).eps


class _Packet(NamedTuple):
    """Some rows and the terms of their search. The arrays hold one set of lanes after another.

    ``points`` has a set a column, and so has ``spare``. ``results`` is the rows' best targets, and
    then their costs. ``floors`` has the least cost of a move into each of the waiting ``nodes``.
    """

    power: float
    price: float
    points: Floats
    spare: Floats
    results: Floats
    nodes: Indices
    floors: Floats


class _Best(NamedTuple):
    """The best moves so far. Staying is sample −1."""

    sample: Lanes
    loss: Lanes
    cost: Lanes


@kernel
def search(
    start: int,
    stop: int,
    rows: Indices,
    tree: Tree,
    ceilings: Ceilings,
    power: float,
    price: float,
    targets: Indices,
    costs: Floats,
) -> None:
    columns = tree.points.shape[1]
    points, spare = np.empty(columns * WIDTH), np.empty(columns * WIDTH)
    results = np.full(2 * WIDTH, -1.0)
    stack = np.empty(_STACK, np.intp), np.empty(_STACK * WIDTH)
    packet = _Packet(power, price, points, spare, results, *stack)
    while start < stop:
        root, count = tree.roots[rows[start]], 1
        while count < min(WIDTH, stop - start) and tree.roots[rows[start + count]] == root:
            count += 1
        for lane in range(WIDTH):
            place = tree.places[rows[start + min(lane, count - 1)]]
            spare[lane] = ceilings.losses[place]
            for k in range(columns):
                points[k * WIDTH + lane] = tree.points[place, k]
        _descend(packet, root, tree, ceilings)
        for lane in range(count):
            targets[start + lane] = rows[start + lane] if results[lane] < 0 else int(results[lane])
            costs[start + lane] = results[WIDTH + lane]
        start += count


@portable
def _descend(packet: _Packet, root: int, tree: Tree, ceilings: Ceilings) -> None:
    """On entry ``spare`` holds the rows' losses, and ``results`` the packet before's."""
    power, price, _, spare, results, nodes, floors = packet
    losses, tops, firsts, planes = ceilings
    best = _Best(each(-1.0), _get(spare, 0), each(0.0))
    # That packet is near, so its targets are good enough to prune most of the tree.
    for lane in range(WIDTH):
        if results[lane] >= 0 and tree.roots[int(results[lane])] == root:
            best = _tried(packet, best, tree, losses, tree.places[int(results[lane])])
    nodes[0], depth = root, 1
    _put(floors, 0, each(0.0))
    while depth:
        depth -= 1
        # The maximum tells the compiler that no index is negative.
        node, floor = max(nodes[depth], 0), _get(floors, depth)
        lead = _lead(best, price, float(firsts[node]), tops[node], floor)
        if not any_of(lead > 0.0):
            continue
        if power >= 1 and price > 0 and planes[node, -1] < np.inf:
            room = _room(packet, best, tree.boxes, ceilings, node)
            if not any_of(smaller(room, lead) > 0.0):
                continue
        left = tree.children[node]
        if left:
            a, b = _floor(packet, tree.boxes, left), _floor(packet, tree.boxes, left + 1)
            on_top = is_better(tops[left] - tops[left + 1], sum_of(a - b) / WIDTH, price, True)
            nodes[depth + on_top], nodes[depth + 1 - on_top] = left, left + 1
            _put(floors, depth + on_top, a)
            _put(floors, depth + 1 - on_top, b)
            depth += 2
            continue
        for place in span(tree.spans[node, 0], tree.spans[node, 1]):
            if power == 2 or any_of(losses[place] - best.loss >= price * (floor - best.cost)):
                best = _tried(packet, best, tree, losses, place)
    _put(results, 0, best.sample)
    _put(results, 1, best.cost)


@inlined
def _get(values: Floats, index: int) -> Lanes:
    return load(values, index * WIDTH, (index + 1) * WIDTH, 0.0)


@inlined
def _put(values: Floats, index: int, lanes: Lanes) -> None:
    store(values, index * WIDTH, (index + 1) * WIDTH, lanes)


@inlined
def _lead(best: _Best, price: float, sample: float, loss: float, cost: Lanes) -> Lanes:
    """Positive where a move is better: by its value, else by its cost, else by its sample."""
    extra = cost - best.cost
    margin = (loss - best.loss) - price * extra
    return where(margin == 0.0, where(extra == 0.0, best.sample - sample, 0.0 - extra), margin)


@inlined
def _tried(packet: _Packet, best: _Best, tree: Tree, losses: Floats, place: int) -> _Best:
    square, at = each(0.0), np.uintp(place)
    for k in range(tree.points.shape[1]):
        offset = _get(packet.points, k) - tree.points[at, k]
        square += offset * offset
    sample, loss, cost = float(tree.order[at]), losses[at], _costs(square, packet.power)
    wins = _lead(best, packet.price, sample, loss, cost) > 0.0
    if not any_of(wins):
        return best
    return _Best(
        where(wins, sample, best.sample), where(wins, loss, best.loss), where(wins, cost, best.cost)
    )


@inlined
def _costs(squares: Lanes, power: float) -> Lanes:
    if power == 2:
        return squares
    if power == 1:
        return root_of(squares)
    halves = int(2 * smaller(power, _MULTIPLIED))
    if halves != 2 * power:
        return raised(squares, power / 2)
    costs = root_of(squares) if halves & 2 else each(1.0)
    if halves & 1:
        costs *= root_of(root_of(squares))
    for _ in range(halves // 4):
        costs *= squares
    return costs


@inlined
def _floor(packet: _Packet, boxes: Floats, node: int) -> Lanes:
    """The cost of the shortest move into a node's box."""
    square, box = each(0.0), np.uintp(node)
    for k in range(boxes.shape[2]):
        x = _get(packet.points, k)
        offset = x - smaller(larger(x, boxes[box, 0, k]), boxes[box, 1, k])
        square += offset * offset
    return _costs(square, packet.power)


@inlined
def _room(packet: _Packet, best: _Best, boxes: Floats, ceilings: Ceilings, node: int) -> Lanes:
    """At least what a move into a box can gain on the best, as the losses are under a plane.

    A convex cost lies above its tangent at any point. This takes the point of the box where plane
    less cost is about highest; at power 2 it is exactly so. On smooth losses the bound is second
    order in the size of the box, where the largest loss is first order.
    """
    power, price, points, spare = packet[:4]
    planes, columns, square = ceilings.planes, boxes.shape[2], each(0.0)
    reach = each(0.5 / price)
    if power != 2:
        for k in range(columns):
            offset = (boxes[node, 0, k] + boxes[node, 1, k]) / 2 - _get(points, k)
            square += offset * offset
        reach = square / (price * power * _costs(square, power))
    rise, square = planes[node, -1] - best.loss, each(0.0)
    for k in range(columns):
        x, low, high = _get(points, k), boxes[node, 0, k], boxes[node, 1, k]
        # A NaN, from a reach that overflowed, ends in the box too.
        touch = smaller(larger(x + reach * planes[node, k], low), high)
        _put(spare, k, touch)
        rise += planes[node, k] * (touch - (low + high) / 2)
        square += (touch - x) * (touch - x)
    cost = _costs(square, power)
    rise -= price * (cost - best.cost)
    if power != 2:
        pull = where(square > 0.0, price * power * cost / square, 0.0)
        for k in range(columns):
            touch = _get(spare, k)
            slope = planes[node, k] - pull * (touch - _get(points, k))
            rise += larger(slope * (boxes[node, 0, k] - touch), slope * (boxes[node, 1, k] - touch))
    rounding = _ROUNDING * (abs(ceilings.tops[node]) + larger(best.loss, 0.0 - best.loss))
    # Where losses rise along a line exactly as fast as its cost, every point on it ties.
    return rise - rounding if power == 1 else rise + rounding
