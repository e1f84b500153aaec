"""A table's cells as they were written, and their values by column name."""

import difflib
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gwsolve.arguments.arrays import Floats
from gwsolve.runtime.caching import cached_property
from gwsolve.tables.values import MISSING, Fit, date_readings, tidy, to_numbers

_EVIDENCE_ROWS = 2000


@dataclass(eq=False)
class Table:
    """``cells`` is indexed by each row's place in the file, which ``place`` names."""

    cells: pd.DataFrame
    header: list[str]
    place: str
    separator: str = ","
    decimal: str | None = None

    @cached_property
    def names(self) -> list[str]:
        """The header without outer spaces. A blank or repeated name gets its column's number."""
        names: list[str] = []
        for number, name in enumerate(map(str.strip, self.header), 1):
            names.append(
                name if name and name not in names else f"{name} (column {number})".strip()
            )
        return names

    def find(self, name: str) -> str:
        """The column that a user means, whatever the letter case."""
        wanted = name.strip()
        pairs = list(zip(self.names, map(str.strip, self.header), strict=True))
        matches = [found for found, written in pairs if wanted in (found, written)] or [
            found for found, written in pairs if _folded(written) == _folded(wanted)
        ]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise ValueError(f"{len(matches)} columns are called {wanted!r}; rename all but one")
        known = {_folded(found): found for found in self.names}
        nearest = difflib.get_close_matches(_folded(wanted), known, n=1, cutoff=0.5)
        listed = ", ".join(self.names[:20]) + (", …" if len(self.names) > 20 else "")
        hint = f"did you mean {known[nearest[0]]!r}?" if nearest else f"the columns are {listed}"
        raise ValueError(f"there is no column {wanted!r}; {hint}")

    def has(self, name: str) -> bool:
        return _folded(name) in map(_folded, self.names)

    def frame(self, names: Sequence[str], categorical: Collection[str] = ()) -> pd.DataFrame:
        columns = {name: self.column(name, name in categorical) for name in names}
        return pd.DataFrame(columns, index=self.cells.index).reset_index(drop=True)

    def column(self, name: str, categorical: bool = False) -> pd.Series:
        """Numbers, dates or text, with missing values where cells are empty."""
        cells = self._cells(name)
        if not pd.api.types.is_string_dtype(cells.dtype):
            return cells.astype("category") if categorical else cells
        text = tidy(cells)
        present = text[~text.str.lower().isin(MISSING)]
        if present.empty:
            return pd.Series(np.nan, text.index)
        if not categorical:
            if (fit := Fit.of(present)).is_numeric:
                return self._numbers(name, present, fit).reindex(text.index)
            if readings := date_readings(present):
                if len(readings) > 1:
                    raise self._fault(
                        name,
                        present.index[0],
                        "could be day or month first; write dates as YYYY-MM-DD",
                    )
                return readings[0].reindex(text.index)
        return text.where(text != "").astype("category")

    def text(self, name: str) -> list[str]:
        """A column's cells as they were written, never retyped. A gap is empty."""
        cells = self._cells(name)
        return cells.astype(object).where(cells.notna(), "").map(str).tolist()

    def numbers(self, name: str) -> Floats:
        """A column that must hold a finite number in every row."""
        column = self.complete(name)
        if not pd.api.types.is_numeric_dtype(column):
            truth = column.astype(str).str.lower()
            if truth.isin(["true", "false"]).all():
                return (truth == "true").to_numpy(np.float64)
            first = pd.to_numeric(truth, errors="coerce").isna().idxmax()
            raise self._fault(name, first, "is not a number; correct it, or choose another column")
        return column.to_numpy(np.float64)

    def complete(self, name: str, categorical: bool = False) -> pd.Series:
        """A column that must have a value in every row."""
        column = self.column(name, categorical)
        valid = column.notna().to_numpy(bool)
        if pd.api.types.is_float_dtype(column):
            valid = np.isfinite(column.to_numpy(np.float64, na_value=np.nan))
        self.require(name, valid, "is missing or not finite; fill it in or drop the row")
        return column

    def require(self, name: str, valid: np.ndarray, cause: str) -> None:
        """Raise for the first row that is not ``valid``."""
        if not valid.all():
            raise self._fault(name, self.cells.index[np.argmin(valid)], cause)

    def _cells(self, name: str) -> pd.Series:
        return self.cells.iloc[:, self.names.index(name)]

    def _numbers(self, name: str, text: pd.Series, fit: Fit) -> pd.Series:
        mark = self.decimal or fit.mark or self._usual_mark
        if mark is None:
            doubtful = text.str.contains("[.,]" if self.separator == ";" else ",") & fit.point
            if doubtful.any():
                remedy = (
                    "could have a decimal mark or a thousands mark; pass --decimal . or --decimal ,"
                )
                raise self._fault(name, doubtful.idxmax(), remedy)
        valid = fit.comma if mark == "," else fit.point
        if not valid.all():
            remedy = "is not a number like the rest; correct it, or use --ignore or --categorical"
            raise self._fault(name, text.index[np.argmin(valid)], remedy)
        numbers = to_numbers(text, mark or ".")
        if (infinite := np.isinf(numbers)).any():
            raise self._fault(name, infinite.idxmax(), "is not finite; correct it or drop the row")
        return numbers

    @cached_property
    def _usual_mark(self) -> str | None:
        """The decimal mark of the columns that leave no doubt, if they agree."""
        fits = [
            Fit.of(tidy(self._cells(name).iloc[:_EVIDENCE_ROWS].astype(str))) for name in self.names
        ]
        marks = {fit.mark for fit in fits if fit.is_numeric} - {None}
        return marks.pop() if len(marks) == 1 else None

    def _fault(self, name: str, row: int, cause: str) -> ValueError:
        value = self._cells(name).loc[row]
        shown = "the value" if pd.isna(value) or not str(value).strip() else repr(str(value)[:60])
        return ValueError(f"column {name!r}, {self.place} {row}: {shown} {cause}")


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
