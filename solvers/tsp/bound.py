"""The Held-Karp bound, and the edges that it rules out.

A 1-tree is a spanning tree of the nodes but 0, with two edges at node 0. Every tour is one. Adding a price to each
node's edges changes all tours alike, so the cheapest 1-tree under any prices bounds the shortest tour from below.
"""

import numpy as np

from solvers.compiled import kernel


def useful_edges(distances: np.ndarray, upper: float) -> np.ndarray:
    """A mask (N, N) that holds every edge of every tour no longer than `upper`. N is at least 4."""
    prices = held_karp_prices(distances, upper, 100 + 5 * len(distances))
    bound, _, parent, order = _one_tree(distances, prices)
    costs = distances + prices[:, None] + prices
    # Forcing an edge into the 1-tree displaces the dearest edge on the cycle that it closes.
    displaced = np.full_like(costs, -np.inf)
    for size, node in enumerate(order[1:], 1):
        earlier = order[:size]
        displaced[node, earlier] = np.maximum(displaced[parent[node], earlier], costs[node, parent[node]])
        displaced[earlier, node] = displaced[node, earlier]
    displaced[0] = displaced[:, 0] = np.partition(costs[0, 1:], 1)[1]
    return bound + costs - displaced <= upper + 1e-9 * np.abs(costs).max() * len(costs)


@kernel
def held_karp_prices(distances: np.ndarray, upper: float, steps: int) -> np.ndarray:
    """The node prices (N,) with the highest bound in `steps` subgradient steps. `upper` is some tour's length."""
    count = len(distances)
    prices, best_prices, best = np.zeros(count), np.zeros(count), -np.inf
    for step in range(steps):
        bound, surplus, _, _ = _one_tree(distances, prices)
        if bound > best:
            best, best_prices = bound, prices.copy()
        norm = 0.0
        for node in range(count):
            norm += surplus[node] ** 2
        if norm == 0 or bound >= upper:
            break
        stride = 2 * 0.005 ** (step / steps) * (upper - bound) / norm
        for node in range(count):
            prices[node] += stride * surplus[node]
    return best_prices


@kernel
def _one_tree(distances: np.ndarray, prices: np.ndarray) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """By Prim's method: the bound, each node's degree less 2, its parent, and nodes 1 to N - 1 in order of joining."""
    count = len(distances)
    order, parent = np.arange(1, count), np.zeros(count, np.int64)
    reach, surplus, bound = np.full(count, np.inf), np.full(count, -2.0), 0.0
    for size in range(1, count - 1):
        latest, nearest = order[size - 1], size
        for place in range(size, count - 1):
            node = order[place]
            cost = distances[latest, node] + prices[latest] + prices[node]
            if cost < reach[node]:
                reach[node], parent[node] = cost, latest
            if reach[node] < reach[order[nearest]]:
                nearest = place
        node = order[nearest]
        order[nearest], order[size] = order[size], node
        bound += distances[node, parent[node]]
        surplus[node] += 1
        surplus[parent[node]] += 1
    for node in _two_cheapest_at_first_node(distances, prices):
        bound += distances[0, node]
        surplus[node] += 1
    surplus[0] = 0
    for node in range(count):
        bound += prices[node] * surplus[node]
    return bound, surplus, parent, order


@kernel
def _two_cheapest_at_first_node(distances: np.ndarray, prices: np.ndarray) -> tuple[int, int]:
    first, second, least, next_least = 0, 0, np.inf, np.inf
    for node in range(1, len(distances)):
        cost = distances[0, node] + prices[node]
        if cost < least:
            first, second, least, next_least = node, first, cost, least
        elif cost < next_least:
            second, next_least = node, cost
    return first, second
