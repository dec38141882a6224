"""Checks a tableau against the program's own numbers, before the search relies on it.

Pivots pile up rounding errors, and the simplex takes tiny entries for zero. Either can make it prune the optimum. But
each line of a tableau claims to be a combination of the original rows, and that claim can be recomputed.
"""

from typing import NamedTuple

import numpy as np

from solvers.compiled import any_int, routine
from solvers.dense.simplex import COST, ENTRIES, LOW, SIGN, VALUE, VARIABLE, ZERO, cheapest

_DRIFT = 1e-10
"""The relative error that a sound tableau stays under."""


class Original(NamedTuple):
    """One program in the tableau's units, with its rows as in `Pattern`, and scratch space."""

    audited: bool
    c: np.ndarray
    starts: np.ndarray
    columns: np.ndarray
    entries: np.ndarray
    point: np.ndarray
    """(N + M,) the value of every variable and row at the node"""
    sums: np.ndarray
    """(2, N) what is left of each variable's coefficient in a line, and the magnitude of what went into it"""
    sources: np.ndarray
    """(N,) unsigned, where each column of a copied tableau stood before"""


@routine
def is_sound(
    columns: np.ndarray, rows: np.ndarray, level: int, size: int, row: int, bound: float, original: Original
) -> bool:
    """Whether a node's point, its `bound` if that is finite, its reduced costs and its `row`, if any, are all true."""
    c, point = original.c, original.point
    cost, magnitude, largest = 0.0, 1.0, 1.0
    for j in range(len(c)):
        cost += c[j] * point[j]
        magnitude += abs(c[j] * point[j])
        largest = max(largest, abs(point[j]))
    # A huge cost magnifies the rounding error of its variable, even if that should be zero.
    doubt = abs(cost - bound) if bound < np.inf else 0.0
    for i in range(rows.shape[1]):
        variable = int(rows[level, i, VARIABLE])
        doubt += abs(c[variable]) * 1e-16 * largest if variable < len(c) else 0.0
    if not (doubt <= 10 * _DRIFT * magnitude and _rows_agree(original, 1e-13 * largest)):
        return False
    for j in range(len(c)):
        original.sums[0, j], original.sums[1, j] = c[j], abs(c[j])
    if bound == np.inf and row >= 0:
        _add_flipped_costs(columns, rows, level, size, row, original)
    if not _line_agrees(columns, rows, level, size, any_int(COST), original, 100 * magnitude):
        return False
    if row < 0:
        return True
    for j in range(len(c)):
        original.sums[0, j], original.sums[1, j] = 0.0, 0.0
    _add(original, int(rows[level, row, VARIABLE]), 1.0)
    return _line_agrees(columns, rows, level, size, ENTRIES + row, original, np.inf)


@routine
def _add_flipped_costs(
    columns: np.ndarray, rows: np.ndarray, level: int, size: int, row: int, original: Original
) -> None:
    """Take off `original.sums` the negative reduced costs that a node may rightly have, if it was cut off in mid-step.

    The step moved some columns to their other bounds. A pivot on `row` would have made their costs positive again.
    """
    direction = 1.0 if rows[level, row, VALUE] < rows[level, row, LOW] else -1.0
    entering, step = cheapest(columns, level, size, row, direction), np.inf
    if entering >= 0:
        step = abs(columns[level, COST, entering] / columns[level, ENTRIES + row, entering])
    for j in range(size):
        cost, rate = columns[level, COST, j], -direction * columns[level, ENTRIES + row, j]
        if cost < -ZERO and rate > ZERO and cost + step * rate >= -ZERO:
            _add(original, int(columns[level, VARIABLE, j]), -cost * columns[level, SIGN, j])


@routine
def _rows_agree(original: Original, noise: float) -> bool:
    """Whether the rows' values are those that the variables' values give."""
    for i in range(len(original.starts) - 1):
        error, magnitude = original.point[len(original.c) + i], 0.0
        for entry in range(original.starts[i], original.starts[i + 1]):
            term = original.entries[entry] * original.point[original.columns[entry]]
            error -= term
            magnitude += abs(term)
        if not abs(error) <= _DRIFT * magnitude + noise:
            return False
    return True


@routine
def _line_agrees(
    columns: np.ndarray, rows: np.ndarray, level: int, size: int, line: int, original: Original, ceiling: float
) -> bool:
    """Whether a line, read as the search reads it, cancels `original.sums` for each variable that can still move.

    No magnitude counts for more than `ceiling`, unless it is the variable's own cost.
    """
    for j in range(size):
        entry = columns[level, line, j]
        if entry > ZERO or (entry < -ZERO and line != COST):
            _add(original, int(columns[level, VARIABLE, j]), -entry * columns[level, SIGN, j])
    for place in range(size + rows.shape[1]):
        j = int(columns[level, VARIABLE, place] if place < size else rows[level, place - size, VARIABLE])
        if j < len(original.c):
            allowed = _DRIFT * min(original.sums[1, j], max(ceiling, abs(original.c[j])))
            if not abs(original.sums[0, j]) <= allowed:
                return False
    return True


@routine
def _add(original: Original, variable: int, weight: float) -> None:
    """Add a multiple of a variable, or of a row's terms, to `original.sums`."""
    i = variable - len(original.c)
    if i < 0:
        original.sums[0, variable] += weight
        original.sums[1, variable] += abs(weight)
        return
    for entry in range(original.starts[i], original.starts[i + 1]):
        original.sums[0, original.columns[entry]] += weight * original.entries[entry]
        original.sums[1, original.columns[entry]] += abs(weight * original.entries[entry])
