"""Columns cut into bins, and sets of bins turned into conditions."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from gwsolve.arguments.arrays import Floats
from gwsolve.stress.regions.conditions import Holding, Levels, Range
from gwsolve.tables.features import level_codes, ordered_values

_BINS, _QUANTILE_ROWS = 200, 200_000
#: Times are cut at a round number of days or hours, if they span enough of them.
_TIME_UNITS, _UNITS_A_SPAN = (86_400, 3600), 10
_HOLDINGS: dict[str, Holding] = {
    "date": "dates",
    "datetime": "dates",
    "datetime64": "dates",
    "timedelta64": "durations",
}
#: A level with fewer rows could not be both found on some and confirmed on others.
_ROWS_A_LEVEL = 3


@dataclass(frozen=True, eq=False)
class OrderedColumn:
    """Bin ``b`` holds ``edges[b − 1] < value ≤ edges[b]``. The last bin holds the gaps."""

    name: str
    codes: np.ndarray
    edges: Floats
    holding: Holding
    least: float

    @property
    def n_bins(self) -> int:
        return self.edges.size + 2

    def condition(self, allowed: np.ndarray) -> Range:
        """For adjacent bins, and perhaps the gaps."""
        bins, ends = np.flatnonzero(allowed[:-1]), [-np.inf, *self.edges.tolist(), np.inf]
        low, high = (ends[bins[0]], ends[bins[-1] + 1]) if bins.size else (np.inf, np.inf)
        has_gaps = bool(allowed[-1] and (self.codes == self.n_bins - 1).any())
        return Range(self.name, low, high, has_gaps, self.holding, high == self.least < np.inf)


@dataclass(frozen=True, eq=False)
class LabelColumn:
    """A bin for each level, commonest first, and a last one for those of a row or two."""

    name: str
    codes: np.ndarray
    levels: list[Any]

    @property
    def n_bins(self) -> int:
        return len(self.levels) + 1

    def condition(self, allowed: np.ndarray) -> Levels:
        has_rest = bool((self.codes == len(self.levels)).any())
        is_negated = bool(allowed[-1] if has_rest else 2 * allowed[:-1].sum() > len(self.levels))
        named = np.flatnonzero(allowed[:-1] != is_negated)
        return Levels(self.name, tuple(_plain(self.levels[code]) for code in named), is_negated)


Column = OrderedColumn | LabelColumn


def binned(column: pd.Series) -> Column:
    name, values = str(column.name), ordered_values(column)
    if values is None:
        codes, levels = level_codes(column, len(column))
        count = int(np.count_nonzero(np.bincount(codes) >= _ROWS_A_LEVEL))
        codes = np.minimum(codes, count).astype(np.min_scalar_type(count))
        return LabelColumn(name, codes, levels[:count])
    holding = _HOLDINGS.get(pd.api.types.infer_dtype(column, skipna=True), "numbers")
    edges = _round_edges(values[~np.isnan(values)], holding)
    least = float(values.min(where=~np.isnan(values), initial=np.inf))
    codes = np.where(np.isnan(values), edges.size + 1, np.searchsorted(edges, values))
    return OrderedColumn(name, codes.astype(np.uint8), edges, holding, least)


def _plain(level: Any) -> Any:
    return None if pd.isna(level) else level.item() if isinstance(level, np.generic) else level


def _round_edges(values: Floats, holding: Holding) -> Floats:
    """Cuts at quantiles, each moved to the roundest number before the next value up."""
    sample = np.sort(values[:: 1 + values.size // _QUANTILE_ROWS])
    distinct = np.unique(sample)
    if distinct.size > _BINS:
        distinct = np.unique(sample[np.linspace(0, sample.size - 1, _BINS).astype(int)])
    span = np.ptp(distinct) if distinct.size and holding != "numbers" else 0
    unit = next((unit for unit in _TIME_UNITS if span > _UNITS_A_SPAN * unit), 1)
    edges = [_roundest(low / unit, high / unit) for low, high in pairwise(distinct)]
    return np.unique(np.round(np.array(edges) * unit) if unit > 1 or holding == "dates" else edges)


def _roundest(low: float, high: float) -> float:
    """The number in [low, high) with the fewest digits."""
    largest = int(np.log10(max(abs(low), abs(high)))) + 1
    for digits in range(-largest, 17 - largest):
        for guess in (round(float(low), digits), round(float(low) + 10.0**-digits / 2, digits)):
            if low <= guess < high:
                return guess + 0.0
    return float(low)
