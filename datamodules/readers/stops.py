"""A table of stops. Their costs come from its coordinates, from a table of costs, or from a model of habits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from datamodules.readers.coordinates import read_points, within
from datamodules.readers.dates import parse_time
from datamodules.readers.rows import Source, source_name
from datamodules.readers.stop_columns import NAMES, matching_column, name_column
from datamodules.readers.stop_names import StopIndex, stop_ids
from datamodules.readers.stop_times import TimeColumns
from datamodules.readers.stop_titles import (
    DATES,
    DEMANDS,
    LATITUDES,
    LONGITUDES,
    PICKUPS,
    amount_column,
    names_coordinates,
)
from datamodules.readers.strays import check_strays
from datamodules.readers.table import Table, read_table
from solvers.tsp.distances import MAX_MAGNITUDE, MAX_NODES
from solvers.tsp.instance import Instance, Times
from surefoot_base.errors import InputError

COLUMNS = ("x", "y", *LATITUDES, *LONGITUDES, *NAMES, "date", "demand", "pickup", "earliest", "latest", "service")
"""The titles by which the header is found."""


class Reading(NamedTuple):
    """How to read a table of stops.

    Attributes:
        hour: How many units of cost make an hour.
        day: The day whose rows count, in a table with dates.
        day_first: How to read 01/02/2024 there, if no cell proves an order.
    """

    hour: float = 60
    day: np.datetime64 | None = None
    day_first: bool | None = None


def read_stop_table(source: Source) -> Table:
    return read_table(source, COLUMNS)


def read_places(source: Source) -> Instance:
    """Only the names and the coordinates of a table of places."""
    table = read_stop_table(source)
    return _located(table, list(range(len(table))))


def located_stops(table: Table, reading: Reading) -> Instance:
    """The stops of a table with coordinates. Latitude and longitude give great-circle kilometres."""
    rows = _rows_of(table, reading)
    return _with_orders(_located(table, rows), table, rows, reading)


def listed_stops(table: Table, places: Instance, ends: dict[str, str | None], reading: Reading) -> Instance:
    """The stops that a table lists, with the costs of `places`.

    `ends` has the names that the options --depot and --end give, which need not be listed. Rows of one stop become one
    visit with the sum of their loads, unless there are windows or service times.
    """
    rows = _rows_of(table, reading)
    if not rows:
        raise InputError(f"{table.path}: no stop is listed under the header {', '.join(table.header)[:120]!r}.")
    if isinstance(places.ids, range):
        return _with_orders(_in_order(table, rows, places), table, rows, reading)
    index, column = StopIndex(places.ids), matching_column(table, places)
    names = table.text(column)
    listed = [index.require(names[row], f"{table.where(row)}, column {column!r}", places.name) for row in rows]
    given = [index.require(name, option, places.name) for option, name in ends.items() if name is not None]
    _refuse_too_many(table, len(rows))
    instance = places.among(listed + [place for place in dict.fromkeys(given) if place not in listed])
    instance = _with_orders(replace(instance, name=source_name(table.path)), table, rows, reading)
    if instance.points is None and names_coordinates(table.header) and len(instance) == len(rows):
        instance = _with_map(instance, table, rows)
    if instance.weights is None:
        check_strays(instance, lambda stop: table.where(rows[stop]) if stop < len(rows) else places.name)
    if len(set(listed)) == len(listed):
        return instance
    if instance.times is None:
        return _merged(instance)
    return replace(instance, ids=stop_ids(list(map(str, instance.ids)), lambda stop: table.where(rows[stop])))


def read_amounts(table: Table, titles: tuple[str, ...] = DEMANDS) -> np.ndarray | None:
    """The column of demands or of pickups, if there is one. An empty cell, which suits a depot, is NaN."""
    column = amount_column(table, titles)
    return None if column is None else within(table, column, table.numbers(column, True), 0, MAX_MAGNITUDE)


def _rows_of(table: Table, reading: Reading) -> list[int]:
    """The rows of the day to plan. A row without a date, such as the depot's, belongs to every day."""
    column = next(filter(table.has, DATES), None)
    cells = [""] * len(table) if column is None else table.text(column)
    written = sorted(set(cells) - {""})
    if not written or (reading.day is None and len(written) == 1):
        return list(range(len(table)))
    days = _written_days(table, str(column), reading.day_first)
    if reading.day is None:
        if len(distinct := set(days.values())) > 1:
            raise InputError(
                f"{table.path}, column {column!r}: there are stops of {len(distinct)} dates, from {min(distinct)} to "
                f"{max(distinct)}. Choose one with --date, or delete the column to plan them together."
            )
        return list(range(len(table)))
    if reading.day not in days.values():
        raise InputError(f"{table.path}, column {column!r}: no row is of {reading.day}.")
    return [row for row, cell in enumerate(cells) if not cell or days[cell] == reading.day]


