"""What decision-focused training learns in a task with time: a linear correction to the winning forecaster.

It is added to the forecasts of every later refit, and works for trees too, which have no gradient of their own.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from odece.forecasting.predictors import Forecast


class Correction(nn.Module):
    """Weights for each unknown column, and a constant for each unknown. It starts at zero."""

    columns: Tensor

    def __init__(self, columns: list[int], features: int) -> None:
        super().__init__()
        self.register_buffer("columns", torch.tensor(columns))
        self.weight = nn.Parameter(torch.zeros(max(columns) + 1, features, dtype=torch.float64))
        self.bias = nn.Parameter(torch.zeros(len(columns), dtype=torch.float64))

    def forward(self, features: Tensor, unit: Tensor) -> Tensor:
        """(..., U) from each unknown's `features` (..., U, F), and the deviation (..., U) of its series."""
        return unit * ((features * self.weight[self.columns]).sum(-1) + self.bias)

    def of(self, features: np.ndarray, unit: np.ndarray) -> np.ndarray:
        """(G, P, U) for the context that `Features` gives."""
        given = (torch.from_numpy(part).to(self.bias.device) for part in (features, unit[:, None]))
        return self(*given).detach().cpu().numpy()


class Tables(NamedTuple):
    """The history's out-of-sample forecasts and their spreads, each (G, P, U), and the correction's inputs."""

    forecasts: np.ndarray
    spreads: np.ndarray
    features: np.ndarray
    unit: np.ndarray


class CorrectedForecasts(nn.Module):
    """The predictor that trains in a task with time. An instance's features are its group and period, by number."""

    def __init__(self, correction: Correction, tables: Callable[[], Tables]) -> None:
        super().__init__()
        self.correction, self.tables = correction, tables

    def targets(self, unknown: Tensor) -> Tensor:
        """(B, U) parameters, in the typical deviation of their series."""
        return unknown / unknown.new_tensor(self.tables().unit.mean(0))

    def uncorrected(self, places: Tensor) -> Forecast:
        return Forecast(*self._looked_up(places)[:2])

    def forward(self, places: Tensor) -> Forecast:
        mean, spread, features, unit = self._looked_up(places)
        return Forecast(mean + self.correction(features, unit), spread)

    def _looked_up(self, places: Tensor) -> list[Tensor]:
        (group, period), tables = places.long().cpu().numpy().T, self.tables()
        parts = [*(table[group, period] for table in tables[:3]), tables.unit[group]]
        return [torch.from_numpy(part).to(places.device) for part in parts]
