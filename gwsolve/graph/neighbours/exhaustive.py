"""Exact nearest neighbours in one process, in batches short enough for Ctrl-C to be heard."""

import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.graph.neighbours.metrics import NORM_ORDERS, TREE_COLUMNS, all_distances
from gwsolve.graph.neighbours.rowwise import over_rows
from gwsolve.kernels.nearest import sparse_squares
from gwsolve.kernels.threads import over_chunks
from gwsolve.runtime.blas import one_blas_thread

Neighbours = tuple[Floats, Indices]

#: Choosing the nearest costs about as much as this many more columns.
SELECTION_COLUMNS = 30
#: Pairs × columns in a batch, each about a quarter of a second on one core.
_PRODUCT_WORK, _DIRECT_WORK = 3e9, 2e8
#: Matrix products lose their speed on fewer queries.
_FEWEST_PRODUCT_QUERIES = 64
#: A tree's batches aim at this many seconds, and stay small enough to survive a harder region.
_TREE_SECONDS, _MOST_TREE_QUERIES = 0.2, 1 << 15
#: The relative error of a squared distance that is put up with. It can only swap near ties.
_TIE = 1e-8


def suits_tree(points: Any, metric: Any) -> bool:
    low_dimensional = points.shape[1] <= TREE_COLUMNS
    return low_dimensional and metric in NORM_ORDERS and not sparse.issparse(points)


def exact_neighbours(
    points: Any, queries: Any, count: int, metric: Any, workers: int
) -> Neighbours:
    """The ``count`` nearest points to each query, nearest first."""
    if points.dtype != np.float64:
        doubles = points.astype(np.float64)
        points, queries = doubles, doubles if queries is points else queries.astype(np.float64)
    if suits_tree(points, metric):
        return _by_tree(points, queries, count, NORM_ORDERS[metric], workers)
    if metric == "euclidean":
        return _by_products(points, queries, count, workers)
    return _by_all_pairs(points, queries, count, metric, workers)


def distances_to(points: Any, rows: Indices, others: Indices, metric: str) -> Floats:
    """From each of ``rows`` to its row of ``others``, by plain differences. See `has_tiles`."""
    if metric != "euclidean":
        pairs = zip(rows, others, strict=True)
        return np.vstack([all_distances(points[i, None], points[j], metric) for i, j in pairs])
    here, there = np.repeat(rows, others.shape[1]), others.ravel()

    def square(part: slice) -> Floats:
        return squared_lengths(points[here[part]].astype(np.float64) - points[there[part]])

    squares = over_rows(square, (here.size, int(row_length(points))), threads=1)
    return np.sqrt(np.concatenate(squares)).reshape(others.shape)


def without_self(found: Neighbours, rows: Indices) -> Neighbours:
    """Drop each row's own index, or its furthest neighbour where ties pushed that out."""
    distances, indices = found
    if (indices[:, 0] == rows).all():
        return distances[:, 1:], indices[:, 1:]
    own = indices == rows[:, None]
    dropped = np.where(own.any(axis=1), own.argmax(axis=1), own.shape[1] - 1)
    keep = np.arange(own.shape[1]) != dropped[:, None]
    return distances[keep].reshape(rows.size, -1), indices[keep].reshape(rows.size, -1)


