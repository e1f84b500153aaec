"""Tiles of gaps, from any visiting rows to a stretch of host rows. A gap rises with distance."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.graph.neighbours.exhaustive import centre_of, squared_lengths
from gwsolve.graph.neighbours.metrics import all_distances
from gwsolve.graph.neighbours.rowwise import largest_size, over_rows, taken
from gwsolve.kernels.nearest import partners, subtract_products

#: A tile of at most so many rows and columns stays in a core's cache.
TILE = 512
#: A square of this many roundings of a row's squared length is resolved to 1% or so.
_RESOLVED_ROUNDINGS = 75
#: A sparse column that fills this share of the rows is quicker in a dense product.
_DENSE_SHARE = 1 / 8
#: The commonest sparse columns are dense in any case, because cells are drawn in the dense ones.
_LEAST_DENSE_COLUMNS = 64


@dataclass(frozen=True)
class Products:
    """Squared Euclidean distances, as matrix products.

    ``rows`` holds (x, ‖x‖², 1), centred and in units of ``unit``. Of sparse points, x holds the
    common columns, and ``rare`` the others.
    """

    rows: np.ndarray
    rare: Any
    unit: float

    @classmethod
    def of(cls, points: Any, precision: type, threads: int) -> "Products":
        largest = largest_size(points.data if sparse.issparse(points) else points, threads)
        unit = float(np.ldexp(0.5, np.frexp(largest)[1]))
        points, rare = _split(points) if sparse.issparse(points) else (points, None)
        rows: np.ndarray = np.empty((points.shape[0], points.shape[1] + 2), precision)
        centre = centre_of(points).astype(np.float64) / unit

        def fill(part: slice) -> None:
            block = points[part].toarray() if sparse.issparse(points) else points[part]
            block = np.divide(block, unit, dtype=np.float64)
            block -= centre
            rows[part, :-2], rows[part, -2], rows[part, -1] = block, squared_lengths(block), 1.0

        over_rows(fill, points.shape, threads)
        if rare is not None:
            rare.data /= unit
            rows[:, -2] += squared_lengths(rare)
        return cls(rows, rare, unit)

    def reordered(self, order: Indices, threads: int) -> "Products":
        rare = None if self.rare is None else self.rare[order]
        return replace(self, rows=taken(self.rows, order, threads), rare=rare)

    def tile(self, visitors: Indices, hosts: slice) -> np.ndarray:
        tile = partners(self.rows, visitors) @ self.rows[hosts].T
        if (rare := self.rare) is not None:
            subtract_products(tile, visitors, hosts.start, (rare.indptr, rare.indices, rare.data))
        return tile

    def distances(self, gaps: np.ndarray) -> Floats:
        distances = np.sqrt(np.maximum(gaps, 0), dtype=np.float64)
        distances *= self.unit
        return distances

    def resolves(self, distances: Floats, rows: Any = slice(None)) -> np.ndarray:
        """Whether each row's distance outweighs the rounding and the underflow of its products."""
        limits = np.finfo(self.rows.dtype)
        rounding = limits.eps * self.rows[rows, -2] + limits.tiny / limits.eps
        return (distances / self.unit) ** 2 > _RESOLVED_ROUNDINGS * rounding


@dataclass(frozen=True)
class Differences:
    """Any other metric, pair by pair in double precision."""

    rows: Floats
    metric: str

    def reordered(self, order: Indices, threads: int) -> "Differences":
        return replace(self, rows=taken(self.rows, order, threads))

    def tile(self, visitors: Indices, hosts: slice) -> np.ndarray:
        return all_distances(self.rows[visitors], self.rows[hosts], self.metric)

    def distances(self, gaps: np.ndarray) -> Floats:
        return gaps.copy()

    def resolves(self, distances: Floats, rows: Any = None) -> np.ndarray:
        return distances >= 0


Tiles = Products | Differences


def _split(points: Any) -> tuple[Any, Any]:
    """The common columns, and the rare ones."""
    used, columns, counts = np.unique(points.indices, return_inverse=True, return_counts=True)
    points = sparse.csr_array((points.data, columns, points.indptr), (points.shape[0], used.size))
    is_common = counts >= _DENSE_SHARE * points.shape[0]
    is_common[np.argsort(-counts, kind="stable")[:_LEAST_DENSE_COLUMNS]] = True
    return points[:, is_common], None if is_common.all() else points[:, ~is_common]
