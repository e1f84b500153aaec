"""The nearest-neighbour graph of a feature matrix."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import (
    Floats,
    as_floats,
    require_choice,
    require_count,
    require_finite,
)
from gwsolve.graph.convert import checked_csr, rows_of
from gwsolve.graph.graph import Graph
from gwsolve.graph.layout import Layout, components_of
from gwsolve.graph.neighbours.bridges import bridges
from gwsolve.graph.neighbours.duplicates import Copies, Links
from gwsolve.graph.neighbours.metrics import TREE_COLUMNS, Metric, metric_for
from gwsolve.graph.neighbours.search import Search

#: No Gaussian weight is lower, so that an outlier or a far cluster stays within reach.
_GAUSSIAN_FLOOR = 1e-3


def knn_graph(
    X: Any,
    n_neighbors: int = 10,
    *,
    metric: str = "euclidean",
    weights: str = "uniform",
    method: str = "auto",
    connect: bool = True,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Graph:
    """Join each row of ``X`` to its nearest rows.

    Parameters
    ----------
    X
        Dense or sparse features, one row a sample. They are used as given: standardise first.
    n_neighbors
        Neighbours a row. With too few rows the graph is complete.
    metric
        The name of a scikit-learn metric. ``"seuclidean"`` and ``"mahalanobis"`` take their
        variances from ``X``. Sparse ``X`` takes the Euclidean, Manhattan and cosine ones.
    weights
        ``"uniform"`` gives 1. ``"gaussian"`` gives ``exp(−d²/σ²)``, at least 0.001, where σ is
        the median distance to the last neighbour.
    method
        ``"exact"``, or ``"auto"`` for the quickest search that finds 97% of the neighbours
        of a sample. ``"approximate"`` is the same, but tries k-means cells at any size.
    connect
        Join separate clusters by short links. Without them, no weight can move between clusters.
    random_state
        Seeds the cells and that sample.
    n_jobs
        Threads for the search, by default all of Numba's; or workers, under a Dask backend.

    Examples
    --------
    >>> points = [[0], [1], [2], [100], [101], [102]]
    >>> knn_graph(points, 2), knn_graph(points, 2, connect=False).n_components
    (Graph(n_nodes=6, n_edges=7, n_components=1), 2)
    """
    require_count(n_neighbors, "n_neighbors", 1)
    require_choice(weights, "weights", ("uniform", "gaussian"))
    require_choice(method, "method", ("auto", "exact", "approximate"))
    points = _checked_features(X)
    measure = metric_for(metric, points)
    if sparse.issparse(points) and points.shape[1] <= TREE_COLUMNS and not callable(metric):
        points = points.toarray()
    points, search = measure.embed(points), Search(measure.searched, n_jobs)
    rows = search.nearby_order(points)
    points = points if rows is None else points[rows]
    copies = Copies.of(points)
    size, distinct = points.shape[0], copies.size.size
    count = min(n_neighbors, distinct - 1)
    if count:
        unique = points if distinct == size else points[copies.first]
        distances, neighbours = search.neighbours(unique, count, method, _seed(random_state))
    else:
        distances, neighbours = np.empty((1, 0)), np.empty((1, 0), dtype=np.intp)
    links = copies.links(distances, neighbours, min(n_neighbors, size - 1))
    is_gaussian = weights == "gaussian" and count
    width = float(np.median(measure.distance(distances[:, -1]))) if is_gaussian else 0.0
    matrix = _adjacency(links, size, measure, width)
    component = components_of(matrix)
    if connect and component.any():
        matrix += _adjacency(bridges(points, matrix, component, search), size, measure, width)
        component[:] = 0
    layout = Layout.of(matrix, component)
    if rows is not None:
        layout = replace(layout, order=rows.astype(np.uint32)[layout.order])
    return Graph(layout)


def _checked_features(X: Any) -> Any:
    """Finite float64 rows. A wide array in single precision stays so, which saves a copy."""
    points: Any = X
    if sparse.issparse(X):
        points = checked_csr(X, "X")
    elif not (type(X) is np.ndarray and X.dtype == np.float32 and X.shape[1:] > (TREE_COLUMNS,)):
        points = as_floats(X, "X")
    if points.ndim != 2 or 0 in points.shape:
        raise ValueError(
            f"X must be 2-D with at least one row and column, but has shape {points.shape}; "
            "for a single feature use X.reshape(-1, 1)"
        )
    if sparse.issparse(points):
        points.eliminate_zeros()
        if not np.isfinite(points.data).all():
            row = rows_of(points)[np.argmin(np.isfinite(points.data))]
            raise ValueError(f"X must be finite, but row {row} is not; drop it or fill it in")
    else:
        require_finite(points, "X")
        points = np.ascontiguousarray(points)
    return points


def _adjacency(links: Links, size: int, measure: Metric, width: float) -> sparse.csr_array:
    ends = (np.asarray(links.source, np.int32), np.asarray(links.target, np.int32))
    if not 0 < width < np.inf:
        # Adding booleans merges repeated links, and each link with its reverse.
        linked = sparse.csr_array((np.ones(ends[0].size, dtype=bool), ends), shape=(size, size))
        return (linked + linked.T).astype(np.float64)
    # Some metrics are NaN beside a row of zeros, which then counts as far.
    reach = width * np.sqrt(-np.log(_GAUSSIAN_FLOOR))
    lengths: Floats = np.fmin(measure.distance(links.distance.ravel()), 2 * reach) / width
    conductances = np.maximum(np.exp(-(lengths**2)), _GAUSSIAN_FLOOR)
    matrix = sparse.csr_array((conductances, ends), shape=(size, size))
    matrix.data /= sparse.csr_array((np.ones(conductances.size), ends), shape=(size, size)).data
    return matrix.maximum(matrix.T)


def _seed(random_state: Any) -> int:
    return int(np.random.default_rng(random_state).integers(2**31 - 1))
