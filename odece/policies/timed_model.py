"""The model of a task with time, while it trains. Finishing it gives the `Tracker` that decides from day to day."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from datamodules.instances import Batch, Instances, Schema
from datamodules.series.panel import Panel
from odece.decisions.outcomes import Solved
from odece.forecasting import estimators
from odece.forecasting.correction import CorrectedForecasts, Correction, Tables
from odece.forecasting.predictors import Forecast
from odece.forecasting.series import Candidate, feature_width, training_features
from odece.forecasting.threads import one_thread
from odece.policies.contest import run_contest, spreads_of
from odece.policies.judge import Judge, doubted_change, latest_instances
from odece.policies.model import DecisionModel
from odece.policies.tracker import Decided, Tracker
from surefoot_base.arrays import packed, unpacked
from surefoot_base.errors import InputError

if TYPE_CHECKING:
    from datamodules.decisions import DecisionDataModule
    from datamodules.table.periods import PeriodHistory

DEFAULT_RISK = 0.05
_SURE = 2
"""Training must gain this many standard errors on validation data to be kept."""


class TimedModel(DecisionModel):
    """`name`, `arguments` and `template` say which forecasters may compete."""

    def __init__(self, schema: Schema, name: str, arguments: dict[str, Any], template: Any, risk: float | None) -> None:
        assert schema.layout is not None
        self.layout, self.entrants, self._template = schema.layout, (name, arguments), template
        self.correction = Correction([each.column for each in self.layout.unknown], feature_width(self.layout))
        self._corrected = CorrectedForecasts(self.correction, self._tables)
        super().__init__(schema, self._corrected)
        self.risk = risk or DEFAULT_RISK
        self.tracker: Tracker | None = None
        self._winner: tuple[Candidate, Panel, np.ndarray] | None = None
        """The contest's winner, the history before the test, and its out-of-sample forecasts."""
        self._made: Tables | None = None
        self._judge: Judge | None = None
        self._tested: Decided | None = None

    @property
    def template(self) -> Any:
        return self._template

    @property
    def pace(self) -> float:
        """A history has few periods to learn from, so the steps are longer."""
        return 10 * min(1, 64 / self.correction.weight.shape[1])

    @one_thread()
    def start(self, data: "DecisionDataModule", standardise: bool) -> None:
        history = _history(data)
        panel = history.panel.between(history.panel.first, history.last_untested)
        judge = Judge(self.schema, latest_instances(self.schema, panel), self.risk, self.rule.planner.solver)
        candidate, forecasts, _ = run_contest(self.layout, panel, judge, *self.entrants, self.template)
        for weights in self.correction.parameters():
            torch.nn.init.zeros_(weights)
        self._rest_on(candidate, panel, forecasts)

    def _rest_on(self, candidate: Candidate, panel: Panel, forecasts: np.ndarray) -> None:
        self._winner, self._made, self._judge, self._tested = (candidate, panel, forecasts), None, None, None

    def _tables(self) -> Tables:
        """They are made only once training or validation asks for them."""
        if self._winner is None:
            raise InputError("A model of a task with time has no forecaster yet. Train first, or give a checkpoint.")
        if self._made is None:
            candidate, panel, forecasts = self._winner
            spreads = spreads_of(self.layout, forecasts, self.layout.unknown_of(panel))
            context = training_features(self.layout, panel, panel.last, candidate.root).context()
            self._made = Tables(forecasts, spreads, *context)
        return self._made

    @one_thread()
    def score(self, data: "DecisionDataModule", risk: float) -> float:
        """The change in validation loss since the contest, as a share of the optima, less sure gains counting less."""
        validation = data.split("validation")
        self.measure_margin(data.split("train"), validation)
        if self._judge is None:
            instances = Instances(*(part.numpy() for part in validation[:3]))
            self._judge = Judge(self.schema, instances, risk, self.rule.planner.solver)
            self._first_losses = self._judge.losses(self._corrected.uncorrected(validation.features))
        mean, spread = self.forecast(validation.features)
        losses = self._judge.losses(Forecast(mean.cpu(), None if spread is None else spread.cpu()))
        self.rule.margin.size.fill_(self._judge.margin)
        return doubted_change(losses, self._first_losses, _SURE) / max(float(validation.objective.abs().mean()), 1e-9)

    @one_thread()
    def finish(self, data: "DecisionDataModule", risk: float | None, confidence: float | None) -> None:
        """Find the first margin, and then go through the test periods as daily use would."""
        tables = self._tables()
        assert self._winner is not None
        candidate, panel, forecasts = self._winner
        self.measure_margin(data.split("train"), data.split("validation"))
        corrected = forecasts + self.correction.of(tables.features, tables.unit)
        self.tracker = Tracker(self.schema, self.risk, candidate, self.template, self.correction, panel, corrected)
        self.tracker.planner.solver.settings = self.rule.planner.solver.settings
        self.rule.margin.size.fill_(self.tracker.find_first_margin())
        self._tested, self.finished = self.tracker.update(_history(data).panel), True

    def decisions(self, batch: Batch) -> Solved:
        """In the test periods, those that the tracker made at the time."""
        group, period = batch.features.long().cpu().numpy().T
        if self._winner is None or period.max() < self._winner[1].present.shape[1]:
            return super().decisions(batch)
        if self.tracker is None:
            raise InputError("The test periods are decided only by a finished model. Give a run's model.ckpt.")
        tested = self._tested = self._tested or self.tracker.replay(self.tracker.first_tracked)
        assert tested is not None
        numbers = {place: number for number, place in enumerate(zip(tested.group, tested.period, strict=True))}
        x = tested.x[[numbers[place] for place in zip(group, period + self._winner[1].first, strict=True)]]
        return Solved(
            *(torch.from_numpy(part).to(batch.known.device) for part in (np.nan_to_num(x), ~np.isnan(x[:, 0])))
        )

    def figures(self, test: Batch, risk: float | None) -> dict[str, Any]:
        if self.tracker is None:
            return {}
        tracked = {"risk": self.risk, "margin": self.tracker.margin, "tracked": True} if self.problem.rows else {}
        return tracked | {"forecaster": self.tracker.description}

    def to_data(self) -> dict[str, Any]:
        winner = self._winner and [asdict(self._winner[0]), vars(self._winner[1]) | {"labels": {}}, self._winner[2]]
        template = None if self.template is None else estimators.to_bytes(self.template)
        own = {"winner": winner, "template": template, "tracker": self.tracker and self.tracker.to_data()}
        return super().to_data() | packed(own)

    def restore(self, data: dict[str, Any]) -> None:
        super().restore(data)
        self._template = None if data["template"] is None else estimators.from_bytes(data["template"])
        if data["winner"]:
            candidate, panel, forecasts = unpacked(data["winner"])
            self._rest_on(Candidate.from_data(candidate), Panel.from_data(panel), forecasts)
        if data["tracker"]:
            self.tracker = Tracker.from_data(unpacked(data["tracker"]), self.schema, self.template, self.correction)


def _history(data: "DecisionDataModule") -> "PeriodHistory":
    """Only a `TableDataModule` gives a schema with a layout."""
    return data.history  # type: ignore[attr-defined]
