"""Costs that are a power of the distance between points."""

import math
from copy import copy
from typing import Any, Self

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats, Indices, as_floats, require_finite, require_number
from gwsolve.graph.costs.cost import BLOCK_ARCS, CompleteCost
from gwsolve.graph.costs.kd_tree import build_tree
from gwsolve.graph.neighbours.exhaustive import centre_of, squared_lengths
from gwsolve.kernels.transport.trees import Tree
from gwsolve.runtime.blas import one_blas_thread
from gwsolve.runtime.caching import cached_property

#: The span of the points, squared or to their power, stays within 10 to this power either way.
#: That leaves room for far smaller distances, and for prices.
_DECADES = 200
#: With more columns than this, distances are quicker from a matrix product.
_FEW_COLUMNS = 16
#: Such a square keeps ten digits if it is at least this share of the squares that it came from.
_CANCELLED = 1e-5


class PointCloud(CompleteCost):
    """The cost ``‖x_i − x_j‖^power`` between the rows of ``X``, without forming its matrix.

    Pass it as ``cost=``. It keeps a copy of the points and, once used, an index of them, so make
    it once and reuse it.

    Parameters
    ----------
    X
        A row of finite numbers a sample, or one number a sample. The distance is Euclidean, so
        put the columns on comparable scales.
    power
        Any positive number. The Wasserstein distance of that order is ``radius ** (1 / power)``.

    Examples
    --------
    >>> PointCloud([[0, 0], [3, 4]], power=1)
    PointCloud(n_points=2, n_columns=2, power=1)
    """

    def __init__(self, X: Any, power: float = 2) -> None:
        require_number(power, "power", "(0, inf)")
        if sparse.issparse(X):
            raise TypeError("X must be dense; pass X.toarray(), or reduce it to fewer columns")
        points = as_floats(X, "X")
        if points.ndim not in (1, 2) or not points.size:
            raise ValueError(f"X must have a row of numbers a sample, but has shape {points.shape}")
        require_finite(points, "X")
        self.points = np.array(points.reshape(len(points), -1), order="C")
        self.size, self.power = len(points), float(power)
        span = 2 * math.hypot(*np.ptp(self.points / 2, axis=0))
        if span and abs(math.log10(span)) * max(self.power, 2) > _DECADES:
            raise ValueError(
                f"X spans {span:.3g}, which to the power {max(self.power, 2):g} is not between "
                f"1e-{_DECADES} and 1e{_DECADES}; rescale it"
            )

    def within(self, strata: Indices) -> Self:
        held = copy(self)
        held.strata = strata
        vars(held).pop("tree", None)
        return held

    @cached_property
    def tree(self) -> Tree:
        return build_tree(self.points, self.strata)

    @cached_property
    def centred(self) -> tuple[Floats, Floats]:
        """The points about their centre, where products cancel least, and their squared lengths."""
        points = self.points - centre_of(self.points)
        return points, squared_lengths(points)

    def between(self, sources: Indices, targets: Indices) -> Floats:
        return self._squares(sources, targets) ** (self.power / 2)

    def _squares(self, sources: Indices, targets: Indices) -> Floats:
        squares = np.empty(sources.size)
        height = max(BLOCK_ARCS // self.points.shape[1], 1)
        for start in range(0, sources.size, height):
            part = slice(start, start + height)
            squares[part] = squared_lengths(self.points[sources[part]] - self.points[targets[part]])
        return squares

    def rows(self, start: int, stop: int) -> Floats:
        from scipy.spatial.distance import cdist

        if self.points.shape[1] <= _FEW_COLUMNS:
            squares: Floats = cdist(self.points[start:stop], self.points, "sqeuclidean")
        else:
            points, lengths = self.centred
            sums = lengths[start:stop, None] + lengths
            with one_blas_thread():
                squares = sums - 2 * (points[start:stop] @ points.T)
            rows, columns = np.nonzero(squares < _CANCELLED * sums)
            squares[rows, columns] = self._squares(start + rows, columns)
        return squares if self.power == 2 else squares ** (self.power / 2)

    def __repr__(self) -> str:
        columns = self.points.shape[1]
        return f"PointCloud(n_points={self.size}, n_columns={columns}, power={self.power:g})"
