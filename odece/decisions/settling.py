"""What a plan comes to once the truth is known: its recourse, its cost, and whether it failed."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from odece.decisions.unrolling import TIE_BREAK
from solvers.problems import Problem
from solvers.problems.base import width
from solvers.problems.derived import CONSTANT, OBJECTIVE, ONE, Program, terms_of
from solvers.problems.two_stage import TwoStageProblem
from solvers.solutions import Settings

_NOISE = 1e-7


class Settled(NamedTuple):
    """B plans as they turned out. Without a plan, `x` and `cost` are NaN, and the period fails."""

    x: np.ndarray
    """(B, N) with the recourse that was taken"""
    cost: np.ndarray
    """(B,) as minimised"""
    failed: np.ndarray
    """(B,) from 0 to 1"""
    excess: np.ndarray
    """(B, M) by how much each hard row is broken. Below zero, it holds."""


class Settler:
    """Recourse is chosen with the least breach, then the least use of the `failure` variables, then the least cost.

    Of equally cheap recourse, that which leaves more in the `kept` variables wins.
    """

    def __init__(self, problem: Problem, by_rows: bool, failure: Sequence[str], kept: Sequence[str]) -> None:
        self.problem, self.by_rows = problem, by_rows
        self.failure = np.flatnonzero(np.isin(problem.variables, failure))
        self.kept = np.flatnonzero(np.isin(problem.variables, kept))

    def settle(self, x: np.ndarray, known: np.ndarray, truth: np.ndarray, settings: Settings) -> Settled:
        problem, planned = self.problem, ~np.isnan(x[:, 0])
        x, breached = np.nan_to_num(x), np.zeros(len(x), bool)
        given = [torch.from_numpy(np.ascontiguousarray(part)) for part in (x, known, truth)]
        if isinstance(problem, TwoStageProblem):
            early = problem.early_part(problem.late_rows, *given).numpy()
            priced = early[:, np.searchsorted(problem.late_rows, problem.priced.row)]
            x[:, problem.priced.slack] = priced.clip(min=0) / problem.priced.relief
            if len(problem.general):
                rows = early[:, np.searchsorted(problem.late_rows, problem.general_rows)]
                x[:, problem.general], breached = self._recourse([known, truth, rows], settings)
            given[0] = torch.from_numpy(x)
        cost = (problem.whole if isinstance(problem, TwoStageProblem) else problem).cost(*given).numpy()
        size = np.abs(x).max(1, keepdims=True)
        broken = np.hstack([problem.violated(*given).numpy(), x[:, self.failure] > _NOISE * size])
        failed = broken.mean(1) if self.by_rows and broken.size else broken.any(1)
        excess = problem.g(*given).numpy()
        x[~planned], cost[~planned], excess[~planned] = np.nan, np.nan, np.nan
        return Settled(x, cost, np.where(planned & ~breached, failed, 1.0), excess)

    def _recourse(self, values: list[np.ndarray], settings: Settings) -> tuple[np.ndarray, np.ndarray]:
        """The general recourse, and whether it needs a breach. Most instances need neither that nor a failure."""
        count, (least_cost, *least_harms) = len(values[0]), self._programs
        allowed = np.zeros((count, 2))
        found = least_cost.solve([*values, allowed], settings)
        if len(stuck := np.flatnonzero(~found.found)):
            values, limits = [part[stuck] for part in values], np.zeros((len(stuck), 2))
            for harm, program in enumerate(least_harms):
                limits[:, harm] = np.nan_to_num(program.solve([*values, limits], settings).objective).clip(min=0)
            found.fill(stuck, least_cost.solve([*values, limits], settings))
            allowed[stuck] = limits
        size = np.abs(np.nan_to_num(found.x)).max(1)
        return found.x[:, : len(self._problem.general)], ~found.found | (allowed[:, 0] > _NOISE * size)

    @property
    def _problem(self) -> TwoStageProblem:
        assert isinstance(self.problem, TwoStageProblem)
        return self.problem

    @cached_property
    def _programs(self) -> list[Program]:
        """The least cost, the least breach and the least failure, each within a limit on the breach and on failure."""
        problem, programs = self._problem, [Program() for _ in range(3)]
        row, column, parameter, factor = terms_of(problem.whole)
        late, count = np.isin(column, problem.general), len(problem.general_rows)
        column, costs, entries = (
            np.searchsorted(problem.general, column),
            late & (row == OBJECTIVE),
            late & (row != OBJECTIVE),
        )
        failure = np.flatnonzero(np.isin(problem.general, self.failure))
        spent = np.flatnonzero(~np.isin(problem.general, self.kept) & (problem.domain.lower[problem.general] == 0))
        # A row that the truth has a part in gives way before one that only balances the books.
        sure = ~np.isin(problem.general_rows, problem.whole.uncertain.numpy())
        for aim, program in enumerate(programs):
            program.variables(*(part[problem.general] for part in problem.domain))
            breaches = program.variables(np.zeros(count), np.inf, False)
            program.parameters(width(problem.known) + width(problem.unknown))
            rows = program.rows(count)
            program.add(rows, CONSTANT, program.parameters(count), 1.0)
            program.add(
                np.searchsorted(problem.general_rows, row[entries]),
                column[entries],
                parameter[entries],
                factor[entries],
            )
            program.add(rows, breaches, ONE, -1.0)
            for harm, (columns, weights) in enumerate([(breaches, 1.0 + sure), (failure, np.ones(len(failure)))], 1):
                limit = program.rows(1)
                program.add(limit, CONSTANT, program.parameters(1), -1.0)
                if aim == 0 or harm <= aim:
                    program.add(OBJECTIVE if harm == aim else limit, columns, ONE, weights)
        programs[0].add(OBJECTIVE, column[costs], parameter[costs], factor[costs])
        if len(self.kept):
            stated = np.abs(factor[costs & (parameter == ONE)])
            programs[0].add(OBJECTIVE, spent, ONE, TIE_BREAK * stated[stated > 0].min(initial=1.0))
        return programs
