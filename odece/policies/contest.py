"""Chooses the forecaster of a task with time. Simple candidates come first, and keep their place in a tie."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from tqdm import tqdm

from datamodules.series.history import History
from datamodules.series.panel import filled, mean_of
from odece.decisions.period_planner import PeriodPlanner
from odece.decisions.prospects import Dials, Expected
from odece.forecasting.estimators import is_estimator
from odece.forecasting.series import FOLDS, Candidate, Lessons
from odece.forecasting.series_learners import ALL_POOLED, NETWORK, POOLED, SEPARATE, SHAPED, TREES, Learner
from odece.policies.past_forecasts import PastForecasts
from odece.policies.simulation import Played, Turn, is_scored, simulate
from odece.policies.tuning import meeting_margin, needed_margins, normal_margin, past_known, trial_size

_TIE = 0.5
"""A gain of fewer standard errors than this is a tie."""
_LEAD, _SLOW_LEAD = 0.005, 0.015
"""The share of the squared errors that a candidate must save. Trees and networks take far longer, so they must save
more, and twice that if the history has `_MANY_OUTCOMES`."""
_WORST_BREACH = 5
"""In spreads. Larger ones are the data's faults more than the forecast's."""
_ERRORS, _VALUES = 100, 3_000_000
"""Candidates are judged with the errors of this many periods, on so few instances that those make this many numbers."""
_MANY_OUTCOMES = 10_000
_LONGEST_FOR_TREES = 8
"""Each period of a horizon has learners of its own, so beyond this only ridges compete."""


def run_contest(
    planner: PeriodPlanner, history: History, risk: float, name: str, arguments: dict[str, Any], template: Any
) -> tuple[Candidate, np.ndarray | None]:
    """The best of all our candidates if `name` is `auto`, and else the best form of that forecaster.

    Without a horizon, it also gives the winner's held-out forecasts.
    """
    layout, judge = history.layout, Judge(planner, history, risk)
    distance = layout.timing.lead + planner.horizon // 2
    lessons: dict[bool, Lessons] = {}
    latest: dict[tuple[Learner, bool], np.ndarray] = {}
    whole: dict[tuple[Learner, bool], np.ndarray] = {}

    def forecasts(candidate: Candidate, all_folds: bool) -> np.ndarray:
        if candidate.root not in lessons:
            lessons[candidate.root] = candidate.fit(history).lessons(distance)
        own, keys = lessons[candidate.root], [(learner, candidate.root) for learner in candidate.learners]
        for key in keys:
            if key not in latest:
                latest[key] = own.cross_fitted(key[0], template, [FOLDS - 1])
            if all_folds and key not in whole:
                whole[key] = filled(latest[key], own.cross_fitted(key[0], template, range(FOLDS - 1)))
        return own.as_unknowns(np.mean([(whole if all_folds else latest)[key] for key in keys], 0))

    def error_ratio(candidate: Candidate, all_folds: bool) -> float:
        """To the leader's. A forecast of roots runs low, which scenarios make up for, so it is judged on roots."""
        on_roots = candidate.root and planner.needs_paths and planner.program is None
        own, other = (judge.squared_errors(forecasts(each, all_folds), on_roots).sum() for each in (candidate, leader))
        return own / other if other else np.inf

    candidates = _candidates(planner, history, name, arguments, template, lambda: leader)
    leader = next(candidates)
    least, slow_lead = None, _SLOW_LEAD * (2 if history.outcomes.size >= _MANY_OUTCOMES else 1)
    for candidate in tqdm(candidates, desc="Comparing forecasters", unit=" tried", leave=False, delay=3, disable=None):
        is_slow = name == "auto" and candidate.learners[-1].kind != "ridge"
        # Costs are a noisy guide, so a lead must show in the errors too, but for a ridge that forecasts costs.
        lead = slow_lead if is_slow else None if planner.problem.unknown_costs else _LEAD
        # One that falls short on the latest quarter is not worth the other three.
        if error_ratio(candidate, False) >= (1 - slow_lead / 2 if is_slow else 1.03):
            continue
        if lead is not None and error_ratio(candidate, True) > 1 - lead:
            continue
        least = judge.losses(forecasts(leader, True)) if least is None else least
        losses = judge.losses(forecasts(candidate, True))
        change = losses - least
        if len(change) and change.mean() + _TIE * change.std() / np.sqrt(len(change)) < 0:
            leader, least = candidate, losses
    return leader, forecasts(leader, True)[:, :, None] if planner.horizon == 1 else None


def _candidates(
    planner: PeriodPlanner,
    history: History,
    name: str,
    arguments: dict[str, Any],
    template: Any,
    leader: Callable[[], Candidate],
) -> Iterator[Candidate]:
    """Each is judged before the next is made, so later ones build on the `leader`."""
    layout = planner.layout
    if name in ("auto", "linear") and planner.problem.unknown_costs and layout.steps > 1:
        # The costs of plans are too noisy to choose between these two, and their mean does as well as the better one.
        yield Candidate((SEPARATE, SHAPED))
    elif name in ("auto", "linear"):
        ridges = [POOLED, *[SHAPED] * (layout.steps > 1), *[ALL_POOLED] * (len(layout.unknown_columns) > 1), SEPARATE]
        yield from (Candidate((ridge,)) for ridge in ridges)
    elif template is not None or is_estimator(name):
        yield Candidate((Learner("estimator", name, arguments),), template=template)
    else:
        yield Candidate((Learner("network", name, NETWORK.arguments | arguments if name == "mlp" else arguments),))
    yield Candidate(leader().learners, root=True, template=template)
    if name == "auto" and planner.horizon <= _LONGEST_FOR_TREES:
        ridge = leader()
        # In one long series, trees seldom find a gain where the network found none.
        is_one_long = len(history.rows.groups) * len(layout.levels) == 1 and history.outcomes.size >= _MANY_OUTCOMES
        for other in (NETWORK, TREES):
            if other == NETWORK or leader() != ridge or not is_one_long:
                yield Candidate((*ridge.learners, other), ridge.root)
                yield Candidate((other,), ridge.root)


