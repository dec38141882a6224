"""Compares the forecasts of a task with time by the decisions that they lead to."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from datamodules.instances import Batch, Instances, Schema, unsolved
from datamodules.series.panel import Panel
from odece.decisions.rule import Rule
from odece.decisions.scenarios import cut_count
from odece.decisions.solver import Solver, solved_of
from odece.forecasting.predictors import Forecast
from odece.risk.trial import Trial
from solvers.problems import LinearProblem, Problem
from solvers.problems.derived import without_integers
from solvers.problems.two_stage import TwoStageProblem, linear_core

_QUICK_ROWS, _QUICK_VARIABLES = 64, 256
_WORST_BREACH = 5
"""In deviations. Larger ones are the data's faults more than the forecast's."""


def is_quick(problem: Problem) -> bool:
    """Whether the problem, with the cuts of its priced rows, is small enough for the compiled solver."""
    core = linear_core(problem)
    if core is None or (isinstance(problem, TwoStageProblem) and len(problem.general)):
        return False
    priced = len(problem.priced.row) if isinstance(problem, TwoStageProblem) else 0
    return (
        len(core.all_rows) + priced * (cut_count(priced) - 1) <= _QUICK_ROWS and len(core.variables) <= _QUICK_VARIABLES
    )


def sample_size(problem: Problem) -> int:
    """How many instances are worth solving to compare forecasts, or to find a margin."""
    return 2000 if is_quick(problem) else 365 if linear_core(problem) else 100


def latest_instances(schema: Schema, panel: Panel) -> Instances:
    """That many of a panel's latest instances with all their outcomes. Their features are their group and period."""
    assert schema.layout is not None
    known, truth = schema.layout.known_of(panel), schema.layout.unknown_of(panel)
    places = np.argwhere(~np.isnan(truth).any(2).T)[-sample_size(schema.problem) :, ::-1].copy()
    return Instances(places, known[tuple(places.T)], truth[tuple(places.T)])


class Judge:
    """Gives each instance a loss: the cost of its decision at the margin that meets the risk, and a fine for a breach.

    Without the fine, a forecast would win by luck in the few instances that set its margin. The fine for a deviation
    of breach is the cost of a deviation of margin, divided by the risk: at that price the stated risk is the best one.
    Its units come from the first forecast that is judged. A large integer problem is judged by its linear relaxation.
    """

    def __init__(self, schema: Schema, instances: Instances, risk: float, solver: Solver) -> None:
        problem = schema.problem
        if isinstance(problem, TwoStageProblem) and not is_quick(problem):
            problem = TwoStageProblem(without_integers(problem.whole), problem.recourse.tolist(), problem.added)
        elif isinstance(problem, LinearProblem) and not is_quick(problem):
            problem = without_integers(problem)
        self.problem, self.measure, self.risk, self.rule = problem, schema.measure, risk, Rule(problem)
        self.rule.planner.solver = Solver(solver.settings)
        batch = unsolved(problem, instances)
        if problem.rows:
            # The margin's units are measured at the true optima.
            optima = problem.solve(
                batch.known.numpy(), batch.unknown.numpy(), np.zeros(len(problem.rows)), solver.settings
            )
            batch = batch._replace(solution=solved_of(optima).x)
        self.batch: Batch = batch
        self.margin = 0.0
        """The one that met the risk for the latest forecast."""
        self._fines: Tensor | None = None

    def losses(self, forecast: Forecast) -> np.ndarray:
        """(B,)"""
        problem, batch = self.problem, self.batch
        self.rule.measure((forecast, batch))
        if not problem.rows:
            return self._costs(forecast, 0.0)[0].numpy()
        outlook = partial(self.rule.outlook, forecast, batch.known)
        self.margin = Trial(self.rule.planner, outlook, batch, self.measure).curve().crossing(self.risk)[0]
        costs, x = self._costs(forecast, self.margin)
        if self._fines is None:
            self._deviation = self.rule.margin.deviation.clone()
            self._fines = (costs - self._costs(forecast, self.margin - 1)[0]).mean().clamp(min=0) / self.risk
        breaches = (problem.g(x, batch.known, batch.unknown) / self._deviation).clamp(0, _WORST_BREACH)
        return (costs + self._fines * (breaches.mean(1) if self.measure == "rows" else breaches.amax(1))).numpy()

    def _costs(self, forecast: Forecast, margin: float) -> tuple[Tensor, Tensor]:
        """An instance with no usable decision costs as much as the dearest one."""
        batch = self.batch
        x, found = solved_of(self.rule.planner.with_fallback(self.rule.outlook(forecast, batch.known, margin))[0])
        costs = self.problem.cost(x, batch.known, batch.unknown)
        usable = found & costs.isfinite()
        return torch.where(usable, costs, costs[usable].max() if usable.any() else 0.0), x


def doubted_change(losses: np.ndarray, before: np.ndarray, errors: float) -> float:
    """The mean change in loss, made worse by that many of its standard errors. Below zero, it is a real gain."""
    change = losses - before
    return float(change.mean() + errors * change.std() / np.sqrt(len(change)))
