"""Tables of places: a row each, with x and y or latitude and longitude, and perhaps a name."""

import re
from pathlib import Path

import numpy as np

from datamodules.readers.table import Table, read_table
from solvers.tsp import Instance
from solvers.tsp.distances import MAX_MAGNITUDE, MAX_NODES
from surefoot_base.errors import InputError

LATITUDES = ("latitude", "lat")
LONGITUDES = ("longitude", "lon", "lng", "long")
NAMES = ("id", "name", "label", "city", "place", "stop", "node")
"""Columns that name the places, in order of preference."""

_PLAIN_WHOLE = re.compile(r"0|[1-9][0-9]{0,14}")


def read_coordinates(path: str | Path) -> Instance:
    """The instance of a table. Latitude and longitude are decimal degrees, and give great-circle kilometres."""
    table = read_table(path, ("x", "y", *LATITUDES, *LONGITUDES, *NAMES))
    latitude, longitude = _column(table, LATITUDES), _column(table, LONGITUDES)
    flat = table.has("x") and table.has("y")
    if flat and latitude and longitude:
        raise InputError(f"{path}: there are both x and y, and {latitude} and {longitude}. Keep one pair.")
    if latitude and longitude:
        rule, limits = "great_circle", {latitude: 90.0, longitude: 360.0}
    elif flat:
        rule, limits = "euclidean", {"x": MAX_MAGNITUDE, "y": MAX_MAGNITUDE}
    else:
        header = ", ".join(table.header)
        raise InputError(f"{path}: the header needs x and y, or latitude and longitude, but it has {header[:120]!r}.")
    if not 1 <= len(table) <= MAX_NODES:
        raise InputError(f"{path}: there are {len(table)} places, but there must be from 1 to {MAX_NODES}.")
    points = np.stack([_within(table, column, limit) for column, limit in limits.items()], axis=1)
    return Instance(Path(path).stem, _ids(table), points, rule)


def _column(table: Table, names: tuple[str, ...]) -> str | None:
    return next(filter(table.has, names), None)


def _within(table: Table, column: str, limit: float) -> np.ndarray:
    values = table.numbers(column)
    for row in np.flatnonzero(np.abs(values) > limit):
        raise InputError(
            f"{table.path}, line {table.lines[row]}, column {column!r}: {table.text(column)[row]!r} is not between "
            f"{-limit:g} and {limit:g}."
        )
    return values


def _ids(table: Table) -> list[int] | list[str]:
    """The names, as numbers if all are plain whole numbers; without such a column, the rows counted from 1."""
    column = _column(table, NAMES)
    if column is None:
        return list(range(1, len(table) + 1))
    lines: dict[str, int] = {}
    for line, name in zip(table.lines, table.text(column), strict=True):
        if not name or name in lines:
            cause = f"{name!r} is also on line {lines[name]}" if name else "the cell is empty"
            raise InputError(f"{table.path}, line {line}, column {column!r}: {cause}. Each place needs its own name.")
        lines[name] = line
    return [int(name) for name in lines] if all(map(_PLAIN_WHOLE.fullmatch, lines)) else list(lines)
