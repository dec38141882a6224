"""The fitted policy of a task with time, as its users meet it: tables in, plans and a record out."""

import uuid
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from datamodules.instances import Schema
from datamodules.readers.table import Table
from datamodules.series.frames import group_columns
from datamodules.series.history import History
from datamodules.series.intake import Intake, first_change, read_rows, report_aside, require_near, stamps_of
from datamodules.series.panel import Panel
from datamodules.series.reading import Located, locate
from datamodules.series.screen import doubtful_inputs
from datamodules.series.state import read_state
from datamodules.table.layouts import read_history
from datamodules.table.task import Task
from odece.decisions.period_planner import Plan
from odece.decisions.prospects import joined
from odece.forecasting.forecaster import UsersMethod
from odece.forecasting.threads import one_thread
from odece.policies import issued
from odece.policies.learning import fit_tracker
from odece.policies.plans import RELAXED, Plans, explained, own_variables
from odece.policies.record import Record
from odece.policies.simulation import Turn
from odece.policies.tracker import Tracker
from solvers.problems import Problem
from solvers.solutions import Settings, Status
from surefoot_base.arrays import packed, unpacked
from surefoot_base.checkpoints import plain, write_checkpoint
from surefoot_base.errors import InputError, counted


class TimedPolicy:
    """`checkpoint` holds all that is stored beside the policy itself. `name` is what messages call it."""

    certificate = None

    def __init__(self, tracker: Tracker, checkpoint: dict[str, Any], name: str, intake: Intake | None = None) -> None:
        self.tracker, self.checkpoint, self.name = tracker, checkpoint, name
        self.layout, self.problem = tracker.layout, tracker.schema.problem
        self.intake = intake or Intake()
        self.source: dict[str, Any] = checkpoint.get("odece", {}).get("source", {})
        """What it was fitted from: the task's keys and, in a run, the DataModule's settings."""
        self.latest_plans: issued.Listed = []
        self.identity = uuid.uuid4().hex
        """Tells this fit from any other, and stays the same through its updates."""

    @classmethod
    def fit(
        cls,
        task: Task,
        table: Table,
        risk: float,
        forecaster: Any,
        arguments: dict[str, Any] | None,
        settings: Settings,
        start: np.datetime64 | None = None,
    ) -> "TimedPolicy":
        """With a `start`, only on what was known by then."""
        schema, panel = read_history(task, table, start)
        assert schema.layout is not None
        layout = schema.layout
        if clash := {each.name for each in layout.state} & set(schema.problem.variables):
            raise InputError(
                f"{task.name}: the state {min(clash)!r} has the name of a variable, and a plan shows both. "
                "Rename the state."
            )
        rows = Panel.blank([], panel.first, panel.first, panel.values.shape[2:]).merged(panel)
        history = History(layout, rows, {}, stamps_of(layout, table, rows.last))
        if start is None:
            report_aside(layout, table, rows, history.aside)
        tracker = fit_tracker(schema, history, risk, forecaster, arguments or {}, settings)
        return cls(tracker, {"odece": {"source": {"task": plain(task.given)}}}, "The policy")

    @property
    def template(self) -> Any:
        """The forecaster, if it was given as an object."""
        method = self.tracker.method
        return method.forecaster if isinstance(method, UsersMethod) else getattr(method, "template", None)

    def with_all_rows(self, table: Table) -> History:
        """The history of a table that the policy was fitted to the beginning of."""
        before = self.tracker.history
        rows = before.rows.merged(read_rows(self.layout, table))
        return replace(before, rows=rows, stamps=stamps_of(self.layout, table, rows.last))

    def read(self, source: Any) -> Table:
        return self.layout.read(source)

    @one_thread()
    def plans(self, table: Table, fallback: bool = True, explain: bool = False, risk: float | None = None) -> Plans:
        """Decide each instance of a table, in order of time. With a state, only each group's first period is decided.

        The plans are remembered, unless they are for another `risk`.
        """
        tracker, layout = self.tracker, self.layout
        require_near(tracker.history, table, at := locate(layout, table))
        asked = read_rows(layout, table, outcomes=False)
        wanted, state = asked.present, np.zeros((len(asked.groups), 0))
        if layout.carried:
            wanted = np.arange(wanted.shape[1]) == wanted.argmax(1)[:, None]
            first = wanted[at.group, at.period - asked.first]
            state = read_state(
                layout,
                table,
                at.rows[first],
                at.group[first],
                at.cell[first],
                at.groups,
                tracker.planner.state_limits(),
            )
        tracker.add_groups(asked)
        numbers, history = tracker.history.rows.numbers(asked.groups), tracker.known(tracker.history.rows.last)
        values = np.full((len(history.rows.groups), *asked.values.shape[1:]), np.nan)
        values[numbers] = asked.values
        inputs = replace(asked, groups=history.rows.groups, values=values)
        report_aside(layout, table, inputs, doubtful_inputs(layout, history.believed, values))
        made = []
        for place in np.flatnonzero(wanted.any(0)).tolist():
            own = np.flatnonzero(wanted[:, place])
            own, period = own[np.argsort(numbers[own])], asked.first + place
            turn, forecast = tracker.turn(
                period, numbers[own], inputs.at(period + np.arange(tracker.planner.horizon)), state[own], risk
            )
            plan = tracker.planner.plan(turn.prospect, state[own], turn.dials, fallback)
            self._require_possible(table, turn, state[own], plan, fallback)
            made.append((turn._replace(prospect=turn.prospect._replace(paths=None)), forecast, state[own], plan))
        self._report_lacking(table, asked, wanted)
        turn, state, plan = (joined([each[part] for each in made]) for part in (0, 2, 3))
        plans = self.as_plans(turn, state, plan, table, at, explain)
        self.latest_plans = [entry for each in made for entry in tracker.issue(*each)] if risk is None else []
        return plans

    def _require_possible(self, table: Table, turn: Turn, state: np.ndarray, plan: Plan, fallback: bool) -> None:
        """If there is no plan only because of the state, that state is a slip."""
        planner, stuck = self.tracker.planner, np.flatnonzero(plan.status == Status.INFEASIBLE)
        if self.layout.carried and fallback and len(stuck):
            at = stuck[:1]
            other = planner.plan(
                turn.prospect.take(at), planner.first_state()[None], type(turn.dials)(turn.dials.margin[at])
            )
            if other.status[0] != Status.INFEASIBLE:
                values = ", ".join(
                    f"{each.name} {value:g}" for each, value in zip(self.layout.state[:6], state[at[0]], strict=False)
                )
                whose = " ".join(self.tracker.history.label(turn.group[at[0]]))
                raise InputError(
                    f"{table.path}: the model cannot take the state {values}{whose and f' of {whose!r}'}: no plan "
                    "meets its rows."
                )

    def _report_lacking(self, table: Table, asked: Panel, wanted: np.ndarray) -> None:
        """Say what is forecast that is usually given."""
        layout, last = self.layout, asked.first + int(np.flatnonzero(wanted.any(0))[-1])
        history = self.tracker.known(last - layout.timing.lead)
        groups = history.rows.numbers(asked.groups)[wanted[:, last - asked.first]]
        lacking = {
            "have blank features or known numbers": np.isnan(asked.values[wanted][..., : layout.first_unknown]).any(
                (1, 2)
            ),
            "lack their latest outcomes, which `update` takes in": history.staleness(last)[groups]
            * (not layout.timing.measured),
            "are of a group with no outcomes yet": np.isnan(history.outcomes[groups]).all((1, 2)),
        }
        for what, marked in lacking.items():
            if count := np.count_nonzero(marked):
                remedy = "What is missing is forecast, and the margin covers that."
                warnings.warn(f"{table.path}: {count} of its instances {what}. {remedy}", stacklevel=2)

    def as_plans(
        self,
        turn: Turn,
        state: np.ndarray,
        plan: Plan,
        table: Table,
        at: Located,
        explain: bool = False,
        more: Any = (),
    ) -> Plans:
        """Plans with their times and groups, as a table of their rows writes those, and with `more` columns."""
        layout, groups = self.layout, self.tracker.history.rows.numbers(at.groups)
        count = len(self.tracker.history.rows.groups)
        instances, firsts = np.unique(at.period * count + groups[at.group], return_index=True)
        places = firsts[np.searchsorted(instances, turn.period * count + turn.group)]
        order = np.lexsort((at.group[places], turn.period))
        rows = at.rows[places]
        keys = {layout.timing.time: layout.clock.starts(turn.period) if layout.clock.stepped else at.times[places]}
        keys |= {name: np.array(table.text(name), object)[rows] for name in layout.timing.group}
        columns = [*zip((each.name for each in layout.state), state.T, strict=True), *more]
        if explain:
            columns += explained(
                self.problem, [each.name for each in layout.unknown], turn.prospect.mean[:, 0], plan.tightening
            )
        plans = Plans.of(
            self.problem, rows, keys, np.where(plan.relaxed, RELAXED, plan.status), plan.objective, plan.x, columns
        )
        return Plans({name: column[order] for name, column in plans.columns.items()}, table.source_rows[rows[order]])

    def update(self, source: Any, plans: Any = None) -> str:
        """Take in rows like the history's, and say what came of it. `plans` are those that were used."""
        table, tracker, layout = self.read(source), self.tracker, self.layout
        before, margin = tracker.history, tracker.record.margin_after()
        observed, intake = self.intake.admit(before, table)
        rows = before.rows if observed is None else before.rows.merged(observed)
        history = replace(before, rows=rows, stamps=before.stamps | stamps_of(layout, table, rows.last))
        used = [] if plans is None else issued.read_plans(tracker, plans, rows.groups)
        first = min([first_change(before.rows, rows), *(period for period, _, _ in used)])
        if first <= rows.last or used:
            tracker.update(history, first, used)
        self.intake = intake
        if first > rows.last:
            return "The policy had all of these rows already, or set them aside, so nothing changed."
        report_aside(layout, table, rows, tracker.known(rows.last).aside)
        new = int(rows.present.sum() - before.rows.present.sum())
        moved = f" The margin went from {margin:.2f} to {tracker.record.margin_after():.2f} spreads." * self.has_risk
        taken = f"Took in {counted(new, 'new instance')}, and knows outcomes up to {self.latest_outcome()}."
        return f"{taken}\n{self._scores_from(first)}{moved}"

    def _scores_from(self, first: int) -> str:
        """How the plans from that period on turned out, in a sentence."""
        scored = [entry for period, _, entry in self.tracker.record.listed() if period >= first and entry.scored]
        if not scored:
            return "No plan was scored."
        mean = pd.Series([entry.realised for entry in scored]).mean() * (-1 if self.problem.maximise else 1)
        failed = f", and {sum(entry.failed > 0 for entry in scored)} failed" * self.has_risk
        return f"Scored {counted(len(scored), 'plan')}: the mean objective was {mean:,.2f}{failed}."

    @property
    def record(self) -> pd.DataFrame:
        history = self.tracker.history
        scored = [each for each in self.tracker.record.listed() if each[2].scored]
        failed = np.array([entry.failed for *_, entry in scored], float) if self.has_risk else np.zeros(len(scored))
        cost = np.array([entry.realised for *_, entry in scored], float)
        times = history.times(np.array([each[0] for each in scored], int))
        keys = {self.layout.timing.time: times} | group_columns(
            history, history.rows.numbers([each[1] for each in scored])
        )
        frame = pd.DataFrame(keys | {"failed": failed, "realised": 0.0 - cost if self.problem.maximise else cost})
        return frame.sort_values(list(keys), ignore_index=True)

    def with_problem(self, problem: Problem) -> "TimedPolicy":
        """A policy for another model with all that this one has learned, and with a record of its own."""
        old = self.tracker
        record = Record(old.record.risk, old.record.margin_after(), old.record.least_margin)
        history = replace(old.history, estimates=dict(old.history.estimates))
        forecasts = replace(old.forecasts, table=old.forecasts.table.copy())
        tracker = replace(
            old, schema=old.schema._replace(problem=problem), history=history, forecasts=forecasts, record=record
        )
        tracker._fits = dict(old._fits)
        return TimedPolicy(tracker, dict(self.checkpoint), self.name, self.intake)

    def latest_outcome(self) -> str:
        rows = self.tracker.history.rows
        return self.layout.clock.name(
            rows.first + np.flatnonzero(~np.isnan(self.layout.unknown_of(rows)).all((0, 2)))[-1]
        )

    def _failures(self) -> np.ndarray:
        failed = np.array([entry.failed for *_, entry in self.tracker.record.listed()], float)
        return failed[~np.isnan(failed)]

    @property
    def has_risk(self) -> bool:
        return bool(self.tracker.tuning.can_fail or self.problem.rows or self._failures().any())

    def promise(self) -> str:
        if not self.has_risk:
            return "No constraint can break, so the policy has no risk to state."
        failed, what = self._failures(), "uncertain rows" if self.tracker.schema.measure == "rows" else "plans"
        so_far = f" So far it is {failed.mean():.1%}, over {counted(len(failed), 'instance')}." if len(failed) else ""
        return (
            f"The risk is tracked: the margin moves so that {100 * self.tracker.record.risk:g}% of {what} fail in the "
            f"long run.{so_far}\nThat is a rate over time, and no certificate for any one period."
        )

    def __str__(self) -> str:
        sizes = (
            f"{len(own_variables(self.problem))} variables and {len(self.problem.rows)} uncertain rows that must hold"
        )
        ahead = f" It carries a state, and plans {self.tracker.planner.horizon} periods ahead." * bool(
            self.layout.carried
        )
        forecaster = f"It forecasts by {self.tracker.method}, and knows outcomes up to {self.latest_outcome()}."
        return f"Policy for a model of {sizes}.{ahead}\n{forecaster}\n{self.promise()}"

    def to_data(self) -> dict[str, Any]:
        own = {"tracker": self.tracker.to_data(), "intake": self.intake.to_data(), "identity": self.identity}
        return {"schema": self.tracker.schema.to_data(), "timed": packed(own)}

    def to_checkpoint(self) -> dict[str, Any]:
        return self.checkpoint | {"odece": self.to_data() | {"source": self.source}}

    def save(self, path: str | Path) -> None:
        write_checkpoint(path, self.to_checkpoint())
        issued.forget(path, self.identity, self.tracker.record)

    def remember_beside(self, path: str | Path) -> None:
        """Keep the latest plans beside a checkpoint, which stays as it is."""
        try:
            issued.remember(path, self.identity, self.latest_plans)
        except InputError as error:
            warnings.warn(
                f"{error} The plans are written, but not remembered. Give them to `update` with --plans.", stacklevel=2
            )

    def recall_beside(self, path: str | Path) -> None:
        for period, group, entry in issued.recall(path, self.identity):
            if not ((earlier := self.tracker.record.get(period, group)) and earlier.scored):
                self.tracker.record.add(period, group, entry)

    @classmethod
    def from_checkpoint(cls, checkpoint: dict[str, Any], name: str, settings: Settings) -> "TimedPolicy":
        saved = checkpoint["odece"]
        if saved["timed"] is None:
            raise InputError(f"{name}: is from the middle of a run. Resume that, or give its model.ckpt.")
        own, schema = unpacked(saved["timed"]), Schema.from_data(saved["schema"])
        policy = cls(
            Tracker.from_data(schema, own["tracker"], settings), checkpoint, name, Intake.from_data(own["intake"])
        )
        policy.identity = own["identity"]
        return policy
