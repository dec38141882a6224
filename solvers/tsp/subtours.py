"""Subtour elimination for SCIP: no proper subset S of the nodes may hold more than |S| - 1 edges of a tour."""

from typing import Any

import numpy as np
from pyscipopt import SCIP_RESULT, Conshdlr, quicksum

from solvers.compiled import kernel

VIOLATION = 1e-3
"""A cut counts as violated if less than 2 - VIOLATION crosses it."""


class Subtours(Conshdlr):
    """Adds the constraints lazily, against whole and fractional solutions. `edges` (E, 2) match `variables`."""

    def __init__(self, count: int, edges: np.ndarray, variables: list[Any]) -> None:
        self.count, self.edges, self.variables = count, edges, variables

    def usage(self, solution: Any = None) -> np.ndarray:
        """How much (N, N) of each edge a solution uses; by default, the current one."""
        used = np.zeros((self.count, self.count))
        used[*self.edges.T] = [self.model.getSolVal(solution, variable) for variable in self.variables]
        return used

    def support(self, solution: Any = None) -> np.ndarray:
        """The same without direction. As much enters a set of nodes as leaves it, so one test of cuts serves both."""
        used = self.usage(solution)
        return used + used.T

    def conscheck(self, constraints: Any, solution: Any, *flags: bool) -> dict[str, Any]:
        broken = len(thin_cuts(self.support(solution))) > 0
        return {"result": SCIP_RESULT.INFEASIBLE if broken else SCIP_RESULT.FEASIBLE}

    def conssepalp(self, *_: Any) -> dict[str, Any]:
        return self._cut_off(SCIP_RESULT.DIDNOTFIND)

    def consenfolp(self, *_: Any) -> dict[str, Any]:
        return self._cut_off(SCIP_RESULT.FEASIBLE)

    def consenfops(self, constraints: Any, *_: Any) -> dict[str, Any]:
        return self.conscheck(constraints, None)

    def conslock(self, constraint: Any, kind: Any, positive: int, negative: int) -> None:
        # Unlocked, SCIP would take the constraints that it has seen for the whole problem, and round variables freely.
        for variable in self.variables:
            self.model.addVarLocksType(variable, kind, positive + negative, positive + negative)

    def _cut_off(self, otherwise: Any) -> dict[str, Any]:
        cuts = thin_cuts(self.support())
        for inside in cuts:
            side = inside if 2 * inside.sum() <= self.count else ~inside
            within = np.flatnonzero(side[self.edges].all(1))
            self.model.addCons(quicksum(self.variables[edge] for edge in within) <= side.sum() - 1, removable=True)
        return {"result": SCIP_RESULT.CONSADDED if len(cuts) else otherwise}


@kernel
def thin_cuts(used: np.ndarray) -> np.ndarray:
    """Node sets (K, N) that less than 2 of `used` (N, N) leaves; at least one if there is any. It overwrites `used`.

    These are the cuts of the phases of Stoer and Wagner's method, among which is a minimum cut.
    """
    count = len(used)
    group, alive = np.arange(count), np.arange(count)
    cuts, found = np.zeros((count, count), np.bool_), 0
    for size in range(count, 1, -1):
        crossing = _order_by_adjacency(used, alive[:size])
        kept, last = alive[size - 2], alive[size - 1]
        for node in range(count):
            cuts[found, node] = group[node] == last
            if group[node] == last:
                group[node] = kept
            used[kept, node] += used[last, node]
            used[node, kept] = used[kept, node]
        found += crossing < 2 - VIOLATION
    return cuts[:found]


@kernel
def _order_by_adjacency(used: np.ndarray, nodes: np.ndarray) -> float:
    """Sort `nodes` so that each is the most tightly tied to those before it, and return the last one's ties."""
    ties = np.zeros(len(used))
    for size in range(1, len(nodes)):
        tightest = size
        for place in range(size, len(nodes)):
            ties[nodes[place]] += used[nodes[size - 1], nodes[place]]
            if ties[nodes[place]] > ties[nodes[tightest]]:
                tightest = place
        nodes[size], nodes[tightest] = nodes[tightest], nodes[size]
    return ties[nodes[-1]]
