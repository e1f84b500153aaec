"""What the readers of numbers, dates and labels share."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

#: What stands for a gap among numbers or dates, in lower case.
MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "?", "<na>", "\\n"])
#: Joins a column into one string, on which a step costs far less than on each cell.
JOINT = "\0"
#: What word processors make of hyphens, minus signs and quotes.
_TYPOGRAPHY = {"−": "-", "–": "-", "—": "-", "‐": "-", "‘": "'", "’": "'", "“": '"', "”": '"'}
#: This many distinct numbers or dates are a scale, however often a word stands among them.
_FEWEST_OF_A_SCALE = 10


@dataclass(frozen=True)
class Conventions:
    """What the user has said about spellings that the file itself may leave in doubt."""

    decimal: str | None = None
    date_order: str | None = None
    keep_case: bool = False


class CellError(ValueError):
    """The cell at ``position`` in its column cannot be read. ``cause`` follows its value.

    ``is_odd`` says that the cell is unlike the rest, so that the column may hold labels after all.
    """

    def __init__(self, position: int | np.integer, cause: str, is_odd: bool = True) -> None:
        super().__init__(cause)
        self.position, self.cause, self.is_odd = int(position), cause, is_odd


def joined(cells: np.ndarray) -> str:
    """The cells as one string, with one spelling for each accent, space, dash and quote."""
    text = JOINT.join(cells.tolist())
    if text.count(JOINT) >= len(cells):
        text = JOINT.join(cell.replace(JOINT, " ") for cell in cells)
    return text if text.isascii() else _normalised(text)


def _normalised(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    for typeset, plain in _TYPOGRAPHY.items():
        text = text.replace(typeset, plain)
    return text


def tidy(cells: np.ndarray) -> np.ndarray:
    """The cells as `joined` spells them, without outer spaces."""
    return as_objects(list(map(str.strip, joined(cells).split(JOINT))))


def as_objects(texts: Sequence[str]) -> np.ndarray:
    return np.fromiter(texts, object, len(texts))


def as_text(cells: pd.Series) -> np.ndarray:
    """Each cell as a string, whatever type the file gave it. A gap is empty."""
    values = cells.to_numpy(object)
    if pd.api.types.infer_dtype(values, skipna=False) == "string":
        return values
    return as_objects(list(map(str, np.where(cells.notna(), values, ""))))


def folded(text: str) -> str:
    """The same for texts that differ only in letter case or spacing."""
    return " ".join(_normalised(text).casefold().split())


def mostly(fits: np.ndarray, cells: np.ndarray) -> bool:
    """Whether the cells that fit a type make it their column's: by count, or by variety."""
    if 2 * fits.sum() > fits.size:
        return True
    return bool(fits.any()) and len(set(cells[fits])) >= max(
        _FEWEST_OF_A_SCALE, len(set(cells[~fits]))
    )


def read_labels(cells: np.ndarray, keep_case: bool) -> tuple[pd.Categorical, dict[str, str]]:
    """The cells as categories, and the spellings that gave way to a commoner one."""
    codes, spellings = pd.factorize(tidy(cells))
    merged: dict[str, str] = {}
    if not keep_case:
        keys = [" ".join(spelling.casefold().split()) for spelling in spellings]
        if len(set(keys)) < len(keys):
            commonest: dict[str, str] = {}
            for level in np.argsort(-np.bincount(codes), kind="stable"):
                usual = commonest.setdefault(keys[level], spellings[level])
                if usual != spellings[level]:
                    merged[spellings[level]] = usual
            spellings = as_objects([commonest[key] for key in keys])
    spellings[spellings == ""] = None
    return pd.Categorical(pd.Series(spellings.tolist())).take(codes), merged


def is_numeric(values: Any) -> bool:
    """Whether a column holds plain numbers, and not flags, text or declared categories."""
    kind = pd.api.types.infer_dtype(values, skipna=True)
    return kind in ("integer", "floating", "mixed-integer-float", "decimal")
