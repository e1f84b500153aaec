"""Read a column of text as dates or times.

pandas reads ISO 8601. Any other cell is split into its day and its time of day, because those
repeat where whole cells do not, and `strptime` or dateutil then reads each distinct one once.
"""

import re
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
from dateutil import parser

from gwsolve.tables.cells import MISSING, CellError, as_objects, mostly, tidy

#: Hours east of Greenwich. dateutil knows only UTC and the zone of the machine that it runs on.
_ZONES = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9},
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
}
_TIME = re.compile(
    r"(?:(?<=\d)T|\bat |(?<![\d:]))(\d+:[0-5]\d)(:[0-5]\d(?:[.,]\d+)?)?(?![\d:])"
    rf"( ?[AaPp]\.?[Mm]\b\.?)?( ?(?:(?:UTC|GMT)?[-+]\d\d?:?(?:\d\d)?|{'|'.join(_ZONES)})\b)?"
)
_WORDS = parser.parserinfo()
_YEARLESS = datetime(2000, 1, 1)  # A leap year, so that any day can do without its own.
#: For each pattern of a day, with its marks made hyphens, the format in each order that fits.
_FORMATS = {
    r"\d{4}-\d\d?-\d\d?": {"": "%Y-%m-%d"},
    r"\d\d?-\d\d?-\d{4}": {"dmy": "%d-%m-%Y", "mdy": "%m-%d-%Y"},
    r"\d\d?-\d\d?-\d\d": {"dmy": "%d-%m-%y", "mdy": "%m-%d-%y", "ymd": "%y-%m-%d"},
    r"(19|20)\d\d-\d\d?": {"": "%Y-%m"},
    r"\d\d?-(19|20)\d\d": {"": "%m-%Y"},
}
_ORDERS = ("dmy", "mdy", "ymd")
_CENTURY = np.timedelta64(36525, "D")


def are_dates(cells: np.ndarray) -> bool:
    """Whether a column, or a sample of one, is meant as dates, even if some cells are not."""
    text = tidy(cells)
    text = text[[cell.lower() not in MISSING for cell in text]]
    if not mostly(np.array([bool(re.search(r"\d", cell)) for cell in text], bool), text):
        return False
    return any(mostly(~np.isnat(dates), text) for dates in _readings(text).values())


def read_dates(cells: np.ndarray, order: str | None) -> np.ndarray:
    """Instants in UTC, or times since midnight if no cell has a day. Gaps are NaT."""
    codes, text = pd.factorize(tidy(cells))
    present = np.array([cell.lower() not in MISSING for cell in text])
    first_rows = np.unique(codes, return_index=True)[1][present]
    readings = _readings(text[present])
    unread = {name: np.isnat(dates) for name, dates in readings.items()}
    counts = np.bincount(codes)[present]
    best = min(unread, key=lambda name: counts[unread[name]].sum())
    if order in unread and not unread[order].all():
        best = order
    if unread[best].any():
        raise CellError(
            first_rows[unread[best].argmax()], "is not a date like the rest; correct or empty it"
        )
    dates = readings[best]
    for name, other in readings.items():
        # Few write the year first in two digits, so that is a rival only if it spans less time.
        is_rival = not unread[name].any() and (name != "ymd" or np.ptp(other) < np.ptp(dates))
        if best != order and is_rival and (other != dates).any():
            first = "year or day" if name == "ymd" else "day or month"
            raise CellError(
                first_rows[(other != dates).argmax()],
                f"could be {first} first; pass --date-order {best} or --date-order {name}",
                is_odd=False,
            )
    values = np.full(text.size, "NaT", dates.dtype)
    values[present] = dates
    return values[codes]


def compact_dates(values: np.ndarray) -> np.ndarray | None:
    """Numbers such as 20240301 as dates, if every one of them is a date."""
    present = values[~np.isnan(values)]
    if not present.size or present.min() < 1900_01_01 or present.max() > 2100_01_01:
        return None
    digits = np.nan_to_num(values).astype(np.int64).astype(str)
    dates = pd.to_datetime(digits, format="%Y%m%d", errors="coerce")
    is_dates = dates.notna().sum() == present.size and not (present % 1).any()
    return dates.to_numpy("datetime64[us]") if is_dates else None


