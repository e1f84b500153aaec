"""A table's cells as they were written, and their values by column name."""

import difflib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from gwsolve.arguments.arrays import Floats
from gwsolve.runtime.caching import cached_property
from gwsolve.tables.cells import CellError, Conventions, as_text, folded, is_numeric, read_labels
from gwsolve.tables.dates import are_dates, compact_dates, read_dates
from gwsolve.tables.features import MAX_LEVELS
from gwsolve.tables.numerals import Numerals, plain_numbers
from gwsolve.tables.totals import REMEDY, find_total, suspected_totals

#: So many cells, spread over a column, show what it holds and how it is spelt.
_EVIDENCE_CELLS = 2000
#: Spellings that are not read, but that no label or identifier has: a measurement with something
#: around it (but not a code such as E11.9), and a date with a foreign month or an unknown zone.
_UNREAD_SPELLINGS = {
    "a number": re.compile(r"[^\d@/]*\b\d[\d,]*[.,]\d+[^\d@/.]{0,12}|[<>~≈≤≥]=? ?\d+"),
    "a date": re.compile(
        r"(\w+,? )?\d\d?[-. ]+(de )?[^\W\d]{3,}[-., ]+(de )?(19|20)\d\d\b.{0,20}"
        r"|.{0,12}(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([ T]\d.{0,40})?"
    ),
}


@dataclass(eq=False)
class Table:
    """``cells`` is indexed by each row's place in the file, which ``place`` names.

    ``merged`` records, for each column read so far, the labels taken for another spelling.
    """

    cells: pd.DataFrame
    header: list[str]
    place: str
    separator: str = ","
    conventions: Conventions = field(default_factory=Conventions)
    merged: dict[str, dict[str, str]] = field(default_factory=dict)

    @cached_property
    def names(self) -> list[str]:
        """The header without outer spaces. A blank or repeated name gets its column's number."""
        return list(self._positions)

    @cached_property
    def _positions(self) -> dict[str, int]:
        positions: dict[str, int] = {}
        for position, name in enumerate(map(str.strip, self.header)):
            while not name or name in positions:
                name = f"{name} (column {position + 1})".strip()
            positions[name] = position
        return positions

    def find(self, name: str) -> str:
        """The column that a user means, whatever the letter case."""
        wanted = name.strip()
        pairs = list(zip(self.names, map(str.strip, self.header), strict=True))
        matches = [found for found, written in pairs if wanted in (found, written)] or [
            found for found, written in pairs if folded(written) == folded(wanted)
        ]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise ValueError(f"{len(matches)} columns are called {wanted!r}; rename all but one")
        known = {folded(found): found for found in self.names}
        nearest = difflib.get_close_matches(folded(wanted), known, n=1, cutoff=0.5)
        listed = ", ".join(self.names[:20]) + (", …" if len(self.names) > 20 else "")
        hint = f"did you mean {known[nearest[0]]!r}?" if nearest else f"the columns are {listed}"
        raise ValueError(f"there is no column {wanted!r}; {hint}")

    def has(self, name: str) -> bool:
        return folded(name) in map(folded, self.names)

    def frame(self, names: Sequence[str], categorical: Collection[str] = ()) -> pd.DataFrame:
        """The columns as features, in which whole numbers such as 20240301 are dates too."""
        remedy = ", or use --ignore or --categorical"
        columns = {name: self._values(name, name in categorical, remedy) for name in names}
        for name, values in columns.items():
            if values.dtype == np.float64 and (dates := compact_dates(values)) is not None:
                columns[name] = dates
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self.cells)))

    def column(self, name: str, categorical: bool = False) -> pd.Series:
        """Numbers, dates or text, with missing values where cells are empty."""
        values = self._values(name, categorical, ", or use --categorical if these are labels")
        return pd.Series(values, self.cells.index, name=name)

    def stored(self, name: str) -> pd.Series:
        """A column's cells as the file holds them: text, unless the format has types."""
        return self.cells.iloc[:, self._positions[name]]

    def text(self, name: str) -> list[str]:
        """A column's cells as they were written, never retyped. A gap is empty."""
        return as_text(self.stored(name)).tolist()

    def numbers(self, name: str) -> Floats:
        """A column that must hold a finite number in every row."""
        column = self._checked(name, pd.Series(self._values(name, categorical=False, remedy="")))
        if not types.is_numeric_dtype(column):
            truth = column.astype(str).str.lower()
            if truth.isin(["true", "false"]).all():
                return (truth == "true").to_numpy(np.float64)
            is_number = Numerals(as_text(self.stored(name))).where(lambda shape: shape.marks)
            cause = "is not a number; correct it, or choose another column"
            raise self._fault(name, int(is_number.argmin()), cause)
        return column.to_numpy(np.float64)

    def complete(self, name: str, categorical: bool = False) -> pd.Series:
        """A column that must have a value in every row, and none that is a total of others."""
        return self._checked(name, self.column(name, categorical))

    def _checked(self, name: str, column: pd.Series) -> pd.Series:
        cause = "is missing or not finite; fill it in or drop the row"
        self.require(name, column.notna().to_numpy(bool), cause)
        if types.is_numeric_dtype(column):
            values = column.to_numpy(np.float64)
            self.require(name, np.isfinite(values), cause)
            if total := find_total(values, self._suspected_totals):
                position, kind = total
                raise self._fault(name, position, f"is the {kind} of other rows; {REMEDY}")
        return column

    def require(self, name: str, valid: np.ndarray, cause: str) -> None:
        """Raise for the first row that is not ``valid``."""
        if not valid.all():
            raise self._fault(name, int(np.argmin(valid)), cause)

    @cached_property
    def _suspected_totals(self) -> list[tuple[str, np.ndarray]]:
        return list(suspected_totals(self.cells))

    def _values(self, name: str, categorical: bool, remedy: str) -> Any:
        """``remedy`` ends the message about a cell that is unlike the rest."""
        cells = self.stored(name)
        if isinstance(cells.dtype, pd.CategoricalDtype) and _is_text(cells.cat.categories):
            categorical = True
        elif not types.is_string_dtype(cells.dtype):
            return (cells.astype("category") if categorical else cells).array
        if not categorical and (stored := _stored_numbers(cells)) is not None:
            return stored
        text = as_text(cells)
        try:
            if not categorical and (values := self._measurements(text)) is not None:
                return values
        except CellError as error:
            cause = error.cause + (remedy if error.is_odd else "")
            raise self._fault(name, error.position, cause) from None
        labels, self.merged[name] = read_labels(text, self.conventions.keep_case)
        return labels

    def _measurements(self, text: np.ndarray) -> np.ndarray | None:
        """The cells as numbers or dates, or ``None`` if they are labels."""
        if self.conventions.decimal != "," and (plain := plain_numbers(text)) is not None:
            return plain
        sample = _evidence(text)
        numerals = Numerals(sample)
        if numerals.is_numeric and sample is not text:
            numerals = Numerals(text)
            sample = sample if numerals.is_numeric else text
        # "5 March" has the shape of "5 kg".
        if numerals.is_numeric and not (numerals.count(lambda s: s.unit) and are_dates(sample)):
            mark = self.conventions.decimal or numerals.evident_mark
            if not mark and numerals.count(lambda shape: shape.either):
                mark = self._usual_mark or numerals.assumed_mark(self.separator)
            return numerals.values(mark or ".")
        if are_dates(sample):
            return read_dates(text, self.conventions.date_order)
        _refuse_unread_spelling(text, sample)
        return None

    @cached_property
    def _usual_mark(self) -> str | None:
        """The decimal mark of the columns that leave no doubt, if they agree."""
        written = (cells for cells in map(self.stored, self.names) if _is_text(cells))
        columns = (Numerals(_evidence(as_text(cells))) for cells in written)
        marks = {column.evident_mark for column in columns if column.is_numeric} - {None}
        return marks.pop() if len(marks) == 1 else None

    def _fault(self, name: str, position: int, cause: str) -> ValueError:
        value = as_text(self.stored(name).iloc[[position]])[0]
        shown = repr(value[:60]) if value.strip() else "the value"
        row = self.cells.index[position]
        return ValueError(f"column {name!r}, {self.place} {row}: {shown} {cause}")


