"""Each row's nearest, from rounds in which every row visits one cell of hosts.

A pair is offered to both of its rows. In a round, one task alone writes to a row's list as a
visitor, and one alone to its list as a host. So the threads need no lock, and cannot change
the answer.
"""

import numpy as np

from gwsolve.arguments.arrays import Indices
from gwsolve.graph.neighbours.exhaustive import Neighbours
from gwsolve.graph.neighbours.tiles import TILE, Tiles
from gwsolve.kernels.nearest import merge_lists, offer_tile
from gwsolve.kernels.threads import over_chunks
from gwsolve.runtime.blas import one_blas_thread


class Visits:
    """Cell ``c`` holds the rows from ``starts[c]`` to ``starts[c + 1]``, which meet at once."""

    def __init__(self, tiles: Tiles, starts: Indices, count: int, threads: int) -> None:
        self.tiles, self.starts, self.threads = tiles, starts.tolist(), threads
        size, precision = len(tiles.rows), tiles.rows.dtype
        self.gaps = np.full((size, count), np.inf, precision)
        self.indices = np.full((size, count), -1, np.int32)
        # At home every host is a visitor too, so as a host it takes nothing.
        limits = np.full(size, -np.inf, precision)
        self._lists = (self.gaps, self.indices, self.gaps.copy(), self.indices.copy(), limits)
        self.visit(np.repeat(np.arange(len(starts) - 1), np.diff(starts)))

    def visit(self, cell: Indices) -> None:
        """One round: each row visits its ``cell``."""
        cells = len(self.starts) - 1
        visitors, bounds = grouped(cell, cells)
        over_chunks(self._host, cells, visitors, bounds, chunk=1, most_threads=self.threads)
        over_chunks(merge_lists, cell.size, *self._lists, most_threads=self.threads)

    def found(self) -> Neighbours:
        """Rows that have too few neighbours, or too close ones for the tiles' digits, get −1."""
        distances = self.tiles.distances(self.gaps)
        is_sound = self.tiles.resolves(distances[:, -1]) & (self.indices[:, -1] >= 0)
        return distances, np.where(is_sound[:, None], self.indices, -1)

    @one_blas_thread()
    def _host(self, cell: int, end: int, visitors: Indices, bounds: Indices) -> None:
        for left in range(self.starts[cell], self.starts[end], TILE):
            hosts = slice(left, min(left + TILE, self.starts[end]))
            for top in range(bounds[cell], bounds[end], TILE):
                party = visitors[top : min(top + TILE, bounds[end])]
                offer_tile(self.tiles.tile(party, hosts), party, left, *self._lists)


def grouped(cell: Indices, cells: int) -> tuple[Indices, Indices]:
    """The rows in the order of their cells, and where each cell starts among them."""
    # NumPy sorts 16 bits by radix.
    order = np.argsort(cell.astype(np.min_scalar_type(cells), copy=False), kind="stable")
    return order, np.concatenate([[0], np.cumsum(np.bincount(cell, minlength=cells))])


def all_pairs(tiles: Tiles, count: int, threads: int) -> Neighbours:
    """Every pair once: the cells stand in a ring, and each visits the half that follows it."""
    size = len(tiles.rows)
    home, starts = np.arange(size) // TILE, np.append(np.arange(0, size, TILE), size)
    visits, cells = Visits(tiles, starts, count, threads), len(starts) - 1
    for step in range(1, cells // 2 + 1):
        visits.visit((home + step) % cells)
    return visits.found()
