"""Routes for several vehicles of one capacity. PyVRP searches; this module states our problem in its whole numbers."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pyvrp
from pyvrp.exceptions import PenaltyBoundWarning
from pyvrp.stop import MaxIterations, MaxRuntime, StoppingCriterion

from solvers.tsp.distances import checked_distances
from solvers.tsp.instance import Instance
from surefoot_base.errors import InputError, require

MAX_FLEET_STOPS = 2_000
ITERATIONS_A_STOP = 100
MOST_ITERATIONS = 20_000

_TYPICAL_COST = 10_000
_DEAREST_COST = 10**10
_FULL_LOAD = 10**9


class Fleet(NamedTuple):
    """At most so many vehicles, which each carry at most `capacity`."""

    vehicles: int
    capacity: float | None = None


class Overloaded(InputError):
    """The demands do not fit in the vehicles."""


def fleet_routes(
    instance: Instance,
    fleet: Fleet,
    *,
    costs: np.ndarray | None = None,
    all_out: bool = False,
    seed: int = 0,
    time_limit: float | None = None,
    iterations: int | None = None,
) -> list[np.ndarray]:
    """A route for each vehicle that goes out, as positions from the instance's start.

    Args:
        instance: The stops and their demands.
        fleet: The vehicles.
        costs: What (N, N) to minimise in place of the instance's distances.
        all_out: Send out every vehicle for which there is a stop.
        seed: Repeats the result, unless there is a time limit.
        time_limit: How many seconds to search.
        iterations: How long to search without a time limit. By default it grows with the size.
    """
    stops = [stop for stop in range(len(instance)) if stop not in (instance.start, instance.end)]
    loads = _loads(instance, stops, fleet)
    if not stops:
        return [] if instance.end is None else [np.array([instance.start, instance.end])]
    costs = checked_distances(instance.distances(), directed=True) if costs is None else costs
    # PyVRP's routes are closed, so the way back to its depot costs what finishing does.
    table = costs[np.ix_([instance.start, *stops], [instance.start, *stops])]
    if not instance.closed:
        table[1:, 0] = 0 if instance.end is None else costs[stops, instance.end]
    whole: Any = _whole_costs(table, all_out)
    data = pyvrp.ProblemData(
        locations=[pyvrp.Location(0, 0) for _ in table],
        clients=[pyvrp.Client(place, delivery=[load]) for place, load in enumerate(loads.tolist(), 1)],
        depots=[pyvrp.Depot(0)],
        vehicle_types=[pyvrp.VehicleType(min(fleet.vehicles, len(stops)), capacity=[_FULL_LOAD])],
        distance_matrices=[whole],
        duration_matrices=[np.zeros_like(whole)],
    )
    iterations = iterations or min(ITERATIONS_A_STOP * len(stops), MOST_ITERATIONS)
    # Passing through slightly overloaded plans finds shorter ones. If none fits then, overloading is all but forbidden.
    for penalty in (20 * _TYPICAL_COST / max(loads.mean(), 1), 1e5):
        stop = MaxIterations(iterations) if time_limit is None else MaxRuntime(time_limit)
        if (best := _search(data, stop, penalty, seed)).is_feasible():
            finish = [] if instance.end is None else [instance.end]
            served = ([stops[visit.idx] for visit in route if visit.is_client()] for route in best.routes())
            return [np.array([instance.start, *route, *finish]) for route in sorted(served)]
    raise Overloaded(
        f"{instance.name}: no way was found to pack the demands into {fleet.vehicles} vehicles of capacity "
        f"{fleet.capacity:g}. Add a vehicle, raise the capacity, or search for longer with --time_limit."
    )


def _search(data: pyvrp.ProblemData, stop: StoppingCriterion, penalty: float, seed: int) -> pyvrp.Solution:
    """`penalty` is the most that a unit of overload costs. PyVRP adapts it, here quickly, to suit short searches."""
    penalties = pyvrp.PenaltyParams(25, penalty_decrease=0.7, min_penalty=penalty * 1e-4, max_penalty=penalty)
    with warnings.catch_warnings(action="ignore", category=PenaltyBoundWarning):
        return pyvrp.solve(data, stop, seed % 2**32, False, params=pyvrp.SolveParams(penalty=penalties)).best


def _loads(instance: Instance, stops: list[int], fleet: Fleet) -> np.ndarray:
    """Each stop's demand in parts of a full load, rounded down so that three thirds fit."""
    name, (vehicles, capacity) = instance.name, fleet
    require(vehicles >= 1, "vehicles", vehicles, "at least 1")
    if len(instance) > MAX_FLEET_STOPS:
        raise InputError(f"{name}: has {len(instance)} stops, and several vehicles take up to {MAX_FLEET_STOPS}.")
    if instance.fixed_edges:
        raise InputError(f"{name}: has a FIXED_EDGES_SECTION, which several vehicles cannot honour.")
    if capacity is None:
        return np.zeros(len(stops), np.int64)
    require(0 < capacity < np.inf, "capacity", capacity, "a positive number")
    if instance.demands is None:
        raise InputError(f"{name}: a capacity needs a `demand` column. To limit a route's stops, give each a 1.")
    demands = instance.demands[stops]
    for place in np.flatnonzero(np.isnan(demands)):
        raise InputError(f"{name}: the demand of {instance.ids[stops[place]]!r} is missing. Write 0 if it has none.")
    require(bool((demands >= 0).all()), "every demand", demands.min(initial=0).item(), "at least 0")
    if demands.max(initial=0) > capacity * (1 + 1e-12):
        stop = instance.ids[stops[demands.argmax()]]
        raise Overloaded(f"{name}: {stop!r} has a demand of {demands.max():g}, above the capacity of {capacity:g}.")
    if demands.sum() > vehicles * capacity * (1 + 1e-12):
        raise Overloaded(
            f"{name}: the demands add up to {demands.sum():g}, but {vehicles} vehicles of capacity {capacity:g} carry "
            f"{vehicles * capacity:g}. It takes at least {np.ceil(demands.sum() / capacity):.0f} vehicles."
        )
    return np.floor(demands / capacity * _FULL_LOAD).astype(np.int64)


def _whole_costs(table: np.ndarray, all_out: bool) -> np.ndarray:
    """Whole costs (N, N) of at least 0 that rank plans as `table` does. Row and column 0 are the depot's."""
    table = table.astype(np.float64)
    np.fill_diagonal(table, np.inf)
    # Each stop is entered once and left once, so a constant in its column or its row changes all plans alike.
    table[:, 1:] -= table[:, 1:].min(0)
    table[1:] -= table[1:].min(1, keepdims=True)
    np.fill_diagonal(table, 0)
    # A low quantile, since a table may mark many closed roads by a huge cost.
    typical = np.quantile(table[table > 0], 0.1) if table.any() else 1.0
    whole = np.minimum(table / typical * _TYPICAL_COST, _DEAREST_COST).round().astype(np.int64)
    if all_out:
        # One more route means one leg fewer between stops. This surcharge outweighs the legs that it needs instead.
        whole[1:, 1:] += whole[0].max() + whole[:, 0].max() + 1
        np.fill_diagonal(whole, 0)
    return whole
