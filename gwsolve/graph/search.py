"""Nearest-neighbour search, exact or by NN-Descent."""

import threading
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from gwsolve.arrays import Floats, Indices

Neighbours = tuple[Floats, Indices]

MINKOWSKI_ORDERS = {
    **dict.fromkeys(["euclidean", "l2", "minkowski"], 2.0),
    **dict.fromkeys(["manhattan", "cityblock", "l1"], 1.0),
    "chebyshev": np.inf,
}
_TREE_DIMENSIONS = 12
#: Rows² × columns below which brute force is quicker than loading and running NN-Descent.
_BRUTE_FORCE_WORK = 2e11
_RECALL = 0.97
_RECALL_SAMPLE = 400
#: NN-Descent runs on Numba's threading layer, which may abort on concurrent calls.
_descent_lock = threading.Lock()


@dataclass(frozen=True)
class Search:
    metric: str
    workers: int

    def nearest(self, points: Any, queries: Any, count: int) -> Neighbours:
        """The exact ``count`` nearest points to each query, nearest first."""
        if self._suits_tree(points):
            from scipy.spatial import KDTree

            tree = KDTree(points, leafsize=24, balanced_tree=False)
            # Queries in the tree's own order revisit the same leaves while they are cached.
            visit = tree.indices if queries is points else np.arange(len(queries))
            found = tree.query(
                queries[visit],
                np.arange(1, count + 1),
                p=MINKOWSKI_ORDERS[self.metric],
                workers=self.workers,
            )
            restore = np.empty_like(visit)
            restore[visit] = np.arange(visit.size)
            return found[0][restore], found[1][restore]
        from sklearn.neighbors import NearestNeighbors

        index = NearestNeighbors(algorithm="brute", metric=self.metric, n_jobs=self.workers)
        return index.fit(points).kneighbors(queries, count)

    def neighbours(self, points: Any, count: int, method: str, seed: int) -> Neighbours:
        """Each point's ``count`` nearest other points."""
        if method == "approximate" or (method == "auto" and self._suits_descent(points)):
            found = self._descend(points, count, seed)
            if found is not None:
                return found
        return _without_self(self.nearest(points, points, count + 1), np.arange(points.shape[0]))

    def _suits_tree(self, points: Any) -> bool:
        low_dimensional = points.shape[1] <= _TREE_DIMENSIONS
        return low_dimensional and self.metric in MINKOWSKI_ORDERS and not sparse.issparse(points)

    def _suits_descent(self, points: Any) -> bool:
        rows, columns = points.shape
        if self._suits_tree(points) or sparse.issparse(points):
            return False
        # Choosing the nearest costs about as much as 30 more columns.
        return rows**2 * (columns + 30) > _BRUTE_FORCE_WORK and self.metric in MINKOWSKI_ORDERS

    def _descend(self, points: Any, count: int, seed: int) -> Neighbours | None:
        """NN-Descent, widened until a sample shows the recall. ``None`` if it never does."""
        size = points.shape[0]
        sample = np.random.default_rng(seed).permutation(size)[:_RECALL_SAMPLE]
        reach = _without_self(self.nearest(points, points[sample], count + 1), sample)[0][:, -1:]
        for width in (count + 10, 2 * count + 25, 4 * count + 50):
            if width >= size:
                break
            found = _without_self(nn_descent(points, width, self.metric, seed), np.arange(size))
            distances, indices = self._repaired(points, found[0][:, :count], found[1][:, :count])
            recall = np.mean(distances[sample] <= reach * (1 + 1e-5))
            if recall >= _RECALL:
                return distances, indices
            if recall < 0.5:
                break
        return None

    def _repaired(self, points: Any, distances: Floats, indices: Indices) -> Neighbours:
        """Search again, exactly, for the rows where NN-Descent left a gap or a repeat."""
        ranked = np.sort(indices, axis=1)
        broken = (ranked[:, 0] < 0) | (np.diff(ranked, axis=1) == 0).any(axis=1)
        rows = np.flatnonzero(broken | (indices == np.arange(len(indices))[:, None]).any(axis=1))
        if rows.size:
            exact = self.nearest(points, points[rows], indices.shape[1] + 1)
            distances[rows], indices[rows] = _without_self(exact, rows)
        return distances, indices


def nn_descent(points: Any, count: int, metric: str, seed: int) -> Neighbours:
    from pynndescent import NNDescent

    if sparse.issparse(points):
        points = sparse.csr_matrix(points)
    with _descent_lock, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Failed to correctly find")
        # One thread, because its answer changes with the number of threads.
        index = NNDescent(points, metric=metric, n_neighbors=count, random_state=seed, n_jobs=1)
        indices, distances = index.neighbor_graph
    return distances.astype(np.float64), indices


def _without_self(found: Neighbours, rows: Indices) -> Neighbours:
    """Drop each row's own index, or its furthest neighbour where ties pushed that out."""
    distances, indices = found
    own = indices == rows[:, None]
    if own[:, 0].all():
        return distances[:, 1:], indices[:, 1:]
    dropped = np.where(own.any(axis=1), own.argmax(axis=1), own.shape[1] - 1)
    keep = np.arange(own.shape[1]) != dropped[:, None]
    return distances[keep].reshape(rows.size, -1), indices[keep].reshape(rows.size, -1)
