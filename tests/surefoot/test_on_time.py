"""Plans with windows, shifts, mixed fleets and delays. They are checked here by code that shares none of the source."""

import json
from itertools import pairwise, permutations, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import vrplib
from hypothesis import given, settings
from hypothesis import strategies as st

from solvers.effort import Effort
from surefoot import InputError, route
from surefoot.cli import main

VRP = """NAME : small
COMMENT : made in GEOFF's shed
TYPE : VRPTW
DIMENSION : 4
VEHICLES : 3
CAPACITY : 5
SERVICE_TIME : 2
EDGE_WEIGHT_TYPE : EUC_2D
NODE_COORD_SECTION
1 0 0
2 10 0
3 10 10
4 0 10
DEMAND_SECTION
1 0
2 3
3 2
4 4
TIME_WINDOW_SECTION
1 0 100
2 30 40
3 0 15
4 0 100
DEPOT_SECTION
1
-1
EOF
"""


@pytest.fixture(autouse=True)
def brief(monkeypatch, tmp_path):
    monkeypatch.setattr("solvers.fleet.planning.MOST_ITERATIONS", 300)
    monkeypatch.chdir(tmp_path)


def drive(stops, times, van, order, slowness=None):
    """Drive one closed route. Returns its arrivals, and whether each is on time and the load fits."""
    clock = max(stops["earliest"][0], van.get("earliest", 0))
    back_by = min(stops["latest"][0], van.get("latest", np.inf), clock + van.get("max_duration", np.inf))
    load = sum(stops["demand"][stop] for stop in order)
    arrivals, fine = [clock], [load <= van["capacity"]]
    for leg, (a, b) in enumerate(pairwise([0, *order, 0])):
        clock = clock + times[a][b] * (1 if slowness is None else slowness[leg])
        load += stops["pickup"][b] - stops["demand"][b]
        arrivals.append(clock)
        fine.append((clock <= (stops["latest"][b] if b else back_by) + 1e-6) & (load <= van["capacity"]))
        clock = np.maximum(clock, stops["earliest"][b]) + stops["service"][b]
    return arrivals, fine


def checked_cost(visits, stops, times, vans):
    """The cost of a table of visits, which must be feasible and tell its own times truly. Stops are numbers from 0."""
    cost, used = 0, dict.fromkeys(vans, 0)
    for _, rows in visits.groupby("route"):
        kind = rows.vehicle.iloc[0] if len(vans) > 1 else next(iter(vans))
        order = rows.stop.tolist()
        arrivals, fine = drive(stops, times, vans[kind], order[1:-1])
        assert order[0] == order[-1] == 0 and all(fine) and rows.arrival.tolist() == pytest.approx(arrivals)
        waits = [max(stops["earliest"][stop] - time, 0) for stop, time in zip(order, arrivals, strict=True)]
        assert rows.wait.tolist() == pytest.approx(waits, abs=1e-6)
        used[kind] += 1
        cost += sum(times[a][b] for a, b in pairwise(order)) + vans[kind].get("fixed_cost", 0)
    assert all(used[kind] <= vans[kind]["vehicles"] for kind in vans) and visits.stop[visits.stop > 0].is_unique
    return cost


def random_day(seed, count, width):
    rng = np.random.default_rng(seed)
    points = rng.uniform(0, 30, (count + 1, 2))
    times = (np.linalg.norm(points[:, None] - points, axis=2) * rng.uniform(1, 1.2, (count + 1,) * 2)).round(1)
    opens = rng.integers(0, 25 * min(count, 6), count + 1)
    stops = pd.DataFrame({"stop": range(count + 1), "earliest": opens, "latest": opens + width})
    stops[["demand", "pickup", "service"]] = rng.integers(0, 6, (count + 1, 3))
    stops.loc[0] = 0, 0, 400, 0, 0, 0
    return stops, times


