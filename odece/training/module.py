"""The base of every method. It trains the predictor of a `DecisionModel`, and a method adds only its loss."""

import math
from typing import Any

import torch
from lightning import Trainer
from sklearn.base import BaseEstimator
from torch import Tensor, nn

from datamodules.instances import Batch, Schema
from odece.forecasting.predictors import Forecast, arguments_of, require_usable
from odece.policies.building import build_model, network_of
from odece.training.evaluation import Evaluation
from surefoot_base.checkpoints import stamp
from surefoot_base.classes import path_of
from surefoot_base.errors import require
from surefoot_base.migrations import upgraded


class DecisionModule(Evaluation):
    """Predicts a problem's unknown parameters. It takes its shapes from the DataModule, or from a checkpoint.

    Args:
        predictor: `linear`, `mlp`, the import path of your own `nn.Module`, or an instance of one.
        predictor_args: The arguments of its class, such as `hidden` for `mlp`.
        learning_rate: Adam's.
        standardise: Scale features and parameters by their training means and deviations.
        warmup_epochs: First epochs that minimise the squared error instead of the method's loss.
        penalty: Also report post-hoc regret, with this penalty on corrections. For linear problems.
        risk: An infeasibility to aim at. The trained model gets the margin that meets it on validation data, and the
            test also reports the regret where the test curve crosses it.
        confidence: Certify `risk` on the calibration split with this confidence, as `surefoot calibrate` does.
    """

    spread = False

    def __init__(
        self,
        predictor: str | nn.Module | BaseEstimator = "linear",
        predictor_args: dict[str, Any] | None = None,
        learning_rate: float = 0.05,
        standardise: bool = False,
        warmup_epochs: int = 0,
        penalty: float | None = None,
        risk: float | None = None,
        confidence: float | None = None,
    ) -> None:
        super().__init__()
        require(0 < learning_rate < math.inf, "learning_rate", learning_rate, "positive")
        require(warmup_epochs >= 0, "warmup_epochs", warmup_epochs, "at least 0")
        require(penalty is None or penalty >= 0, "penalty", penalty, "at least 0")
        require(risk is None or 0 < risk < 1, "risk", risk, "between 0 and 1")
        require(confidence is None or 0 < confidence < 1, "confidence", confidence, "between 0 and 1")
        require(confidence is None or risk is not None, "confidence", confidence, "null unless a risk is set")
        self.save_hyperparameters(ignore="predictor", logger=False)
        self.hparams["predictor"] = predictor if isinstance(predictor, str) else path_of(type(predictor))
        self.hparams["predictor_args"] = predictor_args or arguments_of(predictor)
        # In a list, so that torch does not register a network a second time.
        self._given = [] if isinstance(predictor, str) else [predictor]
        self.learning_rate, self.standardise, self.warmup_epochs = learning_rate, standardise, warmup_epochs
        self.penalty, self.risk, self.confidence = penalty, risk, confidence

    def loss(self, forecast: Forecast, batch: Batch) -> Tensor:
        raise NotImplementedError

    def build(self, schema: Schema) -> None:
        """Make the model for this data. Its predictor and its margin hold the module's weights."""
        self.require_suitable(schema)
        self.model = build_model(schema, self.hparams, self.spread, self.make_network, *self._given)
        self.predictor, self.margin = self.model.predictor, self.model.rule.margin
        self.model.rule.planner.solver = self.solver

    def make_network(self, inputs: int, outputs: int) -> nn.Module:
        return network_of(self.hparams, inputs, outputs)

    def setup(self, stage: str) -> None:
        if not hasattr(self, "model"):
            self.build(self.data.schema)
        if stage == "fit":
            self.require_trainable()
            self.model.take_note_of(self.data)

    def on_fit_start(self) -> None:
        self.model.finished, self.model.certificate = False, None
        if self.trainer.ckpt_path is None:
            self.start(self.data.split("train"), self.data.split("validation"))

    def start(self, train: Batch, validation: Batch) -> None:
        """Prepare a fresh predictor for training."""
        self.model.start(self.data, self.standardise)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        # Lightning cannot clip a fused optimiser's gradients under mixed precision.
        return torch.optim.Adam(self.parameters(), self.learning_rate, fused=self.trainer.precision == "32-true")

    def optimizer_zero_grad(self, epoch: int, batch_idx: int, optimizer: torch.optim.Optimizer) -> None:
        # As Lightning's own, whose generality shows in the time of a small problem's step.
        for group in optimizer.param_groups:
            for weights in group["params"]:
                weights.grad = None

    def squared_error(self, forecast: Forecast, batch: Batch) -> Tensor:
        require_usable(forecast.mean)
        scaled: Any = self.predictor.targets
        return (scaled(forecast.mean) - scaled(batch.unknown)).square().mean()

    def training_step(self, batch: Batch, index: int) -> Tensor:
        forecast = self(batch.features)
        loss = (self.squared_error if self.current_epoch < self.warmup_epochs else self.loss)(forecast, batch)
        self.log_training(batch, loss=loss)
        return loss

    def on_fit_end(self) -> None:
        if self.risk is not None or self.model.must_finish:
            self.finish(self.trainer)

    def finish(self, trainer: Trainer) -> None:
        """Make the trained model ready to calibrate, and give it the margin that `risk` asks for."""
        if not self.model.finished:
            self.model.finish(self.data, self.risk, self.confidence)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        stamp(checkpoint, self, "odece")
        checkpoint["odece"] = self.model.to_data()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        saved = upgraded(checkpoint)["odece"]
        if not hasattr(self, "model"):
            self.build(Schema.from_data(saved["schema"]))
        self.model.require_same_data(saved)
        self.model.restore(saved)
