"""Turns what is expected of the unknowns into decisions, for any kind of problem."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from odece.decisions.fallback import Loosening, even_loosening
from odece.decisions.margin import Cautious
from odece.decisions.outcomes import Solved
from odece.decisions.scenarios import ScenarioProgram
from odece.decisions.solver import Solvable, Solver, solved_of
from solvers.problems import LinearProblem, Problem
from solvers.problems.derived import with_separate_costs
from solvers.problems.two_stage import TwoStageProblem, linear_core
from solvers.solutions import Solutions, Status

_SCENARIO_VALUES = 4_000_000
"""Scenarios are made for so few instances at a time that they have about this many numbers."""
_LEEWAY = 1e-6
"""In spreads."""


class Outlook(NamedTuple):
    """All that the decisions of B instances rest on."""

    known: Tensor
    """(B, K)"""
    mean: Tensor
    """(B, U) the forecast"""
    cautious: Cautious
    """What the hard rows are planned for."""
    deviation: Tensor
    """(M,) or (B, M) the size of each hard row's error"""
    spread: Tensor | None = None
    """(B, U) the size of each unknown's error, for scenarios"""
    errors: Tensor | None = None
    """(1, S, U) or (B, S, U) past errors, in spreads. Each gives a scenario."""
    sign: Tensor | None = None
    """(U,) 1 for an unknown that was never below zero, and -1 for one never above. No scenario crosses zero there."""

    def take(self, places: Any) -> "Outlook":
        """Some of the instances. What they all share stays as it is."""
        tightening, deviation = (
            part if part.ndim == 1 else part[places] for part in (self.cautious[1], self.deviation)
        )
        cautious = Cautious(self.cautious.unknown[places], tightening)
        spread = None if self.spread is None else self.spread[places]
        errors = self.errors if self.errors is None or len(self.errors) == 1 else self.errors[places]
        return Outlook(self.known[places], self.mean[places], cautious, deviation, spread, errors, self.sign)

    def scenarios(self) -> Tensor:
        """(B, S, U). With no past errors, the forecast is the only one."""
        values = self.mean[:, None]
        if self.errors is not None:
            values = values + (self.errors if self.spread is None else self.errors * self.spread[:, None])
        return values if self.sign is None else torch.where(values * self.sign < 0, 0.0, values)


def signs_of(history: Tensor) -> Tensor:
    """(U,) for `Outlook.sign`, from the unknowns' past values (T, U), which may have gaps."""
    above, below = (history > 0).any(0), (history < 0).any(0)
    return torch.where(below, above.double() - 1, 1.0)


class Planner:
    """Hard rows get the cautious forecast, costs the mean one, and priced rows and recourse the scenarios."""

    def __init__(self, problem: Problem, solver: Solver | None = None) -> None:
        self.problem, self.solver = problem, solver or Solver()
        self.needs_scenarios = isinstance(problem, TwoStageProblem)
        self.program: Solvable = problem
        if isinstance(problem, TwoStageProblem):
            self.program = ScenarioProgram(problem)
        elif isinstance(problem, LinearProblem) and problem.unknown_costs:
            self.program = with_separate_costs(problem)

    def solve(self, outlook: Outlook) -> Solved:
        """The decisions, on the device of the outlook. In training the solver may take some from its pool."""
        if self.needs_scenarios or outlook.cautious.tightening.ndim > 1:
            return Solved(*(part.to(outlook.known.device) for part in solved_of(self.solutions(outlook))))
        return self.solver.solve(self.program, outlook.known, self._inputs(outlook))

    def solutions(self, outlook: Outlook) -> Solutions:
        """The decisions with their statuses and their expected objectives, as minimised."""
        count, step = len(outlook.known), max(len(outlook.known), 1)
        if self.needs_scenarios and outlook.errors is not None:
            step = max(1, _SCENARIO_VALUES // outlook.errors[0].numel())
        # A problem that is not linear takes one tightening for a whole batch.
        one_by_one = outlook.cautious.tightening.ndim > 1 and linear_core(self.problem) is None
        solutions = Solutions.blank(count, len(self.problem.variables))
        for start in range(0, count, 1 if one_by_one else step):
            part = slice(start, start + (1 if one_by_one else step))
            some = outlook.take(part)
            inputs = self._inputs(some)
            inputs = inputs._replace(tightening=inputs.tightening[0]) if one_by_one else inputs
            solutions.fill(part, self.solver.solutions(self.program, some.known, inputs))
        return solutions

    def with_fallback(self, outlook: Outlook) -> tuple[Solutions, np.ndarray]:
        """The same, with the safest decision that exists where the margin leaves none, and (B,) where that is so."""
        solutions = self.solutions(outlook)
        stuck = np.flatnonzero(solutions.status == Status.INFEASIBLE)
        # The least loosening ends exactly on a row's limit, which rounding may put out of reach.
        for leeway in (0.0, _LEEWAY) if self.problem.rows else ():
            if len(still := np.flatnonzero(solutions.status == Status.INFEASIBLE)):
                solutions.fill(still, self.solutions(self._loosened(outlook.take(still), leeway)))
        if len(still := np.flatnonzero(solutions.status == Status.INFEASIBLE)) and self.needs_scenarios:
            # Recourse that has limits may fail in some scenario whatever is decided. Plan for the forecast alone.
            alone = outlook.take(still)._replace(errors=None)
            solutions.fill(still, self.solutions(self._loosened(alone, _LEEWAY) if self.problem.rows else alone))
        return solutions, np.isin(np.arange(len(solutions.x)), stuck) & solutions.found

    def _inputs(self, outlook: Outlook) -> Cautious:
        """The unknowns as `program` takes them."""
        if self.program is self.problem:
            return outlook.cautious
        scenarios = [outlook.scenarios().flatten(1)] if self.needs_scenarios else []
        return outlook.cautious._replace(unknown=torch.cat([outlook.cautious.unknown, outlook.mean, *scenarios], 1))

    def _loosened(self, outlook: Outlook, leeway: float) -> Outlook:
        problem, count, settings = self.problem, len(outlook.known), self.solver.settings
        known, unknown = (part.cpu().numpy() for part in (outlook.known, outlook.cautious.unknown))
        rows = [part.cpu().expand(count, -1).numpy() for part in (outlook.cautious.tightening, outlook.deviation)]
        if isinstance(problem, TwoStageProblem):
            tightening, deviation = (problem.for_whole(part, count) for part in rows)
            given_up = self._loosening.least(known, unknown, tightening, deviation, settings)[:, problem.hard]
        elif isinstance(problem, LinearProblem):
            given_up = self._loosening.least(known, unknown, rows[0], rows[1], settings)
        else:
            given_up = even_loosening(problem, known, unknown, rows[0], rows[1], settings)
        loosened = torch.from_numpy(rows[0] - given_up - leeway * rows[1] * (given_up > 0)).to(outlook.known.device)
        return outlook._replace(cautious=outlook.cautious._replace(tightening=loosened))

    @cached_property
    def _loosening(self) -> Loosening:
        core = linear_core(self.problem)
        assert core is not None
        return Loosening(core)
