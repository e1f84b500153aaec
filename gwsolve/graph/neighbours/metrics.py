"""scikit-learn's metrics, each restated where possible as a plain norm between new rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats, require_choice
from gwsolve.graph.neighbours.duplicates import first_copies
from gwsolve.graph.neighbours.rowwise import largest_size, over_rows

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

    ``embed`` may be given single precision, and keeps it only where it changes no value.
    ``distance`` turns the searched distances into the metric's own, up to a constant factor.
    """

    searched: Any
    embed: Callable[[Any], Any]
    distance: Callable[[Floats], Floats] = np.asarray
    takes_sparse: bool = False


def metric_for(name: Any, points: Any) -> Metric:
    """Look a metric up, and refuse one that cannot measure these rows."""
    if callable(name):
        return Metric(name, _doubles, takes_sparse=True)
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


def has_tiles(points: Any, searched: Any) -> bool:
    """Whether distances come quickly in blocks."""
    return searched == "euclidean" or not (callable(searched) or sparse.issparse(points))


def all_distances(first: Floats, second: Floats, searched: str) -> Floats:
    from scipy.spatial.distance import cdist

    first, second = _doubles(first), _doubles(second)
    return cdist(first, second, "cityblock" if searched == "manhattan" else searched)


def scaled(points: Any) -> Any:
    """Times the power of two that brings the largest value just under 2²⁰⁰, if any needs it."""
    values = points.data if sparse.issparse(points) else points
    if values.dtype == np.float32:
        return points
    if all(over_rows(lambda part: _is_moderate(values[part]), values.shape)):
        return points
    shift = _LARGEST_EXPONENT - np.frexp(largest_size(values))[1]
    if not sparse.issparse(points):
        return np.ldexp(points, shift)
    points = points.copy()
    points.data = np.ldexp(points.data, shift)
    return points


def _is_moderate(values: Floats) -> bool:
    sizes, limit = np.abs(values), 2.0**_LARGEST_EXPONENT
    return sizes.max(initial=0) < limit and not sizes[sizes < 1 / limit].any()


def _doubles(points: Any) -> Any:
    return points.astype(np.float64, copy=False)


def _booleans(points: Floats) -> Floats:
    return (points != 0).astype(np.float64)


def _over_largest(points: Any, axis: int) -> Any:
    """Each row (axis 1) or column (axis 0) times a power of two that brings it within ±1."""
    if not sparse.issparse(points):
        exponents = np.frexp(np.abs(points).max(axis=axis, keepdims=True))[1]
        return np.ldexp(points, -exponents, dtype=np.float64)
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
    unit = _sparse_unit_rows(points) if sparse.issparse(points) else _unit_rows(points)
    twins = first_copies(unit, np.float32)
    rows = np.flatnonzero(twins != np.arange(twins.size))
    apart = abs(unit[rows] - unit[twins[rows]]) > _PARALLEL * abs(unit[rows])
    distinct = rows[np.asarray(apart.sum(axis=1)).ravel() > 0]
    twins[distinct] = distinct
    return unit[twins] if rows.size else unit


def _unit_rows(points: Floats) -> Floats:
    unit = np.empty(points.shape)

    def fill(part: slice) -> np.ndarray:
        block = _over_largest(points[part], axis=1)
        lengths = np.sqrt(np.einsum("ij,ij->i", block, block))[:, None]
        np.divide(block, np.where(lengths > 0, lengths, 1.0), out=unit[part])
        return lengths == 0

    is_zero = np.vstack(over_rows(fill, points.shape))
    return np.hstack([unit, is_zero]) if is_zero.any() else unit


def _sparse_unit_rows(points: Any) -> Any:
    from sklearn.preprocessing import normalize

    unit = normalize(_over_largest(points, axis=1))
    is_zero = np.asarray(abs(unit).sum(axis=1)).reshape(-1, 1) == 0
    return sparse.csr_array(sparse.hstack([unit, sparse.csr_array(is_zero)]))


def _centred_directions(points: Floats) -> Floats:
    points = _over_largest(points, axis=1)
    # Taking a row's own entry away first leaves exact zeros in a constant row.
    points = points - points[:, :1]
    return _directions(points - points.mean(axis=1, keepdims=True))


def _on_sphere(points: Floats) -> Floats:
    latitude, longitude = points.T.astype(np.float64)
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
    **{name: Metric(name, _doubles) for name in ("braycurtis", "canberra", "hamming")},
    **{
        name: Metric(name, _booleans)
        for name in ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
    },
    "sokalmichener": Metric("rogerstanimoto", _booleans),
}
