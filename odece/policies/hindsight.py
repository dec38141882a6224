"""Plays the instances of a back-test again under other forecasts: perfect foresight, and the baselines'."""

import numpy as np

from datamodules.series.panel import filled
from odece.decisions.period_planner import PeriodPlanner, Plan
from odece.decisions.prospects import Dials, Prospect, joined
from odece.policies.simulation import Played, Turn, settle, simulate
from odece.policies.tracker import Tracker


def replayed(
    planner: PeriodPlanner, turn: Turn, prospect: Prospect, margin: float | np.ndarray, state: np.ndarray
) -> Played:
    """The instances of a turn, in order of time, under another prospect. They carry their own state from `state`."""
    whole = Turn.of(turn.group, turn.period, prospect, Dials(margin), turn.truth)
    ends = np.flatnonzero(np.diff(turn.period)) + 1 if planner.layout.carried else np.zeros(0, int)
    return joined(list(simulate(planner, map(whole.take, np.split(np.arange(len(turn.group)), ends)), state.copy())))


def with_foresight(tracker: Tracker, ours: Played, state: np.ndarray) -> Played:
    """With a state it sees as far as the horizon. Where an outcome is missing, it takes our forecast."""
    planner, turn, rows, layout = tracker.planner, ours.turn, tracker.history.rows, tracker.layout
    outcomes = np.pad(layout.unknown_of(rows), [(0, 0), (0, planner.horizon), (0, 0)], constant_values=np.nan)
    truth = outcomes[turn.group[:, None], turn.period[:, None] - rows.first + np.arange(planner.horizon)]
    sure = Prospect.sure(turn.prospect.known, filled(truth, turn.prospect.mean), len(planner.problem.rows))
    if planner.program is not None:
        return replayed(planner, turn, sure, turn.dials.margin, state)
    found = planner.problem.solve(
        sure.known[:, 0], sure.mean[:, 0], np.zeros(len(planner.problem.rows)), planner.settings
    )
    return settle(
        planner, turn, ours.state, Plan(found.x, found.objective, found.status, sure.idle, sure.spread, sure.idle)
    )
