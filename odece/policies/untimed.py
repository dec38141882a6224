"""The fitted policy of a task without time: a predictor, the rule that plans from its forecasts, and its risk."""

import copy
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from datamodules.columns import Columns
from datamodules.instances import Batch, Instances, Schema, Split, unsolved
from datamodules.optima import label
from datamodules.readers.table import Table, read_table
from datamodules.sources import data_from
from datamodules.splits import Splits
from datamodules.table.task import dialect_of
from odece.decisions.planner import Outlook
from odece.decisions.rule import Rule
from odece.forecasting.estimators import EstimatorPredictor
from odece.forecasting.predictors import Forecast
from odece.policies.blanks import outlook_with_blanks
from odece.policies.plans import RELAXED, Plans, explained, own_variables
from odece.risk.certificate import Certificate
from odece.risk.certified import Certified
from odece.risk.checks import require_steady
from odece.risk.samples import SEEN, Sample, Samples
from solvers.linear import require_finite
from solvers.problems.base import Problem, width
from solvers.solutions import Solutions
from surefoot_base.checkpoints import plain, write_checkpoint
from surefoot_base.errors import InputError

_TRAINING_STATE = ("optimizer_states", "lr_schedulers", "callbacks", "candidates")
_AT_ONCE = 256
_MEASURED = 4096
"""The most training instances that set the margin's units."""


class PlanArrays(NamedTuple):
    """A plan for each of B instances, in order. `x` (B, N) and `objective` (B,) are NaN where there is none."""

    variables: list[str]
    x: np.ndarray
    objective: np.ndarray
    """In the model's own sense, so a maximised one keeps its sign."""
    status: np.ndarray
    """The values of `solvers.Status`."""


