"""Our forecaster for a task with time: the mean of one or more learners, on the features that we make."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from torch import nn

from datamodules.series.history import History
from datamodules.series.panel import Panel
from odece.forecasting.estimators import checked
from odece.forecasting.methods import Question
from odece.forecasting.series_features import Design, Encoding
from odece.forecasting.series_learners import Learner, Sample, fit_learner, predict, state_from_data, state_to_data
from odece.forecasting.templates import template_from_data, template_to_data
from surefoot_base.classes import import_class

FOLDS = 4
_CHECKED = 200
"""Errors at another distance are measured on this many periods."""


@dataclass(frozen=True)
class Candidate:
    """A `Method` of ours. It has learners of its own for each distance ahead."""

    learners: tuple[Learner, ...]
    root: bool = False
    extras: bool = True
    """See `Encoding`, for both."""
    template: Any = field(default=None, compare=False)
    """A scikit-learn regressor that was given as an object."""

    def __str__(self) -> str:
        names = " and ".join(learner.name.rpartition(".")[2] for learner in self.learners)
        return ("the mean of " if len(self.learners) > 1 else "") + names + (", on square roots" if self.root else "")

    def fit(self, history: History, learned: dict[str, Any] | None = None) -> "FittedCandidate":
        if learned is None:
            return FittedCandidate(
                self, history, Encoding.fit(history.layout, history.believed, self.root, self.extras), {}
            )
        # A regressor that its library no longer reads as it was stored is fitted again.
        states: dict[int, Any] = {
            distance: list(map(state_from_data, own)) for distance, own in learned["states"].items()
        }
        return FittedCandidate(
            self, history, Encoding(**learned["encoding"]), {at: own for at, own in states.items() if all(own)}
        )

    def held_out(self, history: History, horizon: int) -> np.ndarray:
        """Each quarter of the history is forecast by learners that were fitted to the other three."""
        fitted, layout, periods = self.fit(history), history.layout, history.rows.present.shape[1]
        forecasts = np.full((len(history.rows.groups), periods, horizon, len(layout.unknown)), np.nan)
        states: dict[int, dict[tuple[Learner, int], Any]] = {}
        for ahead in range(min(horizon, periods)):
            lessons = fitted.lessons(layout.timing.lead + ahead)
            own = states.setdefault(fitted.taught_at(layout.timing.lead + ahead), {})
            mean = np.mean([lessons.cross_fitted(each, self.template, states=own) for each in self.learners], 0)
            forecasts[:, : periods - ahead, ahead] = lessons.as_unknowns(mean)[:, ahead:]
        return forecasts

    def to_data(self) -> dict[str, Any]:
        template = None if self.template is None else template_to_data(self.template)
        return asdict(replace(self, template=None)) | {"template": template}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Candidate":
        template = None if data["template"] is None else checked(template_from_data(data["template"]))
        learners = tuple(Learner(**learner) for learner in data["learners"])
        for learner in learners:
            if learner.kind == "network" and "." in learner.name:
                import_class(learner.name, nn.Module)
        return cls(learners, data["root"], data["extras"], template)


class Lessons:
    """Some instances of a design, as learners take them: by period, and within one by group."""

    def __init__(self, history: History, encoding: Encoding, design: Design, wanted: np.ndarray) -> None:
        self.layout, self.encoding, self.design = history.layout, encoding, design._replace(features=np.empty(0))
        self.places = np.nonzero(wanted.T)[::-1]
        groups, count = encoding.rows_of(len(wanted))[self.places[0]], len(encoding.centre) - 1
        features, target, unit = (part[self.places] for part in (design.features, design.target, design.unit))
        # Among many series, an error costs more in a larger one.
        weight = unit if encoding.wide else np.ones_like(unit)
        self.sample = Sample(features, target, weight, groups, count, self.layout.steps)

    def as_unknowns(self, forecast: np.ndarray) -> np.ndarray:
        """(G, N, U) from a forecast of the sample's targets. NaN where there is no instance."""
        whole = np.full(self.design.target.shape, np.nan)
        whole[self.places] = forecast
        return self.layout.pick(self.encoding.outcomes(self.design, whole), self.layout.unknown)

    def cross_fitted(
        self,
        learner: Learner,
        template: Any,
        folds: Iterable[int] = range(FOLDS),
        states: dict[tuple[Learner, int], Any] | None = None,
    ) -> np.ndarray:
        """Forecasts of each of some stretches of time, by a learner that was fitted to the others. Elsewhere NaN.

        Fits are taken from `states` if it has them, and else are kept there.
        """
        states = {} if states is None else states
        forecast, periods = np.full(self.sample.target.shape, np.nan), self.places[1]
        scored = np.unique(periods[~np.isnan(self.sample.target).all((1, 2))])
        ends = np.quantile(scored if len(scored) else periods, np.arange(1, FOLDS) / FOLDS)
        for fold in folds:
            if (held := np.searchsorted(ends, periods) == fold).any():
                if (learner, fold) not in states:
                    states[learner, fold] = fit_learner(learner, self.sample.take(~held), template)
                forecast[held] = predict(learner, states[learner, fold], self.sample.take(held))
        return forecast


