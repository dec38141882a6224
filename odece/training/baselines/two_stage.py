"""Two-stage predict+optimize (Hu et al. 2023): commit on the prediction, then pay to correct it under the truth."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from datamodules.instances import Batch
from odece.forecasting.predictors import Forecast, require_usable
from odece.training.baselines.distances import box
from odece.training.module import DecisionModule
from odece.training.post_hoc import corrected_cost, correction_box
from solvers.barrier import FAR, centres, inverse_hessian
from surefoot_base.errors import require

_ROOM = 1e-4
"""Known rows and fixed variables are loosened by this share, since an equality leaves no interior."""


class _Barrier(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, mu: float, *program: Tensor) -> tuple[Tensor, Tensor]:
        c, G, h, lower, upper = (np.array(part.detach().cpu().numpy(), np.float64, order="C") for part in program)
        x, solved = centres(c, G, h, lower, upper, mu)
        ctx.state = mu, G, h - np.einsum("bmn,bn->bm", G, x), x - lower, upper - x, x, solved
        return program[0].new_tensor(x), torch.from_numpy(solved).to(program[0].device)

    @staticmethod
    def backward(ctx: Any, incoming: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        """By differentiating the condition that the barrier's gradient is zero."""
        mu, G, slack, below, above, x, solved = ctx.state
        slack, below, above = (np.where(solved[:, None], part, 1.0) for part in (slack, below, above))
        v, along_rows = np.zeros_like(x), np.zeros_like(slack)
        slopes = np.array(incoming.cpu().numpy(), np.float64, order="C")
        for k in np.flatnonzero(solved):
            v[k], along_rows[k] = inverse_hessian(G[k], slack[k], below[k], above[k], slopes[k])
        by_side = along_rows / slack
        by_entry = -v[:, None] / slack[..., None] - by_side[..., None] * x[:, None]
        return None, *map(incoming.new_tensor, (-v / mu, by_entry, by_side, v / below**2, v / above**2))


def barrier(c: Tensor, G: Tensor, h: Tensor, lower: Tensor, upper: Tensor, mu: float) -> tuple[Tensor, Tensor]:
    """Smoothed optima (B, N) of `c @ x` subject to `G @ x <= h` and bounds, differentiable in all five.

    Also (B,) whether each program has an interior. One that has none gets no gradient.
    """
    return _Barrier.apply(mu, c, G, h, lower.clamp(min=-FAR).expand_as(c), upper.clamp(max=FAR).expand_as(c))


class TwoStageIntOpt(DecisionModule):
    """Minimises the corrected cost, with both stages relaxed and smoothed. Its decisions are those of the first stage.

    Args:
        mu: The weight of the barrier.
        penalty: What a correction pays, as a share of the change in the objective.
        warmup_epochs: First epochs that minimise the squared error.
    """

    needs_linear, learns_costs = True, False

    def __init__(self, mu: float = 0.1, penalty: float | None = 1.0, warmup_epochs: int = 1, **options: Any) -> None:
        super().__init__(penalty=penalty, warmup_epochs=warmup_epochs, **options)
        require(0 < mu < math.inf, "mu", mu, "positive")
        require(penalty is not None, "penalty", penalty, "a number")
        self.mu = mu

    def loss(self, forecast: Forecast, batch: Batch) -> Tensor:
        assert self.penalty is not None
        penalty = self.penalty if self._trainer is None else self.data.penalties(batch.known, self.penalty)
        require_usable(forecast.mean)
        lower, upper = box(self.linear, batch.known)
        upper = torch.where(lower == upper, upper + _ROOM, upper)
        c, G, h = self._program(batch.known, forecast.mean)
        first, committed = barrier(c, G, h, lower, upper, self.mu)
        _, G, h = self._program(batch.known, batch.unknown)
        second, corrected = barrier((1 + penalty) * c, G, h, *correction_box(c, first, lower, upper), self.mu)
        solved = committed & corrected
        self.log_training(batch, no_interior=(~solved).double().mean())
        return (corrected_cost(c, first, second, penalty) * solved).sum()

    def _program(self, known: Tensor, unknown: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        c, A, b = self.linear.matrices(known, unknown)
        room = _ROOM * (b.abs() + A.abs().amax(2)).detach()
        return c.detach(), A, b + room.index_fill(1, self.linear.uncertain.to(b.device), 0.0)
