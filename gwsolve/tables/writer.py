"""Write files so that a failure leaves any earlier version whole."""

import csv
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import pandas as pd

from gwsolve.arguments.arrays import Floats
from gwsolve.tables.reader import is_parquet
from gwsolve.tables.table import Table
from gwsolve.tables.workbook import MOST_COLUMNS, MOST_ROWS, is_workbook, write_sheet

#: No leading zero, which a code would lose, and at most the 15 whole digits that Excel keeps.
_PLAIN_NUMBER = re.compile(r"(-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+][0-9]+)?)?")


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of ``path`` if the block ends well."""
    path = Path(path)
    if path.is_char_device() or path.is_fifo():
        yield path
        return
    target = path.resolve()
    if target.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder; give a file name")
    try:
        with tempfile.TemporaryDirectory(prefix=".gwsolve-", dir=target.parent) as folder:
            scratch = Path(folder, path.name)
            yield scratch
            if target.exists():
                shutil.copymode(target, scratch)
            os.replace(scratch, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror or error}") from None


def check_writable(table: Table, target: Path | TextIO) -> None:
    """Refuse, before any work, a format that is not at hand or cannot hold one more column."""
    if not isinstance(target, Path) or is_parquet(target) or not is_workbook(target):
        return
    if len(table.cells) >= MOST_ROWS or len(table.names) >= MOST_COLUMNS:
        raise ValueError(
            f"Excel holds {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns; write CSV or Parquet"
        )


def write_table(table: Table, added: dict[str, Floats], target: Path | TextIO) -> None:
    """The table's cells and then the ``added`` columns, in the format that the name says.

    That is Excel, Parquet, TSV or gzip, and otherwise comma-separated UTF-8.
    """
    path = target if isinstance(target, Path) else Path()
    cells, header = table.cells, table.header
    if is_workbook(path):
        cells = pd.DataFrame({name: _for_workbook(table, name) for name in table.names})
    elif is_parquet(path):
        cells = pd.DataFrame({name: _for_parquet(table, name) for name in table.names})
        header = header if len(set(header)) == len(header) else table.names
    frame = pd.concat([cells.set_axis(header, axis=1), pd.DataFrame(added, cells.index)], axis=1)
    if is_workbook(path):
        write_sheet(frame, path)
    elif is_parquet(path):
        frame.to_parquet(path, index=False)
    else:
        separator = "\t" if ".tsv" in map(str.lower, path.suffixes) else ","
        # Before Python 3.13 a lone carriage return gets no quotes, and would split its row.
        texts = ("".join(table.text(name)) for name in table.names if _may_be_text(table, name))
        has_return = any("\r" in text.replace("\r\n", "") for text in ("".join(header), *texts))
        quoting = csv.QUOTE_NONNUMERIC if has_return else csv.QUOTE_MINIMAL
        frame.to_csv(target, sep=separator, index=False, lineterminator="\n", quoting=quoting)


def _may_be_text(table: Table, name: str) -> bool:
    return not pd.api.types.is_numeric_dtype(table.stored(name))


def _for_workbook(table: Table, name: str) -> pd.Series:
    """A text file's column of plain numbers as numbers, so that Excel can add them up."""
    cells = table.stored(name)
    if table.place != "line" or not all(map(_PLAIN_NUMBER.fullmatch, cells)):
        return cells
    numbers = cells.where(cells != "").astype(float)
    try:
        is_same = numbers.equals(table.column(name))
    except ValueError:
        return cells
    # Versions 1.1 and 1.10 are not one number.
    return numbers if is_same and numbers.nunique(dropna=False) == cells.nunique() else cells


def _for_parquet(table: Table, name: str) -> pd.Series:
    """A column has one type there, so a workbook's mixed one becomes text."""
    cells = table.stored(name)
    if cells.dtype != object or not any(isinstance(cell, str) for cell in cells):
        return cells
    filled = cells.where(cells != "", None)
    kind = pd.api.types.infer_dtype(filled, skipna=True)
    is_text = kind in ("string", "empty", "mixed", "mixed-integer")
    return pd.Series(table.text(name), cells.index) if is_text else filled
