"""The arcs of eight nodes at once: two slices side by side, read a row at a time."""

from typing import NamedTuple

from numba import int64

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.formulas import LANES, Sums, formula, hamiltonian_term
from gwsolve.kernels.simd.lanes import Lanes, each, halves, load, load_halves, pick_halves, where


class Slices(NamedTuple):
    """Where the two slices start, and how many arcs each holds."""

    low: int
    high: int
    low_size: int
    high_size: int


class Row(NamedTuple):
    """Where each slice's arcs are, and their conductances, which are 0 past a slice's end."""

    low: int
    high: int
    weight: Lanes


@formula
def slices_at(first: int, stop: int, offsets: Indices) -> Slices:
    low, high = int64(offsets[first // LANES]), int64(offsets[first // LANES + 1])
    end = int64(offsets[first // LANES + 2]) if first + LANES < stop else high
    return Slices(low + first % LANES, high, high - low, end - high)


@formula
def depths(slices: Slices) -> range:
    return range(0, max(slices.low_size, slices.high_size), LANES)


@formula
def row_at(slices: Slices, depth: int, weights: Floats | None) -> Row:
    # The shorter slice reads the other's arcs, which are known to exist.
    low = (slices.low if depth < slices.low_size else slices.high) + depth
    high = (slices.high if depth < slices.high_size else slices.low) + depth
    is_inside = halves(float(slices.low_size), float(slices.high_size)) > float(depth)
    weight = each(1.0) if weights is None else load_halves(weights, low, high)
    return Row(low, high, where(is_inside, weight, 0.0))


@formula
def split_depths(slices: Slices) -> tuple[range, range]:
    """The depths that both slices reach, where `full_row_at` is cheaper; and the rest."""
    shared = min(slices.low_size, slices.high_size)
    return range(0, shared, LANES), range(shared, max(slices.low_size, slices.high_size), LANES)


@formula
def full_row_at(slices: Slices, depth: int, weights: Floats | None) -> Row:
    low, high = slices.low + depth, slices.high + depth
    return Row(low, high, each(1.0) if weights is None else load_halves(weights, low, high))


@formula
def across(values: Floats, indices: Indices, row: Row) -> Lanes:
    """The values at the far ends of a row's arcs."""
    return pick_halves(values, indices, row.low, row.high)


@formula
def own(values: Floats, first: int, stop: int) -> Lanes:
    """The nodes' own values. Spare lanes have arcs to the last node, so they repeat its value."""
    return load(values, first, stop, values[stop - 1])


@formula
def hamiltonian_in_lanes(
    first: int,
    stop: int,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
) -> Sums:
    slices, here = slices_at(first, stop, offsets), own(potential, first, stop)
    sums: Sums = (each(0.0), each(0.0))
    for depth in depths(slices):
        row = row_at(slices, depth, weights)
        sums = hamiltonian_term(sums, row.weight, across(potential, indices, row) - here, 0.0)
    return sums