@settings(max_examples=20)
@given(st.integers(0, 9999))
def test_a_mixed_fleet_serves_the_most_stops_at_the_least_cost(seed):
    stops, times = random_day(seed, 4, 20)
    vans = {
        "bike": {"vehicles": 1, "capacity": 6, "earliest": 30, "max_duration": 80.5, "fixed_cost": 0},
        "van": {"vehicles": 1, "capacity": 9, "earliest": 0, "max_duration": 120, "fixed_cost": 12.5},
    }
    plain, options = stops.to_dict("list"), []
    for order, cut, end in product(permutations(range(1, 5)), range(5), range(5)):
        parts = [(van, part) for van, part in zip(vans.values(), (order[:cut], order[cut:end]), strict=True) if part]
        if cut <= end and all(all(drive(plain, times, *part)[1]) for part in parts):
            costs = [van["fixed_cost"] + sum(times[leg] for leg in pairwise([0, *part, 0])) for van, part in parts]
            options.append((4 - end, sum(costs)))
    fleet = pd.DataFrame(vans).T.rename_axis("name")
    plan = route(stops, times, fleet=fleet, drop=True)
    assert (len(plan.dropped), checked_cost(plan.visits, plain, times, vans)) == pytest.approx(min(options))
    assert sorted({0, *plan.visits.stop, *plan.dropped}) == list(range(5))
    if plan.dropped:
        with pytest.raises(InputError, match=r": [1-4] (has|closes|keeps|cannot|finds)|add up to"):
            route(stops, times, fleet=fleet)


@pytest.mark.parametrize(("name", "best"), [("RC208", 776.1), ("X-n101-k25", 27591)])
def test_public_instances_get_feasible_plans(public_data, name, best):
    path = public_data / "vans" / f"{name}.vrp"
    file, plan = vrplib.read_instance(path), route(path)
    count, lines = file["dimension"], np.linalg.norm(file["node_coord"][:, None] - file["node_coord"], axis=2)
    windows = file.get("time_window", np.tile([0, np.inf], (count, 1)))
    times = np.floor(10 * lines + 1e-9) / 10 if "time_window" in file else lines.round()
    stops = {"earliest": windows[:, 0], "latest": windows[:, 1], "demand": file["demand"], "pickup": np.zeros(count)}
    stops["service"] = np.full(count, file.get("service_time", 0))
    orders = [[stop - 1 for stop in stops_of_route[1:]] for stops_of_route in plan.routes]
    assert sorted(stop for order in orders for stop in order) == list(range(1, count))
    assert all(all(drive(stops, times, file, order)[1]) for order in orders)
    assert len(orders) <= file.get("vehicles", count)
    assert best <= plan.length == pytest.approx(sum(times[leg] for each in orders for leg in pairwise([0, *each, 0])))


def delay_log(seed, days=60, legs=40):
    rng = np.random.default_rng(seed)
    ratios = rng.lognormal(0, 0.15, (days, 1)) * rng.lognormal(0, 0.3, (days, legs))
    dates = pd.date_range("2025-01-01", periods=days).repeat(legs)
    return pd.DataFrame({"date": dates, "planned": 600, "actual": 600 * ratios.ravel()}), ratios


@pytest.mark.parametrize("risk", [0.03, 0.15])
def test_no_stop_is_late_more_often_than_the_risk(risk):
    (stops, times), (log, ratios) = random_day(1, 14, 70), delay_log(0)
    rng, van = np.random.default_rng(1), {"vehicles": 8, "capacity": 40}
    slowness = ratios[rng.integers(60, size=20_000), rng.integers(40, size=(15, 20_000))]

    def late(plan):
        checked_cost(plan.visits, stops, times, {"van": van})
        return np.array(
            [1 - np.mean(fine) for each in plan.routes for fine in drive(stops, times, van, each[1:], slowness)[1]]
        )

    safe, tight = route(stops, times, **van, delays=log, risk=risk), route(stops, times, **van)
    assert late(safe).max() <= risk < late(tight).max() and safe.visits.late_chance.max() <= risk
    assert safe.visits.late_chance.to_numpy() == pytest.approx(late(safe), abs=0.012)
    assert tight.length < safe.length < 1.4 * tight.length


