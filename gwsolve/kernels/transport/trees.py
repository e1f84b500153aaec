"""Build a k-d tree, and bound the losses in each of its boxes."""

from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.formulas import span
from gwsolve.kernels.jit import kernel
from gwsolve.kernels.simd.portable import portable

#: A node's plane is fitted to about this many of its points.
_FITTED = 32
#: A plane that leaves more than this share of the variance prunes too little to pay for itself.
_UNEXPLAINED = 0.25
#: A column whose own share of its variance is below this depends on those before it.
_DEPENDENT = 1e-10


class Tree(NamedTuple):
    """Node k holds ``points[spans[k, 0]:spans[k, 1]]``, from ``boxes[k, 0]`` to ``boxes[k, 1]``.

    Its children are ``children[k]`` and the next node; a leaf has 0. ``order`` is the sample at
    each place. ``places`` and ``roots`` are each sample's place, and the root of its stratum.
    """

    points: Floats
    spans: Indices
    boxes: Floats
    children: Indices
    order: Indices
    places: Indices
    roots: Indices


class Ceilings(NamedTuple):
    """The ``losses`` by place, and for each node the largest and the first sample that has it.

    No loss in node k exceeds ``planes[k, −1] + planes[k, :−1]·(x − the centre of its box)``.
    """

    losses: Floats
    tops: Floats
    firsts: Indices
    planes: Floats


@kernel
def halve(
    start: int, stop: int, spans: Indices, leaf: int, points: Floats, order: Indices, boxes: Floats
) -> None:
    """Measure each node's box and, unless it is a leaf, part it at its widest side's median."""
    for node in range(start, stop):
        first, last = spans[node, 0], spans[node, 1]
        axis, widest = 0, 0.0
        for column in range(points.shape[1]):
            low = high = points[first, column]
            for place in span(first, last):
                low, high = min(low, points[place, column]), max(high, points[place, column])
            boxes[node, 0, column], boxes[node, 1, column] = low, high
            if high - low > widest:
                axis, widest = column, high - low
        if last - first > leaf:
            _select(points, order, axis, first, last - 1, (first + last) // 2)


@portable
def _select(points: Floats, order: Indices, axis: int, low: int, high: int, middle: int) -> None:
    """Hoare's selection. Its pivots are pseudo-random, so no natural order of rows is slow."""
    state = np.uint64(low + high)
    while low < high:
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        pivot = points[low + np.intp(state >> np.uint64(33)) % (high - low + 1), axis]
        left, right = low, high
        while left <= right:
            while points[left, axis] < pivot:
                left += 1
            while points[right, axis] > pivot:
                right -= 1
            if left <= right:
                order[left], order[right] = order[right], order[left]
                for k in range(points.shape[1]):
                    points[left, k], points[right, k] = points[right, k], points[left, k]
                left, right = left + 1, right - 1
        if right < middle:
            low = left
        if middle < left:
            high = right


@kernel
def cover(start: int, stop: int, tree: Tree, ceilings: Ceilings) -> None:
    """Fill in the ceilings of some nodes from their losses."""
    points, spans, boxes, order = tree.points, tree.spans, tree.boxes, tree.order
    losses, tops, firsts, planes = ceilings
    columns = points.shape[1]
    moments, values = np.empty((columns + 2, columns + 2)), np.empty(columns + 2)
    for node in range(start, stop):
        first, last = spans[node, 0], spans[node, 1]
        top, sample = -np.inf, 0
        for place in span(first, last):
            if losses[place] > top or (losses[place] == top and order[place] < sample):
                top, sample = losses[place], order[place]
        tops[node], firsts[node], planes[node, columns] = top, sample, np.inf
        _moments(points, losses, first, last, values, moments)
        if _fit(moments, planes[node]):
            height = -np.inf
            for place in span(first, last):
                rise = 0.0
                for k in range(columns):
                    centre = (boxes[node, 0, k] + boxes[node, 1, k]) / 2
                    rise += planes[node, k] * (points[place, k] - centre)
                height = max(height, losses[place] - rise)
            planes[node, columns] = height


@portable
def _moments(
    points: Floats, losses: Floats, first: int, last: int, values: Floats, out: Floats
) -> None:
    """The upper triangle of the sums of products of (1, x, loss), taken about the first point."""
    out[:] = 0.0
    for place in range(first, last, max((last - first) // _FITTED, 1)):
        values[0], values[-1] = 1.0, losses[place] - losses[first]
        for k in range(points.shape[1]):
            values[k + 1] = points[place, k] - points[first, k]
        for a in range(values.size):
            for b in span(a, values.size):
                out[a, b] += values[a] * values[b]


@portable
def _fit(moments: Floats, slopes: Floats) -> bool:
    """Least squares by elimination. The answer is whether the slopes explain enough."""
    end = len(moments) - 1
    for a in range(1, end):
        slopes[a - 1] = _DEPENDENT * moments[a, a]
    variance = moments[end, end] - moments[0, end] ** 2 / moments[0, 0]
    for a in range(end):
        if a and moments[a, a] <= slopes[a - 1]:
            moments[a, a] = np.inf
        for b in range(a + 1, end + 1):
            for c in range(b, end + 1):
                moments[b, c] -= moments[a, b] / moments[a, a] * moments[a, c]
    for a in range(end - 1, 0, -1):
        rest = moments[a, end]
        for b in range(a + 1, end):
            rest -= moments[a, b] * slopes[b - 1]
        slopes[a - 1] = rest / moments[a, a]
    return bool(variance > 0 and moments[end, end] < _UNEXPLAINED * variance)