@dataclass
class FittedCandidate:
    candidate: Candidate
    history: History
    encoding: Encoding
    states: dict[int, list[dict[str, Any]]]
    """By distance. Each is fitted when it is first needed."""

    def lessons(self, distance: int, latest: int | None = None) -> Lessons:
        """All instances of the history, or those of its `latest` periods, as they looked that many periods before."""
        panel = self.history.believed
        kept = np.s_[-(latest or 0) :]
        targets = np.arange(panel.first, panel.last + 1)[kept]
        design = self.encoding.design(self.history.layout, panel, targets, targets - distance, panel.values[:, kept])
        return Lessons(self.history, self.encoding, design, panel.present[:, kept])

    def forecast(self, question: Question) -> tuple[np.ndarray, None]:
        history, period, origin, asked, wanted = question
        past, targets = history.believed, period + np.arange(asked.shape[1])
        if history.layout.timing.measured:
            first = max(origin - self.encoding.reach(history.layout), min(past.first, origin))
            values = np.concatenate([past.at(np.arange(first, period)), asked[:, :1]], 1)
            past = Panel(past.groups, first, values, np.ones(values.shape[:2], bool))
        design = self.encoding.design(history.layout, past, targets, np.full(len(targets), origin), asked)
        lessons = Lessons(history, self.encoding, design, np.repeat(wanted[:, None], len(targets), 1))
        parts = np.arange(len(lessons.places[0])).reshape(len(targets), -1)
        pieces = [
            self.predicted(lessons.sample.take(part), target - origin)
            for part, target in zip(parts, targets.tolist(), strict=True)
        ]
        return lessons.as_unknowns(np.concatenate(pieces)), None

    def errors(self, distance: int) -> np.ndarray:
        lessons = self.lessons(distance, min(_CHECKED, self.history.rows.present.shape[1] // 2))
        forecasts = lessons.as_unknowns(self.predicted(lessons.sample, distance))
        return self.history.outcomes[:, -forecasts.shape[1] :] - forecasts

    def taught_at(self, distance: int) -> int:
        """The distance whose learners serve this one. Far ones share, since the latest outcomes say little there."""
        lead = self.history.layout.timing.lead
        ahead = min(distance - lead, max(self.history.rows.present.shape[1] // 3, 1))
        return lead + (ahead if ahead <= 2 else 2 ** int(np.log2(ahead)))

    def _states(self, distance: int) -> list[dict[str, Any]]:
        if (distance := self.taught_at(distance)) not in self.states:
            sample, template = self.lessons(distance).sample, self.candidate.template
            self.states[distance] = [fit_learner(learner, sample, template) for learner in self.candidate.learners]
        return self.states[distance]

    def predicted(self, sample: Sample, distance: int) -> np.ndarray:
        pairs = zip(self.candidate.learners, self._states(distance), strict=True)
        return np.mean([predict(learner, state, sample) for learner, state in pairs], 0)

    def to_data(self, horizon: int) -> dict[str, Any]:
        lead = self.history.layout.timing.lead
        distances = sorted({self.taught_at(distance) for distance in range(lead, lead + horizon)})
        states = {distance: list(map(state_to_data, self._states(distance))) for distance in distances}
        return {"encoding": vars(self.encoding), "states": states}
