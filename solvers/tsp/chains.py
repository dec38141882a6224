"""Kernels that shorten a tour by chains of 3-opt moves, between random kicks. Costs may differ by direction.

A 3-opt move trades three legs for three others. One kind swaps two neighbouring stretches and reverses nothing, so it
suits costs by direction; Or-opt, which moves a few stops elsewhere, is its short case. With symmetric costs the kinds
that reverse stretches are tried too. As in Lin and Kernighan's method, a move that loses may be followed by another
that takes its last leg out again, and the chain is undone unless it gains in the end.

The stops of a move are t1 to t6. It removes the legs t1-t2, t3-t4 and t5-t6, and adds t2-t3, t4-t5 and t6-t1.
A `way` of 1 reads the tour forwards, and -1 backwards.
"""

import numpy as np

from solvers.compiled import any_int, kernel, routine
from solvers.tsp.splitmix import draw, two_below

DEPTH = 6
"""The most moves in a chain."""
WALK = 12
"""A kick cuts the tour at stops this many random steps apart, along the lists of neighbours."""
JOURNAL = 20_000
"""The most reversals that one kick and its repair may make."""

# The rows of the state: the tour, each stop's place in it, a stack of stops to examine and whether each is on it, the
# last chain that touched each stop, the stops of this chain's moves, the reversals to undo, and the counters.
TOUR, PLACE, STACK, STACKED, TOUCHED, MOVES, ORIGINS, SIZES, COUNTERS = range(9)
STOPS, HEIGHT, CHAIN, REVERSALS = range(4)
NO_MOVE, TWO_OPT, TWO_OPT_TWICE, SWAP, REVERSE_BOTH = range(5)
# In place of a square table, `costs` may have a row for each point: its three coordinates, a stop to which it must be
# joined or else -1, and the negative cost of that leg.
PARTNER, REWARD = 3, 4


def new_state(tour: np.ndarray) -> np.ndarray:
    """The state of a search that has yet to examine every stop. It is one array, which kernels pass most cheaply."""
    count = len(tour)
    state = np.zeros((COUNTERS + 1, max(count, JOURNAL + 4 * DEPTH)), np.int64)
    state[TOUR, :count] = state[STACK, :count] = tour
    state[PLACE, tour], state[STACKED, :count] = np.arange(count), 1
    state[COUNTERS, STOPS] = state[COUNTERS, HEIGHT] = count
    return state


@kernel
def iterate(
    costs: np.ndarray,
    near: np.ndarray,
    state: np.ndarray,
    best: np.ndarray,
    directed: bool,
    tolerance: float,
    allowances: np.ndarray,
    random: np.uint64,
    excess: float,
) -> float:
    """Kick and repair once for each of the `allowances`, keeping the result if it loses no more than that.

    `near` (2, N, K) lists the stops from which each is cheaply reached, and those that it cheaply reaches. `best` (N,)
    is kept up to date. `excess` is how much longer the state's tour is than `best`; its new value is returned.
    """
    for allowance in allowances:
        state[COUNTERS, REVERSALS], change = 0, 0.0
        settled = state[COUNTERS, HEIGHT] == 0
        if settled:
            random, bits = draw(random)
            change = _kick(costs, near, state, bits)
        while state[COUNTERS, HEIGHT] and state[COUNTERS, REVERSALS] < JOURNAL:
            state[COUNTERS, HEIGHT] -= 1
            stop = state[STACK, state[COUNTERS, HEIGHT]]
            state[STACKED, stop] = 0
            for way in range(-1, 2, 2):
                change -= _chain(costs, near, state, directed, tolerance, stop, way)
        if settled and change > allowance + tolerance:
            _undo(state, any_int(0))
            continue
        excess += change
        if excess < -tolerance:
            excess = 0.0
            for place in range(len(best)):
                best[place] = state[TOUR, place]
    return excess


@routine
def _kick(costs: np.ndarray, near: np.ndarray, state: np.ndarray, random: np.uint64) -> float:
    """A double bridge, which no single move undoes: the stretches A B C D become A D C B. Returns what it costs."""
    count = len(costs)
    stop = two_below(random, count)[0]
    state[COUNTERS, CHAIN] += 1
    for cut in range(4):
        for _ in range(WALK):
            random, bits = draw(random)
            rank, side = two_below(bits, near.shape[2])
            stop = near[side % 2, stop, rank]
        while state[TOUCHED, stop] == state[COUNTERS, CHAIN]:
            stop = state[TOUR, (state[PLACE, stop] + 1) % count]
        state[TOUCHED, stop] = state[COUNTERS, CHAIN]
        # The cuts are kept in the tour's order.
        slot = cut
        while slot and state[PLACE, state[MOVES, slot - 1]] > state[PLACE, stop]:
            state[MOVES, slot] = state[MOVES, slot - 1]
            slot -= 1
        state[MOVES, slot] = stop
    change = 0.0
    for cut in range(4):
        stop = state[MOVES, cut]
        after = state[TOUR, (state[PLACE, stop] + 1) % count]
        change += _leg(costs, state[MOVES, (cut + 2) % 4], after) - _leg(costs, stop, after)
        _wake(state, stop)
        _wake(state, after)
    a, b, c, d = state[MOVES, 0], state[MOVES, 1], state[MOVES, 2], state[MOVES, 3]
    _swap(state, a, b, c)
    _swap(state, a, b, d)
    return change


