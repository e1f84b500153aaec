"""Split text into cells. CleverCSV finds the dialect, and the `csv` module reads it."""

import csv
import gzip
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_SEPARATORS = [",", ";", "\t", "|"]
#: CleverCSV is slow, so it sees the lines that begin within this many characters.
_SAMPLE_CHARACTERS = 30_000
#: The `csv` module refuses cells over 128 KiB by default. This is the most that it always takes.
_LONGEST_CELL = 2**31 - 1
#: Short rows are padded to the longest. Past this many cells of padding, that row is a mistake.
_MOST_PADDING = 50_000_000
#: A cell such as "Flat 2⏎12, High St" can look like two rows by chance, but hardly with two
#: numbers in place on each line, or with one on each of four.
_CONVINCING_CELLS = 4
#: A number or a date in any spelling: digits and marks, on one line and with no quote.
_FIGURE = re.compile(r'[^\w"\r\n]*\d(?:\d|[^\w"\r\n])*(?:[eE][-+]?\d+)?')


def read_delimited(path: Path) -> tuple[pd.DataFrame, str]:
    """Every row of the file, indexed by the line on which it begins, and the separator."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
        lines = file.readlines()
    for number, line in enumerate(lines, 1):
        if "\0" in line:
            raise ValueError(f"{path} has a NUL character on line {number}; save it as CSV UTF-8")
    if not any(map(str.strip, lines)):
        raise ValueError(f"{path} is empty")
    usual_limit = csv.field_size_limit(_LONGEST_CELL)
    try:
        dialect = _dialect(lines)
        return _grid(_rows(lines, dialect)), dialect["delimiter"]
    finally:
        csv.field_size_limit(usual_limit)


def _dialect(lines: list[str]) -> dict[str, Any]:
    """The arguments of `csv.reader`. Double quotes count even if the sample has none."""
    ends = takewhile(lambda end: end < _SAMPLE_CHARACTERS, accumulate(map(len, lines)))
    sample = [line.rstrip("\r\n") + "\n" for line in lines[: len(list(ends)) + 1]]
    found = _detect(sample, _SEPARATORS)
    filled = [line for line in sample if line.strip()]
    first = next((n for n, line in enumerate(filled) if found.delimiter in line), 0)
    # A mark that the header lacks, as in "Comedy|Drama", only separates the parts of a cell.
    if first and (rest := [s for s in _SEPARATORS if all(s in row for row in filled[first - 1 :])]):
        found, first = _detect(sample, rest), first - 1
    separator, header = found.delimiter or ",", "".join(filled[first : first + 1])
    is_spaced = header.count(separator) == header.count(f"{separator} ")
    usual = {"delimiter": separator, "skipinitialspace": is_spaced and ' "' in "".join(sample)}
    unusual = usual | {
        "quotechar": "'" if found.quotechar == "'" else '"',
        "escapechar": "\\" if found.escapechar == "\\" else None,
    }
    # Marks that the rows can do without, as in 'Jaws' or "C:\temp\", are part of the text.
    if found.quotechar == "'" and header.lstrip(separator).startswith("'"):
        return unusual
    return min(usual, unusual, key=lambda dialect: _misfits(sample, dialect))


def _misfits(sample: list[str], dialect: dict[str, Any]) -> int:
    """How many rows break the rules of quoting, or differ from the header in their width."""
    reader, widths, broken = csv.reader(sample, strict=True, **dialect), [], 0
    while reader.line_num < len(sample):
        try:
            widths.append(len(next(reader)))
        except csv.Error:
            broken += 1
    header = next((width for width in widths if width > 1), 1)
    return broken + sum(width != header for width in widths)


def _detect(sample: list[str], separators: list[str]) -> Any:
    import clevercsv

    # Odd quotes in the cells can make two dialects tie. The first line then decides.
    for part in (sample, sample[:1]):
        if found := clevercsv.Detector().detect("".join(part), delimiters=separators):
            return found
    raise csv.Error("cannot tell what separates its cells; save it with commas")


def _rows(lines: list[str], dialect: dict[str, Any]) -> Iterator[tuple[int, list[str]]]:
    """Each row with its first line's number. A quote that does not enclose a cell is text."""
    done = width = 0
    separator = dialect["delimiter"]
    while done < len(lines):
        start = done
        reader = csv.reader(_from(lines, start), strict=True, **dialect)
        with suppress(csv.Error):
            for row in reader:
                end = start + reader.line_num
                if end > done + 1 and _rows_within(lines[done:end], row, separator, width):
                    break
                yield done + 1, row
                done = end
                if len(row) > width:
                    width = len(row)
            else:
                return
        row, length = _misquoted_row(lines, done, dialect, width)
        yield done + 1, row
        done += length


