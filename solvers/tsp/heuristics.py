"""The paper's four heuristics, for one instance or a batch."""

from typing import Literal, get_args

import numpy as np

from solvers.errors import require
from solvers.threads import spread
from solvers.tsp.annealing import anneal, schedule
from solvers.tsp.construction import construct, construct_euclidean
from solvers.tsp.distances import MAX_MAGNITUDE, MAX_NODES, checked_distances, distance_matrix

Heuristic = Literal["nn", "ni", "fi", "sa"]
HEURISTICS: tuple[Heuristic, ...] = get_args(Heuristic)


def heuristic_tour(distances: np.ndarray, method: Heuristic, seed: int = 0) -> np.ndarray:
    """A tour (N,) from node 0, for symmetric `distances` (N, N).

    The methods are nearest neighbour, nearest insertion, farthest insertion and simulated annealing, which alone
    uses the seed.
    """
    _check(method, seed)
    distances = checked_distances(distances)
    if method != "sa":
        return from_first_node(construct(distances, method == "nn", method == "fi"))
    if len(distances) <= 3:
        return np.arange(len(distances))
    state = np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]
    return from_first_node(anneal(distances, *schedule(distances), state))


def heuristic_tours(points: np.ndarray, method: Heuristic, seed: int = 0, threads: int | None = None) -> np.ndarray:
    """Tours (B, N) for Euclidean `points` (B, N, 2). Instance i has the seed `seed + i`, whatever the threads."""
    _check(method, seed)
    points = np.ascontiguousarray(points, dtype=np.float64)
    shaped = points.ndim == 3 and points.shape[2] == 2 and 1 <= points.shape[1] <= MAX_NODES
    require(shaped, "the shape of points", points.shape, f"(B, N, 2) with N from 1 to {MAX_NODES}")
    largest = float(np.abs(points).max(initial=0))
    require(largest <= MAX_MAGNITUDE, "every coordinate", largest, f"finite and at most {MAX_MAGNITUDE:g}")
    tours = np.empty(points.shape[:2], dtype=np.int64)

    def anneal_one(row: int, _: int) -> None:
        tours[row] = heuristic_tour(distance_matrix(points[row]), method, seed + row)

    def construct_many(start: int, stop: int) -> None:
        construct_euclidean(points[start:stop], method == "nn", method == "fi", tours[start:stop])

    if method == "sa":
        spread(anneal_one, len(points), threads)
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
