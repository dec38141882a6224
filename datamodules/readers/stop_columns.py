"""Which column of a table names its stops."""

import warnings

from datamodules.readers.names import fold
from datamodules.readers.stop_names import StopIndex
from datamodules.readers.stop_times import is_time
from datamodules.readers.stop_titles import DATES, coordinate_titles
from datamodules.readers.table import Table
from solvers.tsp import Instance
from surefoot_base.errors import InputError

NAMES = ("id", "name", "label", "city", "place", "stop", "node")
"""Titles of columns that name the stops, in order of preference. They also help to find the header."""
_BUSINESSES = ("customer", "client", "store", "shop", "site", "location", "branch", "outlet", "company", "account")
_PLACES = ("recipient", "destination", "station", "stop", "place", "node", "point", "address", "town", "city")
_ENDINGS = ("id", "name", "", "no", "nr", "number", "code")
_OTHER_NAMES = tuple(kind + ending for kind in _BUSINESSES + _PLACES for ending in _ENDINGS)
"""Further titles, without spaces. They do not help to find the header, since a stop may well be called Shop."""
_AREAS = ("city", "town")


def name_column(table: Table) -> str | None:
    """The column that gives the stops their ids. A warning tells of a guess, and of text that is passed over."""
    titled, others = _titled_columns(table), _other_text_columns(table)
    for title in titled:
        cells = table.text(title)
        shared_area = fold(title).startswith(_AREAS) and len(set(cells)) < len(cells)
        if not shared_area and (title in NAMES or all(cells)):
            return title
    if len(others) == 1 and all(cells := table.text(others[0])) and len(set(cells)) == len(cells):
        _tell_of_guess(table, others[0])
        return others[0]
    if table.has("city"):
        return "city"
    if unused := [*titled, *others]:
        warnings.warn(
            f"{table.path}: the stops are numbered from 1, and not named by {' or '.join(map(repr, unused[:5]))}. "
            "To name them, call a column `name`, and fill in all of its cells.",
            stacklevel=2,
        )
    return None


def matching_column(table: Table, places: Instance) -> str:
    """The column that names the most stops of `places`, since a list may have both an id and a name."""
    index = StopIndex(places.ids)

    def matches(title: str) -> int:
        return sum(index.find(cell) is not None for cell in table.text(title))

    titled = _titled_columns(table)
    columns = [*titled, *filter(matches, _other_text_columns(table))]
    # A title that is itself a stop is the first row of a list without a header.
    columns = [title for title in columns if title in NAMES or index.find(title) is None]
    if not columns:
        raise InputError(
            f"{table.path}: a column must name the stops of {places.name}. Give it a title such as name, stop or "
            f"customer. The header has {', '.join(table.header)[:120]!r}."
        )
    best = max(columns, key=matches)
    if best not in titled:
        _tell_of_guess(table, best)
    return best


def _titled_columns(table: Table) -> list[str]:
    """The columns whose titles say that they name stops, in order of preference."""
    titles = {fold(title).replace(" ", "").replace("-", ""): title for title in table.single_titles()}
    others = [titles[name] for name in _OTHER_NAMES if name in titles and name not in NAMES]
    return [*filter(table.has, NAMES), *others]


def _other_text_columns(table: Table) -> list[str]:
    known = {*map(fold, _titled_columns(table)), *DATES, "demand"}
    coordinates = {title for titles in coordinate_titles(table.header).values() for title in titles}
    return [
        title
        for title in table.single_titles()
        if fold(title) not in known
        and title not in coordinates
        and table.numeric_share(title) < 0.5
        and not any(map(is_time, table.text(title)))
    ]


def _tell_of_guess(table: Table, title: str) -> None:
    warnings.warn(f"{table.path}: the column {title!r} is taken for the stops' names. Call it `name`.", stacklevel=3)
