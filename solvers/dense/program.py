"""From a program's arrays to a solved root tableau, and from the search's answer to a status."""

from typing import NamedTuple

import numpy as np

from solvers.compiled import any_int, kernel, routine
from solvers.dense.audit import Original, is_sound
from solvers.dense.search import CONTINUOUS, COUNT, INTEGER, read_point, search
from solvers.dense.simplex import COST, ENTRIES, REST, SIGN, VALUE, VARIABLE, optimise, seat
from solvers.rounding import ROUNDING, without_noise

PROVED_OPTIMAL, PROVED_INFEASIBLE, OPTIMAL_IF_FEASIBLE, UNPROVED = range(4)
LOW, HIGH, BOX_LOW, BOX_HIGH, DROPPED, NODE, BEST, COSTS, VECTORS = range(9)
"""The rows of `Space.vectors`."""

_WIDEST_RANGE = 1e7
_without_noise = routine(without_noise)


class Space(NamedTuple):
    """The memory of a search, for programs of M rows, N variables and E entries. It holds nothing between solves."""

    columns: np.ndarray
    """(depth, ENTRIES + height, N), where the height is M, or M + 1 with a row that counts the binaries"""
    rows: np.ndarray
    """(depth, height, ROW_FIELDS)"""
    levels: np.ndarray
    """(depth, LEVEL_FIELDS)"""
    kinds: np.ndarray
    """(N + height,)"""
    vectors: np.ndarray
    """(VECTORS, N + height)"""
    sums: np.ndarray
    """(2, N)"""
    sources: np.ndarray
    """(N,)"""
    entries: np.ndarray
    """(E,) or longer"""


@kernel
def solve_programs(
    c: np.ndarray,
    starts: np.ndarray,
    places: np.ndarray,
    entries: np.ndarray,
    b: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    integer: np.ndarray,
    chosen: np.ndarray,
    audited: bool,
    budget: int,
    work: np.ndarray,
    space: Space,
    x: np.ndarray,
    outcome: np.ndarray,
) -> None:
    """Fill `x` (B, N) and `outcome` (B,) for the `chosen` instances of a batch, whose arrays are those of `Programs`.

    Each may use `budget` nodes, and its share of `work` (B, 1), from which what it used is taken off.
    """
    columns, rows, vectors, n = space.columns, space.rows, space.vectors, len(lower)
    original = Original(
        audited, vectors[COSTS, :n], starts, places, space.entries, vectors[NODE], space.sums, space.sources
    )
    low, high, dropped, best = vectors[LOW], vectors[HIGH], vectors[DROPPED], vectors[BEST]
    searched = _load_domain(lower, upper, integer, b.shape[1], space.kinds, low, high)
    for k in chosen:
        outcome[k] = UNPROVED
        unit = _load_costs(columns, c[k], original)
        if not _load_rows(columns, rows, entries[k], b[k], space.kinds, low, high, original):
            continue
        objective, reason = _solve_root(columns, rows, c[k], unit, vectors, work[k])
        read_point(columns, rows, any_int(0), n, dropped, original.point)
        if np.isnan(objective) or (audited and not is_sound(columns, rows, any_int(0), n, reason, objective, original)):
            continue
        if objective < np.inf and searched:
            step = _objective_step(c[k], integer) / unit
            objective = search(
                columns, rows, space.levels, space.kinds, objective, step, budget, work[k], original, dropped, best
            )
        if objective == np.inf:
            outcome[k] = PROVED_INFEASIBLE
        elif _settle(best if searched else original.point, original.c, objective, space.kinds, low, high, x[k]):
            outcome[k] = PROVED_OPTIMAL if _meets_rows(original, high, x[k]) else OPTIMAL_IF_FEASIBLE


