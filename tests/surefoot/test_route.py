import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from datamodules.readers.instances import read_instances, read_tour
from datamodules.readers.lines import parse_line
from datamodules.readers.problems import read_problems
from surefoot.cli import main
from surefoot.routing import find_routes, find_tours

CHECKPOINT = Path(__file__).parents[1] / "fixtures" / "v1" / "tsp.ckpt"
METHODS = ["auto", "nn", "ni", "fi", "sa", "ils", "exact", "model", "shipped"]
BOX = "NAME: box\nDIMENSION: 4\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n10 0 0\n20 3 4\n30 3 0\n40 0 4\n"
TABLE = "DIMENSION: 4\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: UPPER_ROW\nEDGE_WEIGHT_SECTION\n5 3 4 4 3 5\n"
ONE_WAY = ",Yard,Inn,Mill,=Quay\nYard,0,1,7,9\nInn,9,0,2,7\nMill,7,9,0,3\n=Quay,4,7,9,0\n"
FIXED = BOX + "FIXED_EDGES_SECTION\n10 20\n-1\n"

pytestmark = pytest.mark.filterwarnings("ignore:The model learned on")


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def words(text, method, *options, name="in.txt", output="out.json"):
        Path(name).write_text(text, encoding="utf-8")
        model = ["--ckpt_path", str(CHECKPOINT)] if method == "model" else []
        method = "model" if method == "shipped" else method
        return ["route", "--input", name, "--output", output, "--method", method, *model, *options]

    return words


