"""Depth-first branch-and-bound from a solved root tableau.

Three things keep it fast. Columns that reduced costs fix are dropped as a tableau is copied to its child, so deep nodes
are tiny. The number of binaries that are set is branched on first, which closes most of a knapsack's gap. And the
search starts from an optimistic cutoff, which is widened until it holds a solution, so it never explores under a poor
incumbent.
"""

import numpy as np

from solvers.compiled import any_int, routine
from solvers.dense.audit import Original, is_sound
from solvers.dense.simplex import (
    COST,
    ENTRIES,
    HIGH,
    LOW,
    REST,
    ROW_FIELDS,
    SLACK,
    VALUE,
    VARIABLE,
    WIDTH,
    ZERO,
    optimise,
)

CONTINUOUS, INTEGER, COUNT = range(3)
"""The kinds of variable."""

# Kept for each level: its optimum and size, the row branched on, and the direction and bound of the second child.
BOUND, SIZE, ROW, DIRECTION, ESTIMATE, LEVEL_FIELDS = range(6)

FIRST_GAP = 0.08
"""How far the first cutoff lies above the root's bound, in the unit of the costs."""
WIDENING = 1.3
LAST_GAP = 1e3
NODE_WORK = 200
"""What a node costs besides its tableau, in cells."""


@routine
def search(
    columns: np.ndarray,
    rows: np.ndarray,
    levels: np.ndarray,
    kinds: np.ndarray,
    root: float,
    step: float,
    budget: int,
    work: np.ndarray,
    original: Original,
    point: np.ndarray,
    best: np.ndarray,
) -> float:
    """Write the optimum to `best`, given level 0 solved with objective `root`; objectives differ by `step` at least.

    Returns the objective: infinity if there is no solution, NaN if nothing was proved within `budget` nodes
    and the `work` that `optimise` counts. `point` is scratch space.
    """
    nodes, gap, widening, before = 0, FIRST_GAP, WIDENING, 0
    while True:
        cutoff = root + gap if gap < LAST_GAP else np.inf
        objective, used = _dive(
            columns, rows, levels, kinds, root, cutoff, step, budget - nodes, work, original, point, best
        )
        nodes += used
        if objective != np.inf or cutoff == np.inf:
            return objective
        # A tree that has not grown is not held back by the cutoff, so creeping on would only repeat it.
        widening = WIDENING if used > 1.1 * before else widening * WIDENING
        gap, before = gap * widening, used


@routine
def _dive(
    columns: np.ndarray,
    rows: np.ndarray,
    levels: np.ndarray,
    kinds: np.ndarray,
    root: float,
    cutoff: float,
    step: float,
    budget: int,
    work: np.ndarray,
    original: Original,
    point: np.ndarray,
    best: np.ndarray,
) -> tuple[float, int]:
    """One whole search for the best solution below a cutoff. Level 0 is left as it was."""
    incumbent, level, bound = np.inf, any_int(1), root
    size = _inherit(columns, rows, kinds, point, original.sources, level - 1, level, columns.shape[2], cutoff - root)
    for node in range(budget):
        bound, reason = optimise(columns, rows, level, size, bound, cutoff, work)
        work[0] -= NODE_WORK + size * rows.shape[1] + 10 * len(original.c) * original.audited
        if np.isnan(bound) or level + 1 == len(levels):
            return np.nan, node
        row, down, up = -1, np.inf, np.inf
        if bound < cutoff:
            row, down, up = _choose_branch(columns, rows, kinds, level, size, cutoff - bound)
        if original.audited:
            read_point(columns, rows, level, size, point, original.point)
            if not is_sound(columns, rows, level, size, max(row, reason), bound, original):
                return np.nan, node
        if bound < cutoff and row < 0:
            read_point(columns, rows, level, size, point, best)
            incumbent, cutoff = bound, bound - max(step, SLACK * abs(bound) + ZERO)
        child = level
        if bound + min(down, up) < cutoff:
            direction = 1.0 if up < down else -1.0
            if bound + max(down, up) < cutoff:
                levels[level, BOUND], levels[level, SIZE], levels[level, ROW] = bound, size, row
                levels[level, DIRECTION], levels[level, ESTIMATE] = -direction, bound + max(down, up)
                child += 1
        else:
            level -= 1
            while level > 0 and levels[level, ESTIMATE] >= cutoff:
                level -= 1
            if level == 0:
                return incumbent, node + 1
            # The last child needs no copy: it takes its parent's place.
            child, bound, direction = level, levels[level, BOUND], levels[level, DIRECTION]
            size, row = int(levels[level, SIZE]), int(levels[level, ROW])
        size = _inherit(columns, rows, kinds, point, original.sources, level, child, size, cutoff - bound)
        level = child
        if direction > 0:
            rows[level, row, LOW] = np.ceil(rows[level, row, VALUE])
        else:
            rows[level, row, HIGH] = np.floor(rows[level, row, VALUE])
    return np.nan, budget


