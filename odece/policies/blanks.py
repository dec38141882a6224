"""Inputs that a row to decide lacks. They are forecast from its other inputs, by what the kept samples show."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from datamodules.instances import Batch
from odece.decisions.planner import Outlook
from odece.forecasting.predictors import Forecast
from odece.forecasting.threads import one_thread
from odece.risk.certified import DEFAULT_RISK, Certified
from odece.risk.samples import Sample
from solvers.problems import Problem

_KNOWN_SHARE = 0.2
"""The share of the risk that goes to blank known parameters. The margin gets the rest."""


def outlook_with_blanks(
    inputs: np.ndarray, forecaster: Callable[[Tensor], Forecast], safety: Certified, risk: float | None
) -> Outlook:
    """For rows of features and known parameters that all have NaN in the same columns.

    The same features are taken from the kept samples and forecast in the same way, so their errors give the margin.
    """
    blank = np.isnan(inputs[0])
    samples = safety.samples
    width = samples["train"].batch.features.shape[1]
    past = np.vstack([np.hstack([batch.features, batch.known]) for _, batch in samples.values()])
    past_filled, filled = _forecast_blanks(past, inputs, blank)

    solved = samples["train"].thinned(100).batch
    sides = {
        j: _strict_side(safety.rule.problem, solved, j - width) for j in np.flatnonzero(blank).tolist() if j >= width
    }
    strict = [column for column, side in sides.items() if side]
    risk = risk or safety.risk
    for column in strict:
        truth, side = past[:, column], sides[column]
        level = 1 - _KNOWN_SHARE * (risk or DEFAULT_RISK) / len(strict)
        shift = side * np.quantile(side * (truth - past_filled[:, column]), level, method="higher")
        filled[:, column] = (filled[:, column] + shift).clip(truth.min(), truth.max())
    if strict and risk:
        risk *= 1 - _KNOWN_SHARE

    blanked = None
    if blank[:width].any():
        parts = torch.tensor(past_filled[:, :width]).float().split([sample.size for sample in samples.values()])
        blanked = {
            split: Sample(forecaster(features), samples[split].batch)
            for split, features in zip(samples, parts, strict=True)
        }
    forecast = forecaster(torch.tensor(filled[:, :width]).float())
    return safety.rule_for(risk, blanked).outlook(forecast, torch.tensor(filled[:, width:]))


@one_thread()
def _forecast_blanks(past: np.ndarray, new: np.ndarray, blank: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both tables of inputs, with forecasts in the `blank` columns. No past row's forecast has seen its own value."""
    from sklearn.ensemble import ExtraTreesRegressor

    # The column of zeros is for rows that lack every input.
    past_given, new_given = (np.pad(rows[:, ~blank], ((0, 0), (0, 1))) for rows in (past, new))
    mean, scale = past[:, blank].mean(0), past[:, blank].std(0).clip(min=1e-300)
    truth = (past[:, blank] - mean) / scale
    forest = ExtraTreesRegressor(40, min_samples_leaf=3, bootstrap=True, oob_score=True, random_state=0)
    forest.fit(past_given, truth if blank.sum() > 1 else truth[:, 0])
    unseen = forest.oob_prediction_.reshape(truth.shape)
    # Where the other inputs say nothing, the trees give only noise, and this weight falls to zero.
    weight = ((unseen * truth).sum(0) / (unseen**2).sum(0).clip(min=1e-12)).clip(0, 1)
    past, new = past.copy(), new.copy()
    past[:, blank] = mean + scale * weight * unseen
    new[:, blank] = mean + scale * weight * forest.predict(new_given).reshape(len(new), -1)
    return past, new


def _strict_side(problem: Problem, solved: Batch, column: int) -> int:
    """1 if raising a known parameter can break a plan, -1 if lowering it can, and 0 if neither or both can."""

    def breaks(direction: int) -> bool:
        known = solved.known.clone()
        known[:, column] += direction * 10 * (1 + known[:, column].abs().max())
        return bool((holds(solved.known) & ~holds(known)).any())

    def holds(known: Tensor) -> Tensor:
        uncertain = problem.violated(solved.solution, known, solved.unknown)
        return problem.meets_known_rows(solved.solution, known) & ~uncertain.any(1)

    return breaks(1) - breaks(-1)
