"""Dates and time stamps as people write them, read as local wall-clock time."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from typing import NamedTuple

import numpy as np

from datamodules.readers.cells import MISSING, CellError, as_text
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
    r"(?: ?(?:z|utc|(?!oct|okt|out|sept|set|mrt)[a-z]{2,3}t)\b)?"  # Z or CET, but no month that ends in a t
    r"(?: ?[+-]\d\d?(?::?\d\d)?)?"
    r"(?: ?(?:\[[\w/+-]+\]|\([\w ]+\)|[a-z]+/[a-z_]+|utc))?"  # [Europe/Paris]
)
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
_WEEK = re.compile(r"(\d{4})-?w(\d\d)(?:-?(\d))?")
_ISO = re.compile(r"[12]\d{3}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?", re.ASCII)
_EXCEL_EPOCH = date(1899, 12, 30).toordinal()
_EPOCH = date(1970, 1, 1).toordinal()
_DAY = 86_400


class _Day(NamedTuple):
    """A date's readings, as `date.toordinal` gives them. They are equal where the order is plain."""

    day_first: int | None
    month_first: int | None
    year_first: int | None = None
    """Only for three numbers of two digits."""


def parse_time(value: object, what: str, day_first: bool | None = None) -> np.datetime64:
    """One option's text, date or Timestamp as datetime64[s]. `what` names the option in a message."""
    text = as_text(value.replace(tzinfo=None) if isinstance(value, datetime) else value)
    try:
        return WrittenTimes([text]).read(day_first)[0]
    except CellError as error:
        raise InputError(f"{what}: {text!r} {error.cause}.") from None


class WrittenTimes:
    """A column of dates or time stamps in text. Offsets and zones are dropped, not converted."""

    def __init__(self, cells: list[str]) -> None:
        self._cells = cells
        self._iso = _iso_times(cells)
        self._times: dict[str, tuple[_Day, int]] = {}
        days: dict[str, _Day] = {}
        for cell in dict.fromkeys(cells) if self._iso is None else ():
            if cell.casefold() in MISSING:
                raise CellError(cell, "is no date. Fill it in, or delete the row")
            try:
                written, seconds = _split(cell)
                if written not in days:
                    days[written] = _day(written)
            except (ValueError, OverflowError):
                raise CellError(cell, "is not a date or a time stamp, such as 2024-03-31 or 2024-03-31 14:00") from None
            self._times[cell] = days[written], seconds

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

    def read(self, day_first: bool | None) -> np.ndarray:
        """The cells as datetime64[s]. `day_first` counts only where the column proves no order."""
        if self._iso is not None:
            return self._iso
        if (proved := self.day_first()) is not None:
            day_first = proved
        self._refuse_years_first(day_first)
        seconds = {}
        for cell, (day, clock) in self._times.items():
            if day_first is None and day.day_first != day.month_first:
                raise CellError(
                    cell, "may have the day or the month first, and no other date tells. Write it as year-month-day"
                )
            ordinal = day.day_first if day_first else day.month_first
            assert ordinal is not None
            seconds[cell] = (ordinal - _EPOCH) * _DAY + clock
        return np.array([seconds[cell] for cell in self._cells], dtype=np.int64).astype("datetime64[s]")

    def _refuse_years_first(self, day_first: bool | None) -> None:
        """24-03-01, 24-03-02 and so on are days of one month, rather than the same day of many years."""
        days = {day for day, _ in self._times.values()}
        if len(days) > 2 and all(day.year_first for day in days):
            as_read = [day.month_first if day_first is False else day.day_first for day in days]
            monthly = all(date.fromordinal(ordinal).day == 1 for ordinal in as_read if ordinal)
            if not monthly and _span(day.year_first for day in days) < _span(as_read):
                raise CellError(self._cells[0], "may have the year first or last. Write the year with four digits")


def _span(ordinals: Iterable[int | None]) -> int:
    known = list(filter(None, ordinals))
    return max(known) - min(known)


def _iso_times(cells: list[str]) -> np.ndarray | None:
    """The quick way, for a column that is all plain ISO."""
    if all(map(_ISO.fullmatch, cells)):
        with suppress(ValueError):
            return np.array(cells, dtype="datetime64[s]")
    return None


def _split(cell: str) -> tuple[str, int]:
    """A cell's date, still as text, and its time of day in seconds."""
    text = " ".join(cell.lower().split())
    if compact := _COMPACT.fullmatch(text):
        return "-".join(compact.groups()[:3]), _seconds(*compact.groups()[3:])
    if _SERIAL.fullmatch(text):  # A spreadsheet's date that has lost its format.
        days, seconds = divmod(round(float(text.replace(",", ".")) * _DAY), _DAY)
        return date.fromordinal(_EXCEL_EPOCH + days).isoformat(), seconds
    if clock := _CLOCK.search(text):
        return f"{text[: clock.start()]} {text[clock.end() :]}".strip(), _seconds(*clock.groups())
    return _DATE_OFFSET.sub("", text), 0


def _seconds(hour: str | None, minute: str | None, second: str | None, half: str | None = None) -> int:
    hours, minutes, seconds = int(hour or 0), int(minute or 0), int(second or 0)
    if half and hours <= 12:
        hours = hours % 12 + 12 * (half == "p")
    elif half == "a":
        raise ValueError
    total = 3600 * hours + 60 * minutes + seconds
    if minutes > 59 or seconds > 59 or total > _DAY:
        raise ValueError
    return total


def _day(text: str) -> _Day:
    """The readings of a date without its time of day. A month or a week stands for its first day."""
    if week := _WEEK.fullmatch(text):
        ordinal = date.fromisocalendar(*map(int, week.groups("1"))).toordinal()
        return _Day(ordinal, ordinal)
    if re.search(r"[^\w ,./'()-]", text):
        raise ValueError
    numbers = re.findall(r"\d+", text)
    months = [_month(word) for word in re.findall(r"[^\W\d_]+", text) if not _is_filler(word)]
    if compact := re.fullmatch(r"((?:19|20)\d\d)(\d\d)(\d\d)?", text):
        numbers = list(filter(None, compact.groups()))
    match months, numbers:
        case ([], [year, month, day]) | ([month], [year, day]) if len(year) == 4:
            readings = [_ordinal(year, month, day)] * 2
        case [month], [day, year]:
            readings = [_ordinal(year, month, day)] * 2
        case ([month], [year]) | ([], [year, month]) if len(year) == 4:
            readings = [_ordinal(year, month, "1")] * 2
        case [], [month, year] if len(year) == 4:
            readings = [_ordinal(year, month, "1")] * 2
        case [], [first, second, year]:
            readings = [_ordinal(year, second, first), _ordinal(year, first, second)]
            readings.append(_ordinal(first, second, year))
        case _:
            raise ValueError
    if not any(readings[:2]):
        raise ValueError
    return _Day(*readings)


def _ordinal(year: str, month: str, day: str) -> int | None:
    """None if there is no such date. A year of two digits lies from 1969 to 2068."""
    if len(year) in (2, 4) and len(month) <= 2 and len(day) <= 2:
        century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
        with suppress(ValueError):
            return date(century + int(year), int(month), int(day)).toordinal()
    return None


def _is_filler(word: str) -> bool:
    return word in _FILLERS or (len(word) > 1 and any(name.startswith(word) for name in _WEEKDAYS.split()))


def _month(word: str) -> str:
    """The number of the one month whose name starts so."""
    found = [number for number, names in enumerate(_MONTHS, 1) if len(word) > 2 and f" {word}" in f" {names}"]
    if len(found) != 1:
        raise ValueError
    return str(found[0])
