"""Plans a day for a fleet: it serves all stops, or says which it cannot and why."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from solvers.effort import Effort, Progress
from solvers.fleet.delays import Delays, Judge
from solvers.fleet.obstacles import OR_DROP, hopeless_stops, refusal, shortage, why_left_out
from solvers.fleet.on_time import on_time_routes
from solvers.fleet.plan import Plan, Unservable, shift
from solvers.fleet.search import cheapest_routes
from solvers.fleet.statement import Routes, Statement
from solvers.fleet.vehicles import Fleet
from solvers.tsp.distances import checked_distances
from solvers.tsp.instance import Instance
from surefoot_base.errors import InputError, require

MAX_FLEET_STOPS = 2_000
MAX_STOPS_WITH_DELAYS = 1_200
"""Each padding has its own tables, which take about 250 MB in all at this size."""
LEAST_RISK = 0.001
ITERATIONS_A_STOP = 100
MOST_ITERATIONS = 20_000
PATIENCE = 0.5
"""If this share of the search finds no plan for all stops, the rest looks for the fewest stops to leave out."""


class Terms(NamedTuple):
    """What a plan must keep to, and how long to look for it.

    Attributes:
        fleets: The vehicles, by kind.
        drop: If not all stops can be served, leave out as few as possible.
        delays: How long legs really take.
        risk: With `delays`, the most that any visit's chance of being late may be.
        seed: Repeats the result, unless there is a time limit.
        time_limit: How many seconds to search.
        iterations: How long to search without a time limit. By default it grows with the size.
        progress: Is told how far the search is.
    """

    fleets: Sequence[Fleet]
    drop: bool = False
    delays: Delays | None = None
    risk: float = 0.05
    seed: int = 0
    time_limit: float | None = None
    iterations: int | None = None
    progress: Progress | None = None

    def concern(self, instance: Instance) -> bool:
        """Whether there is more to plan than one vehicle's shortest tour."""
        closed_roads = self.drop and instance.no_road < np.inf
        return list(self.fleets) != [Fleet(1)] or instance.times is not None or self.delays is not None or closed_roads


def fleet_plan(instance: Instance, terms: Terms, costs: np.ndarray | None = None, all_out: bool = False) -> Plan:
    """The cheapest plan that we find.

    Args:
        instance: The stops.
        terms: The vehicles and the limits.
        costs: What (N, N) to minimise in place of the instance's distances, which still give the times.
        all_out: Send out every vehicle for which there is a stop.
    """
    effort = _effort(len(instance), terms)
    _check(instance, terms)
    fleets = terms.fleets
    distances = checked_distances(instance.distances(), directed=True)
    judge = None if terms.delays is None else Judge(terms.delays, terms.risk, terms.seed)
    hopeless = hopeless_stops(instance, fleets, distances, judge)
    if hopeless and (not terms.drop or instance.end in hopeless or instance.start in hopeless):
        raise refusal(instance, hopeless, "not all stops can be served", f"Correct that, {OR_DROP}.")
    stops = [stop for stop in instance.customers if stop not in hopeless]
    too_much = shortage(instance, fleets, stops)
    if too_much and not terms.drop:
        raise Unservable(f"{instance.name}: {too_much}. Add vehicles, {OR_DROP}.")
    if not stops:
        routes = [] if instance.end is None or judge else [np.array([instance.start, instance.end])]
        return Plan(instance, routes, fleets[: len(routes)], hopeless, None if judge is None else []).checked()

    statement = Statement(instance, fleets, stops, distances, distances if costs is None else costs, all_out)
    search = partial(cheapest_routes, statement) if judge is None else partial(on_time_routes, judge, statement)
    found = None if too_much else search(False, effort, PATIENCE, terms.seed)
    if found is None or _plan(statement, found).faults():
        found = search(True, effort, 1.0, terms.seed) or []
    plan = _plan(statement, found)
    if judge is not None:
        plan = replace(plan, late_chances=[judge.report(plan.timetable(number)) for number in range(len(found))])

    served = {stop for route in plan.routes for stop in route.tolist()}
    left_out = {stop: why_left_out(plan, fleets, stop) for stop in stops if stop not in served}
    if left_out and not terms.drop:
        opening = f"no plan was found that serves all stops. The best leaves out {len(left_out)}"
        raise refusal(instance, left_out, opening, f"Add vehicles, search for longer with --time_limit, {OR_DROP}.")
    return replace(plan, dropped=dict(sorted((hopeless | left_out).items()))).checked()


