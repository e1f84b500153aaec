"""Keep each row's nearest rows, from tiles of the matrix of squared distances."""

import numpy as np

from gwsolve.arguments.arrays import Indices
from gwsolve.kernels.jit import kernel

_RUN = 64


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
