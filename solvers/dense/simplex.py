"""A bounded dual simplex on a stack of dense tableaux, one for each open level of the search.

A row's activity is a variable like any other: with N variables, number N + i is `A[i] @ x`. A tableau has a row for
each basic variable and a column for each free nonbasic one. A column measures the move away from the bound at which its
variable rests, so moves and reduced costs are never negative.

    columns[level, field, j]    fields below, then the column's entry in row i at ENTRIES + i
    rows[level, i, field]       VALUE, LOW, HIGH and VARIABLE of a basic variable
"""

import numpy as np

from solvers.compiled import routine

COST, REST, SIGN, WIDTH, VARIABLE, ENTRIES = range(6)
VALUE, LOW, HIGH = range(3)
ROW_FIELDS = VARIABLE + 1

SLACK = 1e-9
"""How far a value may lie outside a bound or off an integer, relative to its size if that exceeds 1."""
ZERO = 1e-11
"""Smaller entries are rounding noise."""
SMALLEST_PIVOT = 1e-7
"""A smaller pivot would spoil the tableau, so the program is handed over."""


@routine
def optimise(
    columns: np.ndarray, rows: np.ndarray, level: int, size: int, bound: float, cutoff: float, work: np.ndarray
) -> tuple[float, int]:
    """Restore primal feasibility, from a tableau of `size` columns and objective `bound`.

    Returns the optimum and -1; or infinity and the row which shows that there is none below `cutoff`; or NaN, on
    numerical trouble, on cycling, or when `work[0]`, the number of cells that may still be visited, runs out.
    """
    for _ in range(50 + 10 * (rows.shape[1] + size)):
        row, shortfall = _most_violated(rows, level)
        if row < 0:
            return bound, -1
        direction = 1.0 if shortfall > 0 else -1.0
        need = abs(shortfall)
        target = rows[level, row, LOW if shortfall > 0 else HIGH]
        while True:
            column = cheapest(columns, level, size, row, direction)
            work[0] -= size + 2 * rows.shape[1]
            if column < 0:
                return np.inf, row
            rate = abs(columns[level, ENTRIES + row, column])
            width = columns[level, WIDTH, column]
            whole = rate * width < need - SLACK * max(1.0, abs(target))
            move = width if whole else need / rate
            bound += columns[level, COST, column] * move
            if bound >= cutoff:
                return np.inf, row
            for i in range(rows.shape[1]):
                rows[level, i, VALUE] += columns[level, ENTRIES + i, column] * move
            if not whole:
                break
            need -= rate * width
            columns[level, REST, column] += columns[level, SIGN, column] * width
            _reverse(columns, level, column)
        if rate < SMALLEST_PIVOT or work[0] < 0:
            break
        work[0] -= size * _pivot(columns, rows, level, size, row, column, direction, move) // 2
    return np.nan, -1


@routine
def seat(columns: np.ndarray, rows: np.ndarray, low: np.ndarray, high: np.ndarray) -> bool:
    """Give level 0 these bounds, resting each column on the side its cost asks for. False if that side is infinite."""
    for i in range(rows.shape[1]):
        variable = int(rows[0, i, VARIABLE])
        rows[0, i, VALUE], rows[0, i, LOW], rows[0, i, HIGH] = 0.0, low[variable], high[variable]
    for j in range(columns.shape[2]):
        variable = int(columns[0, VARIABLE, j])
        cost = columns[0, COST, j] * columns[0, SIGN, j]
        at_low = cost > 0 if abs(cost) > ZERO else np.isfinite(low[variable])
        rest = low[variable] if at_low else high[variable]
        if not np.isfinite(rest):
            return False
        if at_low != (columns[0, SIGN, j] > 0):
            _reverse(columns, 0, j)
        columns[0, REST, j], columns[0, WIDTH, j] = rest, high[variable] - low[variable]
        if rest != 0:
            for i in range(rows.shape[1]):
                rows[0, i, VALUE] += columns[0, ENTRIES + i, j] * columns[0, SIGN, j] * rest
    return True


@routine
def _most_violated(rows: np.ndarray, level: int) -> tuple[int, float]:
    """The row furthest outside its bounds, or -1, and the change that would bring it back."""
    worst, shortfall = -1, 0.0
    for i in range(rows.shape[1]):
        value = rows[level, i, VALUE]
        change = min(max(value, rows[level, i, LOW]), rows[level, i, HIGH]) - value
        if abs(change) > max(abs(shortfall), SLACK * max(1.0, abs(value))):
            worst, shortfall = i, change
    return worst, shortfall


@routine
def cheapest(columns: np.ndarray, level: int, size: int, row: int, direction: float) -> int:
    """The ratio test: the column that moves a row in a direction at the least cost, or -1."""
    best, least = -1, np.inf
    for j in range(size):
        rate = direction * columns[level, ENTRIES + row, j]
        # The added ZERO breaks ties among free moves toward the largest pivot.
        ratio = (abs(columns[level, COST, j]) + ZERO * 1e-3) / (rate if rate > ZERO else 0.0)
        if ratio < least:
            best, least = j, ratio
    return best


@routine
def _reverse(columns: np.ndarray, level: int, column: int) -> None:
    """Measure a column's move from its other bound."""
    columns[level, COST, column] *= -1.0
    columns[level, SIGN, column] *= -1.0
    for field in range(ENTRIES, columns.shape[1]):
        columns[level, field, column] *= -1.0


@routine
def _pivot(
    columns: np.ndarray, rows: np.ndarray, level: int, size: int, row: int, column: int, direction: float, move: float
) -> int:
    """Swap a basic variable that has just reached its bound with the column that brought it there.

    Returns the number of lines that changed, which in a sparse program is a small share.
    """
    line, changed = ENTRIES + row, 1
    inverse = 1.0 / columns[level, line, column]
    for i in range(rows.shape[1] + 1):
        other = COST if i == rows.shape[1] else ENTRIES + i
        if other != line and columns[level, other, column] != 0:
            changed += 1
            factor = columns[level, other, column] * inverse
            target, source = columns[level, other], columns[level, line]
            for j in range(size):
                target[j] -= factor * source[j]
            columns[level, other, column] = factor * direction
    sign, rest, width = columns[level, SIGN, column], columns[level, REST, column], columns[level, WIDTH, column]
    for j in range(size):
        columns[level, line, j] *= -sign * inverse
    columns[level, line, column] = sign * inverse * direction

    low, high = rows[level, row, LOW], rows[level, row, HIGH]
    columns[level, REST, column] = low if direction > 0 else high
    columns[level, SIGN, column] = direction
    columns[level, WIDTH, column] = high - low
    rows[level, row, VALUE] = rest + sign * move
    rows[level, row, LOW], rows[level, row, HIGH] = min(rest, rest + sign * width), max(rest, rest + sign * width)
    entering = columns[level, VARIABLE, column]
    columns[level, VARIABLE, column] = rows[level, row, VARIABLE]
    rows[level, row, VARIABLE] = entering
    return changed
