"""The search for the offset that decoding adds to the predicted return."""

from collections.abc import Callable, Sequence

MAX_WIDENINGS = 6


def best_offset(offsets: Sequence[float], length_with: Callable[[float], float]) -> float:
    """The offset that gives the shortest tours, and of equals the one nearest to zero.

    While the best lies at an edge of the grid, the grid grows on that side by twice its outermost step. A grid of one
    offset has no step, and stays as it is.
    """
    lengths = {offset: length_with(offset) for offset in offsets}

    def best() -> float:
        return min(lengths, key=lambda offset: (lengths[offset], abs(offset)))

    for _ in range(MAX_WIDENINGS):
        grid = sorted(lengths)
        edge = best()
        if len(grid) == 1 or edge not in (grid[0], grid[-1]):
            break
        neighbour = grid[1] if edge == grid[0] else grid[-2]
        beyond = edge + 2 * (edge - neighbour)
        lengths[beyond] = length_with(beyond)
    return best()
