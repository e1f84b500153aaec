"""Find each row's best move at a price, in the way that suits the cost."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.graph.costs.cost import BLOCK_ARCS, Cost
from gwsolve.graph.costs.matrices import DenseCost, SparseCost
from gwsolve.graph.costs.point_cloud import PointCloud
from gwsolve.kernels.simd.lanes import WIDTH
from gwsolve.kernels.threads import over_chunks
from gwsolve.kernels.transport import pruning, scans, trees

#: Dearer than any move is worth, and finite, so that a free move stays free.
HIGHEST_PRICE = sys.float_info.max
#: A tree beats trying all pairs once it has this many points for each orthant.
_POINTS_AN_ORTHANT = 30
#: A chunk's rows times the tree's coordinates: done in a second even where nothing is pruned.
_TREE_WORK = 1 << 31
#: The most rows, or nodes, in a chunk.
_TREE_CHUNK = 1024
#: Large enough for a fast matrix product, and small enough for the cache.
_TILE_HEIGHT, _TILE_WIDTH, _TILE_SHARE = 512, 2048, 128
#: More than a sum of products of numbers below 1 loses to underflow in single precision.
_UNDERFLOW = 1e-30


class Moves(NamedTuple):
    """Where each of some rows sends its mass, which may be to itself, and at what cost a unit."""

    targets: Indices
    costs: Floats


class MoveFinder(ABC):
    """``order`` lists the samples so that like ones are together. Rows are asked for in it."""

    order: Indices

    def __init__(self, losses: Floats) -> None:
        self.losses = losses

    @abstractmethod
    def at_prices(self, rows: Indices, prices: Floats) -> Callable[[int], Moves]:
        """The cheapest maximisers of ``ℓ_j − price·C_ij``, by the index of the price."""

    def at_price(self, rows: Indices, price: float) -> Moves:
        return self.at_prices(rows, np.array([price]))(0)


def finder_for(cost: Cost, losses: Floats) -> MoveFinder:
    if isinstance(cost, SparseCost):
        return _SparseScan(cost, losses)
    if isinstance(cost, DenseCost):
        return _DenseScan(cost, losses)
    assert isinstance(cost, PointCloud)
    suits_tree = cost.size >= _POINTS_AN_ORTHANT * 2 ** cost.points.shape[1]
    return _TreeSearch(cost, losses) if suits_tree else _ProductScan(cost, losses)


class _TreeSearch(MoveFinder):
    """Each price takes a search of its own, so it waits until it is asked for."""

    def __init__(self, cloud: PointCloud, losses: Floats) -> None:
        super().__init__(losses)
        self.tree, self.power, self.order = cloud.tree, cloud.power, cloud.tree.order
        count, _, columns = self.tree.boxes.shape
        self.ceilings = trees.Ceilings(
            losses=losses[self.order],
            tops=np.empty(count),
            firsts=np.empty(count, np.intp),
            planes=np.empty((count, columns + 1)),
        )
        over_chunks(trees.cover, count, self.tree, self.ceilings, chunk=_TREE_CHUNK)
        self.chunk = min(max(_TREE_WORK // cloud.points.size, WIDTH), _TREE_CHUNK)

    def at_prices(self, rows: Indices, prices: Floats) -> Callable[[int], Moves]:
        @cache
        def search(index: int) -> Moves:
            moves = Moves(np.empty(rows.size, np.intp), np.empty(rows.size))
            query = rows, self.tree, self.ceilings, self.power, prices[index]
            over_chunks(pruning.search, rows.size, *query, *moves, chunk=self.chunk)
            return moves

        return search


class _Scan(MoveFinder):
    """One pass over the arcs answers for all the prices."""

    @abstractmethod
    def scan(self, rows: Indices, bests: scans.Bests) -> None: ...

    def at_prices(self, rows: Indices, prices: Floats) -> Callable[[int], Moves]:
        shape = rows.size, prices.size
        staying = np.repeat(self.losses[rows], prices.size).reshape(shape)
        targets, costs = np.full(shape, -1, np.intp), np.zeros(shape)
        self.scan(rows, scans.Bests(prices, targets, costs, staying))
        return lambda k: Moves(np.where(targets[:, k] < 0, rows, targets[:, k]), costs[:, k].copy())


class _SparseScan(_Scan):
    def __init__(self, cost: SparseCost, losses: Floats) -> None:
        super().__init__(losses)
        self.arcs, self.order = cost.arcs[1:], np.arange(cost.size)
        self.chunk = max(BLOCK_ARCS * cost.size // cost.n_arcs, 1)

    def scan(self, rows: Indices, bests: scans.Bests) -> None:
        arguments = rows, self.arcs, self.losses, bests
        over_chunks(scans.scan_sparse, rows.size, *arguments, chunk=self.chunk)


class _DenseScan(_Scan):
    def __init__(self, cost: DenseCost, losses: Floats) -> None:
        super().__init__(losses)
        self.matrix, self.ranking = cost.matrix, _ranked(losses, cost.strata)
        self.order = self.ranking.order

    def scan(self, rows: Indices, bests: scans.Bests) -> None:
        arguments = rows, self.matrix, self.ranking, self.losses, bests
        chunk = max(4 * BLOCK_ARCS // self.order.size, 1)
        over_chunks(scans.scan_dense, rows.size, *arguments, chunk=chunk)


class _ProductScan(_Scan):
    """Single-precision products, less all that they may be off by, rule out nearly every pair."""

    def __init__(self, cloud: PointCloud, losses: Floats) -> None:
        super().__init__(losses)
        self.cloud, self.ranking = (cloud.points, cloud.power), _ranked(losses, cloud.strata)
        self.order, self.ranks = self.ranking.order, np.argsort(self.ranking.order)
        centred, squares = cloud.centred
        unit = math.sqrt(squares.max()) or 1.0
        singles = np.divide(centred, unit, out=np.empty(centred.shape, np.float32))
        self.singles, self.scale = singles[self.order], 2 * unit**2
        rounding = (centred.shape[1] + 4) * float(np.finfo(np.float32).eps)
        self.halves = squares[self.order] / self.scale * (1 - rounding) - _UNDERFLOW

    def scan(self, rows: Indices, bests: scans.Bests) -> None:
        ranks, least = self.ranks[rows], np.full(rows.size, np.inf)
        arguments = ranks, self.cloud, self.ranking, self.losses, least, bests
        for top in range(0, rows.size, _TILE_HEIGHT):
            part = slice(top, top + _TILE_HEIGHT)
            block = self.singles[ranks[part]]
            first, last = self.ranking.first[rows[part]].min(), self.ranking.last[rows[part]].max()
            for left in range(first, last, _TILE_WIDTH):
                products = block @ self.singles[left : min(left + _TILE_WIDTH, last)].T
                tile = scans.Tile(products, top, left, self.halves, self.scale)
                over_chunks(scans.scan_tile, len(block), tile, *arguments, chunk=_TILE_SHARE)


def _ranked(losses: Floats, strata: Indices | None) -> scans.Ranking:
    codes = np.zeros(losses.size, np.intp) if strata is None else strata
    order, ranks = np.lexsort((-losses, codes)), np.arange(losses.size)
    opens_stratum = np.append(True, np.diff(codes[order]) != 0)
    opens_tie = opens_stratum | np.append(True, np.diff(losses[order]) != 0)
    first, last = np.empty_like(order), np.empty_like(order)
    first[order] = np.maximum.accumulate(ranks * opens_stratum)
    last[order] = np.maximum.accumulate(ranks * opens_tie)
    return scans.Ranking(order, first, last)
