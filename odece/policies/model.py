"""The model of a task without time: a predictor, the rule that turns its forecasts into decisions, and its promise."""

import copy
import warnings
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from datamodules.instances import Batch, Instances, Schema, Split, unsolved
from datamodules.optima import label
from datamodules.splits import Splits
from datamodules.table.rows import RowHistory
from odece.decisions.outcomes import Outcome, Solved
from odece.decisions.rule import Rule
from odece.forecasting.estimators import EstimatorPredictor
from odece.forecasting.predictors import Forecast, Predictor
from odece.risk.certificate import Certificate
from odece.risk.certified import Certified
from odece.risk.checks import require_steady
from odece.risk.samples import SEEN, Sample, Samples
from solvers.problems import Problem
from surefoot_base.checkpoints import plain
from surefoot_base.classes import import_class, trusting
from surefoot_base.errors import InputError

if TYPE_CHECKING:
    from datamodules.decisions import DecisionDataModule

_TABLE = "datamodules.table.datamodule.TableDataModule"
_AT_ONCE = 256
_MEASURED = 4096
"""The most training instances that set the margin's units."""
_NARROW = 64
OUT_OF_REACH = 1e6
"""A candidate that cannot meet the risk ranks after all that can, by its infeasibility."""


class DecisionModel:
    """A LightningModule trains the `predictor` of one of these. All else that a model does is done here."""

    def __init__(self, schema: Schema, predictor: nn.Module) -> None:
        self.schema, self.problem, self.predictor = schema, schema.problem, predictor
        self.rule = Rule(schema.problem)
        self.safety = Certified(self.rule, schema.measure)
        self.source: dict[str, Any] = {}
        """The DataModule's class, arguments and signature, from which calibration finds its split."""
        self.seen = torch.zeros(0, dtype=torch.long)
        """The marks of the instances that trained or chose the model, which may not calibrate it."""
        self.finished = False
        """Whether the margin has been prepared for these weights."""
        self.costs_only_rank = False
        """Whether training on decisions has moved the predicted costs away from forecasts of the true ones."""

    @property
    def certificate(self) -> Certificate | None:
        return self.safety.certificate

    @property
    def template(self) -> Any:
        """The scikit-learn regressor that the forecaster is made of, unfitted, or None."""
        return self.predictor.template if isinstance(self.predictor, EstimatorPredictor) else None

    @property
    def has_gradient(self) -> bool:
        """Whether a loss on decisions can train the predictor."""
        return not isinstance(self.predictor, EstimatorPredictor) and not self.rule.planner.needs_scenarios

    @property
    def must_finish(self) -> bool:
        """Whether the model decides badly until `finish` has been called, even with no risk to meet."""
        return self.rule.planner.needs_scenarios or self.schema.layout is not None

    @property
    def pace(self) -> float:
        """A factor for learning rates. A step of Adam moves a prediction in proportion to the number of features."""
        return min(1, _NARROW / self.schema.feature_shape[-1])

    def take_note_of(self, data: "DecisionDataModule") -> None:
        """Remember the data that is about to train the model."""
        self.source = data.source()
        if self.schema.columns is not None:
            self.seen = torch.cat([data.split("train").marks(), data.split("validation").marks()])

    def start(self, data: "DecisionDataModule", standardise: bool) -> None:
        """Prepare a fresh predictor for training."""
        train = data.split("train")
        if isinstance(self.predictor, EstimatorPredictor):
            self.predictor.fit(train)
        elif isinstance(self.predictor, Predictor) and standardise:
            self.predictor.standardise(train.features, train.unknown)

    @torch.no_grad()
    def forecast(self, features: Tensor) -> Forecast:
        """Predict any number of instances, in evaluation mode and a piece at a time."""
        was_training, device = self.predictor.training, self.rule.margin.size.device
        pieces = [self.predictor.eval()(piece.to(device)) for piece in features.split(_AT_ONCE)]
        self.predictor.train(was_training)
        return Forecast.joined(pieces)

    def decisions(self, batch: Batch) -> Solved:
        """What the model decides for a batch of its own data."""
        return self.rule.solve(self.forecast(batch.features), batch.known)

    def outcome(self, solved: Solved, batch: Batch) -> Outcome:
        return Outcome.of(self.problem, solved, batch, self.schema.measure)

    def sample(self, instances: Batch) -> Sample:
        """The instances beside their forecasts. All but the features go to the forecaster's device."""
        labels = (part.to(self.rule.margin.size.device) for part in instances[1:])
        return Sample(self.forecast(instances.features), Batch(instances.features, *labels))

    def _seen_samples(self, train: Batch, validation: Batch) -> dict[Split, Sample]:
        chosen = slice(None, None, -(-len(train.known) // _MEASURED))
        first = self.sample(train.take(chosen))
        if isinstance(self.predictor, EstimatorPredictor) and self.predictor.out_of_sample:
            parts = (part[chosen].to(first.batch.known.device) for part in self.predictor.out_of_sample)
            first = first._replace(forecast=Forecast(*parts))
        return {"train": first, "validation": self.sample(validation)}

    def measure_margin(self, train: Batch, validation: Batch) -> None:
        self.rule.measure(*self._seen_samples(train, validation).values())

    def samples_of(self, data: Splits, calibration: bool = False) -> dict[Split, Sample]:
        """A sample of each split. A table's calibration split is always among them, since its rows are scarce."""
        samples = self._seen_samples(data.split("train"), data.split("validation"))
        if calibration or "task" in self.source:
            try:
                if len((held_out := data.unsolved("calibration")).known):
                    samples["calibration"] = self.sample(held_out)
            except InputError as error:
                warnings.warn(f"Calibration is not possible. {error}", stacklevel=2)
        return samples | {"test": self.sample(data.unsolved("test"))}

    def score(self, data: Splits, risk: float) -> float:
        """The validation regret at the margin that meets the risk. The policy takes that margin."""
        samples = self._seen_samples(data.split("train"), data.split("validation"))
        self.rule.measure(*samples.values())
        curve = self.safety.curve(samples["validation"])
        if not self.problem.rows:
            return curve.at(0).regret
        point = curve.matched(risk)
        self.rule.margin.size.fill_(point.margin)
        return point.regret if point.infeasibility <= risk else OUT_OF_REACH * (1 + point.infeasibility)

    def finish(self, data: Splits, risk: float | None, confidence: float | None) -> None:
        """Make a trained policy ready to calibrate, give it the margin for a `risk`, and certify that if asked."""
        samples = self.samples_of(data, calibration=confidence is not None and bool(self.problem.rows))
        self.safety.prepare(samples, risk)
        if risk is not None and self.problem.rows:
            self.require_steady(data, float(self.rule.margin.size), risk)
        self.safety.settle(samples, confidence, "task" in self.source, data.chronological)
        self.safety.keep(samples if self.schema.columns else {})
        self.finished = True

    def require_steady(self, data: Splits, margin: float, risk: float) -> None:
        """Refuse data whose last rows show that a margin does not last."""
        if (rows := data.in_order()) is not None:
            sample = self.sample(unsolved(self.problem, rows)).thinned(_MEASURED)
            require_steady(self.safety.breaches(sample, margin), risk, self.source["task"].get("table", "The history"))

    def with_problem(self, problem: Problem) -> "DecisionModel":
        """A policy with this one's forecaster for another problem. Its margin and certificate are earned anew."""
        if (dict(problem.known), dict(problem.unknown)) != (dict(self.problem.known), dict(self.problem.unknown)):
            raise InputError("The other model must have the same known and unknown parameters as the policy's.")
        other = copy.copy(self)
        other.schema = self.schema._replace(problem=problem)
        other.problem = problem
        other.rule = Rule(problem)
        other.rule.planner.solver = self.rule.planner.solver
        other.safety = Certified(other.rule, self.schema.measure)
        samples = dict(self.kept_samples("Another model"))
        for split in SEEN:
            forecast, batch = samples[split]
            batch = other.labelled(Instances(*(part.numpy() for part in batch[:3])), f"the {split} split")
            samples[split] = Sample(forecast, batch).take(batch.objective.isfinite())
        other.safety.prepare(samples, self.safety.risk)
        other.safety.settle(samples, self.safety.confidence, "task" in self.source)
        other.safety.keep(samples)
        return other

    def labelled(self, instances: Instances, name: str) -> Batch:
        """The instances with their true optima, which are NaN where there is none."""
        return label(self.problem, instances, name, self.rule.planner.solver.settings, keep_all=True)

    def kept_samples(self, purpose: str) -> Samples:
        """A checkpoint that holds no samples takes them from the data that trained it, which `purpose` needs."""
        if not self.finished:
            raise InputError(f"{purpose} needs a policy with a margin. Give it one with `surefoot calibrate`.")
        if not self.safety.samples:
            try:
                self.safety.keep(self.samples_of(self.own_data()))
            except InputError as error:
                raise InputError(f"{purpose} needs past errors, and this checkpoint has none. {error}") from error
        return self.safety.samples

    @trusting()
    def own_data(self) -> Splits:
        """The data that trained the policy, read again."""
        source = self.source
        try:
            if source["class"] == _TABLE and source["arguments"]["task"] is not None:
                # That spares the import of Lightning, which takes seconds.
                data: Splits = RowHistory.of(source["arguments"])
            else:
                data = import_class(source["class"], Splits)(**source["arguments"])
            data.settings = self.rule.planner.solver.settings
            signature = data.signature()
        except InputError as error:
            raise InputError(f"The run's own data is out of reach. {error} Fit again.") from error
        if signature != source["signature"]:
            raise InputError("The data has changed since training, so its splits are no longer the same. Fit again.")
        return data

    def figures(self, test: Batch, risk: float | None) -> dict[str, Any]:
        """What `result.json` says of the model's risk."""
        if risk is None or not self.problem.rows:
            return {}
        point = self.safety.curve(self.sample(test)).matched(risk)
        figures: dict[str, Any] = {
            "risk": risk,
            "margin": float(self.rule.margin.size),
            "certified": self.certificate is not None,
        }
        figures |= {"caveat": self.safety.caveat} if self.safety.caveat else {}
        return figures | {"matched_regret": point.regret if point.infeasibility <= risk else float("nan")}

    def to_data(self) -> dict[str, Any]:
        """All but the weights of the predictor and the margin, which a checkpoint holds in its `state_dict`."""
        data = self.safety.to_data()
        data |= {"schema": self.schema.to_data(), "source": plain(self.source), "seen": self.seen}
        data["estimator"] = self.predictor.to_data() if isinstance(self.predictor, EstimatorPredictor) else None
        return data | {"finished": self.finished, "costs_only_rank": self.costs_only_rank}

    def require_same_data(self, saved: dict[str, Any]) -> None:
        """Refuse the state of a model that belongs to other data than this one."""
        if self.source and saved["source"].get("signature") != self.source["signature"]:
            raise InputError("The checkpoint was trained on other data. Resume with the run's own config.yaml.")
        if not self.schema.matches(Schema.from_data(saved["schema"])):
            raise InputError("The checkpoint is for another problem or other columns than this data has.")

    def restore(self, data: dict[str, Any]) -> None:
        self.source, self.seen, self.finished = data["source"], data["seen"].cpu(), data["finished"]
        self.costs_only_rank = data["costs_only_rank"]
        self.safety.restore(data)
        if isinstance(self.predictor, EstimatorPredictor):
            self.predictor.restore(data["estimator"])
