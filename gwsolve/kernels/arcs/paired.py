"""Explicit steps of the flow with entropy, on each node's potential and mass side by side."""

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.arcs.rows import Row, full_row_at, own, row_at, slices_at, split_depths
from gwsolve.kernels.formulas import LIGHTEST, Sums, exchange_term, formula, transported
from gwsolve.kernels.jit import gather_kernel
from gwsolve.kernels.simd.elementary import log_of
from gwsolve.kernels.simd.lanes import WIDTH, Lanes, each, largest_of, smaller, store
from gwsolve.kernels.simd.pairs import load_pairs, pick_pairs, store_pairs

#: The largest p/q whose logarithm is taken. Only a base weight near underflow allows more.
_HEAVIEST = 1e307


@formula
def _potential(
    first: int, stop: int, losses: Floats, mass: Floats, base: Floats, entropy: float
) -> Lanes:
    """`formulas.entropic_potential`, in lanes."""
    ratio = max(own(mass, first, stop) / own(base, first, stop), LIGHTEST)
    return own(losses, first, stop) - entropy * log_of(smaller(ratio, _HEAVIEST))


@gather_kernel
def potentials(
    start: int, stop: int, losses: Floats, mass: Floats, base: Floats, entropy: float, out: Floats
) -> None:
    for first in range(max(start, 0), stop, WIDTH):
        store(out, first, stop, _potential(first, stop, losses, mass, base, entropy))


@gather_kernel
def pair_up(
    start: int, stop: int, losses: Floats, mass: Floats, base: Floats, entropy: float, pairs: Floats
) -> None:
    """``pairs`` has room for spare lanes, which repeat the last node."""
    for first in range(max(start, 0), stop, WIDTH):
        potential = _potential(first, stop, losses, mass, base, entropy)
        store_pairs(pairs, first, potential, own(mass, first, stop))


@gather_kernel
def transport(
    start: int,
    stop: int,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    pairs: Floats,
    dt: float,
    anchor: Floats,
    keep: float,
    out: Floats,
) -> float:
    """out = keep·anchor + (1 − keep)·(p + dt·(net inflow)). Returns the largest rate."""
    fastest = each(0.0)
    for first in range(max(start, 0), stop, WIDTH):
        slices, (here, held) = slices_at(first, stop, offsets), load_pairs(pairs, first)
        sums: Sums = (each(0.0), each(0.0))
        full, ragged = split_depths(slices)
        for depth in full:
            sums = _exchange(sums, full_row_at(slices, depth, weights), indices, pairs, here)
        for depth in ragged:
            sums = _exchange(sums, row_at(slices, depth, weights), indices, pairs, here)
        kept = own(anchor, first, stop) if keep else held
        store(out, first, stop, transported(sums, held, 1 - keep, (1 - keep) * dt, kept, keep))
        fastest = max(fastest, sums[1])
    return largest_of(fastest)


@formula
def _exchange(sums: Sums, row: Row, indices: Indices, pairs: Floats, here: Lanes) -> Sums:
    there, mass = pick_pairs(pairs, indices, row.low, row.high)
    return exchange_term(sums, row.weight, there - here, mass)
