"""A list of stops to visit, whose costs come from elsewhere: a table of costs, or what a model of habits holds."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from datamodules.readers.coordinates import COLUMNS, names_coordinates, read_demands, read_points
from datamodules.readers.stop_columns import matching_column, name_column
from datamodules.readers.stop_names import StopIndex, stop_ids
from datamodules.readers.strays import warn_of_strays
from datamodules.readers.table import Table, read_table
from solvers.tsp import Instance
from surefoot_base.errors import InputError


def read_stops(
    path: str | Path,
    places: Instance,
    depot: str | None = None,
    end: str | None = None,
    day: np.datetime64 | None = None,
    day_first: bool | None = None,
) -> Instance:
    """The stops that a table lists, with the costs of `places`.

    The `depot` and the `end` need not be listed. Rows of one stop become one visit, with the sum of their demands.
    Given a `day`, a table with a `date` column gives only that day's rows. `day_first` says how to read 01/02/2024
    there, if no cell proves an order.
    """
    table = read_table(path, (*COLUMNS, "date"))
    rows = _rows_of(table, day, day_first)
    if not _names_stops(table, places):
        return _in_order(table, places)
    index, column = StopIndex(places.ids), matching_column(table, places)
    names = table.text(column)
    listed = [index.require(names[row], f"{table.where(row)}, column {column!r}", places.name) for row in rows]
    given = {"--depot": depot, "--end": end}
    ends = [index.require(name, option, places.name) for option, name in given.items() if name is not None]
    chosen = {place: at for at, place in enumerate(dict.fromkeys([*listed, *ends]))}
    if repeats := len(listed) - len(set(listed)):
        row = next(row for at, row in enumerate(rows) if listed[at] in listed[:at])
        warnings.warn(
            f"{table.where(row)}: {names[row]!r} is listed again. Each stop is visited once, for the sum of its "
            f"demands. Rows merged: {repeats}.",
            stacklevel=2,
        )
    instance, visits = replace(places.among(list(chosen)), name=Path(path).stem), [chosen[place] for place in listed]
    demands = read_demands(table)
    instance = replace(instance, demands=None if demands is None else np.bincount(visits, demands[rows], len(chosen)))
    if instance.points is None and names_coordinates(table.header) and len(chosen) == len(set(listed)):
        points, rule = read_points(table)
        instance = replace(instance, points=points[rows][np.unique(visits, return_index=True)[1]], rule=rule)
    if names_coordinates(table.header):
        lines = {visit: table.where(row) for visit, row in zip(visits[::-1], rows[::-1], strict=True)}
        warn_of_strays(instance, lambda stop: lines.get(stop, places.name))
    return instance


def _rows_of(table: Table, day: np.datetime64 | None, day_first: bool | None) -> list[int]:
    if not len(table):
        raise InputError(f"{table.path}: no stop is listed under the header {', '.join(table.header)[:120]!r}.")
    if not table.has("date"):
        return list(range(len(table)))
    if day is None:
        if len(dates := set(table.text("date"))) > 1:
            warnings.warn(f"{table.path}: the stops of all {len(dates)} dates are planned together.", stacklevel=2)
        return list(range(len(table)))
    rows = np.flatnonzero(table.times("date", day_first).astype("datetime64[D]") == day).tolist()
    if not rows:
        raise InputError(f"{table.path}, column 'date': no row is of {day}.")
    return rows


def _names_stops(table: Table, places: Instance) -> bool:
    """Whether the rows are matched by name. A table of costs without names has its ids as a range."""
    if not isinstance(places.ids, range):
        return True
    if len(table) == len(places):
        return False
    raise InputError(
        f"{table.path}: lists {len(table)} stops, but {places.name} has {len(places)} and no names to match them by. "
        "Give the table of costs a first row and column of names."
    )


def _in_order(table: Table, places: Instance) -> Instance:
    """The rows are the table of costs' stops, in its order."""
    column = name_column(table)
    ids = stop_ids(table.text(column), table.where) if column is not None else places.ids
    if list(ids) != list(places.ids) and set(ids) == set(places.ids):
        warnings.warn(f"{places.name} has no names, so its rows follow {table.path}'s rows, not its ids.", stacklevel=2)
    points, rule = read_points(table) if names_coordinates(table.header) else (None, places.rule)
    instance = Instance(Path(table.path).stem, ids, points, rule, places.weights, demands=read_demands(table))
    warn_of_strays(instance, table.where)
    return instance
