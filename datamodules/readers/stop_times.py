"""Windows and service times in a table. They are numbers in the unit of the costs, or times of day such as 08:30."""

import re
from collections.abc import Sequence

import numpy as np

from datamodules.readers.amounts import NO_NUMBER, amount
from datamodules.readers.dates import parse_time
from datamodules.readers.numbers import quoted
from datamodules.readers.stop_titles import UNITS_AN_HOUR, core, one_of, words
from datamodules.readers.table import Table
from solvers.tsp.distances import MAX_MAGNITUDE
from solvers.tsp.instance import Times
from surefoot_base.errors import InputError

EARLIEST = ("earliest", "early", "ready", "not before", "start", "begin", "from", "open", "opens", "opening", "after")
LATEST = ("latest", "late", "deadline", "not after", "due", "end", "to", "until", "close", "closes", "closing", "by")
SERVICE = ("service", "service duration", "duration", "stop duration", "dwell", "unloading", "unload", "handling")
_WINDOW_WORDS = ("window", "windows", "tw", "timewindow", "slot", "shift", "delivery", "deliver", "arrival", "arrive")

_CLOCK = re.compile(
    r"(?:(?P<days>\d) days?,? )?(?P<hours>\d{1,2})(?:[:h](?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?)?"
    r"\s*(?:(?P<half>[ap])\.?m\.?|h|uhr)?",
    re.ASCII,
)
_STAMP = re.compile(r"\d.{5,}[ T]\d{1,2}:\d\d")
_DURATION = re.compile(r"(\d+(?:\.\d+)?) *([a-z]+)\.?")
_RANGE = re.compile(r"\s*(?:-|\N{EN DASH}|\N{EM DASH}|\bto\b)\s*")


def clock_seconds(cell: str) -> float | None:
    """The seconds since midnight of a time of day such as 08:30, 8h30 or 2 pm. Hours may pass 24."""
    clock = _CLOCK.fullmatch(cell.casefold())
    if clock is None or not (clock["minutes"] or clock["half"]) or (clock["half"] and int(clock["hours"]) > 12):
        return None
    hours = int(clock["hours"]) % 12 + 12 * (clock["half"] == "p") if clock["half"] else int(clock["hours"])
    return (
        86400 * int(clock["days"] or 0) + 3600 * hours + 60 * int(clock["minutes"] or 0) + float(clock["seconds"] or 0)
    )


def is_time(cell: str) -> bool:
    """Whether a cell is a time of day, with or without a date."""
    return clock_seconds(cell) is not None or bool(_STAMP.match(cell))


