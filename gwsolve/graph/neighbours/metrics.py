"""scikit-learn's metrics, each restated where possible as a plain norm between new rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats, require_choice
from gwsolve.graph.neighbours.duplicates import first_copies

#: The norms that the searches treat themselves, with their Minkowski orders.
NORM_ORDERS = {"euclidean": 2.0, "manhattan": 1.0, "chebyshev": np.inf}
#: A k-d tree beats trying every pair up to this many columns.
TREE_COLUMNS = 12
#: Coordinates are scaled to this power of two, so that no square overflows and few underflow.
_LARGEST_EXPONENT = 200
#: Unit rows this close differ only by the rounding of their lengths.
_PARALLEL = 4 * np.finfo(float).eps


class Metric(NamedTuple):
    """Neighbours are those of ``searched`` between the ``embed``ded rows.

    ``distance`` turns the searched distances into the metric's own, up to a constant factor.
    """

    searched: Any
    embed: Callable[[Any], Any]
    distance: Callable[[Floats], Floats] = np.asarray
    takes_sparse: bool = False


def metric_for(name: Any, points: Any) -> Metric:
    """Look a metric up, and refuse one that cannot measure these rows."""
    if callable(name):
        return Metric(name, _unchanged, takes_sparse=True)
    if name == "precomputed":
        raise ValueError("metric='precomputed' is not supported; use Graph.from_distances")
    require_choice(name, "metric", tuple(sorted(_METRICS)))
    if sparse.issparse(points) and not _METRICS[name].takes_sparse:
        raise ValueError(f"metric={name!r} needs dense X; pass X.toarray()")
    if name == "haversine" and points.shape[1] != 2:
        raise ValueError(
            "metric='haversine' needs two columns, latitude and longitude in radians, "
            f"but X has {points.shape[1]}"
        )
    return _METRICS[name]


def scaled(points: Any, exponent: int = _LARGEST_EXPONENT) -> Any:
    """Times the power of two that brings the largest value just under ``2**exponent``."""
    shift = exponent - np.frexp(max(points.max(), -points.min()))[1]
    if not sparse.issparse(points):
        return np.ldexp(points, shift)
    points = points.copy()
    points.data = np.ldexp(points.data, shift)
    return points


def _unchanged(points: Any) -> Any:
    return points


def _booleans(points: Floats) -> Floats:
    return (points != 0).astype(np.float64)


def _over_largest(points: Any, axis: int) -> Any:
    """Each row (axis 1) or column (axis 0) times a power of two that brings it within ±1."""
    if not sparse.issparse(points):
        return np.ldexp(points, -np.frexp(np.abs(points).max(axis=axis, keepdims=True))[1])
    entries = points.tocoo(copy=True)
    exponents = np.frexp(abs(points).max(axis=axis).toarray().ravel())[1]
    entries.data = np.ldexp(entries.data, -exponents[entries.coords[1 - axis]])
    return entries.tocsr()


def _standardised(points: Any) -> Any:
    """Columns of unit variance. A constant column becomes zero."""
    points = _over_largest(points, axis=0)
    if sparse.issparse(points):
        from sklearn.utils.sparsefuncs import mean_variance_axis

        varies = (points.max(axis=0) - points.min(axis=0)).toarray().ravel() > 0
        deviations = np.sqrt(mean_variance_axis(sparse.csr_matrix(points), axis=0)[1])
        return points @ sparse.diags_array(1 / np.where(varies, deviations, np.inf), format="csr")
    points = points - np.median(points, axis=0)
    deviations = points.std(axis=0)
    return points / np.where(deviations > 0, deviations, 1.0)


def _whitened(points: Floats) -> Floats:
    """Uncorrelated columns of equal variance, without the directions in which no row varies."""
    points = _standardised(points)
    axes, lengths, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    rank = np.count_nonzero(lengths > lengths[0] * max(points.shape) * np.finfo(float).eps)
    # The factorisation rounds equal rows differently.
    return axes[first_copies(points), : max(rank, 1)]


def _directions(points: Any) -> Any:
    """Unit rows. Parallel rows become equal, and zero rows point along an axis of their own."""
    from sklearn.preprocessing import normalize

    unit = normalize(_over_largest(points, axis=1))
    is_zero = np.asarray(abs(unit).sum(axis=1)).reshape(-1, 1) == 0
    if sparse.issparse(unit):
        unit = sparse.csr_array(sparse.hstack([unit, sparse.csr_array(is_zero)]))
    elif is_zero.any():
        unit = np.hstack([unit, is_zero])
    twins = first_copies(unit.astype(np.float32).astype(np.float64))
    rows = np.flatnonzero(twins != np.arange(twins.size))
    apart = abs(unit[rows] - unit[twins[rows]]) > _PARALLEL * abs(unit[rows])
    distinct = rows[np.asarray(apart.sum(axis=1)).ravel() > 0]
    twins[distinct] = distinct
    return unit[twins] if rows.size else unit


def _centred_directions(points: Floats) -> Floats:
    points = _over_largest(points, axis=1)
    # Taking a row's own entry away first leaves exact zeros in a constant row.
    points = points - points[:, :1]
    return _directions(points - points.mean(axis=1, keepdims=True))


def _on_sphere(points: Floats) -> Floats:
    latitude, longitude = points.T
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])


def _arc(chord: Floats) -> Floats:
    return np.arcsin(np.minimum(chord / 2, 1.0))


_METRICS: dict[str, Metric] = {
    # X is finite, so nan_euclidean has nothing to skip.
    **dict.fromkeys(
        ["euclidean", "l2", "minkowski", "p", "nan_euclidean"],
        Metric("euclidean", scaled, takes_sparse=True),
    ),
    **dict.fromkeys(
        ["manhattan", "cityblock", "l1"], Metric("manhattan", scaled, takes_sparse=True)
    ),
    **dict.fromkeys(["chebyshev", "infinity"], Metric("chebyshev", scaled)),
    "sqeuclidean": Metric("euclidean", scaled, np.square, takes_sparse=True),
    "seuclidean": Metric("euclidean", _standardised, takes_sparse=True),
    "mahalanobis": Metric("euclidean", _whitened),
    "cosine": Metric("euclidean", _directions, np.square, takes_sparse=True),
    "correlation": Metric("euclidean", _centred_directions, np.square),
    "haversine": Metric("euclidean", _on_sphere, _arc),
    **{name: Metric(name, _unchanged) for name in ("braycurtis", "canberra", "hamming")},
    **{
        name: Metric(name, _booleans)
        for name in ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
    },
    "sokalmichener": Metric("rogerstanimoto", _booleans),
}
