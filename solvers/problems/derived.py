"""Linear programs that are made out of the rows of a linear problem."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike

from solvers.linear import Domain
from solvers.problems.base import width
from solvers.problems.linear import LinearProblem, Terms
from solvers.solutions import Settings, Solutions

ONE = 0
"""The parameter whose value is always 1."""
CONSTANT = -1
"""The column of a term that has no variable."""
OBJECTIVE = -1
"""The row that is minimised."""


def terms_of(problem: LinearProblem) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The row, column, parameter and factor of each term, with `OBJECTIVE` and `CONSTANT` in their places."""
    row, column, parameter, factor = (part.numpy() for part in problem.terms)
    row = np.where(row == len(problem.all_rows), OBJECTIVE, row)
    return row, np.where(column == len(problem.variables), CONSTANT, column), parameter, factor


def is_unknown(problem: LinearProblem, parameter: np.ndarray) -> np.ndarray:
    return parameter > width(problem.known)


def unknown_only_in_sides(problem: LinearProblem) -> bool:
    """Whether no unknown of a row multiplies a variable."""
    row, column, parameter, _ = terms_of(problem)
    return bool((column[is_unknown(problem, parameter) & (row != OBJECTIVE)] == CONSTANT).all())


def with_separate_costs(problem: LinearProblem) -> LinearProblem:
    """The same problem with 2 U unknowns: first those that its rows read, and then those that its objective reads."""
    terms, count = problem.terms, width(problem.unknown)
    in_objective = (terms.row == len(problem.all_rows)) & (terms.parameter > width(problem.known))
    terms = terms._replace(parameter=terms.parameter + count * in_objective)
    blocks = {"in rows": (count,), "in costs": (count,)}
    return LinearProblem(
        problem.variables, problem.domain, problem.all_rows, terms, problem.known, blocks, problem.maximise
    )


def without_integers(problem: LinearProblem) -> LinearProblem:
    """The linear relaxation: the same problem, with fractions allowed."""
    domain = problem.domain._replace(integer=np.zeros_like(problem.domain.integer))
    return LinearProblem(
        problem.variables, domain, problem.all_rows, problem.terms, problem.known, problem.unknown, problem.maximise
    )


def within_reach(problem: LinearProblem, reach: float) -> LinearProblem:
    """The same problem, with no variable further than `reach` from zero."""
    lower, upper, integer = problem.domain
    domain = Domain.of(np.maximum(lower, -reach), np.minimum(upper, reach), integer)
    return LinearProblem(
        problem.variables, domain, problem.all_rows, problem.terms, problem.known, problem.unknown, problem.maximise
    )


class Program:
    """A program that is put together piece by piece, and then solved for many values of its parameters.

    Each row is a sum of terms, `factor * parameter * variable`, that must be at most zero.
    """

    def __init__(self) -> None:
        self._domains: list[Sequence[np.ndarray]] = []
        self._terms: list[Sequence[np.ndarray]] = []
        self._variables, self._rows, self._parameters = 0, 0, 0
        self._problem: LinearProblem | None = None

    def variables(self, lower: ArrayLike, upper: ArrayLike, integer: ArrayLike) -> np.ndarray:
        """Add variables, and return their columns."""
        self._domains.append(np.broadcast_arrays(lower, upper, integer))
        first, self._variables = self._variables, self._variables + len(self._domains[-1][0])
        return np.arange(first, self._variables)

    def rows(self, count: int) -> np.ndarray:
        """Add empty rows, and return their numbers."""
        self._rows += count
        return np.arange(self._rows - count, self._rows)

    def parameters(self, count: int) -> np.ndarray:
        """Add parameters, and return their numbers. `solve` takes their values in the order of these calls."""
        self._parameters += count
        return 1 + np.arange(self._parameters - count, self._parameters)

    def add(self, row: ArrayLike, column: ArrayLike, parameter: ArrayLike, factor: ArrayLike) -> None:
        """Add terms. The arguments broadcast."""
        self._terms.append([part.ravel() for part in np.broadcast_arrays(row, column, parameter, factor)])

    def solve(self, values: Sequence[np.ndarray], settings: Settings) -> Solutions:
        """Solve B instances, given the (B, ...) values of each group of parameters."""
        if self._problem is None:
            self._problem = self._assembled()
        given = np.concatenate([part.reshape(len(part), int(np.prod(part.shape[1:]))) for part in values], 1)
        return self._problem.solve(given, np.zeros((len(given), 0)), np.zeros(0), settings)

    def _assembled(self) -> LinearProblem:
        row, column, parameter, factor = (np.concatenate(parts) for parts in zip(*self._terms, strict=True))
        row, column = np.where(row == OBJECTIVE, self._rows, row), np.where(column == CONSTANT, self._variables, column)
        with torch.inference_mode(False):
            places = (torch.tensor(part, dtype=torch.long) for part in (row, column, parameter))
            terms = Terms._make([*places, torch.tensor(factor, dtype=torch.float64)])
            domain = Domain.of(*(np.concatenate(parts) for parts in zip(*self._domains, strict=True)))
            names = ([str(number) for number in range(count)] for count in (self._variables, self._rows))
            return LinearProblem(next(names), domain, next(names), terms, {"given": (self._parameters,)}, {})
