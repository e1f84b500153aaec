"""Short links that join the components of a neighbour graph."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from gwsolve.arguments.arrays import Indices
from gwsolve.graph.neighbours.duplicates import Links
from gwsolve.graph.neighbours.exhaustive import distances_to, suits_tree
from gwsolve.graph.neighbours.metrics import has_tiles
from gwsolve.graph.neighbours.search import Search

#: About this many points look for a link. With fewer points in all, the links are the shortest.
_SCOUTS = 2000
#: With more points and no tree, scouts that search them all would cost more than the graph. Links
#: are then found among a sample, of about this many and one a component.
_SAMPLE_ROWS = 1000
#: Each row of that sample proposes so many links; and the end of a link tries so many steps.
_PROPOSALS = 10


def bridges(points: Any, matrix: sparse.csr_array, component: Indices, search: Search) -> Links:
    """One link fewer than ``matrix`` has components, which together connect them."""
    size, metric = component.size, search.metric
    if size <= _SCOUTS or suits_tree(points, metric) or not has_tiles(points, metric):
        return _spanning(component, partial(_between_halves, points, search))
    links = _spanning(component, partial(_among_sample, points, search))
    return _shortened(links, points, matrix, metric)


def _spanning(component: Indices, propose: Callable[[Indices], Links]) -> Links:
    """The shortest proposed links that make no cycle; and so on for what they leave apart."""
    count, links = int(component.max()) + 1, propose(component)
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
    return Links.joined([found, _spanning(merged[component], propose)])


def _between_halves(points: Any, search: Search, component: Indices) -> Links:
    count = int(component.max()) + 1
    scouts = _scouts(component, max(4, _SCOUTS // count)) | (component.size <= _SCOUTS)
    # Any two components differ in some bit of their labels, so each meets its nearest in one split.
    splits = [(component >> bit) & 1 == 1 for bit in range((count - 1).bit_length())]
    return Links.joined([_across(points, side, scouts, search) for side in splits])


def _among_sample(points: Any, search: Search, component: Indices) -> Links:
    spaced = np.arange(0, component.size, component.size // _SAMPLE_ROWS)
    rows = np.union1d(spaced, np.unique(component, return_index=True)[1])
    # A component is sure to propose a link only if its own rows cannot fill the proposals.
    if np.median(np.bincount(component[rows])) > _PROPOSALS:
        source, target, distance = _between_halves(points[rows], search, component[rows])
        return Links(rows[source], rows[target], distance)
    distances, nearest = search.neighbours(points[rows], _PROPOSALS, "auto", seed=0)
    source, slot = np.nonzero(component[rows, None] != component[rows[nearest]])
    return Links(rows[source], rows[nearest[source, slot]], distances[source, slot])


def _shortened(links: Links, points: Any, matrix: sparse.csr_array, metric: str) -> Links:
    """Walk the ends of each link along the graph, for as long as that brings them closer."""
    ends, degrees = np.stack([links.source, links.target]), np.diff(matrix.indptr)
    lengths = distances_to(points, ends[0], ends[1][:, None], metric)[:, 0]
    active = np.arange(lengths.size)
    while active.size:
        before = lengths[active]
        for moving, fixed in (ends, ends[::-1]):
            nodes = moving[active, None]
            arcs = matrix.indptr[nodes] + np.arange(_PROPOSALS) * degrees[nodes] // _PROPOSALS
            steps = matrix.indices[arcs]
            distances = distances_to(points, fixed[active], steps, metric)
            best = np.arange(active.size), distances.argmin(axis=1)
            is_closer = distances[best] < lengths[active]
            moving[active[is_closer]] = steps[best][is_closer]
            lengths[active[is_closer]] = distances[best][is_closer]
        active = active[lengths[active] < before]
    return Links(ends[0], ends[1], lengths)


def _scouts(component: Indices, each: int) -> np.ndarray:
    """A mask that picks up to ``each`` evenly spaced members of every component."""
    order = np.argsort(component, kind="stable")
    sizes = np.bincount(component)
    rank = np.arange(component.size) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    chosen = np.empty(component.size, dtype=bool)
    chosen[order] = rank % np.repeat(-(-sizes // each), sizes) == 0
    return chosen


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
