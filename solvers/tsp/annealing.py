"""Simulated annealing as the paper ran it: swap two random positions, cool exponentially, keep the best tour."""

import math

import numpy as np

from solvers.compiled import inline, kernel
from solvers.tsp.splitmix import draw, two_below

UNIT_SQUARE_MEAN_DISTANCE = 0.5214
_LEEWAY = -np.log((np.arange(2**16) + 0.5) / 2**16).astype(np.float32)
"""Quantiles of the exponential distribution. A move passes if it costs less than a random one times the temperature,
which is Metropolis's rule to within 1e-5 in probability, and needs no exponential at each step."""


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
        # The lowest bits have next to no part in i and j.
        if change >= temperature * _LEEWAY[bits & np.uint64(0xFFFF)]:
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
    a, before_a, after_a = _with_neighbours(tour, i)
    b, before_b, after_b = _with_neighbours(tour, j)
    removed = (distances[a, before_a] + distances[a, after_a]) + (distances[b, before_b] + distances[b, after_b])
    added = (distances[b, before_a] + distances[b, after_a]) + (distances[a, before_b] + distances[a, after_b])
    # Neighbours keep the edge between them, which was counted as removed twice and as added with length zero.
    kept = 2 * distances[a, b] * ((b == before_a) | (b == after_a))
    return added - removed + kept


@inline
def _with_neighbours(tour: np.ndarray, i: np.int64) -> tuple[np.uint64, np.uint64, np.uint64]:
    """Unsigned indices spare numba's checks for negative ones."""
    before, after = np.uint64(i - 1 + len(tour) * (i == 0)), np.uint64((i + 1) * (i + 1 < len(tour)))
    return np.uint64(tour[np.uint64(i)]), np.uint64(tour[before]), np.uint64(tour[after])
