"""The base of every method. It trains the predictor of an `UntimedPolicy`, and a method adds only its loss."""

import math
from typing import Any

import torch
from lightning import Trainer
from sklearn.base import BaseEstimator
from torch import Tensor, nn
from torchmetrics import MetricCollection

from datamodules.decisions import DecisionDataModule
from datamodules.instances import Batch, Schema
from odece.decisions.outcomes import Outcome, Solved, has_relative_regret
from odece.decisions.solver import Solver
from odece.forecasting.estimators import EstimatorPredictor
from odece.forecasting.predictors import Forecast, arguments_of, require_usable
from odece.forecasting.regression import Descent
from odece.policies.building import make_predictor, start_predictor
from odece.policies.untimed import UntimedPolicy
from odece.training.metrics import Infeasibility, MeanObjective, NoSolution, Regret
from odece.training.post_hoc import post_hoc_objective
from odece.training.solver_callback import SolverCallback
from solvers.problems import LinearProblem, Problem
from surefoot_base.checkpoints import stamp
from surefoot_base.classes import path_of
from surefoot_base.errors import InputError, require
from surefoot_base.migrations import upgraded
from surefoot_base.trainable import Trainable


class DecisionModule(Trainable):
    """Predicts a problem's unknown parameters. It takes its shapes from the DataModule, or from a checkpoint.

    Args:
        predictor: `linear`, `mlp`, the import path of your own `nn.Module`, or an instance of one.
        predictor_args: The arguments of its class, such as `hidden` for `mlp`.
        learning_rate: Adam's.
        standardise: Scale features and parameters by their training means and deviations.
        warmup_epochs: First epochs that minimise the squared error instead of the method's loss.
        penalty: Also report post-hoc regret, with this penalty on corrections. For linear problems.
        risk: An infeasibility to aim at. The trained policy gets the margin that meets it on validation data, and the
            test also reports the regret where the test curve crosses it.
        confidence: Certify `risk` on the calibration split with this confidence, as `surefoot calibrate` does.
    """

    spread = False
    """Whether the network also forecasts each unknown's spread."""
    descent: Descent | None = None
    """The settings of a regression that comes before the epochs, if the method has one."""
    needs_linear = False
    """Whether the method reads the problem's matrices."""
    learns_costs = True
    learns_priced_rows = True
    takes_estimators = False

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
        self.learning_rate = learning_rate
        self.standardise = standardise
        self.warmup_epochs = warmup_epochs
        self.penalty = penalty
        self.risk = risk
        self.confidence = confidence
        self.solver: Solver = SolverCallback()
        metrics = {"infeasibility": Infeasibility(), "regret": Regret(), "no_solution": NoSolution()}
        self.metrics = MetricCollection(dict(metrics), compute_groups=False)
        self.post_hoc = Regret()
        self.objectives = MeanObjective()
        self._tested: dict[str, Any] = {}
        self._sums: dict[str, tuple[Tensor | float, int]] = {}

    # What a method's loss works with.

    def loss(self, forecast: Forecast, batch: Batch) -> Tensor:
        """The loss of a batch, given the predictor's forecast for it. Each method defines this."""
        raise NotImplementedError

    def forward(self, features: Tensor) -> Forecast:
        return self.predictor(features)

    def solve(self, forecast: Forecast, known: Tensor, margin: float | None = None) -> Solved:
        """The plans for a forecast, at the policy's own margin unless another is given."""
        return self.policy.rule.solve(forecast, known, margin)

    def squared_error(self, forecast: Forecast, batch: Batch) -> Tensor:
        require_usable(forecast.mean)
        scaled: Any = self.predictor.targets
        return (scaled(forecast.mean) - scaled(batch.unknown)).square().mean()

    def log_training(self, batch: Batch, **values: Tensor) -> None:
        """Add to an epoch's means. Logging each step would take as long as solving it."""
        for name, value in values.items():
            total, count = self._sums.get(name, (0.0, 0))
            self._sums[name] = total + value.detach() * len(batch.known), count + len(batch.known)

    @property
    def problem(self) -> Problem:
        return self.policy.problem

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

    # Training.

    def build(self, schema: Schema) -> None:
        """Make the policy for this data. Its predictor and its margin hold the module's weights."""
        if schema.layout is not None:
            raise InputError("A task with `time` is fitted by odece.Recipe, which tunes its policy by simulation.")
        if (self.needs_linear or self.penalty is not None) and not isinstance(schema.problem, LinearProblem):
            who = type(self).__name__ if self.needs_linear else "penalty"
            raise InputError(f"{who} needs a linear problem, with no `shortfall`, `surplus` or `recourse`.")
        if self.penalty is not None and schema.problem.unknown_costs:
            raise InputError("penalty needs a problem whose costs are known.")
        self.policy = UntimedPolicy(schema, make_predictor(schema, self.hparams, self.spread, *self._given))
        self.predictor = self.policy.predictor
        self.margin = self.policy.rule.margin
        self.policy.rule.planner.solver = self.solver

    def setup(self, stage: str) -> None:
        if not hasattr(self, "policy"):
            self.build(self.data.schema)
        # The solver callback has just put itself in the place of `solver`.
        self.policy.rule.planner.solver = self.solver
        if stage == "fit":
            self.require_trainable()
            self.policy.take_note_of(self.data)

    def require_trainable(self) -> None:
        """Refuse a task on which this method would leave some unknowns untrained, in silence."""
        name, problem = type(self).__name__, self.problem
        if self.trainer.strategy.root_device.type == "mps":
            raise InputError("Plans are judged in float64, which Apple's GPUs lack. Use the accelerator 'cpu'.")
        if isinstance(self.predictor, EstimatorPredictor) and not self.takes_estimators:
            raise InputError(f"{name} trains a network. A scikit-learn forecaster needs odece.Recipe.")
        if self.policy.rule.planner.needs_scenarios and not self.learns_priced_rows:
            raise InputError(f"{name} cannot learn rows with a `shortfall`, `surplus` or `recourse`. Use odece.Recipe.")
        if problem.unknown_costs and not self.learns_costs:
            raise InputError(f"{name} cannot learn unknown costs. Use odece.Recipe or odece.SPOPlus.")

    def on_fit_start(self) -> None:
        self.policy.finished = False
        self.policy.safety.certificate = None
        if self.trainer.ckpt_path is None:
            start_predictor(self.predictor, self.data, self.descent, self.standardise)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        # Lightning cannot clip a fused optimiser's gradients under mixed precision.
        return torch.optim.Adam(self.parameters(), self.learning_rate, fused=self.trainer.precision == "32-true")

    def optimizer_zero_grad(self, epoch: int, batch_idx: int, optimizer: torch.optim.Optimizer) -> None:
        # As Lightning's own, whose generality shows in the time of a small problem's step.
        for group in optimizer.param_groups:
            for weights in group["params"]:
                weights.grad = None

    def training_step(self, batch: Batch, index: int) -> Tensor:
        forecast = self(batch.features)
        loss = (self.squared_error if self.current_epoch < self.warmup_epochs else self.loss)(forecast, batch)
        self.log_training(batch, loss=loss)
        return loss

    def on_train_epoch_end(self) -> None:
        self.log_dict({f"train/{name}": total / count for name, (total, count) in self._sums.items()}, sync_dist=True)
        self._sums.clear()

    def on_fit_end(self) -> None:
        if self.risk is not None or self.policy.rule.planner.needs_scenarios:
            self.finish(self.trainer)

    def finish(self, trainer: Trainer) -> None:
        """Make the trained policy ready to calibrate, and give it the margin that `risk` asks for."""
        if not self.policy.finished:
            self.policy.finish(self.data, self.risk, self.confidence)

    # Validation, tests and predictions.

    def predict_step(self, batch: Batch, index: int) -> Solved:
        return self.solve(self.policy.forecast(batch.features), batch.known)

    def validation_step(self, batch: Batch, index: int) -> None:
        self.metrics.update(
            Outcome.of(self.problem, self.predict_step(batch, index), batch, self.policy.schema.measure)
        )

    def test_step(self, batch: Batch, index: int) -> None:
        solved = self.predict_step(batch, index)
        outcome = Outcome.of(self.problem, solved, batch, self.policy.schema.measure)
        self.metrics.update(outcome)
        self.objectives.update(outcome)
        if self.penalty is not None:
            penalty = self.data.penalties(batch.known, self.penalty)
            objective = post_hoc_objective(self.linear, solved, batch, penalty, self.solver.settings)
            self.post_hoc.update(outcome._replace(feasible=objective.isfinite(), objective=objective))

    def on_validation_epoch_end(self) -> None:
        self._report("val")

    def on_test_epoch_end(self) -> None:
        counter = self.metrics["infeasibility"]
        with counter.sync_context():
            instances = int(counter.count)  # type: ignore[arg-type]
        self._tested = self._report("test") | {"instances": instances}
        objective, optimum, size = self.objectives.compute().tolist()
        self.objectives.reset()
        if self.problem.unknown_costs or self.policy.rule.planner.needs_scenarios:
            sense = -1 if self.problem.maximise else 1
            self._tested |= {"mean_objective": sense * objective, "mean_optimum": sense * optimum}
            self._tested["normalised_regret"] = (objective - optimum) / size if size else float("nan")
        if self.penalty is not None:
            self._tested["post_hoc_regret"] = float(self.post_hoc.compute())
            self.post_hoc.reset()

    def _report(self, stage: str) -> dict[str, Any]:
        values = {name: float(value) for name, value in self.metrics.compute().items()}
        self.metrics.reset()
        for name, value in values.items():
            self.log(f"{stage}/{name}", value, prog_bar=name != "no_solution", sync_dist=True)
        return values

    def figures(self) -> dict[str, Any]:
        """The last test's figures, for `result.json`."""
        policy, test = self.policy, self.data.split("test")
        figures = self._tested | {"zero_optimum": int((~has_relative_regret(test.objective)).sum())}
        figures |= {"unsolvable": sum(self.data.unsolvable.values()), "data": self.data.origin()}
        if self.risk is not None and self.problem.rows:
            point = policy.safety.curve(policy.sample(test)).matched(self.risk)
            figures |= {"risk": self.risk, "margin": float(self.margin.size), "certified": bool(policy.certificate)}
            figures["matched_regret"] = point.regret if point.infeasibility <= self.risk else math.nan
        remarks = {"caveat": policy.safety.caveat, "notice": policy.schema.notice}
        return figures | {name: remark for name, remark in remarks.items() if remark}

    def predictions(self, outputs: list[Any]) -> tuple[list[str], list[list[Any]]]:
        names = self.policy.variables
        rows = [
            (found, x) for solved in outputs for found, x in zip(solved.found.tolist(), solved.x.tolist(), strict=True)
        ]
        return ["found", *names], [[found, *(x[: len(names)] if found else [None] * len(names))] for found, x in rows]

    # Checkpoints.

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        stamp(checkpoint, self, "odece")
        checkpoint["odece"] = self.policy.to_data()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        saved = upgraded(checkpoint)["odece"]
        if not hasattr(self, "policy"):
            self.build(Schema.from_data(saved["schema"]))
        if self.policy.source and saved["source"].get("signature") != self.policy.source["signature"]:
            raise InputError("The checkpoint was trained on other data. Resume with the run's own config.yaml.")
        if not self.policy.schema.matches(Schema.from_data(saved["schema"])):
            raise InputError("The checkpoint is for another problem or other columns than this data has.")
        self.policy.restore(saved)