def test_what_a_days_legs_share_does_not_average_out():
    """One day in five is slow throughout. Were the legs independent, nine of them would hardly ever all be slow."""
    log = pd.DataFrame({"date": pd.date_range("2025-01-01", periods=200).repeat(3), "planned": 10})
    log["actual"] = np.tile([10, 10, 10, 10, 20], 40).repeat(3)
    stops = pd.DataFrame({"x": range(10), "y": 0, "latest": [*[99] * 9, 14]})
    assert route(stops, open=True, delays=log, risk=0.3).visits.late_chance.iloc[-1] == pytest.approx(0.2, abs=0.02)
    with pytest.raises(InputError, match=r"10 makes a vehicle late on \d\d\.\d% of days even on its own"):
        route(stops, open=True, delays=log, risk=0.1)
    plan = route(stops, open=True, delays=log, risk=0.1, drop=True)
    assert plan.dropped == [10] and len(plan.visits) == 9


@pytest.mark.parametrize(("unit", "hour"), [("minutes", 60), ("seconds", 3600), ("hours", 1)])
def test_times_of_day_in_any_unit(capsys, unit, hour):
    Path("day.csv").write_text(
        "stop,x,y,opens,closes,service_minutes\nYard,0,0,08:00,17:00,\nInn,15,0,10:00,10:30,6\n=Mill,30,0,,9:00,30\n"
    )
    main(["route", "--input=day.csv", "--speed=30", f"--unit={unit}", "--output=plan.csv", "--plot=plan.svg"])
    visits = pd.read_csv("plan.csv")
    assert visits.columns.tolist() == ["route", "position", "stop", "leg", "total", "vehicle", "arrival", "wait"]
    assert [time[:5] for time in visits.arrival] == ["08:00", "09:00", "10:00", "10:36"]
    assert visits.stop[1] == "'=Mill" and f"length {2 * hour} {unit}" in capsys.readouterr().out
    assert "Window" in Path("plan.svg").read_text(encoding="utf-8")


def test_a_leg_is_never_rounded_into_its_window():
    stops = pd.DataFrame({"name": ["Yard", "Inn"], "x": [0, 10.00001], "y": 0, "latest": [99, 10]})
    with pytest.raises(InputError, match=r"'Inn' closes at 10, but no vehicle can be there before 10\.00001"):
        route(stops)
    assert route(stops.assign(x=[0, 10])).length == 20


@pytest.mark.parametrize("latest", [[22, 99, 99, 99], [99, 99, 99, 21]])
def test_the_end_keeps_its_window_and_its_service_the_shift(latest):
    stops = pd.DataFrame({"name": list("YABZ"), "x": [0, 5, -5, 1], "y": 0, "latest": latest, "service": 1})
    assert route(stops, end="Z").routes == [list("YBAZ")]
    assert len(route(stops.assign(latest=stops.latest - 0.01), end="Z", drop=True).dropped) == 1


def test_dropped_stops_are_listed(capsys):
    Path("day.csv").write_text(
        "name,x,y,demand,latest\nYard,0,0,0,\nInn,9,0,1,5\nMill,1,0,3,\nShop,2,0,1,\nPub,3,0,2,\n"
    )
    main(["route", "--input=day.csv", "--vehicles=1", "--capacity=3", "--drop=true", "--output=plan.json"])
    assert json.loads(Path("plan.json").read_text())[0]["dropped"] == ["Inn", "Mill"]
    assert "Left out: 'Mill' finds no vehicle with room left." in capsys.readouterr().out


@pytest.mark.parametrize("options", [{}, {"method": "exact"}, {"vehicles": 2}])
def test_a_closed_road_is_never_driven(options):
    roads = pd.DataFrame(
        [[0, 900, 1, 9999], [900, 0, 3000, 3000], [3000, 3000, 0, 3000], [9999, 3000, 3000, 0]], [*"YABC"], [*"YABC"]
    )
    assert route(roads, **options).length == 6901
    roads.loc[["A", "B"], "C"] = 9999
    with pytest.raises(InputError, match="'C' has no road that leads to it, since a cost of 9999"):
        route(roads, **options)
    assert route(roads, drop=True).dropped == ["C"]


