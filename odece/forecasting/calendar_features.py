"""What the calendar says of each cell of some periods. Each array is (N, C, ...)."""

import numpy as np

from datamodules.series.clock import DAY, WEEK
from datamodules.series.holidays import is_holiday
from datamodules.series.layout import Layout

_AROUND = (-3, -2, -1, 0, 1, 2)
"""Days from a holiday. The days before it often matter as much as the day itself."""


def seconds_of(layout: Layout, periods: np.ndarray) -> np.ndarray:
    """When each cell begins, counted from 1970."""
    return layout.clock.starts(periods).astype(np.int64)[:, None] + np.repeat(layout.clock.offsets, len(layout.levels))


def weekdays_of(layout: Layout, periods: np.ndarray) -> np.ndarray:
    """From 0 for Monday."""
    return (seconds_of(layout, periods) // DAY + 3) % 7


def year_length(layout: Layout) -> int:
    """A year in periods, as whole weeks. Zero for periods under a day, whose year would be too long to look at."""
    clock = layout.clock
    return 12 // clock.length if clock.monthly else 52 * WEEK // clock.length * (clock.length >= DAY)


def calendar(layout: Layout, periods: np.ndarray, yearly: bool) -> np.ndarray:
    """The weekday, the time of day and the time of year."""
    seconds, weekday = seconds_of(layout, periods), weekdays_of(layout, periods)
    angles = 2 * np.pi * (seconds % DAY / DAY), 2 * np.pi * seconds / (365.2425 * DAY)
    daily, annual = ([wave(turns * angle) for turns in (1, 2) for wave in (np.sin, np.cos)] for angle in angles)
    days = [] if layout.clock.monthly else [weekday == day for day in range(7)]
    return np.stack([*days, *daily, *(wave * (weekday > 4) for wave in daily), *(yearly * wave for wave in annual)], 2)


def holidays(layout: Layout, periods: np.ndarray) -> np.ndarray:
    """How many of a cell's days are a holiday, or each of the days around one, or a holiday on a working day."""
    assert layout.timing.holidays is not None
    clock = layout.clock
    span = 30 * clock.length if clock.monthly else max(clock.length // layout.steps // DAY, 1)
    days = seconds_of(layout, periods)[..., None] // DAY + np.arange(span)
    marks = [is_holiday(layout.timing.holidays, days - offset) for offset in _AROUND]
    # Times three, a flag weighs about as much as a standardised feature.
    return 3.0 * np.stack([*marks, marks[_AROUND.index(0)] & ((days + 3) % 7 < 5)], 3).sum(2)