def centre_of(points: Any) -> Floats:
    """A point among the bulk of the rows: the medians of about a thousand."""
    sample = points[:: 1 + points.shape[0] // 1000]
    return np.median(sample.toarray() if sparse.issparse(sample) else sample, axis=0)


def squared_lengths(points: Any) -> Floats:
    if sparse.issparse(points):
        return np.asarray(points.multiply(points).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", points, points)


def _by_products(points: Any, queries: Any, count: int, workers: int) -> Neighbours:
    """‖x‖² − 2⟨x, y⟩ + ‖y‖² is quick, but cancels far from the origin. There, take differences."""
    near_points, near_queries = points, queries
    if not sparse.issparse(points):
        near_points = points - (centre := centre_of(points))
        near_queries = near_points if queries is points else queries - centre
    distances, indices = _by_all_pairs(near_points, near_queries, count, "euclidean", workers)
    rounding = np.finfo(float).eps * row_length(points) * squared_lengths(near_queries)
    doubtful = np.flatnonzero(rounding >= _TIE * distances[:, -1] ** 2)
    if doubtful.size:
        distances[doubtful], indices[doubtful] = (
            _by_sparse_differences(points, queries[doubtful], count)
            if sparse.issparse(points)
            else _by_tree(points, queries[doubtful], count, 2.0, workers)
        )
    return distances, indices


def _by_all_pairs(points: Any, queries: Any, count: int, metric: Any, workers: int) -> Neighbours:
    from sklearn.exceptions import DataConversionWarning
    from sklearn.neighbors import NearestNeighbors

    index = NearestNeighbors(algorithm="brute", metric=metric, n_jobs=workers).fit(points)
    if metric == "euclidean" and not sparse.issparse(points):
        size = max(_batch_size(points, _PRODUCT_WORK), _FEWEST_PRODUCT_QUERIES)
    else:
        size = _batch_size(points, _DIRECT_WORK)
    # scikit-learn sets this limit too, but calls that overlap would leave it set for good.
    with one_blas_thread(), warnings.catch_warnings():
        # Rows for a boolean metric hold only 0 and 1 already.
        warnings.simplefilter("ignore", DataConversionWarning)
        return _in_batches(lambda batch: index.kneighbors(batch, count), queries, size)


def _by_sparse_differences(points: Any, queries: Any, count: int) -> Neighbours:
    def rows(matrix: Any) -> tuple[Indices, Indices, Floats]:
        matrix = matrix.sorted_indices()
        return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data

    point_rows = rows(points)

    def search(batch: Any) -> Neighbours:
        squares = np.empty((batch.shape[0], points.shape[0]))
        over_chunks(sparse_squares, len(squares), rows(batch), point_rows, squares, chunk=16)
        indices = np.argpartition(squares, count - 1, axis=1)[:, :count]
        squares = np.take_along_axis(squares, indices, axis=1)
        ranks = np.argsort(squares, axis=1, kind="stable")
        return np.sqrt(np.sort(squares, axis=1)), np.take_along_axis(indices, ranks, axis=1)

    return _in_batches(search, queries, _batch_size(points, _DIRECT_WORK))


def _by_tree(points: Floats, queries: Floats, count: int, order: float, workers: int) -> Neighbours:
    """A query's cost varies a thousandfold with the data, so the clock sizes the batches."""
    from scipy.spatial import KDTree

    tree = KDTree(points, leafsize=24, balanced_tree=False, compact_nodes=False)
    distances, indices = np.empty((len(queries), count)), np.empty((len(queries), count), np.intp)

    def query(first: int, last: int, start: int) -> None:
        part = slice(start + first, start + last)
        distances[part], indices[part] = tree.query(queries[part], np.arange(1, count + 1), p=order)

    start, size = 0, _batch_size(points, _DIRECT_WORK)
    while start < len(queries):
        size, began = min(size, len(queries) - start), time.perf_counter()
        # After Ctrl-C, the tree's own workers would write to freed memory and crash the process.
        over_chunks(query, size, start, chunk=-(-size // workers), most_threads=workers)
        growth = _TREE_SECONDS / max(time.perf_counter() - began, _TREE_SECONDS / 4)
        start, size = start + size, min(int(size * growth) + 1, _MOST_TREE_QUERIES)
    return distances, indices


def _in_batches(search: Callable[[Any], Neighbours], queries: Any, size: int) -> Neighbours:
    batches = (queries[start : start + size] for start in range(0, queries.shape[0], size))
    distances, indices = zip(*map(search, batches), strict=True)
    return np.vstack(distances), np.vstack(indices)


def _batch_size(points: Any, work: float) -> int:
    return 1 + int(work / (points.shape[0] * (row_length(points) + SELECTION_COLUMNS)))


def row_length(points: Any) -> float:
    """The mean number of stored values in a row."""
    return points.size / points.shape[0]
