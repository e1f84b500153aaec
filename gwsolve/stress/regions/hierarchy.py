"""Clusters of a neighbour graph at every scale, made without a look at the losses."""

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.graph.convert import rows_of
from gwsolve.graph.graph import Graph
from gwsolve.stress.regions.evidence import MIN_ROWS

#: One hierarchy often cuts through a topic. Of several on shaken weights, some keep it whole.
_HIERARCHIES = 6
#: Neighbour graphs close in about 50 rounds. A star would take one for each of its points.
_MAX_ROUNDS = 200


def by_shared_neighbours(graph: Graph) -> Graph:
    """Each edge weighs the cosine of its two ends' neighbourhoods, so topics hold together."""
    links = graph.to_scipy().astype(np.float32)
    around = links + sparse.eye_array(graph.n_nodes, dtype=np.float32, format="csr")
    # In blocks, because the square of the graph is many times its size.
    blocks = [slice(top, top + 4096) for top in range(0, graph.n_nodes, 4096)]
    shared = sparse.vstack(
        [(around[rows] @ around).multiply(links[rows]) for rows in blocks], "csr"
    )
    sizes = np.sqrt(np.diff(around.indptr))
    shared.data /= sizes[rows_of(shared)] * sizes[shared.indices]
    return Graph(shared)


def clusters(graph: Graph, rng: np.random.Generator) -> sparse.csr_array:
    """A row a cluster, with 1 for each member. They have `MIN_ROWS` to half of the nodes."""
    edges = sparse.triu(graph.to_scipy(), format="csr")
    parts = []
    for number in range(_HIERARCHIES):
        shaken = edges.copy()
        # The first keeps its weights but for breaking ties.
        shaken.data *= rng.exponential(size=edges.nnz) + (0 if number else 1e6)
        parts.append(_members(_merged(shaken), graph.n_nodes))
    return sparse.vstack(parts, "csr")


def _merged(edges: sparse.csr_array) -> Indices:
    """Each cluster's parent, or −1. The first clusters are the nodes.

    Every round merges the pairs that are each other's closest, by their weight over the product
    of their volumes (Bonald, Charpentier, Galland and Hollocou, 2018).
    """
    size = edges.shape[0]
    volumes: Floats = edges.sum(axis=0) + edges.sum(axis=1)
    names, parents, made = np.arange(size), np.full(2 * size, -1), size
    for _ in range(_MAX_ROUNDS):
        if not edges.nnz:
            break
        first, second = rows_of(edges), edges.indices
        closeness = edges.data / (volumes[first] * volumes[second])
        closest = np.zeros(names.size)
        for end in (first, second):
            np.maximum.at(closest, end, closeness)
        is_mutual = (closeness == closest[first]) & (closeness == closest[second])
        kept, gone = first[is_mutual], second[is_mutual]
        parents[names[kept]] = parents[names[gone]] = made + np.arange(kept.size)
        names[kept], made = parents[names[kept]], made + kept.size
        stays = np.ones(names.size, bool)
        stays[gone] = False
        labels = np.cumsum(stays, dtype=np.int32) - 1
        labels[gone] = labels[kept]
        names, volumes = names[stays], np.asarray(np.bincount(labels, volumes), np.float64)
        first, second = labels[first[~is_mutual]], labels[second[~is_mutual]]
        ends = np.minimum(first, second), np.maximum(first, second)
        edges = sparse.csr_array((edges.data[~is_mutual], ends), shape=(names.size, names.size))
    return parents


def _members(parents: Indices, size: int) -> sparse.csr_array:
    nodes: Indices = np.arange(size)
    pairs, above = [], nodes
    while nodes.size:
        pairs.append((above, nodes))
        has_parent = parents[above] >= 0
        nodes, above = nodes[has_parent], parents[above[has_parent]]
    clusters, nodes = (np.concatenate(field) for field in zip(*pairs, strict=True))
    matrix = sparse.csr_array((np.ones(nodes.size, np.float32), (clusters, nodes)))
    sizes = np.diff(matrix.indptr)
    return matrix[(sizes >= MIN_ROWS) & (sizes <= size / 2)]
