"""Dates and time stamps as people, spreadsheets and databases write them.

A cell is split into its date and its time of day. Pandas reads the dates, but only by the formats that are listed here,
since its own guess takes `Jan-19` for a day and lets the order of day and month change within a column.
"""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from datamodules.readers.cells import MISSING, CellError, Stamps, as_text
from surefoot_base.errors import InputError

_MONTHS = (
    "january januar jänner janvier enero gennaio januari janeiro",
    "february februar février febrero febbraio februari fevereiro",
    "march märz mrz mars marzo maart mrt março",
    "april avril abril aprile",
    "may mai mayo maggio mei maio",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_WEEKDAYS += " montag dienstag mittwoch donnerstag freitag samstag sonntag"
_FILLERS = ("st", "nd", "rd", "th", "er", "of", "at", "de", "年", "月", "日")

_ZONE = (
    r"(?P<zone>(?: ?(?:z|utc|(?!oct|okt|out|sept|set|mrt)[a-z]{2,3}t)\b)?"  # Z or CET, but no month that ends in a t
    r"(?: ?[+-]\d\d?(?::?\d\d)?)?"
    r"(?: ?(?:\[[\w/+-]+\]|\([\w ]+\)|[a-z]+/[a-z_]+|utc))?)"  # [Europe/Paris]
)
_OFFSET = re.compile(r"([+-])(\d\d?):?(\d\d)?(?!\d)")
_CLOCK = re.compile(
    r"(?:^|[ t_]|(?<=\d{4}):)(?P<hour>\d\d?)"
    r"(?:(?:[:h]|(?:(?<=\d{4} \d\d)|(?<=\d{4} \d))\.)"  # 9:30 or 9h30, and 9.30 after a year
    r"(?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,]\d+)?)?"
    r"|(?= ?[ap]\.?m\b)|(?<=-\d\d[ t]\d\d)$)"  # An hour alone: 9 PM, or 2024-03-31T09
    rf"(?: ?(?P<half>[ap])\.?m\b\.?| uhr)?{_ZONE}"
)
_COMPACT = re.compile(rf"((?:19|20)\d\d)(\d\d)(\d\d)(?:[ t_-]?(\d\d)(\d\d)?(\d\d)?{_ZONE})?")
_DATE_OFFSET = re.compile(r"(?<=^\d{4}-\d\d-\d\d)(?:z|[+-]\d\d:\d\d)$")
_SERIAL = re.compile(r"[2-6]\d{4}(?:[.,]\d+)?")
_UNIX = re.compile(r"(\d{9,10})(?:\.\d+|(?:\d{3}){0,3})")
"""Seconds since 1970, perhaps with a fraction or in thousandths, millionths or billionths."""
_DIGITS_OF_A_DATE = re.compile(r"\d{4}(?:0[1-9]|1[0-2])[0-3]\d")
_BETWEEN = re.compile(r" (?:-|to|bis) (?=\d)| ?[\u2013~] ?|/(?=\d{4}-\d\d-)|(?<=:\d\d)-(?=\d+[./-]\d+[./-])")
"""What stands between the start of an interval and its end."""
_QUARTER = re.compile(r"(?<!\d)([1-4])q|q([1-4])(?!\d)")
_SHORT_MONTH = re.compile(r"([^\W\d_]{3,})\.?[ '/-]*\d\d")
_DAY_FORMATS = ("%Y %m %d", "%Y m%m %d", "%d m%m %Y", "m%m %d %Y", "%d m%m %y", "m%m %d %y", "%G w%V %u")
_PERIOD_FORMATS = ("%Y %m", "%m %Y", "%Y m%m", "m%m %Y", "m%m %y", "%Y")
"""These are for dates as `_plain` writes them. A month, quarter or year stands for its first day."""
_ISO = re.compile(r"[12]\d{3}-\d\d-\d\d(?:[ T][0-2]\d:\d\d(?::\d\d)?)?", re.ASCII)
_EXCEL_EPOCH = date(1899, 12, 30).toordinal()
_EPOCH = date(1970, 1, 1).toordinal()
_DAY = 86_400
_LONGEST = 120
"""No time is written with more characters."""


class _Day(NamedTuple):
    """A date's readings, as `date.toordinal` gives them. They are equal where the order is plain."""

    day_first: int | None
    month_first: int | None
    year_first: int | None = None
    """Only for three numbers of two digits."""

    @property
    def exists(self) -> bool:
        return bool(self.day_first or self.month_first)


class _Time(NamedTuple):
    """A time of day."""

    seconds: int | None = None
    """Since midnight. None for a plain date."""
    offset: float = math.nan
    """From UTC, in seconds."""
    interval: bool = False


def are_times(texts: list[str]) -> list[bool]:
    """Whether each text, such as a column's title, is a date or a time stamp."""
    dates = [_date_and_time(text)[0] for text in texts]
    days = _days(dates)
    return [days[written].exists for written in dates]


def times_of_day(cells: list[str]) -> Stamps:
    """A column of times without dates, as times on 1 January 1970. A whole number is an hour, or else like 1330."""
    distinct = list(dict.fromkeys(cells))
    military = all(map(str.isdecimal, distinct)) and any(len(cell) > 2 for cell in distinct)
    times: dict[str, _Time] = {}
    for cell in distinct:
        # A duration of 24 hours is shown as one day.
        text = re.sub(r"^0 days |^(?:hour|he|h) ?(?=\d)", "", re.sub(r"^1 days?,? 0?0:", "24:", cell.lower()))
        start, *end = re.split(r" ?(?:-|\u2013|to) ?(?=\d)", text, maxsplit=1)
        if start.isdecimal():
            start = "{}:{:02}".format(*divmod(int(start[:5]), 100)) if military else f"{start}:00"
        clock = _CLOCK.fullmatch(start)
        try:
            if clock is None:
                raise ValueError
            times[cell] = _time(*clock.groups())._replace(interval=bool(end))
        except ValueError:
            raise CellError(cell, "is not a time of day, such as 14:30, or an hour from 0 to 24") from None
    return _stamps(cells, dict.fromkeys(times, _EPOCH), times)


def parse_time(value: object, what: str, day_first: bool | None = None) -> np.datetime64:
    """One option's text, date or Timestamp as datetime64[s]. `what` names the option in a message."""
    text = as_text(value.replace(tzinfo=None) if isinstance(value, datetime) else value)
    try:
        return WrittenTimes([text]).read(day_first).times[0]
    except CellError as error:
        raise InputError(f"{what}: {text!r} {error.cause}.") from None


class WrittenTimes:
    """A column of dates or time stamps in text."""

    def __init__(self, cells: list[str]) -> None:
        self._cells = cells
        self._iso = _iso_times(cells)
        self._times: dict[str, tuple[_Day, _Time]] = {}
        distinct = dict.fromkeys(cells if self._iso is None else ())
        # From 2030 on, Unix time starts like a year. Few of its values go on like a month and a day.
        unix = 2 * sum(map(bool, map(_DIGITS_OF_A_DATE.match, distinct))) < len(distinct)
        parts = {cell: _date_and_time(cell, unix) for cell in distinct}
        days = _days([written for written, _ in parts.values()]) if parts else {}
        for cell, (written, time) in parts.items():
            if cell.casefold() in MISSING:
                raise CellError(cell, "is no date. Fill it in, or delete the row")
            if not days[written].exists:
                raise CellError(cell, "is not a date or a time stamp, such as 2024-03-31 or 2024-03-31 14:00")
            self._times[cell] = days[written], time

    def day_first(self) -> bool | None:
        """Whether the day stands before the month, if any cell proves it, as 31/01/2024 does."""
        proofs: dict[bool, str] = {}
        for cell, (day, _) in self._times.items():
            if day.day_first is None or day.month_first is None:
                proofs.setdefault(day.month_first is None, cell)
        if len(proofs) > 1:
            first, second = proofs.values()
            raise CellError(second, f"has its day and month in another order than {first!r}, in the same column")
        return next(iter(proofs), None)

    def _ends_at_offsets(self) -> bool:
        """Whether cells like `13:00-14:00` are intervals. They read as offsets that move with the time of day."""
        times = {time for _, time in self._times.values() if time.offset <= 0}
        lengths = {(-time.offset - (time.seconds or 0)) % _DAY for time in times}
        return len(times) > 2 and len(lengths) == 1

    def read(self, day_first: bool | None) -> Stamps:
        """`day_first` counts only where the column proves no order."""
        if self._iso is not None:
            return Stamps(self._iso, np.full(len(self._iso), np.nan))
        if (proved := self.day_first()) is not None:
            day_first = proved
        self._refuse_years_first(day_first)
        self._refuse_days_without_years()
        ordinals = {}
        for cell, (day, _) in self._times.items():
            if day_first is None and day.day_first != day.month_first:
                raise CellError(
                    cell, "may have the day or the month first, and no other date tells. Write it as year-month-day"
                )
            ordinal = day.day_first if day_first else day.month_first
            assert ordinal is not None
            ordinals[cell] = ordinal
        stamps = _stamps(self._cells, ordinals, {cell: time for cell, (_, time) in self._times.items()})
        if self._ends_at_offsets():
            return stamps._replace(offsets=np.full(len(self._cells), np.nan), intervals=True)
        return stamps

    def _refuse_days_without_years(self) -> None:
        """Jan-19 and Feb-19 are months, but Jan-19, Jan-20 and Jan-21 are rather days."""
        months = [found[1] for cell in self._times if (found := _SHORT_MONTH.fullmatch(cell))]
        if len(months) > 2 and 2 * sum(one == other for one, other in pairwise(months)) > len(months):
            raise CellError(self._cells[0], "may be a month or a day. Write the year with four digits")

    def _refuse_years_first(self, day_first: bool | None) -> None:
        """24-03-01, 24-03-02 and so on are days of one month, rather than the same day of many years."""
        days = {day for day, _ in self._times.values()}
        if len(days) > 2 and all(day.year_first for day in days):
            as_read = [day.month_first if day_first is False else day.day_first for day in days]
            monthly = all(date.fromordinal(ordinal).day == 1 for ordinal in as_read if ordinal)
            if not monthly and _span(day.year_first for day in days) < _span(as_read):
                raise CellError(self._cells[0], "may have the year first or last. Write the year with four digits")


def _stamps(cells: list[str], ordinals: dict[str, int], times: dict[str, _Time]) -> Stamps:
    """The column whose distinct cells have these days and times of day."""
    numbers = {cell: number for number, cell in enumerate(times)}
    rows = np.array([numbers[cell] for cell in cells], int)
    seconds = np.array([(ordinals[cell] - _EPOCH) * _DAY + (time.seconds or 0) for cell, time in times.items()], int)
    clocks = {time.seconds for time in times.values()}
    return Stamps(
        times=seconds[rows].astype("datetime64[s]"),
        offsets=np.array([time.offset for time in times.values()])[rows],
        intervals=any(time.interval for time in times.values()),
        counts_to_24=_DAY in clocks and 0 not in clocks,
    )


def _span(ordinals: Iterable[int | None]) -> int:
    known = list(filter(None, ordinals))
    return max(known) - min(known)


def _iso_times(cells: list[str]) -> np.ndarray | None:
    """The quick way, for a column that is all plain ISO."""
    if all(map(_ISO.fullmatch, cells)):
        with suppress(ValueError):
            return np.array(cells, dtype="datetime64[s]")
    return None


def _date_and_time(cell: str, rather_unix: bool = False) -> tuple[str, _Time]:
    """A cell's `_plain` date and its time of day. The date is empty if the cell can be none."""
    try:
        written, time = _split(cell.removesuffix(".0"), rather_unix)
        return _plain(written), time
    except (ValueError, OverflowError):
        return "", _Time()


def _split(cell: str, rather_unix: bool = False) -> tuple[str, _Time]:
    """A cell's date, still as text, and its time of day. An interval gives its start."""
    text = " ".join(cell.lower().split())
    if len(text) > _LONGEST:
        raise ValueError
    unix = _UNIX.fullmatch(text)
    if not (unix and rather_unix) and (compact := _COMPACT.fullmatch(text)):
        year, month, day, hour, minute, second, zone = compact.groups()
        return f"{year}-{month}-{day}", _time(hour, minute, second, None, zone) if hour else _Time()
    if _SERIAL.fullmatch(text):  # A spreadsheet's date that has lost its format.
        days, seconds = divmod(round(float(text.replace(",", ".")) * _DAY), _DAY)
        return date.fromordinal(_EXCEL_EPOCH + days).isoformat(), _Time(seconds)
    if unix:
        days, seconds = divmod(int(unix[1]), _DAY)
        return date.fromordinal(_EPOCH + days).isoformat(), _Time(seconds, offset=0.0)
    start, *end = _BETWEEN.split(text, maxsplit=1)
    # A dash may also stand between a date and its time, or before an offset.
    if end and (_CLOCK.search(start) or (len(start) >= 8 and len(end[0]) >= 8 and not _CLOCK.search(text))):
        written, time = _split(start)
        return written, time._replace(interval=True)
    if clock := _CLOCK.search(text):
        return f"{text[: clock.start()]} {text[clock.end() :]}".strip(), _time(*clock.groups())
    return _DATE_OFFSET.sub("", text), _Time()


def _time(hour: str, minute: str | None, second: str | None, half: str | None, zone: str) -> _Time:
    hours, minutes, seconds = int(hour), int(minute or 0), int(second or 0)
    if half and hours <= 12:
        hours = hours % 12 + 12 * (half == "p")
    elif half == "a":
        raise ValueError
    total = 3600 * hours + 60 * minutes + seconds
    if minutes > 59 or seconds > 59 or total > _DAY:
        raise ValueError
    if offset := _OFFSET.search(zone):
        sign, offset_hours, offset_minutes = offset.groups("0")
        return _Time(total, float(f"{sign}{3600 * int(offset_hours) + 60 * int(offset_minutes)}"))
    # Other names of zones, such as CST, are not unique, so they leave the time as it is on the wall.
    return _Time(total, 0.0 if zone.strip(" ()[]") in ("z", "utc", "gmt", "z[utc") else math.nan)


@lru_cache(maxsize=4096)
def _plain(text: str) -> str:
    """A date as numbers with spaces between them. A named month is written as `m3`, and a week as `w12`."""
    if week := re.fullmatch(r"(\d{4})-?w(\d\d)(?:-?(\d))?", text):
        return "{} w{} {}".format(*week.groups("1"))
    if compact := re.fullmatch(r"((?:19|20)\d\d)m?(\d\d)(\d\d)?", text):
        return " ".join(filter(None, compact.groups()))
    if re.search(r"[^\w ,./'()-]", text) or (text.isdecimal() and not "1800" <= text < "2100"):
        raise ValueError
    text = _QUARTER.sub(lambda quarter: f" {_MONTHS[3 * int(quarter[1] or quarter[2]) - 3].split()[0]} ", text)
    words = [word for word in re.findall(r"\d+|[^\W\d_]+", text) if not _is_filler(word)]
    return " ".join(word if word.isdecimal() else f"m{_month(word)}" for word in words)


def _days(dates: list[str]) -> dict[str, _Day]:
    """The readings of some `_plain` dates. A year of two digits lies from 1969 to 2068."""
    # pandas takes long to import, and a table with only ISO dates does without it.
    import pandas as pd

    distinct = list(dict.fromkeys(dates))

    def read(*formats: str) -> list[int | None]:
        ordinals = np.zeros(len(distinct), int)
        for form in formats:
            days = pd.to_datetime(distinct, format=form, errors="coerce")
            ordinals[days.notna()] = days.dropna().to_numpy().astype("datetime64[D]").astype(int) + _EPOCH
        return [ordinal or None for ordinal in ordinals.tolist()]

    plain = read(*_DAY_FORMATS, *_PERIOD_FORMATS)
    orders = zip(read("%d %m %Y", "%d %m %y"), read("%m %d %Y", "%m %d %y"), read("%y %m %d"), strict=True)
    return {
        written: _Day(sure, sure) if sure else _Day(*readings)
        for written, sure, readings in zip(distinct, plain, orders, strict=True)
    }


def _is_filler(word: str) -> bool:
    return word in _FILLERS or (len(word) > 1 and any(name.startswith(word) for name in _WEEKDAYS.split()))


def _month(word: str) -> str:
    """The number of the one month whose name starts so."""
    found = [number for number, names in enumerate(_MONTHS, 1) if len(word) > 2 and f" {word}" in f" {names}"]
    if len(found) != 1:
        raise ValueError
    return str(found[0])
