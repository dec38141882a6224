"""The rows of a file that need not have a header: a table of costs, or a bare list of points."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from datamodules.readers.amounts import count_numbers, read_numbers, sure_mark
from datamodules.readers.cells import CellError
from datamodules.readers.numbers import quoted
from datamodules.readers.table import HEADER_WITHIN, PARQUET_SUFFIXES
from datamodules.readers.workbooks import WORKBOOK_SUFFIXES, read_workbook
from solvers.tsp.distances import MAX_MAGNITUDE
from surefoot_base.errors import InputError
from surefoot_base.files import read_text

TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES)

_OPEN_CELL = re.compile(r'(^|[,;\t|]) *"([^"]|"")*$')


class Rows:
    """The rows that are not blank. They are cut into cells on demand, since a large table has millions."""

    def __init__(self, path: str | Path) -> None:
        self.path, self.tabular = Path(path), Path(path).suffix.lower() in TABLE_SUFFIXES
        self.lines = [
            (place, text)
            for place, text in _texts(self.path)
            if text.strip(' \t,;|"') and (self.tabular or not text.lstrip().startswith("#"))
        ]
        """Each row's place, such as `line 7`, and its text."""
        if not self.lines:
            raise InputError(f"{path}: the file holds no instance.")
        last = self.lines[-1][1] if self.tabular else self.lines[-1][1].strip()
        # Some programs mix tabs with spaces, to align numbers.
        spaced = not self.tabular and count_numbers(last.split())[0] == len(last.split()) > 1 and "," not in last
        self.separator = "" if spaced else next((mark for mark in "\t;|," if mark in last), "")
        self._mark: str | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, row: int) -> str:
        return f"{self.path}, {self.lines[row][0]}"

    def cells(self, row: int) -> list[str]:
        """A row's cells, without the empty ones at its end."""
        text = self.lines[row][1]
        if not self.separator:
            return text.split()
        try:
            cells = [cell.strip() for cell in next(csv.reader([text], delimiter=self.separator, skipinitialspace=True))]
        except csv.Error as error:
            raise InputError(f"{self.where(row)}: {error}.") from error
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def first_of_numbers(self) -> int:
        """The first row that is mostly numbers, or else the count of rows. Those above it are titles or a header."""
        for row in range(min(len(self), HEADER_WITHIN)):
            numbers, present = count_numbers(self.cells(row))
            if 2 * numbers > present or numbers > 1:
                return row
        return len(self)

    def numbers(self, row: int, cells: list[str]) -> np.ndarray:
        """Some cells of a row as float64, with NaN for missing ones."""
        try:
            values = read_numbers(cells, self._settle_mark)
            for place in np.flatnonzero(np.abs(values) > MAX_MAGNITUDE):
                raise CellError(cells[place], f"is larger than the limit of {MAX_MAGNITUDE:g}")
        except CellError as error:
            raise InputError(f"{self.where(row)}: {quoted(error.cell)} {error.cause}.") from None
        return values

    def _settle_mark(self, cell: str) -> str:
        """The decimal mark for a cell like 1.200: that of any other row, or a point where commas are not decimal."""
        if self._mark is None:
            self._mark = next(filter(None, (sure_mark(self.cells(row)) for row in range(len(self)))), "")
        if self._mark or (self.separator != ";" and "." in cell):
            return self._mark or "."
        raise CellError(
            cell,
            "may have a decimal mark or a thousands separator. Save the numbers without thousands separators, or with "
            "other than three decimals",
        )


def _texts(path: Path) -> Iterator[tuple[str, str]]:
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        grid = read_workbook(path, set())
    elif path.suffix.lower() in PARQUET_SUFFIXES:
        from datamodules.readers.frames import read_parquet

        grid = read_parquet(path)
    else:
        yield from _records(read_text(path).split("\n"))
        return
    yield "first row", "\t".join(grid.header)
    for label, *cells in zip(grid.labels, *(column.text for column in grid.columns), strict=True):
        yield f"row {label}", "\t".join(cells)


def _records(lines: list[str]) -> Iterator[tuple[str, str]]:
    """A quoted cell, such as an address, may run over several lines."""
    first = 0
    while first < len(lines):
        last = first
        if lines[first].count('"') % 2 and _OPEN_CELL.search(lines[first]):
            last = next((later for later in range(first + 1, len(lines)) if lines[later].count('"') % 2), first)
        yield f"line {first + 1}", "\n".join(lines[first : last + 1])
        first = last + 1
