"""The few legs at each stop that the search considers."""

from collections.abc import Callable

import numpy as np

NEIGHBOURS = 8
SPREAD = 4
_ROWS_AT_ONCE = 64


def neighbour_lists(costs: np.ndarray, hurried: Callable[[], bool] = bool) -> np.ndarray:
    """(N, K) stops for each row of `costs` (N, N), cheapest first.

    The nearest alone would never leave a cluster. So up to `SPREAD` of them lie in different directions: each is the
    nearest stop that is no nearer to an earlier pick than to the row's own stop. That needs no coordinates.
    It takes most of the time, and so is left out once `hurried` says that time is short.
    """
    count, size = len(costs), min(NEIGHBOURS, len(costs) - 1)
    lists = np.empty((count, size), np.int64)
    for start in range(0, count, _ROWS_AT_ONCE):
        stops = np.arange(start, min(start + _ROWS_AT_ONCE, count))
        rows, block = np.arange(len(stops)), costs[start : start + _ROWS_AT_ONCE].copy("K")
        block[rows, stops] = np.inf
        priority = block if hurried() else _spread_first(costs, block)
        chosen = np.sort(np.argpartition(priority, size - 1)[:, :size])
        lists[stops] = np.take_along_axis(chosen, block[rows[:, None], chosen].argsort(kind="stable"), 1)
    return lists


def _spread_first(costs: np.ndarray, block: np.ndarray) -> np.ndarray:
    """A `block` of the costs' rows, with -inf at the stops that lie in different directions."""
    rows = np.arange(len(block))
    # A free leg has no direction.
    unshadowed = np.where(block > 0, block, np.inf)
    priority = block.copy()
    for _ in range(SPREAD):
        picks = unshadowed.argmin(1)
        found = np.isfinite(unshadowed[rows, picks])
        priority[rows[found], picks[found]] = -np.inf
        unshadowed[costs[picks] <= block] = np.inf
    return priority
