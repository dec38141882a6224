"""Tables in text files, with any usual separator."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from datamodules.readers.cells import Cells
from datamodules.readers.grids import Grid, Header, Row, cut_out, find_header
from surefoot_base.errors import InputError
from surefoot_base.files import read_text
from surefoot_base.garbage import uncollected

SEPARATORS = "\t;|,"
"""The comma is last, since a line that has one of the others may have decimal commas too."""


@uncollected()
def read_delimited(path: str | Path, wanted: set[str], blank_rows: bool = False) -> Grid:
    """The table whose header holds the most of the `wanted` folded names. It keeps `blank_rows` only if asked."""
    text = read_text(path)
    if text.startswith("```"):  # As pasted from a chat or a README.
        text = text.rstrip().removesuffix("```")
    separator = find_separator(path, text, wanted)
    rows = list(split_rows(path, text, separator))
    start = find_header(rows, wanted)
    if start.width == 1 and any(any(row[1:]) for line, row in rows if line > start.line):
        # A single column shows no separator, and a spreadsheet that would use semicolons leaves decimal commas bare.
        separator = ";"
        rows = list(split_rows(path, text, separator))
    if blank_rows:
        rows = sorted([*rows, *_blank_rows(text, separator, start, rows)])
    hint = " Quote numbers with a decimal comma." if separator == "," else ""
    header, columns, lines = cut_out(path, rows, start, "line", hint)
    return Grid(header, list(map(Cells, columns)), lines, "line", separator)


def _blank_rows(text: str, separator: str, start: Header, rows: list[Row]) -> Iterator[Row]:
    """The rows under the header that have all their cells, and nothing in them. In one column, that is an empty line.

    After the last of the other `rows` they are litter, but for the `""` that is written for one empty cell.
    """
    lines = {line for line, _ in rows}
    last, reader = max(lines, default=0), csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    written = text.split("\n")
    # Some programs put an empty line after every row, the header and the last too.
    spaced = not any(written[start.line :: 2]) and written[last : last + 2] == ["", ""]
    for row in reader:
        line, cells = reader.line_num, row or [""] * (not spaced)
        counts = start.line < line and (line < last or written[line - 1] == '""')
        if counts and line not in lines and len(cells) == start.width:
            yield line, cells


def find_separator(path: str | Path, text: str, wanted: set[str]) -> str:
    """The one under which a header holds the most `wanted` names. Of equals, the last line's, or else the comma."""
    last_line = text.rstrip("\n").rpartition("\n")[2]
    shown = [separator for separator in SEPARATORS if separator in last_line]
    candidates = dict.fromkeys([*shown, ",", *(separator for separator in SEPARATORS if separator in text)])
    return max(candidates, key=lambda separator: find_header(split_rows(path, text, separator), wanted).names_found)


def split_rows(path: str | Path, text: str, separator: str) -> Iterator[Row]:
    """The rows that are not blank, each with the number of its last line."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            if row and (row[0].strip() or any(map(str.strip, row))):
                yield reader.line_num, row
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Is a quotation mark left open?") from error
