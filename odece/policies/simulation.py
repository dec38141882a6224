"""The loop: plan a period, settle it once the truth is known, and carry the state to the next.

Daily use is one turn of it. A back-test, its baselines, the contest of forecasters and the tuning of dials are many.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from datamodules.series.panel import filled
from odece.decisions.period_planner import PeriodPlanner, Plan
from odece.decisions.prospects import Dials, Prospect
from odece.decisions.settling import Settled

_MOST_BLANK = 0.1
"""An instance is scored if at most this share of its outcomes is missing. Their forecasts stand in."""


class Turn(NamedTuple):
    """B instances that are planned together. Without a state they may be of any periods."""

    group: np.ndarray
    period: np.ndarray
    prospect: Prospect
    dials: Dials
    truth: np.ndarray
    """(B, U) with NaN for outcomes that are not known"""

    @classmethod
    def of(
        cls, group: np.ndarray, period: np.ndarray | int, prospect: Prospect, dials: Dials, truth: np.ndarray
    ) -> "Turn":
        each = [np.broadcast_to(part, len(group)) for part in (period, *dials)]
        return cls(group, each[0], prospect, Dials(*each[1:]), truth)

    def take(self, places: np.ndarray) -> "Turn":
        dials = Dials._make(dial[places] for dial in self.dials)
        return Turn(self.group[places], self.period[places], self.prospect.take(places), dials, self.truth[places])


class Played(NamedTuple):
    turn: Turn
    state: np.ndarray
    """(B, L) at the beginning of the period"""
    plan: Plan
    settled: Settled
    scored: np.ndarray
    """(B,) whether enough of the truth was known"""


def simulate(
    planner: PeriodPlanner, turns: Iterable[Turn], state: np.ndarray, fallback: bool = True, exact: bool = True
) -> Iterator[Played]:
    """Play the turns in order, from each group's `state` (G, L), which is kept up to date.

    A turn is asked for only once the one before is played, so it may rest on what came of that.
    """
    for turn in turns:
        before = state[turn.group]
        played = settle(planner, turn, before, planner.plan(turn.prospect, before, turn.dials, fallback, exact))
        state[turn.group] = planner.next_state(before, played.settled)
        yield played


def settle(planner: PeriodPlanner, turn: Turn, state: np.ndarray, plan: Plan) -> Played:
    """How a plan turns out. The forecast stands in for an outcome that is missing."""
    prospect = turn.prospect._replace(paths=None)
    settled = planner.settle(plan.x, prospect.known[:, 0], state, filled(turn.truth, prospect.mean[:, 0]))
    return Played(turn._replace(prospect=prospect), state, plan, settled, is_scored(turn.truth))


def failures(planner: PeriodPlanner, played: Played, believed: np.ndarray) -> np.ndarray:
    """(B,) whether plans that were settled on the logged outcomes failed on the `believed` ones. NaN if none can tell.

    Doubt never improves the rate: an outcome that is not believed still counts if it broke the plan.
    """
    turn, failed = played.turn, np.where(played.scored, played.settled.failed, np.nan)
    if (raised := (believed > turn.truth).any(1)).any():
        truth = filled(believed, filled(turn.truth, turn.prospect.mean[:, 0]))[raised]
        failed[raised] = planner.settle(
            played.plan.x[raised], turn.prospect.known[raised, 0], played.state[raised], truth
        ).failed
    return np.where(is_scored(believed) | (failed > 0), failed, np.nan)


def is_scored(truth: np.ndarray) -> np.ndarray:
    return np.isnan(truth).mean(1) <= _MOST_BLANK