def routed(words):
    main(words)
    return json.loads(Path("out.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("method", METHODS)
def test_one_two_three_and_repeated_nodes_in_one_file(command, method):
    tours = routed(command("0 0 3 4 3 0\n5 5\n0 0 3 4\n1 1 1 1 1 1 1 1 1 1\n0 0 0 1 1 0\n", method))
    assert [tour["name"] for tour in tours] == ["1", "2", "3", "4", "5"]
    assert [tour["length"] for tour in tours] == [12, 0, 10, 0, pytest.approx(2 + 2**0.5)]
    assert [sorted(tour["tour"]) for tour in tours] == [[1, 2, 3], [1], [1, 2], [1, 2, 3, 4, 5], [1, 2, 3]]


@pytest.mark.parametrize("method", ["auto", "ni", "fi", "sa", "exact"])
def test_repeated_corners_cost_nothing(command, method):
    assert routed(command("0 0 3 4 3 0 0 4 " * 2, method))[0]["length"] == 14


@pytest.mark.parametrize("method", METHODS[:-2])
@pytest.mark.parametrize(("text", "ids"), [(BOX, [10, 30, 20, 40]), (TABLE, [1, 3, 2, 4])])
def test_tsplib_in_its_own_ids_and_units(command, capsys, method, text, ids):
    (tour,) = routed(command(text, method))
    assert tour["length"] == 14 and tour["tour"] in (ids, ids[:1] + ids[:0:-1])
    assert "length 14," in capsys.readouterr().out


def test_written_tours_read_back(command):
    main(command(BOX, "exact", output="out.tour"))
    (box,) = read_instances("in.txt")
    assert box.length(read_tour("out.tour", box)) == 14
    main(command("0.1 0 3 4 3 0 0 4", "nn", output="out.txt"))
    points, tour = parse_line(Path("out.txt").read_text(), "here")
    assert points[0, 0] == 0.1 and tour.tolist() == [0, 2, 1, 3]


def test_names_stay_text_in_the_tour_and_the_plot(command):
    names = ["Zürich", r"$\nothing$", "<b>=1+1"]
    text = "name,lat,lon\n" + "".join(f"{name},47,{8 + number}\n" for number, name in enumerate(names))
    (tour,) = routed(command(text, "nn", "--plot", "map.svg", name="in.csv"))
    assert tour["tour"] == names and tour["length"] == pytest.approx(303.3, abs=0.1)
    assert "<b>" not in Path("map.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize("model", ["model", "shipped"])
def test_the_model_gives_the_same_tour_in_any_units(command, model):
    points = np.random.default_rng(0).random((8, 2)) * (1, 0.6)
    text = "\n".join(" ".join(map(str, moved.ravel())) for moved in (points * 3, points * 3000 + 5e6))
    small, large = routed(command(text, model, "--candidates=1", "--polish=false"))
    assert small["tour"] == large["tour"] and large["length"] == pytest.approx(1000 * small["length"])


def test_the_model_warns_of_another_size(command):
    with pytest.warns(UserWarning, match="learned on 8 nodes, so its tours of 4"):
        main(command(BOX, "model"))


@pytest.mark.parametrize("method", ["auto", "exact"])
def test_fixed_edges_are_honoured(command, method):
    assert routed(command(FIXED, method))[0]["length"] == 16


@pytest.mark.parametrize(
    ("text", "method", "options", "message"),
    [
        (FIXED, "fi", [], "FIXED_EDGES_SECTION"),
        (FIXED, "model", [], "FIXED_EDGES_SECTION"),
        (TABLE, "model", [], "the model needs coordinates. Use --method auto"),
        (TABLE, "fi", ["--plot", "p.png"], "no coordinates to draw"),
        (ONE_WAY, "fi", [], "costs that differ by direction"),
        (BOX, "nn", ["--open", "true"], "does not return to its start"),
        (BOX, "nn", ["--time_limit", "1"], "--time_limit goes with"),
        (BOX, "auto", ["--time_limit", "0"], "time_limit must be a positive"),
        (BOX, "auto", ["--depot", "11"], "--depot: there is no stop '11' in box"),
        (BOX, "auto", ["--end", "20", "--open", "true"], "Give one of them"),
        (BOX, "auto", ["--end", "20", "--output", "out.tour"], "only closed tours"),
        (BOX, "auto", ["--capacity", "5"], "goes with --vehicles"),
        (BOX, "auto", ["--vehicles", "2", "--capacity", "5"], "needs a `demand` column"),
        (BOX, "exact", ["--vehicles", "2"], "does not go with --vehicles"),
        (BOX, "auto", ["--familiarity", "1"], "goes with --date"),
        (BOX, "shipped", ["--device", "cuda:99"], "The device 'cuda:99' cannot run the model"),
        (BOX, "fi", ["--candidates", "0"], "candidates must be from 1"),
        pytest.param("0 0 " * 2001, "model", [], "2001 nodes, and --method model takes up to 2000", id="too-many"),
        (BOX, "fi", ["--ckpt_path", "m.ckpt"], "goes with --method model"),
        (BOX, "model", ["--ckpt_path", "in.txt"], "not a Surefoot checkpoint"),
        (BOX, "fi", ["--output", "out.xlsx"], "'.xlsx'"),
        (BOX, "fi", ["--output", "out.txt"], "distance rule"),
        ("0 0\n", "fi", ["--output", "in.txt"], "would be overwritten"),
        ("0 0 1 1\n1 1 2 2\n", "fi", ["--output", "out.tour"], "holds one tour"),
        ("0 0\n1 nan\n", "fi", [], "in.txt, line 2: 'nan'"),
        pytest.param("0 0 " * 501, "exact", [], "501 nodes, and --method exact takes up to 500", id="too-large"),
    ],
)
def test_refusals_leave_the_output_alone(command, refusal, text, method, options, message):
    Path("out.json").write_text("precious")
    assert message in refusal(*command(text, method, *options))
    assert Path("out.json").read_text() == "precious"


def test_the_default_never_imports_torch(command):
    script = "import sys; from surefoot.cli import main; main(sys.argv[1:]); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, *command(BOX, "auto")[:5], "--plot", "p.png"], check=True)
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("method", ["nn", "fi", "model", "shipped"])
def test_more_candidates_and_polish_each_help(command, method):
    text = "\n".join(" ".join(map(str, row)) for row in np.random.default_rng(0).random((8, 120)))
    one, many, polished = (
        np.array(
            [tour["length"] for tour in routed(command(text, method, f"--candidates={count}", f"--polish={polish}"))]
        )
        for count, polish in ((1, "false"), (16, "false"), (16, "true"))
    )
    assert (polished <= many + 1e-9).all() and (many <= one + 1e-9).all() and polished.sum() < many.sum() < one.sum()


def test_the_default_is_auto_unless_a_model_is_given(command, capsys):
    words = command(" ".join(map(str, 1000 * np.random.default_rng(1).random(100))), "exact")
    (best,), (found,) = routed(words), routed(words[:5])
    assert found["length"] == pytest.approx(best["length"])
    said = capsys.readouterr().out
    assert "by auto" in said and "%" not in said
    routed([*words[:5], "--polish=true", "--candidates=2"])
    assert "by auto" in capsys.readouterr().out
    (instance,) = read_instances("in.txt")
    assert np.array_equal(find_tours([instance])[0] + 1, found["tour"])
    routed([*words[:5], f"--ckpt_path={CHECKPOINT}", "--candidates=1"])
    assert "by model" in capsys.readouterr().out


@pytest.mark.parametrize("method", ["auto", "ils", "exact"])
@pytest.mark.parametrize(
    ("options", "tour", "length"),
    [
        ([], "Yard Inn Mill =Quay", 10),
        (["--depot", "mill", "--end", "Mill"], "Mill =Quay Yard Inn", 10),
        (["--depot", "Inn", "--open", "true"], "Inn Mill =Quay Yard", 9),
        (["--end", "Inn"], "Yard Mill =Quay Inn", 17),
    ],
)
def test_starts_and_ends_on_one_way_roads(command, method, options, tour, length):
    assert routed(command(ONE_WAY, method, *options)) == [{"name": "in", "length": length, "tour": tour.split()}]


def test_a_row_for_each_visit(command):
    main(command(ONE_WAY, "auto", output="out.csv"))
    rows = "route,position,stop,leg,total 1,1,Yard,0,0 1,2,Inn,1,1 1,3,Mill,2,3 1,4,'=Quay,3,6 1,5,Yard,4,10"
    assert Path("out.csv").read_text(encoding="utf-8").split() == rows.split()


def test_listed_stops_take_their_costs_from_a_matrix_and_share_vehicles(command):
    Path("roads.csv").write_text(ONE_WAY)
    words = command("stop,demand\nmill,2\nInn,2\n", "auto", "--matrix=roads.csv", "--depot=Yard", name="in.csv")
    with pytest.warns(UserWarning, match="`demand` column limits nothing"):
        assert routed(words) == [{"name": "in", "length": 10, "tour": ["Yard", "Inn", "Mill"]}]
    (plan,) = routed([*words, "--vehicles=3", "--capacity=3"])
    assert plan == {"name": "in", "length": 24, "routes": [["Yard", "Mill"], ["Yard", "Inn"]]}


def test_the_functions_on_instances_give_positions(tmp_path):
    (tmp_path / "roads.csv").write_text(ONE_WAY)
    (tmp_path / "in.csv").write_text("stop,demand\nMill,2\nInn,2\n")
    (day,) = read_problems(tmp_path / "in.csv", tmp_path / "roads.csv", depot="Yard")
    routes = [*find_tours([day]), *find_routes(day, vehicles=3, capacity=3)]
    names = [[day.ids[stop] for stop in route] for route in routes]
    assert names == [["Yard", "Inn", "Mill"], ["Yard", "Mill"], ["Yard", "Inn"]]


@pytest.mark.parametrize("titles", ["x,y", "lat,lon"])
def test_a_first_stop_with_no_coordinates_is_not_dropped(command, refusal, titles):
    words = command(f"name,{titles}\nA,,\nB,1,1\nC,2,1\nD,2,3\n", "auto", name="in.csv")
    assert "line 2" in refusal(*words)


def test_a_customer_is_not_taken_for_the_depot(command, refusal):
    words = command("name,x,y,demand\nA,0,0,2\nB,1,1,2\n", "auto", "--vehicles=1", "--capacity=2")
    assert "'A' is the depot, but has a demand of 2" in refusal(*words)


def test_an_unfinished_proof_is_not_called_optimal(command, capsys):
    words = command(" ".join(map(str, np.random.default_rng(1).random(160))), "exact", "--time_limit=1e-6")
    with pytest.warns(UserWarning, match="the proof did not end"):
        assert sorted(routed(words)[0]["tour"]) == list(range(1, 81))
    assert "optimal" not in capsys.readouterr().out