@routine
def _inherit(
    columns: np.ndarray,
    rows: np.ndarray,
    kinds: np.ndarray,
    point: np.ndarray,
    sources: np.ndarray,
    parent: int,
    child: int,
    size: int,
    gap: float,
) -> int:
    """Copy a tableau, narrowing integers to the moves that cost under `gap`. Fixed columns go to `point` instead."""
    kept = 0
    for j in range(size):
        variable, cost, width = int(columns[parent, VARIABLE, j]), columns[parent, COST, j], columns[parent, WIDTH, j]
        if cost * width > gap and kinds[variable] != CONTINUOUS:
            width = np.floor(gap / cost)
        if width <= 0:
            point[variable] = columns[parent, REST, j]
        else:
            sources[kept], columns[child, WIDTH, kept] = j, width
            kept += 1
    if child != parent or kept < size:
        for field in range(columns.shape[1]):
            if field != WIDTH:
                for j in range(kept):
                    columns[child, field, j] = columns[parent, field, sources[j]]
    if child != parent:
        for i in range(rows.shape[1]):
            for field in range(ROW_FIELDS):
                rows[child, i, field] = rows[parent, i, field]
    return kept


@routine
def _choose_branch(
    columns: np.ndarray, rows: np.ndarray, kinds: np.ndarray, level: int, size: int, gap: float
) -> tuple[int, float, float]:
    """The fractional row to branch on, or -1, and the least that rounding it down and up will cost."""
    chosen, chosen_down, chosen_up, highest = -1, np.inf, np.inf, -1.0
    for i in range(rows.shape[1]):
        kind, value = kinds[int(rows[level, i, VARIABLE])], rows[level, i, VALUE]
        fraction = value - np.floor(value)
        if kind == CONTINUOUS or min(fraction, 1 - fraction) <= SLACK * max(1.0, abs(value)):
            continue
        down, up = _penalties(columns, kinds, level, size, i, fraction)
        if min(down, up) >= gap:
            return i, down, up
        score = np.inf if kind == COUNT else (min(down, gap) + 1e-6) * (min(up, gap) + 1e-6)
        if score > highest:
            chosen, chosen_down, chosen_up, highest = i, down, up, score
    return chosen, chosen_down, chosen_up


@routine
def _penalties(
    columns: np.ndarray, kinds: np.ndarray, level: int, size: int, row: int, fraction: float
) -> tuple[float, float]:
    """Driebeek's penalties with Tomlin's improvement: an integer column that moves at all moves a whole unit."""
    down, up = np.inf, np.inf
    for j in range(size):
        entry, cost = columns[level, ENTRIES + row, j], abs(columns[level, COST, j])
        move = (fraction if entry < 0 else 1 - fraction) / abs(entry)
        price = cost * max(move, 0.0 if kinds[int(columns[level, VARIABLE, j])] == CONTINUOUS else 1.0)
        down = min(down, price if entry < -ZERO else np.inf)
        up = min(up, price if entry > ZERO else np.inf)
    return down, up


@routine
def read_point(
    columns: np.ndarray, rows: np.ndarray, level: int, size: int, point: np.ndarray, best: np.ndarray
) -> None:
    """Write to `best` the value of every variable and row. `point` holds those of the dropped columns."""
    for variable in range(len(best)):
        best[variable] = point[variable]
    for j in range(size):
        best[int(columns[level, VARIABLE, j])] = columns[level, REST, j]
    for i in range(rows.shape[1]):
        best[int(rows[level, i, VARIABLE])] = rows[level, i, VALUE]
