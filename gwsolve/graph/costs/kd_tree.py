"""A balanced k-d tree, built a level at a time so that Ctrl-C is heard."""

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.threads import CHUNK, over_chunks
from gwsolve.kernels.transport.trees import Tree, halve

#: The most points in a leaf. Trying a point costs a fraction of what visiting a node does.
_LEAF = 24


def build_tree(points: Floats, strata: Indices | None) -> Tree:
    """With a root for each stratum."""
    size, columns = points.shape
    roots = np.zeros(size, np.intp) if strata is None else np.unique(strata, return_inverse=True)[1]
    order, counts = np.argsort(roots, kind="stable"), np.bincount(roots)
    points = points[order]
    spans, levels, made = np.column_stack([counts.cumsum() - counts, counts.cumsum()]), [], 0
    while len(spans):
        boxes, sizes = np.empty((len(spans), 2, columns)), spans[:, 1] - spans[:, 0]
        chunk = max(CHUNK * len(spans) // int(sizes.sum()), 1)
        over_chunks(halve, len(spans), spans, _LEAF, points, order, boxes, chunk=chunk)
        is_parted, made = sizes > _LEAF, made + len(spans)
        levels.append((spans, boxes, np.where(is_parted, made + 2 * is_parted.cumsum() - 2, 0)))
        first, last = spans[is_parted].T
        middle = (first + last) // 2
        spans = np.column_stack([first, middle, middle, last]).reshape(-1, 2)
    spans, boxes, children = (np.concatenate(field) for field in zip(*levels, strict=True))
    places = np.empty(size, np.intp)
    places[order] = np.arange(size)
    return Tree(points, spans, boxes, children, order, places, roots)
