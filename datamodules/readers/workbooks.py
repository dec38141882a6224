"""Tables in Excel and OpenDocument workbooks."""

import io
import warnings
from datetime import datetime, timedelta
from pathlib import Path

from datamodules.readers.cells import MixedCells, as_text
from datamodules.readers.grids import Grid, Row, cut_out, find_header
from surefoot_base.errors import InputError
from surefoot_base.extras import import_extra
from surefoot_base.files import read_bytes

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_workbook(path: str | Path, wanted: set[str]) -> Grid:
    """The table of the first sheet whose header holds the most of the `wanted` folded names."""
    sheets = _sheets(path)
    if not sheets:
        raise InputError(f"{path}: the file is empty.")
    headers = {name: find_header(rows, wanted) for name, rows in sheets.items()}
    most = max(header.names_found for header in headers.values())
    chosen, *rivals = (name for name, header in headers.items() if header.names_found == most)
    if rivals and most:
        warnings.warn(f"{path}: only the sheet {chosen!r} is read, though {rivals[0]!r} has its columns.", stacklevel=2)
    start = headers[chosen]
    # A sheet's rows are all as wide as its widest, so a note beside the table is a column without a title.
    header, columns, numbers = cut_out(path, _under_titles(sheets[chosen], -start.minus_line), start, "row")
    return Grid(header, [MixedCells(list(map(_to_the_second, column))) for column in columns], numbers)


def _sheets(path: str | Path) -> dict[str, list[Row]]:
    """The visible sheets that hold anything. A formula gives the value that was saved with it."""
    calamine = import_extra("python_calamine", "excel", path)
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
        grids = {
            sheet.name: book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
            for sheet in book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible and sheet.typ == calamine.SheetTypeEnum.WorkSheet
        }
    except calamine.CalamineError as error:
        raise InputError(f"{path}: cannot be read as a workbook: {error}. Save it again, with no password.") from error
    sheets = {name: [row for row in enumerate(grid, 1) if any(map(as_text, row[1]))] for name, grid in grids.items()}
    return {name: rows for name, rows in sheets.items() if rows}


def _under_titles(rows: list[Row], header_line: int) -> list[Row]:
    width = max(place for place, title in enumerate(dict(rows)[header_line], 1) if as_text(title))
    return [(line, row[:width]) for line, row in rows if any(map(as_text, row[:width]))]


def _to_the_second(value: object) -> object:
    """A workbook holds time as a fraction of a day, so hours that were added up come out as 00:59:59.999."""
    if isinstance(value, datetime) and value.microsecond:
        return (value + timedelta(seconds=0.5)).replace(microsecond=0)
    return value
