"""One vehicle's route for an instance. A path becomes a closed tour with one fixed leg, from its end to its start."""

import time

import numpy as np

from solvers.effort import Progress, time_left
from solvers.tsp.distances import checked_distances
from solvers.tsp.exact import proved_tour
from solvers.tsp.fixed_edges import IMPOSSIBLE, edge_mask, rewarded, tour_mask
from solvers.tsp.instance import Instance
from solvers.tsp.large import FEWEST_POINTS, large_tour
from solvers.tsp.search import MAX_ENUMERATED, short_tour, tour_effort
from surefoot_base.errors import InputError


def searched_route(
    instance: Instance, seed: int = 0, time_limit: float | None = None, progress: Progress | None = None
) -> tuple[np.ndarray, bool]:
    """A short route (N,) from the start, and whether it is known to be the shortest."""
    began = time.perf_counter()
    if instance.weights is None and len(instance) >= FEWEST_POINTS and not instance.fixed_edges:
        effort = tour_effort(len(instance), False, time_limit, progress)
        return from_start(instance, large_tour(instance, seed, effort)), False
    costs, edges = _as_closed_tour(instance)
    if edges:
        fixed = edge_mask(len(costs), edges, instance.directed)
        lowered = rewarded(costs, fixed)
        tour = short_tour(lowered, seed, time_left(time_limit, began), progress)
        if (fixed > tour_mask(tour, instance.directed)).any():
            raise InputError(f"Instance {instance.name!r}: {IMPOSSIBLE}")
    else:
        tour = short_tour(costs, seed, time_left(time_limit, began), progress)
    return from_start(instance, tour), len(costs) <= MAX_ENUMERATED


def exact_route(instance: Instance, time_limit: float | None = None) -> tuple[np.ndarray, bool]:
    """The shortest route (N,) from the start, and whether the proof ended in time."""
    # The proof's preparation cannot be cut short, and takes up to about this long. Less time is better spent searching.
    if time_limit is not None and time_limit < len(instance) / 200 + 5e-8 * len(instance) ** 3:
        return searched_route(instance, time_limit=time_limit)
    tour, proved = proved_tour(*_as_closed_tour(instance), time_limit)
    return from_start(instance, tour), proved


def from_start(instance: Instance, tour: np.ndarray) -> np.ndarray:
    """A closed tour as the instance's route: from its start, and toward its end if it has one."""
    tour = np.roll(tour, -int((tour == instance.start).argmax()))
    last = len(instance) if instance.open else instance.end
    if last is not None and tour[-1] != last:
        tour[1:] = tour[:0:-1].copy()
    return tour[: len(instance)]


def _as_closed_tour(instance: Instance) -> tuple[np.ndarray, list[tuple[int, int]]]:
    """Costs and fixed edges. An open route ends at an extra stop that is free to reach from anywhere."""
    costs, edges = checked_distances(instance.distances(), directed=True), list(instance.fixed_edges)
    if instance.no_road < np.inf:
        # A code such as 9999 may be less than a long way round.
        closed = costs >= instance.no_road
        costs = np.where(closed, 2 * len(costs) * np.abs(costs).max(where=~closed, initial=0) or 1, costs)
    if instance.open:
        return np.pad(costs, (0, 1)), [*edges, (len(instance), instance.start)]
    return costs, edges if instance.end is None else [*edges, (instance.end, instance.start)]
