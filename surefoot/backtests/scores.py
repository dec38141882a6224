"""How a back-test's plans fared."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from datamodules.series.clock import DAY, iso
from datamodules.series.panel import filled
from odece.policies.hindsight import with_foresight
from odece.policies.simulation import Played, failures
from odece.policies.tracker import Tracker
from solvers.problems.two_stage import TwoStageProblem
from surefoot.backtests.baselines import baselines
from surefoot.backtests.quantiles import Quantiles
from surefoot_base.errors import InputError

OURS = "surefoot"
WINDOW_DAYS = 90


class Scores:
    """Costs are at the logged outcomes, and as minimised until `figures` reports them. Each array is over all plans."""

    def __init__(self, tracker: Tracker, ours: Played, state: np.ndarray, quantiles: Quantiles) -> None:
        self.tracker, self.problem, self.layout, self.turn = tracker, tracker.schema.problem, tracker.layout, ours.turn
        if not ours.scored.any():
            raise InputError("No instance from the start on has its outcomes, so there is nothing to score.")
        self.history = tracker.known(tracker.history.rows.last)
        self.places = self.turn.group, self.turn.period - self.history.rows.first
        self.times, self.believed = self.layout.clock.starts(self.turn.period), self.history.outcomes[self.places]
        self.played = {OURS: ours} | dict(baselines(tracker, ours, state, quantiles))
        self.foresight = with_foresight(tracker, ours, state)
        self.optima = self.foresight.settled.cost
        self.compared = ours.scored & np.isfinite(self.optima + ours.settled.cost)
        """The instances whose costs are averaged: those in which foresight and our plan both have one."""
        firsts = pd.Series(self.turn.period).groupby(self.turn.group).transform("min").to_numpy()
        reached = self.turn.period >= firsts + tracker.planner.reach
        # Leading zeros are left out of what is believed, since they say nothing of later demand. They did happen.
        judged = np.where((self.turn.truth == 0) & ~self.is_doubtful & ~self.is_censored, 0.0, self.believed)
        self.failures = {
            name: np.where(reached, failures(tracker.planner, each, judged), np.nan)
            for name, each in self.played.items()
        }
        following = np.pad(self.history.outcomes[:, 1:], [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)[self.places]
        self.quantiles = quantiles.held(ours, np.where(quantiles.ahead, following, self.believed))

    @property
    def is_doubtful(self) -> np.ndarray:
        """(B, U)"""
        return self.layout.pick(self.history.aside[self.places][..., self.layout.first_unknown :], self.layout.unknown)

    @property
    def is_censored(self) -> np.ndarray:
        """(B, U)"""
        flags = self.history.rows.censored
        return (
            np.zeros(self.believed.shape, bool)
            if flags is None
            else self.layout.pick(flags[self.places], self.layout.unknown)
        )

    @property
    def has_risk(self) -> bool:
        return bool(self.tracker.tuning.can_fail or self.problem.rows or np.nansum(self.failures[OURS]))

    @property
    def window(self) -> int:
        """In periods: 90 days, if that is at least 30 periods, and at most half of the back-test."""
        days = self.layout.clock.length * (30 if self.layout.clock.monthly else 1 / DAY)
        return max(1, min(max(round(WINDOW_DAYS / days), 30), (int(np.ptp(self.turn.period)) + 1) // 2))

    def failure_rates(self, name: str) -> pd.Series:
        """The rate in each `window`, by the time of its last period."""
        periods = np.arange(self.turn.period.min(), self.turn.period.max() + 1)
        by_period = pd.Series(self.failures[name]).groupby(self.turn.period).agg(["sum", "count"])
        totals = by_period.reindex(periods, fill_value=0).rolling(self.window).sum()
        return (totals["sum"] / totals["count"]).set_axis(self.layout.clock.starts(periods)).dropna()

    def _arguments(self, played: Played, truth: np.ndarray | None = None) -> list[torch.Tensor]:
        """The plans, known numbers and outcomes of the scored instances. By default, the logged outcomes."""
        known = self.tracker.planner.with_state(self.turn.prospect.known[:, 0], played.state)
        truth = filled(
            self.turn.truth if truth is None else filled(truth, self.turn.truth), self.turn.prospect.mean[:, 0]
        )
        return [torch.from_numpy(part[played.scored]) for part in (filled(played.plan.x), known, truth)]

    def breaches(self) -> np.ndarray:
        """By how much each hard row was broken in each scored instance, and zero where it held."""
        given = self._arguments(self.played[OURS], self.believed)
        return (self.problem.g(*given) * self.problem.violated(*given)).numpy()

    @property
    def has_shortfalls(self) -> bool:
        """Whether recourse makes up for what a plan lacks. With a state, it is ordinary business."""
        return isinstance(self.problem, TwoStageProblem) and not self.layout.carried

    def late_rows(self, name: str, truth: np.ndarray | None) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The uncertain rows with a price or recourse: names, and their breaches and right sides before recourse."""
        assert isinstance(self.problem, TwoStageProblem)
        rows = np.intersect1d(self.problem.late_rows, self.problem.whole.uncertain.numpy())
        x, *given = self._arguments(self.played[name], truth)
        breaches, sides = (self.problem.early_part(rows, each, *given).numpy() for each in (x, 0 * x))
        return [self.problem.whole.all_rows[row] for row in rows], breaches.clip(min=0), sides

    def figures(self) -> dict[str, Any]:
        ours, tracker = self.played[OURS], self.tracker
        first, last = iso(self.times[ours.scored][[0, -1]])
        figures: dict[str, Any] = {"start": first, "end": last, "instances": int(ours.scored.sum())}
        counted = {
            "unscored": ~ours.scored,
            "relaxed": ours.plan.relaxed,
            "set_aside": self.history.aside,
            "censored": self.is_censored,
        }
        figures |= {name: int(marked.sum()) for name, marked in counted.items()}
        if self.has_risk:
            figures |= {"risk": tracker.record.risk, "measure": tracker.schema.measure, "window": self.window}
        if self.layout.carried:
            tuning = tracker.tuning
            figures |= {
                "horizon": tracker.planner.horizon,
                "tuning": tuning.dials._asdict() | {"gain": tuning.gain, "curve": tuning.curve},
            }
        figures |= self._of(OURS) | {
            "mean_optimum": self.sense * _mean(self.optima[self.compared]),
            "quantiles": self.quantiles,
        }
        others = {name: self._of(name) for name in self.played if name != OURS}
        return figures | {"forecaster": str(tracker.method), "baselines": others}

    def _of(self, name: str) -> dict[str, float]:
        played = self.played[name]
        counts = self.compared & np.isfinite(played.settled.cost)
        objective, optimum = _mean(played.settled.cost[counts]), _mean(self.optima[counts])
        figures = {"infeasibility": _mean(self.failures[name]), "mean_objective": self.sense * objective}
        figures["uncompared"] = int((played.scored & ~counts).sum())
        figures["gap_to_optimum"] = (objective - optimum) / abs(optimum) if optimum else np.nan
        if self.has_risk:
            figures["worst_infeasibility"] = float(self.failure_rates(name).max())
        if self.is_censored.any():
            x, known, truth = (part.numpy() for part in self._arguments(played, self.believed))
            estimated = self.tracker.planner.settler.settle(x, known, truth, self.tracker.planner.settings).cost
            figures["estimated_objective"] = self.sense * _mean(estimated[counts[played.scored]])
        if self.has_shortfalls:
            assert isinstance(self.problem, TwoStageProblem)
            early, *given = self._arguments(played)
            early[:, self.problem.recourse.tolist()] = 0
            late = played.settled.cost[played.scored] - self.problem.whole.cost(early, *given).numpy()
            figures["shortfall_cost"] = _mean(late[counts[played.scored]])
            truths = {"fill_rate": self.believed} | ({"fill_rate_at_most": None} if self.is_censored.any() else {})
            for key, outcomes in truths.items():
                # A row asks for something, as a demand does, if doing nothing would break it.
                _, breaches, sides = self.late_rows(name, outcomes)
                if (asked := sides.sum(0) > 0).any():
                    figures[key] = float(1 - breaches[:, asked].sum() / sides[:, asked].clip(min=0).sum())
        return figures

    @property
    def sense(self) -> int:
        return -1 if self.problem.maximise else 1


def _mean(values: np.ndarray) -> float:
    values = values[~np.isnan(values)]
    return float(values.mean()) if len(values) else np.nan
