"""From a program's arrays to a solved root tableau, and from the search's answer to a status."""

import numpy as np

from solvers.compiled import kernel
from solvers.dense.search import CONTINUOUS, COUNT, INTEGER, LEVEL_FIELDS, search
from solvers.dense.simplex import COST, ENTRIES, REST, ROW_FIELDS, SIGN, VALUE, VARIABLE, optimise, seat

MAX_VARIABLES = 256
MAX_ROWS = 64
PROVED_OPTIMAL, PROVED_INFEASIBLE, UNPROVED = range(3)

_FEWEST_COUNTED = 8
_WIDEST_RANGE = 1e7


@kernel
def solve_programs(
    c: np.ndarray,
    A: np.ndarray,
    b: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    integer: np.ndarray,
    budget: int,
    x: np.ndarray,
    outcome: np.ndarray,
) -> None:
    """Fill `x` (B, N) and `outcome` (B,) for `c` (B, N), `A` (B, M, N) and `b` (B, M). Integers have integer bounds."""
    _, m, n = A.shape
    counted = integer & (upper - lower == 1)
    height = m + int(counted.sum() >= _FEWEST_COUNTED)
    depth = 4 * n + 200 if integer.any() else 3
    columns, rows = np.empty((depth, ENTRIES + height, n)), np.empty((depth, height, ROW_FIELDS))
    levels, best = np.empty((depth, LEVEL_FIELDS)), np.empty(n + height)
    kinds, low, high = np.empty(n + height, np.int8), np.empty(n + height), np.empty(n + height)
    for variable in range(n + height):
        if variable < n:
            kinds[variable] = INTEGER if integer[variable] else CONTINUOUS
            low[variable], high[variable] = lower[variable], upper[variable]
        else:
            kinds[variable] = CONTINUOUS if variable < n + m else COUNT
            low[variable], high[variable] = -np.inf, np.inf
    for k in range(len(c)):
        outcome[k] = UNPROVED
        unit = _load_costs(columns, c[k])
        if not _load_rows(columns, rows, A[k], b[k], counted, low, high):
            continue
        objective = _solve_root(columns, rows, c[k], unit, low, high)
        if np.isfinite(objective):
            step = _objective_step(c[k], integer) / unit
            objective = search(columns, rows, levels, kinds, objective, step, budget, best)
        if objective == np.inf:
            outcome[k] = PROVED_INFEASIBLE
        elif np.isfinite(objective) and _settle(best, c[k], objective * unit, unit, lower, upper, integer, x[k]):
            outcome[k] = PROVED_OPTIMAL


@kernel
def _load_costs(columns: np.ndarray, c: np.ndarray) -> float:
    """Make every variable a column, with costs in units of the largest, which is returned."""
    unit = _largest(c)
    for j in range(len(c)):
        columns[0, COST, j], columns[0, SIGN, j], columns[0, VARIABLE, j] = c[j] / unit, 1.0, j
    return unit


@kernel
def _load_rows(
    columns: np.ndarray,
    rows: np.ndarray,
    A: np.ndarray,
    b: np.ndarray,
    counted: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> bool:
    """Make every row basic, in units of its largest entry. False if an entry that matters would pass for noise."""
    m, n = A.shape
    for i in range(rows.shape[1]):
        rows[0, i, VARIABLE] = n + i
        unit = _largest(A[i]) if i < m else 1.0
        high[n + i] = b[i] / unit if i < m else np.inf
        for j in range(n):
            entry = A[i, j] / unit if i < m else counted[j] * 1.0
            if 0 < abs(entry) * _WIDEST_RANGE < 1 and high[j] - low[j] > 1:
                return False
            columns[0, ENTRIES + i, j] = entry
    return True


@kernel
def _solve_root(
    columns: np.ndarray, rows: np.ndarray, c: np.ndarray, unit: float, low: np.ndarray, high: np.ndarray
) -> float:
    """The optimum of the relaxation, as `optimise` gives it. NaN too if it may be unbounded."""
    n = len(c)
    if not seat(columns, rows, low, high):
        # Fourer's first phase: the optimal basis over the unit box of the unbounded directions is dual feasible,
        # if any basis is.
        box_low, box_high = np.empty_like(low), np.empty_like(high)
        for variable in range(len(low)):
            box_low[variable], box_high[variable] = np.isinf(low[variable]) * -1.0, np.isinf(high[variable]) * 1.0
        seat(columns, rows, box_low, box_high)
        if not np.isfinite(optimise(columns, rows, 0, n, 0.0, np.inf)) or not seat(columns, rows, low, high):
            return np.nan
    ending = optimise(columns, rows, 0, n, 0.0, np.inf)
    if not np.isfinite(ending):
        return ending
    objective = 0.0
    for j in range(n):
        variable = int(columns[0, VARIABLE, j])
        objective += c[variable] * columns[0, REST, j] if variable < n else 0.0
    for i in range(rows.shape[1]):
        variable = int(rows[0, i, VARIABLE])
        objective += c[variable] * rows[0, i, VALUE] if variable < n else 0.0
    return objective / unit


@kernel
def _objective_step(c: np.ndarray, integer: np.ndarray) -> float:
    """All but 1 if every objective is a whole number, so that a better solution is better by that much; else 0."""
    for j in range(len(c)):
        if c[j] != 0 and not (integer[j] and c[j] == np.floor(c[j])):
            return 0.0
    return 0.9


@kernel
def _settle(
    best: np.ndarray,
    c: np.ndarray,
    objective: float,
    unit: float,
    lower: np.ndarray,
    upper: np.ndarray,
    integer: np.ndarray,
    x: np.ndarray,
) -> bool:
    """Round the search's point into `x`. False if its cost has drifted from the objective that the search carried."""
    cost, size = 0.0, unit
    for j in range(len(x)):
        x[j] = min(max(np.rint(best[j]) if integer[j] else best[j], lower[j]), upper[j]) + 0.0
        cost += c[j] * x[j]
        size += abs(c[j] * x[j])
    return abs(cost - objective) <= 1e-8 * size


@kernel
def _largest(values: np.ndarray) -> float:
    """The largest magnitude, or 1 if all are zero."""
    largest = 0.0
    for value in values:
        largest = max(largest, abs(value))
    return largest if largest > 0 else 1.0
