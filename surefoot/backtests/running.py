"""A back-test fits the policy on what was known at the start, and lets it decide and learn as in daily use."""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from datamodules.readers.dates import parse_time
from datamodules.readers.table import read_table
from datamodules.series.clock import iso
from datamodules.series.reading import locate
from datamodules.series.stamps import read_times
from datamodules.series.state import read_start
from odece.decisions.prospects import joined
from odece.forecasting.threads import one_thread
from odece.policies.plans import Plans
from odece.policies.timed import TimedPolicy
from surefoot.backtests.quantiles import Quantiles
from surefoot.backtests.scores import Scores
from surefoot.cli.run_files import write_result
from surefoot.policy import Policy, TableSource, as_frame
from surefoot_base.errors import InputError, require
from surefoot_base.files import refuse_overwriting_folder

FILES = ("decisions.csv", "report.html", "result.json")


@dataclass
class Backtest:
    decisions: pd.DataFrame = field(repr=False)
    """A row for each instance, as from `Policy.decide`, and its objective as `realised`."""
    figures: dict[str, Any]
    _plans: Plans = field(repr=False)
    _scores: Scores = field(repr=False)
    _inputs: list[Any] = field(repr=False)

    def write(self, folder: str | Path, group: Any = None) -> None:
        """Write `decisions.csv`, `report.html` and `result.json` there.

        The report follows one `group`, given by its cell or a list of its cells. By default, the one that lost most.
        """
        from surefoot.reports.backtest import write_report
        from surefoot.reports.backtest_groups import chosen_group

        refuse_overwriting_folder(folder, FILES, *self._inputs)
        chosen = chosen_group(self._scores, group)
        self._plans.write(Path(folder, "decisions.csv"))
        write_report(Path(folder, "report.html"), self._scores, self.figures, chosen)
        write_result(Path(folder), self.figures)


@one_thread()
def backtest(
    policy: Policy,
    history: TableSource | None = None,
    start: Any = None,
    refit_every: int | None = None,
    state: TableSource | None = None,
) -> Backtest:
    """Decide each instance from `start` on, knowing only the past.

    Args:
        policy: Only its settings are used. It is fitted anew, and itself stays as it was.
        history: A DataFrame or a file. By default, the task's own table.
        start: The first date to decide.
        refit_every: Periods between refits, in place of the task's.
        state: The state at the start: a table of the group and index columns and the state's. By default, zero.
    """
    began, task = time.perf_counter(), policy._task
    if task.timing is None:
        raise InputError(f"{task.name}: a back-test needs `time`, the name of a column of dates or time stamps.")
    require(start is not None, "start", start, "the first date to decide, such as 2024-01-01")
    if state is not None and not task.state:
        raise InputError(f"{task.name}: has no `state`, so there is none to start from.")
    if refit_every is not None:
        require(refit_every >= 1, "refit_every", refit_every, "at least 1")
        task = replace(task, timing=replace(task.timing, refit_every=refit_every))
    assert task.timing is not None
    table = policy._history(history)
    table.require(task.columns)
    first = parse_time(start, "start", table.day_first(task.timing.time))
    if not (read_times(task.timing, table)[0] >= first).any():
        raise InputError(
            f"{table.path}: has no rows from {iso(np.array([first]))[0]} on, so there is nothing to decide."
        )

    if state is not None:
        # A fault in that table should not wait for the fit.
        read_table(
            state, names := [column for name, each in task.state.items() for column in each.columns(name)]
        ).require(names)
    fitted = policy._fitted(task, table, first)
    assert isinstance(fitted, TimedPolicy)
    tracker, layout, whole = fitted.tracker, fitted.layout, fitted.with_all_rows(table)
    period, rows = layout.clock.first_period_from(first), whole.rows
    if not (later := rows.present[:, max(period - rows.first, 0) :]).any():
        raise InputError(f"{table.path}: no whole period begins on or after {iso(np.array([first]))[0]}.")
    opening = np.tile(tracker.planner.first_state(), (len(rows.groups), 1))
    if state is not None:
        there = np.flatnonzero(later[:, later.any(0).argmax()])
        opening[there] = read_start(
            layout, state, [rows.groups[each] for each in there], tracker.planner.state_limits()
        )
    quantiles = Quantiles(tracker.planner)
    ours = joined(list(tracker.play(whole, period, opening.copy(), quantiles)))
    scores = Scores(tracker, ours, opening, quantiles)
    realised = np.where(ours.scored, scores.sense * ours.settled.cost, np.nan)
    plans = fitted.as_plans(
        ours.turn, ours.state, ours.plan, table, locate(layout, table), more=[("realised", realised)]
    )
    figures = scores.figures() | {"seconds": time.perf_counter() - began}
    return Backtest(
        as_frame(plans, history),
        figures,
        plans,
        scores,
        [*policy._files(), *(each for each in (history, state) if isinstance(each, str | Path))],
    )
