import pickle
import sys
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from datamodules.readers.table import read_table
from surefoot_base.errors import InputError

CSV = """day,store,rain,open,holiday,town,discount,sales
2024-03-30,2,0.125,True,False,Nîmes,5%,"1,200"
2024-03-31,,1.5,False,,Graz,12.5%,950
2024-04-01,17,,True,True,,0%,3
"""


@pytest.mark.parametrize("kind", ["plain", "nullable", "arrow", "category", "object", "indexed", ".parquet", ".xlsx"])
def test_a_frame_reads_as_its_csv_does(tmp_path, kind):
    (tmp_path / "t.csv").write_text(CSV, encoding="utf-8")
    frame = pd.read_csv(tmp_path / "t.csv", parse_dates=["day"])
    names = list(frame)
    if kind.startswith("."):
        source = tmp_path / f"t{kind}"
        frame.to_parquet(source) if kind == ".parquet" else frame.assign(sales=[1200, 950, 3]).to_excel(source)
    elif kind in ("nullable", "arrow"):
        source = frame.convert_dtypes(dtype_backend="pyarrow" if kind == "arrow" else "numpy_nullable")
    else:
        source = (
            {"plain": frame, "indexed": frame.set_index(["day", "store"])}[kind]
            if kind[0] in "pi"
            else frame.astype(kind)
        )
    table, written = pickle.loads(pickle.dumps(read_table(source, names))), read_table(tmp_path / "t.csv", names)
    for name in names[:-1]:
        assert table.text(name) == written.text(name) and table.numeric_share(name) == written.numeric_share(name)
    for name in ["store", "rain", "open", "holiday", "discount", "sales"]:
        np.testing.assert_array_equal(table.numbers(name, True), written.numbers(name, True))
    np.testing.assert_array_equal(table.times("day"), written.times("day"))


def test_values_stay_exact_and_no_row_is_dropped():
    frame = pd.DataFrame(
        {
            "name": ["name", None, "Total"],
            7: np.array([0.1, np.nan, 1.234], np.float32),
            "mixed": [Decimal("1.234"), pd.NA, "2,5"],
            "id": pd.array([2**60 + 1, None, 3], "Int64"),
        }
    )
    table = read_table(frame, ["name"])
    assert table.text("name") == ["name", "", "Total"] and table.text("id") == [str(2**60 + 1), "", "3"]
    assert table.text("7") == ["0.1", "", "1.234"]
    np.testing.assert_array_equal(table.numbers("7", True), frame[7])
    np.testing.assert_array_equal(table.numbers("mixed", True), [1.234, np.nan, 2.5])
    table.numbers("7", True)[0] = 5
    assert table.numbers("7", True)[0] == frame[7][0] == np.float32(0.1)


def test_times_are_those_on_the_wall():
    hours = pd.date_range("2024-10-27 01:00", periods=3, freq="h", tz="Europe/Berlin", name="when")
    frame = pd.DataFrame(
        {"day": [date(2024, 1, 2)] * 3, "month": pd.Period("2024-05"), "kept": hours.astype(object)}, hours
    )
    table = read_table(frame, [])
    assert [time.hour for time in table.times("when").tolist()] == [1, 2, 2]
    assert (table.times("kept") == table.times("when")).all()
    assert table.times("day")[0] == np.datetime64("2024-01-02") and table.times("month")[0] == np.datetime64("2024-05")


def test_faults_are_named_by_the_index():
    frame = pd.DataFrame({"a": [1, np.inf], "b": [1, np.nan], "when": pd.to_datetime(["2024-01-01", None])}, ["x", "y"])
    table = read_table(frame, [])
    for read, message in [
        (lambda: table.numbers("a", True), "the DataFrame, row y, column 'a': 'inf' is not a finite number"),
        (lambda: table.numbers("b"), "row y, column 'b': the empty cell"),
        (lambda: table.times("when"), "row y, column 'when': the empty cell"),
        (lambda: table.text("date"), "An index counts as a column only if it has a name"),
        (lambda: read_table(frame.iloc[0], []), "not a Series"),
    ]:
        with pytest.raises(InputError, match=message):
            read()


@pytest.mark.parametrize(("name", "module"), [("t.xlsx", "python_calamine"), ("t.parquet", "pyarrow")])
def test_a_lacking_or_damaged_file_and_a_lacking_extra_are_named(tmp_path, monkeypatch, name, module):
    with pytest.raises(InputError, match="No such file"):
        read_table(tmp_path / name, [])
    (tmp_path / name).write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="cannot be read as"):
        read_table(tmp_path / name, [])
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=f"pip install {module.replace('_', '-')}"):
        read_table(tmp_path / name, [])


@pytest.mark.parametrize("kind", ["polars", "arrow", "pandas", "parquet"])
def test_long_identifiers_and_other_libraries_types_are_read_exactly(tmp_path, kind):
    frame = pl.DataFrame(
        {
            "id": [2**60 + 1, None, 2**60 + 2],
            "name": ["a", None, "b"],
            "kind": pl.Series(["x", "y", "x"], dtype=pl.Categorical),
            "day": [date(2024, 1, 2)] * 3,
            "sold": [1.5, None, float("nan")],
        }
    )
    frame.write_parquet(tmp_path / "t.parquet")
    arrow = pa.table(frame)
    sources = {"polars": frame, "arrow": arrow, "pandas": arrow.to_pandas(types_mapper=pd.ArrowDtype)}
    table = read_table(sources.get(kind, tmp_path / "t.parquet"), [])
    assert table.identifiers("id")[0] == [str(2**60 + 1), "", str(2**60 + 2)]
    assert table.text("name") == ["a", "", "b"] and table.text("kind") == ["x", "y", "x"]
    assert (table.times("day") == np.datetime64("2024-01-02")).all()
    np.testing.assert_array_equal(table.numbers("sold", True), [1.5, np.nan, np.nan])


@pytest.mark.parametrize("cells", [[2**60 + 1, None], ["1.15292E+18", "7"], ["1.15292E+18", 7]])
def test_identifiers_that_have_lost_digits_are_refused(cells):
    with pytest.raises(InputError, match=r"row 0, column 'id': .* has lost its last digits"):
        read_table(pd.DataFrame({"id": cells}), []).identifiers("id")
