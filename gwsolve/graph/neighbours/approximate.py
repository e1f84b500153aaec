"""Searches that may miss a neighbour, or return −1 or a repeat. Callers check and repair them.

Both work in single precision. A row whose neighbours are too close for its digits gets −1.
"""

from typing import Any

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.graph.neighbours.exhaustive import Neighbours, centre_of, squared_lengths
from gwsolve.graph.neighbours.metrics import NORM_ORDERS, scaled
from gwsolve.graph.neighbours.nn_descent import neighbour_graph
from gwsolve.kernels.nearest import offer_tile

_TILE = 1024
#: The least gap to a row's last neighbour, over the row's length, that is resolved to 1% or so:
#: from differences of rounded coordinates, and from their products.
_DIFFERENCE_RESOLUTION, _PRODUCT_RESOLUTION = 1e-4, 3e-3
#: Between coordinates within ±1, the square of a smaller gap underflows.
_LEAST_GAP = 1e-17


def nn_descent(points: Any, count: int, metric: str, seed: int) -> Neighbours:
    """Each point's nearest, itself included."""
    points, unit = _normalised(points) if metric in NORM_ORDERS else (scaled(points, 0), 1.0)
    rounded = points.astype(np.float32)
    if sparse.issparse(points):
        rounded = sparse.csr_matrix(rounded)
    indices, distances = neighbour_graph(rounded, count, metric, seed)
    gaps = np.sqrt(squared_lengths(points - points[indices[:, -1]]))
    indices = _resolved(gaps, squared_lengths(points), indices, _DIFFERENCE_RESOLUTION)
    return unit * distances.astype(np.float64), indices


def single_precision(points: Floats, count: int) -> Neighbours:
    """Each point's nearest others in Euclidean distance, from every pair once."""
    points, unit = _normalised(points)
    size, norms = len(points), squared_lengths(points)[:, None]
    # With these two extra columns, one matrix product gives the squared distances.
    rows = np.hstack([points, norms, np.ones_like(norms)], dtype=np.float32)
    columns = np.hstack([-2 * points, np.ones_like(norms), norms], dtype=np.float32)
    squares, worst = np.full((size, count), np.inf, np.float32), np.full(size, np.inf, np.float32)
    indices = np.full((size, count), -1, np.int32)
    for top in range(0, size, _TILE):
        for left in range(top, size, _TILE):
            tile = rows[top : top + _TILE] @ columns[left : left + _TILE].T
            offer_tile(tile, top, left, squares, indices, worst)
    distances = np.sqrt(np.maximum(squares, 0), dtype=np.float64)
    return unit * distances, _resolved(distances[:, -1], norms[:, 0], indices, _PRODUCT_RESOLUTION)


def _normalised(points: Any) -> tuple[Any, float]:
    """Rows within ±1, around the origin if they are dense; and the unit that they are now in."""
    if not sparse.issparse(points):
        points = points - centre_of(points)
    unit = float(np.ldexp(1.0, np.frexp(max(points.max(), -points.min()))[1]))
    return points * (1 / unit), unit


def _resolved(gaps: Floats, squares: Floats, indices: Indices, resolution: float) -> Indices:
    indices[gaps <= resolution * np.sqrt(squares) + _LEAST_GAP] = -1
    return indices
