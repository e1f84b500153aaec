"""A search in which each row visits only its nearest k-means cells: its probes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Indices
from gwsolve.graph.neighbours.exhaustive import Neighbours, squared_lengths
from gwsolve.graph.neighbours.recall import Truth, is_enough
from gwsolve.graph.neighbours.rowwise import taken
from gwsolve.graph.neighbours.tiles import Tiles
from gwsolve.graph.neighbours.visits import Visits, grouped
from gwsolve.kernels.nearest import partners, rank_columns
from gwsolve.kernels.threads import over_chunks
from gwsolve.runtime.blas import one_blas_thread

#: With this many cells for each root of the rows, choosing probes costs about as much as a few.
_CELLS_PER_ROOT = 2
#: Rough centres serve: more training rows a cell, or more steps, cost more than they save.
_TRAINING_ROWS, _TRAINING_STEPS = 16, 3
#: Probes are chosen so many at a time, which bounds their memory.
_PROBES_AT_ONCE = 64
#: So many distances to the centres are ranked at a time, which keeps them in the cache.
_RANKED_AT_ONCE = 1 << 18
#: Gathering a visitor, and the small tile that it joins, cost as much as about this many pairs.
_VISIT_PAIRS = 100


@dataclass(frozen=True)
class Cells:
    """``rows`` and ``centres`` are as `Products.rows`. ``sizes`` is estimated from a sample."""

    rows: np.ndarray
    centres: np.ndarray
    sizes: np.ndarray
    threads: int

    @classmethod
    def of(cls, rows: np.ndarray, count: int, seed: int, threads: int) -> "Cells":
        """Lloyd's steps on a sample. A cell has room for ``count`` neighbours, on average."""
        size, rng = len(rows), np.random.default_rng(seed)
        cells = max(min(int(_CELLS_PER_ROOT * size**0.5), size // (count + 1)), 1)
        sample = rows[rng.choice(size, min(size, cells * _TRAINING_ROWS), replace=False)]
        centres, members = sample[:cells].copy(), np.arange(len(sample))
        for _ in range(_TRAINING_STEPS):
            centres[:, -2] = squared_lengths(centres[:, :-2])
            home = _nearest_cells(sample, centres, range(1), threads)[:, 0]
            sizes = np.bincount(home, minlength=len(centres))
            shares = (1 / sizes[home]).astype(rows.dtype)
            centres = (sparse.csr_array((shares, (home, members))) @ sample)[np.flatnonzero(sizes)]
        centres[:, -2] = squared_lengths(centres[:, :-2])
        return cls(rows, centres, sizes[sizes > 0] * (size / len(sample)), threads)

    def probes_needed(self, truth: Truth, budget: float) -> int | None:
        """The fewest probes that give the sample its recall, within ``budget`` pairs a row.

        Two rows meet as soon as either visits the other's cell, so this needs no search.
        """
        own, rounds = self._squares(truth.rows), np.full(truth.indices.shape, len(self.centres))
        for row, is_neighbour in enumerate(truth.is_neighbour):
            theirs = self._squares(truth.indices[row, is_neighbour])
            there = _ranks(own[row], own[row, theirs.argmin(axis=1)])
            here = _ranks(theirs, theirs[:, own[row].argmin()])
            rounds[row, is_neighbour] = np.minimum(there, here)
        pairs = np.cumsum(self.sizes[np.argsort(own, axis=1)].mean(axis=0) + _VISIT_PAIRS)
        for probes in range(1, np.count_nonzero(pairs <= budget) + 1):
            if is_enough(np.minimum((rounds < probes).sum(axis=1) / truth.count, 1)):
                return probes
        return None

    def search(self, tiles: Tiles, truth: Truth, probes: int) -> Neighbours:
        """Visit up to ``probes`` cells, and stop once the sample has its recall."""
        rounds = self._rounds(probes)
        order, starts = grouped(next(rounds), len(self.centres))
        position = np.empty_like(order)
        position[order] = np.arange(order.size)
        # This also turns −1 into −1.
        original = np.append(order, -1).astype(np.int32)
        visits = Visits(tiles.reordered(order, self.threads), starts, truth.count, self.threads)
        for cell in rounds:
            if truth.accepts(original[visits.indices[position[truth.rows]]]):
                break
            visits.visit(cell[order])
        distances, indices = visits.found()
        return taken(distances, position, self.threads), taken(
            original[indices], position, self.threads
        )

    def _rounds(self, probes: int) -> Iterator[Indices]:
        """Each row's nearest cell, then its second nearest, and so on."""
        for first in range(0, probes, _PROBES_AT_ONCE):
            ranks = range(first, min(first + _PROBES_AT_ONCE, probes))
            yield from _nearest_cells(self.rows, self.centres, ranks, self.threads).T

    def _squares(self, chosen: Indices) -> np.ndarray:
        return partners(self.rows, chosen.astype(np.intp)) @ self.centres.T


def _nearest_cells(rows: np.ndarray, centres: np.ndarray, ranks: range, threads: int) -> np.ndarray:
    nearest = np.empty((len(rows), len(ranks)), np.uint16)
    columns = partners(centres, np.arange(len(centres))).T

    @one_blas_thread()
    def rank(start: int, stop: int) -> None:
        rank_columns(rows[start:stop] @ columns, ranks.start, nearest[start:stop])

    over_chunks(rank, len(rows), chunk=1 + _RANKED_AT_ONCE // len(centres), most_threads=threads)
    return nearest


def _ranks(squares: np.ndarray, chosen: np.ndarray) -> Indices:
    """How many other cells may come before each chosen one."""
    return (squares <= chosen[:, None]).sum(axis=1) - 1