class UntimedPolicy:
    """A LightningModule may train the `predictor` of one of these. All else is done here, without Lightning."""

    def __init__(self, schema: Schema, predictor: nn.Module) -> None:
        self.predictor = predictor
        self._plan_for(schema)
        self.name = "The policy"
        self.checkpoint: dict[str, Any] = {}
        """What a checkpoint holds besides the policy, such as the method and its settings."""
        self.source: dict[str, Any] = {}
        """The DataModule's class, arguments and signature, from which calibration finds its split."""
        self.seen = torch.zeros(0, dtype=torch.long)
        """The marks of the instances that trained or chose the predictor, which may not calibrate it."""
        self.finished = False
        """Whether the margin has been prepared for these weights."""
        self.costs_only_rank = False
        """Whether training on plans has moved the predicted costs away from forecasts of the true ones."""

    def _plan_for(self, schema: Schema) -> None:
        self.schema = schema
        self.problem = schema.problem
        self.variables = own_variables(schema.problem)
        self.rule = Rule(schema.problem)
        self.safety = Certified(self.rule, schema.measure)

    @property
    def certificate(self) -> Certificate | None:
        return self.safety.certificate

    @property
    def template(self) -> Any:
        """The user's scikit-learn regressor, unfitted, or None."""
        return self.predictor.template if isinstance(self.predictor, EstimatorPredictor) else None

    @property
    def is_trainable(self) -> bool:
        """Whether a loss on plans can train the predictor."""
        return not isinstance(self.predictor, EstimatorPredictor) and not self.rule.planner.needs_scenarios

    @property
    def columns(self) -> Columns:
        if self.schema.columns is None:
            raise InputError(
                "Each unknown of this policy has features of its own, which a table cannot hold. "
                "In Python, pass arrays to odece.load(...).decide_arrays."
            )
        return self.schema.columns

    def promise(self) -> str:
        """A few sentences on what the risk is known to be, and how far to trust a plan's objective."""
        rough = "\nIts costs were trained to rank plans, so a plan's objective is only a rough forecast."
        return self.safety.promise() + (rough if self.costs_only_rank else "")

    def __str__(self) -> str:
        forecaster = self.checkpoint["hyper_parameters"]["predictor"].rpartition(".")[2].replace("auto", "mlp")
        sizes = f"{len(self.variables)} variables and {len(self.problem.rows)} uncertain rows that must hold"
        return f"Policy for a model of {sizes}.\nIt forecasts by {forecaster}.\n{self.promise()}"

    # Planning.

    def read(self, source: Any, outcomes: bool = False) -> Table:
        """The table in a file or a DataFrame, which must have the inputs and, if asked, the outcomes."""
        names = self.columns.inputs + (self.columns.unknown if outcomes else [])
        # With no known column, a row to decide may lack all that it has, and later plans must not move up.
        blank_rows = not outcomes and not self.columns.known
        dialect = dialect_of(self.source.get("task", {}))._replace(daily=True, blank_rows=blank_rows)
        table = read_table(source, names, dialect)
        table.require(names)
        return table

    @torch.no_grad()
    def forecast(self, features: Tensor) -> Forecast:
        """Forecast any number of instances, in evaluation mode and a piece at a time."""
        was_training, device = self.predictor.training, self.rule.margin.size.device
        pieces = [self.predictor.eval()(piece.to(device)) for piece in features.split(_AT_ONCE)]
        self.predictor.train(was_training)
        return Forecast.joined(pieces)

    def plans(self, table: Table, fallback: bool = False, explain: bool = False, risk: float | None = None) -> Plans:
        """A plan for each row of a table. Another `risk` gets an estimated margin, and leaves the policy as it is."""
        problem, planner, count = self.problem, self.rule.planner, len(table)
        inputs = self.columns.screened(table)
        solutions = Solutions.blank(count, len(problem.variables))
        relaxed = np.zeros(count, bool)
        forecasts = np.zeros((count, width(problem.unknown)))
        margins = np.zeros((count, len(problem.rows)))
        patterns, pattern_of_row = np.unique(np.isnan(inputs), axis=0, return_inverse=True)
        for number, blank in enumerate(patterns):
            rows = np.flatnonzero(pattern_of_row == number)
            if blank.any():
                self._kept_samples(f"{table.where(rows[0])}: a value that is missing or set aside")
                outlook = outlook_with_blanks(inputs[rows], self.forecast, self.safety, risk)
            else:
                features, known = np.hsplit(inputs[rows], [self.columns.width])
                outlook = self._outlook(features, known, risk)
            part, relaxed[rows] = planner.with_fallback(outlook) if fallback else (planner.solutions(outlook), False)
            solutions.fill(rows, part)
            if explain:
                given, (unknown, tightening) = (torch.from_numpy(part.x), outlook.known), outlook.cautious
                forecasts[rows] = outlook.mean.numpy()
                margins[rows] = (problem.g(*given, unknown) - problem.g(*given, outlook.mean) + tightening).numpy()
        explanation = explained(problem, self.columns.unknown, forecasts, margins) if explain else []
        status = np.where(relaxed, RELAXED, solutions.status)
        return Plans.of(problem, np.arange(count), {}, status, solutions.objective, solutions.x, explanation)

    def decide_arrays(self, features: ArrayLike, known: ArrayLike | None = None) -> PlanArrays:
        """Plan from `features` (B, ...) as the predictor takes them, and `known` (B, K) in the problem's order.

        For the policy of a table these are **encoded** features, not the table's values: numbers are standardised, and
        categories are indicators. For raw values use `surefoot.load(path).decide(frame)`, which is a `Policy`.
        """
        solutions = self.rule.planner.solutions(self._outlook(features, known))
        objective = 0.0 - solutions.objective if self.problem.maximise else solutions.objective
        return PlanArrays(self.variables, solutions.x[:, : len(self.variables)], objective, solutions.status)

    def _outlook(self, features: ArrayLike, known: ArrayLike | None, risk: float | None = None) -> Outlook:
        inputs = np.array(features, np.float32, ndmin=1)
        given = np.zeros((len(inputs), 0)) if known is None else np.array(known, np.float64)
        arrays: dict[str, np.ndarray] = {"features": inputs, "known": given}
        shapes = self.schema.feature_shape, (width(self.problem.known),)
        for (name, array), shape in zip(arrays.items(), shapes, strict=True):
            if array.shape != (len(inputs), *shape):
                hint = " They must be encoded; surefoot.Policy takes raw values." if name == "features" else ""
                raise InputError(f"{name} must have the shape {(len(inputs), *shape)}, not {array.shape}.{hint}")
            require_finite(name, array)
        forecast = self.forecast(torch.from_numpy(inputs))
        return self.safety.rule_for(risk).outlook(forecast, torch.from_numpy(given).to(forecast.mean.device))

    def with_problem(self, problem: Problem) -> "UntimedPolicy":
        """A policy with this one's predictor for another problem. Its margin and certificate are earned anew."""
        if (problem.known, problem.unknown) != (self.problem.known, self.problem.unknown):
            raise InputError("The other model must have the same known and unknown parameters as the policy's.")
        other = copy.copy(self)
        other._plan_for(self.schema._replace(problem=problem))
        other.rule.planner.solver = self.rule.planner.solver
        samples = dict(self._kept_samples("Another model"))
        for split in SEEN:
            forecast, batch = samples[split]
            batch = other.labelled(Instances(*(part.numpy() for part in batch[:3])), f"the {split} split")
            samples[split] = Sample(forecast, batch).take(batch.objective.isfinite())
        other.safety.prepare(samples, self.safety.risk)
        other.safety.settle(samples, self.safety.confidence, self.is_of_task)
        other.safety.keep(samples)
        return other

    # Learning the margin.

    @property
    def is_of_task(self) -> bool:
        """Whether the instances are a user's own rows, which are scarce."""
        return "task" in self.source

    def take_note_of(self, data: Splits) -> None:
        """Remember the data that is about to train the predictor."""
        self.source = data.source()
        if self.schema.columns is not None:
            self.seen = torch.cat([data.split(split).marks() for split in SEEN])

    def finish(self, data: Splits, risk: float | None, confidence: float | None) -> None:
        """Make a trained policy ready to calibrate, give it the margin for a `risk`, and certify that if asked."""
        samples = self.samples_of(data, calibration=confidence is not None and bool(self.problem.rows))
        self.safety.prepare(samples, risk)
        if risk is not None and self.problem.rows:
            self.require_steady(data, float(self.rule.margin.size), risk)
        self.safety.settle(samples, confidence, self.is_of_task, data.chronological)
        self.safety.keep(samples if self.schema.columns else {})
        self.finished = True

    def require_steady(self, data: Splits, margin: float, risk: float) -> None:
        """Refuse data whose last rows show that a margin does not last."""
        if (rows := data.in_order()) is not None:
            sample = self.sample(unsolved(self.problem, rows)).thinned(_MEASURED)
            require_steady(self.safety.breaches(sample, margin), risk, "The history")

    def sample(self, instances: Batch) -> Sample:
        """The instances beside their forecasts. All but the features go to the predictor's device."""
        labels = (part.to(self.rule.margin.size.device) for part in instances[1:])
        return Sample(self.forecast(instances.features), Batch(instances.features, *labels))

    def seen_samples(self, data: Splits) -> dict[Split, Sample]:
        """Those of training and validation. A regressor's forecasts for its training rows are cross-validated."""
        chosen = slice(None, None, -(-len(data.split("train").known) // _MEASURED))
        train = self.sample(data.split("train").take(chosen))
        if isinstance(self.predictor, EstimatorPredictor) and self.predictor.out_of_sample:
            parts = (part[chosen].to(train.batch.known.device) for part in self.predictor.out_of_sample)
            train = train._replace(forecast=Forecast(*parts))
        return {"train": train, "validation": self.sample(data.split("validation"))}

    def samples_of(self, data: Splits, calibration: bool = False) -> dict[Split, Sample]:
        """A sample of each split. That of calibration is left out, unless it is asked for or rows are scarce."""
        samples = self.seen_samples(data)
        try:
            if (calibration or self.is_of_task) and len((held_out := data.unsolved("calibration")).known):
                samples["calibration"] = self.sample(held_out)
        except InputError as error:
            warnings.warn(f"Calibration is not possible. {error}", stacklevel=2)
        return samples | {"test": self.sample(data.unsolved("test"))}

    def labelled(self, instances: Instances, name: str) -> Batch:
        """The instances with their true optima, which are NaN where there is none."""
        return label(self.problem, instances, name, self.rule.planner.solver.settings, keep_all=True)

    def own_data(self, purpose: str, remedy: str = "Fit again.") -> Splits:
        """The data that trained the policy, read again for some `purpose`."""
        try:
            return data_from(self.source, self.rule.planner.solver.settings)
        except InputError as error:
            raise InputError(f"{purpose} needs the data that trained {self.name}. {error} {remedy}") from error

    def _kept_samples(self, purpose: str) -> Samples:
        """A checkpoint from before format 3 has kept none, so they are taken from its data."""
        if not self.finished:
            raise InputError(f"{purpose} needs a policy with a margin. Give it one with `surefoot calibrate`.")
        if not self.safety.samples:
            self.safety.keep(self.samples_of(self.own_data(purpose)))
        return self.safety.samples

    # Storing.

    def weights(self) -> nn.ModuleDict:
        """The parts that a checkpoint holds in its `state_dict`, under the names that they have there."""
        return nn.ModuleDict({"predictor": self.predictor, "margin": self.rule.margin})

    def save(self, path: str | Path) -> None:
        write_checkpoint(path, self.to_checkpoint())

    def to_checkpoint(self) -> dict[str, Any]:
        """The policy as it is now, without what only resuming would need."""
        saved = {key: value for key, value in self.checkpoint.items() if key not in _TRAINING_STATE}
        return saved | {"state_dict": saved["state_dict"] | self.weights().state_dict(), "odece": self.to_data()}

    def to_data(self) -> dict[str, Any]:
        """All but the weights."""
        return self.safety.to_data() | {
            "schema": self.schema.to_data(),
            "source": plain(self.source),
            "seen": self.seen,
            "finished": self.finished,
            "costs_only_rank": self.costs_only_rank,
            "estimator": self.predictor.to_data() if isinstance(self.predictor, EstimatorPredictor) else None,
        }

    def restore(self, data: dict[str, Any]) -> None:
        self.safety.restore(data)
        self.source = data["source"]
        self.seen = data["seen"].cpu()
        self.finished = data["finished"]
        self.costs_only_rank = data["costs_only_rank"]
        if isinstance(self.predictor, EstimatorPredictor):
            self.predictor.restore(data["estimator"])
