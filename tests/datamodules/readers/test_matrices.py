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


@pytest.mark.parametrize("diagonal", [0, 9999])
def test_a_square_of_numbers_with_one_value_on_its_diagonal_is_a_table(saved, diagonal):
    square = "{0} 1 2 3\n1 {0} 4 5\n2 4 {0} 6\n3 5 6 {0}\n"
    (table,) = read_instances(saved(square.format(diagonal), "a.txt"))
    assert table.distances()[1].tolist() == [1, 0, 4, 5]


@pytest.mark.parametrize(
    "text",
    [
        ",A,B,C\nA,0,1,2\nB,0,0,4\nC,0,0,0\n",
        ",A,B,C\nA,,1,2\nB,,,4\nC,,,\n",
        "km,A,B,C\nA\nB,1\nC,2,4\n",
        "0,,\n1,0,\n2,4,0\n",
        "from,to,km\nA,B,1\nA,C,2\nB,C,4\n",
    ],
)
def test_one_triangle_holds_for_both_directions(saved, text):
    assert read_instances(saved(text))[0].distances().tolist() == [[0, 1, 2], [1, 0, 4], [2, 4, 0]]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("from,to,cost", "{a},{b},{cost}"),
        ("Road times\nDestinationID;fid;OriginID;entry_cost;total_cost", "{b};7;{a};1;{cost}"),
        ("von,nach,Minuten", "{a},{b},{cost}"),
        ("", "{a}\t{b}\t{cost}"),
    ],
)
@pytest.mark.parametrize("names", ["ABC", [4, 5, 6]])
def test_a_row_for_each_pair(saved, header, row, names):
    rows = [row.format(a=names[a], b=names[b], cost=COSTS[a][b]) for a in range(3) for b in range(3) if a != b]
    (table,) = read_instances(saved("\n".join([header, *rows])))
    assert list(table.ids) == list(names) and table.distances().tolist() == COSTS


@pytest.mark.parametrize(
    ("code", "closed"), [(9999, True), (2**31, True), (100_000, True), (999, False), (4000, False)]
)
def test_a_code_far_above_all_costs_means_no_road(saved, code, closed):
    (table,) = read_instances(saved(f"0,400,{code}\n420,0,700\n{code},650,0\n"))
    assert table.no_road == (code if closed else np.inf)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NAMED.replace(",4", ","), "line 3, column 4: the empty cell is not a cost"),
        (NAMED.replace(",4", ",-1"), "line 3, column 4: '-1' is not a cost"),
        (NAMED.replace(",4", ",far"), "line 3: 'far' is not a finite number"),
        (NAMED.replace("\nB", "\nD"), "line 3: the stop 'D' has a row, but no column"),
        (NAMED.replace("C,5,6,0\n", ""), "2 rows, but 3 columns"),
        (",A,B,C\nA,0,0,0\nB,0,0,0\nC,0,0,0\n", "every cost is 0"),
        (",A,B,C\nA,,,\nB,,,\nC,,,\n", "line 2, column 3: the empty cell"),
        (",A,B,C,All\nA,0,1,2,3\nB,3,0,4,7\nC,5,6,0,11\nAll,8,7,6,21\n", "'All', look like totals"),
        ("0,1,2,3,4\n1,0,2,3,4\n1,2,0,3,4\n1,2,3,0,4\n0,0,0,0,0\n", "every cost from 5 is 0"),
        ("from,to,cost\nA,B,1\nB,A,1\nA,C,2\nC,A,2\nB,C,3\n", "no row from 'C' to 'B'"),
        ("from,to,cost\nA,B,1\nB,A,1\nA,B,2\n", "line 2: the pair from 'A' to 'B' comes again"),
        ("from,to,km,minutes\nA,B,1,2\nA,A,0,0\nB,A,1,2\n", "may be in 'km' or 'minutes'"),
    ],
)
def test_faults_are_named(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_instances(saved(text))


def test_listed_stops_are_matched_by_name_and_their_orders_add_up(saved):
    stops = saved("id,name,demand\n7,c,1\n8,B,2\n9,C,4\n", "stops.csv")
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
