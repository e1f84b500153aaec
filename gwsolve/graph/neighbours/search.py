"""Nearest-neighbour search: exact, or the quickest way that a sample shows to be good enough."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.graph.neighbours import approximate
from gwsolve.graph.neighbours.exhaustive import (
    SELECTION_COLUMNS,
    Neighbours,
    exact_neighbours,
    suits_tree,
)
from gwsolve.graph.neighbours.metrics import NORM_ORDERS
from gwsolve.kernels.threads import thread_count
from gwsolve.runtime.workers import is_on_cluster, run_all

#: Below this many rows an exact search takes next to no time.
_EXACT_ROWS = 10_000
#: Rows² × columns below which trying every pair is quicker than loading and running NN-Descent.
_ALL_PAIRS_WORK = 4e12
#: Above this many rows a tree is quickest wherever the columns suit one.
_TREE_ROWS = 200_000
#: An inexact search must find this share of the true neighbours of this many rows.
_RECALL, _RECALL_SAMPLE = 0.97, 400


@dataclass(frozen=True)
class Search:
    """``metric`` is a `Metric.searched`."""

    metric: Any
    n_jobs: int | None

    def nearby_order(self, points: Any) -> Indices:
        """An order of the rows in which neighbours are close in memory, where one is cheap."""
        if not suits_tree(points, self.metric) or len(points) < _EXACT_ROWS:
            return np.arange(points.shape[0])
        from scipy.spatial import KDTree

        return KDTree(points, leafsize=128, balanced_tree=False, compact_nodes=False).indices

    def nearest(self, points: Any, queries: Any, count: int) -> Neighbours:
        """The ``count`` nearest points to each query, nearest first."""
        from joblib import effective_n_jobs

        if not is_on_cluster() or queries.shape[0] < _EXACT_ROWS:
            workers = thread_count() if self.n_jobs is None else effective_n_jobs(self.n_jobs)
            return exact_neighbours(points, queries, count, self.metric, workers)
        # One task a worker, so that each is sent the points, and indexes them, once.
        shares = np.array_split(np.arange(queries.shape[0]), effective_n_jobs(self.n_jobs or -1))
        tasks = (
            partial(exact_neighbours, points, queries[rows], count, self.metric, 1)
            for rows in shares
        )
        distances, indices = zip(*run_all(tasks, self.n_jobs or -1), strict=True)
        return np.vstack(distances), np.vstack(indices)

    def neighbours(self, points: Any, count: int, method: str, seed: int) -> Neighbours:
        """Each point's ``count`` nearest other points."""
        size, truth = points.shape[0], None
        sample = np.random.default_rng(seed).choice(size, min(size, _RECALL_SAMPLE), replace=False)
        for found in self._attempts(points, count, method, seed):
            distances, indices = self._repaired(points, *found)
            if truth is None:
                truth = _without_self(self.nearest(points, points[sample], count + 1), sample)[1]
            recall = (indices[sample][:, :, None] == truth[:, None, :]).any(axis=2).mean()
            if recall >= _RECALL:
                return distances, indices
        return _without_self(self.nearest(points, points, count + 1), np.arange(size))

    def _attempts(self, points: Any, count: int, method: str, seed: int) -> Iterator[Neighbours]:
        """The inexact searches that are worth a try, quickest first."""
        size, columns = points.shape
        # A tree's cost for each query nearly doubles with each column.
        is_tree_quicker = suits_tree(points, self.metric) and size > min(
            400 * 1.8**columns, _TREE_ROWS
        )
        is_tuned = method == "auto" and size >= _EXACT_ROWS and self.metric in NORM_ORDERS
        is_tuned = is_tuned and not (is_tree_quicker or sparse.issparse(points) or is_on_cluster())
        is_large = is_tuned and size**2 * (columns + SELECTION_COLUMNS) > _ALL_PAIRS_WORK
        if (method == "approximate" or is_large) and not callable(self.metric):
            # NN-Descent finds the nearest few more surely if it is asked for more.
            for width in (count + 10, 3 * count + 30):
                if width < size:
                    found = approximate.nn_descent(points, width, self.metric, seed)
                    distances, indices = _without_self(found, np.arange(size))
                    yield distances[:, :count], indices[:, :count]
        if is_tuned and self.metric == "euclidean":
            yield approximate.single_precision(points, count)

    def _repaired(self, points: Any, distances: Floats, indices: Indices) -> Neighbours:
        """Search again, exactly, for the rows that have a gap, a repeat or themselves."""
        ranked = np.sort(indices, axis=1)
        broken = (ranked[:, 0] < 0) | (np.diff(ranked, axis=1) == 0).any(axis=1)
        rows = np.flatnonzero(broken | (indices == np.arange(len(indices))[:, None]).any(axis=1))
        if rows.size:
            exact = self.nearest(points, points[rows], indices.shape[1] + 1)
            distances[rows], indices[rows] = _without_self(exact, rows)
        return distances, indices


def _without_self(found: Neighbours, rows: Indices) -> Neighbours:
    """Drop each row's own index, or its furthest neighbour where ties pushed that out."""
    distances, indices = found
    if (indices[:, 0] == rows).all():
        return distances[:, 1:], indices[:, 1:]
    own = indices == rows[:, None]
    dropped = np.where(own.any(axis=1), own.argmax(axis=1), own.shape[1] - 1)
    keep = np.arange(own.shape[1]) != dropped[:, None]
    return distances[keep].reshape(rows.size, -1), indices[keep].reshape(rows.size, -1)
