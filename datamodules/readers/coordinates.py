"""Tables of places: a row each, with x and y or latitude and longitude, and perhaps a name and a demand."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from datamodules.readers.stop_columns import NAMES, name_column
from datamodules.readers.stop_names import stop_ids
from datamodules.readers.strays import warn_of_strays
from datamodules.readers.table import Table, fold, read_table
from solvers.tsp import Instance
from solvers.tsp.distances import MAX_MAGNITUDE, MAX_NODES
from surefoot_base.errors import InputError

LATITUDES = ("latitude", "lat")
LONGITUDES = ("longitude", "lon", "lng", "long")
COLUMNS = ("x", "y", *LATITUDES, *LONGITUDES, *NAMES, "demand")


def names_coordinates(header: Iterable[str]) -> bool:
    """Whether a header has a pair of coordinates."""
    titles = set(map(fold, header))
    return {"x", "y"} <= titles or bool(titles & set(LATITUDES) and titles & set(LONGITUDES))


def read_coordinates(path: str | Path) -> Instance:
    """The instance of a table. Latitude and longitude are decimal degrees, and give great-circle kilometres."""
    table = read_table(path, COLUMNS)
    points, rule = read_points(table)
    if not 1 <= len(table) <= MAX_NODES:
        raise InputError(f"{path}: there are {len(table)} places, but there must be from 1 to {MAX_NODES}.")
    names = name_column(table)
    ids = stop_ids(table.text(names), table.where) if names is not None else list(range(1, len(table) + 1))
    instance = Instance(Path(path).stem, ids, points, rule, demands=read_demands(table))
    warn_of_strays(instance, table.where)
    return instance


def read_points(table: Table) -> tuple[np.ndarray, str]:
    """The coordinates (N, 2), and the rule that turns them into distances."""
    latitude, longitude = _column(table, LATITUDES), _column(table, LONGITUDES)
    flat = table.has("x") and table.has("y")
    if flat and latitude and longitude:
        raise InputError(f"{table.path}: there are both x and y, and {latitude} and {longitude}. Keep one pair.")
    if latitude and longitude:
        rule, limits = "great_circle", {latitude: 90.0, longitude: 360.0}
    elif flat:
        rule, limits = "euclidean", {"x": MAX_MAGNITUDE, "y": MAX_MAGNITUDE}
    else:
        raise InputError(
            f"{table.path}: the header needs x and y, or latitude and longitude, but it has "
            f"{', '.join(table.header)[:120]!r}. For a list of stops without coordinates, give their costs as --matrix."
        )
    # No angle has a thousands separator, so 48.857 is a latitude in any file.
    columns = [
        _within(table, column, table.numbers(column, thousands=rule == "euclidean"), -limit, limit)
        for column, limit in limits.items()
    ]
    return np.stack(columns, axis=1), rule


def read_demands(table: Table) -> np.ndarray | None:
    """The `demand` column, if there is one. An empty cell, which suits a depot, is NaN."""
    if not table.has("demand"):
        return None
    return _within(table, "demand", table.numbers("demand", allow_missing=True), 0, MAX_MAGNITUDE)


def _column(table: Table, names: tuple[str, ...]) -> str | None:
    return next(filter(table.has, names), None)


def _within(table: Table, column: str, values: np.ndarray, least: float, most: float) -> np.ndarray:
    for row in np.flatnonzero((values < least) | (values > most)).tolist():
        raise InputError(
            f"{table.where(row)}, column {column!r}: {table.text(column)[row]!r} is not between {least:g} and {most:g}."
        )
    return values
