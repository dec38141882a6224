"""Kernels that build a tour node by node, from distances (N, N), in O(N^2)."""

import numpy as np

from solvers.compiled import inline, kernel


@kernel
def construct(distances: np.ndarray, neighbour: bool, farthest: bool, start: int) -> np.ndarray:
    """A tour (N,) by nearest neighbour, or else by farthest or nearest insertion.

    A `start` of 0 is the paper's: node 0, or for farthest insertion an end of the longest edge. Others count from it.
    """
    return nearest_neighbour(distances, start) if neighbour else insertion(distances, farthest, start)


@kernel
def construct_euclidean(points: np.ndarray, neighbour: bool, farthest: bool, tours: np.ndarray) -> None:
    """Fill `tours` (B, N) for `points` (B, N, 2). At these sizes a return to Python would cost more than a tour."""
    for row in range(len(points)):
        for step, node in enumerate(construct(euclidean(points[row]), neighbour, farthest, 0)):
            tours[row, step] = node


@kernel
def euclidean(points: np.ndarray) -> np.ndarray:
    """Distances (N, N) between `points` (N, 2)."""
    x, y, distances = points[:, 0].copy(), points[:, 1].copy(), np.empty((len(points), len(points)))
    for a in range(len(points)):
        for b in range(len(points)):
            distances[a, b] = np.sqrt((x[a] - x[b]) ** 2 + (y[a] - y[b]) ** 2)
    return distances


@kernel
def nearest_neighbour(distances: np.ndarray, start: int) -> np.ndarray:
    """Always go to the nearest node not yet visited."""
    count = len(distances)
    tour = (np.arange(count) + start) % count
    for step in range(1, count):
        here, nearest = tour[step - 1], step
        for place in range(step + 1, count):
            if distances[here, tour[place]] < distances[here, tour[nearest]]:
                nearest = place
        tour[step], tour[nearest] = tour[nearest], tour[step]
    return tour


@kernel
def insertion(distances: np.ndarray, farthest: bool, start: int) -> np.ndarray:
    """Insert the node nearest to the tour, or farthest from it, at its cheapest place."""
    count = len(distances)
    sign = -1.0 if farthest else 1.0
    node = (start + (_end_of_longest_edge(distances) if farthest else 0)) % count
    tour = np.zeros(count, np.int64)
    inside = np.zeros(count, np.bool_)
    reach = np.full(count, np.inf)
    for size in range(count):
        _insert(distances, tour, size, node)
        inside[node] = True
        latest, best = node, np.inf
        for other in range(count):
            reach[other] = min(reach[other], distances[latest, other])
            if not inside[other] and sign * reach[other] < best:
                node, best = other, sign * reach[other]
    return tour


@inline
def _end_of_longest_edge(distances: np.ndarray) -> int:
    end, longest = 0, -np.inf
    for a in range(len(distances)):
        for b in range(a + 1, len(distances)):
            if distances[a, b] > longest:
                end, longest = a, distances[a, b]
    return end


@inline
def _insert(distances: np.ndarray, tour: np.ndarray, size: int, node: int) -> None:
    cheapest, least = 0, np.inf
    for place in range(size):
        a, b = tour[place], tour[place + 1 if place + 1 < size else 0]
        detour = distances[node, a] + distances[node, b] - distances[a, b]
        if detour < least:
            cheapest, least = place + 1, detour
    for place in range(size, cheapest, -1):
        tour[place] = tour[place - 1]
    tour[cheapest] = node
