"""What the commands that read a table share."""

import argparse
import json
import math
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gwsolve.cli.progress import say, stage

if TYPE_CHECKING:
    import pandas as pd

    from gwsolve.tables import Table

_OUTCOME_NAMES = {"loss", "target", "prediction", "predicted", "y_true", "y_pred", "residual"}


def add_table_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a CSV, TSV, gzip, Excel or Parquet table")
    group = parser.add_argument_group("columns")
    for name, meaning in (
        ("features", "the only columns that say which rows are alike (default: all that can)"),
        ("ignore", "columns to leave out of the features"),
        ("categorical", "columns to read as labels even if they look like numbers"),
    ):
        group.add_argument(f"--{name}", metavar="A,B", action="append", default=[], help=meaning)
    group.add_argument(
        "--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',', if the file leaves doubt"
    )
    group.add_argument(
        "--date-order", choices=["dmy", "mdy", "ymd"], help="if the file leaves doubt"
    )
    group.add_argument("--keep-case", action="store_true", help="'AA' and 'Aa' are two labels")
    group.add_argument("--sheet", metavar="NAME", help="of a workbook that has several")


def load_table(options: argparse.Namespace) -> "Table":
    from gwsolve.tables import read_table

    for source in filter(None, (options.file, getattr(options, "edges", None))):
        if options.output and Path(options.output).resolve() == Path(source).resolve():
            raise ValueError(f"-o would replace the input {source}; choose another name")
    with stage(f"Reading {options.file}"):
        return read_table(
            options.file,
            options.decimal,
            date_order=options.date_order,
            keep_case=options.keep_case,
            sheet=options.sheet,
            column=getattr(options, "loss", None) or getattr(options, "target", None),
        )


def listed_columns(table: "Table", lists: list[str]) -> list[str]:
    """The columns in comma-separated lists. A name that holds a comma is given on its own."""
    names = [name for text in lists for name in ([text] if table.has(text) else text.split(","))]
    return list(dict.fromkeys(table.find(name) for name in names if name.strip()))


def feature_frame(
    table: "Table",
    options: argparse.Namespace,
    outcomes: Collection[str],
    may_be_empty: bool = False,
) -> "pd.DataFrame":
    """The feature columns. ``outcomes``, such as the loss, are never among them."""
    from gwsolve.tables.screening import unusable_columns

    chosen = listed_columns(table, options.features)
    if leaked := [name for name in chosen if name in outcomes]:
        raise ValueError(f"{leaked[0]!r} is what is being measured; take it out of --features")
    excluded = {*outcomes, *listed_columns(table, options.ignore)}
    names = [name for name in chosen or table.names if name not in excluded]
    for name in [] if chosen else [name for name in names if name.lower() in _OUTCOME_NAMES]:
        say(f"Leaving out {name!r}: it looks like an outcome. To use it, list it in --features.")
        names.remove(name)
    with stage("Reading the features"):
        frame = table.frame(names, listed_columns(table, options.categorical))
        unusable = {} if chosen or len(frame) == 1 else unusable_columns(frame)
    for name, reason in unusable.items():
        say(f"Leaving out {name!r}: {reason}.")
    for name in names:
        if name not in unusable and (merged := table.merged.get(name)):
            rare, usual = next(iter(merged.items()))
            more = f", and {len(merged) - 1:,} more likewise" if len(merged) > 1 else ""
            say(f"In {name!r}, reading {rare!r} as {usual!r}{more}. --keep-case keeps them apart.")
    if len(unusable) == len(names) and not may_be_empty:
        raise ValueError("no column is left to say which rows are alike; name some with --features")
    return frame.drop(columns=list(unusable))


def print_json(summary: Any) -> None:
    print(json.dumps(_finite(summary), indent=2, ensure_ascii=False))


def _finite(value: Any) -> Any:
    """JSON has no infinity."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
