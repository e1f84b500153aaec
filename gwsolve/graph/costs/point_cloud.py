"""Costs that are a power of the distance between points."""

import math
from copy import copy
from typing import Any, Self

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats, Indices, as_floats, require_finite, require_number
from gwsolve.graph.costs.cost import BLOCK_ARCS, CompleteCost

#: The span of the points, squared or to their power, stays within 10 to this power either way.
#: That leaves room for far smaller distances, and for prices.
_DECADES = 200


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
        return held

    def between(self, sources: Indices, targets: Indices) -> Floats:
        squares = np.empty(sources.size)
        height = max(BLOCK_ARCS // self.points.shape[1], 1)
        for start in range(0, sources.size, height):
            part = slice(start, start + height)
            gaps = self.points[sources[part]] - self.points[targets[part]]
            squares[part] = np.einsum("ij,ij->i", gaps, gaps)
        return squares ** (self.power / 2)

    def rows(self, start: int, stop: int) -> Floats:
        from scipy.spatial.distance import cdist

        return cdist(self.points[start:stop], self.points, "sqeuclidean") ** (self.power / 2)

    def __repr__(self) -> str:
        columns = self.points.shape[1]
        return f"PointCloud(n_points={self.size}, n_columns={columns}, power={self.power:g})"