def _effort(count: int, terms: Terms) -> Effort:
    iterations = terms.iterations or min(ITERATIONS_A_STOP * count, MOST_ITERATIONS)
    if terms.time_limit is not None:
        # Only a day of a few stops uses these up before its time.
        iterations = max(iterations, count**4)
    return Effort(iterations, terms.time_limit, terms.progress)


def _plan(statement: Statement, found: Routes) -> Plan:
    ordered = sorted(found)
    routes = [statement.route(visits) for _, visits in ordered]
    return Plan(statement.instance, routes, [statement.fleets[fleet] for fleet, _ in ordered])


def _check(instance: Instance, terms: Terms) -> None:
    """Refuse what cannot mean what it says."""
    name = instance.name
    limit, what = (
        (MAX_FLEET_STOPS, "vehicles or windows") if terms.delays is None else (MAX_STOPS_WITH_DELAYS, "delays")
    )
    if len(instance) > limit:
        raise InputError(f"{name}: has {len(instance)} stops, and a plan with {what} takes up to {limit}.")
    if instance.fixed_edges:
        raise InputError(f"{name}: has a FIXED_EDGES_SECTION, which several vehicles cannot honour.")
    for fleet in terms.fleets:
        require(fleet.vehicles >= 1, "vehicles", fleet.vehicles, "at least 1")
        require(fleet.capacity is None or 0 < fleet.capacity < np.inf, "capacity", fleet.capacity, "a positive number")
        leaves, finishes = shift(instance, fleet)
        if leaves > finishes:
            raise InputError(
                f"{name}: {fleet.name or 'a vehicle'} could not leave the depot before {instance.shown_time(leaves)}, "
                f"and would have to be back by {instance.shown_time(finishes)}. Check the shifts."
            )
    # Distances can stand for driving times only on a flat map, beside times that are plain numbers.
    timed = instance.times is not None or any(fleet.timed for fleet in terms.fleets)
    if timed and instance.weights is None and instance.pace is None and (instance.hour or instance.on_globe):
        raise InputError(
            f"{name}: has windows or service times, but only distances between the stops. Give --speed in km/h, or "
            "driving times as --matrix."
        )
    if any(fleet.capacity is not None for fleet in terms.fleets):
        _check_loads(instance)
    if terms.delays is not None:
        require(
            LEAST_RISK <= terms.risk < 1, "risk", terms.risk, f"at least {LEAST_RISK} and below 1, such as 0.05 for 5%"
        )
        if (legs := sum(map(len, terms.delays.days))) * terms.risk < 1:
            needed = np.ceil(1 / terms.risk)
            raise InputError(f"--delays has {legs} legs, and a risk of {terms.risk:g} takes at least {needed:.0f}.")
        deadlines = [*instance.hours.latest, *(shift(instance, fleet)[1] for fleet in terms.fleets)]
        if np.isinf(deadlines).all():
            raise InputError(f"{name}: no stop has a `latest` time and no shift an end, so --delays has nothing to do.")


def _check_loads(instance: Instance) -> None:
    name = instance.name
    if instance.demands is None and instance.pickups is None:
        raise InputError(f"{name}: a capacity needs a `demand` column. To limit a route's stops, give each a 1.")
    if instance.demands is not None:
        for stop in instance.customers:
            if np.isnan(instance.demands[stop]) and not instance.amounts[1, stop]:
                raise InputError(f"{name}: the demand of {instance.ids[stop]!r} is missing. Write 0 if it has none.")
    require(instance.amounts.min() >= 0, "every demand and pickup", instance.amounts.min().item(), "at least 0")
    for place, role in ((instance.start, "depot"), (instance.end, "end")):
        if place is not None and instance.amounts[:, place].any():
            noun = "demand" if instance.amounts[0, place] else "pickup"
            raise InputError(
                f"{name}: {instance.ids[place]!r} is the {role}, but has a {noun} of "
                f"{instance.amounts[:, place].max():g}, which no vehicle would carry. If it is a customer, name "
                f"another --{role}. If not, write 0 there."
            )
