"""The tables around a day's stops: the kinds of vehicle, and the log of delays."""

import numpy as np

from datamodules.readers.coordinates import within
from datamodules.readers.numbers import quoted
from datamodules.readers.rows import Source
from datamodules.readers.stop_names import stop_ids
from datamodules.readers.stop_times import TimeColumns, is_time
from datamodules.readers.stop_titles import UNITS_AN_HOUR, core, one_of, words
from datamodules.readers.table import Table, read_table
from solvers.fleet.delays import Delays
from solvers.fleet.vehicles import Fleet
from solvers.tsp.distances import MAX_MAGNITUDE
from surefoot_base.errors import InputError, counted, suggestion

FLEET_COLUMNS = ("name", "vehicles", "capacity", "earliest", "latest", "max_duration", "fixed_cost")
MAX_KINDS = 200
MAX_LOGGED_LEGS = 2_000_000
FEWEST_DAYS = 2


def read_fleets(source: Source, hour: float) -> tuple[list[Fleet], bool]:
    """A fleet for each row that has vehicles, and whether the shifts are times of day. Empty cells set no limit."""
    table = read_table(source, FLEET_COLUMNS)
    if not 1 <= len(table) <= MAX_KINDS:
        raise InputError(f"{table.path}: there are {len(table)} kinds of vehicle, and there can be 1 to {MAX_KINDS}.")
    if table.has("date") and len(dates := set(table.text("date"))) > 1:
        raise InputError(
            f"{table.path}, column 'date': has the fleets of {len(dates)} dates. Keep only the day's rows."
        )
    counts = within(table, "vehicles", table.numbers("vehicles"), 0, 1e6)
    for row in np.flatnonzero(counts % 1).tolist():
        raise InputError(f"{table.where(row)}, column 'vehicles': {counts[row]:g} is not a whole number.")
    if not counts.any():
        raise InputError(f"{table.path}, column 'vehicles': there is not one vehicle.")
    times = TimeColumns(table, hour)
    earliest, latest = times.windows()
    titles = {name: _titled(table, name) for name in ("capacity", "max_duration", "fixed_cost")}
    _refuse_unread_limits(table, ["name", "vehicles", *times.window_titles, *filter(None, titles.values())])
    capacities, fixed_costs = (_amounts(table, titles[name]) for name in ("capacity", "fixed_cost"))
    durations = times.durations(title) if (title := titles["max_duration"]) else np.full(len(table), np.nan)
    for row in np.flatnonzero(capacities == 0).tolist():
        raise InputError(f"{table.where(row)}: the capacity is 0. For no limit, leave the cell empty.")
    names = stop_ids(table.text("name"), table.where) if table.has("name") else range(1, len(table) + 1)
    fleets = [
        Fleet(
            int(counts[row]),
            None if np.isnan(capacities[row]) else float(capacities[row]),
            str(names[row]),
            float(earliest[row]),
            float(latest[row]),
            float(np.nan_to_num(durations[row], nan=np.inf)),
            float(np.nan_to_num(fixed_costs[row])),
        )
        for row in np.flatnonzero(counts)
    ]
    return fleets, times.clock


def read_delays(source: Source) -> Delays:
    """A log of `date, planned, actual`. A leg tells nothing if either time is empty, or if none was planned."""
    table = read_table(source, ("date", "planned", "actual"))
    if len(table) > MAX_LOGGED_LEGS:
        raise InputError(f"{table.path}: {len(table)} legs are past the limit of {MAX_LOGGED_LEGS}. Keep the latest.")
    table.require(["date"])
    titles = [_titled(table, name) or name for name in ("planned", "actual")]
    table.require(titles)
    # A unit that only one title names holds for the other too.
    hour = next((UNITS_AN_HOUR[word] for title in titles for word in words(title)[-1:] if word in UNITS_AN_HOUR), 60)
    planned, actual = map(TimeColumns(table, hour).durations, titles)
    usable = (planned > 0) & (actual > 0)
    dates = table.times("date").astype("datetime64[D]")[usable]
    ratios = actual[usable] / planned[usable]
    days, sizes = np.unique(dates, return_counts=True)
    if len(days) < FEWEST_DAYS:
        raise InputError(
            f"{table.path}: has legs of {counted(len(days), 'day')}, which cannot show how days differ. "
            "Log some weeks, with a planned and an actual time above 0."
        )
    if not 0.2 < (typical := np.median(ratios)) < 5:
        raise InputError(
            f"{table.path}: a typical leg took {typical:.3g} times as long as planned. "
            "Write `planned` and `actual` in one unit."
        )
    return Delays(np.split(ratios[np.argsort(dates, kind="stable")], np.cumsum(sizes)[:-1]))


def _titled(table: Table, name: str) -> str | None:
    """The column of this name, which may be followed by a unit."""
    plain = name.replace("_", " ")
    return one_of(table, [title for title in table.single_titles() if core(title) == plain], [plain])


def _amounts(table: Table, title: str | None) -> np.ndarray:
    if title is None:
        return np.full(len(table), np.nan)
    return within(table, title, table.numbers(title, allow_missing=True), 0, MAX_MAGNITUDE)


def _refuse_unread_limits(table: Table, read: list[str]) -> None:
    """A column of numbers is a limit or a price. A plan that passed over a misspelt one would be wrong."""
    for title in table.single_titles():
        cells = list(filter(None, table.text(title)))
        is_read = title in read or core(title) in (*read, "id")
        if cells and not is_read and (table.numeric_share(title) > 0.5 or is_time(cells[0])):
            advice = suggestion(title, FLEET_COLUMNS) or f" The columns are {', '.join(FLEET_COLUMNS)}."
            raise InputError(f"{table.path}: a plan would not keep to the column {quoted(title)}.{advice}")
