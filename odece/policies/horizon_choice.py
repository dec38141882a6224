"""Chooses the horizon of a task that has a state and states none.

What is left at the end of a horizon has no value, so a short one cannot repay a fee for an order, or long storage. To
see that, the task is played in a world with no surprises, where all outcomes are what could be forecast long before.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from datamodules.series.history import History
from datamodules.series.panel import filled, mean_of
from datamodules.table.carrying import MAX_HORIZON
from odece.decisions.period_planner import PeriodPlanner
from odece.decisions.prospects import Dials, Prospect
from odece.forecasting.series import Candidate
from odece.forecasting.series_learners import POOLED
from odece.policies.simulation import Turn, simulate
from odece.policies.tuning import past_known
from odece.risk.tradeoff import MOST_MARGIN

_FACTORS = 2, 3, 4, 6
"""These multiples of the shortest horizon are tried."""
_ROUNDS = 4
"""A play lasts this many of the longest horizons."""
_SHORTEST_HISTORY = 3
"""In horizons. With less, errors so far ahead cannot be learned."""
_MOST_GROUPS, _MOST_TERMS = 5, 1_000_000
"""The programs of one play have at most so many numbers together."""
_SLACK = 0.01
"""A shorter horizon is enough if it adds less than this to the share that fails, and this share to the cost."""


class _Score(NamedTuple):
    cost: float
    failed: float

    def falls_short_of(self, other: "_Score") -> bool:
        return self.failed > other.failed + _SLACK or self.cost > other.cost + _SLACK * abs(other.cost) + 1e-9


def looking_far_enough(planner: PeriodPlanner, history: History) -> PeriodPlanner:
    """The planner, with its horizon lengthened for as long as that pays."""
    if not planner.layout.carried or planner.layout.timing.horizon:
        return planner
    assert planner.core is not None and planner.program is not None
    has_switches = planner.program.unrolled.has_later_switches
    terms, periods = len(planner.core.terms.row), history.rows.present.shape[1]
    most = min(MAX_HORIZON, periods // _SHORTEST_HISTORY, (_MOST_TERMS / (_ROUNDS * terms)) ** 0.5)
    horizons = [planner.horizon * factor for factor in _FACTORS if planner.horizon * factor <= most]
    if not horizons:
        return planner
    longest = horizons[-1]
    groups = min(_MOST_TERMS // (_ROUNDS * terms * longest**2), _MOST_GROUPS)
    known, forecasts = _without_surprises(history, longest, groups)

    @cache
    def score(horizon: int) -> _Score:
        return _played(planner.with_horizon(horizon), known, forecasts, _ROUNDS * longest)

    def pays(horizon: int, instead_of: int) -> bool:
        # With switches, what one more period gains is the luck of how cycles fit, which real errors undo.
        rivals = [instead_of, instead_of + 1] if instead_of == planner.horizon and has_switches else [instead_of]
        return all(score(each).falls_short_of(score(horizon)) for each in rivals)

    best = planner.horizon
    # A large fee shows only in the longest horizon. That is slow to play, so it comes second.
    if pays(horizons[0], best) or pays(longest, best):
        for horizon in horizons:
            if pays(horizon, best):
                best = horizon
            elif best > planner.horizon:
                break
    return planner if best == planner.horizon else planner.with_horizon(best)


def _without_surprises(history: History, distance: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The known numbers (G, N, K) and forecasts (G, N, U) of the latest periods, for `count` groups of all sizes."""
    lessons = Candidate((POOLED,)).fit(history).lessons(distance)
    forecasts = lessons.as_unknowns(lessons.cross_fitted(POOLED, None))
    forecasts = filled(forecasts, filled(mean_of(forecasts, 1, keepdims=True)))
    by_size = np.argsort(np.abs(forecasts).sum((1, 2)), kind="stable")
    groups = [part[len(part) // 2] for part in np.array_split(by_size, min(count, len(by_size)))]
    places = np.arange(-(_ROUNDS + 1) * distance, 0) % forecasts.shape[1]
    return past_known(history, history.rows.first + places)[groups], forecasts[groups][:, places]


def _played(planner: PeriodPlanner, known: np.ndarray, outcomes: np.ndarray, periods: int) -> _Score:
    """The means fade out toward both ends, so that it does not matter what was in stock there."""
    groups, turns = np.arange(len(known)), []
    for period in range(periods):
        ahead = np.s_[:, period : period + planner.horizon]
        prospect = Prospect.sure(known[ahead], outcomes[ahead], len(planner.problem.rows))
        turns.append(Turn.of(groups, period, prospect, Dials(MOST_MARGIN), outcomes[:, period]))
    played = simulate(planner, turns, np.tile(planner.first_state(), (len(groups), 1)), exact=False)
    means = [(each.settled.cost.mean(), each.settled.failed.mean()) for each in played]
    return _Score(*np.average(means, 0, np.hanning(periods)))
