"""Read a column of text as numbers or dates."""

import re
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none", "?", "<na>", "\\n"])

_NUMBER = r"[+-]?(?:(?:(?:\d+|[1-9]\d{0,2}(?:G\d{3})+)(?:D\d*)?|D\d+)(?:e[+-]?\d+)?|inf|infinity)"
_MARKS = {".": ",", ",": "."}
_DATE = r"\d{1,4}[-/.]\w{1,9}[-/.]\d{2,4}(?:[ T].*)?"


class Fit(NamedTuple):
    """Which cells read as numbers, with a decimal point and with a decimal comma."""

    point: np.ndarray
    comma: np.ndarray

    @classmethod
    def of(cls, text: pd.Series) -> "Fit":
        point, comma = (
            text.str.fullmatch(
                _NUMBER.replace("D", re.escape(mark)).replace("G", re.escape(group)), case=False
            ).to_numpy(bool)
            for mark, group in _MARKS.items()
        )
        return cls(point, comma)

    @property
    def mark(self) -> str | None:
        """The decimal mark that reads more cells, if either does."""
        lead = int(self.point.sum()) - int(self.comma.sum())
        return None if lead == 0 else "." if lead > 0 else ","

    @property
    def is_numeric(self) -> bool:
        return bool((self.point | self.comma).sum() > self.point.size / 2)


def tidy(cells: pd.Series) -> pd.Series:
    """Without outer spaces, and with one spelling for each accent and full-width character."""
    text = cells.fillna("").astype(str).str.strip()
    return text.str.normalize("NFKC") if text.str.contains(r"[^\x00-\x7f]").any() else text


def to_numbers(text: pd.Series, mark: str) -> pd.Series:
    plain = text.str.replace(_MARKS[mark], "", regex=False).str.replace(mark, ".", regex=False)
    return plain.astype(np.float64)


def date_readings(text: pd.Series) -> list[pd.Series]:
    """Each distinct way to read every cell as a date: none, one, or day first and month first."""
    if not text.str.fullmatch(_DATE).all():
        return []
    formats = ["ISO8601"]
    if not text.iloc[0][:4].isdigit() or text.iloc[0][4] != "-":
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            orders = [False] if text.iloc[0][:4].isdigit() else [False, True]
            guesses = [
                pd.tseries.api.guess_datetime_format(text.iloc[0], first) for first in orders
            ]
        formats = [guess for guess in guesses if guess]
    readings: list[pd.Series] = []
    for form in formats:
        dates = pd.to_datetime(text, format=form, errors="coerce", utc=True).dt.tz_localize(None)
        if dates.notna().all() and not any(dates.equals(seen) for seen in readings):
            readings.append(dates)
    return readings
