"""Iterated 2-opt, which gives the exact solver a start that is nearly always optimal or close to it."""

import numpy as np

from solvers.compiled import inline, kernel
from solvers.tsp.splitmix import draw, two_below


@kernel
def iterated_two_opt(distances: np.ndarray, start: np.ndarray, kicks: int) -> np.ndarray:
    """The best tour (N,) after `kicks` rounds of exchanging two neighbouring stretches and repairing by 2-opt."""
    count = len(start)
    tolerance = 1e-12 * np.abs(distances).max()
    best, state = start.copy(), np.uint64(0)
    restless = np.ones(count, np.bool_)
    _descend(distances, best, restless, tolerance)
    for _ in range(kicks):
        state, bits = draw(state)
        origin = two_below(bits, count)[0]
        state, bits = draw(state)
        first, second = two_below(bits, (count - 2) // 2)
        tour = _exchanged(best, origin, first + 1, second + 1, restless)
        _descend(distances, tour, restless, tolerance)
        if cycle_length(distances, tour) <= cycle_length(distances, best):
            best = tour
    return best


@kernel
def cycle_length(distances: np.ndarray, tour: np.ndarray) -> float:
    """The length of a closed tour (N,)."""
    total = 0.0
    for place in range(len(tour)):
        total += distances[tour[place - 1], tour[place]]
    return total


@inline
def _exchanged(
    tour: np.ndarray, origin: np.int64, first: np.int64, second: np.int64, restless: np.ndarray
) -> np.ndarray:
    """A copy in which the `first` nodes from position `origin` follow the `second` nodes after them."""
    count, kicked = len(tour), tour.copy()
    for step in range(first + second):
        kicked[(origin + step) % count] = tour[(origin + (step + first) % (first + second)) % count]
    for cut in (origin, origin + second, origin + first + second):
        restless[kicked[cut % count]] = restless[kicked[cut % count - 1]] = True
    return kicked


@kernel
def _descend(distances: np.ndarray, tour: np.ndarray, restless: np.ndarray, tolerance: float) -> None:
    """Apply 2-opt moves in place, trying only edges at `restless` nodes, until no node is restless."""
    count, moved = len(tour), True
    while moved:
        moved = False
        for place in range(count):
            node = tour[place]
            if restless[node]:
                restless[node] = False
                for edge in (place, (place + 1) % count):
                    moved |= _uncross(distances, tour, edge, restless, tolerance)


@inline
def _uncross(distances: np.ndarray, tour: np.ndarray, i: int, restless: np.ndarray, tolerance: float) -> bool:
    """Make the best 2-opt move that removes the edge into position i, if one gains."""
    a, b = tour[i - 1], tour[i]
    partner, most = -1, tolerance
    for j in range(len(tour)):
        c, d = tour[j - 1], tour[j]
        gain = distances[a, b] + distances[c, d] - distances[a, c] - distances[b, d]
        if gain > most and j != i:
            partner, most = j, gain
    if partner >= 0:
        restless[a] = restless[b] = restless[tour[partner - 1]] = restless[tour[partner]] = True
        low, high = min(i, partner), max(i, partner) - 1
        for step in range((high - low + 1) // 2):
            tour[low + step], tour[high - step] = tour[high - step], tour[low + step]
    return partner >= 0
