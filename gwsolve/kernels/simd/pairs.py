"""Lanes from an array of pairs. One load fetches both halves, from one line of the cache."""

from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.simd.lanes import _INDEX, _LANES, WIDTH, Lanes, _built

_PAIR, _ROWS = (ir.VectorType(ir.DoubleType(), count) for count in (2, 2 * WIDTH))
_BOTH = types.UniTuple(_LANES, 2)


def _shuffled(builder: Any, a: Any, b: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_INDEX, len(picks))(picks))


def _address(builder: Any, data: Any, row: Any, kind: Any) -> Any:
    pair = builder.gep(builder.bitcast(data, _PAIR.as_pointer()), [row])
    return builder.bitcast(pair, kind.as_pointer())


def _columns(builder: Any, rows: Any) -> Any:
    picks = (list(range(column, 2 * WIDTH, 2)) for column in (0, 1))
    return cgutils.pack_array(builder, [_shuffled(builder, rows, rows, pick) for pick in picks])


def _load_pairs(builder: Any, data: Any, row: Any) -> Any:
    return _columns(builder, builder.load(_address(builder, data, row, _ROWS), align=8))


def _pick_pairs(builder: Any, data: Any, index: Any, low: Any, high: Any) -> Any:
    parts = []
    for first, lane in product((low, high), range(WIDTH // 2)):
        row = builder.load(builder.gep(index, [builder.add(first, first.type(lane))]))
        address = _address(builder, data, builder.zext(row, first.type), _PAIR)
        parts.append(builder.load(address, align=8))
    while len(parts) > 1:
        joined = list(range(2 * parts[0].type.count))
        parts = [
            _shuffled(builder, parts[at], parts[at + 1], joined) for at in range(0, len(parts), 2)
        ]
    return _columns(builder, parts[0])


def _store_pairs(builder: Any, data: Any, row: Any, firsts: Any, seconds: Any) -> Any:
    rows = _shuffled(builder, firsts, seconds, [i // 2 + i % 2 * WIDTH for i in range(2 * WIDTH)])
    builder.store(rows, _address(builder, data, row, _ROWS), align=8)
    return firsts


@_built(lambda pairs, row: _BOTH, _load_pairs)
def load_pairs(pairs: Floats, row: int) -> tuple[Lanes, Lanes]:
    """Both columns from ``row`` on. The array needs rows for all the lanes."""
    return pairs[row, 0], pairs[row, 1]


@_built(lambda pairs, index, low, high: _BOTH, _pick_pairs)
def pick_pairs(pairs: Floats, index: Indices, low: int, high: int) -> tuple[Lanes, Lanes]:
    """`pick_halves` of each column."""
    return pairs[index[low], 0], pairs[index[low], 1]


@_built(lambda pairs, row, firsts, seconds: _LANES, _store_pairs)
def store_pairs(pairs: Floats, row: int, firsts: Lanes, seconds: Lanes) -> None:
    """The reverse of `load_pairs`."""
    pairs[row] = firsts, seconds
