"""Our recipe: a regression with a safety margin, which Odece then improves where it can."""

import math
from typing import Any

import torch
from torch import nn

from datamodules.decisions import Batch
from odece.method import Odece
from odece.predictors import make_network
from odece.regression import Descent, fit_regression
from surefoot_base.errors import require

_NARROW = 64
_OUT_OF_REACH = 1e6
"""A candidate that cannot meet the risk ranks after all that can, by its infeasibility."""


class Recipe(Odece):
    """Standardises features, parameters and rows, fits a regression, and then trains it with Odece at a margin.

    The regression and each epoch are candidates. The run keeps the one with the least validation regret at the margin
    that meets `risk`. With no epochs, it is calibrated regression.

    Args:
        predictor: `linear`, `mlp`, or your own network. An `mlp` has a linear path, which starts as ridge regression.
        spread: Also predict each parameter's deviation, so that margins widen where the predictor is unsure.
        risk: The infeasibility at which candidates are compared, and for which the kept model gets its margin.
        alpha: Odece's aversion to infeasibility. Here the margin, not alpha, sets the risk.
        learning_rate: Of Odece's epochs. Past 64 features, it and `regression_rate` fall in proportion.
        regression_steps: The most gradient steps of the regression. It stops once validation no longer gains.
        regression_rate: Their learning rate.
        regression_batch: Their batch size.
    """

    monitor = "val/matched_regret"

    def __init__(
        self,
        predictor: str | nn.Module = "mlp",
        spread: bool = True,
        risk: float | None = 0.05,
        alpha: float = 0.7,
        learning_rate: float = 0.0003,
        regression_steps: int = 3000,
        regression_rate: float = 0.01,
        regression_batch: int = 32,
        standardise: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(
            alpha=alpha, predictor=predictor, risk=risk, learning_rate=learning_rate, standardise=standardise, **options
        )
        require(risk is not None, "risk", risk, "between 0 and 1")
        require(standardise, "standardise", standardise, "true in the recipe")
        require(regression_steps >= 0, "regression_steps", regression_steps, "at least 0")
        require(0 < regression_rate < math.inf, "regression_rate", regression_rate, "positive")
        require(regression_batch >= 1, "regression_batch", regression_batch, "at least 1")
        self.spread, self.descent = spread, Descent(regression_steps, regression_rate, regression_batch)

    def make_network(self, inputs: int, outputs: int) -> nn.Module:
        name, arguments = self.hparams["predictor"], self.hparams["predictor_args"] or {}
        defaults = {"smooth": True, "skip": True} if name == "mlp" else {}
        return make_network(name, defaults | arguments, inputs, outputs)

    def start(self, train: Batch, validation: Batch) -> None:
        super().start(train, validation)
        descent = self.descent._replace(learning_rate=self._for_width(self.descent.learning_rate))
        fit_regression(self.predictor, train, validation, descent)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        optimizer = super().configure_optimizers()
        optimizer.param_groups[0]["lr"] = self._for_width(self.learning_rate)
        return optimizer

    def _for_width(self, rate: float) -> float:
        """A step of Adam moves a prediction in proportion to the number of features."""
        return rate * min(1, _NARROW / self.schema.feature_shape[-1])

    def score(self) -> float:
        """The validation regret at the margin that meets the risk. The model takes that margin."""
        assert self.risk is not None
        validation = self.data.split("validation")
        self.measure_margin(self.data.split("train"), validation)
        point = self.trade_off(validation).matched(self.risk)
        self.margin.size.fill_(point.margin)
        return point.regret if point.infeasibility <= self.risk else _OUT_OF_REACH * (1 + point.infeasibility)

    def on_train_start(self) -> None:
        if self.global_step == 0:
            self.first_score = self.score()

    def on_validation_epoch_start(self) -> None:
        if self.trainer.state.fn == "fit":
            self.log(self.monitor, torch.tensor(self.score(), dtype=torch.float64), prog_bar=True, sync_dist=True)