def _is_text(cells: pd.Series | pd.Index) -> bool:
    return bool(types.infer_dtype(cells, skipna=False) == "string")


def _stored_numbers(cells: pd.Series) -> Floats | None:
    """The column, if the file stores it as numbers, which no decimal mark can put in doubt."""
    if _is_text(cells):
        return None
    filled = cells.where(as_text(cells) != "")
    return filled.to_numpy(np.float64, na_value=np.nan) if is_numeric(filled) else None


def _evidence(text: np.ndarray) -> np.ndarray:
    if text.size <= _EVIDENCE_CELLS:
        return text
    # At random, because an even stride could meet only one phase of rows that repeat in a cycle.
    return text[np.random.default_rng(0).integers(text.size, size=_EVIDENCE_CELLS)]


def _refuse_unread_spelling(text: np.ndarray, sample: np.ndarray) -> None:
    """As labels, so many values would be dropped as identifiers or lumped together."""
    distinct = set(map(str.strip, sample))
    for kind, pattern in _UNREAD_SPELLINGS.items() if len(distinct) > MAX_LEVELS else ():
        if 2 * sum(bool(pattern.fullmatch(cell)) for cell in distinct) > len(distinct):
            plain = "1234.5" if kind == "a number" else "2024-03-01 10:00"
            raise CellError(
                next(n for n, cell in enumerate(text) if pattern.fullmatch(cell.strip())),
                f"looks like {kind}, in a spelling that cannot be read; write it like {plain}",
            )
