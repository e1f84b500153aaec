"""Find rows that are about the data instead of part of them: totals, averages and notes."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from gwsolve.arguments.arrays import Floats
from gwsolve.tables.cells import as_text

_WORDS = {
    "sum": ("total", "totals", "subtotal", "totale", "sum", "summe", "gesamt", "合计", "合計"),
    "mean": ("average", "avg", "mean", "mittelwert", "moyenne"),
}
_OTHER_STATISTICS = ("all", "overall", "median", "count", "min", "max", "std", "stdev")
_STATISTIC = re.compile(
    rf"\W*(grand |sub[- ])?({'|'.join(_WORDS['sum'] + _WORDS['mean'] + _OTHER_STATISTICS)})\W*",
    re.IGNORECASE,
)
#: The labels of subtotals stand at the left, and a search of every column would be slow.
_LABEL_COLUMNS = 3
#: Fewer terms add up to a neighbour by chance, as 1 and 2 do to 3.
_FEWEST_TERMS = 5
#: Relative error of a sum whose terms were rounded for show. Terms of both signs can come that
#: near to a row by chance, so their sum has to match in every digit that a file usually holds.
_ROUNDED_SUM, _EXACT_SUM = 5e-3, 1e-6
#: The most error of a rounded mean, in standard deviations. One ordinary row in 60 is as near.
_ROUNDED_MEAN = 0.02
#: Numbers with more decimals were not rounded for show.
_MOST_DECIMALS = 10
REMEDY = "delete that row or, if it is a sample, move it in among the others"


def check_last_row(cells: pd.DataFrame, place: str) -> None:
    """Refuse a last row that calls itself a total, or that is a note, unlike any row above."""
    last = [text.strip() for text in as_text(cells.iloc[-1:].astype(object).iloc[0])]
    is_note = len(last) > 1 and not any(last[1:]) and re.search(r"[^\W\d]{2}", last[0])
    for column, text in enumerate(last if len(cells) > 2 else ()):
        is_total = _STATISTIC.fullmatch(text)
        if (is_total or (is_note and text)) and _is_unique(cells.iloc[:, column], text):
            kind = "a summary of the other rows" if is_total else "a note"
            raise ValueError(
                f"{place} {cells.index[-1]}, {text[:60]!r}, looks like {kind}; {REMEDY}"
            )


def _is_unique(column: pd.Series, text: str) -> bool:
    return sum(cell.strip().lower() == text.lower() for cell in as_text(column)) == 1


def find_total(values: Floats, suspects: list[tuple[str, np.ndarray]]) -> tuple[int, str] | None:
    """The first row whose value is the ``"sum"`` or ``"mean"`` of other rows, and which."""
    with np.errstate(over="ignore", invalid="ignore"):
        for kind, rows in suspects:
            if 0 < rows.size <= values.size / 2 and (found := _summaries(values, rows, kind)):
                return found[0], kind
    return None


def suspected_totals(cells: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    """Sets of rows that may be summaries: those at the ends, and those with a label or a gap."""
    last = len(cells) - 1
    for _, column in cells.iloc[:, :_LABEL_COLUMNS].items():
        texts = as_text(column)
        gaps = np.flatnonzero(texts == "")
        yield "sum", gaps
        if gaps.tolist() == [last]:
            yield "mean", gaps
        everything = " ".join(texts.tolist()).lower()
        for kind, words in _WORDS.items():
            if any(word in everything for word in words):
                pattern = re.compile(rf"\b({'|'.join(words)})\b", re.IGNORECASE)
                labels = set(filter(pattern.search, set(texts)))
                yield kind, np.flatnonzero([text in labels for text in texts])
    yield "sum", np.array([last])
    yield "sum", np.array([0])


def _summaries(values: Floats, rows: np.ndarray, kind: str) -> list[int]:
    """Those of ``rows`` that sum up the block above them or all the rest, if most of them do."""
    rest, at_ends = np.delete(values, rows), {0, *rows[-2:].tolist()}
    matches = _is_sum if kind == "sum" else _is_mean
    found, terms, misses = [], 0, 0
    for previous, row in zip([-1, *rows.tolist()], rows.tolist(), strict=False):
        # A grand total stands at either end, perhaps with one more summary beside it.
        blocks = [values[previous + 1 : row], *([rest] if row in at_ends else [])]
        block = next((b for b in blocks if b.size > 1 and matches(values[row], b)), None)
        if block is not None:
            found.append(row)
            terms += int(np.count_nonzero(block))
            continue
        misses += 1
        # The second test only saves time, where many ordinary rows share a gap or a label.
        if 2 * misses >= rows.size or misses > len(found) + _FEWEST_TERMS:
            return []
    return found if terms >= _FEWEST_TERMS else []


def _is_sum(value: float, block: Floats) -> bool:
    tolerance = _EXACT_SUM if block.min() < 0 < block.max() else _ROUNDED_SUM
    error = abs(value - block.sum())
    return bool(
        error < tolerance * abs(value)
        and error <= _rounding(value) + block.size * _rounding(block)
        # A sum that one term dominates is only a repeat of that term.
        and abs(value - block).min() > tolerance * abs(value)
    )


def _is_mean(value: float, block: Floats) -> bool:
    if value % 1 == 0 and value in block:
        return False  # Counts and ratings often equal their own mean.
    error = abs(value - block.mean())
    return bool(
        error < _ROUNDED_MEAN * block.std() and error <= _rounding(value) + _rounding(block)
    )


def _rounding(values: Floats | float) -> float:
    """Half a unit in the last decimal place that the values use, or in the last that counts."""
    size = float(np.abs(values).max())
    for decimals in range(_MOST_DECIMALS):
        if np.array_equal(np.round(values, decimals), values):
            return max(0.5 * 10.0**-decimals, _EXACT_SUM * size)
    return _EXACT_SUM * size
