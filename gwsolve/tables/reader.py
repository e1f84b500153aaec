"""The one file reader. CleverCSV finds the separator, and pandas splits the cells."""

import csv
import gzip
import io
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from gwsolve.tables.table import Table

_SAMPLE_CHARACTERS = 30_000
_HEADER_SEARCH_ROWS = 200


def read_table(path: str | Path, decimal: str | None = None) -> Table:
    """Read CSV, TSV (either may be gzipped) or Parquet, keeping every cell as it was written.

    ``decimal`` is ``"."`` or ``","``, for files whose numbers could be read either way.
    """
    path = Path(path)
    try:
        table = _read_parquet(path) if is_parquet(path) else _read_delimited(path)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as CSV UTF-8, or as Parquet") from None
    except (OSError, EOFError, zlib.error, csv.Error, pd.errors.ParserError) as error:
        cause = getattr(error, "strerror", None) or str(error).split("C error: ")[-1].strip()
        raise ValueError(f"cannot read {path}: {cause}") from None
    if table.cells.empty:
        raise ValueError(f"{path} has no rows of data")
    table.decimal = decimal
    return table


def is_parquet(path: Path) -> bool:
    if path.suffix.lower() not in (".parquet", ".pq"):
        return False
    try:
        import pyarrow  # noqa: F401
    except ImportError:
        raise ValueError(f"{path}: Parquet needs pyarrow; run pip install pyarrow") from None
    return True


def _read_parquet(path: Path) -> Table:
    frame = pd.read_parquet(path, dtype_backend="numpy_nullable")
    frame = frame.reset_index(drop=frame.index.names == [None])
    return Table(frame.set_axis(frame.index + 1), [str(name) for name in frame.columns], "row")


def _read_delimited(path: Path) -> Table:
    import clevercsv

    data = path.read_bytes()
    text = (gzip.decompress(data) if path.suffix.lower() == ".gz" else data).decode("utf-8-sig")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"{path} has a NUL character on line {line}; save it as CSV UTF-8")
    if not text.strip():
        raise ValueError(f"{path} is empty")
    sample = "".join(
        io.StringIO(text[: 20 * _SAMPLE_CHARACTERS], None).readlines(_SAMPLE_CHARACTERS)
    )
    dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    if dialect is None:
        raise ValueError(f"cannot tell what separates the cells of {path}; save it with commas")
    separator = dialect.delimiter or ","
    rows = pd.read_csv(
        io.BytesIO(text.encode()),
        sep=separator,
        names=range(max(map(len, csv.reader(io.StringIO(sample), delimiter=separator)))),
        dtype=str,
        na_filter=False,
        skip_blank_lines=False,
    )
    return _below_header(rows.fillna("").set_axis(rows.index + 1), separator, path)


def _below_header(rows: pd.DataFrame, separator: str, path: Path) -> Table:
    """Leave out empty rows, empty columns, and any title: the rows that do not name each column."""
    filled = np.column_stack([rows[column].str.strip() != "" for column in rows])
    kept_rows, kept_columns = filled.any(axis=1), filled.any(axis=0)
    rows, filled = rows.loc[kept_rows, kept_columns], filled[kept_rows][:, kept_columns]
    if rows.empty:
        raise ValueError(f"{path} is empty")
    # The first column may be an index without a name.
    named = filled[:_HEADER_SEARCH_ROWS, 1:].all(axis=1)
    first = int(np.argmax(named))
    header = rows.iloc[first]
    is_data = pd.to_numeric(header.str.replace(",", "."), errors="coerce").notna().any()
    if not named.any() or (first and is_data):
        above = int(np.argmax(filled[: first or _HEADER_SEARCH_ROWS].sum(axis=1)))
        column = 1 + int(np.argmin(filled[above, 1:]))
        line = rows.index[above + int(np.argmax(filled[above:, column]))]
        raise ValueError(
            f"{path}: line {line} has a value in column {rows.columns[column] + 1}, "
            f"which the header on line {rows.index[above]} does not name; "
            f"name it, or quote cells that hold {separator!r}"
        )
    return Table(rows.iloc[first + 1 :], header.tolist(), "line", separator)