def _written_days(table: Table, column: str, day_first: bool | None) -> dict[str, np.datetime64]:
    """The day of each cell of a column that is not empty."""
    cells = table.text(column)
    if all(cells):
        return dict(zip(cells, table.times(column, day_first).astype("datetime64[D]"), strict=True))
    places = {cell: f"{table.where(row)}, column {column!r}" for row, cell in enumerate(cells) if cell}
    return {cell: parse_time(cell, place, day_first).astype("datetime64[D]") for cell, place in places.items()}


def _refuse_too_many(table: Table, count: int) -> None:
    if not 1 <= count <= MAX_NODES:
        raise InputError(f"{table.path}: there are {count} places, but there must be from 1 to {MAX_NODES}.")


def _ids(table: Table, rows: list[int]) -> Sequence[int | str]:
    column = name_column(table)
    if column is None:
        return list(range(1, len(rows) + 1))
    names = table.text(column)
    return stop_ids([names[row] for row in rows], lambda stop: table.where(rows[stop]))


def _located(table: Table, rows: list[int]) -> Instance:
    _refuse_too_many(table, len(rows))
    points, rule = read_points(table, rows)
    instance = Instance(source_name(table.path), _ids(table, rows), points, rule)
    check_strays(instance, lambda stop: table.where(rows[stop]))
    return instance


def _in_order(table: Table, rows: list[int], places: Instance) -> Instance:
    """A table of costs without names has its ids as a range. Its stops are the list's rows, in their order."""
    if len(rows) != len(places):
        raise InputError(
            f"{table.path}: lists {len(rows)} stops, but {places.name} has {len(places)} and no names to match them "
            "by. Give the table of costs a first row and column of names."
        )
    ids = _ids(table, rows)
    if list(ids) != list(places.ids) and set(ids) == set(places.ids):
        raise InputError(
            f"{places.name} has no names, so its rows may follow the rows of {table.path} or their ids, which are in "
            "another order. Give the table of costs a first row and column of names."
        )
    instance = replace(places, name=source_name(table.path), ids=ids)
    return _with_map(instance, table, rows) if names_coordinates(table.header) else instance


def _with_map(instance: Instance, table: Table, rows: list[int]) -> Instance:
    """Beside a table of costs, coordinates serve only for drawing."""
    points, rule = read_points(table, rows, drawing=True)
    return replace(instance, points=points, rule=rule)


def _with_orders(instance: Instance, table: Table, rows: list[int], reading: Reading) -> Instance:
    """Add the loads and the times of the rows, which are the instance's first stops. Any others have none."""

    def padded(values: np.ndarray, filler: float) -> np.ndarray:
        return np.append(values, np.full(len(instance) - len(rows), filler))

    demands, pickups = (read_amounts(table, titles) for titles in (DEMANDS, PICKUPS))
    columns = TimeColumns(table, reading.hour, rows)
    times = columns.times()
    return replace(
        instance,
        demands=None if demands is None else padded(demands[rows], 0),
        pickups=None if pickups is None else padded(pickups[rows], 0),
        times=times and Times(padded(times.earliest, -np.inf), padded(times.latest, np.inf), padded(times.service, 0)),
        hour=reading.hour if columns.clock else None,
    )


def _merged(instance: Instance) -> Instance:
    """Each stop once, with the sum of its loads."""
    firsts: dict[int | str, int] = {}
    for position, name in enumerate(instance.ids):
        firsts.setdefault(name, position)
    merged = instance.among(list(firsts.values()))
    visits = np.searchsorted(list(firsts.values()), [firsts[name] for name in instance.ids])
    demands = None if instance.demands is None else np.bincount(visits, instance.demands)
    pickups = None if instance.pickups is None else np.bincount(visits, instance.amounts[1])
    return replace(merged, demands=demands, pickups=pickups)
