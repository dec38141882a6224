"""The search for a tour through so many points that a table of their distances would take seconds to fill."""

import numpy as np

from solvers.effort import Effort
from solvers.tsp.chains import PARTNER, REWARD
from solvers.tsp.instance import Instance
from solvers.tsp.neighbours import NEIGHBOURS, SPREAD
from solvers.tsp.search import cooled

FEWEST_POINTS = 2_001
_SAMPLES = ((1, 16), (8, 4), (64, 4), (512, 4))
"""Neighbours are chosen from the nearest few among all points, and among one in 8, 64 and 512, which reach farther."""


def large_tour(instance: Instance, seed: int, effort: Effort) -> np.ndarray:
    """A closed tour on unrounded straight lines. It joins the end, or an open route's extra stop, to the start."""
    points = instance.space()
    count = len(points)
    near, lengths = _neighbours(points)
    tour = _nearest_first(points, near, instance.start, instance.end)
    typical = float(np.quantile(lengths[lengths > 0], 0.25)) if lengths.any() else 0.0
    reward = 4 * np.ptp(points, axis=0).sum() + 1
    rows = np.column_stack([points, np.full(count, -1.0), np.full(count, -reward)])
    last = count if instance.open else instance.end
    if instance.open:
        # The extra stop has no coordinates, and is free to reach from anywhere.
        rows = np.vstack([rows, rows[0]])
        rows[count, :PARTNER] = np.nan
        near = np.vstack([np.insert(near[:, :-1], 0, count, axis=1), near[instance.start]])
        tour = np.append(tour, count)
    if last is not None:
        rows[[instance.start, last], PARTNER] = last, instance.start
    tolerance = max(1e-9 * typical, -1e-14 * rows[0, REWARD])
    return cooled(rows, np.stack([near, near]), tour, False, typical, tolerance, seed, effort)


def _neighbours(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N, K) stops near each point, chosen as `neighbour_lists` does, and their distances."""
    # SciPy takes longer to import than a small search takes to run.
    from scipy.spatial import KDTree

    own = np.arange(len(points))[:, None]
    offered = np.hstack([KDTree(points[::step]).query(points, few)[1] * step for step, few in _SAMPLES])
    offered.sort()
    spots = points[offered]
    lengths = np.linalg.norm(spots - points[:, None], axis=2)
    lengths[(offered == own) | (offered == np.roll(offered, 1, axis=1))] = np.inf
    unshadowed = np.where(lengths > 0, lengths, np.inf)
    priority = lengths.copy()
    for _ in range(SPREAD):
        picks = unshadowed.argmin(1, keepdims=True)
        priority[own, picks] = np.where(np.isfinite(unshadowed[own, picks]), -np.inf, priority[own, picks])
        unshadowed[np.linalg.norm(spots - spots[own, picks], axis=2) <= lengths] = np.inf
    chosen = priority.argsort()[:, :NEIGHBOURS]
    chosen = chosen[own, lengths[own, chosen].argsort()]
    return offered[own, chosen], lengths[own, chosen]


def _nearest_first(points: np.ndarray, near: np.ndarray, start: int, end: int | None) -> np.ndarray:
    """The nearest-neighbour tour from the start, with the end last. All points are searched only at a dead end."""
    finish = [] if end is None else [end]
    unvisited = np.ones(len(points), bool)
    unvisited[[start, *finish]] = False
    lists = near.tolist()
    tour = [start]
    for _ in range(unvisited.sum()):
        onward = next((stop for stop in lists[tour[-1]] if unvisited[stop]), None)
        if onward is None:
            left = np.flatnonzero(unvisited)
            offsets = points[left] - points[tour[-1]]
            onward = left[np.einsum("ij,ij->i", offsets, offsets).argmin()]
        unvisited[onward] = False
        tour.append(onward)
    return np.array(tour + finish)
