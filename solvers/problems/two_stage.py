"""Problems in which some variables, the recourse, are chosen only once the truth is known."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from solvers.problems.base import Problem, width
from solvers.problems.derived import CONSTANT, OBJECTIVE, ONE, Program, is_unknown, terms_of
from solvers.problems.linear import LinearProblem
from solvers.solutions import Settings, Solutions


class PricedRows(NamedTuple):
    """Rows whose only recourse is a slack of their own, and whose unknowns are all on the right. Each field is (R,).

    Such a slack is simply the amount by which its row is broken, so nothing has to be solved to find it.
    """

    row: np.ndarray
    slack: np.ndarray
    relief: np.ndarray
    """How much a unit of the slack lowers its row."""


class TwoStageProblem(Problem):
    """A linear problem with recourse. Its `rows` are the hard ones: those with an unknown and no recourse.

    Args:
        whole: The problem as if all were known at once. Its optimum is the one with perfect foresight.
        recourse: The columns of the variables that are chosen late.
        added: How many of the last variables are slacks that stand for a `shortfall` or `surplus`.
    """

    def __init__(self, whole: LinearProblem, recourse: Sequence[int], added: int) -> None:
        self.whole, self.recourse, self.added = whole, np.array(recourse, int), added
        self.variables, self.domain, self.maximise = whole.variables, whole.domain, whole.maximise
        self.known, self.unknown, self.unknown_costs = whole.known, whole.unknown, whole.unknown_costs
        row, column, _, _ = terms_of(whole)
        self.late_rows = np.unique(row[np.isin(column, self.recourse) & (row != OBJECTIVE)])
        """The rows that hold recourse, as places among all rows."""
        self.hard = np.flatnonzero(~np.isin(whole.uncertain.numpy(), self.late_rows))
        """The hard rows, as places among the rows of `whole.g`."""
        self.rows = [whole.rows[place] for place in self.hard]
        self.priced = self._priced_rows()
        self.general = np.setdiff1d(self.recourse, self.priced.slack)
        """The columns of all other recourse."""
        self.general_rows = np.setdiff1d(self.late_rows, self.priced.row)

    def _priced_rows(self) -> PricedRows:
        row, column, parameter, factor = terms_of(self.whole)
        lower, upper, integer = self.domain
        late = np.isin(column, self.recourse)
        guessed = is_unknown(self.whole, parameter)
        in_rows = row != OBJECTIVE
        # Each candidate is the term of a recourse variable in a row.
        terms = np.flatnonzero(late & in_rows)
        rows, slacks = row[terms], column[terms]
        own = (np.bincount(slacks)[slacks] == 1) & (np.bincount(rows)[rows] == 1)
        unbounded = ((lower == 0) & (upper == np.inf) & ~integer)[slacks]
        relieves = (parameter[terms] == ONE) & (factor[terms] < 0)
        guessed_on_the_left = np.isin(rows, row[guessed & in_rows & (column != CONSTANT)])
        unsure_cost = np.isin(slacks, column[~in_rows & (guessed | (factor < 0))])
        terms = terms[own & unbounded & relieves & ~guessed_on_the_left & ~unsure_cost]
        place_in_recourse = np.zeros(len(lower), int)
        place_in_recourse[self.recourse] = np.arange(len(self.recourse))
        terms = terms[np.argsort(place_in_recourse[column[terms]])]
        return PricedRows(row[terms], column[terms], -factor[terms])

    def f(self, x: Tensor, known: Tensor) -> Tensor:
        return self.whole.f(x, known)

    def cost(self, x: Tensor, known: Tensor, unknown: Tensor) -> Tensor:
        """(B,) the objective as it turns out: the recourse in `x` is chosen anew. NaN where no recourse would do."""
        return self.whole.cost(self.completed(x, known, unknown), known, unknown)

    def g(self, x: Tensor, known: Tensor, unknown: Tensor) -> Tensor:
        return self.whole.g(x, known, unknown)[:, self.hard.tolist()]

    def size(self, x: Tensor, known: Tensor, unknown: Tensor) -> Tensor:
        return self.whole.size(x, known, unknown)[:, self.hard.tolist()]

    def meets_known_rows(self, x: Tensor, known: Tensor) -> Tensor:
        return self.whole.meets_known_rows(x, known)

    def solve(self, known: np.ndarray, unknown: np.ndarray, tightening: np.ndarray, settings: Settings) -> Solutions:
        """As if `unknown` were sure to come true."""
        return self.whole.solve(known, unknown, self.for_whole(tightening, len(known)), settings)

    def for_whole(self, tightening: np.ndarray, count: int) -> np.ndarray:
        """A tightening of the hard rows, as one of all the rows of `whole.g`."""
        spread = np.zeros((count, len(self.whole.rows)))
        spread[:, self.hard] = tightening
        return spread

    def early_part(self, rows: np.ndarray, x: Tensor, known: Tensor, unknown: Tensor) -> Tensor:
        """(B, R) the value of some of all rows, given in rising order, before any recourse. On the CPU."""
        terms = self.whole.terms.within(torch.from_numpy(rows))
        early = x.index_fill(1, torch.from_numpy(self.recourse), 0.0)
        return terms.total(terms.values(early, known, unknown), len(rows))

    def completed(self, x: Tensor, known: Tensor, unknown: Tensor) -> Tensor:
        """(B, N) the decisions `x`, with the best recourse under these parameters, or NaN where there is none."""
        device, parts = x.device, [part.detach().cpu() for part in (x, known, unknown)]
        values, done = self.early_part(self.late_rows, *parts).numpy(), parts[0].numpy().copy()
        breaches = values[:, np.searchsorted(self.late_rows, self.priced.row)].clip(min=0)
        done[:, self.priced.slack] = breaches / self.priced.relief
        if len(self.general):
            early = values[:, np.searchsorted(self.late_rows, self.general_rows)]
            done[:, self.general] = self._second_stage.solve([parts[1].numpy(), parts[2].numpy(), early], Settings()).x
        return torch.from_numpy(done).to(device)

    @cached_property
    def _second_stage(self) -> Program:
        """The general recourse alone. What the early variables add to each of its rows is a parameter."""
        program, (row, column, parameter, factor) = Program(), terms_of(self.whole)
        program.variables(*(part[self.general] for part in self.domain))
        program.parameters(width(self.known) + width(self.unknown))
        count, kept = len(self.general_rows), np.isin(column, self.general)
        program.add(program.rows(count), CONSTANT, program.parameters(count), 1.0)
        rows = np.where(row == OBJECTIVE, OBJECTIVE, np.searchsorted(self.general_rows, row))
        program.add(rows[kept], np.searchsorted(self.general, column[kept]), parameter[kept], factor[kept])
        return program

    def to_data(self) -> dict[str, Any]:
        return {
            "class": "solvers.problems.two_stage.TwoStageProblem",
            "whole": self.whole.to_data(),
            "recourse": self.recourse.tolist(),
            "added": self.added,
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "TwoStageProblem":
        return cls(LinearProblem.from_data(data["whole"]), data["recourse"], data["added"])


def linear_core(problem: Problem) -> LinearProblem | None:
    """The linear problem that a problem is, or that it holds. None for one that is not linear."""
    core = problem.whole if isinstance(problem, TwoStageProblem) else problem
    return core if isinstance(core, LinearProblem) else None
