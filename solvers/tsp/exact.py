"""Shortest tours, proved by SCIP: a variable for each leg, two legs at each stop, and lazy subtour constraints."""

import time
from collections.abc import Sequence

import numpy as np
from pyscipopt import SCIP_PARAMSETTING, Model, quicksum

from solvers.tsp.assignment import cheapest_assignment, follow
from solvers.tsp.bound import useful_edges
from solvers.tsp.construction import insertion, nearest_neighbour
from solvers.tsp.distances import checked_distances, is_symmetric
from solvers.tsp.fixed_edges import IMPOSSIBLE, edge_mask, rewarded, tour_mask
from solvers.tsp.local_search import cycle_length, improve
from solvers.tsp.search import short_tour
from solvers.tsp.subtours import Subtours
from surefoot_base.errors import InputError, require

MAX_EXACT_NODES = 500


def optimal_tour(distances: np.ndarray, fixed_edges: Sequence[tuple[int, int]] = ()) -> np.ndarray:
    """A shortest tour (N,) from node 0, among those that hold the `fixed_edges`.

    `distances` (N, N) run from row to column. If they differ by direction, the fixed edges have a direction too.
    """
    return proved_tour(distances, fixed_edges)[0]


def proved_tour(
    distances: np.ndarray, fixed_edges: Sequence[tuple[int, int]] = (), time_limit: float | None = None
) -> tuple[np.ndarray, bool]:
    """As `optimal_tour`, and whether the proof ended in `time_limit` seconds. If not, it is the best so far."""
    deadline = None if time_limit is None else time.perf_counter() + time_limit
    distances = checked_distances(distances, directed=True)
    count, directed = len(distances), not is_symmetric(distances)
    require(count <= MAX_EXACT_NODES, "the number of nodes", count, f"at most {MAX_EXACT_NODES} for an exact tour")
    fixed = edge_mask(count, fixed_edges, directed)
    if count <= (2 if directed else 3):
        return np.arange(count), True
    start, useful = (_narrow_directed if directed else _narrow_symmetric)(rewarded(distances, fixed))
    taken = tour_mask(start, directed)
    useful = useful | taken | fixed
    edges = np.argwhere(useful if directed else np.triu(useful, 1))
    used, proved = _solve(_well_scaled(distances, useful), edges, fixed, taken, directed, deadline)
    return (follow(used.argmax(1), 0) if directed else nearest_neighbour(1 - used - used.T, 0)), proved


def _narrow_symmetric(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A short tour (N,), and a mask (N, N) that holds the edges of every shorter one."""
    (start,) = improve(costs, insertion(costs, True, 0)[None], kicks=len(costs) * min(len(costs), 200))
    return start, useful_edges(costs, cycle_length(costs, start))


def _narrow_directed(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Likewise. No reduced cost is negative, so a shorter tour has no leg that alone costs as much as this one."""
    start, reduced = short_tour(costs), cheapest_assignment(costs).reduced
    upper = reduced[start, np.roll(start, -1)].sum()
    return start, (reduced < upper * (1 + 1e-9)) & ~np.eye(len(costs), dtype=bool)


def _well_scaled(distances: np.ndarray, useful: np.ndarray) -> np.ndarray:
    """Costs far above SCIP's absolute tolerances. Whole numbers stay whole, since that lets it prune sooner."""
    largest = np.abs(distances[useful]).max()
    whole = largest < 1e7 and np.array_equal(distances, distances.round())
    return distances if whole or largest == 0 else distances / largest * 1e4


def _solve(
    costs: np.ndarray, edges: np.ndarray, fixed: np.ndarray, start: np.ndarray, directed: bool, deadline: float | None
) -> tuple[np.ndarray, bool]:
    """The mask (N, N) of the best tour on `edges` (E, 2), and whether it is proved. `fixed` and `start` are masks."""
    model = Model()
    model.hideOutput()
    # Given a good start and few edges, SCIP's own presolving and heuristics cost more than they save.
    model.setPresolve(SCIP_PARAMSETTING.OFF)
    model.setHeuristics(SCIP_PARAMSETTING.OFF)
    model.setParams({"misc/usesymmetry": 0, "separating/aggregation/freq": -1, "separating/gomory/freq": -1})
    variables = [model.addVar(vtype="B", lb=float(fixed[a, b]), obj=costs[a, b]) for a, b in edges]
    for node in range(len(costs)):
        # One leg out and one in, or any two.
        for meeting in (edges == node).T if directed else [(edges == node).any(1)]:
            model.addCons(quicksum(variables[edge] for edge in np.flatnonzero(meeting)) == (1 if directed else 2))
    subtours = Subtours(len(costs), edges, variables)
    model.includeConshdlr(
        subtours, "subtours", "", sepapriority=1, enfopriority=-1, chckpriority=-2_000_000, sepafreq=1, needscons=False
    )
    solution = model.createSol()
    for variable, value in zip(variables, start[*edges.T], strict=True):
        model.setSolVal(solution, variable, float(value))
    model.addSol(solution)
    if deadline is not None:
        model.setParam("limits/time", min(max(deadline - time.perf_counter(), 0.0), 1e9))
    try:
        model.optimizeNogil()
        status = model.getStatus()
        if status == "userinterrupt":
            raise KeyboardInterrupt
        if status == "infeasible":
            raise InputError(IMPOSSIBLE)
        if status == "timelimit" and not model.getNSols():
            raise InputError("No tour with all the fixed edges was found in time. Raise --time_limit.")
        if status not in ("optimal", "timelimit"):
            raise RuntimeError(f"SCIP stopped with the status {status!r}.")
        return subtours.usage(model.getBestSol()).round(), status == "optimal"
    finally:
        # The model and its handler refer to each other, so their memory would wait for the garbage collector.
        model.freeProb()
