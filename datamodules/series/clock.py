"""Turns time stamps into numbered periods, and into steps within a period."""

import zoneinfo
from dataclasses import dataclass
from datetime import datetime
from functools import cache

import numpy as np

from datamodules.readers.table import Table
from surefoot_base.errors import InputError

HOUR, DAY, WEEK = 3_600, 86_400, 604_800
_A_MONDAY = 4 * DAY
"""In seconds from the start of 1970. Weeks begin on Mondays."""
_RARE = 0.05
"""A step that fewer than this share of the periods have is taken for a slip."""


@dataclass
class Clock:
    """Periods of `length` seconds, or of that many months if `monthly`, of which number 0 starts at `origin`.

    With `stepped`, a period's rows stand at the `offsets`, in seconds from its start. Without, each time is an instance
    of its own, and belongs to the nearest period.
    """

    origin: int
    length: int
    monthly: bool
    stepped: bool
    offsets: list[int]

    @classmethod
    def learn(cls, table: Table, times: np.ndarray, rows: np.ndarray, period: str | None) -> "Clock":
        """The clock of some `rows` of a table, whose `times` are given. `period` is `day`, `week` or None."""
        distinct = np.unique(times[rows])
        seconds = distinct.astype(np.int64)
        if period is not None:
            length = DAY if period == "day" else WEEK
            offsets, counts = np.unique((seconds - _A_MONDAY) % length, return_counts=True)
            clock = cls(_A_MONDAY, length, False, True, offsets[counts >= _RARE * counts.max()].tolist())
            clock.steps(table, times, rows)
            return clock
        months = distinct.astype("datetime64[M]").astype(np.int64)
        if np.diff(months).min() > 0:
            return cls(int(months[0]), int(np.gcd.reduce(np.diff(months))), True, False, [0])
        gaps = np.diff(seconds)
        usual = float(np.median(gaps))
        # Readings that are taken at about the same time each week, day or hour still follow that rhythm.
        rounded = [unit * round(usual / unit) for unit in (DAY, HOUR) if usual > 0.9 * unit]
        for length in (*rounded, round(usual), int(gaps.min())):
            clock = cls(int(seconds[0]), length, False, False, [0])
            if np.diff(clock.periods(distinct)).min() > 0:
                break
        return clock

    @property
    def seasons(self) -> list[int]:
        """The lengths, in periods, of the cycles that outcomes may follow: the day and the week, or else the year."""
        if self.monthly or self.length == WEEK:
            return [count] if (count := 12 // self.length if self.monthly else 52) > 1 else []
        return [cycle // self.length for cycle in (DAY, WEEK) if cycle > self.length and cycle % self.length == 0]

    def periods(self, times: np.ndarray) -> np.ndarray:
        """The number of each time's period."""
        counted = times.astype("datetime64[M]" if self.monthly else "datetime64[s]").astype(np.int64) - self.origin
        return (counted if self.stepped or self.monthly else counted + self.length // 2) // self.length

    def first_period_from(self, time: np.datetime64) -> int:
        """The first period that does not begin before a time."""
        period = self.periods(np.array([time]))
        return int(period[0] + (not self.monthly and self.starts(period)[0] < time))

    def starts(self, periods: np.ndarray) -> np.ndarray:
        """When each period begins."""
        counted = self.origin + self.length * np.asarray(periods, np.int64)
        return counted.astype("datetime64[M]" if self.monthly else "datetime64[s]").astype("datetime64[s]")

    def name(self, period: int) -> str:
        """When a period begins, as text."""
        return iso(self.starts(np.array([period])))[0]

    def step_names(self) -> str:
        """Which time each step stands for. Of many, only the first, the last and those beside a gap are named."""
        times = (self.origin + np.array(self.offsets)).astype("datetime64[s]").tolist()
        form = "%H:%M" if self.length == DAY else "%a" if not any(np.array(self.offsets) % DAY) else "%a %H:%M"
        gaps = np.diff(self.offsets)
        after_gaps = np.flatnonzero(gaps > gaps.min(initial=WEEK))[:3] + 1
        shown = range(len(times)) if len(times) <= 7 else sorted({0, *after_gaps - 1, *after_gaps, len(times) - 1})
        return ", ".join(f"{step} for {times[step]:{form}}" for step in shown)

    def steps(self, table: Table, times: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The step of each of some `rows` within its period."""
        if not self.stepped:
            return np.zeros(len(rows), int)
        offsets = (times[rows].astype(np.int64) - self.origin) % self.length
        if (stray := ~np.isin(offsets, self.offsets)).any():
            row = rows[stray.argmax()]
            raise InputError(
                f"{table.where(row)}: {iso(times[row : row + 1])[0]} is at none of the {len(self.offsets)} times "
                f"that the rows of a {'day' if self.length == DAY else 'week'} have in the history."
            )
        return np.searchsorted(self.offsets, offsets)


def iso(times: np.ndarray) -> list[str]:
    """Times as text: dates alone, if all are at midnight."""
    whole_days = (times.astype("datetime64[D]") == times).all()
    return np.datetime_as_string(times, "D" if whole_days else "s").tolist()


@cache
def is_shown_twice(time: datetime) -> bool:
    """Whether the clocks of some time zone showed this time twice, as they do when summer time ends."""
    for name in zoneinfo.available_timezones():
        first, second = (time.replace(tzinfo=zoneinfo.ZoneInfo(name), fold=fold).utcoffset() for fold in (0, 1))
        if first is not None and second is not None and (first - second).total_seconds() == HOUR:
            return True
    return False
