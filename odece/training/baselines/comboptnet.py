"""CombOptNet (Paulus et al. 2021): a gradient for the rows, from the move that the loss asks of the solution."""

import math
from typing import Any

import torch
from torch import Tensor

from datamodules.instances import Batch
from odece.forecasting.predictors import Forecast
from odece.training.baselines.distances import HalfSpaces, box, positive_part, predicted_program
from odece.training.module import DecisionModule
from surefoot_base.errors import require


def decompose(d: Tensor) -> tuple[Tensor, Tensor]:
    """Weights (B, K) and directions (B, K, N) with entries -1, 0 and 1, whose weighted sum is `d` (B, N).

    Directions without weight in any instance are left out. Under the L1 loss, each instance has only one.
    """
    magnitudes, order = d.abs().sort(dim=1, descending=True, stable=True)
    weights = magnitudes - torch.nn.functional.pad(magnitudes[:, 1:], (0, 1))
    (used,) = weights.any(0).nonzero(as_tuple=True)
    return weights[:, used], d.sign()[:, None] * (order.argsort(1)[:, None] <= used[:, None])


def softmin(z: Tensor, tau: float) -> Tensor:
    """Over the last axis. Unshifted, as in the Odece experiments, it would underflow to NaN gradients."""
    return z.amin(-1) if tau == 0 else -tau * (torch.logsumexp(-z / tau, -1) - math.log(z.shape[-1]))


def mismatch(
    c: Tensor, rows: HalfSpaces, y: Tensor, slope: Tensor, bounds: tuple[Tensor, Tensor], tau: float
) -> Tensor:
    """The scalar whose gradient stands for that of a loss with this `slope` (B, N) at the solutions `y` (B, N)."""
    moved = y - slope.sign()
    weights, directions = decompose(torch.where((bounds[0] <= moved) & (moved <= bounds[1]), -slope, 0.0))
    at_targets = rows.distances(y[:, None] + directions)  # (B, K, M)
    cut_off = softmin(positive_part(rows.distances(y[:, None])), tau) + positive_part((directions * c[:, None]).sum(2))
    let_in = positive_part(-at_targets).sum(2)
    return (weights * torch.where((at_targets >= 0).all(2), cut_off, let_in)).sum()


class CombOptNet(DecisionModule):
    """Minimises the L1 distance between the predicted solution and the true one.

    Args:
        tau: The temperature of the soft minimum over rows.
    """

    needs_linear, learns_costs = True, False

    def __init__(self, tau: float = 0.5, **options: Any) -> None:
        super().__init__(**options)
        require(0 <= tau < math.inf, "tau", tau, "at least 0")
        self.tau = tau

    def loss(self, forecast: Forecast, batch: Batch) -> Tensor:
        c, rows = predicted_program(self.linear, batch.known, forecast.mean)
        bounds = box(self.linear, c)
        y = self.solve(forecast, batch.known).x.clamp(*bounds)
        error = y - batch.solution
        # The reference divides by the number of entries once more, which sinks the gradient below Adam's epsilon.
        surrogate = mismatch(c, rows, y, error.sign() / error.numel(), bounds, self.tau)
        return error.abs().mean() + surrogate - surrogate.detach()
