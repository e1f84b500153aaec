"""One condition on one column: in pandas' words, in plain words, and applied to a table."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from gwsolve.tables.features import as_frame, ordered_values

#: Plain words name this many levels, and count the others.
_NAMED_LEVELS = 4

#: A time of day is the duration since midnight.
Holding = Literal["numbers", "dates", "durations"]


@dataclass(frozen=True)
class Range:
    """``low < value ≤ high``, with times in seconds. It is empty where ``low`` is infinite."""

    name: str
    low: float
    high: float
    has_gaps: bool
    holding: Holding
    #: Whether ``high`` is the only value in the range that the table had.
    is_single: bool = False

    def holds(self, column: pd.Series) -> np.ndarray:
        values = np.full(len(column), np.nan) if column.isna().all() else ordered_values(column)
        if values is None:
            raise ValueError(f"column {self.name!r} must hold {self.holding}, as it did")
        return np.where(
            np.isnan(values), self.has_gaps, (self.low < values) & (values <= self.high)
        )

    def describe(self) -> str:
        if self.low == np.inf:
            return f"{self.name} is missing"
        ends = [(">", self.low), ("<=", self.high)]
        parts = [
            f"{self.name} {sign} {self._literal(end)}" for sign, end in ends if np.isfinite(end)
        ]
        text = " and ".join(parts) or f"{self.name} is not missing"
        return f"({text} or {self.name} is missing)" if self.has_gaps else text

    def in_words(self) -> str:
        if self.low == np.inf:
            return f"{self.name} is missing"
        if self.is_single:
            return f"{self.name} is {self._plain(self.high)}{' or missing' * self.has_gaps}"
        words = ("after", "no later than") if self.holding == "dates" else ("above", "at most")
        ends = zip(words, (self.low, self.high), strict=True)
        text = " but ".join(f"{word} {self._plain(end)}" for word, end in ends if np.isfinite(end))
        return f"{self.name} is {text or 'not missing'}{' or missing' * self.has_gaps}"

    def _literal(self, value: float) -> str:
        is_number = self.holding == "numbers"
        return repr(value).removesuffix(".0") if is_number else repr(self._plain(value))

    def _plain(self, value: float) -> str:
        if self.holding == "durations":
            return str(pd.Timedelta(seconds=value)).removeprefix("0 days ")
        if self.holding == "dates":
            return str(pd.Timestamp(round(value), unit="s")).removesuffix(" 00:00:00")
        # Years take no separator.
        return f"{value:,}".removesuffix(".0") if abs(value) >= 10_000 else self._literal(value)


@dataclass(frozen=True)
class Levels:
    """One of ``levels`` or, if ``is_negated``, none of them. ``None`` is a gap."""

    name: str
    levels: tuple[Any, ...]
    is_negated: bool

    def holds(self, column: pd.Series) -> np.ndarray:
        codes, found = pd.factorize(column.astype(str).where(column.notna()))
        wanted = {_spelling(level) for level in self.levels}
        is_named = np.array([_spelling(level) in wanted for level in [*found, None]])
        return np.asarray(is_named[codes] != self.is_negated)

    def describe(self) -> str:
        shown = sorted("missing" if level is None else repr(level) for level in self.levels)
        if shown == ["missing"]:
            return f"{self.name} is {'not ' * self.is_negated}missing"
        if len(shown) == 1:
            return f"{self.name} {'!=' if self.is_negated else '=='} {shown[0]}"
        return f"{self.name} {'not ' * self.is_negated}in [{', '.join(shown)}]"

    def in_words(self) -> str:
        shown = ["missing" if level is None else f"“{level}”" for level in self.levels]
        if len(shown) > _NAMED_LEVELS + 1:
            shown[_NAMED_LEVELS:] = [f"{len(shown) - _NAMED_LEVELS} others"]
        return f"{self.name} is {'not ' * self.is_negated}{listed(shown, 'or')}"


Condition = Range | Levels


@dataclass(frozen=True)
class AllOf:
    """Selects the rows of a table that meet every condition."""

    conditions: tuple[Condition, ...]

    def select(self, data: Any) -> np.ndarray:
        names = [condition.name for condition in self.conditions]
        if sparse.issparse(data):
            known = [int(name[1:]) for name in names if name[:1] == "x" and name[1:].isdigit()]
            frame = dense_columns(sparse.csr_array(data), [j for j in known if j < data.shape[1]])
        else:
            frame = as_frame(data)
        if missing := [name for name in names if name not in frame]:
            raise ValueError(f"X has no column {missing[0]!r}, which this region needs")
        return np.all([each.holds(frame[each.name]) for each in self.conditions], axis=0)


def dense_columns(matrix: sparse.csr_array, positions: Any) -> pd.DataFrame:
    """A few columns of a sparse matrix, under the names that an array's would have."""
    positions = np.asarray(positions, np.intp)
    return pd.DataFrame(matrix[:, positions].toarray(), columns=[f"x{j}" for j in positions])


def listed(items: list[str], joiner: str = "and") -> str:
    return f" {joiner} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _spelling(level: Any) -> str | None:
    """A column of whole numbers turns into floats when it gains a gap."""
    return None if level is None else str(level).removesuffix(".0")
