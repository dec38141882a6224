"""How much of the margin must be given up where it leaves a problem with no plan."""

import numpy as np

from solvers.problems import LinearProblem, Problem
from solvers.problems.base import width
from solvers.problems.derived import CONSTANT, OBJECTIVE, ONE, Program, terms_of
from solvers.solutions import Settings

_STRETCHES, _STRETCH = 12, 0.5
"""A row gives way in this many stretches of that many spreads, of which the last has no end."""
_DEARER = 1.5
_DOUBLINGS, _HALVINGS = 12, 8


class Loosening:
    """Loosens only the rows that must give way. Each further stretch of a row is dearer, so rivals share the loss."""

    def __init__(self, problem: LinearProblem) -> None:
        self.program, self.variables = Program(), len(problem.variables)
        row, column, parameter, factor = terms_of(problem)
        uncertain, kept = problem.uncertain.numpy(), row != OBJECTIVE
        self.program.variables(*problem.domain)
        self.program.rows(len(problem.all_rows))
        self.program.parameters(width(problem.known) + width(problem.unknown))
        self.program.add(row[kept], column[kept], parameter[kept], factor[kept])
        self.program.add(uncertain, CONSTANT, self.program.parameters(len(uncertain)), 1.0)
        spreads = self.program.parameters(len(uncertain))
        for stretch in range(_STRETCHES):
            length = _STRETCH if stretch < _STRETCHES - 1 else np.inf
            given_up = self.program.variables(np.zeros(len(uncertain)), length, False)
            self.program.add(uncertain, given_up, spreads, -1.0)
            self.program.add(OBJECTIVE, given_up, ONE, _DEARER**stretch)

    def least(
        self, known: np.ndarray, unknown: np.ndarray, tightening: np.ndarray, spread: np.ndarray, settings: Settings
    ) -> np.ndarray:
        """(B, M) what to take off each row's tightening. It is zero where no loosening would help."""
        found = self.program.solve([known, unknown, tightening, spread], settings)
        return np.nan_to_num(found.x[:, self.variables :]).reshape(len(known), _STRETCHES, -1).sum(1) * spread


def even_loosening(
    problem: Problem,
    known: np.ndarray,
    unknown: np.ndarray,
    tightening: np.ndarray,
    spread: np.ndarray,
    settings: Settings,
) -> np.ndarray:
    """As `Loosening.least`, for a problem that is not linear: all rows give up the same number of spreads."""

    def solvable(k: int, amount: float) -> bool:
        return bool(problem.solve(known[[k]], unknown[[k]], tightening[k] - amount * spread[k], settings).found[0])

    amounts = np.zeros(len(known))
    for k in range(len(known)):
        enough = next((2.0**power for power in range(_DOUBLINGS) if solvable(k, 2.0**power)), 0.0)
        too_little = enough // 2
        for _ in range(_HALVINGS if enough else 0):
            middle = (enough + too_little) / 2
            enough, too_little = (middle, too_little) if solvable(k, middle) else (enough, middle)
        amounts[k] = enough
    return amounts[:, None] * spread
