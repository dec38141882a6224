"""Which column names the stops, and which stops look misplaced. A warning that a test does not expect fails it."""

import pytest

from datamodules.readers.problems import read_problems
from surefoot_base.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TOWN = ["48.10,11.50", "48.15,11.62", "48.19,11.55", "48.12,11.58", "48.17,11.51"]
COSTS = ",Inn,Shop,Mill\nInn,0,1,2\nShop,1,0,3\nMill,2,3,0\n"


@pytest.fixture
def read(tmp_path):
    def run(text, costs=None):
        (tmp_path / "stops.csv").write_text(text)
        (tmp_path / "costs.csv").write_text(costs or "")
        return read_problems(tmp_path / "stops.csv", costs and tmp_path / "costs.csv")[0]

    return run


def places(points, header="name,lat,lon"):
    return "\n".join([header, *(f"S{number},{point}" for number, point in enumerate(points))])


@pytest.mark.parametrize("title", ["Customer", "client", "Address", "Site ID", "stop_name", "StoreName", "Shop No."])
def test_usual_titles_name_the_stops(read, title):
    assert read(f"City,{title},x,y\nUlm,Inn,0,0\nUlm,Mill,1,1\n").ids == ["Inn", "Mill"]
    assert read(f"{title},kind\nShop,customer\nMill,store\n", COSTS).ids == ["Shop", "Mill"]
    assert read(f"{title}\nA\nB\n", "0,1\n1,0\n").ids == ["A", "B"]


def test_the_only_column_of_text_is_taken_with_a_warning(read):
    for costs in (None, COSTS):
        with pytest.warns(UserWarning, match="'Kunde' is taken for the stops' names"):
            assert read("Kunde,x,y,kg\nInn,0,0,5\nMill,1,1,7\n", costs).ids == ["Inn", "Mill"]


@pytest.mark.parametrize(
    "text", ["a,b,x,y\nA,B,0,0\nC,D,1,1", "kind,x,y\nbar,0,0\nbar,1,1", "customer,x,y\n,0,0\nInn,1,1"]
)
def test_text_that_cannot_name_the_stops_is_not_dropped_in_silence(read, text):
    with pytest.warns(UserWarning, match="numbered from 1, and not named by"):
        assert read(text).ids == [1, 2]


@pytest.mark.parametrize("text", ["Inn\nShop\nMill\n", "Shop\nInn\nMill\n"])
def test_a_list_without_a_header_does_not_lose_its_first_stop(read, text):
    with pytest.raises(InputError, match="a column must name the stops"):
        read(text, COSTS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (places([*TOWN, "0,0"]), "line 7: the stop 'S5' is at latitude and longitude 0, 0"),
        (places(["0,0", TOWN[0], "0,0"]), r"line 2: the stop 'S0' is at .* Likewise 'S2' \(.*line 4\)"),
        (places([*TOWN, "11.5,48.1"]), "line 7: the stop 'S5' is far from the others, 5,296 km"),
        (places(["52.5,13.4", *TOWN, "-48.1,11.5"]), "line 2: the stop 'S0' is far .* Likewise 'S6'"),
        (places([*TOWN, "0,0"], "name,x,y"), "line 7: the stop 'S5' is far"),
        ("\n".join([*TOWN, "0,0"]), "line 6: the stop 6 is far"),
    ],
)
def test_a_misplaced_stop_is_named(read, text, message):
    with pytest.warns(UserWarning, match=message):
        read(text)


@pytest.mark.parametrize(
    "points",
    [
        ["51.5,-0.1", "48.9,2.4", "52.5,13.4", "41.9,12.5", "40.7,-74", "35.7,139.7", "-33.9,151.2"],
        [*TOWN, "48.8,11.4"],
        [*TOWN, "52.50,13.40", "52.52,13.35", "52.47,13.44"],
        ["-16.8,179.95", "-16.7,179.99", "-16.8,-179.97", "-16.9,-179.9"],
    ],
    ids=["world tour", "depot out of town", "two towns", "date line"],
)
def test_sound_places_get_no_warning(read, points):
    assert len(read(places(points))) == len(points)
