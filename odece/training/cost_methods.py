"""The methods that learn unknown costs from the plans that they lead to."""

import math
import warnings
from typing import Any

import torch
from torch import Tensor

from datamodules.instances import Batch
from odece.forecasting.predictors import Forecast
from odece.training.cost_losses import perturbed_fenchel_young, spo_plus
from odece.training.odece import Odece
from surefoot_base.errors import require


class CostMethod(Odece):
    """Minimises a loss on the costs. Where constraints hold unknowns too, Odece's loss joins it, on one predictor."""

    learns_costs = True
    expects_costs = True
    """Whether a task with known costs suggests that the user meant another method."""

    def cost_loss(self, forecast: Forecast, batch: Batch) -> Tensor:
        """(B,)"""
        return spo_plus(self.policy.rule.planner, forecast.mean, batch)

    def require_trainable(self) -> None:
        super().require_trainable()
        if self.expects_costs and not self.problem.unknown_costs:
            warnings.warn(
                f"This task has no unknown cost, so {type(self).__name__} trains with Odece's loss alone.", stacklevel=2
            )

    def loss(self, forecast: Forecast, batch: Batch) -> Tensor:
        if not self.problem.unknown_costs:
            return super().loss(forecast, batch)
        costs = self.cost_loss(forecast, batch).mean()
        if not self.problem.rows:
            return costs
        self.log_training(batch, cost_loss=costs)
        # As a share of the optima, the loss is free of the objective's units, and comparable to Odece's.
        return costs / batch.objective.abs().mean().clamp(min=1e-9) + super().loss(forecast, batch)


class SPOPlus(CostMethod):
    """Smart predict-then-optimise: minimises SPO+, with one solve for each instance."""


class PerturbedFenchelYoung(CostMethod):
    """Minimises the perturbed Fenchel-Young loss, with several solves for each instance.

    Args:
        samples: Perturbed costs for each instance.
        sigma: The size of their normal noise, as a multiple of each cost's deviation in the training data.
    """

    def __init__(self, samples: int = 10, sigma: float = 1.0, **options: Any) -> None:
        super().__init__(**options)
        require(samples >= 1, "samples", samples, "at least 1")
        require(0 < sigma < math.inf, "sigma", sigma, "positive")
        self.samples, self.sigma = samples, sigma

    def on_fit_start(self) -> None:
        super().on_fit_start()
        self._noise_size = self.sigma * self.data.split("train").unknown.std(0, correction=0)

    def cost_loss(self, forecast: Forecast, batch: Batch) -> Tensor:
        # The CPU's generator draws the noise, since checkpoints keep that.
        noise = self._noise_size * torch.randn(len(batch.known), self.samples, len(self._noise_size))
        return perturbed_fenchel_young(self.policy.rule.planner, forecast.mean, noise.to(forecast.mean.device), batch)
