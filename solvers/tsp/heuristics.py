"""The paper's four heuristics and iterated local search, for one instance or a batch."""

from typing import Literal, get_args

import numpy as np

from solvers.threads import spread
from solvers.tsp.annealing import anneal, schedule
from solvers.tsp.construction import construct, construct_euclidean
from solvers.tsp.distances import MAX_MAGNITUDE, MAX_NODES, checked_distances, distance_matrix
from solvers.tsp.local_search import improve
from surefoot_base.errors import require

Heuristic = Literal["nn", "ni", "fi", "sa", "ils"]
HEURISTICS: tuple[Heuristic, ...] = get_args(Heuristic)
KICKS_A_NODE = 10
_RANDOM = ("sa", "ils")


def heuristic_tour(distances: np.ndarray, method: Heuristic, seed: int = 0) -> np.ndarray:
    """A tour (N,) from node 0, for symmetric `distances` (N, N).

    The paper's methods are nearest neighbour, nearest insertion, farthest insertion and simulated annealing. `ils`,
    iterated local search from farthest insertion, is far stronger. The last two use the seed.
    """
    return heuristic_candidates(distances, method, 1, seed)[0]


def heuristic_candidates(distances: np.ndarray, method: Heuristic, count: int, seed: int = 0) -> np.ndarray:
    """Up to `count` tours (K, N), each from another start or with other random numbers. The first is the usual one."""
    _check(method, seed)
    distances, nodes = checked_distances(distances), len(distances)
    count = count if method in _RANDOM else min(count, nodes)
    starts, states = np.arange(count) * nodes // count, np.random.SeedSequence(seed).generate_state(count, np.uint64)
    if method == "sa" and nodes > 3:
        return from_first_node(np.stack([anneal(distances, *schedule(distances), state) for state in states]))
    tours = np.stack(
        [construct(distances, method == "nn", method in ("fi", "ils"), start) for start in starts.tolist()]
    )
    return from_first_node(improve(distances, tours, KICKS_A_NODE * nodes, states[0]) if method == "ils" else tours)


def heuristic_tours(points: np.ndarray, method: Heuristic, seed: int = 0, threads: int | None = None) -> np.ndarray:
    """Tours (B, N) for Euclidean `points` (B, N, 2). Instance i has the seed `seed + i`, whatever the threads."""
    _check(method, seed)
    points = np.ascontiguousarray(points, dtype=np.float64)
    shaped = points.ndim == 3 and points.shape[2] == 2 and 1 <= points.shape[1] <= MAX_NODES
    require(shaped, "the shape of points", points.shape, f"(B, N, 2) with N from 1 to {MAX_NODES}")
    largest = float(np.abs(points).max(initial=0))
    require(largest <= MAX_MAGNITUDE, "every coordinate", largest, f"finite and at most {MAX_MAGNITUDE:g}")
    tours = np.empty(points.shape[:2], dtype=np.int64)

    def search_one(row: int, _: int) -> None:
        tours[row] = heuristic_tour(distance_matrix(points[row]), method, seed + row)

    def construct_many(start: int, stop: int) -> None:
        construct_euclidean(points[start:stop], method == "nn", method == "fi", tours[start:stop])

    if method in _RANDOM:
        spread(search_one, len(points), threads)
    else:
        spread(construct_many, len(points), threads, chunk=64)
    return from_first_node(tours)


def from_first_node(tours: np.ndarray) -> np.ndarray:
    """The same cycles (..., N), starting at node 0."""
    count = tours.shape[-1]
    return np.take_along_axis(tours, (np.arange(count) + tours.argmin(-1)[..., None]) % count, axis=-1)


def _check(method: Heuristic, seed: int) -> None:
    require(method in HEURISTICS, "heuristic", method, f"one of {', '.join(HEURISTICS)}")
    require(seed >= 0, "seed", seed, "at least 0")
