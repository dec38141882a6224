"""2-opt and Or-opt on neighbour lists, alone or between random kicks.

A tour is kept with each node's place in it. Only nodes on a stack of restless ones are examined, and a move puts the
ends of its edges back there, so a repair costs time in proportion to the damage.
"""

import numpy as np

from solvers.compiled import any_int, kernel, routine
from solvers.tsp.splitmix import draw, two_below

NEIGHBOURS = 10
LONGEST_MOVED = 3
LONGEST_KICKED = 30

# The rows of a search's state, each with an entry for each node. The stack's height is its last entry.
TOUR, PLACE, STACK, STACKED = range(4)


def improve(distances: np.ndarray, tours: np.ndarray, kicks: int = 0, seed: int = 0) -> np.ndarray:
    """Local optima (K, N) from `tours` (K, N). A kick swaps two adjacent stretches, and stays if the repair gains."""
    count, improved = len(distances), np.array(tours, np.int64, order="C")
    if count > 3:
        _improve(distances, _neighbours(distances, min(NEIGHBOURS, count - 1)), improved, kicks, np.uint64(seed))
    return improved


@kernel
def cycle_length(distances: np.ndarray, tour: np.ndarray) -> float:
    """The length of a closed tour (N,)."""
    total = 0.0
    for place in range(len(tour)):
        total += distances[tour[place - 1], tour[place]]
    return total


@kernel
def _neighbours(distances: np.ndarray, size: int) -> np.ndarray:
    """(N, size) each node's nearest others, in order."""
    near, reach = np.empty((len(distances), size), np.int64), np.empty(size)
    for node in range(len(distances)):
        reach[:] = np.inf
        for other in range(len(distances)):
            rank, distance = size - 1, distances[node, other]
            if other != node and distance < reach[rank]:
                while rank > 0 and distance < reach[rank - 1]:
                    near[node, rank], reach[rank] = near[node, rank - 1], reach[rank - 1]
                    rank -= 1
                near[node, rank], reach[rank] = other, distance
    return near


