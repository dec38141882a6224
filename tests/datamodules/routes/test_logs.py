import numpy as np
import pytest

from datamodules.routes.features import FEATURES, leg_features, recall
from datamodules.routes.reading import read_log
from datamodules.routes.task import read_routing_task
from solvers.fleet.vehicles import Fleet
from surefoot_base.errors import InputError

STOPS = "name,x,y\nA,0,1\nYard,0,0\nB,1,1\nC,2,0\n"
LEGS = "date,from,to\n" + "".join(f"2025-01-13,{leg}\n" for leg in ["Yard,B", "B,A", "A,Yard", "Yard,C", "C,Yard"])


@pytest.fixture
def read(tmp_path):
    def run(task="depot: Yard\n", **tables):
        for key, text in ({"stops": STOPS} | tables).items():
            (tmp_path / f"{key}.csv").write_text(text)
            task += f"{key}: {key}.csv\n"
        (tmp_path / "task.yaml").write_text(task)
        return read_log(read_routing_task(tmp_path / "task.yaml"))

    return run


def named(log, day):
    return {"".join(log.places.ids[stop][0] for stop in leg) for leg in day.legs}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text",
    [
        LEGS,
        "Date;Route;Stop\n13.01.2025;1;b\n13.01.2025;2;C\n13.01.2025;1;A\n",
        "date,route,stop\n" + "".join(f"2025-01-13 08:00,v,{stop}\n" for stop in ["Yard", "B", "A", "Yard", "C"]),
        "date,route,position,stop\n2025-01-13,1,2,A\n2025-01-13,1,1,B\n2025-01-13,2,1,C\n",
        "date,route,stop\n2025-01-13 10:30,1,A\n2025-01-13 09:00,1,B\n2025-01-13 09:10,2,C\n",
        "date,van,Arrival time,stop\n2025-01-13,1,1:05 PM,A\n2025-01-13,2,9:10,C\n2025-01-13,1,9:00,B\n",
    ],
)
def test_each_form_of_log_gives_one_day(read, text):
    log = read(log=text)
    (day,) = log.days
    assert named(log, day) == {"YB", "BA", "AY", "YC", "CY"} and day.fleet == Fleet(2)
    assert (str(day.date), log.job(day).instance.ids) == ("2025-01-13", ["Yard", "A", "B", "C"])


def test_an_order_under_an_unknown_name_is_refused(read):
    with pytest.raises(InputError, match=r"'Ankunft' puts a route's stops in another order.*call it `time`"):
        read(log="date,route,Ankunft,stop\n2025-01-13,1,10:00,A\n2025-01-13,1,09:00,B\n")
    with pytest.raises(InputError, match=r"'Stop No' puts a route's stops in another order.*call it `position`"):
        read(log="date,route,Stop No,stop\n2025-01-13,1,2,A\n2025-01-13,1,1,B\n2025-01-13,2,1,C\n")


def test_a_fleet_without_a_capacity_for_the_demands_is_warned_of(read):
    orders = "date,stop,demand\n" + "".join(f"2025-01-13,{stop},5\n" for stop in "ABC")
    with pytest.warns(UserWarning, match="has no `capacity`. The demands limit nothing"):
        read(log=LEGS, orders=orders, fleet="date,vehicles,load\n2025-01-13,2,10\n")


def test_a_dirty_log_gets_one_warning_for_each_kind_of_fault(read):
    dirt = "".join(f"2025-01-13,{leg}\n" for leg in ["B,A", "B,B", "B,Nowhere", "B,C"])
    orders = "date,stop,demand\n2025-01-13,A,5\n2025-01-13,A,1\n2025-01-13,B,\n"
    with pytest.warns(UserWarning) as caught:
        log = read(log=LEGS + dirt, orders=orders, fleet="date,vehicles,capacity\n2025-01-13,1,4\n")
    expected = [
        "line 9, column 'to': there is no stop 'Nowhere'",
        "line 7: the leg is repeated that day, and there is 1 more",
        "line 4: the demand is missing",
        "'B' has 1 in and 2 out",
        "'C' has no order",
        "the orders do not fit in 1 vehicles of 4",
    ]
    assert all(words in str(warning.message) for words, warning in zip(expected, caught, strict=True))
    assert named(log, log.days[0]) == {"YB", "BA", "AY", "YC", "CY", "BC"} and log.days[0].demands.tolist() == [0, 6, 0]


@pytest.mark.parametrize(
    ("task", "log", "message"),
    [
        ("", LEGS, "needs `depot`"),
        ("depot: Yart\n", LEGS, "no stop 'Yart'.*Did you mean 'Yard'"),
        ("depot: Yard\nordres: o.csv\n", LEGS, "Did you mean 'orders'"),
        ("depot: Yard\n", "date,from,to\n", "has no leg"),
        ("depot: Yard\n", "date,from\n2025-01-13,A\n", "no column 'to'"),
    ],
)
def test_faults_of_the_task_are_named(read, task, log, message):
    with pytest.raises(InputError, match=message):
        read(task, log=log)


def test_the_past_skips_stops_that_the_day_lacks_and_never_holds_the_day_itself(read):
    log = read(log=LEGS + "2025-01-20,Yard,A\n2025-01-20,A,C\n2025-01-20,C,Yard\n")
    first, second = map(log.job, log.days)
    past = recall(log, second)
    assert past.ages.tolist() == [7]
    assert past.legs.toarray().reshape(3, 3).tolist() == [[0, 0, 1], [1, 0, 0], [1, 0, 0]]
    assert past.shortcuts.toarray().reshape(3, 3).tolist() == [[0, 1, 1], [1, 0, 0], [1, 0, 0]]
    features = leg_features(log, first)
    assert features.shape == (4, 4, FEATURES) and np.isfinite(features).all() and not features[..., 12:].any()
