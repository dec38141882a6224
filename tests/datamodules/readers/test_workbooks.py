import zipfile
from datetime import datetime

import openpyxl
import pytest

from datamodules.readers.table import Dialect, read_table
from surefoot_base.errors import InputError


@pytest.fixture
def read(tmp_path):
    def table(stated=(), edit=None, daily=False, **sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        if edit:
            edit(sheet)
        book.save(tmp_path / "t.xlsx")
        return read_table(tmp_path / "t.xlsx", ["when", "load"], Dialect(sheets=stated, daily=daily))

    return table


def test_the_table_is_found_among_sheets_titles_and_notes(read):
    rows = [
        [],
        [None, "Load by hour"],
        [None, "When", "Load"],
        [None, datetime(2024, 3, 1, 0, 59, 59, 998000), 1.234, None, "checked"],
        [None, None, None, None, "a note"],
        [None, "13/03/2024 02:00", "2,5"],
    ]
    table = read(notes=[["load"], ["is in MW"]], data=rows)
    assert table.numbers("load").tolist() == [1.234, 2.5] and table.place(1) == "row 6"
    assert table.times("when").tolist() == [datetime(2024, 3, 1, 1), datetime(2024, 3, 13, 2)]


def test_of_two_sheets_with_the_columns_the_task_says_which_to_read(read):
    sheets = {"old": [["when", "load"], ["Mon", 1]], "new": [["Load", "note", "When"], [2, "", "Tue"]]}
    with pytest.raises(InputError, match=r"'old' and 'new' both have .* `sheet: \[old, new\]`"):
        read(**sheets)
    with pytest.raises(InputError, match="no sheet 'nwe'"):
        read(["old", "nwe"], **sheets)
    assert read(["NEW"], **sheets).text("load") == ["2"]
    both = read(["old", "new"], **sheets)
    assert both.numbers("load").tolist() == [1, 2] and both.place(1) == "row 2 of the sheet 'new'"
    with pytest.raises(InputError, match="no sheet 'old'"):
        read(["old", "new"], new=sheets["new"])
    assert read(["old", "new"], daily=True, today=sheets["new"]).text("when") == ["Tue"]


def test_a_merged_cell_holds_for_all_its_rows(read):
    rows = [["A title"], ["when", "load"], ["Mon", 1], [None, 2], ["Tue", 3]]
    table = read(edit=lambda sheet: [sheet.merge_cells(cells) for cells in ("A1:B1", "A3:A4")], data=rows)
    assert table.text("when") == ["Mon", "Mon", "Tue"]


def test_opendocument_is_read_unless_its_rows_are_merged(tmp_path):
    def table(spanned):
        cell = '<table:table-cell office:value-type="string" table:number-rows-spanned="{}"><text:p>{}</text:p>'
        cells = [cell.format(rows, text) + "</table:table-cell>" for rows, text in [(1, "when"), (spanned, "Mon")]]
        rows = "".join(f"<table:table-row>{each}</table:table-row>" for each in cells)
        with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest/>")
            archive.writestr("content.xml", f'<table:table table:name="data">{rows}</table:table>')
        return read_table(tmp_path / "t.ods", ["when"])

    assert table(1).text("when") == ["Mon"]
    with pytest.raises(InputError, match="merged over rows"):
        table(2)


def test_a_formula_with_no_saved_value_is_named_where_it_matters(read):
    with pytest.raises(InputError, match="row 3, column 'load': the formula has no saved value"):
        read(data=[["when", "load"], ["Mon", 1], ["Tue", "=B2*2"]])
    assert read(data=[["when", "load", "twice"], ["Mon", 1, "=B2*2"]]).numbers("load").tolist() == [1]


@pytest.mark.parametrize("cell", ["XFD1048576", "A1000000", "XFD1", "Z900000"])
def test_a_note_in_a_far_cell_is_passed_over(read, cell):
    table = read(edit=lambda sheet: sheet.__setitem__(cell, "a note"), data=[["when", "load"], ["Mon", 1]])
    assert table.header == ["when", "load"] and table.text("when") == ["Mon"]


def test_a_sheet_that_is_spread_too_far_is_refused(read):
    def scatter(sheet):
        for step in range(1, 160):
            sheet.cell(900 * step, 90 * step, 1)

    with pytest.raises(InputError, match="past the limit"):
        read(edit=scatter, data=[["when", "load"]])


def test_totals_and_an_empty_workbook_are_refused(read):
    with pytest.raises(InputError, match="row 3: 'Total' looks like a row of totals"):
        read(data=[[None, "when", "load"], [None, "Mon", 1], [None, "Total", 1]])
    with pytest.raises(InputError, match="the file is empty"):
        read()
