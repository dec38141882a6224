import numpy as np
import pytest

from datamodules.tsp import TSPDataModule
from surefoot_base.errors import InputError

CORNERS = "NODE_COORD_SECTION\n3 100 140\n1 100 100\n2 130 140\n4 130 100\nEOF\n"
PROBLEM = "TYPE: TSP\nDIMENSION: 4\nEDGE_WEIGHT_TYPE: EUC_2D\n" + CORNERS
TABLE = "DIMENSION: 3\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: UPPER_ROW\nEDGE_WEIGHT_SECTION\n1 2 3\n"
TOUR = "TYPE: TOUR\nTOUR_SECTION\n1 3 2 4\n-1\n"


def folder_with(tmp_path, files):
    (folder := tmp_path / "tours").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def test_a_folder_of_tsplib_files_trains_with_tours_by_id(tmp_path):
    names = {"a.tsp": "a.tour", "b.tsp": "b.opt.tour", "C.TSP": "c.Tour"}
    folder = folder_with(tmp_path, dict.fromkeys(names, PROBLEM) | dict.fromkeys(names.values(), TOUR))
    data = TSPDataModule(None, file=str(folder), val_optima=0, test_optima=0)
    for name in ("train", "val", "test"):
        (points,), (tour,), _ = data.splits(name)[0].head(9)
        assert np.allclose(points[tour].diff(dim=0).abs(), [[0.75, 0], [0, 1], [0.75, 0]])


def test_one_tsplib_file_tests_against_its_own_tour(tmp_path):
    folder = folder_with(tmp_path, {"a.tsp": PROBLEM, "a.opt.tour": TOUR})
    batch = TSPDataModule(4, test_file=str(folder / "a.tsp")).splits("test")[0].head(1)
    assert batch.optima.tolist() == pytest.approx([3.5])


def test_tsplib_files_with_no_tours_are_solved_for_a_test(tmp_path):
    folder = folder_with(tmp_path, {"a.tsp": PROBLEM, "b.tsp": PROBLEM})
    assert TSPDataModule(4, test_file=str(folder)).splits("test")[0].optima == pytest.approx([3.5, 3.5])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"notes.txt": ""}, "holds no .tsp file"),
        ({"a.tsp": PROBLEM}, "no tour, a.opt.tour or a.tour"),
        ({"a.tsp": PROBLEM, "a.tour": TOUR, "a.opt.tour": TOUR}, "two tours"),
        ({"a.tsp": PROBLEM, "a.tour": TOUR.replace("4", "2")}, "a.tour.*node 2 twice"),
        ({"a.tsp": TABLE, "a.tour": TOUR}, "distances are a table"),
        ({"a.tsp": PROBLEM.replace("EOF", "FIXED_EDGES_SECTION\n1 2\n-1"), "a.tour": TOUR}, "fixed edges"),
    ],
)
def test_what_cannot_be_learned_from_is_named(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        TSPDataModule(None, file=str(folder_with(tmp_path, files))).setup("fit")
