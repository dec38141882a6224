import contextlib
import subprocess
import sys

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
        "```csv\nday,rain\nMon,1.5\nTue,-1200\n```\n",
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
        (b"PK\3\4\0\0", "the file is not text"),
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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("day", ["é", "Nîmes", "Größe", "Œuf \N{EN DASH} 5 €", "Ålesund"])
def test_a_tiny_file_is_read_in_each_encoding(read, encoding, day):
    assert read(f"day;rain\r\n{day};2,5\r\n".encode(encoding)) == ([day], [2.5])


def test_a_single_column_may_have_bare_decimal_commas(tmp_path):
    (tmp_path / "t.csv").write_text("rain\n1,5\n2\n")
    assert read_table(tmp_path / "t.csv", ["rain"]).numbers("rain").tolist() == [1.5, 2]


def test_small_values_have_no_thousands(tmp_path):
    (tmp_path / "t.csv").write_text("lat\tlon\n48.857\t2,352\n")
    table = read_table(tmp_path / "t.csv", ["lat", "lon"])
    assert [table.numbers(name, thousands=False)[0] for name in ("lat", "lon")] == [48.857, 2.352]


def test_rows_are_placed_by_their_line(tmp_path):
    (tmp_path / "t.csv").write_text("Title\nday,rain\n\nMon,1\n")
    table = read_table(tmp_path / "t.csv", ["day"])
    assert (table.lines, table.place(0), table.where(0)) == ([4], "line 4", f"{tmp_path / 't.csv'}, line 4")


def test_a_text_file_is_read_without_pandas(tmp_path):
    (tmp_path / "t.csv").write_text("day,rain\n2024-01-31,5%\n")
    program = (
        "import sys; from datamodules.readers.table import read_table; table = read_table(sys.argv[1], ['day']);"
        "print(table.times('day')[0], table.numbers('rain')[0], 'pandas' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "t.csv"], text=True)
    assert printed.split() == ["2024-01-31T00:00:00", "0.05", "False"]
