"""The one file reader: choose the format, and find the header among the rows."""

import csv
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from gwsolve.tables.cells import Conventions
from gwsolve.tables.delimited import read_delimited
from gwsolve.tables.table import Table
from gwsolve.tables.totals import check_last_row
from gwsolve.tables.workbook import is_workbook, read_sheet

#: A title and its notes are shorter than this.
_HEADER_SEARCH_ROWS = 200


def read_table(
    path: str | Path,
    decimal: str | None = None,
    *,
    date_order: str | None = None,
    keep_case: bool = False,
    sheet: str | None = None,
    column: str | None = None,
) -> Table:
    """Read CSV, TSV (either may be gzipped), Excel or Parquet, keeping every cell as written.

    Parameters
    ----------
    path : str or Path
        The file, whose ending gives its format.
    decimal : {".", ","}, optional
        The decimal mark, for numbers that could be read either way.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year, for dates that could be read in several.
    keep_case : bool
        Keep labels apart that differ only in letter case.
    sheet : str, optional
        Which sheet to read, of a workbook that has several.
    column : str, optional
        A column of the table, by which to tell its sheet from notes and the like.
    """
    path = Path(path)
    if sheet is not None and not is_workbook(path):
        raise ValueError(f"--sheet is for .xlsx files, and {path} is not one")
    try:
        if is_parquet(path):
            table = _read_parquet(path)
        elif is_workbook(path):
            table = _below_header(read_sheet(path, sheet, column), path, "row")
        else:
            rows, separator = read_delimited(path)
            table = _below_header(rows, path, "line", separator)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as CSV UTF-8, or as Parquet") from None
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise ValueError(f"cannot read {path}: {cause}") from None
    if table.cells.empty:
        raise ValueError(f"{path} has no rows of data")
    check_last_row(table.cells, f"{path}: {table.place}")
    table.conventions = Conventions(decimal, date_order, keep_case)
    return table


def is_parquet(path: Path) -> bool:
    if path.suffix.lower() not in (".parquet", ".pq"):
        return False
    try:
        import pyarrow  # noqa: F401
    except ImportError:
        raise ValueError("Parquet needs pyarrow; run pip install pyarrow") from None
    return True


def _read_parquet(path: Path) -> Table:
    frame = pd.read_parquet(path, dtype_backend="numpy_nullable")
    frame = frame.reset_index(drop=frame.index.names == [None])
    return Table(frame.set_axis(frame.index + 1), [str(name) for name in frame.columns], "row")


def _below_header(rows: pd.DataFrame, path: Path, place: str, separator: str = ",") -> Table:
    """Leave out empty rows, empty columns, and any title: the rows that do not name each column."""
    rows = _without_blanks(rows)
    if rows.empty:
        raise ValueError(f"{path} is empty")
    first = 0
    # The first column may be an index without a name.
    if not _filled(rows.iloc[0].to_numpy()[1:]).all():
        top = _filled(rows.iloc[:_HEADER_SEARCH_ROWS].to_numpy())
        first = int(np.argmax(top[:, 1:].all(axis=1)))
        names = rows.iloc[first].map(str).str.replace(",", ".")
        if not first or pd.to_numeric(names, errors="coerce").notna().any():
            above = int(np.argmax(top[: first or _HEADER_SEARCH_ROWS].sum(axis=1)))
            column = 1 + int(np.argmin(top[above, 1:]))
            below = rows.iloc[above:, column]
            quoting = f", or quote cells that hold {separator!r}" if place == "line" else ""
            raise ValueError(
                f"{path}: {place} {below.index[_filled(below.to_numpy()).argmax()]} has a value in "
                f"column {rows.columns[column] + 1}, which the header on {place} "
                f"{rows.index[above]} does not name; name it{quoting}"
            )
    return Table(rows.iloc[first + 1 :], list(map(str, rows.iloc[first])), place, separator)


def _without_blanks(rows: pd.DataFrame) -> pd.DataFrame:
    """Looks at few cells, because the first that is filled settles its row or its column."""
    columns = rows.to_numpy().T
    kept_columns = np.array([any(str(cell).strip() for cell in cells) for cells in columns], bool)
    blank = np.arange(len(rows))
    for cells in columns:
        blank = blank[~_filled(cells[blank])]
    if not blank.size and kept_columns.all():
        return rows
    return rows.iloc[np.delete(np.arange(len(rows)), blank), kept_columns]


def _filled(cells: np.ndarray) -> np.ndarray:
    texts = map(str.strip, map(str, cells.flat))
    return np.fromiter(map(bool, texts), bool, cells.size).reshape(cells.shape)
