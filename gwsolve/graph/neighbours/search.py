"""Nearest-neighbour search: exact, or the quickest way that a sample shows to be good enough."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Indices
from gwsolve.graph.neighbours.exhaustive import (
    SELECTION_COLUMNS,
    Neighbours,
    exact_neighbours,
    row_length,
    suits_tree,
    without_self,
)
from gwsolve.graph.neighbours.metrics import has_tiles
from gwsolve.graph.neighbours.probing import Cells
from gwsolve.graph.neighbours.recall import Truth
from gwsolve.graph.neighbours.tiles import Differences, Products, Tiles
from gwsolve.graph.neighbours.visits import all_pairs
from gwsolve.kernels.threads import thread_count
from gwsolve.runtime.blas import one_blas_thread
from gwsolve.runtime.workers import is_on_cluster, run_all

#: Below this many rows an exact search takes next to no time.
_EXACT_ROWS = 10_000
#: Rows² × columns below which trying every pair takes under half a second, and misses nothing.
_ALL_PAIRS_WORK = 5e10
#: Cells miss a few neighbours, so they must try at most this share of all the pairs.
_CELLS_SHARE = 0.5
#: Up to this many columns a tree is about as quick as cells.
_FEW_COLUMNS = 6
#: Above this many rows a tree is quicker than every pair, wherever the columns suit one.
_TREE_ROWS = 200_000


class _Plan(NamedTuple):
    """Which searches to try before the exact one."""

    cells: bool
    all_pairs: bool


@dataclass(frozen=True)
class Search:
    """``metric`` is a `Metric.searched`."""

    metric: Any
    n_jobs: int | None

    @property
    def threads(self) -> int:
        from joblib import effective_n_jobs

        return thread_count() if self.n_jobs is None else effective_n_jobs(self.n_jobs)

    def nearby_order(self, points: Any) -> Indices | None:
        """An order of the rows in which neighbours are close in memory, where one is cheap."""
        if not suits_tree(points, self.metric) or len(points) < _EXACT_ROWS:
            return None
        from scipy.spatial import KDTree

        return KDTree(points, leafsize=128, balanced_tree=False, compact_nodes=False).indices

    def nearest(self, points: Any, queries: Any, count: int) -> Neighbours:
        """The ``count`` nearest points to each query, nearest first."""
        from joblib import effective_n_jobs

        if not is_on_cluster() or queries.shape[0] < _EXACT_ROWS:
            return exact_neighbours(points, queries, count, self.metric, self.threads)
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
        if any(plan := self._plan(points, method)):
            with one_blas_thread():
                for truth, (distances, indices) in self._attempts(points, count, plan, seed):
                    if (rows := np.flatnonzero(indices[:, -1] < 0)).size:
                        exact = self.nearest(points, points[rows], count + 1)
                        distances[rows], indices[rows] = without_self(exact, rows)
                    if truth.accepts(indices[truth.rows]):
                        return distances, indices
        return without_self(self.nearest(points, points, count + 1), np.arange(points.shape[0]))

    def _plan(self, points: Any, method: str) -> _Plan:
        size, columns = points.shape
        is_quick = method == "auto" and (size < _EXACT_ROWS or is_on_cluster())
        if method == "exact" or is_quick or not has_tiles(points, self.metric):
            return _Plan(cells=False, all_pairs=False)
        has_tree = suits_tree(points, self.metric)
        is_large = size**2 * (row_length(points) + SELECTION_COLUMNS) > _ALL_PAIRS_WORK
        is_large = is_large and not (has_tree and columns <= _FEW_COLUMNS)
        # A tree's cost for each query nearly doubles with each column.
        is_tree_quicker = has_tree and size > min(400 * 1.8**columns, _TREE_ROWS)
        return _Plan(cells=is_large or method == "approximate", all_pairs=not is_tree_quicker)

    def _attempts(
        self, points: Any, count: int, plan: _Plan, seed: int
    ) -> Iterator[tuple[Truth, Neighbours]]:
        """The inexact searches that are worth a try, quickest first. An unsound row gets −1."""
        threads = self.threads
        products = Products.of(points, np.float32, threads)
        tiles: Tiles = products
        if self.metric != "euclidean":
            tiles = Differences(points.astype(np.float64, copy=False), self.metric)
        truth = Truth.of(points, self.metric, tiles, count, seed, threads)
        if tiles is products and not products.resolves(truth.reach, truth.rows).all():
            tiles = products = Products.of(points, np.float64, threads)
        if plan.cells:
            # Cells that were trained on the sample would flatter it, so the seed differs.
            cells = Cells.of(products.rows, count, seed + 1, threads)
            if probes := cells.probes_needed(truth, _CELLS_SHARE * points.shape[0] / 2):
                yield truth, cells.search(tiles, truth, probes)
        if plan.all_pairs:
            yield truth, all_pairs(tiles, count, threads)
