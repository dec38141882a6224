"""The forecaster of a task with time: the mean of one or more learners, on the features that we make."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from datamodules.series.layout import Layout
from datamodules.series.panel import Panel
from odece.forecasting import estimators
from odece.forecasting.series_features import Design, Encoding
from odece.forecasting.series_learners import Learner, Sample, fit_learner, predict
from surefoot_base.errors import InputError

FOLDS = 4


@dataclass(frozen=True)
class Candidate:
    """A kind of forecaster, before it is fitted."""

    learners: tuple[Learner, ...]
    root: bool = False

    def __str__(self) -> str:
        names = " and ".join(learner.name.rpartition(".")[2] for learner in self.learners)
        return ("the mean of " if len(self.learners) > 1 else "") + names + (", on square roots" if self.root else "")

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Candidate":
        return cls(tuple(Learner(**learner) for learner in data["learners"]), data["root"])


class Features:
    """Some periods of a panel, as learners take them."""

    def __init__(self, layout: Layout, encoding: Encoding, panel: Panel, first: int, last: int) -> None:
        self.layout, self.encoding = layout, encoding
        self.design: Design = encoding.design(layout, panel, first, last)
        self._groups = encoding.rows_of(panel)
        # By period, and within one by group, so that the first axis runs through time.
        self.present = np.nonzero(panel.between(first, last).present.T)[::-1]
        design, count = self.design, len(encoding.groups)
        groups = self._groups[self.present[0]]
        self.sample = Sample(design.features[self.present], design.target[self.present], groups, count, layout.steps)
        self.complete = ~np.isnan(self.sample.target).any((1, 2))
        """Which instances of the sample have all their outcomes."""

    def as_unknowns(self, forecast: np.ndarray) -> np.ndarray:
        """(G, P, U) from a forecast (N, C, K) of the sample's targets. NaN where there is no instance."""
        whole = np.full(self.design.target.shape, np.nan)
        whole[self.present] = forecast
        return self.layout.pick(self.encoding.outcomes(self.design, whole), self.layout.unknown)

    def context(self) -> tuple[np.ndarray, np.ndarray]:
        """Each unknown's features (G, P, U, F), and the deviation (G, U) of its series."""
        layout, unit = self.layout, self.design.unit[:, 0]
        features = np.moveaxis(layout.pick(np.moveaxis(self.design.features, 4, 0), layout.unknown), 0, 3)
        if self.encoding.root:
            centres = self.encoding.centre[self._groups][..., layout.first_unknown :]
            unit = unit * (2 * np.abs(centres) + unit)
        return features, layout.pick(unit, layout.unknown)

    def cross_fitted(self, learner: Learner, template: Any) -> np.ndarray:
        """(N, C, K) forecasts of each stretch of time, by a learner that was fitted to the other stretches."""
        forecast, periods = np.empty(self.sample.target.shape), self.present[1]
        ends = np.quantile(np.unique(periods[self.complete]), np.arange(1, FOLDS) / FOLDS)
        folds = np.searchsorted(ends, periods)
        for held in (folds == fold for fold in np.unique(folds)):
            state = fit_learner(learner, self.sample.take(self.complete & ~held), template)
            forecast[held] = predict(learner, state, self.sample.take(held))
        return forecast


def feature_width(layout: Layout) -> int:
    """How many features each unknown gets."""
    shape = layout.steps * len(layout.levels), layout.first_unknown + len(layout.unknown_columns)
    blank = Encoding(False, False, False, [], np.zeros((2, shape[1])), np.zeros((1, *shape)), np.ones((1, *shape)))
    return blank.design(layout, Panel.blank([()], 0, 0, shape), 0, 0).features.shape[-1]


def training_features(layout: Layout, panel: Panel, last: int, root: bool) -> Features:
    """The features of all periods up to `last`, encoded by what those periods alone show."""
    known = panel.between(panel.first, last)
    features = Features(layout, Encoding.fit(layout, known, root), known, known.first, last)
    if len(np.unique(features.present[1][features.complete])) < 2 * FOLDS:
        raise InputError("Too few periods have all their outcomes, and none of them wild, to fit a forecaster.")
    return features


@dataclass
class SeriesForecaster:
    candidate: Candidate
    encoding: Encoding
    states: list[dict[str, Any]]

    @classmethod
    def fit(cls, candidate: Candidate, layout: Layout, panel: Panel, last: int, template: Any) -> "SeriesForecaster":
        """On the periods up to `last`."""
        features = training_features(layout, panel, last, candidate.root)
        sample = features.sample.take(features.complete)
        return cls(candidate, features.encoding, [fit_learner(each, sample, template) for each in candidate.learners])

    def forecast(self, features: Features) -> np.ndarray:
        """(G, P, U)"""
        pairs = zip(self.candidate.learners, self.states, strict=True)
        return features.as_unknowns(np.mean([predict(learner, state, features.sample) for learner, state in pairs], 0))

    def to_data(self) -> dict[str, Any]:
        states = [{"stored": estimators.to_bytes(state)} if "estimators" in state else state for state in self.states]
        return {"candidate": asdict(self.candidate), "encoding": vars(self.encoding), "states": states}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "SeriesForecaster":
        states = [estimators.from_bytes(state["stored"]) if "stored" in state else state for state in data["states"]]
        return cls(Candidate.from_data(data["candidate"]), Encoding(**data["encoding"]), states)
