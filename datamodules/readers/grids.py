"""Finds the table in a grid of cells, which may have a title above its header, blank rows or a repeated header."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from datamodules.readers.cells import Cells, as_text
from datamodules.readers.names import fold
from surefoot_base.errors import InputError

HEADER_WITHIN = 50
"""The header must be among this many first rows that are not blank."""

Row = tuple[int, Sequence[Any]]
"""A row that is not blank: its number in the file, and its cells."""

_TOTALS = ("total", "totals", "grand total", "sum")


class Grid(NamedTuple):
    """What a source of tables gives: a title and cells for each column, and a label for each row."""

    header: list[str]
    columns: Sequence[Cells]
    labels: Sequence[object]
    noun: str = "row"
    """What messages call a row."""
    separator: str = ""
    source_rows: Sequence[int] | None = None
    """The source's row that each row came from, if that is not the one in the same place."""


class Header(NamedTuple):
    """The row that is taken for the header."""

    names_found: int
    line: int
    width: int


def find_header(rows: Iterable[Row], wanted: set[str]) -> Header:
    """The first row that holds the most of the `wanted` folded names."""
    best = None
    for line, row in islice(rows, HEADER_WITHIN):
        found = len(wanted & {fold(as_text(cell)) for cell in row})
        if best is None or found > best.names_found:
            best = Header(found, line, len(row))
        if found == len(wanted):
            break
    return best or Header(0, 0, 0)


def cut_out(
    path: str | Path, rows: Iterable[Row], start: Header, noun: str, hint: str = ""
) -> tuple[list[str], list[Sequence[Any]], list[int]]:
    """The titles, the columns and the rows' numbers, from the header on. `hint` is advice for too long a row."""
    records = [record for record in rows if record[0] >= start.line]
    if not records:
        raise InputError(f"{path}: the file is empty.")
    header = list(map(as_text, records[0][1]))
    while not header[-1]:
        header.pop()
    width = len(header)
    lines, body = [], []
    for line, row in records[1:]:
        if len(row) != width:
            if len(row) < width or any(map(as_text, row[width:])):
                advice = hint if len(row) > width else ""
                raise InputError(f"{path}, {noun} {line}: {len(row)} cells under a header of {width}.{advice}")
            row = row[:width]
        if header[-1] not in str(row[-1]) or list(map(as_text, row)) != header:
            lines.append(line)
            body.append(row)
    cells = list(chain.from_iterable(body))
    columns: list[Sequence[Any]] = [cells[place::width] for place in range(width)]
    # A table may stand away from the left edge, behind empty columns.
    names = next((column for column in columns if any(map(as_text, column))), None)
    if names and fold(last := as_text(names[-1])).rstrip(":") in _TOTALS and names.count(names[-1]) == 1:
        raise InputError(f"{path}, {noun} {lines[-1]}: {last!r} looks like a row of totals. Delete it, or rename it.")
    return header, columns, lines
