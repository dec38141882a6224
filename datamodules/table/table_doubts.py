"""What a history may hold that it cannot explain. Each test returns a message that names the way out, or None."""

import re

import numpy as np

from datamodules.readers.cells import CellError
from datamodules.readers.dates import times_of_day
from datamodules.readers.names import fold
from datamodules.readers.table import Table
from datamodules.series.absent import by_series
from datamodules.series.clock import DAY, HOUR, WEEK, iso
from datamodules.series.layout import Layout, Timing
from datamodules.series.panel import Panel
from datamodules.series.reading import coded
from datamodules.series.stamps import Stamping
from datamodules.table.task import Task
from surefoot_base.errors import InputError, counted

_USUAL_CODE = re.compile(r"-?99+(\.9*)?|-?(32767|32768|65535|2147483647)")
_MOSTLY = 0.9
_MONTH = 30 * DAY


def refuse_doubtful_times(timing: Timing, table: Table, times: np.ndarray, stamping: Stamping) -> None:
    doubt = (
        _mistyped_year(timing, table, times)
        or _hours_in_another_column(timing, table, times)
        or _changed_step(timing, table, times)
        or _midnight_to_midnight(timing, table, times, stamping)
    )
    if doubt:
        raise InputError(doubt)


def _mistyped_year(timing: Timing, table: Table, times: np.ndarray) -> str | None:
    """A few days lie at one end of the history, beyond a gap that is long beside all of it."""
    days = np.unique(times.astype("datetime64[D]").astype(np.int64))
    few = max(1, len(days) // 100)
    if len(days) < 5:
        return None
    gaps = np.diff(days)
    long = gaps > max(300, (days[-few - 1] - days[few]) / 2, 20 * np.median(gaps))
    for place in np.flatnonzero(long):
        if place < few or place >= len(gaps) - few:
            stray = days[place] if place < few else days[place + 1]
            row = int((times.astype("datetime64[D]").astype(np.int64) == stray).argmax())
            return (
                f"{table.where(row)}, column {timing.time!r}: {table.text(timing.time)[row]!r} lies {gaps[place]:,} "
                "days from the rest of the history. If its year is mistyped, correct it, and else delete the row."
            )
    return None


def _hours_in_another_column(timing: Timing, table: Table, times: np.ndarray) -> str | None:
    if timing.hour or (times.astype(np.int64) % DAY).any():
        return None
    series = coded(table, [*timing.group, *timing.index])[1]
    keys = times.astype(np.int64) // DAY * (series.max() + 1) + series
    if 2 * len(np.unique(keys)) > len(keys):
        return None
    for title in table.single_titles():
        if fold(title) in map(fold, timing.keys):
            continue
        try:
            hours = times_of_day(table.text(title)).times.astype(np.int64)
        except CellError:
            continue
        if len(np.unique(keys * (DAY + 1) + hours)) > _MOSTLY * len(keys):
            return (
                f"{table.path}: the rows of one date differ in {title!r}. If that is the time of day, write "
                f"`time: [{timing.time}, {title}]` in the task. If not, name it under `group` or `index`."
            )
    return None


def _changed_step(timing: Timing, table: Table, times: np.ndarray) -> str | None:
    """The rows come at one rhythm up to some date, and at another from then on. The longest series tells."""
    series = coded(table, [*timing.group, *timing.index])[1]
    distinct = np.unique(times[series == np.bincount(series).argmax()])
    gaps = np.diff(distinct.astype(np.int64))
    gaps[(gaps >= 28 * DAY) & (gaps <= 31 * DAY)] = _MONTH
    lengths, counts = np.unique(gaps, return_counts=True)
    if len(lengths) < 2:
        return None
    fine, coarse = np.sort(lengths[np.argsort(counts)[-2:]])
    first, last = np.flatnonzero(gaps == fine)[[0, -1]]
    got_finer = first > len(gaps) - 1 - last
    change = first if got_finer else last + 1
    coarse_part, fine_part = (gaps[:change], gaps[change:]) if got_finer else (gaps[change:], gaps[:change])
    if (coarse % fine and coarse != _MONTH) or len(coarse_part) < 20 or len(fine_part) < 4:
        return None
    # The nights of a shop and the weekends of an office are longer gaps on both sides.
    if (coarse_part % coarse == 0).mean() < _MOSTLY or min(
        (coarse_part == coarse).mean(), (fine_part == fine).mean()
    ) < 0.7:
        return None
    before, after = (coarse, fine) if got_finer else (fine, coarse)
    return (
        f"{table.path}: the rows are {_duration(before)} apart until {iso(distinct[change : change + 1])[0][:10]}, "
        f"and {_duration(after)} from then on. A model has one length of step, so bring all rows to that one, or "
        "keep only those that have it."
    )


def _duration(seconds: int) -> str:
    units = {"month": _MONTH, "day": DAY, "hour": HOUR, "minute": 60, "second": 1}
    return next(counted(seconds // length, unit) for unit, length in units.items() if seconds % length == 0)


def _midnight_to_midnight(timing: Timing, table: Table, times: np.ndarray, stamping: Stamping) -> str | None:
    if timing.stamps or not timing.period or stamping.ends or not 0 < stamping.step < DAY:
        return None
    first, last = times.min(), times.max()
    if first.astype(np.int64) % DAY != stamping.step or last.astype(np.int64) % DAY:
        return None
    return (
        f"{table.path}: runs from {first} to {last}, so its stamps seem to be the ends of their steps. If they are, "
        "write `stamps: end` in the task, and else `stamps: start`."
    )


def absent_rows(layout: Layout, table: Table, panel: Panel) -> str | None:
    """Tills and warehouses often write no row for a day on which nothing moved."""
    outcomes = [name for name in layout.unknown_columns if not (table.numbers(name, allow_missing=True) == 0).any()]
    if layout.timing.absent or not outcomes:
        return None
    assert panel.given is not None
    rows = by_series(layout, panel.given)
    expected = np.logical_or.accumulate(rows, 1) & np.logical_or.accumulate(rows[:, ::-1], 1)[:, ::-1]
    clock = layout.clock
    week = layout.steps * (1 if clock.monthly or WEEK % clock.length else WEEK // clock.length)
    for slot in range(min(week, rows.shape[1])):
        expected[:, slot::week] &= rows[:, slot::week].any(1, keepdims=True)
    lacking = (expected & ~rows).sum(1)
    doubted = np.where(10 * lacking > expected.sum(1), lacking, 0)
    if not doubted.any():
        return None
    group, level = np.unravel_index(doubted.argmax(), doubted.shape)
    series = " ".join([*panel.groups[group], *layout.levels[level]])
    return (
        f"{table.path}: {outcomes[0]!r} is never 0, and there is no row{f' for {series!r}' if series else ''} at "
        f"{lacking[group, level]} of {expected[group, :, level].sum()} times. If no row means none, write "
        "`absent: zero` in the task. If it means that the value is not known, `absent: missing`."
    )


def no_value_code(task: Task, table: Table) -> str | None:
    """Instruments and old databases write a number such as -999 where they have no value."""
    categories = set(map(fold, task.categories))
    for name in [*task.unknown, *task.known, *task.features]:
        if fold(name) in categories or table.numeric_share(name) <= 0.5:
            continue
        values = table.numbers(name, allow_missing=True)
        present = values[~np.isnan(values)]
        for code in (present.min(), present.max()) if len(present) else ():
            if _is_code(code, present):
                row = int((values == code).argmax())
                return (
                    f"{table.where(row)}, column {name!r}: {table.text(name)[row]!r} stands in "
                    f'{(values == code).sum()} rows, far from all other values. If it means "no value", write '
                    f"`missing: [{code:.15g}]` in the task. If it is a true value, `missing: []`."
                )
    return None


def _is_code(value: float, values: np.ndarray) -> bool:
    """A value that looks like a code need not lie as far out as one that may be a recurring spike."""
    others = values[values != value]
    if not value or len(values) - len(others) < 2 or not others.any():
        return False
    gap = np.abs(others - value).min()
    low, high = np.quantile(others, [0.01, 0.99])
    size = np.abs(others).max()
    if value < 0 <= others.min():
        return bool(gap > (2 * (high - low) or 2 * size) or (value == -1 and gap > 3 * others.std() > 1))
    if _USUAL_CODE.fullmatch(f"{value:.15g}"):
        return bool(gap > 2 * max(abs(low), abs(high)))
    return bool(gap > 20 * size and len(np.unique(others)) > 2)
