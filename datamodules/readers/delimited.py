"""Tables in text files, with any usual separator."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from datamodules.readers.cells import Cells
from datamodules.readers.grids import Grid, Row, cut_out, find_header
from surefoot_base.errors import InputError
from surefoot_base.files import read_text

SEPARATORS = ",;\t|"


def read_delimited(path: str | Path, wanted: set[str]) -> Grid:
    """The separator is the one under which the header holds the most of the `wanted` folded names."""
    text = read_text(path)
    candidates = [separator for separator in SEPARATORS if separator == "," or separator in text]
    headers = {separator: find_header(_rows(path, text, separator), wanted) for separator in candidates}
    separator = max(headers, key=headers.__getitem__)
    start = headers[separator]
    rows = list(_rows(path, text, separator))
    if start.width == 1 and any(any(row[1:]) for line, row in rows if line > -start.minus_line):
        # A single column shows no separator, and a spreadsheet that would use semicolons leaves decimal commas bare.
        separator = ";"
        rows = list(_rows(path, text, separator))
    hint = " Quote numbers with a decimal comma." if separator == "," else ""
    header, columns, lines = cut_out(path, rows, start, "line", hint)
    return Grid(header, list(map(Cells, columns)), lines, "line", separator)


def _rows(path: str | Path, text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield reader.line_num, row
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Is a quotation mark left open?") from error
