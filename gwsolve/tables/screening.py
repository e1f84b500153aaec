"""Find the columns that say nothing about which rows are alike."""

import re

import numpy as np
import pandas as pd
from pandas.api import types

from gwsolve.tables.features import MAX_LEVELS, level_codes, ordered_values

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^(index|row|key|unnamed: 0|\(column 1\))$)|[a-z](Id|ID)$"
)


def unusable_columns(frame: pd.DataFrame) -> dict[str, str]:
    """The columns that say nothing about which rows are alike, each with the reason."""
    reasons = {name: reason for name in frame if (reason := _why_unusable(frame[name]))}
    if len(reasons) < frame.shape[1]:
        return reasons
    # A counter that is the only varying column is a position after all.
    return {name: why for name, why in reasons.items() if why != "it numbers the rows"}


def _why_unusable(column: pd.Series) -> str | None:
    values, size = ordered_values(column), len(column)
    distinct = pd.unique(level_codes(column, size)[0] if values is None else values).size
    if distinct == 1:
        return "it is constant"
    is_whole = values is not None and types.is_numeric_dtype(column) and not (values % 1).any()
    is_named = bool(_IDENTIFIER_NAME.search(str(column.name))) and distinct > size / 2
    if values is None:
        is_unique = size >= 10 and distinct > 0.9 * column.count() > MAX_LEVELS / 4
        return "it looks like an identifier" if is_named or is_unique else None
    if is_whole and is_named:
        return "it looks like an identifier"
    if is_whole and size >= 20 and distinct == size == np.ptp(values) + 1:
        return "it numbers the rows"
    return None
