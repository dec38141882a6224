"""Long tables in, a decision for each period and group out."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from datamodules.outliers import warn_of_strangers
from datamodules.readers.table import Table, read_table
from datamodules.series.clock import iso
from datamodules.series.panel import Panel
from datamodules.series.reading import locate, read_panel, warn_of_missing_outcomes
from odece.policies.decider import Decider, Decisions
from odece.policies.plans import Plans, explained, own_variables
from odece.policies.timed_model import TimedModel
from odece.policies.tracker import Decided
from surefoot_base.errors import InputError, counted


class TimedDecider(Decider):
    """The `Decider` of a task with time."""

    def __init__(self, model: TimedModel, checkpoint: dict[str, Any], name: str) -> None:
        if model.tracker is None:
            raise InputError(f"{name}: is from the middle of a run. Resume that, or give its model.ckpt.")
        super().__init__(model, checkpoint, name)
        self.tracker, self.layout = model.tracker, model.layout
        self.tracker.planner.solver = model.rule.planner.solver

    def promise(self) -> str:
        tracker = self.tracker
        if not tracker.problem.rows:
            return self._risk_promise()
        scored = tracker.failures[~np.isnan(tracker.failures)]
        so_far = f" So far it is {scored.mean():.1%}, over {counted(len(scored), 'instance')}." if len(scored) else ""
        return (
            f"The risk is tracked: the margin moves so that {100 * tracker.risk:g}% of "
            f"{'uncertain rows' if tracker.schema.measure == 'rows' else 'plans'} fail in the long run.{so_far}\n"
            "That is a rate over time, and no certificate for any one period."
        )

    def read(self, source: Any) -> Table:
        return read_table(source, [*self.layout.inputs, *self.layout.unknown_columns])

    def plans(self, table: Table, fallback: bool = False, explain: bool = False) -> Plans:
        """Decide each instance of a table, in order of time. Outcomes in the table are not looked at."""
        asked = read_panel(self.layout, table, outcomes=False)
        warn_of_strangers(table, self.layout.ranges)
        self._warn_of_gaps(asked, table)
        self._warn_if_stale(asked)
        return self.as_plans(self.tracker.decide(asked, fallback), asked.groups, table, explain)

    def as_plans(self, decided: Decided, groups: list[tuple[str, ...]], table: Table, explain: bool = False) -> Plans:
        """Decisions with their times and groups, as a table that has their rows writes those."""
        layout, problem, at = self.layout, self.tracker.problem, locate(self.layout, table)
        instances = zip((at.groups[group] for group in at.group[::-1]), at.period[::-1].tolist(), strict=True)
        first_rows = dict(zip(instances, at.rows[::-1].tolist(), strict=True))
        rows = np.array([first_rows[groups[group], period] for group, period in zip(*decided[:2], strict=True)])
        keys = {layout.timing.time: layout.clock.starts(decided.period) if layout.clock.stepped else at.times[rows]}
        keys |= {name: np.array(table.text(name), object)[rows] for name in layout.timing.group}
        names = [parameter.name for parameter in layout.unknown]
        explanation = explained(problem, names, decided.forecast, decided.tightening) if explain else []
        return Plans.of(problem, rows, keys, decided.status, decided.objective, decided.x, explanation)

    def decide(self, path: str | Path) -> Decisions:
        columns, variables = self.plans(self.read(path)).columns, own_variables(self.tracker.problem)
        x = np.stack([columns[name] for name in variables], 1)
        return Decisions(variables, x, columns["objective"], columns["status"])

    def decide_arrays(self, features: ArrayLike, known: ArrayLike | None = None) -> Decisions:
        raise InputError("A task with time makes its own features. Use surefoot.load(path).decide(frame).")

    def update(self, source: Any) -> str:
        """Take in rows like the history's, and say in a sentence what came of it."""
        table, tracker = self.read(source), self.tracker
        observed, margin = read_panel(self.layout, table), tracker.margin
        warn_of_strangers(table, self.layout.ranges)
        warn_of_missing_outcomes(self.layout, observed, table)
        before = tracker.panel
        tracker.update(observed)
        if tracker.panel is before:
            return "The model had all of these rows already, so nothing changed."
        new = int(tracker.panel.present.sum() - before.present.sum())
        moved = (
            f" The margin went from {margin:.2f} to {tracker.margin:.2f} deviations." if tracker.problem.rows else ""
        )
        return f"Took in {counted(new, 'new instance')}, and knows outcomes up to {self.latest_outcome()}.{moved}"

    def latest_outcome(self) -> str:
        return self._time(self.tracker.panel.first + np.flatnonzero(self._observed().any(0))[-1])

    def _observed(self) -> np.ndarray:
        """(G, P) the instances of which any outcome is known."""
        return ~np.isnan(self.layout.unknown_of(self.tracker.panel)).all(2)

    def _time(self, period: int) -> str:
        return iso(self.layout.clock.starts(np.array([period])))[0]

    def _warn_of_gaps(self, asked: Panel, table: Table) -> None:
        """A few gaps are ordinary. An instance that is mostly gaps is probably a table that was cut short."""
        missing = np.isnan(asked.values[..., : self.layout.feature_count])
        if missing.size and (sparse := asked.present & (missing.mean((2, 3)) > 0.5)).any():
            warnings.warn(
                f"{table.path}: {sparse.sum()} instances lack most of their features, the first on "
                f"{self._time(asked.first + np.flatnonzero(sparse.any(0))[0])}. Recent values stand in.",
                stacklevel=2,
            )

    def _warn_if_stale(self, asked: Panel) -> None:
        """Outcomes are stale if one is lacking that the same point of the last cycle had, so weekends off are not."""
        panel, observed = self.tracker.panel, self._observed()
        cycle, numbers = max(self.layout.clock.seasons, default=1), {group: at for at, group in enumerate(panel.groups)}
        for group, wanted in zip(asked.groups, asked.present, strict=True):
            whose = f" of {' '.join(group)!r}" if group else ""
            period = asked.first + int(np.flatnonzero(wanted)[-1])
            due = period - self.layout.timing.lead
            had = panel.first + np.flatnonzero(observed[numbers[group]] if group in numbers else [])
            if not len(had):
                message = f"The model has no outcomes{whose} yet, so it plans as for a typical group."
            elif len(had := had[had <= due]) and np.isin(np.arange(had[-1], due)[:cycle] + 1 - cycle, had).any():
                message = (
                    f"The outcomes{whose} are stale: the latest is of {self._time(had[-1])}, and the plan for "
                    f"{self._time(period)} should know those up to {self._time(due)}. It may fail more often than "
                    "stated. Give the model the rows since then, with `update`."
                )
            else:
                continue
            warnings.warn(message, stacklevel=2)
            return
