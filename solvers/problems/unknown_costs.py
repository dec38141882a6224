"""The benchmarks of learning with unknown costs, as PyEPO (Tang and Khalil) states them."""

from itertools import product

import numpy as np

from solvers.problems.base import Blocks
from solvers.problems.linear import LinearProblem, Terms
from solvers.problems.published import packing
from solvers.programs import Domain


def grid_arcs(height: int, width: int) -> list[tuple[int, int]]:
    """The tail and head of each arc: a line's eastward arcs, then its southward ones. Nodes are numbered by lines."""
    arcs = []
    for first in range(0, height * width, width):
        arcs += [(node, node + 1) for node in range(first, first + width - 1)]
        if first + width < height * width:
            arcs += [(node, node + width) for node in range(first, first + width)]
    return arcs


def shortest_path(height: int, width: int) -> LinearProblem:
    """Cross a grid from its north-west corner to its south-east one, with an unknown cost for each arc."""
    arcs, nodes = grid_arcs(height, width), height * width
    # A node's row lets no more flow in than out. The rows add up to zero, so each of them holds with equality.
    terms = [(head, j, 0, 1.0) for j, (_, head) in enumerate(arcs)]
    terms += [(tail, j, 0, -1.0) for j, (tail, _) in enumerate(arcs)]
    terms += [(0, len(arcs), 0, 1.0), (nodes - 1, len(arcs), 0, -1.0)]
    terms += [(nodes, j, 1 + j, 1.0) for j in range(len(arcs))]
    return LinearProblem(
        [f"arc_{tail + 1}_{head + 1}" for tail, head in arcs],
        Domain.of(np.zeros(len(arcs)), np.ones(len(arcs)), np.zeros(len(arcs))),
        [f"node_{node + 1}" for node in range(nodes)],
        Terms.of(terms),
        {},
        {"cost": (len(arcs),)},
    )


def knapsack_of_unknown_values(items: int, rows: int, capacity: float, weights: np.ndarray | None) -> LinearProblem:
    """Pack the most value. With no `weights` (rows, items), those are unknown too, and come after the values."""
    cells = list(product(range(rows), range(items)))
    unknown: Blocks = {"value": (items,)}
    if weights is None:
        unknown = {**unknown, "weight": (rows, items)}
        terms = [(i, j, 1 + items + place, 1.0) for place, (i, j) in enumerate(cells)]
    else:
        terms = [(i, j, 0, float(weights[i, j])) for i, j in cells]
    terms += [(i, items, 0, -capacity) for i in range(rows)]
    return packing(items, rows, terms, {}, unknown)
