"""Turns time stamps into numbered periods, and into steps within a period."""

from dataclasses import dataclass, field

import numpy as np

from datamodules.readers.table import Table
from surefoot_base.errors import InputError, counted

HOUR, DAY, WEEK = 3_600, 86_400, 604_800
_A_MONDAY = 4 * DAY
"""In seconds from the start of 1970."""
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_RARE = 0.05
"""A step that fewer than this share of the periods have is taken for a slip."""


@dataclass
class Clock:
    """Periods of `length` seconds, or of that many months if `monthly`, of which number 0 starts at `origin`.

    With `stepped`, a period's rows stand at the `offsets`, in seconds from its start. Without, each time is an instance
    of its own, and belongs to the period of its own day, week or month, or else to the nearest.
    """

    origin: int
    length: int
    monthly: bool
    stepped: bool
    offsets: list[int]
    early: int | None = field(default=None, compare=False)
    """How long before its stamp an unstepped period begins, in the unit of `length`. If None, half a period."""
    month_day: int | None = field(default=None, compare=False)
    """The day of the month that all the history's stamps have, where 31 is the last."""

    @classmethod
    def learn(
        cls, table: Table, times: np.ndarray, rows: np.ndarray, period: str | None, week_starts: str = "monday"
    ) -> "Clock":
        """The clock of some `rows` of a table, whose `times` are given. `period` is `day`, `week` or None."""
        distinct = np.unique(times[rows])
        seconds = distinct.astype(np.int64)
        a_week_start = _A_MONDAY + DAY * WEEKDAYS.index(week_starts)
        if period is not None:
            length = DAY if period == "day" else WEEK
            offsets, counts = np.unique((seconds - a_week_start) % length, return_counts=True)
            clock = cls(a_week_start, length, False, True, offsets[counts >= _RARE * counts.max()].tolist())
            clock.steps(table, times, rows)
            return clock
        months = distinct.astype("datetime64[M]").astype(np.int64)
        if np.diff(months).min() > 0:
            length = int(np.gcd.reduce(np.diff(months)))
            days = np.unique(_month_days(distinct))
            month_day = int(days[0]) if len(days) == 1 else None
            # Quarters and years are stamped with their first day or with their last.
            return cls(int(months[0]), length, True, False, [0], length - 1 if month_day == 31 else 0, month_day)
        gaps = np.diff(seconds)
        usual = float(np.median(gaps))
        # Readings that are taken at about the same time each week, day or hour still follow that rhythm.
        rounded = [unit * round(usual / unit) for unit in (DAY, HOUR) if usual > 0.9 * unit]
        if rounded and DAY < rounded[0] < WEEK and rounded[0] % DAY == 0:
            # Mondays, Wednesdays and Fridays are some of the days, and not every second one.
            rounded[0] = DAY * int(np.gcd.reduce((gaps + DAY // 2) // DAY))
        for length in (*rounded, round(usual), int(gaps.min())):
            calendar = [int(seconds[0] - a_week_start) % unit for unit in (WEEK, DAY) if length % unit == 0]
            for early in (*calendar[:1], None):
                clock = cls(int(seconds[0]), length, False, False, [0], early)
                if np.diff(clock.periods(distinct)).min() > 0:
                    return clock
        return clock

    @property
    def seasons(self) -> list[int]:
        """The lengths, in periods, of the cycles that outcomes may follow: the day and the week, or else the year."""
        if self.monthly or self.length == WEEK:
            return [count] if (count := 12 // self.length if self.monthly else 52) > 1 else []
        return [cycle // self.length for cycle in (DAY, WEEK) if cycle > self.length and cycle % self.length == 0]

    def periods(self, times: np.ndarray) -> np.ndarray:
        """The number of each time's period."""
        units = times.astype("datetime64[M]" if self.monthly else "datetime64[s]").astype(np.int64) - self.origin
        if self.early is None and not self.stepped and not self.monthly:
            return (units + self.length // 2) // self.length
        return (units + (self.early or 0)) // self.length

    def require_whole_periods(self, table: Table, times: np.ndarray, rows: np.ndarray) -> None:
        """An outcome that is dated within a month, where the history's never are, is rather one day's.

        `times` are those of the `rows` alone.
        """
        if self.month_day is not None and (within := ~np.isin(_month_days(times), [1, self.month_day, 31])).any():
            raise InputError(
                f"{table.where(rows[within][0])}: {iso(times[within])[0]} is a day within a month, and each row of the "
                f"history is for {counted(self.length, 'whole month')}. Give the total, dated as the history's are."
            )

    def first_period_from(self, time: np.datetime64) -> int:
        """The first period that does not begin before a time."""
        period = self.periods(np.array([time]))
        return int(period[0] + (not self.monthly and self.starts(period)[0] < time))

    def starts(self, periods: np.ndarray) -> np.ndarray:
        """When each period begins."""
        units = self.origin + self.length * np.asarray(periods, np.int64)
        return units.astype("datetime64[M]" if self.monthly else "datetime64[s]").astype("datetime64[s]")

    def name(self, period: int) -> str:
        """When a period begins, as text."""
        return iso(self.starts(np.array([period])))[0]

    def skipped_step(self) -> str | None:
        """The first time that the steps leave out of their rhythm, such as `04:00`. One between them comes first."""
        step = int(np.gcd.reduce(np.diff([*self.offsets, self.offsets[0] + self.length])))
        skipped = np.setdiff1d(np.arange(self.offsets[0] % step, self.length, step), self.offsets)
        if not len(skipped):
            return None
        inner = skipped[(skipped > self.offsets[0]) & (skipped < self.offsets[-1])]
        time = np.datetime64(self.origin + int([*inner, *skipped][0]), "s").item()
        return time.strftime("%H:%M" if self.length == DAY else "%A %H:%M" if step % DAY else "%A")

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


def _month_days(times: np.ndarray) -> np.ndarray:
    """Each time's day of the month, with 31 for the last."""
    days, months = times.astype("datetime64[D]"), times.astype("datetime64[M]")
    return np.where((days + 1).astype("datetime64[M]") > months, 31, (days - months).astype(int) + 1)


def iso(times: np.ndarray) -> list[str]:
    """Times as text: dates alone, if all are at midnight."""
    whole_days = (times.astype("datetime64[D]") == times).all()
    return np.datetime_as_string(times, "D" if whole_days else "s").tolist()
