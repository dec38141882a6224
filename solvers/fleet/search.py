"""PyVRP's iterated local search, with penalties that suit our scales."""

import warnings
from collections.abc import Callable

import pyvrp
from pyvrp.exceptions import PenaltyBoundWarning
from pyvrp.search import OPERATORS, LocalSearch, NeighbourhoodParams, PerturbationManager, compute_neighbours

from solvers.effort import Effort
from solvers.fleet.statement import MAX_PENALTY, Routes, Statement

STRICT = pyvrp.CostEvaluator([MAX_PENALTY], MAX_PENALTY, 0)
"""Prices at which a plan all but never breaks a limit."""

_INFEASIBLE = 2**63 - 1
"""The cost that PyVRP reports until it has a feasible plan."""

Neighbours = dict[pyvrp.Activity, list[pyvrp.Activity]]


def cheapest_routes(statement: Statement, optional: bool, effort: Effort, patience: float, seed: int) -> Routes | None:
    """The cheapest routes that keep to all limits, or None if there are none once `patience` of the effort is spent."""
    return improved(
        statement, statement.data(optional), [], lambda found: effort.goes_on(1.0 if found else patience), seed
    )


def improved(
    statement: Statement, data: pyvrp.ProblemData, start: Routes, goes_on: Callable[[bool], bool], seed: int
) -> Routes | None:
    """The best feasible routes of a search from `start`. `goes_on` is told before each step whether there are any."""
    search = local_search(data, neighbours(statement, data), seed)
    first = search(solution_of(data, start), STRICT, exhaustive=True)
    load, time = statement.penalties()
    # Passing through plans that break a limit slightly finds shorter ones, but a large day has no steps to spare for
    # that. So the more stops there are, the higher the prices start and the more slowly they adapt.
    size = max(len(statement.stops) / 100, 1)
    limits = pyvrp.PenaltyParams(
        round(50 * size), penalty_decrease=0.8, min_penalty=1e-4 * min(load, time), max_penalty=MAX_PENALTY
    )
    strictness = size**3
    if not data.client(0).required:
        # Breaking a limit must now weigh against leaving a stop out, and not against a leg.
        strictness = max(strictness, statement.prize / statement.typical_cost)
        first = first if first.is_feasible() else solution_of(data, [])
    prices = pyvrp.PenaltyManager(([strictness * load], strictness * time, 0), limits)
    with warnings.catch_warnings(action="ignore", category=PenaltyBoundWarning):
        result = pyvrp.IteratedLocalSearch(data, prices, search, first).run(
            lambda best_cost: not goes_on(best_cost < _INFEASIBLE), collect_stats=False
        )
    return routes_of(result.best) if result.is_feasible() else None


def neighbours(statement: Statement, data: pyvrp.ProblemData) -> Neighbours:
    """The stops beside which each may be moved. Waiting counts a fifth as much as driving, as is PyVRP's default."""
    return compute_neighbours(data, NeighbourhoodParams(weight_wait_time=0.2 * statement.cost_of_time))


def local_search(data: pyvrp.ProblemData, near: Neighbours, seed: int) -> LocalSearch:
    """PyVRP's step: it takes some stops out of a plan, puts them back, and improves the plan around them."""
    search = LocalSearch(data, pyvrp.RandomNumberGenerator(seed=seed % 2**32), near, PerturbationManager())
    for operator in OPERATORS:
        if operator.supports(data):
            search.add_operator(operator(data))
    return search


def routes_of(solution: pyvrp.Solution) -> Routes:
    return [(route.vehicle_type(), tuple(visit.idx for visit in route)[1:-1]) for route in solution.routes()]


def solution_of(data: pyvrp.ProblemData, routes: Routes) -> pyvrp.Solution:
    return pyvrp.Solution(data, [pyvrp.Route(data, list(visits), fleet) for fleet, visits in routes])
