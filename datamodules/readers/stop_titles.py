"""The titles under which tables of stops have their columns."""

import re
from collections.abc import Collection, Iterable

from datamodules.readers.names import fold
from datamodules.readers.table import Table
from surefoot_base.errors import InputError

LATITUDES = ("latitude", "lat")
LONGITUDES = ("longitude", "lon", "lng", "long")
DEMANDS = ("demand", "demands", "delivery", "deliveries")
PICKUPS = ("pickup", "pickups", "pick up", "collect", "collection", "collections", "returns", "backhaul")
DATES = ("date", "delivery date", "day", "delivery day")

UNITS_AN_HOUR = dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 3600)
UNITS_AN_HOUR |= dict.fromkeys(("min", "mins", "minute", "minutes"), 60)
UNITS_AN_HOUR |= dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 1)
_OTHER_UNITS = ("kg", "t", "lb", "lbs", "m", "km", "units", "pallets", "crates", "boxes", "hh", "mm")
_FILLERS = ("time", "in", "at", "of", "coord", "coordinate", "point", "pos", "amount", "quantity", "qty")


def words(title: str) -> list[str]:
    """The words of a title, such as `stop` and `lat` in `stop_lat` or `StopLat`."""
    return re.findall(r"[^\W\d_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title)))


def core(title: str) -> str:
    """A title without its unit and its filler words, so that `Service time (min)` is `service`."""
    return " ".join(word for word in words(title) if word not in (*UNITS_AN_HOUR, *_OTHER_UNITS, *_FILLERS))


def coordinate_titles(header: Iterable[str]) -> dict[str, list[str]]:
    """The titles that may hold each coordinate. A latitude may have any other words around it."""
    titles = list(header)
    return {
        "latitude": [title for title in titles if set(words(title)) & set(LATITUDES)],
        "longitude": [title for title in titles if set(words(title)) & set(LONGITUDES)],
        "x": [title for title in titles if core(title) in ("x", "xcoord", "easting")],
        "y": [title for title in titles if core(title) in ("y", "ycoord", "northing")],
    }


def names_coordinates(header: Iterable[str]) -> bool:
    """Whether a header has a pair of coordinates."""
    found = coordinate_titles(header)
    return bool(found["x"] and found["y"]) or bool(found["latitude"] and found["longitude"])


def one_of(table: Table, titles: list[str], plain: Collection[str]) -> str | None:
    """The one column among some that may mean the same. One of the `plain` titles goes before the others."""
    titles = [title for title in titles if fold(title) in plain][:1] or titles
    if len(titles) > 1:
        raise InputError(
            f"{table.path}: both {titles[0]!r} and {titles[1]!r} may be the column `{next(iter(plain))}`. "
            "Give that title to the right one."
        )
    return titles[0] if titles else None


def amount_column(table: Table, names: tuple[str, ...]) -> str | None:
    """The column of numbers that has one of these names. The first name counts whatever its cells hold."""
    if table.has(names[0]):
        return names[0]
    titles = [title for title in table.single_titles() if core(title) in names and table.numeric_share(title) >= 0.5]
    return one_of(table, titles, names[:1])
