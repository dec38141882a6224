"""Which column names the stops, and which stops look misplaced. A warning that a test does not expect fails it."""

import numpy as np
import pytest

from datamodules.readers.problems import read_problems
from datamodules.readers.stops import Reading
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
        (places([*TOWN, "0,0"], "name,x,y"), "line 7: the stop 'S5' is at 0, 0, far"),
        ("\n".join([*TOWN, "0,0"]), "line 6: the stop 6 is at 0, 0"),
    ],
)
def test_a_misplaced_stop_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_stop_in_another_town_is_visited_with_a_warning(read):
    with pytest.warns(UserWarning, match="line 7: the stop 'S5' is far from the others, 50. km"):
        assert len(read(places([*TOWN, "52.5,13.4"]))) == 6


@pytest.mark.parametrize("costs", [None, COSTS])
def test_two_dates_are_not_planned_as_one_day(read, tmp_path, costs):
    text = "date,name,x,y\n,Inn,0,0\n2025-05-05,Shop,1,1\n2025-05-06,Mill,2,2\n"
    with pytest.raises(InputError, match=r"stops of 2 dates.*--date"):
        read(text, costs)
    reading = Reading(day=np.datetime64("2025-05-06"))
    (day,) = read_problems(tmp_path / "stops.csv", costs and tmp_path / "costs.csv", reading=reading)
    assert day.ids == ["Inn", "Mill"]


@pytest.mark.parametrize(
    ("titles", "cells"),
    [
        ("earliest,latest,service", "08:30,14:00,10"),
        ("Window Start,Window End,Service time (s)", "8:30:00,14:00:00,600"),
        ("tw_open,tw_close,duration", "8:30 AM,2 pm,0:10"),
        ("ReadyTime,DueDate,service_minutes", "510,840,10"),
        ("from,to,dwell", "8h30,14h00,10 min"),
        ("earliest (h),latest (h),service", "8.5,14,10"),
        ("earliest,latest,service", "2025-05-05 08:30,2025-05-05T14:00:00,10"),
        ("slot,service,note", "08:30 - 14:00,10,ring"),
    ],
)
@pytest.mark.parametrize("costs", [None, COSTS])
def test_windows_as_people_write_them(read, titles, cells, costs):
    times = read(f"name,x,y,{titles}\nInn,0,0,,,\nMill,1,1,{cells}\n", costs).times
    assert np.array(times).T.tolist() == [[-np.inf, np.inf, 0], [510, 840, 10]]


@pytest.mark.parametrize(
    ("titles", "cells", "message"),
    [
        ("ab,bis", "08:30,14:00", "the column 'ab' has times such as '08:30'"),
        ("earliest,latest", "22:00,02:00", "line 2: the window closes at '02:00', before it opens"),
        ("earliest,latest", "8,14:00", "column 'earliest': '8' is not a time of day"),
        ("earliest,latest", "08:00,noon", "column 'latest': 'noon'"),
        ("latest,service", "50,-5", "column 'service': '-5' is not between 0"),
        ("start,open,end", "08:00,09:00,10:00", "both 'start' and 'open'"),
    ],
)
def test_doubtful_windows_are_refused(read, titles, cells, message):
    with pytest.raises(InputError, match=message):
        read(f"name,x,y,{titles}\nInn,0,0,{cells}\n")


def test_columns_that_only_sound_like_times_are_left_alone(read):
    assert read("name,x,y,open,service,created\nInn,0,0,1,express,2025-05-01 10:12\n").times is None


def test_a_stop_that_is_listed_twice_with_windows_is_visited_twice(read):
    with pytest.warns(UserWarning, match="'Mill' is repeated"):
        day = read("name,latest\nInn,\nMill,10\nMill,90\n", COSTS)
    assert day.ids == ["Inn", "Mill", "Mill (2)"] and day.times.latest.tolist() == [np.inf, 10, 90]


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
