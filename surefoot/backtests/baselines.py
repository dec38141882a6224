"""The simple policies that a back-test decides the same instances with."""

from collections.abc import Iterator

import numpy as np
import torch

from datamodules.instances import Instances
from odece.decisions.margin import Cautious
from odece.decisions.planner import Outlook
from odece.decisions.row_prices import RowPrices
from odece.forecasting.predictors import Forecast
from odece.forecasting.series import Candidate, Features, SeriesForecaster, training_features
from odece.forecasting.series_learners import POOLED
from odece.policies.judge import Judge, latest_instances
from odece.policies.recent_errors import MEMORY
from odece.policies.tracker import Decided, Tracker
from solvers.problems.two_stage import TwoStageProblem

TITLES = {
    "point_forecast": "Our forecast, taken as sure",
    "ridge_fitted_once": "Ridge and its margin, fitted once",
    "quantile": "Our forecast at each row's critical quantile",
}


def baseline_plans(tracker: Tracker, decided: Decided, last_known: int) -> Iterator[tuple[str, np.ndarray]]:
    """Each baseline's name and its decisions (B, N). `last_known` is the last period known at the start."""
    known, forecast = torch.from_numpy(decided.known), torch.from_numpy(decided.forecast)
    ridge = _ridge_fitted_once(tracker, decided, last_known)
    no_margin = Cautious(forecast, torch.zeros_like(ridge.deviation))
    for name, outlook in (
        ("point_forecast", Outlook(known, forecast, no_margin, ridge.deviation)),
        ("ridge_fitted_once", ridge),
    ):
        yield name, tracker.planner.with_fallback(outlook._replace(sign=tracker.signs()))[0].x
    if isinstance(tracker.problem, TwoStageProblem) and len(tracker.problem.priced.row):
        yield "quantile", _at_critical_quantiles(tracker, tracker.problem, decided)


def _ridge_fitted_once(tracker: Tracker, decided: Decided, last_known: int) -> Outlook:
    """Pooled ridge on our features, with the margin that met the risk before the start. Neither is ever changed."""
    layout, panel = tracker.layout, tracker.panel
    before = training_features(layout, panel, last_known, root=False)
    instances: Instances = latest_instances(tracker.schema, panel.between(panel.first, last_known))
    judge = Judge(tracker.schema, instances, tracker.risk, tracker.planner.solver)
    if tracker.problem.rows:
        held_out = before.as_unknowns(before.cross_fitted(POOLED, None))[tuple(instances.features.T)]
        judge.losses(Forecast(torch.from_numpy(held_out), None))
    forecaster = SeriesForecaster.fit(Candidate((POOLED,)), layout, panel, last_known, None)
    first, last = int(decided.period.min()), int(decided.period.max())
    mean = forecaster.forecast(Features(layout, forecaster.encoding, panel, first, last))
    forecast = Forecast(torch.from_numpy(mean[decided.group, decided.period - first]), None)
    return judge.rule.outlook(forecast, torch.from_numpy(decided.known), judge.margin)._replace(errors=None)


def _at_critical_quantiles(tracker: Tracker, problem: TwoStageProblem, decided: Decided) -> np.ndarray:
    """The newsvendor's rule, row by row: plan for the quantile at which one more unit just pays for itself.

    That is (shortfall's price - a unit's cost) / (shortfall's price + surplus's price). Hard rows keep our margin.
    """
    whole, settings, count = problem.whole, tracker.planner.solver.settings, len(decided.x)
    uncertain = np.isin(problem.priced.row, whole.uncertain.numpy())
    rows, slacks, reliefs = (part[uncertain] for part in problem.priced)
    places = np.searchsorted(whole.uncertain.numpy(), rows)
    known, forecast, nothing = (
        *map(torch.from_numpy, (decided.known, decided.forecast)),
        torch.zeros(decided.x.shape).double(),
    )
    tightening = problem.for_whole(decided.tightening, count)
    unit_costs = RowPrices(whole).at(decided.known, decided.forecast, tightening, settings)[:, places]
    costs = [whole.cost(nothing.index_fill(1, torch.tensor([slack]), 1), known, forecast) for slack in slacks]
    prices = (torch.stack(costs, 1) - whole.cost(nothing, known, forecast)[:, None]).numpy() / reliefs
    # The two sides of one row differ only in the end of their names, and move together.
    names = np.array([whole.all_rows[row].removesuffix(" (at most)").removesuffix(" (at least)") for row in rows])
    other_side = (names[:, None] == names) & ~np.eye(len(names), dtype=bool)
    ratios = (prices - unit_costs + unit_costs @ other_side) / (prices + prices @ other_side).clip(min=1e-300)

    errors = tracker.layout.unknown_of(tracker.panel) - tracker.forecasts
    for number, (group, period) in enumerate(zip(decided.group, decided.period, strict=True)):
        past = errors[group, : period - tracker.layout.timing.lead - tracker.panel.first + 1]
        past = torch.from_numpy(past[~np.isnan(past).any(1)][-MEMORY:])
        if len(past):
            shifted = torch.cat([forecast[number, None], forecast[number] + past])
            sides = whole.g(nothing[:1].expand(len(shifted), -1), known[number].expand(len(shifted), -1), shifted)
            changes = (sides[1:] - sides[0]).numpy()[:, places].T
            tightening[number, places] = list(map(np.quantile, changes, ratios[number].clip(0, 1)))
    x = whole.solve(decided.known, decided.forecast, tightening, settings).x
    # Where our own plan had to fall back, so does this one.
    return np.where(np.isnan(x), decided.x, x)
