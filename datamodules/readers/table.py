"""Tables as people save them: any usual separator, decimal commas, a title above the header, blank rows."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from surefoot_base.errors import InputError, suggestion
from surefoot_base.files import read_text

SEPARATORS = ",;\t|"
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null"})
HEADER_WITHIN = 50
"""The header must be among this many first rows that are not blank."""

_TOTALS = ("total", "totals", "grand total", "sum")
_GROUPING = str.maketrans({"\N{MINUS SIGN}": "-", "\N{NO-BREAK SPACE}": " ", "\N{NARROW NO-BREAK SPACE}": " "})
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}


def fold(name: str) -> str:
    """The form in which names and categories are compared: case, spacing, underscores and a last dot do not count."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split()).removesuffix(".")


@dataclass
class Table:
    """Cells as text, with the line of each row. Columns are looked up by `fold`ed name."""

    path: Path
    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    separator: str
    wanted: set[str]
    """The folded names of the columns that the caller knows."""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, title in enumerate(self.header):
            places.setdefault(fold(title), []).append(place)
        return places

    def has(self, name: str) -> bool:
        return fold(name) in self._places

    def require(self, names: Iterable[str]) -> None:
        """Each must be the name of just one column."""
        for name in names:
            if not self.has(name):
                raise InputError(f"{self.path}: there is no column {name!r}.{suggestion(name, self.header)}")
            if (count := len(self._places[fold(name)])) > 1:
                raise InputError(f"{self.path}: {count} columns are called {name!r}. Rename all but one.")

    def text(self, name: str) -> list[str]:
        """A column's cells, stripped of surrounding space."""
        self.require([name])
        (place,) = self._places[fold(name)]
        return [row[place] for row in self.rows]

    def numeric_share(self, name: str) -> float:
        """The share of numbers among a column's cells that are not missing; 1 if all are missing."""
        cells = [cell for cell in self.text(name) if cell.casefold() not in MISSING]
        return sum(bool(_marks(cell)) for cell in cells) / len(cells) if cells else 1.0

    def numbers(self, name: str, allow_missing: bool = False) -> np.ndarray:
        """A column as float64, with NaN for missing cells where they are allowed."""
        cells = self.text(name)
        values: dict[str, float] = {}
        mark = self._decimal_mark(name, cells)
        for line, cell in zip(self.lines, cells, strict=True):
            if cell in values:
                continue
            if allow_missing and cell.casefold() in MISSING:
                values[cell] = np.nan
                continue
            values[cell] = _parse(cell, mark) if mark in _marks(cell) else np.nan
            if not np.isfinite(values[cell]):
                cause = f"mixes decimal marks with the column's {mark!r}" if _marks(cell) in (".", ",") else None
                cause = cause if mark not in _marks(cell) and cause else "is not a finite number"
                raise InputError(f"{self.path}, line {line}, column {name!r}: {cell!r} {cause}.")
        return np.array([values[cell] for cell in cells], dtype=np.float64)

    def _decimal_mark(self, name: str, cells: list[str]) -> str:
        """The column's own cells settle its mark. Failing that the other wanted ones do, or a comma as separator."""
        if mark := _first_sure_mark(cells):
            return mark
        doubtful = next((row for row, cell in enumerate(cells) if _marks(cell) and re.search("[.,]", cell)), None)
        if doubtful is None:
            return "."
        sure = {_first_sure_mark(column) for column in map(self.text, self.wanted & set(self._places))} - {None}
        if len(sure) == 1:
            return str(sure.pop())
        cell = cells[doubtful]
        if self.separator == "," and "." in cell:
            return "."
        raise InputError(
            f"{self.path}, line {self.lines[doubtful]}, column {name!r}: {cell!r} may have a decimal mark or a "
            "thousands separator. Save the numbers without thousands separators, or with other than three decimals."
        )


def read_table(path: str | Path, names: Iterable[str]) -> Table:
    """Read a table whose header is the first row that holds the most of `names`, the columns that the caller knows."""
    text = read_text(path)
    if "\0" in text:
        raise InputError(f"{path}: the file is not UTF-8 text. Save it as UTF-8.")
    wanted = {fold(name) for name in names}

    def best_header(separator: str) -> tuple[int, int, int]:
        top = islice(_rows(path, text, separator), HEADER_WITHIN)
        return max(((len(wanted & set(map(fold, row))), -line, len(row)) for line, row in top), default=(0, 0, 0))

    separator = max(SEPARATORS, key=best_header)
    header_line = -best_header(separator)[1]
    records = [(line, row) for line, row in _rows(path, text, separator) if line >= header_line]
    if not records:
        raise InputError(f"{path}: the file is empty.")
    header = records[0][1]
    while not header[-1]:
        header.pop()
    width = len(header)
    for line, row in records[1:]:
        if len(row) < width or any(row[width:]):
            hint = " Quote numbers with a decimal comma." if separator == "," and len(row) > width else ""
            raise InputError(f"{path}, line {line}: {len(row)} cells under a header of {width}.{hint}")
    body = [(line, row[:width]) for line, row in records[1:] if row[:width] != header]
    if body and fold(first := body[-1][1][0]).rstrip(":") in _TOTALS and sum(row[0] == first for _, row in body) == 1:
        raise InputError(f"{path}, line {body[-1][0]}: {first!r} looks like a row of totals. Delete it, or rename it.")
    return Table(Path(path), header, [row for _, row in body], [line for line, _ in body], separator, wanted)


def _rows(path: str | Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with its line."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Is a quotation mark left open?") from error


def _marks(cell: str) -> str:
    """The decimal marks under which a cell is a number: both for `12` and `1.234`, one for `1,5`, none for text."""
    plain = cell.translate(_GROUPING)
    return "".join(mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(plain))


def _first_sure_mark(cells: Iterable[str]) -> str | None:
    return next((marks for marks in map(_marks, dict.fromkeys(cells)) if len(marks) == 1), None)


def _parse(cell: str, mark: str) -> float:
    return float(re.sub(rf"[^\d{mark}eE+-]", "", cell.translate(_GROUPING)).replace(",", "."))
