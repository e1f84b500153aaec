"""The true neighbours of a sample of rows, against which an inexact search is checked."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.graph.neighbours.exhaustive import (
    Neighbours,
    distances_to,
    exact_neighbours,
    without_self,
)
from gwsolve.graph.neighbours.tiles import TILE, Tiles
from gwsolve.kernels.nearest import offer_to_visitors
from gwsolve.kernels.threads import CHUNK, over_chunks
from gwsolve.runtime.blas import one_blas_thread

#: An inexact search must find this share of the true neighbours, by so many standard errors of a
#: sample of this many rows. A few rows hold most misses, so a lucky sample understates its error.
_RECALL, _ERRORS, _SAMPLE_ROWS = 0.97, 3, 400
#: Distances this close, relatively, are equal, and either neighbour is right.
_EQUAL = 1e-7
#: The truth holds so many more neighbours, to show those that tie with the last.
_TIE_ROOM = 30
#: The hosts are searched in at most so many stretches, whatever the number of threads.
_STRETCHES = 8


@dataclass(frozen=True)
class Truth:
    """The nearest others of ``rows``. There are more than ``count``, because some may tie."""

    points: Any
    metric: str
    count: int
    rows: Indices
    distances: Floats
    indices: Indices

    @classmethod
    def of(
        cls, points: Any, metric: str, tiles: Tiles, count: int, seed: int, threads: int
    ) -> "Truth":
        """Tiles make a short list, and plain differences rank it."""
        size = points.shape[0]
        rows = np.random.default_rng(seed).choice(size, min(size, _SAMPLE_ROWS), replace=False)
        width = min(count + 1 + _TIE_ROOM, size)
        rough, indices = _short_lists(tiles, rows, width, threads)
        distances, indices = _sorted(distances_to(points, rows, indices, metric), indices, width)
        # A row that rounding may have kept off the list could be nearer than the last neighbour.
        with np.errstate(invalid="ignore", over="ignore"):
            margin = np.sqrt(np.maximum(rough[:, -1] ** 2 - distances[:, count] ** 2, 0))
        doubtful = ~tiles.resolves(margin, rows) | (indices < 0).any(axis=1)
        if doubtful.any():
            exact = exact_neighbours(points, points[rows[doubtful]], width, metric, threads)
            distances[doubtful], indices[doubtful] = exact
        return cls(points, metric, count, rows, *without_self((distances, indices), rows))

    @property
    def reach(self) -> Floats:
        """The distance within which any row is a true neighbour."""
        return self.distances[:, self.count - 1] * (1 + _EQUAL)

    @property
    def is_neighbour(self) -> np.ndarray:
        is_first = np.arange(self.indices.shape[1]) < self.count
        return is_first | (self.distances <= self.reach[:, None])

    def accepts(self, found: Indices) -> bool:
        """Whether these neighbours of ``rows``, with −1 for none, are good enough."""
        distances = distances_to(self.points, self.rows, found, self.metric)
        # A metric that is NaN for some rows tells none of their neighbours from another.
        is_right = (distances <= self.reach[:, None]) | np.isnan(self.reach)[:, None]
        return is_enough((is_right & (found >= 0)).mean(axis=1))


def _short_lists(tiles: Tiles, rows: Indices, width: int, threads: int) -> Neighbours:
    @one_blas_thread()
    def search(start: int, stop: int) -> Neighbours:
        gaps = np.full((rows.size, width), np.inf, tiles.rows.dtype)
        indices = np.full((rows.size, width), -1, np.int32)
        for left in range(start, stop, 2 * TILE):
            tile = tiles.tile(rows, slice(left, min(left + 2 * TILE, stop)))
            offer_to_visitors(tile, left, gaps, indices)
        return tiles.distances(gaps), indices

    size = len(tiles.rows)
    chunk = max(1 + size // _STRETCHES, CHUNK)
    distances, indices = zip(
        *over_chunks(search, size, chunk=chunk, most_threads=threads), strict=True
    )
    return _sorted(np.hstack(distances), np.hstack(indices), width)


def _sorted(distances: Floats, indices: Indices, width: int) -> Neighbours:
    ranks = np.argsort(distances, axis=1, kind="stable")[:, :width]
    return np.take_along_axis(distances, ranks, axis=1), np.take_along_axis(indices, ranks, axis=1)


def is_enough(recalls: Floats) -> bool:
    return bool(recalls.mean() - _ERRORS * recalls.std() / np.sqrt(recalls.size) >= _RECALL)
