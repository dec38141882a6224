"""SFL, the solver-free loss (Nandwani et al. 2022): predicted rows keep the optimum, and cut off cheaper points."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from datamodules.instances import Batch
from odece.forecasting.predictors import Forecast, require_usable
from odece.training.baselines.distances import HalfSpaces, box, positive_part, predicted_program
from odece.training.baselines.negatives import binary_neighbours, integer_neighbours, projections, randomly_rounded
from odece.training.module import DecisionModule
from surefoot_base.errors import require

MARGIN = 0.01
COOLING, COOLED_AFTER = 0.2, (10, 30)


def rivals(c: Tensor, optima: Tensor, samples: Tensor) -> Tensor:
    """(B, S) whether each of `samples` (B, S, N) differs from the optimum and costs no more."""
    steps = samples - optima[:, None]
    return steps.any(2) & ((steps * c[:, None]).sum(2) <= 0)


def terms(c: Tensor, rows: HalfSpaces, optima: Tensor, samples: Tensor, mask: Tensor, temperature: float) -> Tensor:
    """(3,) the batch's positive term, its negative term over the samples in `mask` (B, S), and the regulariser."""
    positive = positive_part(MARGIN - rows.distances(optima[:, None])).mean()
    distances = rows.distances(samples)  # (B, S, M)
    cut = ((-distances.detach() / temperature).softmax(2) * positive_part(MARGIN + distances)).sum(2)
    negative = ((cut * mask).sum(1) / (mask.sum(1) + 1.19e-7)).mean()
    directions = torch.cat([nn.functional.normalize(c)[:, None], rows.G / rows.norms[..., None]], 1)
    return torch.stack([positive, negative, directions.mean(1).square().mean()])


class Balancer(nn.Module):
    """Weighs each term by the coefficient of variation, over the run so far, of its ratio to its own mean."""

    steps: Tensor
    sums: Tensor

    def __init__(self, count: int) -> None:
        super().__init__()
        self.register_buffer("steps", torch.zeros((), dtype=torch.float64))
        self.register_buffer("sums", torch.zeros(3, count, dtype=torch.float64))

    def forward(self, values: Tensor) -> Tensor:
        totals, ratios, squares = self.sums
        self.steps += 1
        totals += values.detach()
        ratio = (values.detach() + 1e-6) / (totals / self.steps + 1e-6)
        ratios += ratio
        squares += ratio**2
        mean = ratios / self.steps
        variation = (squares / self.steps - mean**2 + 1e-6).sqrt() / mean
        return (variation / variation.sum()) @ values


class SFL(DecisionModule):
    """Solves nothing in training.

    Args:
        temperature: Of the weights that share a sample among the rows. It falls fivefold after epochs 10 and 30.
    """

    needs_linear, learns_costs = True, False

    def __init__(self, temperature: float = 0.5, **options: Any) -> None:
        super().__init__(**options)
        require(0 < temperature < math.inf, "temperature", temperature, "positive")
        self.temperature, self.balancer = temperature, Balancer(3)

    def loss(self, forecast: Forecast, batch: Batch) -> Tensor:
        require_usable(forecast.mean)
        c, rows = predicted_program(self.linear, batch.known, forecast.mean)
        samples = self._samples(batch.solution, rows)
        mask = rivals(c, batch.solution, samples) & self._allowed(samples, batch.known)
        temperature = self.temperature * COOLING ** sum(self.current_epoch >= epoch for epoch in COOLED_AFTER)
        values = terms(c, rows, batch.solution, samples, mask, temperature)
        self.log_training(batch, positive=values[0], negative=values[1], regulariser=values[2])
        return self.balancer(values)

    @torch.no_grad()
    def _samples(self, optima: Tensor, rows: HalfSpaces) -> Tensor:
        lower, upper, integer = self.problem.domain
        binary = (integer & (lower == 0) & (upper == 1)).all()
        projected = randomly_rounded(projections(optima, rows), optima, torch.tensor(integer, device=optima.device))
        return torch.cat([(binary_neighbours if binary else integer_neighbours)(optima), projected], 1)

    def _allowed(self, samples: Tensor, known: Tensor) -> Tensor:
        """(B, S) a point that the bounds or a known row cut off teaches the predicted rows nothing."""
        lower, upper = box(self.linear, samples)
        meets = self.problem.meets_known_rows(samples.flatten(0, 1), known.repeat_interleave(samples.shape[1], 0))
        return ((lower <= samples) & (samples <= upper)).all(2) & meets.view(samples.shape[:2])