@kernel
def _improve(distances: np.ndarray, near: np.ndarray, tours: np.ndarray, kicks: int, random: np.uint64) -> None:
    count = len(distances)
    state, tolerance = np.zeros((4, count + 1), np.int64), 1e-12 * _largest(distances)
    for best in tours:
        _load(state, best)
        gain = np.inf
        # A move can open others far from it, so all nodes are examined again until none gains.
        while gain > 0:
            for node in range(count):
                _wake(state, node)
            gain = _descend(distances, near, state, tolerance)
        _store(state, best)
        for _ in range(kicks):
            random, where = draw(random)
            random, sizes = draw(random)
            first, second = two_below(sizes, min(LONGEST_KICKED, (count - 2) // 2))
            loss = _kick(distances, state, two_below(where, count)[0], first + 1, second + 1)
            if _descend(distances, near, state, tolerance) >= loss:
                _store(state, best)
            else:
                _load(state, best)


@routine
def _largest(distances: np.ndarray) -> float:
    """The largest size of an entry. NumPy's own `max` and `min` take long to compile."""
    largest = 0.0
    for a in range(len(distances)):
        for b in range(len(distances)):
            largest = max(largest, abs(distances[a, b]))
    return largest


@routine
def _load(state: np.ndarray, tour: np.ndarray) -> None:
    for place in range(len(tour)):
        state[TOUR, place], state[PLACE, tour[place]] = tour[place], place


@routine
def _store(state: np.ndarray, tour: np.ndarray) -> None:
    for place in range(len(tour)):
        tour[place] = state[TOUR, place]


@routine
def _kick(distances: np.ndarray, state: np.ndarray, origin: np.int64, first: np.int64, second: np.int64) -> float:
    """Move the `first` nodes after a place behind the `second` nodes that follow them, and return what that costs."""
    count = len(distances)
    before, head = state[TOUR, origin], state[TOUR, (origin + 1) % count]
    tail, after = state[TOUR, (origin + first) % count], state[TOUR, (origin + first + 1) % count]
    left, right = state[TOUR, (origin + first + second) % count], state[TOUR, (origin + first + second + 1) % count]
    _carry(state, before, head, tail, after, left, right)
    _exchange(state, left, tail, head, right)
    added = distances[before, after] + distances[left, head] + distances[tail, right]
    return added - distances[before, head] - distances[tail, after] - distances[left, right]


@routine
def _descend(distances: np.ndarray, near: np.ndarray, state: np.ndarray, tolerance: float) -> float:
    """Make gaining moves until no node is restless, and return their gain."""
    total = 0.0
    while state[STACK, -1]:
        state[STACK, -1] -= 1
        node = state[STACK, state[STACK, -1]]
        state[STACKED, node] = 0
        for way in range(-1, 2, 2):
            total += _two_opt(distances, near, state, node, way, tolerance)
            total += _or_opt(distances, near, state, node, way, tolerance)
    return total


@routine
def _two_opt(distances: np.ndarray, near: np.ndarray, state: np.ndarray, a: int, way: int, tolerance: float) -> float:
    """Trade the edge from `a` for one to a nearer node, if that gains."""
    b = _next(state, a, way)
    for rank in range(near.shape[1]):
        c = near[a, rank]
        if distances[a, c] >= distances[a, b]:
            break
        d = _next(state, c, way)
        gain = distances[a, b] + distances[c, d] - distances[a, c] - distances[b, d]
        if gain > tolerance:
            _exchange(state, a, b, c, d)
            return gain
    return 0.0


@routine
def _or_opt(distances: np.ndarray, near: np.ndarray, state: np.ndarray, head: int, way: int, tolerance: float) -> float:
    """Move a short stretch that starts at `head` to either side of a node near it, if that gains."""
    before, tail, middle = _next(state, head, -way), head, head
    for _ in range(min(LONGEST_MOVED, len(distances) - 3)):
        after = _next(state, tail, way)
        freed = distances[before, head] + distances[tail, after] - distances[before, after]
        for rank in range(near.shape[1]):
            c = near[head, rank]
            if distances[head, c] >= max(freed, distances[before, head]):
                break
            for side in range(-1, 2, 2):
                e = _next(state, c, side * way)
                gain = freed + distances[c, e] - distances[c, head] - distances[tail, e]
                if gain > tolerance and c != middle and c != tail and e != head and e != middle and e != tail:
                    _carry(state, before, head, tail, after, c if side > 0 else e, e if side > 0 else c)
                    if side > 0:
                        _exchange(state, c, tail, head, e)
                    return gain
        middle, tail = tail, after
    return 0.0


@routine
def _carry(state: np.ndarray, before: int, head: int, tail: int, after: int, left: int, right: int) -> None:
    """From `before head..tail after ... left right` to `before after ... left tail..head right`."""
    _exchange(state, before, head, left, right)
    _exchange(state, before, left, after, tail)


@routine
def _exchange(state: np.ndarray, a: int, b: int, c: int, d: int) -> None:
    """Replace the edges a-b and c-d, which run the same way, by a-c and b-d. The shorter side is reversed."""
    count = state.shape[1] - 1
    forwards = _next(state, a, any_int(1)) == b
    i, j = (state[PLACE, b], state[PLACE, c]) if forwards else (state[PLACE, a], state[PLACE, d])
    size = (j - i) % count + 1
    if 2 * size > count:
        i, j, size = (j + 1) % count, (i - 1) % count, count - size
    for _ in range(size // 2):
        u, v = state[TOUR, i], state[TOUR, j]
        state[TOUR, i], state[TOUR, j], state[PLACE, v], state[PLACE, u] = v, u, i, j
        i, j = (i + 1 if i + 1 < count else 0), (j - 1 if j > 0 else count - 1)
    for node in (a, b, c, d):
        _wake(state, node)


@routine
def _next(state: np.ndarray, node: int, way: int) -> int:
    place, count = state[PLACE, node] + way, state.shape[1] - 1
    return state[TOUR, 0 if place == count else count - 1 if place < 0 else place]


@routine
def _wake(state: np.ndarray, node: int) -> None:
    if not state[STACKED, node]:
        state[STACKED, node], state[STACK, state[STACK, -1]] = 1, node
        state[STACK, -1] += 1
