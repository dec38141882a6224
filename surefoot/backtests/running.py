"""Runs a back-test: the policy is fitted on what was known at the start, and then updated as in daily use."""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from datamodules.readers.dates import parse_time
from datamodules.series.clock import iso
from datamodules.series.reading import read_panel, warn_of_missing_outcomes
from odece.forecasting.threads import one_thread
from odece.policies.plans import Plans
from odece.policies.timed_decider import TimedDecider
from surefoot.backtests.baselines import baseline_plans
from surefoot.backtests.scores import Scores
from surefoot.cli.run_files import write_result
from surefoot.policy import Policy, TableSource, as_frame
from surefoot_base.errors import InputError, require


@dataclass
class Backtest:
    decisions: pd.DataFrame = field(repr=False)
    """A row for each instance, as from `Policy.decide`."""
    figures: dict[str, Any]
    _plans: Plans = field(repr=False)
    _scores: Scores = field(repr=False)

    def write(self, folder: str | Path) -> None:
        """Write `decisions.csv`, `report.html` and `result.json` there."""
        from surefoot.reports.backtest import write_report

        self._plans.write(Path(folder, "decisions.csv"))
        write_report(Path(folder, "report.html"), self._scores, self.figures)
        write_result(Path(folder), self.figures)


@one_thread()
def backtest(
    policy: Policy, history: TableSource | None = None, start: Any = None, refit_every: int | None = None
) -> Backtest:
    """Decide each instance from `start` on, knowing only the past.

    Args:
        policy: Only its settings are used. It is fitted anew, and itself stays as it was.
        history: A DataFrame or a file. By default, the task's own table.
        start: The first date to decide.
        refit_every: Periods between refits, in place of the task's.
    """
    began, task = time.perf_counter(), policy._task
    if task.timing is None:
        raise InputError(f"{task.name}: a back-test needs `time`, the name of a column of dates or time stamps.")
    require(start is not None, "start", start, "the first date to decide, such as 2024-01-01")
    if refit_every is not None:
        require(refit_every >= 1, "refit_every", refit_every, "at least 1")
        task = replace(task, timing=replace(task.timing, refit_every=refit_every))
    assert task.timing is not None
    table = policy._history(history)
    table.require(task.columns)
    first, times = parse_time(start, "start", table.day_first(task.timing.time)), table.times(task.timing.time)
    if not (times >= first).any():
        raise InputError(
            f"{table.path}: has no rows from {iso(np.array([first]))[0]} on, so there is nothing to decide."
        )

    decider = policy._fitted(task, table, first)
    assert isinstance(decider, TimedDecider)
    tracker, layout = decider.tracker, decider.layout
    known_at_start, whole = tracker.panel.last, read_panel(layout, table)
    warn_of_missing_outcomes(layout, whole, table)
    decided = tracker.update(whole)
    if decided is None or not (wanted := decided.period >= layout.clock.first_period_from(first)).any():
        raise InputError(f"{table.path}: no whole period begins on or after {iso(np.array([first]))[0]}.")
    decided = decided.take(wanted)
    plans = decider.as_plans(decided, tracker.panel.groups, table)
    scores = Scores(tracker, decided, plans)
    scores.add_baselines(baseline_plans(tracker, scores.decided, known_at_start))
    figures = scores.figures() | {"seconds": time.perf_counter() - began}
    return Backtest(as_frame(plans, history), figures, plans, scores)
