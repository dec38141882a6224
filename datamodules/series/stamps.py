"""Reads a table's time stamps as the local times at which their steps begin."""

import zoneinfo
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from datamodules.readers.cells import Stamps
from datamodules.readers.names import fold
from datamodules.readers.table import Table
from datamodules.series.clock import DAY, HOUR
from surefoot_base.errors import InputError, suggestion

if TYPE_CHECKING:
    from datamodules.series.layout import Timing

_LIKELY_ZONES = ("Europe/Berlin", "America/New_York", "Europe/London", "Europe/Helsinki", "America/Chicago")
"""These are tried first, since it takes a while to load all."""
_KEPT_OFFSETS = 60


@dataclass
class Stamping:
    """What the history showed of its stamps, which tomorrow's few rows may not."""

    ends: bool = False
    """Whether a stamp is the end of its step."""
    step: int = 0
    """The seconds from a step's start to its end."""
    offsets: list[list[int]] | None = None
    """Some instants, each with the offset from UTC that was written for it, in seconds. None if that is not known."""


def read_times(
    timing: "Timing", table: Table, day_first: bool | None = None, history: Stamping | None = None
) -> tuple[np.ndarray, Stamping]:
    """When each row's step begins, as datetime64[s], and how the table stamps its rows."""
    stamps = table.stamps(timing.time, day_first, timing.hour)
    offsets = _sampled_offsets(stamps)
    if timing.timezone is None:
        _require_one_zone(table, stamps, offsets, history, timing)
    step = history.step if history and history.step else _step(stamps, timing)
    # A plain date is its own day, also where the history wrote each day as its 24:00.
    as_before = history is not None and history.ends and step < DAY
    ends = timing.stamps == "end" if timing.stamps else stamps.counts_to_24 or as_before
    ends = ends and not stamps.intervals
    times = stamps.times - np.timedelta64(step if ends else 0, "s")
    if timing.timezone is not None:
        times = _in_zone(times, stamps.offsets, timing.timezone)
    return times, Stamping(ends, step, offsets[-_KEPT_OFFSETS:])


def zone_name(name: str) -> str:
    """The name of a time zone, as the database spells it."""
    spelt = {fold(each): each for each in zoneinfo.available_timezones()}
    if fold(name) not in spelt:
        raise InputError(
            f"`timezone` must be a name such as Europe/Berlin or UTC, not {name!r}.{suggestion(name, spelt.values())}"
        )
    return spelt[fold(name)]


@cache
def is_shown_twice(time: datetime) -> bool:
    """Whether the clocks of some time zone showed this time twice, as they do when summer time ends."""
    for zone in _zones():
        first, second = (time.replace(tzinfo=zone, fold=turn).utcoffset() for turn in (0, 1))
        if first is not None and second is not None and (first - second).total_seconds() == HOUR:
            return True
    return False


def _zones() -> Iterator[zoneinfo.ZoneInfo]:
    def others() -> Iterator[str]:
        # A research station there goes from UTC to +02:00, which would pass a mixed table.
        yield from (name for name in zoneinfo.available_timezones() if not name.startswith("Antarctica/"))

    return map(zoneinfo.ZoneInfo, chain(_LIKELY_ZONES, others()))


def _step(stamps: Stamps, timing: "Timing") -> int:
    """The date that ends a week or a month lies within it already, so such a stamp moves only from 24:00."""
    gaps: np.ndarray = np.diff(np.unique(stamps.times.astype(np.int64)))
    if not len(gaps):
        return 0
    step = int(gaps.min() if timing.period else np.median(gaps))
    return step if step <= DAY else DAY * stamps.counts_to_24


def _in_zone(times: np.ndarray, offsets: np.ndarray, zone: str) -> np.ndarray:
    """Times that have an offset are turned into the zone's. The others are taken to be in it already."""
    import pandas as pd

    instants = pd.DatetimeIndex(times - np.nan_to_num(offsets).astype("timedelta64[s]"), tz="UTC")
    local = instants.tz_convert(zoneinfo.ZoneInfo(zone)).tz_localize(None).to_numpy().astype("datetime64[s]")
    return np.where(np.isnan(offsets), times, local)


def _sampled_offsets(stamps: Stamps) -> list[list[int]]:
    """The first and the last instant of each offset in each four weeks, in order of time."""
    given = ~np.isnan(stamps.offsets)
    offsets = stamps.offsets[given].astype(np.int64)
    instants = stamps.times[given].astype(np.int64) - offsets
    order = np.argsort(instants)
    kinds = (instants // (28 * DAY) * 1_000_000 + offsets)[order]
    firsts = np.unique(kinds, return_index=True)[1]
    lasts = len(kinds) - 1 - np.unique(kinds[::-1], return_index=True)[1]
    return np.stack([instants, offsets], 1)[order[np.union1d(firsts, lasts)]].tolist()


def _require_one_zone(
    table: Table, stamps: Stamps, offsets: list[list[int]], history: Stamping | None, timing: "Timing"
) -> None:
    """Without a stated zone, times count as they are written. That is right only if all are on one clock."""
    earlier = history.offsets if history else None
    advice = "Say in the task whose time counts, as in `timezone: Europe/Berlin`" + ", and fit again" * bool(history)
    known = [*(earlier or []), *offsets]
    if offsets and len({offset for _, offset in known}) > 1 and not any(_explains(each, known) for each in _zones()):
        differing = ~np.isnan(stamps.offsets) & (stamps.offsets != known[0][1])
        row = int(differing.argmax())
        raise InputError(
            f"{table.where(row)}: {table.text(timing.time)[row]!r} is not on the clock of "
            f"{'the history' if earlier else 'the other rows'}: no one time zone has all these offsets from UTC. "
            f"{advice}."
        )
    # Rows in UTC that cut the days elsewhere than a history without offsets does are rather not in its time.
    if earlier == [] and timing.period and history and offsets and not any(offset for _, offset in offsets):
        row = int(stamps.times.argmin())
        starts = stamps.times.astype(np.int64) - history.step * history.ends
        if starts[row] % DAY and np.ptp(starts) > DAY - starts[row] % DAY - 1:
            raise InputError(
                f"{table.where(row)}: {table.text(timing.time)[row]!r} is in UTC, and the history did not say what "
                f"its times were in. {advice}."
            )


def _explains(zone: zoneinfo.ZoneInfo, offsets: list[list[int]]) -> bool:
    """A stamp that ends a step may still have the offset of a moment before."""

    def offset_at(instant: int) -> float | None:
        try:
            offset = datetime.fromtimestamp(instant, zone).utcoffset()
        except (ValueError, OverflowError, OSError):
            return None
        return None if offset is None else offset.total_seconds()

    return all(offset in (offset_at(instant), offset_at(instant - 1)) for instant, offset in offsets)
