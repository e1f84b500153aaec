"""Weighted order statistics in linear time."""

from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.kernels import ranks
from gwsolve.kernels.ranks import Cut, cut_at
from gwsolve.kernels.threads import over_blocks, sum_over_blocks

#: Up to this many values are simply sorted.
SORTED_SIZE = 8192
#: Where a larger input is sampled. Steps of the golden ratio follow no period in the data.
_SAMPLE_POINTS = np.arange(2048) * 0.6180339887498949 % 1
#: The cut is sought this many sampled values either way: three standard errors at the median.
_BRACKET_REACH = 70


def cut_from_top(values: Floats, mass: Floats, amount: float) -> Cut:
    """The largest value with at least ``amount`` of mass at or above it, else the smallest."""
    values, mass, above = _ranked(values, mass, amount, amount)
    position = min(int(np.searchsorted(np.cumsum(mass), amount - above)), values.size - 1)
    cut = cut_at(values, mass, float(values[position]))
    return cut._replace(above=above + cut.above)


def quantile(values: Floats, mass: Floats, level: float, width: float) -> float:
    """The mean of the quantile function over a window of ``width``.

    With ``width = Σ mass²`` this is NumPy's default quantile for equal masses, and it changes
    continuously with them.
    """
    start = (1 - level) * (1 - width)
    values, mass, above = _ranked(values, mass, start, start + width)
    return ranks.window_mean(values, mass, above - start, width)


class _Band(NamedTuple):
    """The values strictly between ``low`` and ``high`` or, for a tie, equal to both."""

    low: float
    high: float
    is_tie: bool = False


def _bands(low: float, high: float) -> list[_Band]:
    """From the top down, as `ranks.tally` weighs them."""
    on_high, on_low = _Band(high, high, is_tie=True), _Band(low, low, is_tie=True)
    return [_Band(high, np.inf), on_high, _Band(low, high), on_low, _Band(-np.inf, low)]


def _ranked(
    values: Floats, mass: Floats, start: float, stop: float
) -> tuple[Floats, Floats, float]:
    """Falling values that cover the mass from ``start`` to ``stop``, and the mass above them."""
    above, size = 0.0, np.inf
    while SORTED_SIZE < values.size < size:
        size = values.size
        low, high = _bracket(values, mass, start - above)
        masses = np.array(sum_over_blocks(ranks.tally, size, values, mass, low, high))
        filled = np.flatnonzero(masses)
        reached = np.searchsorted(above + np.cumsum(masses[filled]), [start, stop])
        first, last = filled[np.minimum(reached, filled.size - 1)]
        bands = _bands(low, high)
        parts = over_blocks(ranks.between, size, values, mass, bands[last].low, bands[first].high)
        # Values on an end of the range are all equal, so one stands for them.
        parts += [
            (np.array([bands[end].low]), masses[[end]])
            for end in sorted({first, last})
            if bands[end].is_tie
        ]
        values, mass = (np.concatenate(field) for field in zip(*parts, strict=True))
        above += float(masses[:first].sum())
    order = values.argsort()[::-1]
    return values[order], mass[order], above


def _bracket(values: Floats, mass: Floats, amount: float) -> tuple[float, float]:
    """Two values that probably enclose the cut, judged from a sample."""
    sample = (_SAMPLE_POINTS * values.size).astype(np.intp)
    sample = sample[np.argsort(values[sample])[::-1]]
    centre = np.searchsorted(np.cumsum(mass[sample]), amount * sample.size / values.size)
    high, low = np.clip(centre + np.array([-_BRACKET_REACH, _BRACKET_REACH]), 0, sample.size - 1)
    return float(values[sample[low]]), float(values[sample[high]])
