"""Lower bounds for stretches of tours. A stretch is some consecutive moves, and its two ends stay where they are."""

import numpy as np

from solvers.compiled import kernel
from solvers.tsp.bound import _ascend
from solvers.tsp.construction import euclidean

_SUBGRADIENT_STEPS = 25


def stretch_gaps(stops: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """By how many percent (S,) each path is longer than the Held-Karp bound of all paths through the same stops.

    Path s makes `moves[s]` moves along the first of its `stops` (S, M, 2).
    """
    gaps = np.zeros(len(stops))
    _fill_gaps(np.ascontiguousarray(stops, np.float64), np.ascontiguousarray(moves, np.int64), gaps)
    return gaps


@kernel
def _fill_gaps(stops: np.ndarray, moves: np.ndarray, gaps: np.ndarray) -> None:
    no_shares = np.empty((0, 0), np.float32)
    for row in range(len(stops)):
        count = moves[row] + 1
        between, length = euclidean(stops[row, :count]), 0.0
        for stop in range(1, count):
            length += between[stop - 1, stop]
        if count > 3 and length > 0:
            bound = _ascend(_closed(between, 10 * length), length, _SUBGRADIENT_STEPS, no_shares)[0]
            gaps[row] = 100 * max(length / bound - 1, 0.0)


@kernel
def _closed(between: np.ndarray, far: float) -> np.ndarray:
    """Distances with one more node, number 0, that is at both ends and `far` from the rest: paths become tours."""
    count = len(between)
    distances = np.full((count + 1, count + 1), far)
    for a in range(count):
        for b in range(count):
            distances[a + 1, b + 1] = between[a, b]
    for end in (0, 1, count):
        distances[0, end] = distances[end, 0] = 0.0
    return distances
