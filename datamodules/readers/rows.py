"""The rows of a table that need not have a header: a table of costs, or a bare list of points."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Union

import numpy as np

from datamodules.readers.amounts import UNSURE_MARK, count_numbers, read_numbers, sure_mark
from datamodules.readers.cells import CellError
from datamodules.readers.delimited import find_separator, split_rows
from datamodules.readers.grids import HEADER_WITHIN, Grid
from datamodules.readers.numbers import quoted
from datamodules.readers.table import FRAME, PARQUET_SUFFIXES
from datamodules.readers.workbooks import WORKBOOK_SUFFIXES, read_workbook
from solvers.tsp.distances import MAX_MAGNITUDE
from surefoot_base.errors import InputError
from surefoot_base.files import read_text

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = Union[str, PathLike[str], "pd.DataFrame"]
TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES)

_LINE_START = 5_000
"""So many characters of a line tell what kind of file it is in."""
_BETWEEN_CELLS = "\0"
"""A row is kept as one text, since a large table has millions of cells. No text file holds this character."""


def source_name(path: str | Path) -> str:
    """What an instance is called, after the file that it comes from."""
    return "stops" if path == FRAME else Path(path).stem


class Rows:
    """The rows that are not blank, of a file or a DataFrame."""

    def __init__(self, source: Source) -> None:
        self.path: str | Path = Path(source) if isinstance(source, str | PathLike) else FRAME
        self.name = source_name(self.path)
        suffix = Path(self.path).suffix.lower()
        self.tabular = self.path == FRAME or suffix in TABLE_SUFFIXES
        self._text = ""
        self._grid: Grid | None = None
        if self.path == FRAME or suffix in PARQUET_SUFFIXES:
            self._grid = _frame_grid(source)
        elif suffix in WORKBOOK_SUFFIXES:
            self._grid = read_workbook(Path(self.path), set())
        else:
            self._text = read_text(self.path)
        self._mark: str | None = None

    def __len__(self) -> int:
        return len(self._rows)

    @cached_property
    def top(self) -> list[str]:
        """The first lines that are not blank, as they are written."""
        if self._grid is not None:
            return ["\t".join(self._grid.header)]
        lines = self._text.split("\n", 20 * HEADER_WITHIN)[: 20 * HEADER_WITHIN]
        return [line for line in lines if self._counts(line)][:HEADER_WITHIN]

    @property
    def line_count(self) -> int:
        """The most rows that there can be. This is quick to find."""
        return self._text.count("\n") + 1 if self._grid is None else len(self._grid.labels) + 1

    @cached_property
    def separator(self) -> str:
        """With no header to go by, the last line shows it. It is empty if cells are parted by space."""
        if self._grid is not None:
            return "\t"
        last = next(filter(self._counts, reversed(self._text.split("\n"))), "")
        last = last if self.tabular else last.strip()
        # Some programs mix tabs with spaces, to align numbers.
        spaced = not self.tabular and count_numbers(last.split())[0] == len(last.split()) > 1 and "," not in last
        separator = find_separator(self.path, last[:_LINE_START], set())
        return separator if separator in last and not spaced else ""

    def top_cells(self) -> list[Sequence[str]]:
        """The cells of the `top` lines, which is quicker than to split all rows."""
        text = "\n".join(line[:_LINE_START] for line in self.top)
        return [cells for _, cells in split_rows(self.path, text, self.separator or ",")]

    def where(self, row: int) -> str:
        return f"{self.path}, {self._rows[row][0]}"

    def cells(self, row: int) -> list[str]:
        """A row's cells, without the empty ones at its end."""
        return self._rows[row][1].split(_BETWEEN_CELLS if self.separator else None)

    def first_of_numbers(self) -> int:
        """The first row that is mostly numbers, or else the count of rows. Those above it are titles or a header."""
        for row in range(min(len(self), HEADER_WITHIN)):
            numbers, present = count_numbers(self.cells(row))
            if 2 * numbers > present or numbers > 1:
                return row
        return len(self)

    def numbers(self, rows: int | Sequence[int], cells: list[str]) -> np.ndarray:
        """Some cells of one row, or one cell of each of some rows, as float64 with NaN for missing ones."""
        try:
            values = read_numbers(cells, self._settle_mark)
            for place in np.flatnonzero(np.abs(values) > MAX_MAGNITUDE):
                raise CellError(cells[place], f"is larger than the limit of {MAX_MAGNITUDE:g}")
        except CellError as error:
            row = rows if isinstance(rows, int) else rows[cells.index(error.cell)]
            raise InputError(f"{self.where(row)}: {quoted(error.cell)} {error.cause}.") from None
        return values

    @cached_property
    def _rows(self) -> list[tuple[str, str]]:
        """Each row's place, such as `line 7`, and its text."""
        if self._grid is not None:
            columns = [column.text for column in self._grid.columns]
            body = zip(self._grid.labels, *columns, strict=True)
            rows = [("first row", _joined(self._grid.header))]
            rows += [(f"row {label}", _joined(cells)) for label, *cells in body]
        elif self.separator:
            split = split_rows(self.path, self._text, self.separator)
            rows = [(f"line {line}", _joined(cells)) for line, cells in split]
        else:
            rows = [(f"line {line}", text) for line, text in enumerate(self._text.split("\n"), 1)]
        rows = [(place, text) for place, text in rows if self._counts(text)]
        if not rows:
            raise InputError(f"{self.path}: the file holds no instance.")
        return rows

    def _counts(self, text: str) -> bool:
        """Whether a line is neither blank nor a comment."""
        return bool(text.strip(' \t,;|"')) and (self.tabular or not text.lstrip().startswith("#"))

    def _settle_mark(self, cell: str) -> str:
        """The decimal mark for a cell like 1.200: that of any other row, or a point where commas are not decimal."""
        if self._mark is None:
            self._mark = next(filter(None, (sure_mark(self.cells(row)) for row in range(len(self)))), "")
        if self._mark or (self.separator != ";" and "." in cell):
            return self._mark or "."
        raise CellError(cell, UNSURE_MARK)


def _joined(cells: Iterable[str]) -> str:
    return _BETWEEN_CELLS.join(map(str.strip, cells)).rstrip(_BETWEEN_CELLS)


def _frame_grid(source: Source) -> Grid:
    """A square DataFrame may have its stops' names in its index, or like an array have none."""
    # pandas takes long to import, and text files do without it.
    import pandas as pd

    from datamodules.readers.frames import read_frame, read_parquet

    if isinstance(source, str | PathLike):
        return read_parquet(Path(source))
    frame = pd.DataFrame(source) if isinstance(source, np.ndarray) and source.ndim == 2 else source
    if isinstance(frame, pd.DataFrame) and frame.shape[0] == frame.shape[1]:
        if isinstance(frame.columns, pd.RangeIndex) and isinstance(frame.index, pd.RangeIndex):
            return read_frame(frame)._replace(header=[])
        if frame.index.name is None and set(map(str, frame.index)) == set(map(str, frame.columns)):
            return read_frame(frame.rename_axis(index="from / to"))
    return read_frame(frame)
