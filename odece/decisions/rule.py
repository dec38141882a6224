"""A way to plan that stays the same from one instance to the next: one margin, and one set of past errors."""

import torch
from torch import Tensor

from datamodules.instances import Batch
from odece.decisions.margin import Margin
from odece.decisions.outcomes import Solved
from odece.decisions.planner import Outlook, Planner, signs_of
from odece.forecasting.predictors import Forecast
from solvers.problems import Problem
from solvers.problems.base import width

MOST_SCENARIOS = 1000
_WILDEST = 12
"""No scenario lies more than this many mean absolute errors from the forecast."""


class Rule:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.planner = Planner(problem)
        self.margin = Margin(len(problem.rows), width(problem.unknown))
        self.errors: Tensor | None = None
        """(1, S, U) errors of past forecasts, in their spreads, where the problem needs scenarios"""

    def measure(self, *samples: tuple[Forecast, Batch]) -> None:
        """Learn how large the errors are, from forecasts beside their instances. Each sample weighs alike."""
        if self.problem.rows:
            self.margin.measure(self.problem, *samples)
        if not self.planner.needs_scenarios:
            return
        self.margin.sign.copy_(signs_of(torch.cat([batch.unknown for _, batch in samples])))
        errors = []
        for (mean, spread), batch in samples:
            errors.append((batch.unknown - mean) / (1 if spread is None else spread.clamp(min=1e-30)))
        sizes = [each.abs().mean(0) for each in errors]
        size = torch.stack(sizes).mean(0)
        alike = torch.cat([each * (size / own).nan_to_num(1) for each, own in zip(errors, sizes, strict=True)])
        self.errors = alike[None, -MOST_SCENARIOS:].clamp(-_WILDEST * size, _WILDEST * size)

    def outlook(self, forecast: Forecast, known: Tensor, size: float | None = None) -> Outlook:
        """At the rule's own margin, unless another `size` is given."""
        errors = None if self.errors is None else self.errors.to(known.device)
        margin, (mean, spread) = self.margin, forecast
        return Outlook(known, mean, margin(forecast, size), margin.row_spread, spread, errors, margin.sign)

    def solve(self, forecast: Forecast, known: Tensor, size: float | None = None) -> Solved:
        return self.planner.solve(self.outlook(forecast, known, size))
