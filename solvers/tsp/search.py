"""The shortest tour that we can find without a proof: a start, then `chains` of moves between kicks, slowly cooling."""

import time
from itertools import permutations

import numpy as np

from solvers.effort import Effort, Progress, time_left
from solvers.tsp.assignment import cheapest_assignment, patched_tour
from solvers.tsp.chains import iterate, new_state
from solvers.tsp.distances import is_symmetric
from solvers.tsp.neighbours import neighbour_lists

KICKS_A_STOP = 10
DIRECTED_KICKS_A_STOP = 200
FEWEST_KICKS, MOST_KICKS = 2_000, 30_000
HEAT = 0.5
"""At first a kick may lose about this share of a typical leg's cost, and still be kept. It falls to 0."""
MAX_ENUMERATED = 7
MAX_ASSIGNED = 2_000
"""Past this size the assignment relaxation takes longer than it saves."""
_KICKS_AT_ONCE = 50
_RELAXING_SECONDS = 1e-6
"""The assignment relaxation is worth its time only within a limit of this many seconds for each pair of stops."""


def tour_effort(count: int, directed: bool, time_limit: float | None, progress: Progress | None = None) -> Effort:
    """Without a `time_limit`, in seconds, the effort depends only on the size, and a seed repeats the result."""
    kicks = int(np.clip(count * (DIRECTED_KICKS_A_STOP if directed else KICKS_A_STOP), FEWEST_KICKS, MOST_KICKS))
    if time_limit is not None:
        kicks = max(kicks, count**3)
    return Effort(kicks / _KICKS_AT_ONCE, time_limit, progress)


def short_tour(
    costs: np.ndarray, seed: int = 0, time_limit: float | None = None, progress: Progress | None = None
) -> np.ndarray:
    """A closed tour (N,) for finite float64 `costs` (N, N), from row to column, with a zero diagonal."""
    count = len(costs)
    began = time.perf_counter()
    if count <= MAX_ENUMERATED:
        tours = np.array([(0, *rest) for rest in permutations(range(1, count))])
        return tours[costs[tours, np.roll(tours, -1, 1)].sum(1).argmin()]
    directed = not is_symmetric(costs)
    effort = tour_effort(count, directed, time_left(time_limit, began), progress)
    relaxed = directed and count <= MAX_ASSIGNED and (time_limit or np.inf) > _RELAXING_SECONDS * count**2
    if relaxed:
        # Reduced costs rank tours alike, and tell better which legs are promising.
        assignment = cheapest_assignment(costs)
        costs, best = assignment.reduced, patched_tour(assignment)
    else:
        best = _nearest_first(costs)
    if costs.min() >= 0 and costs.max() > (ceiling := 2 * costs[best, np.roll(best, -1)].sum()):
        # A table may mark a closed road by a huge cost, which would drown the others in rounding.
        costs = np.minimum(costs, ceiling)
    onward = neighbour_lists(costs, lambda: effort.spent > 0.25)
    near = np.stack([neighbour_lists(costs.T, lambda: effort.spent > 0.25) if directed else onward, onward])
    nearby = np.abs(np.take_along_axis(costs, onward, 1))
    typical = float(np.quantile(nearby[nearby > 0], 0.25)) if nearby.any() else 0.0
    tolerance = max(1e-9 * typical, 1e-14 * max(costs.max(), -costs.min()))
    return cooled(costs, near, best, directed, typical, tolerance, seed, effort, relaxed)


def cooled(
    costs: np.ndarray,
    near: np.ndarray,
    best: np.ndarray,
    directed: bool,
    typical: float,
    tolerance: float,
    seed: int,
    effort: Effort,
    relaxed: bool = False,
) -> np.ndarray:
    """Improve the tour `best` in place until the effort is spent. With `relaxed` costs, a tour of 0 ends that early."""
    state = new_state(best)
    random = np.random.default_rng(seed)
    excess = 0.0
    while not (relaxed and costs[best, np.roll(best, -1)].sum() <= tolerance):
        allowances = random.exponential(HEAT * typical * max(0, 1 - effort.spent), _KICKS_AT_ONCE)
        bits = random.integers(2**64, dtype=np.uint64)
        excess = iterate(costs, near, state, best, directed, tolerance, allowances, bits, excess)
        if not effort.goes_on(1.0):
            break
    return best


def _nearest_first(costs: np.ndarray) -> np.ndarray:
    """The nearest-neighbour tour. In NumPy it is quick enough, and spares the first run a kernel to compile."""
    tour, visited = np.zeros(len(costs), np.int64), np.zeros(len(costs))
    for step in range(1, len(costs)):
        visited[tour[step - 1]] = np.inf
        tour[step] = (costs[tour[step - 1]] + visited).argmin()
    return tour
