"""Passes before and after a sort."""

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.formulas import span
from gwsolve.kernels.jit import kernel
from gwsolve.kernels.simd.lanes import larger

_SIGN = -(2**63)


@kernel
def pack_keys(start: int, stop: int, bits: Indices, mask: int, keys: Indices) -> None:
    """From the ``bits`` of floats, those of their negatives, with each position under ``mask``."""
    for i in span(start, stop):
        keys[i] = (bits[i] ^ _SIGN) & ~mask | i


@kernel
def look_up(start: int, stop: int, keys: Indices, mask: int, values: Floats, out: Floats) -> None:
    for i in span(start, stop):
        out[i] = values[keys[i] & mask]


@kernel
def share_ranks(
    start: int,
    stop: int,
    order: Indices,
    ranked: Floats,
    mass: Floats,
    heights: Floats,
    out: Floats,
) -> tuple[float, float]:
    """Give each rank the rise to its next height. Returns ⟨ranked, p⟩ and Σ p²/mass.

    Ties share their rise by mass, and belong to the chunk in which they start.
    """
    first, mean, squares = start, 0.0, 0.0
    while 0 < first < stop and ranked[first] == ranked[first - 1]:
        first += 1
    while first < stop:
        last, tied = first + 1, mass[first]
        while last < order.size and ranked[last] == ranked[first]:
            last, tied = last + 1, tied + mass[last]
        rise = larger(heights[last] - heights[first], 0.0)
        for rank in span(first, last):
            out[order[rank]] = rise * (mass[rank] / tied)
        first, mean, squares = last, mean + rise * ranked[first], squares + rise * (rise / tied)
    return mean, squares
