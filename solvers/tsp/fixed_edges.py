"""Legs that a tour must hold. A search that knows nothing of them takes them for a reward."""

from collections.abc import Sequence

import numpy as np

from surefoot_base.errors import require

IMPOSSIBLE = "No tour holds all the fixed edges: they close a loop, or too many meet at a node."


def edge_mask(count: int, edges: Sequence[tuple[int, int]], directed: bool) -> np.ndarray:
    """(N, N) true at the `edges`, and at their reverses unless they are `directed`."""
    mask = np.zeros((count, count), dtype=bool)
    for a, b in edges:
        require(a != b and 0 <= min(a, b) <= max(a, b) < count, "a fixed edge", (a, b), "a pair of different nodes")
        mask[a, b] = True
    return mask if directed else mask | mask.T


def tour_mask(tour: np.ndarray, directed: bool) -> np.ndarray:
    """The mask of a closed tour of at least two nodes."""
    return edge_mask(len(tour), list(zip(tour, np.roll(tour, -1), strict=True)), directed)


def rewarded(costs: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """The costs, less a reward on the `fixed` mask that is larger than the difference between any two tours."""
    lowered = costs.copy()
    lowered[fixed] -= (len(costs) + 1) * np.ptp(costs) or 1
    return lowered