class Judge:
    """Gives each instance a loss: the cost of its plan at the margin that meets the risk, and a fine for a breach.

    Without the fine, a forecast would win by luck in the few instances that set its margin. The fine for a spread of
    breach is the cost of a spread of margin, divided by the risk: at that price the stated risk is the best one. Its
    units come from the first forecast that is judged. Playing a horizon takes too long to do for each candidate, so
    there the loss is the squared error.
    """

    def __init__(self, planner: PeriodPlanner, history: History, risk: float) -> None:
        self.planner, self.history, self.risk = planner, history, risk
        outcomes = history.outcomes
        self.sizes = np.sqrt(filled(mean_of((outcomes - mean_of(outcomes, 1, True)) ** 2, 1, True)))
        columns = np.array([each.column for each in history.layout.unknown])
        self.units = np.array([self.sizes[..., columns == each].mean() for each in range(columns.max() + 1)])[columns]
        scored = is_scored(outcomes.reshape(-1, outcomes.shape[2])).reshape(outcomes.shape[:2])
        count = min(trial_size(planner), _VALUES // (_ERRORS * outcomes.shape[2]) + 1)
        self.period, self.group = (axis[-count:] for axis in np.nonzero(scored.T))
        periods = history.rows.first + np.flatnonzero(history.rows.present.any(0))
        self.periods = periods[:: -max(min(len(periods), 364) // _ERRORS, 1)][:_ERRORS][::-1]
        self.margin = normal_margin(planner, risk)
        self._first: tuple[np.ndarray, float] | None = None
        """Each row's mean spread, and what a unit of margin costs, for the first forecast."""

    def squared_errors(self, forecasts: np.ndarray, on_roots: bool = False) -> np.ndarray:
        """(P,) the cost of an error grows with its size, so each is divided only once by its series' deviation."""
        if on_roots:
            truth, guess = (np.sign(each) * np.sqrt(np.abs(each)) for each in (self.history.outcomes, forecasts))
            return np.nansum((truth - guess) ** 2 / np.where(self.units > 0, self.units, np.inf), (0, 2))
        weights = 1 / np.where(self.sizes > 0, self.sizes * self.units, np.inf)
        errors = np.minimum(np.abs(self.history.outcomes - forecasts), _WORST_BREACH * self.sizes)
        return np.nansum(errors**2 * weights, (0, 2))

    def losses(self, forecasts: np.ndarray) -> np.ndarray:
        planner = self.planner
        if planner.program is not None or len(self.group) < 10:
            return self.squared_errors(forecasts)
        played, costs = self._play(forecasts, self.margin)
        if not planner.problem.rows:
            return costs
        spread = played.turn.prospect.spread
        if self._first is None:
            self._first = (
                spread.mean(0).clip(min=1e-300),
                max((costs - self._play(forecasts, self.margin - 1)[1]).mean(), 0),
            )
        unit, slope = self._first
        needed = needed_margins(planner, played)
        margin = meeting_margin(planner, needed, self.risk)
        breaches = ((needed - margin).clip(min=0) * spread / unit).clip(max=_WORST_BREACH)
        fines = (breaches.mean(1) if planner.settler.by_rows else breaches.max(1)) / self.risk
        return costs + slope * ((margin - self.margin) * (spread / unit).mean() + fines)

    def margin_for(self, forecasts: np.ndarray) -> tuple[float, np.ndarray]:
        """The margin that meets the risk, and (G, M) each group's mean spreads."""
        played, _ = self._play(forecasts, self.margin)
        spread = played.turn.prospect.spread
        spreads = np.tile(spread.mean(0), (len(forecasts), 1))
        for group in np.unique(self.group):
            spreads[group] = spread[self.group == group].mean(0)
        needed = needed_margins(self.planner, played) * (spread / spreads[self.group].clip(min=1e-300)).clip(min=1e-9)
        return meeting_margin(self.planner, needed, self.risk), spreads

    def _play(self, forecasts: np.ndarray, margin: float) -> tuple[Played, np.ndarray]:
        """An instance with no plan costs as much as the dearest one."""
        planner, history, places = self.planner, self.history, (self.group, self.period)
        first, state = history.rows.first, np.zeros((len(forecasts), 0))
        past = PastForecasts(first, forecasts[:, :, None])
        model = past.error_model(history, planner.units, history.rows.last + history.layout.timing.lead, self.periods)
        known = past_known(history, first + np.arange(forecasts.shape[1]))
        expected = Expected(known[places][:, None], filled(forecasts[places])[:, None])
        prospect = planner.prospect(model, self.group, expected, state[self.group], (self.risk, self.risk))
        turn = Turn.of(self.group, first + self.period, prospect, Dials(margin), history.outcomes[places])
        (played,) = simulate(planner, [turn], state)
        costs = played.settled.cost
        return played, filled(costs, filled(np.fmax.reduce(costs)))
