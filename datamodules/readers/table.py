"""A table from a text file, a workbook, a Parquet file or a DataFrame, whose columns are read on demand."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from datamodules.readers.amounts import UNSURE_MARK, amount, count_numbers, is_word, read_numbers, sure_mark
from datamodules.readers.cells import CellError, Cells, MixedCells, Stamps
from datamodules.readers.dates import WrittenTimes, times_of_day
from datamodules.readers.delimited import read_delimited
from datamodules.readers.grids import Grid
from datamodules.readers.names import fold
from datamodules.readers.wide import lengthened
from datamodules.readers.workbooks import WORKBOOK_SUFFIXES, read_workbook
from surefoot_base.errors import InputError, suggestion

if TYPE_CHECKING:
    import pandas as pd

PARQUET_SUFFIXES = (".parquet", ".pq")
FRAME = "the DataFrame"
"""What messages call a table that has no path."""


class Dialect(NamedTuple):
    """What a task says about how its tables are written."""

    missing: Sequence[str] = ()
    """More words and codes that mean "no value"."""
    sheets: Sequence[str] = ()
    wide: tuple[str, str] | None = None
    """The time column and the one unknown, if the table may have a column for each date in their place."""
    daily: bool = False
    """Whether the table holds rows to decide or to take in, and is not the history."""
    blank_rows: bool = False
    """Whether a row of empty cells counts, as where only its place tells which plan is whose."""


def read_table(
    source: "str | PathLike[str] | pd.DataFrame", names: Iterable[str], dialect: Dialect | None = None
) -> "Table":
    """Read a table. In a file, the header is the first row that holds the most of `names`, the known columns."""
    wanted, own = {fold(name) for name in names}, dialect or Dialect()
    path = Path(source) if isinstance(source, str | PathLike) else None
    if path is None or path.suffix.lower() in PARQUET_SUFFIXES:
        # pandas takes long to import, and text files do without it.
        from datamodules.readers.frames import read_frame, read_parquet

        grid = read_frame(source) if path is None else read_parquet(path)
    elif path.suffix.lower() in WORKBOOK_SUFFIXES:
        grid = read_workbook(path, wanted, own.sheets, own.daily, own.blank_rows)
    else:
        grid = read_delimited(path, wanted, own.blank_rows)
    if own.wide:
        grid = lengthened(grid, *own.wide)
    return Table(path or FRAME, grid, wanted, dialect)


class Table:
    """Columns that are looked up by `fold`ed name. A `row` is a position among the rows, from 0."""

    def __init__(self, path: Path | str, grid: Grid, wanted: set[str], dialect: Dialect | None = None) -> None:
        self.path = path
        self.header = grid.header
        self._grid = grid
        self._wanted = wanted
        self._of_a_task = dialect is not None
        self.missing = list(dialect.missing if dialect else ())
        """The task's own words and codes for "no value"."""
        self._identifiers: dict[str, tuple[list[str], np.ndarray]] = {}
        self._columns: dict[str, list[Cells]] = {}
        for title, cells in zip(grid.header, grid.columns, strict=True):
            self._columns.setdefault(fold(title), []).append(cells)
        self._times: dict[str, WrittenTimes] = {}
        self._numbers: dict[tuple[str, bool], np.ndarray] = {}
        self._sure_marks: set[str] | None = None
        numbered = path != FRAME and all(isinstance(label, int) for label in grid.labels[:1])
        self.lines: list[int] = list(grid.labels if numbered else range(1, len(self) + 1))  # type: ignore[arg-type]
        """Each row's number in its file, or else its position from 1. Messages use `where`."""

    def __len__(self) -> int:
        return len(self._grid.labels)

    @property
    def source_rows(self) -> np.ndarray:
        """The source's row that each row came from. In a wide table, many come from one."""
        return np.arange(len(self)) if self._grid.source_rows is None else np.array(self._grid.source_rows, int)

    def place(self, row: int) -> str:
        """`line 7` in a text file, and else `row` with its number or its label in the index."""
        return f"{self._grid.noun} {self._grid.labels[row]}"

    def where(self, row: int) -> str:
        """The start of a message about a row, such as `history.csv, line 7`."""
        return f"{self.path}, {self.place(row)}"

    def has(self, name: str) -> bool:
        return fold(name) in self._columns

    def single_titles(self) -> list[str]:
        """The titles that name just one column."""
        return [title for title in self.header if len(self._columns[fold(title)]) == 1]

    def require(self, names: Iterable[str]) -> None:
        """Each must be the name of just one column."""
        for name in names:
            if not self.has(name):
                hint = " An index counts as a column only if it has a name." if self.path == FRAME else ""
                raise InputError(f"{self.path}: there is no column {name!r}.{suggestion(name, self.header) or hint}")
            if (count := len(self._columns[fold(name)])) > 1:
                raise InputError(f"{self.path}: {count} columns are called {name!r}. Rename all but one.")

    def text(self, name: str) -> list[str]:
        """A column's cells, stripped of surrounding space. A DataFrame's missing cell is empty."""
        return list(self._cells(name).text)

    def identifiers(self, name: str) -> tuple[list[str], np.ndarray]:
        """The distinct cells of a column of identifiers, and each row's place among them. None may have lost digits."""
        if name not in self._identifiers:
            cells = self._cells(name)
            for row in cells.rounded()[:1]:
                raise InputError(
                    f"{self.where(row)}, column {name!r}: {cells.text[row]!r} has lost its last digits, so different "
                    "identifiers may look alike. Keep the column as text, or as whole numbers."
                )
            places = {cell: place for place, cell in enumerate(dict.fromkeys(cells.text))}
            self._identifiers[name] = list(places), np.fromiter(map(places.__getitem__, cells.text), int, len(self))
        return self._identifiers[name]

    def holds_numbers(self, name: str) -> bool:
        """Whether the source itself holds any of a column's cells as a number, and not as text."""
        stored = self._cells(name).stored
        return stored is not None and not np.isnan(stored).all()

    def take_words_as_missing(self, name: str) -> list[int]:
        """Let the words and signs in a column be missing from its `numbers`. Returns the rows of new ones."""
        cells = self._without_missing(name).written
        words = {cell for cell in set(cells) if is_word(cell)}
        self.missing += words
        return [row for row, cell in enumerate(cells) if cell in words] if words else []

    def numeric_share(self, name: str) -> float:
        """The share of numbers among a column's cells that are not missing; 1 if all are missing."""
        cells = self._without_missing(name)
        numbers, present = count_numbers(cells.written) if any(cells.written) else (0, 0)
        stored = 0 if cells.stored is None else int((~np.isnan(cells.stored)).sum())
        return (numbers + stored) / (present + stored) if present + stored else 1.0

    def numbers(self, name: str, allow_missing: bool = False, *, thousands: bool = True) -> np.ndarray:
        """A column as float64, with NaN for missing cells where they are allowed.

        `thousands=False` says that the values are small, such as latitudes, so that 48.857 has a decimal mark.
        """
        with self._placing(name):
            if (name, thousands) not in self._numbers:
                self._numbers[name, thousands] = self._read_numbers(name, thousands)
            values = self._numbers[name, thousands]
            bad = np.isinf(values) if allow_missing else ~np.isfinite(values)
            if bad.any():
                raise CellError(self._cells(name).text[int(bad.argmax())], "is not a finite number")
        return values.copy()

    def _read_numbers(self, name: str, thousands: bool) -> np.ndarray:
        cells = self._without_missing(name)
        if cells.stored is not None and not any(cells.written):
            values = cells.stored
        else:
            try:
                values = read_numbers(cells.written, self._settle_mark if thousands else _own_mark)
            except CellError as error:
                if not (self._of_a_task and is_word(error.cell)):
                    raise
                advice = f'If it means "no value", say so in the task, with `missing: ["{error.cell[:80]}"]`'
                raise CellError(error.cell, f"{error.cause}. {advice}") from None
            if cells.stored is not None:
                values = np.where(np.isnan(cells.stored), values, cells.stored)
        codes = [found.value(found.marks[0]) for found in map(amount, self.missing) if found]
        return np.where(np.isin(values, codes), np.nan, values)

    def _without_missing(self, name: str) -> Cells:
        """A column in which the task's own words for "no value" are empty cells."""
        cells = self._cells(name)
        words = {word.strip().casefold() for word in self.missing}
        if not words or not (gaps := {cell for cell in set(cells.written) if cell.casefold() in words}):
            return cells
        return MixedCells(
            [None if cell in gaps else value for cell, value in zip(cells.text, cells.values, strict=True)]
        )

    def times(self, name: str, day_first: bool | None = None) -> np.ndarray:
        """A column as datetime64[s], in local time as written: offsets and zones are dropped, not converted.

        `day_first` says how to read 01/02/2024, where no cell of the column proves the order.
        """
        return self.stamps(name, day_first).times.copy()

    def stamps(self, name: str, day_first: bool | None = None, hour: str | None = None) -> Stamps:
        """The `times` of a column with their offsets. `hour` names a column that holds the time of day."""
        stamps = self._cells(name).stamps
        if stamps is None:
            with self._placing(name):
                stamps = self._written_times(name).read(day_first)
        if hour is None:
            return stamps
        with self._placing(hour):
            clock = times_of_day(self._cells(hour).text)
        return clock._replace(times=stamps.times.astype("datetime64[D]") + clock.times.astype(np.int64).astype("m8[s]"))

    def day_first(self, name: str) -> bool | None:
        """Whether the column's dates have the day before the month; None if no cell proves an order."""
        if self._cells(name).stamps is not None:
            return None
        with self._placing(name):
            return self._written_times(name).day_first()

    def _cells(self, name: str) -> Cells:
        self.require([name])
        return self._columns[fold(name)][0]

    def _written_times(self, name: str) -> WrittenTimes:
        if name not in self._times:
            self._times[name] = WrittenTimes(self._cells(name).text)
        return self._times[name]

    @contextmanager
    def _placing(self, name: str) -> Iterator[None]:
        """Give a cell's fault the first place where that cell stands."""
        try:
            yield
        except CellError as error:
            where = self.where(self._cells(name).text.index(error.cell))
            cell = repr(error.cell[:80]) if error.cell else "the empty cell"
            raise InputError(f"{where}, column {name!r}: {cell} {error.cause}.") from None

    def _settle_mark(self, cell: str) -> str:
        """The decimal mark for a cell like 1.200: that of the other known columns, or a point between commas."""
        known = [self._columns[name][0] for name in self._wanted if name in self._columns]
        if self._sure_marks is None:
            self._sure_marks = {mark for cells in known if (mark := sure_mark(cells.written))}
        if len(self._sure_marks) == 1:
            return next(iter(self._sure_marks))
        if self._grid.separator == "," and "." in cell:
            return "."
        # pandas reads decimal points, and leaves 1,200 beside them as text.
        if self.path == FRAME and "," in cell and not self._sure_marks and any(map(_holds_fractions, known)):
            return "."
        raise CellError(cell, UNSURE_MARK)


def _own_mark(cell: str) -> str:
    return "," if "," in cell else "."


def _holds_fractions(cells: Cells) -> bool:
    return cells.stored is not None and bool((np.modf(cells.stored)[0] > 0).any())
