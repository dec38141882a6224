"""The coordinates in a table of places: x and y on a flat map, or latitude and longitude."""

import re
from collections.abc import Sequence

import numpy as np

from datamodules.readers.numbers import quoted
from datamodules.readers.stop_titles import LATITUDES, LONGITUDES, coordinate_titles, one_of, words
from datamodules.readers.table import Table
from solvers.tsp.distances import MAX_MAGNITUDE
from surefoot_base.errors import InputError

_NUMBER = r"\d{1,3}(?:[.,]\d+)?"
_MARKS = r"[\s°º˚:'\"\N{PRIME}\N{DOUBLE PRIME}\N{RIGHT SINGLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}]"
_ANGLE = re.compile(
    rf"(?P<before>[NSEW+-]?)\s*(?P<degrees>{_NUMBER})(?:{_MARKS}+(?P<minutes>{_NUMBER}))?"
    rf"(?:{_MARKS}+(?P<seconds>{_NUMBER}))?{_MARKS}*(?P<after>[NSEW]?)"
)


def read_points(table: Table, rows: Sequence[int], drawing: bool = False) -> tuple[np.ndarray, str]:
    """The coordinates (N, 2) of some rows, and the rule that turns them into distances.

    Points that serve only for `drawing` may be degrees on a flat map.
    """
    found = coordinate_titles(table.header)
    flat = bool(found["x"] and found["y"])
    if found["latitude"] and found["longitude"]:
        latitude = one_of(table, found["latitude"], LATITUDES)
        longitude = one_of(table, found["longitude"], LONGITUDES)
        if flat:
            raise InputError(f"{table.path}: there are both x and y, and {latitude} and {longitude}. Keep one pair.")
        return _degrees(table, str(latitude), str(longitude))[list(rows)], "great_circle"
    if not flat:
        raise InputError(
            f"{table.path}: the header needs x and y, or latitude and longitude, but it has "
            f"{', '.join(table.header)[:120]!r}. For a list of stops without coordinates, give their costs as --matrix."
        )
    x, y = (str(one_of(table, found[axis], [axis])) for axis in "xy")
    for latitude, longitude in ((y, x), (x, y)):
        if _has_letters(table, latitude, "NS") and _has_letters(table, longitude, "EW"):
            return _degrees(table, latitude, longitude)[list(rows)], "great_circle"
    columns = [within(table, title, table.numbers(title), -MAX_MAGNITUDE, MAX_MAGNITUDE) for title in (x, y)]
    points = np.stack(columns, axis=1)[list(rows)]
    if not drawing and not {"easting", "km", "m"} & set(words(x)):
        refuse_degrees(points, f"{table.path}, columns {x!r} and {y!r}")
    return points, "euclidean"


def refuse_degrees(points: np.ndarray, where: str) -> None:
    """Degrees that are taken for a flat map give a wrong tour, since those of longitude are the shorter."""
    sizes = np.abs(points)
    if len(points) < 3 or sizes.max() > 180 or sizes.max(0).min() > 90 or np.array_equal(points, points.round(1)):
        return
    # A flat map has its origin among its points, or near them. Degrees lie far from it, or far to its west.
    span = np.ptp(points, axis=0).max()
    if sizes.min(0).max() > max(2 * span, 5) or -points.max(0).min() > max(span, 30):
        raise InputError(
            f"{where}: values such as {points[0, 0]:.10g} and {points[0, 1]:.10g} look like degrees. If so, title "
            "the columns `longitude` and `latitude`. If the map is flat, title them `easting` and `northing`."
        )


def within(table: Table, column: str, values: np.ndarray, least: float, most: float) -> np.ndarray:
    """The values of a column, which must lie in a range."""
    for row in np.flatnonzero((values < least) | (values > most)).tolist():
        raise InputError(
            f"{table.where(row)}, column {column!r}: {table.text(column)[row]!r} is not between {least:g} and {most:g}."
        )
    return values


def _has_letters(table: Table, column: str, letters: str) -> bool:
    return all(cell and {cell[0].upper(), cell[-1].upper()} & set(letters) for cell in table.text(column))


def _degrees(table: Table, latitude: str, longitude: str) -> np.ndarray:
    columns = [
        within(table, column, _angles(table, column, letters), -limit, limit)
        for column, letters, limit in ((latitude, "NS", 90), (longitude, "EW", 360))
    ]
    return np.stack(columns, axis=1)


def _angles(table: Table, column: str, letters: str) -> np.ndarray:
    """Decimal degrees, from those or from degrees, minutes and seconds. The second of the `letters` means minus."""
    cells = table.text(column)
    if table.numeric_share(column) == 1:
        # No angle has a thousands separator, so 48.857 is a latitude in any file.
        return table.numbers(column, thousands=False)
    angles = np.empty(len(cells))
    for row, cell in enumerate(cells):
        match = _ANGLE.fullmatch(cell.upper().replace("\N{MINUS SIGN}", "-"))
        sign = match["before"] + match["after"] if match else "?"
        parts = [float((part or "0").replace(",", ".")) for part in match.groups()[1:4]] if match else []
        if sign not in ("", "+", "-", *letters) or max(parts[1:]) > 60:
            example = f"48.857 or 48°51'25\"{letters[0]}"
            raise InputError(
                f"{table.where(row)}, column {column!r}: {quoted(cell)} is not an angle such as {example}."
            )
        angles[row] = (parts[0] + parts[1] / 60 + parts[2] / 3600) * (-1 if sign in ("-", letters[1]) else 1)
    return angles
