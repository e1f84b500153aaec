"""Squared distances between rows, and each row's nearest from tiles of them."""

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.jit import kernel

_RUN = 64

#: Compressed rows: where each starts, and the rising columns and the values of the entries.
Rows = tuple[Indices, Indices, Floats]


@kernel
def offer_tile(
    tile: np.ndarray, top: int, left: int, squares: np.ndarray, indices: Indices, worst: np.ndarray
) -> None:
    """Offer each pair above the diagonal to both of its rows. ``worst`` repeats the last square."""
    for row in range(tile.shape[0]):
        for first in range(max(top + row + 1 - left, 0), tile.shape[1], _RUN):
            run = tile[row, first : first + _RUN]
            limits, own = worst[left + first : left + first + _RUN], worst[top + row]
            # Nearly every run has nothing to offer, and this test runs in SIMD lanes.
            hits = np.int32(0)
            for place in range(run.size):
                hits |= np.int32((run[place] < own) | (run[place] < limits[place]))
            for place in range(run.size if hits else 0):
                here, there = top + row, left + first + place
                if run[place] < worst[here]:
                    worst[here] = _insert(squares, indices, here, run[place], there)
                if run[place] < worst[there]:
                    worst[there] = _insert(squares, indices, there, run[place], here)


@kernel
def _insert(squares: np.ndarray, indices: Indices, row: int, square: float, index: int) -> float:
    slot = squares.shape[1] - 1
    while slot > 0 and squares[row, slot - 1] > square:
        squares[row, slot], indices[row, slot] = squares[row, slot - 1], indices[row, slot - 1]
        slot -= 1
    squares[row, slot], indices[row, slot] = square, index
    return squares[row, -1]


@kernel
def sparse_squares(start: int, stop: int, queries: Rows, points: Rows, out: Floats) -> None:
    """Squared distances from a chunk of queries to every point, summed from differences."""
    (query_starts, query_columns, query_values), (starts, columns, values) = queries, points
    for query in range(start, stop):
        for point in range(starts.size - 1):
            here, here_stop = query_starts[query], query_starts[query + 1]
            total = 0.0
            for there in range(starts[point], starts[point + 1]):
                while here < here_stop and query_columns[here] < columns[there]:
                    total += query_values[here] ** 2
                    here += 1
                gap = values[there]
                if here < here_stop and query_columns[here] == columns[there]:
                    gap -= query_values[here]
                    here += 1
                total += gap * gap
            for rest in range(here, here_stop):
                total += query_values[rest] ** 2
            out[query, point] = total
