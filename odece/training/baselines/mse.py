"""Prediction-focused learning."""

from torch import Tensor

from datamodules.instances import Batch
from odece.forecasting.predictors import Forecast
from odece.training.module import DecisionModule


class MSE(DecisionModule):
    """Minimises the squared error of the parameters, and solves nothing in training."""

    def loss(self, forecast: Forecast, batch: Batch) -> Tensor:
        return self.squared_error(forecast, batch)
