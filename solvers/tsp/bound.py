"""The Held-Karp bound, and what it says of each edge.

A 1-tree is a spanning tree of the nodes but 0, with two edges at node 0. Every tour is one. Adding a price to each
node's edges changes all tours alike, so the cheapest 1-tree under any prices bounds the shortest tour from below.
"""

from typing import Any, NamedTuple

import numpy as np

from solvers.compiled import kernel
from solvers.threads import spread
from solvers.tsp.construction import euclidean, insertion
from solvers.tsp.local_search import cycle_length

FEWEST_STEPS = 100
"""With fewer, the bound is too weak to tell a user anything."""


class Relaxation(NamedTuple):
    """What the search for the bound finds out about a batch. The arrays may also be tensors."""

    bound: Any
    """(B,)"""
    shares: Any
    """(B, N, N) how often each edge was in the later 1-trees, which approaches the subtour LP's solution"""
    penalties: Any
    """(B, N, N) how much the bound rises if an edge is forced in"""
    prices: Any
    """(B, N) those that gave the bound"""


def lower_bound(distances: np.ndarray, upper: float, seconds: float = np.inf) -> float:
    """No tour is shorter. `upper` is some tour's length. It is -inf if too few steps fit in about `seconds`."""
    if len(distances) <= 3:
        return upper
    steps = affordable_steps(len(distances), seconds)
    return min(upper, _ascend(distances, upper, steps, np.empty((0, 0), np.float32))[0]) if steps else -np.inf


def affordable_steps(count: int, seconds: float) -> int:
    """The steps toward the bound that fit in the time, or 0. One takes about a nanosecond for each pair of nodes."""
    steps = int(min(seconds / (1e-9 * count**2), 100 + count))
    return steps if steps >= FEWEST_STEPS else 0


def useful_edges(distances: np.ndarray, upper: float) -> np.ndarray:
    """A mask (N, N) that holds every edge of every tour no longer than `upper`. N is at least 4."""
    bound, prices = _ascend(distances, upper, 100 + 5 * len(distances), np.empty((0, 0), np.float32))
    scale = np.abs(distances).max() + 2 * np.abs(prices).max()
    return bound + _penalties(distances, prices) <= upper + 1e-9 * scale * len(distances)


def relax(points: np.ndarray, edges: bool) -> Relaxation:
    """A quick bound for Euclidean `points` (B, N, 2), and with `edges` its shares and penalties."""
    count, nodes = points.shape[:2]
    tables = (np.zeros((count, *(nodes * edges,) * 2), np.float32) for _ in range(2))
    found = Relaxation(np.empty(count), next(tables), next(tables), np.zeros((count, nodes), np.float32))
    points = np.ascontiguousarray(points, np.float64)
    steps = max(40, int(6 * nodes**0.5))

    def work(start: int, stop: int) -> None:
        _relax(points[start:stop], steps, *(part[start:stop] for part in found))

    spread(work, count, chunk=8)
    return found


@kernel
def _relax(
    points: np.ndarray, steps: int, bounds: np.ndarray, shares: np.ndarray, penalties: np.ndarray, prices: np.ndarray
) -> None:
    for row in range(len(points)):
        distances = euclidean(points[row])
        bounds[row] = cycle_length(distances, insertion(distances, True, 0))
        if len(distances) > 3:
            bounds[row], best = _ascend(distances, bounds[row], steps, shares[row])
            for node in range(len(best)):
                prices[row, node] = best[node]
            if penalties.size:
                penalties[row] = _penalties(distances, best)


@kernel
def _ascend(distances: np.ndarray, upper: float, steps: int, shares: np.ndarray) -> tuple[float, np.ndarray]:
    """The highest bound of `steps` subgradient steps, and its prices (N,). Fills `shares` (N, N), if not empty."""
    count = len(distances)
    prices, best_prices, best, weights = np.zeros(count), np.zeros(count), -np.inf, 0.0
    for step in range(steps):
        bound, surplus, parent, _ = _one_tree(distances, prices)
        if bound > best:
            best, best_prices = bound, prices.copy()
        norm = 0.0
        for node in range(count):
            norm += surplus[node] ** 2
        ended = norm == 0 or bound >= upper
        if shares.size:
            weight = 1e9 if ended else step + 1.0
            _count_edges(distances, prices, parent, weight, shares)
            weights += weight
        if ended:
            break
        stride = 2 * 0.005 ** (step / steps) * (upper - bound) / norm
        for node in range(count):
            prices[node] += stride * surplus[node]
    shares /= weights
    return best, best_prices


@kernel
def _count_edges(
    distances: np.ndarray, prices: np.ndarray, parent: np.ndarray, weight: float, shares: np.ndarray
) -> None:
    first, second = two_cheapest(distances[0], prices, 1)[:2]
    for node in range(len(parent)):
        # The tree's root is node 1, so the first two nodes stand for the two edges at node 0.
        a, b = (node, parent[node]) if node > 1 else (0, first if node else second)
        shares[a, b] += weight
        shares[b, a] += weight


@kernel
def _penalties(distances: np.ndarray, prices: np.ndarray) -> np.ndarray:
    """Forcing an edge into the 1-tree displaces the dearest edge on the cycle that it closes."""
    count, (_, _, parent, order) = len(distances), _one_tree(distances, prices)
    displaced = np.full((count, count), -np.inf)
    for size in range(1, count - 1):
        node, up = order[size], parent[order[size]]
        for earlier in order[:size]:
            dearest = max(displaced[up, earlier], distances[node, up] + prices[node] + prices[up])
            displaced[node, earlier] = displaced[earlier, node] = dearest
    second = two_cheapest(distances[0], prices, 1)[1]
    for a in range(count):
        displaced[0, a] = displaced[a, 0] = distances[0, second] + prices[0] + prices[second]
    for a in range(count):
        for b in range(count):
            displaced[a, b] = max(0.0, distances[a, b] + prices[a] + prices[b] - displaced[a, b]) if a != b else 0.0
    return displaced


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
    for node in two_cheapest(distances[0], prices, 1)[:2]:
        bound += distances[0, node]
        surplus[node] += 1
    surplus[0] = 0
    for node in range(count):
        bound += prices[node] * surplus[node]
    return bound, surplus, parent, order


@kernel
def two_cheapest(distances: np.ndarray, prices: np.ndarray, start: int) -> tuple[int, int, float, float]:
    """Of the nodes from `start` on, the two cheapest to reach, the first's cost, and how much dearer the second is."""
    first, second, least, next_least = 0, 0, np.inf, np.inf
    for node in range(start, len(prices)):
        cost = distances[node] + prices[node]
        if cost < least:
            first, second, least, next_least = node, first, cost, least
        elif cost < next_least:
            second, next_least = node, cost
    return first, second, least, next_least - least
