"""The order of many floats. NumPy sorts floats several times faster than their positions."""

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels import ordering
from gwsolve.kernels.threads import BLOCK, over_blocks, over_chunks
from gwsolve.numerics.ranges import ranges

#: Below this many values, packing their positions costs more than it saves.
PACKED_SIZE = 4096


def falling(values: Floats) -> tuple[Indices, Floats]:
    """The order from the largest value down, and the values in it."""
    if (size := values.size) < PACKED_SIZE:
        return (order := np.argsort(-values)), values[order]
    # Each position rides in its value's last bits.
    mask, keys = 2 ** (size - 1).bit_length() - 1, np.empty(size, np.int64)
    over_blocks(ordering.pack_keys, size, values.view(np.int64), mask, keys)
    _sort(keys.view(np.float64))
    over_blocks(ordering.look_up, size, keys, mask, values, ranked := np.empty(size))
    # Values that differ only in those bits are sorted again.
    close = _sharing(keys, np.unique(keys[1:][ranked[1:] > ranked[:-1]] & ~mask), mask)
    order = np.bitwise_and(keys, mask, out=keys)
    mended = close[np.argsort(-ranked[close])]
    order[close], ranked[close] = order[mended], ranked[mended]
    return order, ranked


def _sort(values: Floats) -> None:
    """In place, and where they are many, each half on a thread."""
    half = max(-(-values.size // 2), BLOCK)
    if half < values.size:
        values.partition(half)
    over_chunks(lambda start, stop: values[start:stop].sort(), values.size, chunk=half)


def _sharing(keys: Indices, heads: Indices, mask: int) -> Indices:
    """The places of the sorted keys that are one of the ``heads``, but for their last bits."""
    low, high = np.sort(np.array([heads, heads | mask]).view(np.float64), axis=0)
    floats = keys.view(np.float64)
    starts, stops = floats.searchsorted(low), floats.searchsorted(high, "right")
    head, offset = ranges(stops - starts)
    return np.unique(starts[head] + offset)
