"""Optimal lengths, from the exact solver, cached by the instances' coordinates."""

from functools import partial

import numpy as np

from datamodules.cache import cache_folder, cached_arrays, fingerprint
from datamodules.tsp.sources import progress
from solvers.threads import spread
from solvers.tsp import distance_matrix, optimal_tour, tour_lengths

BLOCK_ROWS = 100
"""Optima are stored this many at a time, so an interruption loses little and a larger count reuses a smaller one."""


def optimal_lengths(points: np.ndarray, cache: str | None, threads: int | None) -> np.ndarray:
    """The length (B,) of the shortest tour through each instance of `points` (B, N, 2)."""
    lengths, folder = np.empty(len(points)), cache_folder(cache) / "tsp-optima"
    with progress("Optimal tours", len(points)) as bar:
        for start in range(0, len(points), BLOCK_ROWS):
            block = points[start : start + BLOCK_ROWS]
            stored = cached_arrays("optima", fingerprint(block), partial(_solve, block, threads), folder)
            lengths[start : start + BLOCK_ROWS] = tour_lengths(block, stored["tours"])
            bar.update(len(block))
    return lengths


def _solve(points: np.ndarray, threads: int | None) -> dict[str, np.ndarray]:
    tours = np.empty(points.shape[:2], dtype=np.uint16)

    def work(row: int, _: int) -> None:
        tours[row] = optimal_tour(distance_matrix(points[row]))

    spread(work, len(points), threads)
    return {"tours": tours}