def _readings(text: np.ndarray) -> dict[str, np.ndarray]:
    """The cells in each order of day, month and year, with NaT for those that do not fit it."""
    if re.match(r"\d{4}-\d\d-\d\d|\d{8}T", text[0]) and {"now", "today"}.isdisjoint(text):
        dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
        if dates.notna().all():
            return {"ymd": dates.tz_localize(None).to_numpy("datetime64[us]")}
    days, times = _split(text)
    codes, days = pd.factorize(days)
    if mostly(is_bare := (days == "")[codes], text):
        return {"ymd": np.where(is_bare, times, np.timedelta64("NaT", "us"))}
    # Beyond a day it is a duration, not a time of day; a zone can add up to 12 hours.
    times[times > np.timedelta64(36, "h")] = np.timedelta64("NaT", "us")
    parsed = [_parse_day(day) for day in days]
    has_century = any(re.search(r"\d{4}", day) for day in days)
    readings = {}
    for order in _ORDERS:
        dates = np.array([day.get(order, day.get("")) for day in parsed], "datetime64[us]")
        if not has_century:
            dates = _within_a_century(dates)
        readings[order] = dates[codes] + times
    return readings


def _split(text: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell without its time of day, and the time since midnight in UTC."""
    days, clocks, halves, zones = [], [], [], []
    for cell in text.tolist():
        match = _TIME.search(cell) if ":" in cell else None
        minutes, seconds, half, zone = match.groups("") if match else ("0:00", "", "", "")
        days.append(f"{cell[: match.start()]} {cell[match.end() :]}".strip() if match else cell)
        clocks.append(minutes + (seconds.replace(",", ".") or ":00"))
        halves.append(half.strip()[:1].lower())
        zones.append(zone)
    codes, distinct = pd.factorize(as_objects(clocks))
    times = pd.to_timedelta(distinct, errors="coerce").to_numpy("timedelta64[us]")[codes]
    half_day, meridiem = np.timedelta64(12, "h"), as_objects(halves)
    times[(meridiem != "") & (times >= half_day)] -= half_day
    times[meridiem == "p"] += half_day
    codes, distinct = pd.factorize(as_objects(zones))
    return as_objects(days), times - np.array(list(map(_offset, distinct)), times.dtype)[codes]


def _offset(zone: str) -> timedelta | None:
    if (zone := zone.strip()) in _ZONES or not zone:
        return timedelta(hours=_ZONES.get(zone, 0))
    try:
        # After a name, dateutil takes the sign the other way round, as POSIX does.
        return parser.parse("12:00 " + zone.lstrip("UTCGM")).utcoffset()
    except ValueError:
        return None


def _parse_day(text: str) -> dict[str, datetime]:
    """The day in each order that fits, or under ``""`` if the order does not matter."""
    words = [word for word in re.findall(r"[^\W\d]+", text) if not _WORDS.jump(word)]
    if weekdays := [word for word in words if _WORDS.weekday(word) is not None]:
        text, words = text.replace(weekdays[0], ""), [w for w in words if w != weekdays[0]]
    text = text.strip(" ,()")
    try:
        if len(words) == 1 and _WORDS.month(words[0]):
            return {"": _parse_named_month(text)}
        if match := re.fullmatch(r"(\d{4})[- ]?Q([1-4])|Q([1-4])[-/ ](\d{4})", text):
            return {"": pd.Period(f"{match[1] or match[4]}Q{match[2] or match[3]}").start_time}
        if match := re.fullmatch(r"(\d{4})-?W(\d\d)(?:-?(\d))?", text):
            return {"": datetime.fromisocalendar(*map(int, match.groups("1")))}
    except (ValueError, OverflowError):
        return {}
    hyphenated = re.sub(r"[/.年月日년월일] ?| ", "-", text).removesuffix("-")
    days = {}
    for pattern, formats in _FORMATS.items():
        for order, form in formats.items() if re.fullmatch(pattern, hyphenated) else ():
            try:
                days[order] = datetime.strptime(hyphenated, form)
            except ValueError:
                continue
    return days


def _parse_named_month(text: str) -> datetime:
    if len(re.findall(r"\d+", text)) not in (1, 2):
        raise ValueError("a month needs a day, a year or both")
    # Spreadsheets write a month of a year as Mar-24, and a day of a month as 24-Mar.
    day = parser.parse(re.sub(r"^(?=[A-Za-z]+-\d\d$)", "1-", text), default=_YEARLESS)
    if re.search(r"\d{4}", text):
        return day
    # dateutil's century depends on today's date, and that of `strptime` does not.
    return day.replace(year=datetime.strptime(f"{day.year % 100:02}", "%y").year)


def _within_a_century(dates: np.ndarray) -> np.ndarray:
    """Two-digit years as one unbroken run, so that births in '55, '85 and '05 stay in order."""
    known = np.sort(dates[~np.isnat(dates)])
    if known.size < 2 or np.diff(known).max() <= _CENTURY - (known[-1] - known[0]):
        return dates
    late = dates > known[np.diff(known).argmax()]
    dates[late] = (pd.DatetimeIndex(dates[late]) - pd.DateOffset(years=100)).to_numpy(dates.dtype)
    return dates
