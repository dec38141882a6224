"""The Odece paper's problems."""

from itertools import product
from typing import Literal

import numpy as np

from solvers.problems.base import Blocks
from solvers.problems.linear import LinearProblem, Terms
from solvers.programs import Domain

BRASS = {"copper": 627.54, "zinc": 369.72}
SUPPLIERS = 10


def knapsack(items: int, rows: int, unknown: Literal["weights", "capacities"]) -> LinearProblem:
    """The multi-dimensional knapsack (Eq. 3). The values come first among the known parameters."""
    weights: Blocks = {"weight": (rows, items)}
    capacities: Blocks = {"capacity": (rows,)}
    first = 1 + items
    if unknown == "weights":
        given, predicted, first_capacity, first_weight = capacities, weights, first, first + rows
    else:
        given, predicted, first_weight, first_capacity = weights, capacities, first, first + rows * items
    terms = [(i, j, first_weight + i * items + j, 1.0) for i, j in product(range(rows), range(items))]
    terms += [(i, items, first_capacity + i, -1.0) for i in range(rows)]
    return packing(items, rows, terms, {"value": (items,), **given}, predicted)


def packing(
    items: int, rows: int, limits: list[tuple[int, int, int, float]], known: Blocks, unknown: Blocks
) -> LinearProblem:
    """Take the items of most value. `limits` are the terms of the rows, and the values are the first parameters."""
    values = [(rows, j, 1 + j, -1.0) for j in range(items)]
    return LinearProblem(
        [f"item_{j + 1}" for j in range(items)],
        Domain.of(np.zeros(items), np.ones(items), np.ones(items)),
        [f"row_{i + 1}" for i in range(rows)],
        Terms.of(limits + values),
        known,
        unknown,
        maximise=True,
    )


def alloy(integer: bool) -> LinearProblem:
    """Buy ore at known prices to cover the metals of brass, with unknown contents (Eq. 27)."""
    m, n = len(BRASS), SUPPLIERS
    terms = [(i, j, 1 + n + i * n + j, -1.0) for i, j in product(range(m), range(n))]
    terms += [(i, n, 0, need) for i, need in enumerate(BRASS.values())]
    terms += [(m, j, 1 + j, 1.0) for j in range(n)]
    domain = Domain.of(np.zeros(n), np.full(n, np.inf), np.full(n, integer))
    ores = [f"ore_{j + 1}" for j in range(n)]
    return LinearProblem(ores, domain, list(BRASS), Terms.of(terms), {"price": (n,)}, {"content": (m, n)})
