from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from datamodules.readers.instances import read_instances
from datamodules.readers.problems import read_problems
from surefoot_base.errors import InputError

COSTS = [[0, 1.5, 2], [3, 0, 4], [5, 6, 0]]
NAMED = ",A,B,C\nA,0,1.5,2\nB,3,0,4\nC,5,6,0\n"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("costs")

    def save(text, name="costs.csv"):
        (folder / name).write_bytes(text.encode())
        return folder / name

    return save


@pytest.mark.parametrize("name", ["costs.csv", "costs.txt"])
@pytest.mark.parametrize(
    ("text", "ids"),
    [
        (NAMED, "ABC"),
        ("Minutes in 2025\r\n\r\nfrom;a;b;c\r\nA;-;1,5;2\r\nB;3;-;4\r\n;;;\r\nC;5;6;-\r\n", "ABC"),
        ("to,C,A,B\nA,2,,1.5\nB,4,3,\nC,,5,6\n", "ABC"),
        ("  A B C\nA 0 1.5 2\nB 3 0 4\nC 5 6 0\n", "ABC"),
        ("A,B,C\n0,1.5,2\n3,0,4\n5,6,0\n", "ABC"),
        ("A,0,1.5,2\nB,3,0,4\nC,5,6,0\n", "ABC"),
        (NAMED.replace("A", '"A\nHigh St"'), ["A\nHigh St", "B", "C"]),
        (NAMED.replace("B", 'B 5"'), ["A", 'B 5"', "C"]),
        (",x,y,z\nx,0,1.5,2\ny,3,0,4\nz,5,6,0\n", "xyz"),
        (",0,1,2\n0,0,1.5,2\n1,3,0,4\n2,5,6,0\n", [0, 1, 2]),
        ("id\t30\t10\t20\n30\t0\t1.5\t2\n10\t3\t0\t4\n20\t5\t6\t0\n", [30, 10, 20]),
        ("0 1.5 2\n3 0 4\n5 6 0\n", [1, 2, 3]),
        ("999,1.5,2\n3,999,4\n5,6,999\n", [1, 2, 3]),
    ],
)
def test_spellings_give_one_table(saved, text, ids, name):
    (table,) = read_instances(saved(text, name))
    assert list(table.ids) == list(ids) and table.distances().tolist() == COSTS


def test_a_square_of_numbers_is_a_table_only_with_a_zero_diagonal(saved):
    square = "{0} 1 2 3\n1 {0} 4 5\n2 4 {0} 6\n3 5 6 {0}\n"
    assert [len(each) for each in read_instances(saved(square.format(0), "a.txt"))] == [4]
    with pytest.warns(UserWarning, match="is read as 4 instances"):
        assert [len(each) for each in read_instances(saved(square.format(99), "a.txt"))] == [2] * 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NAMED.replace(",4", ","), "line 3, column 4: the empty cell is not a cost"),
        (NAMED.replace(",4", ",-1"), "line 3, column 4: '-1' is not a cost"),
        (NAMED.replace(",4", ",far"), "line 3: 'far' is not a finite number"),
        (NAMED.replace("\nB", "\nD"), "line 3: the stop 'D' has a row, but no column"),
        (NAMED.replace("C,5,6,0\n", ""), "2 rows, but 3 columns"),
    ],
)
def test_faults_are_named(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_instances(saved(text))


def test_listed_stops_are_matched_by_name_and_their_orders_add_up(saved):
    stops = saved("id,name,demand\n7,c,1\n8,B,2\n9,C,4\n", "stops.csv")
    with pytest.warns(UserWarning, match="line 4: 'C' is listed again"):
        (day,) = read_problems(stops, saved(NAMED), depot="A")
    assert (day.ids, day.start, day.demands.tolist()) == (["C", "B", "A"], 2, [5, 2, 0])
    assert day.distances().tolist() == np.flip(COSTS).tolist()
    with pytest.raises(InputError, match=r"line 3, column 'stop': there is no stop 'Z' in .*costs.csv"):
        read_problems(saved("stop\nA\nZ\n", "stops.csv"), saved(NAMED))


def test_a_table_without_names_follows_the_rows_of_the_list(saved):
    bare = saved("0,1.5,2\n3,0,4\n5,6,0\n")
    (day,) = read_problems(saved("name,x,y\nP,0,0\nQ,0,1\nR,1,1\n", "stops.csv"), bare)
    assert day.ids == ["P", "Q", "R"] and day.distances().tolist() == COSTS and day.points is not None
    with pytest.raises(InputError, match=r"lists 2 stops, but .* has 3 and no names"):
        read_problems(saved("name\nP\nQ\n", "stops.csv"), bare)


@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from(", ;"), st.lists(st.lists(st.sampled_from(["0", "1", "2", "A", "", "-"]), max_size=4), max_size=4)
)
def test_any_cells_give_an_instance_or_a_clear_error(saved, separator, rows):
    with suppress(InputError):
        assert np.isfinite(read_instances(saved("\n".join(map(separator.join, rows))))[0].distances()).all()
