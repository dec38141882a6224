"""What a table of costs can mean: one that is half filled, one with sums, or one that marks closed roads."""

from collections.abc import Sequence

import numpy as np

from solvers.tsp.distances import MAX_MAGNITUDE
from surefoot_base.errors import InputError

MOST_CODES = 3
"""A table may mark closed roads by up to this many different costs."""


def mirrored(costs: np.ndarray) -> np.ndarray:
    """Where no pair has a cost in both directions, each cost holds for both. Empty cells are NaN."""
    count = len(costs)
    if count < 3 or np.count_nonzero(costs > 0) > count * (count - 1) // 2 or ((costs > 0) & (costs.T > 0)).any():
        return costs
    return np.fmax(costs, costs.T)


def check_costs(costs: np.ndarray, ids: Sequence[int | str], where: object) -> None:
    """Refuse a table whose zeros or last rows cannot be costs of driving."""
    count = len(costs)
    if count < 3:
        return
    if not costs.any():
        raise InputError(f"{where}: every cost is 0, so any tour would do. Fill in the table.")
    _refuse_sums(costs, ids, where)
    # The first stop is spared, since free legs to or from the depot are a known way to ask for an open route.
    inner = costs[1:, 1:]
    if count < 5:
        return
    for axis, direction in ((1, "from"), (0, "to")):
        for stop in np.flatnonzero(~inner.any(axis) & inner.any()).tolist():
            raise InputError(
                f"{where}: every cost {direction} {ids[stop + 1]!r} is 0. Fill them in, or delete the stop."
            )
    if np.count_nonzero(inner) < 0.8 * inner.size and (one_way := (inner == 0) & (inner.T > 0)).mean() > 0.2:
        a, b = (ids[stop + 1] for stop in divmod(int(one_way.argmax()), count - 1))
        raise InputError(
            f"{where}: {one_way.sum()} legs cost 0 one way but not back, such as that from {a!r} to {b!r}. "
            "The table looks half filled. Fill in all of it, or just one triangle."
        )


def _refuse_sums(costs: np.ndarray, ids: Sequence[int | str], where: object) -> None:
    """A spreadsheet's pivot table ends with a row and a column of totals."""
    inner = costs[:-1, :-1]
    sums = np.allclose(costs[-1, :-1], inner.sum(0), 1e-3, 0) and np.allclose(costs[:-1, -1], inner.sum(1), 1e-3, 0)
    titled = str(ids[-1]).casefold().rstrip(":") in ("total", "totals", "grand total", "sum", "average", "mean")
    # Among four numbered stops, the sums may well hold by chance.
    if titled or (sums and len(costs) > (3 if isinstance(ids[-1], str) else 4)):
        raise InputError(
            f"{where}: the last row and column, {ids[-1]!r}, look like totals, and not a stop. Delete them."
        )


def no_road_cost(costs: np.ndarray) -> float:
    """The cost from which on a leg stands for "no road", or infinity. It is a code, far above all real costs."""
    no_road = np.inf
    largest = float(costs.max())
    for _ in range(MOST_CODES):
        if largest < 999:
            break
        below = float(costs.max(where=costs < largest, initial=0))
        nines = set(f"{largest:.0f}") == {"9"}
        far_above = largest >= 3 * below if nines else largest >= max(50 * below, 10_000)
        if largest < MAX_MAGNITUDE and not (far_above and below > 0):
            break
        no_road, largest = largest, below
    return no_road
