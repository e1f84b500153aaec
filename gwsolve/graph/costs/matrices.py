"""Costs given as a dense or a sparse matrix, and the check of a caller's ``cost``."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from gwsolve.arguments.alignment import require_aligned
from gwsolve.arguments.arrays import Floats, Indices, as_floats
from gwsolve.graph.convert import checked_csr, rows_of
from gwsolve.graph.costs.cost import ArcBlock, CompleteCost, Cost
from gwsolve.graph.graph import Graph

#: A diagonal below this share of the largest cost is rounding: distances from single-precision
#: matrix products are off by the root of that precision.
_DIAGONAL_ROUNDING = 1e-3


@dataclass(eq=False)
class DenseCost(CompleteCost):
    """``matrix`` may be the caller's own array. Its diagonal is never read."""

    matrix: Floats
    strata: Indices | None = None

    def __post_init__(self) -> None:
        self.size = len(self.matrix)

    def within(self, strata: Indices) -> Self:
        return replace(self, strata=strata)

    def between(self, sources: Indices, targets: Indices) -> Floats:
        return np.where(sources == targets, 0.0, self.matrix[sources, targets])

    def rows(self, start: int, stop: int) -> Floats:
        return self.matrix[start:stop].copy()


class SparseCost(Cost):
    """Mass moves along the stored arcs alone, which include a zero for each sample's own."""

    def __init__(self, size: int, sources: Indices, targets: Indices, costs: Floats) -> None:
        moves, own = (sources != targets) & (costs < np.inf), np.arange(size)
        ends = np.append(sources[moves], own), np.append(targets[moves], own)
        self.size = size
        self.matrix = sparse.csr_array((np.append(costs[moves], 0.0 * own), ends), (size, size))
        self.arcs = ArcBlock(
            0,
            self.matrix.indptr.astype(np.intp),
            self.matrix.indices.astype(np.intp),
            self.matrix.data,
        )

    @classmethod
    def of_graph(cls, graph: Graph) -> Self:
        """An edge costs the reciprocal of its conductance."""
        links = graph.to_scipy()
        return cls(graph.n_nodes, rows_of(links), links.indices, 1 / links.data)

    def within(self, strata: Indices) -> Self:
        sources, targets = self.arcs.sources, self.arcs.targets
        costs = np.where(strata[sources] == strata[targets], self.arcs.costs, np.inf)
        return type(self)(self.size, sources, targets, costs)

    def between(self, sources: Indices, targets: Indices) -> Floats:
        return np.asarray(self.matrix[sources, targets]).ravel()

    @property
    def n_arcs(self) -> int:
        return self.arcs.costs.size

    def block(self, start: int, stop: int) -> ArcBlock:
        ends = self.arcs.offsets[start : stop + 1]
        part = slice(ends[0], ends[-1])
        return ArcBlock(start, ends - ends[0], self.arcs.targets[part], self.arcs.costs[part])


def as_cost(source: Any, size: int) -> Cost:
    """Check a caller's ``cost``, and that it has one row a sample."""
    if isinstance(source, Graph):
        raise TypeError("cost must be a matrix or a PointCloud; pass a Graph as graph=")
    if isinstance(source, Cost):
        if source.size != size:
            raise ValueError(
                f"cost has {source.size} points but there are {size} samples; "
                "build it on the same rows, in the same order"
            )
        return source
    if hasattr(source, "iloc") and source.ndim == 2:
        require_aligned(**{"cost": source, "cost.T": source.iloc[:0].T})
    matrix = source if sparse.issparse(source) else as_floats(source, "cost")
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"cost must hold real numbers, not {matrix.dtype}")
    if matrix.shape != (size, size):
        raise ValueError(
            f"cost must have shape ({size}, {size}), a row and a column a sample, but has shape "
            f"{matrix.shape}; for distances between rows of features, pass PointCloud(X)"
        )
    if not sparse.issparse(matrix):
        _require_costs(matrix, matrix)
        return DenseCost(np.ascontiguousarray(matrix))
    matrix = checked_csr(matrix, "cost")
    _require_costs(matrix, matrix.data)
    return SparseCost(size, rows_of(matrix), matrix.indices, matrix.data)


def _require_costs(matrix: Any, values: Floats) -> None:
    diagonal = np.abs(matrix.diagonal())
    if diagonal.any():
        rounding = _DIAGONAL_ROUNDING * values.max(where=values < np.inf, initial=0.0)
        if not (is_free := diagonal <= rounding).all():
            row = int(np.argmin(is_free))
            raise ValueError(
                f"staying is free, but cost[{row}, {row}] is {matrix.diagonal()[row]}; set the "
                "diagonal to 0, and check that the matrix holds costs, not similarities"
            )
    if values.min(initial=0.0) >= 0:
        return
    if sparse.issparse(matrix):
        rows, columns = (ends[~(values >= 0)] for ends in (rows_of(matrix), matrix.indices))
    else:
        rows, columns = np.nonzero(~(values >= 0))
    if (is_move := rows != columns).any():
        row, column = rows[is_move][0], columns[is_move][0]
        raise ValueError(
            f"cost must not be negative or NaN, but cost[{row}, {column}] is "
            f"{matrix[row, column]}; use 0 for a free move and inf for a forbidden one"
        )
