"""Shortest tours, proved by SCIP: a variable for each edge, degree 2 at each node, and lazy subtour constraints."""

from collections.abc import Sequence

import numpy as np
from pyscipopt import SCIP_PARAMSETTING, Model, quicksum

from solvers.tsp.bound import useful_edges
from solvers.tsp.construction import insertion, nearest_neighbour
from solvers.tsp.distances import checked_distances
from solvers.tsp.local_search import cycle_length, improve
from solvers.tsp.subtours import Subtours
from surefoot_base.errors import InputError, require

MAX_EXACT_NODES = 500


def optimal_tour(distances: np.ndarray, fixed_edges: Sequence[tuple[int, int]] = ()) -> np.ndarray:
    """A shortest tour (N,) from node 0, for symmetric `distances` (N, N), among those that hold the `fixed_edges`."""
    distances = checked_distances(distances)
    count = len(distances)
    require(count <= MAX_EXACT_NODES, "the number of nodes", count, f"at most {MAX_EXACT_NODES} for an exact tour")
    fixed = np.zeros((count, count), dtype=bool)
    for a, b in fixed_edges:
        require(a != b and 0 <= min(a, b) <= max(a, b) < count, "a fixed edge", (a, b), "a pair of different nodes")
        fixed[a, b] = fixed[b, a] = True
    if count <= 3:
        return np.arange(count)
    # A reward larger than any tour makes the search and the bound take the fixed edges.
    rewarded = distances - fixed * (count * np.ptp(distances) + 1)
    (start,) = improve(rewarded, insertion(distances, True, 0)[None], kicks=count * min(count, 200))
    taken = np.zeros_like(fixed)
    taken[start, np.roll(start, 1)] = taken[np.roll(start, 1), start] = True
    useful = useful_edges(rewarded, cycle_length(rewarded, start)) | taken | fixed
    used = _solve(_well_scaled(distances, useful), np.argwhere(np.triu(useful, 1)), fixed, taken)
    return nearest_neighbour(1 - used, 0)


def _well_scaled(distances: np.ndarray, useful: np.ndarray) -> np.ndarray:
    """Costs far above SCIP's absolute tolerances. Whole numbers stay whole, since that lets it prune sooner."""
    largest = np.abs(distances[useful]).max()
    whole = largest < 1e7 and np.array_equal(distances, distances.round())
    return distances if whole or largest == 0 else distances / largest * 1e4


def _solve(costs: np.ndarray, edges: np.ndarray, fixed: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The mask (N, N) of the best tour on `edges` (E, 2). `fixed` and `start` are masks too."""
    model = Model()
    model.hideOutput()
    # Given a good start and few edges, SCIP's own presolving and heuristics cost more than they save.
    model.setPresolve(SCIP_PARAMSETTING.OFF)
    model.setHeuristics(SCIP_PARAMSETTING.OFF)
    model.setParams({"misc/usesymmetry": 0, "separating/aggregation/freq": -1, "separating/gomory/freq": -1})
    variables = [model.addVar(vtype="B", lb=float(fixed[a, b]), obj=costs[a, b]) for a, b in edges]
    for node in range(len(costs)):
        model.addCons(quicksum(variables[edge] for edge in np.flatnonzero((edges == node).any(1))) == 2)
    subtours = Subtours(len(costs), edges, variables)
    model.includeConshdlr(
        subtours, "subtours", "", sepapriority=1, enfopriority=-1, chckpriority=-2_000_000, sepafreq=1, needscons=False
    )
    solution = model.createSol()
    for variable, value in zip(variables, start[*edges.T], strict=True):
        model.setSolVal(solution, variable, float(value))
    model.addSol(solution)
    try:
        model.optimizeNogil()
        status = model.getStatus()
        if status == "userinterrupt":
            raise KeyboardInterrupt
        if status == "infeasible":
            raise InputError("No tour holds all the fixed edges: they close a loop, or three meet at a node.")
        if status != "optimal":
            raise RuntimeError(f"SCIP stopped with the status {status!r}.")
        return subtours.support(model.getBestSol()).round()
    finally:
        # The model and its handler refer to each other, so their memory would wait for the garbage collector.
        model.freeProb()
