"""Plans that trade likely legs against short ones, and how far a plan is from the logged one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from datamodules.routes.log import Day, Job
from solvers.fleet import Fleet, Overloaded, fleet_routes
from solvers.tsp.tours import searched_route
from surefoot_base.errors import require

ITERATIONS_A_STOP = 10
"""Chances point the search to few legs, so it settles much sooner than on distances."""
BRIEF_ITERATIONS_A_STOP = 20
LEAST_DISTANCE_WEIGHT = 1e-3
"""Even the most familiar plan breaks ties by distance, and avoids a road that a huge cost closes."""


def familiar_routes(
    job: Job,
    chances: np.ndarray,
    familiarity: float = 1.0,
    seed: int = 0,
    time_limit: float | None = None,
    brief: bool = False,
) -> list[np.ndarray]:
    """Routes for a job, as positions from its start, given the `chances` (N, N) that planners would drive each leg.

    A leg costs (1 - familiarity) distance / typical distance - familiarity sqrt(chance). The root prefers two fair
    legs to a sure one and an unheard-of one. At 0 the plan is the shortest, and at 1 every vehicle goes out.
    Below 1 the search is as long as that for a shortest plan, unless it is to be `brief`.
    """
    require(0 <= familiarity <= 1, "familiarity", familiarity, "between 0 and 1")
    instance, costs = job.instance, job.instance.distances()
    effort = ITERATIONS_A_STOP if familiarity == 1 else BRIEF_ITERATIONS_A_STOP if brief else 0
    iterations = effort * len(instance) or None
    if familiarity:
        typical = np.quantile(costs[costs > 0], 0.25) if (costs > 0).any() else 1.0
        costs = max(1 - familiarity, LEAST_DISTANCE_WEIGHT) * costs / typical - familiarity * np.sqrt(chances)
        np.fill_diagonal(costs, 0)
    if job.fleet == Fleet(1):
        return [searched_route(replace(instance, weights=costs), seed, time_limit)[0]]
    return fleet_routes(
        instance,
        job.fleet,
        costs=costs,
        all_out=familiarity == 1,
        seed=seed,
        time_limit=time_limit,
        iterations=iterations,
    )


def logged_day_routes(job: Job, chances: np.ndarray, familiarity: float = 1.0) -> tuple[list[np.ndarray], bool]:
    """As `familiar_routes`, and whether they fit. Where a log's orders exceed its fleet, the capacity grows."""
    fleet, demands = job.fleet, job.instance.demands
    while True:
        try:
            return familiar_routes(job._replace(fleet=fleet), chances, familiarity, brief=True), fleet == job.fleet
        except Overloaded:
            assert fleet.capacity is not None and demands is not None
            fleet = fleet._replace(capacity=max(1.05 * fleet.capacity, demands.max(), demands.sum() / fleet.vehicles))


def planned_legs(day: Day, routes: Sequence[np.ndarray]) -> np.ndarray:
    """The legs (L, 2) of closed routes for a day's job, in driving order, as positions among the log's places."""
    return day.stops[np.concatenate([np.stack([route, np.roll(route, -1)], 1) for route in routes])]


def share_missed(day: Day, legs: np.ndarray) -> float:
    """The share of the day's logged legs that are not among the planned `legs` (L, 2). Direction counts."""
    return 1 - float((day.legs[:, None] == legs).all(2).any(1).mean())
