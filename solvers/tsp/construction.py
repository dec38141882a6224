"""Kernels that build a tour node by node, from distances (N, N), in O(N^2)."""

import numpy as np

from solvers.compiled import inline, kernel


@kernel
def construct(distances: np.ndarray, neighbour: bool, farthest: bool) -> np.ndarray:
    """A tour (N,) by nearest neighbour, or else by farthest or nearest insertion."""
    return nearest_neighbour(distances) if neighbour else insertion(distances, farthest)


@kernel
def construct_euclidean(points: np.ndarray, neighbour: bool, farthest: bool, tours: np.ndarray) -> None:
    """Fill `tours` (B, N) for `points` (B, N, 2). At these sizes a return to Python would cost more than a tour."""
    count = points.shape[1]
    distances = np.empty((count, count))
    for row in range(len(points)):
        x, y = points[row, :, 0].copy(), points[row, :, 1].copy()
        for a in range(count):
            for b in range(count):
                distances[a, b] = np.sqrt((x[a] - x[b]) ** 2 + (y[a] - y[b]) ** 2)
        for step, node in enumerate(construct(distances, neighbour, farthest)):
            tours[row, step] = node


@kernel
def nearest_neighbour(distances: np.ndarray) -> np.ndarray:
    """From node 0, always go to the nearest node not yet visited."""
    count = len(distances)
    tour = np.arange(count)
    for step in range(1, count):
        here, nearest = tour[step - 1], step
        for place in range(step + 1, count):
            if distances[here, tour[place]] < distances[here, tour[nearest]]:
                nearest = place
        tour[step], tour[nearest] = tour[nearest], tour[step]
    return tour


@kernel
def insertion(distances: np.ndarray, farthest: bool) -> np.ndarray:
    """Insert the node nearest to the tour, or farthest from it, at its cheapest place.

    Nearest insertion starts at node 0, and farthest insertion at an end of the longest edge.
    """
    count = len(distances)
    sign = -1.0 if farthest else 1.0
    node = _end_of_longest_edge(distances) if farthest else 0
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
