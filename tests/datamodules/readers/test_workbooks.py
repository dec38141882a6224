from datetime import datetime

import openpyxl
import pytest

from datamodules.readers.table import read_table
from surefoot_base.errors import InputError


@pytest.fixture
def read(tmp_path):
    def table(**sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "t.xlsx")
        return read_table(tmp_path / "t.xlsx", ["when", "load"])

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


def test_a_second_sheet_with_the_columns_is_not_dropped_in_silence(read):
    with pytest.warns(UserWarning, match="only the sheet 'old' is read, though 'new'"):
        assert read(old=[["load"], [1]], new=[["load"], [2]]).text("load") == ["1"]


def test_totals_and_an_empty_workbook_are_refused(read):
    with pytest.raises(InputError, match="row 3: 'Total' looks like a row of totals"):
        read(data=[[None, "when", "load"], [None, "Mon", 1], [None, "Total", 1]])
    with pytest.raises(InputError, match="the file is empty"):
        read()
