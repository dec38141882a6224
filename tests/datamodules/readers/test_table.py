import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from datamodules.readers.table import read_table
from solvers import InputError


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "t.csv"

    def numbers(text):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        table = read_table(path, ["day", "rain"])
        return table.text("day"), table.numbers("rain").tolist()

    return numbers


@pytest.mark.parametrize(
    "text",
    [
        "day,rain\nMon,1.5\nTue,-1200\n",
        "\ufeffDay;RAIN\r\nMon;1,5\r\n;\r\n\r\nTue;-1.200\r\n",
        "Weather, by day\n\n rain \t day \t\n 1.5 \t Mon \t\n\N{MINUS SIGN}1 200\tTue\t",
        'day,rain\nMon,"1,5"\nday,rain\nTue,-1200\n',
        'sep=,\nday,rain\nMon,15e-1\nTue,"-1,200.0"\n'.replace("15e-1", "1.5"),
    ],
)
def test_spellings_give_one_table(read, text):
    assert read(text) == (["Mon", "Tue"], [1.5, -1200])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("day;rain\nMon;1.200\n", "line 2, column 'rain': '1.200' may have a decimal mark or a thousands separator"),
        ("day\train\nMon\t1.200\nTue\t950\n", "'1.200' may have a decimal mark"),
        ("day;rain;month\nMon;1.200;03.2025\n", "'1.200' may have a decimal mark"),
        ("day;rain\nMon;1,5\nTue;2.5\n", "line 3, column 'rain': '2.5' mixes decimal marks"),
        ("day,rain\nMon,1,5\n", "line 2: 3 cells under a header of 2. Quote numbers"),
        ("day,rain\n\nMon,wet\n", "line 3, column 'rain': 'wet' is not a finite number"),
        ("day,rain\nMon,1e999\n", "'1e999' is not a finite number"),
        ("day,rian\nMon,1\n", "no column 'rain'. Did you mean 'rian'"),
        ("day,rain,Rain\nMon,1,2\n", "2 columns are called 'rain'"),
        ("day,rain\nMär,1\n".encode("latin-1"), "line 2: the file is not UTF-8"),
        ("day,rain\nMon,1\nTotal,1\n", "line 3: 'Total' looks like a row of totals"),
        ("\n", "the file is empty"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@given(st.text('dayrin,;\t"\n 01.-e', max_size=40), st.booleans())
def test_any_text_gives_a_table_or_a_clear_error(read, text, header):
    with contextlib.suppress(InputError):
        days, rain = read("day,rain\n" * header + text)
        assert len(days) == len(rain)
