"""Tables in Excel and OpenDocument workbooks."""

import io
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from datamodules.readers.cells import MixedCells, as_text
from datamodules.readers.grids import Grid, Header, Row, cut_out, find_header
from datamodules.readers.names import fold
from datamodules.readers.worksheets import UNSAVED, prepared, require_room
from surefoot_base.errors import InputError, suggestion
from surefoot_base.extras import import_extra
from surefoot_base.files import read_bytes

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class _Sheet(NamedTuple):
    rows: list[Row]
    merged: list[tuple[tuple[int, int], tuple[int, int]]]
    """The first and the last cell of each merged range, as a row and a column that count from 0."""


def read_workbook(
    path: str | Path, wanted: set[str], sheets: Sequence[str] = (), daily: bool = False, blank_rows: bool = False
) -> Grid:
    """The table on the named `sheets`, or else on the one whose header holds the most of the `wanted` folded names.

    A `daily` workbook, of rows to decide or to take in, need not have the sheets of the history's. The `blank_rows`
    between others are kept only if asked.
    """
    found = _sheets(path, {fold(name) for name in sheets})
    if not found:
        raise InputError(f"{path}: the file is empty.")
    headers = {name: find_header(sheet.rows, wanted) for name, sheet in found.items()}
    chosen = _chosen(path, headers, sheets, daily)
    grids = {name: _table(path, found[name], headers[name], wanted, blank_rows) for name in chosen}
    return next(iter(grids.values())) if len(grids) == 1 else _stacked(path, grids, wanted)


def _chosen(path: str | Path, headers: dict[str, Header], stated: Sequence[str], daily: bool) -> list[str]:
    most = max(header.names_found for header in headers.values())
    likely = [name for name, header in headers.items() if header.names_found == most]
    spelt = {fold(name): name for name in headers}
    lacking = [name for name in stated if fold(name) not in spelt]
    if stated and not lacking:
        return list(dict.fromkeys(spelt[fold(name)] for name in stated))
    if (daily or not lacking) and (len(likely) == 1 or not most):
        return likely[:1]
    if lacking:
        raise InputError(f"{path}: `sheet`: there is no sheet {lacking[0]!r}.{suggestion(lacking[0], headers)}")
    raise InputError(
        f"{path}: the sheets {likely[0]!r} and {likely[1]!r} both have the columns. Say in the task which to read, as "
        f"in `sheet: {likely[0]}` or `sheet: [{', '.join(likely)}]`, or keep only one."
    )


def _table(path: str | Path, sheet: _Sheet, start: Header, wanted: set[str], blank_rows: bool) -> Grid:
    # A sheet's rows are all as wide as its widest, so a note beside the table is a column without a title.
    width = max(place for place, title in enumerate(dict(sheet.rows)[start.line], 1) if as_text(title))
    rows = {line: list(row[:width]) for line, row in sheet.rows if any(map(as_text, row[:width]))}
    last_line = max(rows)
    for (top, left), (bottom, right) in sheet.merged:
        if top + 1 > start.line and top + 1 in rows and left < width:
            for line, column in product(range(top + 1, min(bottom + 1, last_line) + 1), range(left, width)):
                if line in rows and column <= right:
                    rows[line][column] = rows[top + 1][left]
    if blank_rows:
        rows = {line: rows.get(line, [""] * width) for line in range(start.line, last_line + 1)}
    header, columns, lines = cut_out(path, rows.items(), start, "row")
    for title, cells in zip(header, columns, strict=True):
        if UNSAVED in cells and (fold(title) in wanted or not wanted):
            raise InputError(
                f"{path}, row {lines[cells.index(UNSAVED)]}, column {title!r}: the formula has no saved value. Open "
                "the workbook in a spreadsheet program and save it, or write values in place of the formulas."
            )
    return Grid(header, [MixedCells(list(map(_to_the_second, column))) for column in columns], lines)


def _stacked(path: str | Path, grids: dict[str, Grid], wanted: set[str]) -> Grid:
    """The rows of several sheets, under the titles that all of them have."""
    columns = {name: dict(zip(map(fold, grid.header), grid.columns, strict=True)) for name, grid in grids.items()}
    titles = {fold(title): title for grid in grids.values() for title in grid.header}
    for name, title in product(grids, sorted(wanted & set(titles))):
        if (count := list(map(fold, grids[name].header)).count(title)) != 1:
            raise InputError(f"{path}: the sheet {name!r} has {count or 'no'} columns called {titles[title]!r}.")
    shared = [title for title in titles if all(title in sheet for sheet in columns.values())]
    return Grid(
        [titles[title] for title in shared],
        [MixedCells([value for sheet in columns.values() for value in sheet[title].values]) for title in shared],
        [f"{line} of the sheet {name!r}" for name, grid in grids.items() for line in grid.labels],
    )


def _sheets(path: str | Path, named: set[str]) -> dict[str, _Sheet]:
    """The sheets that hold anything, and are visible or named. A formula gives the value that was saved with it."""
    calamine = import_extra("python_calamine", "excel", path)
    gives_merges = Path(path).suffix.lower() != ".ods"
    sheets = {}
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(prepared(path, read_bytes(path))))
        for about in book.sheets_metadata:
            shown = about.visible == calamine.SheetVisibleEnum.Visible or fold(about.name) in named
            if shown and about.typ == calamine.SheetTypeEnum.WorkSheet:
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=gives_merges)
                require_room(path, *(sheet.end or (0, 0)))
                rows = enumerate(sheet.to_python(skip_empty_area=False), 1)
                filled = [row for row in rows if any(map(as_text, row[1]))]
                sheets[about.name] = _Sheet(filled, sheet.merged_cell_ranges if gives_merges else [])
    except calamine.CalamineError as error:
        raise InputError(f"{path}: cannot be read as a workbook: {error}. Save it again, with no password.") from error
    return {name: sheet for name, sheet in sheets.items() if sheet.rows}


def _to_the_second(value: Any) -> object:
    """A workbook holds time as a fraction of a day, so hours that were added up come out as 00:59:59.999."""
    if isinstance(value, datetime) and value.microsecond:
        return (value + timedelta(seconds=0.5)).replace(microsecond=0)
    return value
