"""Excel workbooks, through pandas and openpyxl."""

import warnings
import zipfile
from pathlib import Path

import pandas as pd

from gwsolve.tables.cells import folded

#: The limits of the format.
MOST_ROWS, MOST_COLUMNS, _LONGEST_TEXT = 1_048_576, 16_384, 32_767


def is_workbook(path: Path) -> bool:
    if path.suffix.lower() in (".xls", ".xlsb", ".xlsm", ".ods", ".numbers"):
        raise ValueError(f"{path.name}: gwsolve does not take {path.suffix} files; use .xlsx")
    if path.suffix.lower() != ".xlsx":
        return False
    try:
        import openpyxl  # noqa: F401
    except ImportError:
        raise ValueError("Excel needs openpyxl; run pip install openpyxl") from None
    return True


def read_sheet(path: Path, sheet: str | None, column: str | None) -> pd.DataFrame:
    """Every row of a sheet, indexed by its number in Excel.

    Without ``sheet``, that is the only one that names ``column``, or the only one with cells.
    """
    try:
        # openpyxl warns of styles and other things that do not touch the values.
        with (
            warnings.catch_warnings(action="ignore", category=UserWarning),
            pd.ExcelFile(path, engine="openpyxl") as book,
        ):
            names = list(map(str, book.sheet_names))
            sheets = {
                name: pd.read_excel(book, name, header=None, dtype=object, na_filter=False)
                for name in names
                if sheet is None or folded(name) == folded(sheet)
            }
    except (zipfile.BadZipFile, KeyError, SyntaxError):
        raise ValueError(
            f"{path} is not an Excel workbook, or is damaged or has a password; save it again"
        ) from None
    if not sheets:
        raise ValueError(f"{path} has no sheet {sheet!r}; its sheets are {', '.join(names)}")
    filled = [name for name, rows in sheets.items() if not rows.empty] or list(sheets)[:1]
    if len(filled) > 1 and column:
        filled = [name for name in filled if _names(sheets[name], column)] or filled
    if len(filled) > 1:
        raise ValueError(f"{path} has the sheets {', '.join(filled)}; choose one with --sheet")
    rows = sheets[filled[0]]
    # pandas gives NaN for a formula's error, and an empty string for an empty cell.
    return rows.where(rows.notna(), "#N/A").set_axis(rows.index + 1)


def _names(rows: pd.DataFrame, column: str) -> bool:
    return any(isinstance(c, str) and folded(c) == folded(column) for c in rows.to_numpy().flat)


def write_sheet(frame: pd.DataFrame, path: Path) -> None:
    """Text stays text: openpyxl by itself makes a formula of ``=1+1`` and an error of ``#N/A``."""
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    for name, column in frame.items():
        for row, cell in enumerate([name, *column], 1):
            if isinstance(cell, str) and (
                len(cell) > _LONGEST_TEXT or ILLEGAL_CHARACTERS_RE.search(cell)
            ):
                raise ValueError(
                    f"Excel cannot hold row {row} of column {name!r}, which has a control "
                    f"character or over {_LONGEST_TEXT:,} characters; write CSV or Parquet"
                )
    with open(path, "wb") as file, pd.ExcelWriter(file, engine="openpyxl") as writer:
        frame.to_excel(writer, index=False)
        for cells in writer.book.active.iter_rows():
            for cell in cells:
                if cell.data_type in ("f", "e"):
                    cell.data_type = "s"
