"""Prediction-focused learning."""

from torch import Tensor

from datamodules.decisions import Batch
from odece.module import DecisionModule
from odece.predictors import Forecast


class MSE(DecisionModule):
    """Minimises the squared error of the parameters, and solves nothing in training."""

    def loss(self, forecast: Forecast, batch: Batch) -> Tensor:
        return self.squared_error(forecast, batch)
