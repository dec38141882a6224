"""The Held-Karp bound of what is left of a tour, and what it says of each next move.

What is left is a path from the current node through the unvisited ones to the first. Its relaxation is a spanning tree
of the unvisited nodes, with an edge to each end. The prices carry over from move to move, so a few steps refresh them.
Distances are in units of those between neighbours, and at most `FARTHEST`.
"""

import numpy as np

from solvers.compiled import inline, kernel
from solvers.threads import spread
from solvers.tsp.bound import two_cheapest

# The rows of an outlook, each with an entry for each unvisited node. All but the price are means over the steps.
NEXT, LAST, SURPLUS, PENALTY, PRICE, ON_THE_WAY = range(OUTLOOK_ROWS := 6)
FARTHEST = 1_000

# An int32 holds an edge's rounded cost above a node's number, so that Prim's method runs on vector instructions.
_NODE_BITS, _TICKS = 11, 256
MAX_REPLANNED_NODES = 1 << _NODE_BITS
_NODE, _NEVER = MAX_REPLANNED_NODES - 1, 2**31 - 1
_FIRST_STRIDE, _LAST_STRIDE, _MOMENTUM = 0.4, 0.1, 0.3


def outlooks(
    distances: np.ndarray, prices: np.ndarray, current: np.ndarray, first: np.ndarray, unvisited: np.ndarray, steps: int
) -> np.ndarray:
    """(B, S, OUTLOOK_ROWS, N) for S tours through each of `distances` (B, N, N). Updates their `prices` (B, S, N)."""
    batch, tours, nodes = prices.shape
    found = np.zeros((batch, tours, OUTLOOK_ROWS, nodes), np.float32)

    def work(start: int, stop: int) -> None:
        _replan_many(distances, prices, current, first, unvisited, steps, found, start, stop)

    # A slice should outlast the start of a thread.
    spread(work, batch * tours, chunk=1 + 4_000_000 // (steps * nodes**2))
    return found


@kernel
def _replan_many(
    distances: np.ndarray,
    prices: np.ndarray,
    current: np.ndarray,
    first: np.ndarray,
    unvisited: np.ndarray,
    steps: int,
    found: np.ndarray,
    start: int,
    stop: int,
) -> None:
    for number in range(start, stop):
        at = divmod(number, prices.shape[1])
        replan(distances[at[0]], prices[at], current[at], first[at], np.flatnonzero(unvisited[at]), steps, found[at])


@kernel
def replan(
    distances: np.ndarray, prices: np.ndarray, current: int, first: int, left: np.ndarray, steps: int, found: np.ndarray
) -> None:
    """Take subgradient `steps` on the `prices` (N,) of the nodes `left`, and fill the zeroed outlook `found`.

    NEXT and LAST are how often a node followed the current one and came before the first, SURPLUS is its degree less 2,
    PENALTY what moving to it adds to the bound, and ON_THE_WAY how often it lay on the tree's path between the ends.
    """
    count = len(left)
    if count < 2:
        return
    costs, seen = np.empty((count, count), np.int32), np.zeros((OUTLOOK_ROWS, count), np.float32)
    own, ahead, home = prices[left], distances[current][left], distances[first][left]
    for a in range(count):
        row = distances[left[a]]
        for b in range(count):
            costs[a, b] = _packed(row[left[b]])
    parent, scratch = np.empty(count, np.int64), np.empty((3, count), np.int32)
    surplus, earlier = np.empty(count, np.float32), np.zeros(count, np.float32)
    for step in range(steps):
        head, tail, least = _cheapest_ends(ahead, home, own)
        _tree(costs, own, tail, parent, scratch)
        surplus[:] = -1
        surplus[head] += 1
        for node in range(count):
            # The root is its own parent, and has the edge to the first node in the place of that one.
            surplus[parent[node]] += node != tail
        weight = 2 * (step + 1) / (steps * (steps + 1))
        stride = _FIRST_STRIDE * (_LAST_STRIDE / _FIRST_STRIDE) ** (step / max(steps - 1, 1))
        for node in range(count):
            seen[SURPLUS, node] += weight * surplus[node]
            seen[PENALTY, node] += weight * (ahead[node] + own[node] - least)
            own[node] += stride * ((1 - _MOMENTUM) * surplus[node] + _MOMENTUM * earlier[node])
            earlier[node] = surplus[node]
        seen[NEXT, head] += weight
        seen[LAST, tail] += weight
        if current == first:
            seen[NEXT, tail] += weight
            seen[LAST, head] += weight
        seen[ON_THE_WAY, tail] += weight
        while head != tail:
            seen[ON_THE_WAY, head] += weight
            head = parent[head]
    mean = own.mean()
    for node in range(count):
        prices[left[node]] = seen[PRICE, node] = own[node] - mean
        for kind in range(OUTLOOK_ROWS):
            found[kind, left[node]] = seen[kind, node]


@inline
def _packed(cost: float) -> np.int32:
    return np.int32(np.int32(cost * np.float32(_TICKS)) << _NODE_BITS)


@kernel
def _cheapest_ends(ahead: np.ndarray, home: np.ndarray, prices: np.ndarray) -> tuple[int, int, float]:
    """The cheapest pair of different nodes to follow the current one and to end with, and the least cost of a move."""
    head, other_head, least, head_loss = two_cheapest(ahead, prices, 0)
    tail, other_tail, _, tail_loss = two_cheapest(home, prices, 0)
    if head != tail:
        return head, tail, least
    return (head, other_tail, least) if tail_loss <= head_loss else (other_head, tail, least)


@kernel
def _tree(costs: np.ndarray, prices: np.ndarray, root: int, parent: np.ndarray, scratch: np.ndarray) -> None:
    """Fill `parent` with the cheapest spanning tree under `prices`."""
    tolls, reach, floor = scratch[0], scratch[1], scratch[2]
    for node in range(len(prices)):
        tolls[node], reach[node], floor[node] = _packed(min(max(prices[node], -FARTHEST), FARTHEST)), _NEVER, -_NEVER
    latest = parent[root] = root
    for _ in range(len(prices) - 1):
        floor[latest], toll, nearest = _NEVER, np.int32(tolls[latest] + latest), np.int32(_NEVER)
        for node in range(len(prices)):
            cost = max(min(reach[node], np.int32(costs[latest, node] + tolls[node] + toll)), floor[node])
            reach[node], nearest = cost, min(nearest, np.int32(cost & np.int32(~_NODE) | np.int32(node)))
        latest = int(nearest & _NODE)
        parent[latest] = reach[latest] & _NODE
