"""How a back-test's decisions fared."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import torch

from datamodules.instances import Instances
from datamodules.optima import label
from datamodules.series.clock import DAY, iso
from odece.policies.plans import RELAXED, Plans
from odece.policies.tracker import Decided, Tracker
from solvers.problems.two_stage import TwoStageProblem
from surefoot_base.errors import InputError

OURS = "surefoot"
WINDOW_DAYS = 90


class Scores:
    """Only instances with all their outcomes are scored. Objectives are as minimised, until `figures` reports them."""

    def __init__(self, tracker: Tracker, decided: Decided, plans: Plans) -> None:
        self.tracker, self.problem, self.layout = tracker, tracker.problem, tracker.layout
        truth = self.layout.unknown_of(tracker.panel)[decided.group, decided.period - tracker.panel.first]
        scored = ~np.isnan(truth).any(1)
        if not scored.any():
            raise InputError("No instance from the start on has all its outcomes, so there is nothing to score.")
        self.decided, self.truth, self.unscored = decided.take(scored), truth[scored], int((~scored).sum())
        self.times = self.layout.clock.starts(self.decided.period)
        self.groups = {name: plans.columns[name][scored] for name in self.layout.timing.group}
        instances = Instances(self.decided.group, self.decided.known, self.truth)
        foresight = label(self.problem, instances, "the back-test", tracker.planner.solver.settings, keep_all=True)
        self.optima = foresight.objective.numpy()
        self.plans, self.failures, self.objectives = (dict[str, np.ndarray]() for _ in range(3))
        self.add_baselines([(OURS, self.decided.x)])

    def add_baselines(self, plans: Iterable[tuple[str, np.ndarray]]) -> None:
        for name, x in plans:
            outcome = self.tracker.outcome(self.decided._replace(x=x), self.truth)
            self.plans[name], self.failures[name] = x, outcome.failure.numpy()
            self.objectives[name] = torch.where(outcome.found, outcome.objective, torch.nan).numpy()

    @property
    def compared(self) -> np.ndarray:
        """(B,) the instances whose costs are averaged: those in which foresight and our plan both have one."""
        return np.isfinite(self.optima + self.objectives[OURS])

    @property
    def window(self) -> int:
        """In periods: 90 days, if that is at least 30 periods, and at most half of the back-test."""
        days = self.layout.clock.length * (30 if self.layout.clock.monthly else 1 / DAY)
        return max(1, min(max(round(WINDOW_DAYS / days), 30), (int(np.ptp(self.decided.period)) + 1) // 2))

    def failure_rates(self, name: str) -> pd.Series:
        """The rate in each `window`, by the time of its last period."""
        periods = np.arange(self.decided.period.min(), self.decided.period.max() + 1)
        by_period = pd.Series(self.failures[name]).groupby(self.decided.period).agg(["sum", "count"])
        totals = by_period.reindex(periods, fill_value=0).rolling(self.window).sum()
        return (totals["sum"] / totals["count"]).set_axis(self.layout.clock.starts(periods)).dropna()

    def breaches(self, name: str = OURS) -> np.ndarray:
        """(B, M) by how much each hard row was broken, and zero where it held."""
        given = [torch.from_numpy(part) for part in (np.nan_to_num(self.plans[name]), self.decided.known, self.truth)]
        return (self.problem.g(*given) * self.problem.violated(*given)).numpy()

    def late_rows(self, name: str = OURS) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The uncertain rows with a price or recourse: names, and (B, R) breaches and right sides before recourse."""
        assert isinstance(self.problem, TwoStageProblem)
        rows = np.intersect1d(self.problem.late_rows, self.problem.whole.uncertain.numpy())
        x, *given = map(torch.from_numpy, (np.nan_to_num(self.plans[name]), self.decided.known, self.truth))
        breaches, sides = (self.problem.early_part(rows, each, *given).numpy() for each in (x, 0 * x))
        return [self.problem.whole.all_rows[row] for row in rows], breaches.clip(min=0), sides

    def figures(self) -> dict[str, Any]:
        first, last = iso(self.times[[0, -1]])
        figures: dict[str, Any] = {"start": first, "end": last, "instances": len(self.truth), "unscored": self.unscored}
        figures |= {"relaxed": int((self.decided.status == RELAXED).sum())}
        if self.problem.rows:
            figures |= {"risk": self.tracker.risk, "measure": self.tracker.schema.measure, "window": self.window}
        figures |= self._of(OURS) | {"mean_optimum": self._sense * _mean(self.optima[self.compared])}
        baselines = {name: self._of(name) for name in self.plans if name != OURS}
        return figures | {"forecaster": self.tracker.description, "baselines": baselines}

    def _of(self, name: str) -> dict[str, float]:
        counts = self.compared & np.isfinite(self.objectives[name])
        objective, optimum = _mean(self.objectives[name][counts]), _mean(self.optima[counts])
        figures = {"infeasibility": _mean(self.failures[name]), "mean_objective": self._sense * objective}
        figures["uncompared"] = int((~counts).sum())
        figures["gap_to_optimum"] = (objective - optimum) / abs(optimum) if optimum else np.nan
        if self.problem.rows:
            figures["worst_infeasibility"] = float(self.failure_rates(name).max())
        if isinstance(self.problem, TwoStageProblem):
            early = np.nan_to_num(self.plans[name])
            early[:, self.problem.recourse] = 0
            planned = self.problem.whole.cost(*map(torch.from_numpy, (early, self.decided.known, self.truth))).numpy()
            figures["shortfall_cost"] = _mean((self.objectives[name] - planned)[counts])
            # A row asks for something, as a demand does, if doing nothing would break it.
            _, breaches, sides = self.late_rows(name)
            if (asked := sides.sum(0) > 0).any():
                figures["fill_rate"] = float(1 - breaches[:, asked].sum() / sides[:, asked].clip(min=0).sum())
        return figures

    @property
    def _sense(self) -> int:
        return -1 if self.problem.maximise else 1


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else np.nan
