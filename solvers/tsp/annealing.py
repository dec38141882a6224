"""Simulated annealing as the paper ran it: swap two random positions, cool exponentially, keep the best tour."""

import math

import numpy as np

from solvers.compiled import inline, kernel
from solvers.tsp.splitmix import draw, two_below, uniform

UNIT_SQUARE_MEAN_DISTANCE = 0.5214
HOPELESS = 20.0
"""A move that costs this many temperatures passes twice in a billion tries, so no number is drawn for it."""


def schedule(distances: np.ndarray) -> tuple[float, float, int]:
    """Table 5's first and last temperature and number of steps: its first column up to 20 nodes, else the others.

    The temperatures suit the unit square. They follow other units by powers of two, and so stay Table 5's on it.
    """
    count = len(distances)
    mean = distances.sum() / max(count * (count - 1), 1)
    unit = 2.0 ** round(math.log2(mean / UNIT_SQUARE_MEAN_DISTANCE)) if mean > 0 else 1.0
    return (2.5 * unit, 0.025 * unit, 50_000) if count <= 20 else (2.5 * unit, 0.0025 * unit, 5_000_000)


@kernel
def anneal(distances: np.ndarray, hottest: float, coldest: float, steps: int, state: np.uint64) -> np.ndarray:
    """The best tour (N,) seen in `steps` moves from a random order. N is at least 4; `state` seeds the moves."""
    count = len(distances)
    tour = np.arange(count)
    for place in range(1, count):
        state, bits = draw(state)
        other = two_below(bits, place + 1)[0]
        tour[place], tour[other] = tour[other], tour[place]
    best, excess = tour.copy(), 0.0
    temperature, cooling = hottest, (coldest / hottest) ** (1 / steps)
    for _ in range(steps):
        temperature *= cooling
        state, bits = draw(state)
        i, j = two_below(bits, count)
        change = _swap_cost(distances, tour, i, j)
        if change > HOPELESS * temperature:
            continue
        if change > 0:
            state, bits = draw(state)
            if uniform(bits) > math.exp(-change / temperature):
                continue
        tour[i], tour[j] = tour[j], tour[i]
        excess += change
        if excess < 0:
            excess = 0.0
            for place in range(count):
                best[place] = tour[place]
    return best


@inline
def _swap_cost(distances: np.ndarray, tour: np.ndarray, i: np.int64, j: np.int64) -> float:
    """How much longer the tour gets if positions i and j trade nodes."""
    count = len(tour)
    a, before_a, after_a = tour[i], tour[i - 1], tour[i + 1 - count]
    b, before_b, after_b = tour[j], tour[j - 1], tour[j + 1 - count]
    removed = distances[a, before_a] + distances[a, after_a] + distances[b, before_b] + distances[b, after_b]
    added = distances[b, before_a] + distances[b, after_a] + distances[a, before_b] + distances[a, after_b]
    # Neighbours keep the edge between them, which was counted as removed twice and as added with length zero.
    kept = 2 * distances[a, b] if (b == before_a) | (b == after_a) else 0.0
    return added - removed + kept
