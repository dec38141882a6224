"""The base of every method: prediction, evaluation and saving. A method adds its loss."""

import math
import warnings
from typing import Any

import torch
from lightning import LightningModule, Trainer
from torch import Tensor, nn
from torchmetrics import MetricCollection

from datamodules.decisions import Batch, DecisionDataModule, Schema
from odece.calibration import CannotCertify, Certificate, certify
from odece.callback import SolverCallback
from odece.correction import post_hoc_objective
from odece.margin import Margin
from odece.metrics import Infeasibility, NoSolution, Outcome, Regret, Solved, has_relative_regret
from odece.predictors import Forecast, Predictor, make_network, require_usable
from odece.tradeoff import TradeOff
from solvers.problems import LinearProblem, Problem
from solvers.problems.base import width
from surefoot_base.checkpoints import plain, stamp
from surefoot_base.classes import path_of
from surefoot_base.errors import InputError, require

_AT_ONCE = 256
_MEASURED = 4096
"""The most training instances that set the margin's units."""


class DecisionModule(LightningModule):
    """Predicts a problem's unknown parameters. It takes its shapes from the DataModule, or from a checkpoint.

    Args:
        predictor: `linear`, `mlp`, the import path of your own `nn.Module`, or an instance of one.
        predictor_args: The arguments of its class, such as `hidden` for `mlp`.
        learning_rate: Adam's.
        standardise: Scale features and parameters by their training means and deviations.
        warmup_epochs: First epochs that minimise the squared error instead of the method's loss.
        penalty: Also report post-hoc regret, with this penalty on corrections. For linear problems.
        risk: An infeasibility to aim at. The kept model gets the margin that meets it on validation data, and the
            test also reports the regret where the test curve crosses it.
        confidence: Certify `risk` on the calibration split with this confidence, as `surefoot calibrate` does.
    """

    monitor: str | None = None
    spread = False
    needs_linear = False

    def __init__(
        self,
        predictor: str | nn.Module = "linear",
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
        # In a list, so that torch does not register the network a second time.
        self._given_network = [] if isinstance(predictor, str) else [predictor]
        self.learning_rate, self.standardise, self.warmup_epochs = learning_rate, standardise, warmup_epochs
        self.penalty, self.risk, self.confidence = penalty, risk, confidence
        self.solver = SolverCallback()
        self.certificate: Certificate | None = None
        self.source: dict[str, Any] = {}
        """The DataModule's class, arguments and signature, from which calibration finds its split."""
        self.seen = torch.zeros(0, dtype=torch.long)
        """The marks of the instances that trained or chose the model, which may not calibrate it."""
        self.finished = False
        """Whether the margin has been prepared for these weights."""
        metrics = {"infeasibility": Infeasibility(), "regret": Regret(), "no_solution": NoSolution()}
        self.metrics = MetricCollection(dict(metrics), compute_groups=False)
        self.post_hoc = Regret()
        self._tested: dict[str, Any] = {}
        self._sums: dict[str, tuple[Tensor | float, int]] = {}

    def loss(self, forecast: Forecast, batch: Batch) -> Tensor:
        raise NotImplementedError

    @property
    def problem(self) -> Problem:
        return self.schema.problem

    @property
    def linear(self) -> LinearProblem:
        """The problem, for a method that `needs_linear`."""
        assert isinstance(self.problem, LinearProblem)
        return self.problem

    @property
    def data(self) -> DecisionDataModule:
        data = getattr(self.trainer, "datamodule", None)
        if not isinstance(data, DecisionDataModule):
            raise InputError(
                f"{type(self).__name__} needs a DataModule of decision problems, not {type(data).__name__}."
            )
        return data

    def build(self, schema: Schema) -> None:
        """Make the predictor and margin for this data."""
        if (self.needs_linear or self.penalty is not None) and not isinstance(schema.problem, LinearProblem):
            raise InputError(f"{type(self).__name__ if self.needs_linear else 'penalty'} needs a linear problem.")
        self.schema, unknowns = schema, width(schema.problem.unknown)
        outputs = Predictor.outputs(schema.feature_shape, unknowns, self.spread)
        network = (
            self._given_network[0] if self._given_network else self.make_network(schema.feature_shape[-1], outputs)
        )
        self.predictor = Predictor(network, schema.feature_shape, unknowns, self.spread)
        self.margin = Margin(len(schema.problem.rows), unknowns)

    def make_network(self, inputs: int, outputs: int) -> nn.Module:
        return make_network(self.hparams["predictor"], self.hparams["predictor_args"] or {}, inputs, outputs)

    def setup(self, stage: str) -> None:
        if not hasattr(self, "schema"):
            self.build(self.data.schema)
        if stage == "fit":
            self.source = self.data.source()
            if self.schema.columns is not None:
                self.seen = torch.cat([self.data.split("train").marks(), self.data.split("validation").marks()])

    def on_fit_start(self) -> None:
        self.finished, self.certificate = False, None
        if self.trainer.ckpt_path is None:
            self.start(self.data.split("train"), self.data.split("validation"))

    def start(self, train: Batch, validation: Batch) -> None:
        """Prepare a fresh predictor for training."""
        if self.standardise:
            self.predictor.standardise(train.features, train.unknown)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        # Lightning cannot clip a fused optimiser's gradients under mixed precision.
        return torch.optim.Adam(self.parameters(), self.learning_rate, fused=self.trainer.precision == "32-true")

    def forward(self, features: Tensor) -> Forecast:
        return self.predictor(features)

    def solve(self, forecast: Forecast, known: Tensor, margin: float | None = None) -> Solved:
        """The predicted solutions, at the model's own margin unless another is given."""
        return self.solver.solve(self.problem, known, self.margin(forecast, margin))

    def squared_error(self, forecast: Forecast, batch: Batch) -> Tensor:
        require_usable(forecast.mean)
        return (self.predictor.targets(forecast.mean) - self.predictor.targets(batch.unknown)).square().mean()

    def training_step(self, batch: Batch, index: int) -> Tensor:
        forecast = self(batch.features)
        loss = (self.squared_error if self.current_epoch < self.warmup_epochs else self.loss)(forecast, batch)
        self.log_training(batch, loss=loss)
        return loss

    def log_training(self, batch: Batch, **values: Tensor) -> None:
        """Add to an epoch's means. Logging each step would take as long as solving it."""
        for name, value in values.items():
            total, count = self._sums.get(name, (0.0, 0))
            self._sums[name] = total + value.detach() * len(batch.known), count + len(batch.known)

    def on_train_epoch_end(self) -> None:
        self.log_dict({f"train/{name}": total / count for name, (total, count) in self._sums.items()}, sync_dist=True)
        self._sums.clear()

    def validation_step(self, batch: Batch, index: int) -> None:
        self.metrics.update(Outcome.of(self.problem, self.solve(self(batch.features), batch.known), batch))

    def test_step(self, batch: Batch, index: int) -> None:
        solved = self.solve(self(batch.features), batch.known)
        outcome = Outcome.of(self.problem, solved, batch)
        self.metrics.update(outcome)
        if self.penalty is not None:
            objective = post_hoc_objective(self.linear, solved, batch, self.penalty, self.solver.settings)
            self.post_hoc.update(outcome._replace(feasible=objective.isfinite(), objective=objective))

    def predict_step(self, batch: Batch, index: int) -> Solved:
        return self.solve(self(batch.features), batch.known)

    def on_validation_epoch_end(self) -> None:
        self._report("val")

    def on_test_epoch_end(self) -> None:
        counter = self.metrics["infeasibility"]
        with counter.sync_context():
            instances = int(counter.count)  # type: ignore[arg-type]
        self._tested = self._report("test") | {"instances": instances}
        if self.penalty is not None:
            self._tested["post_hoc_regret"] = float(self.post_hoc.compute())
            self.post_hoc.reset()

    def _report(self, stage: str) -> dict[str, Any]:
        values = {name: float(value) for name, value in self.metrics.compute().items()}
        self.metrics.reset()
        for name, value in values.items():
            self.log(f"{stage}/{name}", value, prog_bar=name != "no_solution", sync_dist=True)
        return values

    @torch.no_grad()
    def forecast(self, features: Tensor) -> Forecast:
        """Predict any number of instances, in evaluation mode and a piece at a time."""
        was_training = self.predictor.training
        pieces = [self.predictor.eval()(piece.to(self.device)) for piece in features.split(_AT_ONCE)]
        self.predictor.train(was_training)
        means, spreads = zip(*pieces, strict=True)
        return Forecast(torch.cat(means), torch.cat(spreads) if self.spread else None)

    def _forecast_with(self, instances: Batch) -> tuple[Forecast, Batch]:
        """The forecast, and the instances beside it on the device, less their features."""
        labels = (part.to(self.device) for part in instances[1:])
        return self.forecast(instances.features), Batch(torch.empty(0), *labels)

    def trade_off(self, instances: Batch) -> TradeOff:
        forecast, batch = self._forecast_with(instances)
        return TradeOff(lambda margin: Outcome.of(self.problem, self.solve(forecast, batch.known, margin), batch))

    def measure_margin(self, train: Batch, validation: Batch) -> None:
        every = -(-len(train.known) // _MEASURED)
        samples = (train.take(slice(None, None, every)), validation)
        self.margin.measure(self.problem, *map(self._forecast_with, samples))

    def prepare_margin(self, train: Batch, validation: Batch) -> TradeOff:
        """Set the margin's units and the start of calibration's search, and return the validation curve."""
        self.measure_margin(train, validation)
        curve = self.trade_off(validation)
        self.margin.start.fill_(curve.safest())
        self.finished = True
        return curve

    def finish(self, trainer: Trainer) -> None:
        """Make a trained model ready to calibrate, and give it the margin that `risk` asks for."""
        curve = self.prepare_margin(self.data.split("train"), self.data.split("validation"))
        if self.risk is not None:
            self.margin.size.fill_(curve.matched(self.risk).margin)
            if self.confidence is not None:
                try:
                    self.calibrate(self.trade_off(self.data.split("calibration")), self.risk, self.confidence)
                except InputError as error:
                    reason = error if isinstance(error, CannotCertify) else f"Calibration is not possible. {error}"
                    warnings.warn(f"{reason} The model keeps the margin from validation, uncertified.", stacklevel=2)

    def calibrate(self, curve: TradeOff, max_infeasibility: float, confidence: float) -> Certificate:
        """Take the smallest margin that a curve of fresh instances certifies."""
        self.certificate = certify(curve, float(self.margin.start), max_infeasibility, confidence)
        self.margin.size.fill_(self.certificate.margin)
        return self.certificate

    def figures(self) -> dict[str, Any]:
        """The last test's figures, for `result.json`."""
        test = self.data.split("test")
        figures = self._tested | {"zero_optimum": int((~has_relative_regret(test.objective)).sum())}
        figures |= {"unsolvable": sum(self.data.unsolvable.values()), "data": self.data.origin()}
        if self.risk is not None:
            point = self.trade_off(test).matched(self.risk)
            figures |= {"risk": self.risk, "margin": float(self.margin.size), "certified": self.certificate is not None}
            figures["matched_regret"] = point.regret if point.infeasibility <= self.risk else math.nan
        return figures | ({"notice": self.schema.notice} if self.schema.notice else {})

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        stamp(checkpoint, self, "odece")
        certificate = self.certificate._asdict() if self.certificate else None
        checkpoint["odece"] = {"schema": self.schema.to_data(), "certificate": plain(certificate)}
        checkpoint["odece"] |= {"source": plain(self.source), "seen": self.seen, "finished": self.finished}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        saved = checkpoint["odece"]
        if self.source and saved["source"].get("signature") != self.source["signature"]:
            raise InputError("The checkpoint was trained on other data. Resume with the run's own config.yaml.")
        if not hasattr(self, "schema"):
            self.build(Schema.from_data(saved["schema"]))
        elif saved["schema"] != self.schema.to_data():
            raise InputError("The checkpoint is for another problem or other columns than this data has.")
        self.source, self.seen, self.finished = saved["source"], saved["seen"].cpu(), saved["finished"]
        self.certificate = Certificate(**saved["certificate"]) if saved["certificate"] else None
