"""The simple policies that a back-test decides the same instances with. Each carries its own state."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch

from datamodules.series.panel import filled
from odece.decisions.prospects import Prospect
from odece.decisions.row_prices import RowPrices
from odece.forecasting.series import Candidate
from odece.forecasting.series_learners import POOLED
from odece.policies.contest import Judge
from odece.policies.hindsight import replayed
from odece.policies.simulation import Played, settle
from odece.policies.tracker import Tracker
from solvers.problems.two_stage import TwoStageProblem
from surefoot.backtests.quantiles import LEVELS, Quantiles

TITLES = {
    "point_forecast": "Our forecast, taken as sure",
    "ridge_fitted_once": "Ridge and its margin, fitted once",
    "quantile": "Our forecast at each row's critical quantile",
}


def baselines(tracker: Tracker, ours: Played, state: np.ndarray, quantiles: Quantiles) -> Iterator[tuple[str, Played]]:
    """Each baseline's name, and how it fared from the same first `state`."""
    planner, turn = tracker.planner, ours.turn
    sure = Prospect.sure(turn.prospect.known, turn.prospect.mean, len(planner.problem.rows))
    first_margin = tracker.tuning.dials.margin
    yield "point_forecast", replayed(planner, turn, sure, first_margin, state)
    yield "ridge_fitted_once", replayed(planner, turn, *_ridge_fitted_once(tracker, ours, sure), state)
    if quantiles.of_rows:
        assert isinstance(planner.problem, TwoStageProblem)
        x = _at_critical_quantiles(tracker, planner.problem, ours, np.concatenate(quantiles.of_rows))
        yield "quantile", settle(planner, turn, ours.state, ours.plan._replace(x=x))


def _ridge_fitted_once(tracker: Tracker, ours: Played, sure: Prospect) -> tuple[Prospect, float]:
    """Pooled ridge on our features, with the margin that met the risk before the start. Neither is ever changed."""
    planner, turn, lead = tracker.planner, ours.turn, tracker.layout.timing.lead
    before, last, ridge = tracker.history.until(tracker.first_fit), tracker.history.rows.last, Candidate((POOLED,))
    fitted, mean = ridge.fit(before), sure.mean.copy()
    later = replace(fitted, history=tracker.known(last))
    for ahead in range(planner.horizon):
        lessons = later.lessons(lead + ahead, last - tracker.first_fit)
        forecasts = lessons.as_unknowns(fitted.predicted(lessons.sample, lead + ahead))
        mean[:, ahead] = forecasts[turn.group, (turn.period + ahead).clip(max=last) - tracker.first_fit - 1]
    measured = tracker.layout.measured
    mean[:, 0, measured] = sure.mean[:, 0, measured]
    prospect = sure._replace(mean=filled(mean, sure.mean))
    if not planner.problem.rows or planner.program is not None:
        return prospect._replace(spread=turn.prospect.spread), tracker.tuning.dials.margin
    margin, spreads = Judge(planner.for_trials(), before, tracker.record.risk).margin_for(
        ridge.held_out(before, 1)[:, :, 0]
    )
    return prospect._replace(spread=spreads[turn.group]), margin


def _at_critical_quantiles(
    tracker: Tracker, problem: TwoStageProblem, ours: Played, quantiles: np.ndarray
) -> np.ndarray:
    """The newsvendor's rule, row by row: plan for the quantile at which one more unit just pays for itself.

    That is (shortfall's price - a unit's cost) / (shortfall's price + surplus's price). Hard rows keep our margin.
    """
    whole, settings, prospect = problem.whole, tracker.planner.settings, ours.turn.prospect
    uncertain = np.isin(problem.priced.row, whole.uncertain.numpy())
    rows, slacks, reliefs = (part[uncertain] for part in problem.priced)
    places = np.searchsorted(whole.uncertain.numpy(), rows)
    known, forecast = prospect.known[:, 0], prospect.mean[:, 0]
    tightening = problem.for_whole(ours.plan.tightening, len(known))
    unit_costs = filled(RowPrices(whole).at(known, forecast, tightening, settings)[:, places])
    terms = whole.terms.within(torch.tensor([len(whole.all_rows)]))
    costs = np.zeros((len(known), len(whole.variables) + 1))
    np.add.at(costs.T, terms.column.numpy(), terms.entries(torch.tensor(known), torch.tensor(forecast)).numpy().T)
    prices = costs[:, slacks] / reliefs
    # The two sides of one row differ only in the end of their names, and move together.
    names = np.array([whole.all_rows[row].removesuffix(" (at most)").removesuffix(" (at least)") for row in rows])
    other_side = (names[:, None] == names) & ~np.eye(len(names), dtype=bool)
    ratios = (prices - unit_costs + unit_costs @ other_side) / (prices + prices @ other_side).clip(min=1e-300)
    nearest = np.abs(ratios[..., None] - LEVELS).argmin(2, keepdims=True)
    tightening[:, places] = np.take_along_axis(quantiles[:, uncertain], nearest, 2)[..., 0]
    x = whole.solve(known, forecast, tightening, settings).x
    # Where our own plan had to fall back, so does this one.
    return filled(x, ours.plan.x)
