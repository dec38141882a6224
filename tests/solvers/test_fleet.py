from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from solvers.fleet.planning import Terms, fleet_plan
from solvers.fleet.vehicles import Fleet
from solvers.tsp import Instance
from surefoot_base.errors import InputError


def fleet_routes(day, fleet, iterations, all_out=False):
    return fleet_plan(day, Terms([fleet], iterations=iterations), all_out=all_out).routes


def depot_and_five(seed=0, scale=1.0, **options):
    rng = np.random.default_rng(seed)
    costs = scale * rng.uniform(1, 9, (6, 6)) * (1 - np.eye(6))
    demands = scale * rng.integers(1, 4, 6)
    demands[[2, options.get("end", 2)]] = 0
    return Instance("day", list("ABCDEF"), weights=costs, demands=demands, start=2, **options)


@pytest.mark.parametrize("options", [{}, {"open": True}, {"end": 4}])
@pytest.mark.parametrize(("seed", "scale"), [(0, 1e-6), (1, 1), (2, 1e9)])
def test_it_equals_enumeration_in_any_units(seed, scale, options):
    day, capacity = depot_and_five(seed, scale, **options), 7.5 * scale
    stops, finish = sorted({0, 1, 3, 4, 5} - {day.end}), [day.end] * (day.end is not None)
    plans = ([list(order[:cut]), list(order[cut:])] for order in permutations(stops) for cut in range(3))
    least = min(
        sum(day.length(np.array([2, *part, *finish])) for part in plan if part)
        for plan in plans
        if all(day.demands[part].sum() <= capacity for part in plan)
    )
    routes = fleet_routes(day, Fleet(2, capacity), iterations=200)
    assert sorted(stop for route in routes for stop in route[1 : len(route) - len(finish)]) == stops
    assert sum(map(day.length, routes)) == pytest.approx(least, rel=1e-4)


@pytest.mark.parametrize(("vehicles", "routes"), [(3, 3), (9, 5)])
def test_all_vehicles_go_out_on_request(vehicles, routes):
    assert len(fleet_routes(depot_and_five(), Fleet(vehicles), all_out=True, iterations=50)) == routes


@pytest.mark.parametrize(("demands", "routes"), [([0.1, 0.1, 0, 0.1, 0, 0], 1), ([0.15, 0.150001, 0, 0, 0, 0], 2)])
def test_decimal_demands_fill_a_vehicle_and_never_overfill_it(demands, routes):
    day = Instance("day", range(6), np.array([[9, 9], [9, 8], [0, 0], [8, 9], [8, 8], [7, 7]]), start=2)
    assert len(fleet_routes(replace(day, demands=np.array(demands)), Fleet(2, 0.3), iterations=50)) == routes


@pytest.mark.parametrize(
    ("demands", "message"),
    [
        ([1, 7, 0, 1, 1, 1], "'B' has a demand of 7, above the capacity of 6"),
        ([3, 3, 0, 3, 3, 3], "add up to 15, but 2 vehicles of capacity 6 can carry 12. It takes at least 3"),
        ([4, 4, 0, 4, 0, 0], "The best leaves out 1: '[ABD]' finds no vehicle with room left"),
        ([1, np.nan, np.nan, 1, 1, 1], "the demand of 'B' is missing"),
        ([1, 1, 2, 1, 1, 1], "'C' is the depot, but has a demand of 2"),
    ],
)
def test_demands_that_do_not_fit_are_refused(demands, message):
    with pytest.raises(InputError, match=message):
        fleet_routes(replace(depot_and_five(), demands=np.array(demands)), Fleet(2, 6), iterations=50)


@pytest.mark.parametrize("seed", range(12))
def test_rounding_noise_in_distances_of_tenths_does_not_hide_the_optimum(seed):
    rng = np.random.default_rng(seed)
    count = 4 + seed % 3
    corners = rng.integers(0, 4, (count + 1, 2)) * 0.1
    blocks = np.abs(corners[:, None] - corners).sum(2)
    day = Instance("day", range(count + 1), weights=blocks, demands=np.append(0, np.ones(count)))
    orders = permutations(range(1, count + 1))
    least = min(
        day.length(np.array([0, *order[:cut], 0, *order[cut:]])) for order in orders for cut in range(count - 3, 4)
    )
    assert sum(map(day.length, fleet_routes(day, Fleet(2, 3), 100))) == pytest.approx(least)
