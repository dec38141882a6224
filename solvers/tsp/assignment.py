"""The assignment relaxation of a tour: each stop gets one successor, but the legs may form several loops."""

from typing import NamedTuple

import numpy as np


class Assignment(NamedTuple):
    successors: np.ndarray
    """(N,)"""
    reduced: np.ndarray
    """(N, N) costs of at least 0, by which every tour costs its length less the assignment's"""


def cheapest_assignment(costs: np.ndarray) -> Assignment:
    """The relaxation's optimum, for `costs` (N, N) by direction with N at least 2."""
    # SciPy takes longer to import than a small symmetric search takes to run.
    from scipy.optimize import linear_sum_assignment

    reduced = costs.copy()
    np.fill_diagonal(reduced, np.inf)
    stops, successors = linear_sum_assignment(reduced)
    reduced -= reduced[stops, successors][:, None]
    # SciPy gives no dual prices. They are the shortest paths, by Bellman and Ford, over changes of successor.
    prices, changed = np.zeros(len(costs)), stops
    for _ in stops:
        offers = (reduced[changed] + prices[successors[changed], None]).min(0)
        changed = np.flatnonzero((offers < prices - 1e-14 * np.abs(prices))[successors])
        prices = np.minimum(prices, offers)
        if not len(changed):
            break
    reduced += prices[successors, None] - prices
    np.fill_diagonal(reduced, 0)
    return Assignment(successors, reduced)


def patched_tour(assignment: Assignment) -> np.ndarray:
    """Karp's tour (N,): the smallest loop joins another by the cheapest trade of successors, until one is left."""
    successors, costs = assignment.successors.copy(), assignment.reduced
    loops = np.full(len(successors), -1)
    for stop in range(len(successors)):
        if loops[stop] < 0:
            loops[follow(successors, stop)] = stop
    while len((sizes := np.unique_counts(loops)).values) > 1:
        smallest = loops == sizes.values[sizes.counts.argmin()]
        inside, outside = np.flatnonzero(smallest)[:, None], np.flatnonzero(~smallest)
        added = costs[inside, successors[outside]] + costs[outside, successors[inside]]
        added -= costs[inside, successors[inside]] + costs[outside, successors[outside]]
        row, column = divmod(added.argmin(), len(outside))
        a, b = inside[row, 0], outside[column]
        successors[a], successors[b], loops[smallest] = successors[b], successors[a], loops[b]
    return follow(successors, 0)


def follow(successors: np.ndarray, start: int) -> np.ndarray:
    """The loop that passes through `start`."""
    loop = [start]
    while successors[loop[-1]] != start:
        loop.append(successors[loop[-1]])
    return np.array(loop)