@routine
def _chain(
    costs: np.ndarray, near: np.ndarray, state: np.ndarray, directed: bool, tolerance: float, t1: int, way: int
) -> float:
    """Try a chain of moves that begins by removing a leg at `t1`. Returns its gain, or 0 if it was undone."""
    t2, mark = _next(state, t1, way), state[COUNTERS, REVERSALS]
    gain = _cost(costs, t1, t2, way)
    state[COUNTERS, CHAIN] += 1
    for depth in range(DEPTH):
        way = 1 if state[TOUR, (state[PLACE, t1] + 1) % len(costs)] == t2 else -1
        kind, t3, t4, t5, t6, gain = _best_move(costs, near, state, directed, tolerance, t1, t2, way, gain)
        closed = gain - _cost(costs, t1, t6, way)
        if kind == NO_MOVE or (closed <= tolerance and depth == DEPTH - 1):
            break
        _make(state, kind, way, t1, t2, t3, t4, t5, t6)
        for slot, stop in enumerate((t2, t3, t4, t5, t6)):
            state[MOVES, 5 * depth + slot] = stop
            if slot < 4:
                state[TOUCHED, stop] = state[COUNTERS, CHAIN]
        if closed > tolerance:
            for slot in range(5 * depth + 5):
                _wake(state, state[MOVES, slot])
            _wake(state, t1)
            return closed
        t2 = t6
    _undo(state, mark)
    return 0.0


@routine
def _best_move(
    costs: np.ndarray,
    near: np.ndarray,
    state: np.ndarray,
    directed: bool,
    tolerance: float,
    t1: int,
    t2: int,
    way: int,
    gain: float,
) -> tuple[int, int, int, int, int, float]:
    """The first move that shortens the tour, or else the one with the most gain before its last leg is added.

    `gain` is the chain's so far, with t1-t2 removed. Returns the move's kind, t3 to t6, and that gain.
    """
    side, kind, most = (1 - way) // 2, NO_MOVE, 0.0
    best3 = best4 = best5 = best6 = t2
    for rank3 in range(near.shape[2]):
        t3 = near[side, t2, rank3]
        gain3 = gain - _cost(costs, t3, t2, way)
        if gain3 <= tolerance:
            break
        for turn4 in range(1, -1 if directed else -2, -2):
            t4 = _next(state, t3, turn4 * way)
            if t3 == t1 or t4 == t2 or _is_new(state, t3, t4):
                continue
            gain4 = gain3 + _cost(costs, t3, t4, way)
            if turn4 < 0 and gain4 - _leg(costs, t1, t4) > tolerance:
                return TWO_OPT, t3, t4, t4, t4, gain4
            for rank5 in range(near.shape[2]):
                t5 = near[side, t4, rank5]
                gain5 = gain4 - _cost(costs, t5, t4, way)
                if gain5 <= tolerance:
                    break
                inside = _steps(state, t2, t5, way) < _steps(state, t2, t3, way)
                if t5 in (t3, t1) or (turn4 > 0 and not inside):
                    continue
                for turn6 in range(1, -1 if directed else -2, -2):
                    t6 = _next(state, t5, turn6 * way)
                    if (turn4 < 0 and inside != (turn6 > 0)) or t6 in (t1, t4) or _is_new(state, t5, t6):
                        continue
                    gain6 = gain5 + _cost(costs, t5, t6, way)
                    found = TWO_OPT_TWICE if turn4 < 0 else SWAP if turn6 > 0 else REVERSE_BOTH
                    if gain6 - _cost(costs, t1, t6, way) > tolerance:
                        return found, t3, t4, t5, t6, gain6
                    if gain6 > most:
                        kind, best3, best4, best5, best6, most = found, t3, t4, t5, t6, gain6
    return kind, best3, best4, best5, best6, most


