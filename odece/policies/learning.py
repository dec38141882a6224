"""Fits the policy of a task with time: it chooses a forecaster, learns its errors, and tunes the dials."""

from dataclasses import replace
from typing import Any

import numpy as np
from torch import nn

from datamodules.instances import Schema
from datamodules.series.history import History
from odece.decisions.counts import unit_of
from odece.decisions.period_planner import PeriodPlanner, horizon_of
from odece.forecasting import estimators
from odece.forecasting.forecaster import Forecaster, UsersMethod
from odece.forecasting.methods import Method
from odece.forecasting.predictors import arguments_of
from odece.forecasting.series import Candidate
from odece.forecasting.series_learners import POOLED
from odece.forecasting.threads import one_thread
from odece.policies.contest import run_contest
from odece.policies.horizon_choice import looking_far_enough
from odece.policies.past_forecasts import PastForecasts
from odece.policies.record import Record
from odece.policies.tracker import Tracker, estimate_censored
from odece.policies.tuning import LEAST_PRICED_MARGIN, Tuner
from odece.risk.tradeoff import LEAST_MARGIN
from solvers.solutions import Settings
from surefoot_base.classes import import_class, path_of

_CENSORING_ROUNDS = 4


@one_thread()
def fit_tracker(
    schema: Schema, history: History, risk: float, forecaster: Any, arguments: dict[str, Any], settings: Settings
) -> Tracker:
    """`forecaster` is a name, an import path or an object, and `arguments` are those of its class."""
    layout, rows = history.layout, history.rows
    by_column = [unit_of(each) for each in np.moveaxis(history.believed.values[..., layout.first_unknown :], 3, 0)]
    units = np.array(by_column)[[each.column for each in layout.unknown]]
    if rows.censored is not None and rows.values[..., layout.first_unknown :][rows.censored].any():
        history = _with_estimates(history, units)
    planner = PeriodPlanner(schema.problem, layout, schema.measure == "rows", units, settings, horizon_of(layout))
    planner = looking_far_enough(planner, history)
    trial = planner.for_trials()

    method: Method
    if isinstance(forecaster := _made(forecaster, arguments), Forecaster):
        method, held_out = UsersMethod(forecaster), None
        if not planner.needs_paths and not planner.problem.rows:
            held_out = np.full((*rows.present.shape, 1, len(units)), np.nan)
    else:
        method, held_out = run_contest(trial, history, risk, *_entrant(forecaster, arguments))
    forecasts = PastForecasts(rows.first, method.held_out(history, planner.horizon) if held_out is None else held_out)
    forecasts.table[:, :, 0, layout.measured] = history.outcomes[..., layout.measured]
    # Errors are those of forecasts that had all that they usually have.
    blank = np.isnan(history.believed.values[..., : layout.feature_count]).mean(2).max(2, initial=0) > 0.5
    if (blank & rows.present).sum() < rows.present.sum() / 2:
        forecasts.table[blank] = np.nan

    tuning = Tuner(trial, history, forecasts, risk).tune()
    least = LEAST_PRICED_MARGIN if planner.program and not planner.problem.rows else LEAST_MARGIN
    first_fit = rows.first + int(np.flatnonzero(~np.isnan(layout.unknown_of(rows)).all((0, 2)))[-1])
    tracker = Tracker(
        schema, units, method, history, forecasts, first_fit, tuning, Record(risk, tuning.dials.margin, least), settings
    )
    tracker.planner = planner
    tracker.refit_if_due()
    return tracker


def _made(forecaster: Any, arguments: dict[str, Any]) -> Any:
    """A `Forecaster`, if a name or an import path stands for one. Anything else is left as it is."""
    if not isinstance(forecaster, str):
        return forecaster
    name, _, source = forecaster.partition(":")
    if name == "chronos":
        return import_class("odece.forecasting.chronos.Chronos", Forecaster)(*filter(None, [source]), **arguments)
    if "." in forecaster and issubclass(kind := import_class(forecaster, object), Forecaster):
        return kind(**arguments)
    return forecaster


def _entrant(forecaster: Any, arguments: dict[str, Any]) -> tuple[str, dict[str, Any], Any]:
    """The name and arguments by which a forecaster is made again, and the object itself if it is a regressor."""
    if isinstance(forecaster, str):
        return forecaster, arguments, None
    if isinstance(forecaster, nn.Module):
        return path_of(type(forecaster)), arguments or arguments_of(forecaster) or {}, None
    return path_of(type(forecaster)), arguments, estimators.checked(forecaster)


def _with_estimates(history: History, units: np.ndarray) -> History:
    """Forecasts and estimates of the censored outcomes each need the other, so they are made in turn."""
    periods = np.arange(history.rows.first, history.rows.last + 1)
    # At first each bound stands for its outcome.
    guess = replace(history, rows=replace(history.rows, censored=None))
    for _ in range(_CENSORING_ROUNDS):
        forecasts = PastForecasts(periods[0], Candidate((POOLED,), root=True).held_out(guess, 1))
        estimates = estimate_censored(history, units, forecasts, periods)
        guess = history = replace(history, estimates=dict(zip(periods.tolist(), estimates.swapaxes(0, 1), strict=True)))
    return history
