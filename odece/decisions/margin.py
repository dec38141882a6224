"""The safety margin: one number that makes a forecast more cautious."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from datamodules.instances import Batch
from odece.forecasting.predictors import Forecast
from solvers.problems import Problem


class Cautious(NamedTuple):
    """The problem to solve."""

    unknown: Tensor
    """(B, U)"""
    tightening: Tensor
    """(M,) added to the rows of g"""


class Margin(nn.Module):
    """A margin of t tightens each row by about t spreads of its forecast's error.

    Where the predictor gives spreads, each parameter moves toward safety in proportion to its own, so the margin
    widens where the predictor is unsure. Otherwise, and where a parameter has no safe side (its variable takes both
    signs), the row is tightened by a constant. A parameter whose history has one sign never moves past zero.
    """

    size: Tensor
    start: Tensor
    row_spread: Tensor
    row_step: Tensor
    parameter_step: Tensor
    sign: Tensor

    def __init__(self, rows: int, unknowns: int) -> None:
        super().__init__()
        shapes = {"size": (), "start": (), "row_step": (rows,), "parameter_step": (unknowns,), "sign": (unknowns,)}
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape, dtype=torch.float64))
        self.register_buffer("row_spread", torch.ones(rows, dtype=torch.float64))

    def forward(self, forecast: Forecast, size: float | None = None) -> Cautious:
        t = self.size if size is None else size
        if forecast.spread is None:
            return Cautious(forecast.mean, t * self.row_step)
        moved = forecast.mean + t * self.parameter_step * forecast.spread
        return Cautious(torch.where(moved * self.sign < 0, 0.0, moved), t * self.row_step)

    @torch.no_grad()
    def measure(self, problem: Problem, *samples: tuple[Forecast, Batch]) -> None:
        """Set the units from the errors at true optima. Samples weigh alike, since training errors may be too small."""
        errors, sizes = [], []
        for forecast, batch in samples:
            error = _change(problem, batch, batch.unknown, forecast.mean)
            errors.append(error - error.mean(0))
            sizes.append(error.abs().amax(0))
        variance, typical = (torch.stack([(e.abs() ** power).mean(0) for e in errors]).mean(0) for power in (2, 1))
        forecast, batch = samples[0]
        least = 1e-6 * problem.size(batch.solution, batch.known, batch.unknown).mean(0)
        exact = torch.stack(sizes).amax(0) <= 1e-6 * least
        self.row_spread.copy_(variance.sqrt().maximum(least).clamp(min=1e-30))
        self.row_step.copy_(self.row_spread)
        if forecast.spread is not None:
            # Where spreads vary, it is the mean absolute error that goes with their mean.
            self._measure_parameters(problem, forecast, batch, (typical * (torch.pi / 2) ** 0.5).maximum(least))
        # A row that is always predicted exactly needs no margin, and one would only blur the plan's last digits.
        self.row_step.masked_fill_(exact, 0.0)

    def _measure_parameters(self, problem: Problem, forecast: Forecast, batch: Batch, wanted: Tensor) -> None:
        """Find the steps by which the parameters move each row by the `wanted` amount, at a margin of one."""
        assert forecast.spread is not None
        self.sign.copy_((batch.unknown > 0).any(0).double() - (batch.unknown < 0).any(0).double())
        rising, falling = _slopes(problem, batch)
        side = rising.any(0).double() - falling.any(0).double()
        moves = rising | falling
        two_sided = (moves & (side == 0)).any(1)
        effect = _change(problem, batch, forecast.mean, forecast.mean + side * forecast.spread).mean(0)
        by_parameters = ~two_sided & (effect > 0)
        steps = torch.where(by_parameters, wanted / effect, 0.0)
        self.parameter_step.copy_(side * (moves * steps[:, None]).amax(0))
        self.row_step.copy_(torch.where(by_parameters, 0.0, self.row_spread))


def _change(problem: Problem, batch: Batch, before: Tensor, after: Tensor) -> Tensor:
    """(B, M) how the rows change at the true optima, from one set of unknowns to another."""
    return problem.g(batch.solution, batch.known, after) - problem.g(batch.solution, batch.known, before)


def _slopes(problem: Problem, batch: Batch) -> tuple[Tensor, Tensor]:
    """(M, U) whether each row rises, and whether it falls, with each unknown, near some true optimum."""
    with torch.inference_mode(False), torch.enable_grad():
        solution, known, unknown = (part[:128].repeat(2, 1) for part in (batch.solution, batch.known, batch.unknown))
        # A variable that the optima never use would hide its parameters, so all are nudged both ways, within bounds.
        nudge = torch.full_like(solution, 1e-3)
        nudge[len(nudge) // 2 :] *= -1
        lower, upper = (torch.tensor(bound, device=solution.device) for bound in problem.domain[:2])
        g = problem.g((solution + nudge).clamp(lower, upper), known, unknown.requires_grad_())
        rising, falling = [], []
        for row in g.sum(0):
            (slope,) = torch.autograd.grad(row, unknown, retain_graph=True)
            rising.append((slope > 0).any(0))
            falling.append((slope < 0).any(0))
    return torch.stack(rising), torch.stack(falling)