def _from(lines: list[str], start: int) -> Iterator[str]:
    return map(lines.__getitem__, range(start, len(lines)))


def _misquoted_row(
    lines: list[str], start: int, dialect: dict[str, Any], width: int
) -> tuple[list[str], int]:
    """The cells of a row that breaks the rules of quoting, and how many lines it takes."""
    separator, quote = dialect["delimiter"], dialect.get("quotechar", '"')
    padding = re.compile(rf"(?<={quote}) +(?=[{separator}\r\n]|$)")
    trimmed = (padding.sub("", line) for line in _from(lines, start))
    reader, is_doubtful = csv.reader(trimmed, strict=True, **dialect), False
    with suppress(csv.Error):
        row = next(reader)
        spanned = lines[start : start + reader.line_num]
        evidence = len(spanned) > 1 and _rows_within(spanned, row, separator, width)
        if not evidence:
            return row, len(spanned)
        is_doubtful = evidence < _CONVINCING_CELLS
    if is_doubtful:
        raise csv.Error(
            f"lines {start + 1} to {start + len(spanned)} could be one row or several; take the "
            f"line breaks out of that cell, or the stray {quote} off line {start + 1}"
        )
    row = lines[start].rstrip("\r\n").split(separator)
    # Where a line has quotes of both kinds, text and enclosing, nothing tells which is which.
    is_enclosed = [len(cell) > 1 and cell[0] == cell[-1] == quote for cell in map(str.strip, row)]
    if any(is_enclosed) or len(row) > width > 1:
        raise csv.Error(
            f"line {start + 1} has a stray {quote}; put its cell in quotes, and write it twice"
        )
    return row, 1


def _rows_within(lines: list[str], row: list[str], separator: str, width: int) -> int:
    """The evidence that two lone quotes have made one ``row`` of several, or 0 if there is none.

    Most of the lines must then have ``width`` cells, and numbers where ``row`` has numbers.
    The evidence is how many such numbers they have, or how many lines if there are no numbers.
    """
    split = [line.rstrip("\r\n").split(separator) for line in lines if line.strip()]
    whole = [cells for cells in split if len(cells) == width > 1]
    if 2 * len(whole) <= len(split):
        # Some writers leave out a row's last empty cells. Such lines raise doubt, but no more.
        short = sum(1 < len(each) <= width and any(map(_FIGURE.fullmatch, each)) for each in split)
        return int(short >= _CONVINCING_CELLS and 2 * short > len(split))
    # The cells before the quoted one keep their place from the left, those after from the right.
    broken = next((n for n, cell in enumerate(row) if "\n" in cell or "\r" in cell), 0)
    figures = [n for n, cell in enumerate(row) if n != broken and _FIGURE.fullmatch(cell)]
    places = [p for n in figures if -width <= (p := n if n < broken else n - len(row)) < width]
    filled = [[cell for n in places if (cell := cells[n].strip())] for cells in whole]
    alike = [cells for cells in filled if all(map(_FIGURE.fullmatch, cells))]
    if 2 * len(alike) <= len(split):
        return 0
    return sum(map(len, alike)) if places else len(alike)


def _grid(rows: Iterator[tuple[int, list[str]]]) -> pd.DataFrame:
    # One flat list: a million lists that stay alive would keep the garbage collector busy.
    cells: list[str] = []
    numbers, lengths = [], []
    for number, row in rows:
        cells += row
        numbers.append(number)
        lengths.append(len(row))
    widths = np.array(lengths)
    if widths.size * widths.max() - len(cells) > max(_MOST_PADDING, len(cells)):
        raise csv.Error(f"line {numbers[widths.argmax()]} has {widths.max():,} cells, far too many")
    grid = np.full((widths.size, widths.max()), "", object, order="F")
    grid[np.arange(widths.max()) < widths[:, None]] = np.fromiter(cells, object, len(cells))
    return pd.DataFrame(grid, np.array(numbers), dtype=object, copy=False)
