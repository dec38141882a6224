"""The order in which the rows of a log were driven."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from datamodules.readers.names import fold
from datamodules.readers.stop_times import EARLIEST, LATEST, SERVICE, clock_seconds, is_time, window_side
from datamodules.readers.stop_titles import core
from datamodules.readers.table import Table
from surefoot_base.errors import InputError

ORDER_COLUMNS = ("position", "sequence", "seq")
"""Columns that number a route's stops in driving order."""
VISIT_TIMES = ["", "arrival", "arrived", "actual", "actual arrival", "delivered", "visit", "visited", "timestamp"]
VISIT_TIMES += ["stamp", "datetime", "eta", "delivery", "departure", "departed", "completed", "date"]
"""Titles of the time of a visit, less words such as `time` and `at`, in order of preference."""


def driving_order(table: Table, routes: Sequence[Hashable], day_first: bool | None) -> np.ndarray:
    """A number for each row, by which the rows of each of the `routes` sort into driving order.

    A column of positions gives it, or else one with the times of the visits, or else the rows' own order.
    """
    for name in filter(table.has, ORDER_COLUMNS):
        return table.numbers(name)
    members = defaultdict(list)
    for row, route in enumerate(routes):
        members[route].append(row)
    others = [title for title in table.single_titles() if fold(title) != "stop"]
    timed = [title for title in others if np.mean([is_time(cell) for cell in table.text(title)] or 0) > 0.5]
    if visits := [title for title in timed if core(title) in VISIT_TIMES]:
        return _seconds(table, min(visits, key=lambda title: VISIT_TIMES.index(core(title))), day_first)
    for title in others:
        cells = table.text(title)
        if title in timed and window_side(title) not in (*EARLIEST, *LATEST, *SERVICE) and all(cells):
            values = _seconds(table, title, day_first)
        elif all(map(str.isdecimal, cells)) and all(_counts([cells[row] for row in rows]) for rows in members.values()):
            values = table.numbers(title)
        else:
            continue
        if any((np.diff(values[rows]) < 0).any() for rows in members.values()):
            raise InputError(
                f"{table.path}: the column {title!r} puts a route's stops in another order than the rows. If that is "
                f"the driving order, call it `{'time' if title in timed else 'position'}`. If not, delete it."
            )
    return np.arange(len(table))


def _counts(cells: list[str]) -> bool:
    """Whether the cells count from 0 or 1, in any order."""
    numbers = sorted(int(cell[:18]) for cell in cells)
    return numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def _seconds(table: Table, title: str, day_first: bool | None) -> np.ndarray:
    cells = table.text(title)
    clocks = [clock_seconds(cell) for cell in cells]
    if all(clock is None for clock in clocks):
        return table.times(title, day_first).astype(np.int64)
    if None in clocks:
        row = clocks.index(None)
        raise InputError(f"{table.where(row)}, column {title!r}: {cells[row]!r} is no time, so the order is unknown.")
    return np.array(clocks)
