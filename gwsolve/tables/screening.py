"""Find the columns that say nothing about which rows are alike."""

import re

import numpy as np
import pandas as pd
from pandas.api import types

from gwsolve.tables.features import ordered_values

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^(index|row|key|unnamed: 0|\(column 1\))$)|[a-z](Id|ID)$"
)
#: A column named like an identifier, but with fewer distinct values for each row, names groups.
_NAMED_IDENTIFIER_SHARE = 0.5
#: Labels this rarely repeated single out rows, whatever the column's name. Some rows are copies.
_IDENTIFIER_SHARE = 0.9
#: In fewer rows, ordinary labels may all differ by chance, and whole numbers may form a run.
_FEWEST_IDENTIFIERS, _FEWEST_COUNTED = 10, 20
_IDENTIFIER, _COUNTER = "it looks like an identifier", "it numbers the rows"


def unusable_columns(frame: pd.DataFrame) -> dict[str, str]:
    """The columns that say nothing about which rows are alike, each with the reason."""
    doubtful = frame.columns.difference(_plainly_usable(frame), sort=False)
    reasons = {name: reason for name in doubtful if (reason := _why_unusable(frame[name]))}
    if len(reasons) < frame.shape[1]:
        return reasons
    # A counter that is the only varying column is a position after all.
    return {name: why for name, why in reasons.items() if why != _COUNTER}


def _plainly_usable(frame: pd.DataFrame) -> pd.Index:
    """Most columns of numbers, found in one pass, so that a wide table is quick."""
    numbers = frame.loc[:, frame.dtypes == np.float64]
    values = numbers.to_numpy()
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    is_named = np.array([bool(_IDENTIFIER_NAME.search(str(name))) for name in numbers], bool)
    varies = np.isfinite(low) & np.isfinite(high) & (low < high)
    return numbers.columns[varies & (high != low + len(frame) - 1) & ~is_named]


def _why_unusable(column: pd.Series) -> str | None:
    values, size = ordered_values(column), len(column)
    if values is None and column.dtype == object:
        column = column.astype(str).where(column.notna())  # Lists and the like have no hash.
    distinct = pd.unique(column if values is None else values).size
    if distinct == 1:
        return "it is constant" if column.count() else "it is empty"
    is_named = bool(_IDENTIFIER_NAME.search(str(column.name)))
    is_named &= distinct > _NAMED_IDENTIFIER_SHARE * size
    if values is None:
        filled = column.count()
        is_unique = filled >= _FEWEST_IDENTIFIERS and distinct > _IDENTIFIER_SHARE * filled
        return _IDENTIFIER if is_named or is_unique else None
    if not types.is_numeric_dtype(column) or (values % 1).any():
        return None
    if is_named:
        return _IDENTIFIER
    return _COUNTER if _FEWEST_COUNTED <= size == distinct == np.ptp(values) + 1 else None
