"""Plans that trade likely legs against short ones, and how far a plan is from the logged one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from datamodules.routes.log import Day, Job
from solvers.fleet.obstacles import refuse_cut_off_stops
from solvers.fleet.plan import Plan, Unservable
from solvers.fleet.planning import Terms, fleet_plan
from solvers.tsp import Instance
from solvers.tsp.tours import searched_route
from surefoot_base.errors import require

ITERATIONS_A_STOP = 10
"""Chances point the search to few legs, so it settles much sooner than on distances."""
BRIEF_ITERATIONS_A_STOP = 20
LEAST_DISTANCE_WEIGHT = 1e-3
"""Even the most familiar plan breaks ties by distance."""


def familiar_plan(
    instance: Instance, terms: Terms, chances: np.ndarray, familiarity: float = 1.0, brief: bool = False
) -> Plan:
    """A plan within the `terms`, given the `chances` (N, N) that planners would drive each leg.

    A leg costs (1 - familiarity) distance / typical distance - familiarity sqrt(chance). The root prefers two fair
    legs to a sure one and an unheard-of one. At 0 the plan is the shortest, and at 1 every vehicle goes out.
    Below 1 the search is as long as that for a shortest plan, unless it is to be `brief`.
    """
    require(0 <= familiarity <= 1, "familiarity", familiarity, "between 0 and 1")
    distances = instance.distances()
    typical = np.quantile(distances[distances > 0], 0.25) if (distances > 0).any() else 1.0
    # The costs stay in the distances' unit, which is also that of the vehicles' fixed costs.
    costs = distances - familiarity / max(1 - familiarity, LEAST_DISTANCE_WEIGHT) * typical * np.sqrt(chances)
    np.fill_diagonal(costs, 0)
    if not terms.concern(instance):
        refuse_cut_off_stops(instance)
        costs[distances >= instance.no_road] = instance.no_road
        tour, _ = searched_route(replace(instance, weights=costs), terms.seed, terms.time_limit, terms.progress)
        return Plan(instance, [tour]).checked()
    # Windows and risks take a full search, whatever the costs.
    if instance.times is None and terms.delays is None and (familiarity == 1 or brief):
        iterations = ITERATIONS_A_STOP if familiarity == 1 else BRIEF_ITERATIONS_A_STOP
        terms = terms._replace(iterations=iterations * len(instance))
    return fleet_plan(instance, terms, costs, all_out=familiarity == 1)


def logged_day_routes(job: Job, chances: np.ndarray, familiarity: float = 1.0) -> tuple[Sequence[np.ndarray], bool]:
    """The routes of a brief search, and whether they fit. Where a log's orders exceed its fleet, the capacity grows."""
    instance = replace(job.instance, no_road=np.inf)
    fleet, demands = job.fleet, instance.amounts[0]
    while True:
        try:
            return familiar_plan(instance, Terms([fleet]), chances, familiarity, brief=True).routes, fleet == job.fleet
        except Unservable:
            if fleet.room > demands.sum():
                raise
            fleet = fleet._replace(capacity=max(1.05 * fleet.room, demands.max(), demands.sum() / fleet.vehicles))


def planned_legs(day: Day, routes: Sequence[np.ndarray]) -> np.ndarray:
    """The legs (L, 2) of closed routes for a day's job, in driving order, as positions among the log's places."""
    return day.stops[np.concatenate([np.stack([route, np.roll(route, -1)], 1) for route in routes])]


def share_missed(day: Day, legs: np.ndarray) -> float:
    """The share of the day's logged legs that are not among the planned `legs` (L, 2). Direction counts."""
    return 1 - float((day.legs[:, None] == legs).all(2).any(1).mean())
