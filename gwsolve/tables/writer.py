"""Write files so that a failure leaves any earlier version whole."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import pandas as pd

from gwsolve.tables.reader import is_parquet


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


def write_table(frame: pd.DataFrame, target: Path | TextIO) -> None:
    """As Parquet, TSV or gzip where the name says so; otherwise as comma-separated UTF-8."""
    if isinstance(target, Path) and is_parquet(target):
        frame.to_parquet(target, index=False)
        return
    is_tabbed = isinstance(target, Path) and ".tsv" in map(str.lower, target.suffixes)
    frame.to_csv(target, sep="\t" if is_tabbed else ",", index=False, lineterminator="\n")
