"""Columns cut into bins, and sets of bins put into words."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from gwsolve.arguments.arrays import Floats
from gwsolve.tables.features import level_codes, ordered_values

_BINS, _LEVELS = 200, 60
_DAY = 86_400


@dataclass(frozen=True, eq=False)
class OrderedColumn:
    """Bin ``b`` holds ``edges[b − 1] < value ≤ edges[b]``. The last bin holds the gaps."""

    name: str
    codes: np.ndarray
    values: Floats
    edges: Floats
    is_date: bool

    @property
    def n_bins(self) -> int:
        return self.edges.size + 2

    def describe(self, allowed: np.ndarray) -> str:
        bins, has_gaps = np.flatnonzero(allowed[:-1]), bool(np.isnan(self.values).any())
        if not bins.size:
            return f"{self.name} is missing"
        parts = [f"{self.name} > {self.show(self.edges[bins[0] - 1])}"] if bins[0] else []
        if bins[-1] < self.edges.size:
            parts.append(f"{self.name} <= {self.show(self.edges[bins[-1]])}")
        text = " and ".join(parts) or f"{self.name} is not missing"
        return f"({text} or {self.name} is missing)" if allowed[-1] and has_gaps else text

    def show(self, value: float) -> str:
        if self.is_date:
            return repr(str(pd.Timestamp(round(value), unit="s")).removesuffix(" 00:00:00"))
        return repr(float(value)).removesuffix(".0")


@dataclass(frozen=True, eq=False)
class LabelColumn:
    """One bin for each frequent level, and a last one for the rest."""

    name: str
    codes: np.ndarray
    levels: list[Any]

    @property
    def n_bins(self) -> int:
        return len(self.levels) + 1

    def describe(self, allowed: np.ndarray) -> str:
        has_rest = bool((self.codes == len(self.levels)).any())
        is_negated = bool(allowed[-1] if has_rest else 2 * allowed[:-1].sum() > len(self.levels))
        named = [self.levels[code] for code in np.flatnonzero(allowed[:-1] != is_negated)]
        shown = sorted("missing" if pd.isna(level) else _literal(level) for level in named)
        if shown == ["missing"]:
            return f"{self.name} is {'not ' * is_negated}missing"
        if len(shown) == 1:
            return f"{self.name} {'!=' if is_negated else '=='} {shown[0]}"
        return f"{self.name} {'not ' * is_negated}in [{', '.join(shown)}]"


Column = OrderedColumn | LabelColumn


def binned(column: pd.Series) -> Column:
    name, values = str(column.name), ordered_values(column)
    if values is None:
        codes, levels = level_codes(column, _LEVELS)
        return LabelColumn(name, codes.astype(np.uint8), levels)
    is_date = pd.api.types.infer_dtype(column, skipna=True) in ("date", "datetime", "datetime64")
    edges = _round_edges(values[~np.isnan(values)], is_date)
    codes = np.where(np.isnan(values), edges.size + 1, np.searchsorted(edges, values))
    return OrderedColumn(name, codes.astype(np.uint8), values, edges, is_date)


def _round_edges(values: Floats, is_date: bool) -> Floats:
    """Cuts at quantiles, each moved to the roundest number before the next value up."""
    sample = np.sort(values[:: 1 + values.size // 200_000])
    distinct = np.unique(sample)
    if distinct.size > _BINS:
        distinct = np.unique(sample[np.linspace(0, sample.size - 1, _BINS).astype(int)])
    unit = _DAY if is_date and np.ptp(distinct) > 30 * _DAY else 1
    edges = [_roundest(low / unit, high / unit) for low, high in pairwise(distinct)]
    return np.unique(np.round(np.array(edges) * unit) if is_date else edges)


def _roundest(low: float, high: float) -> float:
    """The number in [low, high) with the fewest digits."""
    largest = int(np.log10(max(abs(low), abs(high)))) + 1
    for digits in range(-largest, 17 - largest):
        for guess in (round(float(low), digits), round(float(low) + 10.0**-digits / 2, digits)):
            if low <= guess < high:
                return guess + 0.0
    return float(low)


def _literal(level: Any) -> str:
    return repr(level.item() if isinstance(level, np.generic) else level)
