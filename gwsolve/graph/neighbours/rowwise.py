"""Steps over dense rows, in blocks that stay in the cache and on every thread."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gwsolve.kernels.threads import Result, over_chunks

BLOCK_VALUES = 1 << 16


def over_rows(
    step: Callable[[slice], Result], shape: tuple[int, ...], threads: int | None = None
) -> list[Result]:
    """Call ``step`` with each block of the rows of an array of this shape."""
    chunk = 1 + BLOCK_VALUES // max(int(np.prod(shape[1:])), 1)
    return over_chunks(
        lambda start, stop: step(slice(start, stop)), shape[0], chunk=chunk, most_threads=threads
    )


def taken(rows: np.ndarray, order: np.ndarray, threads: int) -> np.ndarray:
    """``rows[order]``."""
    out = np.empty((order.size, *rows.shape[1:]), rows.dtype)
    # With its default mode, `take` writes to a buffer first.
    over_rows(lambda part: rows.take(order[part], 0, out[part], "clip"), out.shape, threads)
    return out


def largest_size(values: Any, threads: int | None = None) -> float:
    """The largest absolute value."""
    sizes = over_rows(lambda part: np.abs(values[part]).max(initial=0), values.shape, threads)
    return float(max(sizes))
