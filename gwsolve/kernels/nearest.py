"""Squared distances between rows, and each row's nearest from tiles of them.

A row's list is its ``gaps`` to the nearest rows so far, rising, and their ``indices``.
"""

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.jit import bare_kernel, kernel
from gwsolve.kernels.simd.portable import portable

#: So many entries of a tile are compared at once, in SIMD lanes.
_RUN = 32
#: The powers of two below 2³² all differ modulo 37, so this finds the place of a bit.
_PLACE_OF_BIT = np.zeros(37, np.uint8)
_PLACE_OF_BIT[2 ** np.arange(_RUN, dtype=np.int64) % 37] = np.arange(_RUN)

#: Compressed rows: where each starts, and the rising columns and the values of the entries.
Rows = tuple[Indices, Indices, Floats]


@bare_kernel
def offer_tile(
    tile: np.ndarray,
    visitors: Indices,
    left: int,
    gaps: np.ndarray,
    indices: Indices,
    host_gaps: np.ndarray,
    host_indices: Indices,
    host_limits: np.ndarray,
) -> None:
    """Offer each pair to its visitor's list, and to its host's. The hosts start at row ``left``."""
    width = tile.shape[1]
    limits = host_limits[left : left + width]
    for row in range(tile.shape[0]):
        visitor, line = visitors[row], tile[row]
        own = gaps[visitor, -1]
        for first in range(0, width, _RUN):
            hits = _hits(line, limits, own, first)
            while hits:
                place = first + _PLACE_OF_BIT[(hits & -hits) % 37]
                hits &= hits - 1
                gap, host = line[place], left + place
                if gap < own and host != visitor:
                    own = _insert(gaps, indices, visitor, gap, host)
                if gap < limits[place] and host != visitor:
                    last = _insert(host_gaps, host_indices, host, gap, visitor)
                    limits[place] = min(limits[place], last)


@bare_kernel
def offer_to_visitors(tile: np.ndarray, left: int, gaps: np.ndarray, indices: Indices) -> None:
    """As `offer_tile`, with one list for each row of the tile, and none for the hosts."""
    for row in range(tile.shape[0]):
        line, own = tile[row], gaps[row, -1]
        for first in range(0, line.size, _RUN):
            hits = _hits(line, line, own, first)
            while hits:
                place = first + _PLACE_OF_BIT[(hits & -hits) % 37]
                hits &= hits - 1
                if line[place] < own:
                    own = _insert(gaps, indices, row, line[place], left + place)


@portable
def _hits(line: np.ndarray, limits: np.ndarray, own: float, first: int) -> int:
    """A bit for each entry of a run that is below ``own``, or below its limit."""
    # A length that the compiler knows needs no loop.
    if first + _RUN <= line.size:
        return _hits_among(line, limits, own, first, _RUN)
    return _hits_among(line, limits, own, first, line.size - first)


@portable
def _hits_among(line: np.ndarray, limits: np.ndarray, own: float, first: int, length: int) -> int:
    hits = np.uint32(0)
    for place in range(length):
        at = np.uint64(first + place)
        is_hit = (line[at] < own) | (line[at] < limits[at])
        hits = np.uint32(hits | (np.uint32(1 << place) if is_hit else np.uint32(0)))
    return np.int64(hits)  # type: ignore[return-value]


@portable
def _insert(gaps: np.ndarray, indices: Indices, row: int, gap: float, index: int) -> float:
    """Put an entry in a list that lacks it, and return the list's last gap."""
    # Unsigned indices need no test for wrapping around.
    at, slot, one = np.uint64(row), np.uint64(gaps.shape[1] - 1), np.uint64(1)
    last, is_known = slot, False
    for other in range(gaps.shape[1]):
        is_known |= indices[at, other] == index
    if not is_known:
        while slot and gaps[at, slot - one] > gap:
            gaps[at, slot], indices[at, slot] = gaps[at, slot - one], indices[at, slot - one]
            slot -= one
        gaps[at, slot], indices[at, slot] = gap, index
    return gaps[at, last]


@bare_kernel
def merge_lists(
    start: int,
    stop: int,
    gaps: np.ndarray,
    indices: Indices,
    host_gaps: np.ndarray,
    host_indices: Indices,
    host_limits: np.ndarray,
) -> None:
    """Empty what each row was offered as a host into its own list."""
    for row in range(start, stop):
        for slot in range(gaps.shape[1]):
            if host_indices[row, slot] < 0:
                break
            if host_gaps[row, slot] < gaps[row, -1]:
                _insert(gaps, indices, row, host_gaps[row, slot], host_indices[row, slot])
            host_gaps[row, slot], host_indices[row, slot] = np.inf, -1
        host_limits[row] = gaps[row, -1]


@kernel
def rank_columns(tile: np.ndarray, skipped: int, out: np.ndarray) -> None:
    """The columns of each row's least entries, after the ``skipped`` least. It spoils the tile.

    The least of every 32nd entry is kept, so a pick reads 32 of those and one such stride.
    """
    width = tile.shape[1]
    least = np.empty(_RUN, tile.dtype)
    for row in range(tile.shape[0]):
        line = tile[row]
        least[:] = np.inf
        for first in range(0, width - _RUN + 1, _RUN):
            for lane in range(_RUN):
                entry = line[np.uint64(first + lane)]
                least[lane] = entry if entry < least[lane] else least[lane]
        for column in range(width - width % _RUN, width):
            least[column % _RUN] = min(least[column % _RUN], line[column])
        for rank in range(skipped + out.shape[1]):
            lane = _least_at(least, 0, 1)
            column = _least_at(line, lane, _RUN)
            line[column] = np.inf
            least[lane] = line[_least_at(line, lane, _RUN)]
            if rank >= skipped:
                out[row, rank - skipped] = column


@portable
def _least_at(values: np.ndarray, first: int, step: int) -> int:
    best, least = first, values[first]
    for place in range(first + step, values.size, step):
        value = values[np.uint64(place)]
        best, least = (place, value) if value < least else (best, least)
    return best


@kernel
def partners(rows: np.ndarray, chosen: Indices) -> np.ndarray:
    """(−2x, 1, ‖x‖²) from (x, ‖x‖², 1). One's product with the other is a squared distance."""
    out = np.empty((chosen.size, rows.shape[1]), rows.dtype)
    for place in range(chosen.size):
        row, partner = rows[chosen[place]], out[place]
        for column in range(row.size):
            partner[column] = -(row[column] + row[column])
        partner[-2], partner[-1] = row[-1], row[-2]
    return out


@kernel
def subtract_products(tile: np.ndarray, visitors: Indices, left: int, rows: Rows) -> None:
    """Take twice the product of each pair of sparse rows from a tile, by hashing the hosts'."""
    starts, columns, values = rows
    base, entries = starts[left], starts[left + tile.shape[1]] - starts[left]
    mask = 1
    while mask < 4 * entries:
        mask = 2 * mask + 1
    heads = np.full(mask + 1, -1, np.int32)
    following, hosts = np.empty(entries, np.int32), np.empty(entries, np.int32)
    for host in range(tile.shape[1]):
        for entry in range(starts[left + host] - base, starts[left + host + 1] - base):
            bucket = columns[base + entry] & mask
            following[entry], hosts[entry], heads[bucket] = heads[bucket], host, entry
    for row in range(visitors.size):
        for own in range(starts[visitors[row]], starts[visitors[row] + 1]):
            entry = heads[columns[own] & mask]
            while entry >= 0:
                if columns[base + entry] == columns[own]:
                    tile[row, hosts[entry]] -= 2 * values[own] * values[base + entry]
                entry = following[entry]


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
