"""Each row's best move at one price, by branch and bound on a k-d tree. Ties go as in `scans`."""

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.formulas import span
from gwsolve.kernels.jit import kernel
from gwsolve.kernels.transport.boxes import Ceilings, Tree
from gwsolve.kernels.transport.scans import cost_of, is_better

#: More than the depth of any balanced tree.
_STACK = 64
#: The rounding of a plane, relative to the losses. Where losses rise along a line exactly as fast
#: as its cost, every point on it would otherwise be tried.
_ROUNDING = 16 * np.finfo(np.float64).eps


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
    points, spans, boxes, children, order, places, roots = tree
    losses, tops, firsts, planes = ceilings
    nodes, floors = np.empty(_STACK, np.intp), np.empty(_STACK)
    has_tangents, found = power >= 1 and price > 0, 0
    for source in range(start, stop):
        own, root = places[rows[source]], roots[rows[source]]
        best, loss, cost = -1, losses[own], 0.0
        # The row before is near, so its target is good enough to prune most of the tree.
        if spans[root, 0] <= found < spans[root, 1]:
            length = cost_of(_square(points, own, found), power)
            if is_better(losses[found] - loss, length, price, False):
                best, loss, cost = order[found], losses[found], length
        nodes[0], floors[0], depth = root, 0.0, 1
        while depth:
            depth -= 1
            node, floor = nodes[depth], floors[depth]
            if not is_better(tops[node] - loss, floor - cost, price, firsts[node] < best):
                continue
            if has_tangents and floor > 0 and planes[node, -1] < np.inf:
                rise = _rise(points, own, boxes, planes, node, power, price, cost)
                if planes[node, -1] - loss + rise <= _ROUNDING * (abs(tops[node]) + abs(loss)):
                    continue
            left = children[node]
            if left:
                a = cost_of(_gap(points, own, boxes, left), power)
                b = cost_of(_gap(points, own, boxes, left + 1), power)
                ahead = is_better(tops[left] - tops[left + 1], a - b, price, True)
                nodes[depth + ahead], floors[depth + ahead] = left, a
                nodes[depth + 1 - ahead], floors[depth + 1 - ahead] = left + 1, b
                depth += 2
                continue
            for place in span(spans[node, 0], spans[node, 1]):
                gain = losses[place] - loss
                if gain >= price * (floor - cost):
                    length = cost_of(_square(points, own, place), power)
                    if is_better(gain, length - cost, price, order[place] < best):
                        best, loss, cost, found = order[place], losses[place], length, place
        targets[source], costs[source] = rows[source] if best < 0 else best, cost


@kernel
def _square(points: Floats, a: int, b: int) -> float:
    total = 0.0
    for k in range(points.shape[1]):
        total += (points[np.uintp(a), k] - points[np.uintp(b), k]) ** 2
    return total


@kernel
def _gap(points: Floats, own: int, boxes: Floats, node: int) -> float:
    """The squared distance to a node's box."""
    total, box = 0.0, np.uintp(node)
    for k in range(points.shape[1]):
        x = points[np.uintp(own), k]
        total += max(boxes[box, 0, k] - x, x - boxes[box, 1, k], 0.0) ** 2
    return total


@kernel
def _rise(
    points: Floats,
    own: int,
    boxes: Floats,
    planes: Floats,
    node: int,
    power: float,
    price: float,
    paid: float,
) -> float:
    """The most that the plane's slope less the price of the cost beyond ``paid`` comes to in a box.

    A convex cost lies above its tangent at the centre. On smooth losses this bound is second
    order in the size of the box, where the largest loss is first order.
    """
    square, box, place = 0.0, np.uintp(node), np.uintp(own)
    for k in range(points.shape[1]):
        square += ((boxes[box, 0, k] + boxes[box, 1, k]) / 2 - points[place, k]) ** 2
    cost = cost_of(square, power)
    rise, pull = -price * (cost - paid), price * power * cost / square
    for k in range(points.shape[1]):
        low, high = boxes[box, 0, k], boxes[box, 1, k]
        slope = planes[box, k] - pull * ((low + high) / 2 - points[place, k])
        rise += abs(slope) * (high - low) / 2
    return rise
