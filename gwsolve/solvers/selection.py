"""Weighted order statistics in linear time."""

from typing import NamedTuple

import numpy as np

from gwsolve.arrays import Floats
from gwsolve.kernels import ranks
from gwsolve.kernels.threads import over_chunks, sum_over_chunks

#: Up to this many values are simply sorted; a larger input is sampled this many times.
_SAMPLE = 8192


class Cut(NamedTuple):
    """A threshold, with the mass strictly above it and the mass exactly on it."""

    value: float
    above: float
    tied: float

    def split(self, values: Floats, mass: Floats, above: float, tied: float, below: float) -> Floats:
        """``mass``, times a factor for each side of the threshold."""
        out = np.empty(values.size)
        over_chunks(ranks.split, values.size, values, mass, self.value, above, tied, below, out)
        return out


def cut_at(values: Floats, mass: Floats, value: float) -> Cut:
    return Cut(value, *sum_over_chunks(ranks.tally, values.size, values, mass, value, value)[:2])


def cut_from_top(values: Floats, mass: Floats, amount: float) -> Cut:
    """The largest value with at least ``amount`` of mass at or above it, else the smallest."""
    above = 0.0
    while values.size > _SAMPLE:
        low, high = _bracket(values, mass, amount - above)
        over, at_high, between, at_low, under = sum_over_chunks(
            ranks.tally, values.size, values, mass, low, high
        )
        if over > 0 and above + over >= amount:
            low, high = high, np.inf
        elif above + over + at_high >= amount or between + at_low + under == 0:
            return Cut(high, above + over, at_high)
        elif above + over + at_high + between >= amount:
            above += over + at_high
        elif at_low > 0 and (above + over + at_high + between + at_low >= amount or under == 0):
            return Cut(low, above + over + at_high + between, at_low)
        else:
            above += over + at_high + between + at_low
            low, high = -np.inf, low
        parts = over_chunks(ranks.between, values.size, values, mass, low, high)
        values, mass = (np.concatenate(field) for field in zip(*parts, strict=True))
    order = np.argsort(values)[::-1]
    position = np.searchsorted(np.cumsum(mass[order]), amount - above)
    value = values[order[min(position, values.size - 1)]]
    cut = cut_at(values, mass, float(value))
    return cut._replace(above=above + cut.above)


def _bracket(values: Floats, mass: Floats, amount: float) -> tuple[float, float]:
    """Two values that probably enclose the cut, judged from a sample."""
    sample = np.random.default_rng(0).integers(values.size, size=_SAMPLE // 2)
    sample = sample[np.argsort(values[sample])[::-1]]
    running = np.cumsum(mass[sample])
    centre = np.searchsorted(running, amount * (running[-1] / mass.sum()))
    high, low = np.clip(centre + np.array([-100, 100]), 0, sample.size - 1)
    return float(values[sample[low]]), float(values[sample[high]])


def quantile(values: Floats, mass: Floats, level: float, width: float) -> float:
    """The mean of the quantile function over a window of ``width``.

    With ``width = Σ mass²`` this is NumPy's default quantile for equal masses, and it changes
    continuously with them (Akinshin, 2023).
    """
    start = (1 - level) * (1 - width)
    cut = cut_from_top(values, mass, start + width / 2)
    stop = start + width
    if cut.above <= start + 1e-9 * width and cut.above + cut.tied >= stop - 1e-9 * width:
        return cut.value
    high = cut if cut.above <= start else cut_from_top(values, mass, start)
    low = cut if cut.above + cut.tied >= stop else cut_from_top(values, mass, stop)
    parts = over_chunks(ranks.between, values.size, values, mass, low.value, high.value)
    inside = sum(float(((part - low.value) * weights).sum()) for part, weights in parts)
    top = max(high.above + high.tied - start, 0.0) * (high.value - low.value)
    return min(low.value + (inside + top) / width, high.value)
