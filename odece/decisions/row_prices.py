"""What safety costs in each row, and the share of the risk that follows from it."""

import numpy as np

from solvers.problems import LinearProblem
from solvers.problems.base import width
from solvers.problems.derived import CONSTANT, OBJECTIVE, ONE, Program, terms_of
from solvers.solutions import Settings

_SENSITIVITY = 0.8
"""Deviations that a row's margin falls by for each unit of the logarithm of what a deviation costs there."""
_CHEAPEST, _MOST_SHIFT = 0.03, 1.5


class RowPrices:
    """The dual of a problem's linear relaxation. Its variables are the prices of the rows and of the bounds."""

    def __init__(self, problem: LinearProblem) -> None:
        self.program, self.uncertain = Program(), problem.uncertain.numpy()
        row, column, parameter, factor = terms_of(problem)
        self.program.variables(np.zeros(len(problem.all_rows)), np.inf, False)
        self.program.parameters(width(problem.known) + width(problem.unknown))
        self.program.add(OBJECTIVE, self.uncertain, self.program.parameters(len(self.uncertain)), -1.0)
        sides, entries = (column == CONSTANT) & (row != OBJECTIVE), column != CONSTANT
        self.program.add(OBJECTIVE, row[sides], parameter[sides], -factor[sides])
        # Each variable's cost, with the prices of its rows and bounds, must come to zero: a pair of opposite rows.
        balances = [(sign, self.program.rows(len(problem.variables))) for sign in (1.0, -1.0)]
        prices = np.where(row == OBJECTIVE, CONSTANT, row)
        for sign, balance in balances:
            self.program.add(balance[column[entries]], prices[entries], parameter[entries], sign * factor[entries])
        for direction, bound in ((-1.0, problem.domain.lower), (1.0, problem.domain.upper)):
            bounded = np.flatnonzero(np.abs(bound) < 1e15)
            own = self.program.variables(np.zeros(len(bounded)), np.inf, False)
            self.program.add(OBJECTIVE, own, ONE, direction * bound[bounded])
            for sign, balance in balances:
                self.program.add(balance[bounded], own, ONE, sign * direction)

    def at(self, known: np.ndarray, unknown: np.ndarray, tightening: np.ndarray, settings: Settings) -> np.ndarray:
        """(B, M) what one more unit of tightening costs in each uncertain row. NaN where there is no optimum."""
        return self.program.solve([known, unknown, tightening], settings).x[:, self.uncertain]


def margin_shifts(costs: np.ndarray) -> np.ndarray:
    """(B, M) deviations to add to each row's margin, from what a deviation `costs` there. Dear rows get less."""
    dearest = costs.max(1, keepdims=True)
    logarithms = np.log(np.maximum(costs / np.where(dearest > 0, dearest, 1), _CHEAPEST))
    return np.clip(-_SENSITIVITY * (logarithms - logarithms.mean(1, keepdims=True)), -_MOST_SHIFT, _MOST_SHIFT)
