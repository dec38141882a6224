from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.tsp_exact import published_optima
from datamodules.readers.instances import read_instances, read_tour
from datamodules.readers.tsplib import TRIANGLES
from surefoot_base.errors import InputError

BOX = """NAME : box
TYPE : TSP
DIMENSION : 4
EDGE_WEIGHT_TYPE : EUC_2D
NODE_COORD_SECTION
1 0 0
2 3 4
3 3 0
4 0 4
EOF
"""
TABLE = np.array([[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]])
ONE_WAY = "99 1 2 3\n1 99 4 5\n2 9 99 6\n3 5 6 99"


def explicit(layout, weights):
    return f"DIMENSION: 4\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {layout}\nEDGE_WEIGHT_SECTION\n{weights}\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tsplib") / "box.tsp"

    def run(text):
        path.write_bytes(text.encode())
        return read_instances(path)[0]

    return run


@pytest.mark.parametrize(
    "text",
    [
        BOX,
        BOX.lower(),
        BOX.replace(" : ", ":").replace("TSP", "TSP (a remark)"),
        BOX.replace("\n", " \r\n\r\n").replace(" ", "\t"),
        "\ufeffOur depots\n" + BOX.replace("EOF\n", ""),
        BOX.replace("2 3 4", " 2 3.0e+00 4.").replace("TYPE : TSP", "COMMENT : a\nCOMMENT : b: c"),
    ],
)
def test_spellings_give_one_instance(read, text):
    box = read(text)
    assert (box.name, box.ids, box.length(np.arange(4))) == ("box", [1, 2, 3, 4], 18)


@pytest.mark.parametrize("layout", ["FULL_MATRIX", *TRIANGLES])
def test_every_explicit_layout(read, layout):
    cells = [(row, column) if layout.endswith("ROW") else (column, row) for row, column in np.ndindex(4, 4)]
    side = {"FULL": (-1, 1), "UPPE": (1,), "LOWE": (-1,)}[layout[:4]] + (0,) * ("DIAG" in layout or "FULL" in layout)
    listed = [TABLE[row, column] for row, column in cells if np.sign(column - row) in side]
    assert np.array_equal(read(explicit(layout, " ".join(map(str, listed)))).distances(), TABLE)


def test_fixed_edges_use_the_files_ids(read):
    text = BOX.replace("4 0 4", "9 0 4").replace("EOF", "FIXED_EDGES_SECTION\n9 1\n-1")
    assert read(text).fixed_edges == [(3, 0)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOX.replace("EUC_2D", "XRAY1"), "line 4: EDGE_WEIGHT_TYPE 'XRAY1'"),
        (BOX.replace("TSP", "HCP"), "line 2: TYPE 'HCP'"),
        (BOX.replace(": 4", ": 5"), "line 3: DIMENSION is 5, but NODE_COORD_SECTION lists 4"),
        (BOX.replace(": 4", ": 3"), "line 3: DIMENSION is 3, but NODE_COORD_SECTION lists 4"),
        (BOX.replace(": 4", ": 99999999999"), "line 3: DIMENSION is 99999999999, but it must be from 1 to"),
        (BOX.replace("3 3 0", "3 nan 0"), "line 8: 'nan' is not a finite number"),
        (BOX.replace("3 3 0", "3 3"), "line 8: '3 3' has 1 coordinates"),
        (BOX.replace("3 3 0", "3 3,5 0"), "line 8: '3,5' is not a number"),
        (BOX.replace("3 3 0", "2 3 0"), "line 8: node 2 is listed a second time"),
        (BOX.replace("DIMENSION", "DIMENSON"), "line 3: 'DIMENSON'.*Did you mean 'DIMENSION'"),
        (BOX.replace("NODE_COORD_SECTION\n", ""), "line 5: '1 0 0' is outside any section"),
        (BOX.replace("EOF", "FIXED_EDGES_SECTION\n1 7\n-1"), "line 11: a fixed edge ends at node 7"),
        (BOX.replace("EOF", "FIXED_EDGES_SECTION\n1 2\n3\n-1"), "line 12: the fixed edge at node 3"),
        (BOX + BOX, "line 11: .* comes after EOF"),
        (explicit("UPPER_ROW", "1 2 3"), "line 1: DIMENSION is 4, so UPPER_ROW needs 6 weights"),
        ("TYPE: TSP\n" + explicit("FULL_MATRIX", ONE_WAY), "line 8: .* node 3 to node 2 is 9.*TYPE: ATSP"),
    ],
)
def test_faults_are_named_with_their_line(read, text, message):
    with pytest.raises(InputError, match=f"box.tsp, {message}"):
        read(text)


@given(
    st.sampled_from([BOX, explicit("UPPER_ROW", "1 2 3\n4 5\n6")]),
    st.integers(0, 30),
    st.text(max_size=4) | st.sampled_from(["-1", "0", "1e999", "EOF", "\n", "\nFIXED_EDGES_SECTION\n", "GEO"]),
)
def test_any_edit_gives_an_instance_or_a_clear_error(read, text, place, word):
    words = text.replace("\n", " \n ").split(" ")
    words[place % len(words)] = word
    with suppress(InputError):
        assert np.isfinite(read(" ".join(words)).distances()).all()


@pytest.mark.parametrize("top", ["", "TYPE: ATSP\n"])
def test_costs_by_direction_run_from_row_to_column(read, top):
    roads = read(top + explicit("FULL_MATRIX", ONE_WAY))
    assert [roads.length(np.array(tour)) for tour in ([0, 1, 2, 3], [0, 3, 2, 1])] == [14, 19]
    assert roads.directed and not roads.distances().diagonal().any()


def test_rounding_that_flattens_a_map_is_refused_and_exact_2d_does_not_round(read):
    small = BOX.replace("2 3 4", "2 .3 .4").replace("3 3 0", "3 .3 0").replace("4 0 4", "4 0 .4")
    with pytest.raises(InputError, match=r"line 4: EUC_2D rounds .* EXACT_2D"):
        read(small)
    assert read(small.replace("EUC_2D", "EXACT_2D")).length(np.arange(4)) == pytest.approx(1.8)


def test_tour_files(read, tmp_path):
    path = tmp_path / "box.tour"
    path.write_text("TYPE : TOUR\nTOUR_SECTION\n1 3\n2 4\n-1\nEOF\n")
    assert read_tour(path, read(BOX)).tolist() == [0, 2, 1, 3]
    path.write_text("TYPE : TOUR\nTOUR_SECTION\n1 3\n3 4\n-1\nEOF\n")
    with pytest.raises(InputError, match="line 4: the tour visits node 3 twice"):
        read_tour(path, read(BOX))


def test_every_public_tour_measures_its_optimum(public_data):
    folder, measured = public_data / "tsplib", 0
    for name, optimum in published_optima(folder).items():
        (instance,) = read_instances(folder / f"{name}.tsp")
        if (path := folder / f"{name}.opt.tour").exists():
            assert instance.length(read_tour(path, instance)) == optimum, name
            measured += 1
    assert measured == len(list(folder.glob("*.opt.tour"))) > 0
