"""The model of a task without time: a predictor, the rule that turns its forecasts into decisions, and its promise."""

import warnings
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from datamodules.instances import Batch, Schema
from odece.decisions.outcomes import Outcome, Solved
from odece.decisions.rule import Rule
from odece.forecasting.estimators import EstimatorPredictor
from odece.forecasting.predictors import Forecast, Predictor
from odece.risk.certificate import CannotCertify, Certificate, certify
from odece.risk.checks import Refutation, refutation
from odece.risk.tradeoff import TradeOff
from odece.risk.trial import Trial
from surefoot_base.checkpoints import plain
from surefoot_base.errors import InputError

if TYPE_CHECKING:
    from datamodules.decisions import DecisionDataModule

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
        self.certificate: Certificate | None = None
        self.refutation: Refutation | None = None
        """What showed the latest certificate to be wrong. The model then has none."""
        self.source: dict[str, Any] = {}
        """The DataModule's class, arguments and signature, from which calibration finds its split."""
        self.seen = torch.zeros(0, dtype=torch.long)
        """The marks of the instances that trained or chose the model, which may not calibrate it."""
        self.finished = False
        """Whether the margin has been prepared for these weights."""
        self.costs_only_rank = False
        """Whether training on decisions has moved the predicted costs away from forecasts of the true ones."""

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
        means, spreads = zip(*pieces, strict=True)
        return Forecast(torch.cat(means), None if spreads[0] is None else torch.cat(spreads))

    def decisions(self, batch: Batch) -> Solved:
        """What the model decides for a batch of its own data."""
        return self.rule.solve(self.forecast(batch.features), batch.known)

    def outcome(self, solved: Solved, batch: Batch) -> Outcome:
        return Outcome.of(self.problem, solved, batch, self.schema.measure)

    def trade_off(self, instances: Batch) -> TradeOff:
        forecast, batch = self.forecast(instances.features), self._labels(instances)
        outlook = partial(self.rule.outlook, forecast, batch.known)
        return Trial(self.rule.planner, outlook, batch, self.schema.measure).curve()

    def measure_margin(self, train: Batch, validation: Batch) -> None:
        """Learn the margin's units, and the errors that make scenarios."""
        sampled = slice(None, None, -(-len(train.known) // _MEASURED))
        train = train.take(sampled)
        if isinstance(self.predictor, EstimatorPredictor) and self.predictor.out_of_sample:
            parts = [part[sampled].to(self.rule.margin.size.device) for part in self.predictor.out_of_sample]
            first = Forecast(*parts)
        else:
            first = self.forecast(train.features)
        self.rule.measure((first, self._labels(train)), (self.forecast(validation.features), self._labels(validation)))

    def prepare_margin(self, train: Batch, validation: Batch) -> TradeOff:
        """Set the margin's units and the start of calibration's search, and return the validation curve."""
        self.measure_margin(train, validation)
        curve = self.trade_off(validation)
        if self.problem.rows:
            self.rule.margin.start.fill_(curve.safest())
        self.finished = True
        return curve

    def score(self, data: "DecisionDataModule", risk: float) -> float:
        """The validation regret at the margin that meets the risk. The model takes that margin."""
        self.measure_margin(data.split("train"), data.split("validation"))
        curve = self.trade_off(data.split("validation"))
        if not self.problem.rows:
            return curve.at(0).regret
        point = curve.matched(risk)
        self.rule.margin.size.fill_(point.margin)
        return point.regret if point.infeasibility <= risk else OUT_OF_REACH * (1 + point.infeasibility)

    def finish(self, data: "DecisionDataModule", risk: float | None, confidence: float | None) -> None:
        """Make a trained model ready to calibrate, give it the margin for a `risk`, and certify that if asked."""
        curve = self.prepare_margin(data.split("train"), data.split("validation"))
        if risk is None or not self.problem.rows:
            return
        self.rule.margin.size.fill_(curve.matched(risk).margin)
        if confidence is not None:
            try:
                self.calibrate(self.trade_off(data.unsolved("calibration")), risk, confidence)
                self.check_certificate(data.unsolved("test"))
            except InputError as error:
                reason = error if isinstance(error, CannotCertify) else f"Calibration is not possible. {error}"
                warnings.warn(f"{reason} The model keeps the margin from validation, uncertified.", stacklevel=2)

    def calibrate(self, curve: TradeOff, risk: float, confidence: float) -> Certificate:
        """Take the smallest margin that a curve of fresh instances certifies."""
        self.certificate, self.refutation = certify(curve, float(self.rule.margin.start), risk, confidence), None
        self.rule.margin.size.fill_(self.certificate.margin)
        return self.certificate

    def check_certificate(self, held_out: Batch) -> None:
        """Withdraw the certificate, with a warning, if these instances refute it."""
        assert self.certificate is not None
        self.refutation = refutation(self.trade_off(held_out).rate(self.certificate.margin), self.certificate.risk)
        if self.refutation:
            self.certificate = None
            warnings.warn(str(self.refutation), stacklevel=2)

    def figures(self, test: Batch, risk: float | None) -> dict[str, Any]:
        """What `result.json` says of the model's risk."""
        if risk is None or not self.problem.rows:
            return {}
        point = self.trade_off(test).matched(risk)
        figures = {"risk": risk, "margin": float(self.rule.margin.size), "certified": self.certificate is not None}
        return figures | {"matched_regret": point.regret if point.infeasibility <= risk else float("nan")}

    def _labels(self, instances: Batch) -> Batch:
        """The instances on the model's device, less their features."""
        return Batch(torch.empty(0), *(part.to(self.rule.margin.size.device) for part in instances[1:]))

    def to_data(self) -> dict[str, Any]:
        """All but the weights of the predictor and the margin, which a checkpoint holds in its `state_dict`."""
        promises = {"certificate": self.certificate, "refutation": self.refutation}
        data: dict[str, Any] = {name: plain(each._asdict()) if each else None for name, each in promises.items()}
        data |= {"schema": self.schema.to_data(), "source": plain(self.source), "seen": self.seen}
        data["estimator"] = self.predictor.to_data() if isinstance(self.predictor, EstimatorPredictor) else None
        return data | {"finished": self.finished, "errors": self.rule.errors, "costs_only_rank": self.costs_only_rank}

    def require_same_data(self, saved: dict[str, Any]) -> None:
        """Refuse the state of a model that belongs to other data than this one."""
        if self.source and saved["source"].get("signature") != self.source["signature"]:
            raise InputError("The checkpoint was trained on other data. Resume with the run's own config.yaml.")
        if not self.schema.matches(Schema.from_data(saved["schema"])):
            raise InputError("The checkpoint is for another problem or other columns than this data has.")

    def restore(self, data: dict[str, Any]) -> None:
        self.source, self.seen, self.finished = data["source"], data["seen"].cpu(), data["finished"]
        self.certificate = Certificate(**data["certificate"]) if data["certificate"] else None
        self.refutation = Refutation(**data["refutation"]) if data["refutation"] else None
        self.rule.errors, self.costs_only_rank = data["errors"], data["costs_only_rank"]
        if isinstance(self.predictor, EstimatorPredictor):
            self.predictor.restore(data["estimator"])
