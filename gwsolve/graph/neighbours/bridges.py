"""Short links that join the components of a neighbour graph."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from gwsolve.arguments.arrays import Indices
from gwsolve.graph.neighbours.duplicates import Links
from gwsolve.graph.neighbours.search import Search

#: About this many points look for a link. With fewer points in all, the links are the shortest.
_SCOUTS = 2000


def bridges(points: Any, component: Indices, search: Search) -> Links:
    """One link fewer than there are components, which together connect them."""
    count = int(component.max()) + 1
    scouts = _scouts(component, max(4, _SCOUTS // count))
    # Any two components differ in some bit of their labels, so each meets its nearest in one split.
    splits = [(component >> bit) & 1 == 1 for bit in range((count - 1).bit_length())]
    links = Links.joined([_across(points, side, scouts, search) for side in splits])
    by_length = np.argsort(links.distance, kind="stable")
    ends = np.sort([component[links.source], component[links.target]], axis=0)[:, by_length]
    _, shortest = np.unique(ends[0].astype(np.int64) * count + ends[1], return_index=True)
    # Ranks stand in for lengths: they give the same tree, name the link, and are never zero.
    # Before SciPy 1.17.1 the spanning tree takes only 32-bit indices.
    pairs = tuple(ends[:, shortest].astype(np.int32))
    ranks = sparse.csr_array((shortest + 1.0, pairs), shape=(count, count))
    tree = csgraph.minimum_spanning_tree(ranks)
    chosen = by_length[tree.data.astype(np.intp) - 1]
    found = Links(links.source[chosen], links.target[chosen], links.distance[chosen])
    remaining, merged = csgraph.connected_components(tree, directed=False)
    if remaining == 1:
        return found
    return Links.joined([found, bridges(points, merged[component], search)])


def _scouts(component: Indices, each: int) -> np.ndarray:
    """A mask that picks up to ``each`` evenly spaced members of every component."""
    order = np.argsort(component, kind="stable")
    sizes = np.bincount(component)
    rank = np.arange(component.size) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    chosen = np.empty(component.size, dtype=bool)
    chosen[order] = rank % np.repeat(-(-sizes // each), sizes) == 0
    return chosen | (component.size <= _SCOUTS)


def _across(points: Any, side: np.ndarray, scouts: np.ndarray, search: Search) -> Links:
    """Links from the scouts on each side to the other; the points that they find look back."""
    parts: list[Links] = []
    found: Indices = np.empty(0, dtype=np.intp)
    for here in (side, ~side, side):
        source = np.union1d(np.flatnonzero(here & scouts), found)
        others = np.flatnonzero(~here)
        distance, nearest = search.nearest(points[others], points[source], 1)
        found = others[nearest[:, 0]]
        parts.append(Links(source, found, distance[:, 0]))
    return Links.joined(parts)