@routine
def _make(state: np.ndarray, kind: int, way: int, t1: int, t2: int, t3: int, t4: int, t5: int, t6: int) -> None:
    if kind == SWAP and way > 0:
        _swap(state, t1, t5, t3)
    elif kind == SWAP:
        _swap(state, t2, t4, t6)
    elif kind == REVERSE_BOTH:
        _two_opt(state, t1, t2, t6, t5)
        _two_opt(state, t2, t5, t3, t4)
    else:
        _two_opt(state, t1, t2, t4, t3)
        if kind == TWO_OPT_TWICE:
            _two_opt(state, t1, t4, t6, t5)


@routine
def _swap(state: np.ndarray, a: int, b: int, c: int) -> None:
    """Cut after three stops, given in the tour's order, and swap two stretches. Any two give the same cycle."""
    count = state[COUNTERS, STOPS]
    i, j, k = state[PLACE, a], state[PLACE, b], state[PLACE, c]
    first, second, third = (j - i) % count, (k - j) % count, (i - k) % count
    while third < first or third < second:
        i, j, k, first, second, third = j, k, i, second, third, first
    _record(state, i + 1, first)
    _record(state, j + 1, second)
    _record(state, i + 1, first + second)


@routine
def _two_opt(state: np.ndarray, a: int, b: int, c: int, d: int) -> None:
    """Replace the legs a-b and c-d, which run the same way, by a-c and b-d. The shorter side is reversed."""
    count = state[COUNTERS, STOPS]
    if (state[PLACE, a] + 1) % count != state[PLACE, b]:
        b, c = a, d
    size = (state[PLACE, c] - state[PLACE, b]) % count + 1
    _record(state, state[PLACE, b] if 2 * size <= count else state[PLACE, c] + 1, min(size, count - size))


@routine
def _record(state: np.ndarray, origin: int, size: int) -> None:
    """Reverse a stretch, so that it can be undone."""
    state[ORIGINS, state[COUNTERS, REVERSALS]], state[SIZES, state[COUNTERS, REVERSALS]] = origin, size
    state[COUNTERS, REVERSALS] += 1
    _reverse(state, origin, size)


@routine
def _undo(state: np.ndarray, mark: int) -> None:
    while state[COUNTERS, REVERSALS] > mark:
        state[COUNTERS, REVERSALS] -= 1
        _reverse(state, state[ORIGINS, state[COUNTERS, REVERSALS]], state[SIZES, state[COUNTERS, REVERSALS]])


@routine
def _reverse(state: np.ndarray, origin: int, size: int) -> None:
    count = state[COUNTERS, STOPS]
    i, j = origin % count, (origin + size - 1) % count
    for _ in range(size // 2):
        u, v = state[TOUR, i], state[TOUR, j]
        state[TOUR, i], state[TOUR, j], state[PLACE, v], state[PLACE, u] = v, u, i, j
        i, j = (i + 1 if i + 1 < count else 0), (j - 1 if j > 0 else count - 1)


@routine
def _wake(state: np.ndarray, stop: int) -> None:
    if not state[STACKED, stop]:
        state[STACKED, stop], state[STACK, state[COUNTERS, HEIGHT]] = 1, stop
        state[COUNTERS, HEIGHT] += 1


@routine
def _next(state: np.ndarray, stop: int, way: int) -> int:
    place, count = state[PLACE, stop] + way, state[COUNTERS, STOPS]
    return state[TOUR, 0 if place == count else count - 1 if place < 0 else place]


@routine
def _steps(state: np.ndarray, origin: int, stop: int, way: int) -> int:
    steps = (state[PLACE, stop] - state[PLACE, origin]) * way
    return steps if steps >= 0 else steps + state[COUNTERS, STOPS]


@routine
def _cost(costs: np.ndarray, a: int, b: int, way: int) -> float:
    return _leg(costs, a, b) if way > 0 else _leg(costs, b, a)


@routine
def _leg(costs: np.ndarray, a: int, b: int) -> float:
    if costs.shape[1] == costs.shape[0]:
        return costs[a, b]
    if costs[a, PARTNER] == b:
        return costs[a, REWARD]
    squared = (costs[a, 0] - costs[b, 0]) ** 2 + (costs[a, 1] - costs[b, 1]) ** 2 + (costs[a, 2] - costs[b, 2]) ** 2
    # This is also 0 for a point without coordinates.
    return np.sqrt(squared) if squared > 0 else 0.0


@routine
def _is_new(state: np.ndarray, a: int, b: int) -> bool:
    """Whether this chain may have added the leg. Removing it again would go in circles."""
    return state[TOUCHED, a] == state[COUNTERS, CHAIN] and state[TOUCHED, b] == state[COUNTERS, CHAIN]
