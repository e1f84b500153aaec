"""Read a column of text as numbers, with their signs, marks, currencies and units.

A column has few shapes, such as ``$1,111.11``, however many values. Each shape is parsed once,
to find where the digits stand, and `float` then reads those.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.tables.cells import JOINT, MISSING, CellError, as_objects, joined, mostly
from gwsolve.tables.features import MAX_LEVELS

_CURRENCY = (
    r"(?:[A-Z]{0,3}[$£¥]|[¢฿\u20a0-\u20c0]|R[sp]\.?|RM|kr\.?|Fr\.|zł|Kč|Ft|元|円"
    r"|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|HKD|SGD|KRW"
    r"|RUB|TRY|UAH|HUF|RON|ILS|AED|SAR|EGP|NGN|KES|PKR|THB|IDR|MYR|PHP|VND|TWD|ARS|CLP|COP)"
)
# Any word after a space is a unit. Without the space, "3A" or "1st" is more likely a label.
_UNIT = (
    r"(?<= )[^\W\d][^\d\s]*|°[CF]?|[kmcμn]?[gmsl]|[kKMGT]B?|bn|[dhxy]|(?:sec|min|hr|yr|lb)s?"
    r"|px|ft|mph|km/h|kWh?|(?:[kc]?m|ft)\d"
)
_SHAPE = re.compile(
    rf"""\s* (?P<before>[-+(]?) \s* (?:(?P<prefix>{_CURRENCY}|%) \s*)? (?P<inside>[-+(]?) \s*
    (?P<digits> [.,]?\d (?:[\d.,']|\ (?=\d))* (?:[eE][-+]?\d+)? | (?i:inf|infinity) )
    (?P<after>[-)]?) \s*
    (?:(?P<suffix>{_CURRENCY}|%) | (?P<unit>{_UNIT.replace(" ", "[ ]")}))?
    \s* (?P<last>[-)]?) \s*""",
    re.VERBOSE,
)
_IS_NEGATIVE = {"": False, "+": False, "-": True, "()": True}
# Groups of three digits, or the lakhs and crores of India. No group mark follows a leading zero.
_DIGITS = (
    r"(?:(?:\d+|[1-9]\d{0,2}(?:[G ']\d{3})+|[1-9]\d?(?:G\d\d)+G\d{3})(?:D\d*)?|D\d+)"
    r"(?:e[-+]?\d+)?|inf|infinity"
)
_GROUP_MARK = {".": ",", ",": "."}
_DIGITS_WITH = {
    mark: re.compile(_DIGITS.replace("D", re.escape(mark)).replace("G", re.escape(group)), re.I)
    for mark, group in _GROUP_MARK.items()
}
#: Those who write these before an amount also write a decimal point.
_POINT_CURRENCIES = ("$", "US$", "£", "¥", "₹")
_LEADING_ZERO = re.compile(rb"0(?<![\d.,]0)")
_TO_SHAPE = bytes.maketrans(b"0123456789\1", b"11111111110")


def plain_numbers(cells: np.ndarray) -> Floats | None:
    """The quick way, for a column that `float` reads as it stands and with no doubt."""
    try:
        values = cells.astype(np.float64)
    except ValueError:
        return None
    text = "".join(cells.tolist())
    # `float` also takes 1_000, and 1.234 may be a thousand.
    if "_" in text or not text.isascii() or np.isinf(values).any():
        return None
    shows_point = ("." in c and not _DIGITS_WITH[","].fullmatch(c.strip(" \t+-")) for c in cells)
    return values if "." not in text or any(shows_point) else None


class NumberShape(NamedTuple):
    """How the cells of one shape are read. ``marks`` are the decimal marks that would fit."""

    marks: str = ""
    is_gap: bool = False
    #: Nothing but a minus sign stands beside the digits.
    is_bare: bool = False
    digits: slice = slice(0)
    #: The digits hold a "." or "," that may be either kind of mark.
    either: str = ""
    sign: str = ""
    symbol: str = ""
    unit: str = ""


@lru_cache(maxsize=4096)
def _parse_shape(shape: bytes) -> NumberShape:
    text = shape.decode()
    if text.strip().lower() in MISSING:
        return NumberShape(is_gap=True)
    if not (match := _SHAPE.fullmatch(text)):
        return NumberShape()
    signs = "".join(match.group("before", "inside", "after", "last"))
    if signs not in _IS_NEGATIVE:
        return NumberShape()
    digits, unit = match["digits"], (match["unit"] or "").strip()
    marks = "".join(mark for mark, pattern in _DIGITS_WITH.items() if pattern.fullmatch(digits))
    return NumberShape(
        marks=marks,
        is_bare=text.strip(" ") in (digits, f"-{digits}"),
        digits=slice(*match.span("digits")),
        either="".join(mark for mark in marks if mark in digits) if len(marks) == 2 else "",
        sign="-" if _IS_NEGATIVE[signs] else "",
        symbol=(match["prefix"] or "") + (match["suffix"] or ""),
        unit=unit.removesuffix("s") if len(unit) > len("ms") else unit,
    )


class Numerals:
    """A column of text, sorted by shape."""

    def __init__(self, cells: np.ndarray) -> None:
        self.text = text = joined(cells)
        outlines = _LEADING_ZERO.sub(b"\1", text.encode()).translate(_TO_SHAPE).split(b"\0")
        numbering = {outline: code for code, outline in enumerate(dict.fromkeys(outlines))}
        self.codes = np.fromiter(map(numbering.__getitem__, outlines), np.intp, len(outlines))
        self.shapes = list(map(_parse_shape, numbering))
        self.counts = np.bincount(self.codes).tolist()
        self.cells = cells

    def where(self, test: Callable[[NumberShape], object]) -> np.ndarray:
        return np.array([bool(test(shape)) for shape in self.shapes])[self.codes]

    def count(self, test: Callable[[NumberShape], object]) -> int:
        return sum(n for shape, n in zip(self.shapes, self.counts, strict=True) if test(shape))

    @property
    def is_numeric(self) -> bool:
        """Whether the column is meant as numbers, even if some of its cells are not."""
        if not self.count(lambda shape: shape.unit or not (shape.marks or shape.is_gap)):
            return True
        present = self.where(lambda shape: not shape.is_gap)
        units = {shape.unit if shape.marks else None for shape in self.shapes if not shape.is_gap}
        # A few values such as "1 year" and "10+ years" are labels, and lose nothing as such.
        is_worded = 2 * self.count(lambda shape: shape.unit) > self.count(lambda shape: shape.marks)
        if is_worded and len(units) > 1 and len(set(self.cells)) <= MAX_LEVELS:
            return False
        return mostly(self.where(lambda shape: shape.marks)[present], self.cells[present])

    @property
    def evident_mark(self) -> str | None:
        """The decimal mark that reads more cells, if either does."""
        lead = self.count(lambda shape: shape.marks == ".")
        lead -= self.count(lambda shape: shape.marks == ",")
        return None if lead == 0 else "." if lead > 0 else ","

    def assumed_mark(self, separator: str) -> str:
        """The mark to take when no cell shows it: a point, unless a comma is as likely."""

        def is_doubtful(shape: NumberShape) -> bool:
            if not shape.either or shape.symbol in _POINT_CURRENCIES:
                return False
            return shape.either == "," or separator == ";" or shape.symbol not in ("", "%")

        if self.count(is_doubtful):
            cause = "could have a decimal mark or a thousands mark; pass --decimal . or --decimal ,"
            raise CellError(self.where(is_doubtful).argmax(), cause, is_odd=False)
        return "."

    def values(self, mark: str) -> Floats:
        """The numbers, with NaN for gaps. A percentage becomes a fraction."""
        if (odd := self.where(lambda shape: not shape.is_gap and mark not in shape.marks)).any():
            raise CellError(odd.argmax(), "is not a number like the rest; correct it")
        text = self._signed_digits()
        for group_mark in (_GROUP_MARK[mark], " ", "'"):
            text = text.replace(group_mark, "")
        plain = text.replace(mark, ".").split(JOINT)
        values = np.array(plain, np.float64)
        for row in np.flatnonzero(self.where(lambda shape: shape.symbol == "%")).tolist():
            # Moving the exponent gives exactly 0.523 for 52.3%, which a division does not.
            digits, _, exponent = plain[row].lower().partition("e")
            if "inf" not in digits:
                values[row] = float(f"{digits}e{int(exponent or 0) - 2}")
        self._check_units(values)
        if np.isinf(values).any():
            cause = "is not finite; correct it or drop the row"
            raise CellError(np.isinf(values).argmax(), cause, is_odd=False)
        return values

    def _signed_digits(self) -> str:
        """The joined cells without their currencies, units and brackets."""
        if all(shape.is_bare for shape in self.shapes):
            return self.text
        signs = as_objects(["nan" if shape.is_gap else shape.sign for shape in self.shapes])
        spans = np.fromiter((shape.digits for shape in self.shapes), object)
        parts = zip(signs[self.codes], self.text.split(JOINT), spans[self.codes], strict=True)
        return JOINT.join([sign + cell[span] for sign, cell, span in parts])

    def _check_units(self, values: Floats) -> None:
        """Refuse a mixture. Zero needs no unit, and an amount of money may go without its own."""
        units = [shape.symbol + shape.unit for shape in self.shapes]
        is_money = all(shape.symbol != "%" and not shape.unit for shape in self.shapes)
        if len(set(units) - ({""} if is_money else set())) < 2:
            return
        kinds, kind_of_shape = np.unique(units, return_inverse=True)
        kind = kind_of_shape[self.codes]
        counted = (np.abs(values) > 0) & ~(is_money & (kinds == "")[kind])
        odd = counted & (kind != np.bincount(kind[counted], minlength=1).argmax())
        if odd.any():
            raise CellError(odd.argmax(), "is not in the same unit as the rest; correct it")