@routine
def _load_domain(
    lower: np.ndarray,
    upper: np.ndarray,
    integer: np.ndarray,
    m: int,
    kinds: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> bool:
    """Give each variable and row its kind and bounds. False if there is no integer to search on."""
    n, integers = len(lower), 0
    for variable in range(len(kinds)):
        if variable < n:
            kinds[variable] = INTEGER if integer[variable] else CONTINUOUS
            low[variable], high[variable] = lower[variable], upper[variable]
            integers += integer[variable]
        else:
            kinds[variable] = CONTINUOUS if variable < n + m else COUNT
            low[variable], high[variable] = -np.inf, np.inf
    return integers > 0


@routine
def _load_costs(columns: np.ndarray, c: np.ndarray, original: Original) -> float:
    """Make every variable a column, and return the unit of the costs.

    That is the largest, unless the least would then pass for noise, as beside a huge penalty.
    """
    largest, least = 0.0, np.inf
    for j in range(len(c)):
        if c[j] != 0:
            largest, least = max(largest, abs(c[j])), min(least, abs(c[j]))
    unit = largest if largest > 0 else 1.0
    if original.audited:
        unit = min(unit, 1e3 * least)
    for j in range(len(c)):
        original.c[j] = c[j] / unit
        columns[0, COST, j], columns[0, SIGN, j], columns[0, VARIABLE, j] = c[j] / unit, 1.0, j
    return unit


@routine
def _load_rows(
    columns: np.ndarray,
    rows: np.ndarray,
    entries: np.ndarray,
    b: np.ndarray,
    kinds: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    original: Original,
) -> bool:
    """Make every row basic, in units of its largest entry. False if an entry that matters would pass for noise."""
    m, n = len(b), columns.shape[2]
    for i in range(rows.shape[1]):
        rows[0, i, VARIABLE] = n + i
        for j in range(n):
            columns[0, ENTRIES + i, j] = 0.0
    for i in range(m):
        largest = 0.0
        for entry in range(original.starts[i], original.starts[i + 1]):
            largest = max(largest, abs(entries[entry]))
        unit = largest if largest > 0 else abs(b[i]) + (b[i] == 0)
        high[n + i] = b[i] / unit
        for entry in range(original.starts[i], original.starts[i + 1]):
            j, value = original.columns[entry], entries[entry] / unit
            if 0 < abs(value) * _WIDEST_RANGE < 1 and high[j] - low[j] > 1:
                return False
            columns[0, ENTRIES + i, j] = original.entries[entry] = value
    if rows.shape[1] > m:
        for j in range(n):
            columns[0, ENTRIES + m, j] = kinds[j] == INTEGER and high[j] - low[j] == 1
    return True


@routine
def _solve_root(
    columns: np.ndarray, rows: np.ndarray, c: np.ndarray, unit: float, vectors: np.ndarray, work: np.ndarray
) -> tuple[float, int]:
    """The optimum of the relaxation, as `optimise` gives it. NaN too if it may be unbounded."""
    n, root = len(c), any_int(0)
    low, high, box_low, box_high = vectors[LOW], vectors[HIGH], vectors[BOX_LOW], vectors[BOX_HIGH]
    if not seat(columns, rows, low, high):
        # Fourer's first phase: the optimal basis over the unit box of the unbounded directions is dual feasible,
        # if any basis is.
        for variable in range(len(low)):
            box_low[variable], box_high[variable] = np.isinf(low[variable]) * -1.0, np.isinf(high[variable]) * 1.0
        seat(columns, rows, box_low, box_high)
        if not optimise(columns, rows, root, n, 0.0, np.inf, work)[0] < np.inf or not seat(columns, rows, low, high):
            return np.nan, -1
    ending, reason = optimise(columns, rows, root, n, 0.0, np.inf, work)
    if not ending < np.inf:
        return ending, reason
    objective = 0.0
    for j in range(n):
        variable = int(columns[0, VARIABLE, j])
        objective += c[variable] * columns[0, REST, j] if variable < n else 0.0
    for i in range(rows.shape[1]):
        variable = int(rows[0, i, VARIABLE])
        objective += c[variable] * rows[0, i, VALUE] if variable < n else 0.0
    return objective / unit, -1


@routine
def _objective_step(c: np.ndarray, integer: np.ndarray) -> float:
    """All but 1 if every objective is a whole number, so that a better solution is better by that much; else 0."""
    for j in range(len(c)):
        if c[j] != 0 and not (integer[j] and c[j] == np.floor(c[j])):
            return 0.0
    return 0.9


@routine
def _settle(
    best: np.ndarray,
    c: np.ndarray,
    objective: float,
    kinds: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    x: np.ndarray,
) -> bool:
    """Round the search's point into `x`. False if its cost is not the objective that the search carried."""
    cost, size, largest = 0.0, 1.0, 0.0
    for j in range(len(x)):
        largest = max(largest, abs(best[j]))
    for j in range(len(x)):
        value = np.rint(best[j]) if kinds[j] == INTEGER else _without_noise(best[j], largest)
        x[j] = min(max(value, low[j]), high[j]) + 0.0
        cost += c[j] * x[j]
        size += abs(c[j] * x[j])
    return abs(cost - objective) <= 5e-9 * size


@routine
def _meets_rows(original: Original, high: np.ndarray, x: np.ndarray) -> bool:
    """Whether every row holds but for rounding. A point that needs the tolerance is left to the caller to judge."""
    for i in range(len(original.starts) - 1):
        excess, size = -high[len(x) + i], abs(high[len(x) + i])
        for entry in range(original.starts[i], original.starts[i + 1]):
            excess += original.entries[entry] * x[original.columns[entry]]
            size += abs(original.entries[entry] * x[original.columns[entry]])
        if not excess <= ROUNDING * size:
            return False
    return True
