"""A table from a text file, a workbook, a Parquet file or a DataFrame, whose columns are read on demand."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from datamodules.readers.amounts import count_numbers, read_numbers, sure_mark
from datamodules.readers.cells import MISSING, CellError, Cells
from datamodules.readers.dates import WrittenTimes
from datamodules.readers.delimited import read_delimited
from datamodules.readers.grids import HEADER_WITHIN, Grid
from datamodules.readers.names import fold
from datamodules.readers.workbooks import WORKBOOK_SUFFIXES, read_workbook
from surefoot_base.errors import InputError, suggestion

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["HEADER_WITHIN", "MISSING", "Table", "fold", "read_table"]

PARQUET_SUFFIXES = (".parquet", ".pq")
FRAME = "the DataFrame"
"""What messages call a table that has no path."""


def read_table(source: "str | PathLike[str] | pd.DataFrame", names: Iterable[str]) -> "Table":
    """Read a table. In a file, the header is the first row that holds the most of `names`, the known columns."""
    wanted = {fold(name) for name in names}
    # pandas takes long to import, and text files do without it.
    if not isinstance(source, str | PathLike):
        from datamodules.readers.frames import read_frame

        return Table(FRAME, read_frame(source), wanted)
    path = Path(source)
    if path.suffix.lower() in PARQUET_SUFFIXES:
        from datamodules.readers.frames import read_parquet

        return Table(path, read_parquet(path), wanted)
    read = read_workbook if path.suffix.lower() in WORKBOOK_SUFFIXES else read_delimited
    return Table(path, read(path, wanted), wanted)


class Table:
    """Columns that are looked up by `fold`ed name. A `row` is a position among the rows, from 0."""

    def __init__(self, path: Path | str, grid: Grid, wanted: set[str]) -> None:
        self.path = path
        self.header = grid.header
        self._grid = grid
        self._wanted = wanted
        self._columns: dict[str, list[Cells]] = {}
        for title, cells in zip(grid.header, grid.columns, strict=True):
            self._columns.setdefault(fold(title), []).append(cells)
        self._times: dict[str, WrittenTimes] = {}
        self._sure_marks: set[str] | None = None
        self.lines: list[int] = list(range(1, len(self) + 1) if path == FRAME else grid.labels)  # type: ignore[arg-type]
        """Each row's number in its file, or its position from 1 in a DataFrame. Messages use `where`."""

    def __len__(self) -> int:
        return len(self._grid.labels)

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

    def numeric_share(self, name: str) -> float:
        """The share of numbers among a column's cells that are not missing; 1 if all are missing."""
        cells = self._cells(name)
        numbers, present = count_numbers(cells.written) if any(cells.written) else (0, 0)
        stored = 0 if cells.stored is None else int((~np.isnan(cells.stored)).sum())
        return (numbers + stored) / (present + stored) if present + stored else 1.0

    def numbers(self, name: str, allow_missing: bool = False, *, thousands: bool = True) -> np.ndarray:
        """A column as float64, with NaN for missing cells where they are allowed.

        `thousands=False` says that the values are small, such as latitudes, so that 48.857 has a decimal mark.
        """
        cells = self._cells(name)
        with self._placing(name):
            if cells.stored is not None and not any(cells.written):
                values = cells.stored.copy()
            else:
                values = read_numbers(cells.written, self._settle_mark if thousands else _own_mark)
                if cells.stored is not None:
                    values = np.where(np.isnan(cells.stored), values, cells.stored)
            bad = np.isinf(values) if allow_missing else ~np.isfinite(values)
            if bad.any():
                raise CellError(cells.text[int(bad.argmax())], "is not a finite number")
        return values

    def times(self, name: str, day_first: bool | None = None) -> np.ndarray:
        """A column as datetime64[s], in local time as written: offsets and zones are dropped, not converted.

        `day_first` says how to read 01/02/2024, where no cell of the column proves the order.
        """
        if (stamps := self._whole_stamps(name)) is not None:
            return stamps.copy()
        if day_first is not None and self.day_first(name) is (not day_first):
            found, expected = ("month", "day") if day_first else ("day", "month")
            warnings.warn(
                f"{self.path}, column {name!r}: the dates have the {found} first, and are read so, though the "
                f"{expected} was expected first. Write them as year-month-day, to be safe.",
                stacklevel=2,
            )
        with self._placing(name):
            return self._written_times(name).read(day_first).copy()

    def day_first(self, name: str) -> bool | None:
        """Whether the column's dates have the day before the month; None if no cell proves an order."""
        if self._whole_stamps(name) is not None:
            return None
        with self._placing(name):
            return self._written_times(name).day_first()

    def _cells(self, name: str) -> Cells:
        self.require([name])
        return self._columns[fold(name)][0]

    def _whole_stamps(self, name: str) -> np.ndarray | None:
        stamps = self._cells(name).stamps
        return None if stamps is None or np.isnat(stamps).any() else stamps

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
        raise CellError(
            cell,
            "may have a decimal mark or a thousands separator. Save the numbers without thousands separators, or with "
            "other than three decimals",
        )


def _own_mark(cell: str) -> str:
    return "," if "," in cell else "."


def _holds_fractions(cells: Cells) -> bool:
    return cells.stored is not None and bool((np.modf(cells.stored)[0] > 0).any())