class TimeColumns:
    """The times of a table's rows.

    Args:
        table: A table of stops or of vehicles.
        hour: How many units of cost make an hour.
        rows: The rows that count. By default, all.
    """

    def __init__(self, table: Table, hour: float, rows: Sequence[int] | None = None) -> None:
        self._table = table
        self._hour = hour
        self._rows = range(len(table)) if rows is None else rows
        self.clock = False
        """Whether the windows that were read are times of day."""
        self.window_titles: list[str] = []
        """The columns from which they were read."""

    def times(self) -> Times | None:
        """The windows and service times, or None if the table has neither."""
        earliest, latest = self.windows()
        titles = [title for title in self._table.single_titles() if core(title) in SERVICE and self._holds_times(title)]
        column = one_of(self._table, titles, SERVICE[:1])
        service = np.zeros(len(earliest)) if column is None else np.nan_to_num(self.durations(column))
        unlimited = np.isinf(earliest).all() and np.isinf(latest).all()
        return None if unlimited and column is None else Times(earliest, latest, service)

    def windows(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's earliest and latest time. An empty cell sets no limit."""
        table, rows = self._table, self._rows
        sides = self._window_cells()
        self.window_titles = [title for title, _ in filter(None, sides)]
        stamps = {
            cell: parse_time(cell, f"{table.where(row)}, column {title!r}")
            for title, cells in filter(None, sides)
            for row, cell in zip(rows, cells, strict=True)
            if _STAMP.match(cell) and clock_seconds(cell) is None
        }
        midnight = min(stamps.values()).astype("datetime64[D]") if stamps else None
        seconds = {cell: float((stamp - midnight) / np.timedelta64(1, "s")) for cell, stamp in stamps.items()}
        self.clock = any(is_time(cell) for _, cells in filter(None, sides) for cell in cells)
        earliest, latest = (
            np.full(len(rows), np.nan) if side is None else self._instants(*side, seconds) for side in sides
        )
        for at in np.flatnonzero(earliest > latest).tolist():
            opens, closes = (quoted(side[1][at]) for side in filter(None, sides))
            advice = " Past midnight, go on counting the hours, as in 26:00." if self.clock else ""
            raise InputError(
                f"{table.where(rows[at])}: the window closes at {closes}, before it opens at {opens}.{advice}"
            )
        return np.where(np.isnan(earliest), -np.inf, earliest), np.where(np.isnan(latest), np.inf, latest)

    def durations(self, title: str) -> np.ndarray:
        """A column of lengths of time, such as `10`, `10 min` or `0:10`, with NaN for empty cells."""
        cells = self._cells(title)
        if self._table.numeric_share(title) == 1 or all(_span_seconds(cell) is None for cell in cells):
            return self._numbers(title)
        values = np.full(len(cells), np.nan)
        for at, cell in enumerate(cells):
            if (seconds := _span_seconds(cell)) is not None or cell == "0":
                values[at] = (seconds or 0) * self._hour / 3600
            elif cell:
                raise self._fault(at, title, cell, "is not a length of time like the others, such as 0:10 or 10 min")
        return values

    def _window_cells(self) -> list[tuple[str, list[str]] | None]:
        """The title and the cells of the earliest times, and of the latest."""
        table = self._table
        table.require(filter(table.has, (EARLIEST[0], LATEST[0], SERVICE[0])))
        titles = [title for title in table.single_titles() if window_side(title) in (*EARLIEST, *LATEST)]
        titles = [title for title in titles if core(title) in (EARLIEST[0], LATEST[0]) or self._holds_times(title)]
        found = [[title for title in titles if window_side(title) in names] for names in (EARLIEST, LATEST)]
        if not all(found):
            # Alone, a number under a title such as `open` or `end` may be anything.
            found = [[title for title in side if self._surely_window(title)] for side in found]
        columns = [one_of(table, side, names[:1]) for side, names in zip(found, (EARLIEST, LATEST), strict=True)]
        if not all(columns):
            for title in table.single_titles():
                if title not in columns and (ranges := self._ranges(title)) and not any(columns):
                    return [(title, side) for side in ranges]
                self._refuse_unread_times(title, columns)
        return [(title, self._cells(title)) if title else None for title in columns]

    def _ranges(self, title: str) -> list[list[str]] | None:
        """The two sides of a column of windows such as `08:00-09:30`."""
        split = [_RANGE.split(cell) if cell else ["", ""] for cell in self._cells(title)]
        if not any(len(sides) > 1 and clock_seconds(sides[0]) is not None for sides in split):
            return None
        for at, sides in enumerate(split):
            if len(sides) != 2:
                raise self._fault(at, title, self._cells(title)[at], "is not one window, such as 08:00-09:30")
        return [list(side) for side in zip(*split, strict=True)]

    def _refuse_unread_times(self, title: str, read: list[str | None]) -> None:
        """A plan that passed over a column of windows would be late, and say nothing."""
        cells = list(filter(None, self._cells(title)))
        is_duration = core(title) in (*SERVICE, "max duration")
        of_clocks = bool(cells) and all(clock_seconds(cell) is not None for cell in cells)
        of_windows = bool(cells) and bool({"window", "tw", "timewindow"} & set(words(title)))
        if title not in read and not is_duration and (of_clocks or of_windows):
            raise InputError(
                f"{self._table.path}: the column {title!r} has times such as {quoted(cells[0])}, but its title does "
                "not say what they are. Call it `earliest`, `latest` or `service`, or delete it."
            )

    def _holds_times(self, title: str) -> bool:
        return any(amount(cell) or is_time(cell) or _span_seconds(cell) for cell in self._cells(title))

    def _surely_window(self, title: str) -> bool:
        plain = window_side(title) in (*EARLIEST[:4], *LATEST[:5]) or window_side(title) != core(title)
        return plain or any(map(is_time, self._cells(title)))

    def _instants(self, title: str, cells: list[str], stamps: dict[str, float]) -> np.ndarray:
        if not self.clock:
            return self._numbers(title)
        values = np.full(len(cells), np.nan)
        for at, cell in enumerate(cells):
            seconds = stamps.get(cell, 0.0 if cell == "0" else clock_seconds(cell))
            if seconds is not None:
                values[at] = seconds * self._hour / 3600
            elif cell:
                raise self._fault(at, title, cell, "is not a time of day like the others, such as 08:30")
        return values

    def _numbers(self, title: str) -> np.ndarray:
        """Numbers are in the unit of the costs, unless the title names another."""
        values = self._table.numbers(title, allow_missing=True)[list(self._rows)]
        for at in np.flatnonzero((values < 0) | (values > MAX_MAGNITUDE)).tolist():
            raise self._fault(at, title, self._cells(title)[at], f"is not between 0 and {MAX_MAGNITUDE:g}")
        # In a title such as `min_start`, only a last word can be a unit.
        return values * self._hour / UNITS_AN_HOUR.get(words(title)[-1], self._hour)

    def _cells(self, title: str) -> list[str]:
        text = self._table.text(title)
        return ["" if text[row].casefold() in NO_NUMBER else text[row] for row in self._rows]

    def _fault(self, at: int, title: str, cell: str, cause: str) -> InputError:
        return InputError(f"{self._table.where(self._rows[at])}, column {title!r}: {quoted(cell)} {cause}.")


def window_side(title: str) -> str:
    """What a title says of a window, such as `start` for `Time window start`."""
    return " ".join(word for word in core(title).split() if word not in (*_WINDOW_WORDS, "date"))


def _span_seconds(cell: str) -> float | None:
    if (span := _DURATION.fullmatch(cell.casefold())) and span[2] in UNITS_AN_HOUR:
        return float(span[1]) * 3600 / UNITS_AN_HOUR[span[2]]
    return clock_seconds(cell)
