"""Chooses the forecaster of a task with time. Simple candidates come first, and keep their place in a tie."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from datamodules.series.layout import Layout
from datamodules.series.panel import Panel
from odece.forecasting.estimators import is_estimator
from odece.forecasting.predictors import Forecast
from odece.forecasting.series import Candidate, Features, training_features
from odece.forecasting.series_learners import ALL_POOLED, NETWORK, POOLED, SEPARATE, SHAPED, TREES, Learner
from odece.forecasting.spreads import SpreadLine
from odece.policies.judge import Judge, doubted_change

_TIE = 0.5
"""A gain of fewer standard errors than this is a tie."""


class Entry(NamedTuple):
    candidate: Candidate
    forecasts: np.ndarray
    """(G, P, U) out of sample, for the whole history"""
    losses: np.ndarray


def run_contest(
    layout: Layout, panel: Panel, judge: Judge, name: str, arguments: dict[str, Any], template: Any
) -> Entry:
    """The winner among all our candidates if `name` is `auto`, and else among the forms of that predictor.

    The judge's instances have their group and period as their features.
    """
    outcomes, (group, period) = layout.unknown_of(panel), judge.batch.features.long().numpy().T
    features: dict[bool, Features] = {}
    cross_fitted: dict[tuple[Learner, bool], np.ndarray] = {}
    best: list[Entry] = []

    def enter(candidate: Candidate) -> Entry:
        root = candidate.root
        if root not in features:
            features[root] = training_features(layout, panel, panel.last, root)
        for learner in candidate.learners:
            if (learner, root) not in cross_fitted:
                cross_fitted[learner, root] = features[root].cross_fitted(learner, template)
        forecasts = features[root].as_unknowns(np.mean([cross_fitted[each, root] for each in candidate.learners], 0))
        parts = (torch.from_numpy(part[group, period]) for part in (forecasts, spreads_of(layout, forecasts, outcomes)))
        return Entry(candidate, forecasts, judge.losses(Forecast(*parts)))

    candidates = _candidates(layout, name, arguments, template, lambda: best[0].candidate)
    for candidate in tqdm(candidates, desc="Comparing forecasters", unit=" tried", leave=False, delay=3):
        entry = enter(candidate)
        if not best or doubted_change(entry.losses, best[0].losses, _TIE) < 0:
            best[:] = [entry]
    return best[0]


def _candidates(
    layout: Layout, name: str, arguments: dict[str, Any], template: Any, leader: Callable[[], Candidate]
) -> Iterator[Candidate]:
    """Each is judged before the next is made, so later ones build on the `leader`."""
    if name in ("auto", "linear"):
        ridges = [POOLED, *[SHAPED] * (layout.steps > 1), *[ALL_POOLED] * (len(layout.unknown_columns) > 1), SEPARATE]
        yield from (Candidate((ridge,)) for ridge in ridges)
    elif template is not None or is_estimator(name):
        yield Candidate((Learner("estimator", name, arguments),))
    else:
        yield Candidate((Learner("network", name, NETWORK.arguments | arguments if name == "mlp" else arguments),))
    yield Candidate(leader().learners, root=True)
    if name == "auto":
        ridge = leader()
        for other in (TREES, NETWORK):
            yield Candidate((*ridge.learners, other), ridge.root)
            yield Candidate((other,), ridge.root)


def spreads_of(layout: Layout, forecasts: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """(G, P, U) the likely size of each forecast's error, from all the errors of its group, or else of all groups."""
    kinds, scored = np.array([each.column for each in layout.unknown]), ~np.isnan(forecasts + outcomes).any(2)
    common = SpreadLine.fit(forecasts[scored], outcomes[scored], kinds)
    return np.stack(
        [
            (SpreadLine.fit(own[rows], truth[rows], kinds) if rows.sum() >= 10 else common)(own)
            for own, truth, rows in zip(forecasts, outcomes, scored, strict=True)
        ]
    )
