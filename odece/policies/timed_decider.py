"""Long tables in, a decision for each period and group out."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from datamodules.readers.table import Table, read_table
from datamodules.series.checks import check_asked, check_observed, with_outcomes
from datamodules.series.reading import locate, read_panel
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
        check_asked(self.layout, self.tracker.panel, asked, table)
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
        check_observed(self.layout, tracker.panel, observed, table)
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
        panel = self.tracker.panel
        return self.layout.clock.name(panel.first + np.flatnonzero(with_outcomes(self.layout, panel).any(0))[-1])
