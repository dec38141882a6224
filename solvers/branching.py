"""The last resort: a slow branch-and-bound that takes no tolerance on integers, and prunes only on checked bounds."""

from collections.abc import Callable

import numpy as np

from solvers import highs
from solvers.clock import Clock
from solvers.programs import Program
from solvers.scaling import scaled, substituted
from solvers.solutions import Answer, Status

_MOST_NODES = 20_000


def branch(
    program: Program, best: np.ndarray | None, complete: Callable[[np.ndarray], Answer | None], clock: Clock
) -> Answer | None:
    """Improve on the solution `best`, if there is one. None if the search is too long.

    `complete(x)` solves for the continuous variables, with the integers fixed as in `x`.
    """
    integer, stack = program.domain.integer, [program.domain[:2]]

    def is_beaten(x: np.ndarray) -> bool:
        return best is not None and program.c @ x >= program.c @ best - program.gap(best)

    for _ in range(_MOST_NODES):
        if not stack:
            return Answer(Status.INFEASIBLE if best is None else Status.OPTIMAL, best)
        if not clock.left:
            return Answer(Status.NOT_FOUND if best is None else Status.FEASIBLE, best)
        lower, upper = stack.pop()
        free = integer & (lower < upper)
        relaxed = highs.relax(scaled(substituted(program.within(lower, upper))), clock) if free.any() else None
        if relaxed and (relaxed.x is None or is_beaten(relaxed.x)):
            continue
        x = relaxed.x if relaxed and relaxed.x is not None else np.zeros(len(free)).clip(lower, upper)
        rounded = np.where(integer, x.round(), x)
        broken = program.broken(rounded)
        if not free.any() or (relaxed and not broken.any()):
            completed = complete(rounded)
            if completed and completed.status == Status.UNBOUNDED:
                return completed
            if completed and completed.x is not None and not is_beaten(completed.x):
                best = completed.x
            if not free.any() and not completed and clock.left:
                return None
            if not free.any() or is_beaten(x):
                continue
        stack += _children(program, lower, upper, x, broken)
    return None


def _children(
    program: Program, lower: np.ndarray, upper: np.ndarray, x: np.ndarray, broken: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Split the bounds of an integer: by choice one that is fractional, and in a row that rounding breaks."""
    score = np.abs(x - x.round())
    score[program.pattern.columns[broken[program.pattern.rows]]] += 1
    j = np.where(program.domain.integer & (lower < upper), score, -1).argmax()
    below, above = upper.copy(), lower.copy()
    below[j] = min(np.floor(x[j]), upper[j] - 1)
    above[j] = below[j] + 1
    return [(lower, below), (above, upper)]
