"""Tables in text files, with any usual separator."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from datamodules.readers.cells import Cells
from datamodules.readers.grids import Grid, Row, cut_out, find_header, is_total
from surefoot_base.errors import InputError
from surefoot_base.files import read_text

SEPARATORS = ",;\t|"


def read_delimited(path: str | Path, wanted: set[str]) -> Grid:
    """The separator is the one under which the header holds the most of the `wanted` folded names."""
    text = read_text(path)
    if text.startswith("```"):  # As pasted from a chat or a README.
        text = text.rstrip().removesuffix("```")
    candidates = [separator for separator in SEPARATORS if separator == "," or separator in text]
    headers = {separator: find_header(split_rows(path, text, separator), wanted) for separator in candidates}
    separator = max(headers, key=headers.__getitem__)
    start = headers[separator]
    if regular := _regular(text, separator, -start.minus_line):
        return regular
    rows = list(split_rows(path, text, separator))
    if start.width == 1 and any(any(row[1:]) for line, row in rows if line > -start.minus_line):
        # A single column shows no separator, and a spreadsheet that would use semicolons leaves decimal commas bare.
        separator = ";"
        rows = list(split_rows(path, text, separator))
    hint = " Quote numbers with a decimal comma." if separator == "," else ""
    header, columns, lines = cut_out(path, rows, start, "line", hint)
    return Grid(header, list(map(Cells, columns)), lines, "line", separator)


def _regular(text: str, separator: str, header_line: int) -> Grid | None:
    """The quick way, for a file as programs write it: no quotes, and below the header only whole rows of data."""
    lines = text.rstrip("\n").split("\n")[header_line - 1 :]
    if '"' in text or len(lines) < 2 or len({line.count(separator) for line in lines}) > 1:
        return None
    header = [title.strip() for title in lines[0].split(separator)]
    cells = separator.join(lines[1:]).split(separator)
    columns = [Cells(cells[place :: len(header)]) for place in range(len(header))]
    first = columns[0].text
    if not header[-1] or not all(first) or header[0] in first or is_total(first[-1]):
        return None
    return Grid(header, columns, range(header_line + 1, header_line + len(lines)), "line", separator)


def split_rows(path: str | Path, text: str, separator: str) -> Iterator[Row]:
    """The rows that are not blank, each with the number of its last line."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            if row and (row[0].strip() or any(map(str.strip, row))):
                yield reader.line_num, tuple(row)  # The garbage collector soon leaves a tuple of text alone.
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Is a quotation mark left open?") from error