def test_a_vrplib_file_brings_its_fleet():
    Path("day.vrp").write_text(VRP)
    plan = route("day.vrp")
    assert plan.routes == [[1, 3, 2], [1, 4]] and plan.length == pytest.approx(54.1)
    assert route("day.vrp", vehicles=1, capacity=9).routes == [[1, 3, 2, 4]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("DIMENSION : 4", "DIMENSION : 5", "10 values are needed, not 8"),
        ("DIMENSION : 4", "DIMENSION : 50000", "past the limit"),
        ("2 3\n3 2", "3 2\n2 3", "line 16: node 2 should come here"),
        ("2 10 0", "2 10 nan", "NODE_COORD_SECTION: nan is not between"),
        ("1\n-1", "1\n2\n-1", "Several depots"),
        ("DEMAND_SECTION", "PRIZE_SECTION", "'PRIZE' is not supported"),
        ("2 30 40", "2 30", "the same count of numbers"),
    ],
)
def test_faults_of_a_vrplib_file_are_named(old, new, message):
    Path("day.vrp").write_text(VRP.replace(old, new))
    with pytest.raises(InputError, match=message):
        route("day.vrp")


@pytest.mark.parametrize(
    ("options", "table", "message"),
    [
        ([], "", "Give --speed"),
        (["--speed=0"], "", "speed must be"),
        (["--speed=30", "--unit=days"], "", "unit must be"),
        (["--speed=30", "--method=exact"], "", "does not go with"),
        (["--speed=30", "--risk=0.1"], "", "--risk goes with --delays"),
        (["--speed=1"], "", "'Inn' closes at 09:00, but no vehicle can be there before 13:00"),
        (["--speed=30", "--fleet=t.csv"], "name,vehicles,latest\nvan,1,08:15\n", "out until 08:20, but the shift ends"),
        (["--speed=30", "--fleet=t.csv"], "name,vehicles,capcity\nvan,1,5\n", "Did you mean 'capacity'"),
        (["--speed=30", "--fleet=t.csv"], "name,vehicles\nvan,1.5\n", "line 2, column 'vehicles'"),
        (["--speed=30", "--fleet=t.csv"], "date,vehicles\n2025-01-01,1\n2025-01-02,2\n", "the fleets of 2 dates"),
        (["--speed=30", "--fleet=t.csv", "--vehicles=2"], "name,vehicles\nvan,1\n", "neither --vehicles"),
        (["--speed=30", "--fleet=t.csv", "--output=new/../t.csv"], "name,vehicles\nvan,1\n", "would be overwritten"),
        (["--speed=30", "--delays=t.csv", "--output=t.csv"], "date,planned,actual\n", "would be overwritten"),
        (["--speed=30", "--delays=t.csv"], "date,planned,actual\n2025-01-01,5,6\n", "has legs of 1 day"),
        (["--speed=30", "--delays=t.csv"], "date,planned,actual\n2025-01-01,5,300\n2025-01-02,5,310\n", "one unit"),
        (["--speed=30", "--delays=t.csv"], "date,planned,actual\n2025-01-01,5,-3\n", "line 2, column 'actual'"),
        (["--speed=30", "--delays=t.csv"], "date,planned,actual\n2025-01-01,5,5\n2025-01-02,5,6\n", "at least 20"),
    ],
)
def test_refusals(refusal, options, table, message):
    Path("day.csv").write_text("name,x,y,earliest,latest\nYard,0,0,08:00,17:00\nInn,3,4,08:00,09:00\n")
    Path("t.csv").write_text(table)
    assert message in refusal("route", "--input=day.csv", "--output=plan.csv", *options)
    assert Path("t.csv").read_text() == table and not Path("plan.csv").exists()


def test_all_stages_of_a_search_share_one_time_limit(monkeypatch):
    """The clock here ticks once each time it is read, and the day cannot be packed, so that a second stage follows."""
    ticks = iter(range(10**6))
    monkeypatch.setattr("solvers.effort.time", type("Clock", (), {"perf_counter": lambda: next(ticks)}))
    stops = pd.DataFrame({"x": range(10), "y": 0, "demand": [0] + [2] * 9})
    assert len(route(stops, vehicles=6, capacity=3, drop=True, time_limit=200).dropped) == 3
    assert 200 <= next(ticks) <= 205


def test_a_search_reports_its_progress():
    shares = []
    effort = Effort(4, progress=shares.append)
    assert [effort.goes_on(1.0) for _ in range(4)] == [True, True, True, False] and shares == [0.25, 0.5, 0.75, 1]
