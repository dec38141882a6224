"""The few legs at each stop that the search considers."""

import numpy as np

NEIGHBOURS = 8
SPREAD = 4
_ROWS_AT_ONCE = 64


def neighbour_lists(costs: np.ndarray) -> np.ndarray:
    """(N, K) stops for each row of `costs` (N, N), cheapest first.

    The nearest alone would never leave a cluster. So up to `SPREAD` of them lie in different directions: each is the
    nearest stop that is no nearer to an earlier pick than to the row's own stop. That needs no coordinates.
    """
    count, size = len(costs), min(NEIGHBOURS, len(costs) - 1)
    lists = np.empty((count, size), np.int64)
    for start in range(0, count, _ROWS_AT_ONCE):
        stops = np.arange(start, min(start + _ROWS_AT_ONCE, count))
        rows, block = np.arange(len(stops)), costs[stops]
        block[rows, stops] = np.inf
        # A free leg has no direction.
        unshadowed, priority = np.where(block > 0, block, np.inf), block.copy()
        for _ in range(SPREAD):
            picks = unshadowed.argmin(1)
            found = np.isfinite(unshadowed[rows, picks])
            priority[rows[found], picks[found]] = -np.inf
            unshadowed[costs[picks] <= block] = np.inf
        chosen = np.sort(np.argpartition(priority, size - 1)[:, :size])
        lists[stops] = np.take_along_axis(chosen, block[rows[:, None], chosen].argsort(kind="stable"), 1)
    return lists
