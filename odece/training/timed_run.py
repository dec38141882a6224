"""What a Lightning run does for a task with time. With no weights to train, it fits a policy and tunes it."""

from functools import cached_property
from typing import Any

import numpy as np
from lightning import LightningModule

from datamodules.table.datamodule import TableDataModule
from datamodules.table.layouts import FEWEST_PERIODS
from odece.decisions.prospects import joined
from odece.policies.hindsight import with_foresight
from odece.policies.plans import own_variables
from odece.policies.simulation import Played
from odece.policies.timed import TimedPolicy
from surefoot_base.checkpoints import plain
from surefoot_base.errors import InputError


class TimedRun:
    """The policy learns from the whole history. Its test is a back-test of the latest periods, fitted apart."""

    def __init__(self, data: TableDataModule, risk: float, forecaster: Any, arguments: dict[str, Any] | None) -> None:
        self.data, self.settings = data, (risk, forecaster, arguments)
        self.saved: dict[str, Any] = {}

    def fit(self, module: LightningModule) -> None:
        """Each setting of the dials that was played is a step of the curves `tuning/...`."""
        policy = TimedPolicy.fit(self.data.task, self.data.table, *self.settings, self.data.settings)
        self.saved = policy.to_data() | {"source": plain(self.data.source())}
        for logger in module.loggers:
            for step, point in enumerate(policy.tracker.tuning.curve):
                logger.log_metrics({f"tuning/{name}": value for name, value in point.items()}, step)

    @cached_property
    def tested(self) -> tuple[TimedPolicy, Played, Played] | None:
        """The back-test's policy, its plans and those of foresight. None if the history is too short to spare any."""
        data, layout = self.data, self.data.schema.layout
        assert layout is not None
        times = layout.times(data.table)
        periods = np.unique(layout.clock.periods(times))
        place = max(round((1 - data.test) * len(periods)), 2 * FEWEST_PERIODS + layout.timing.lead)
        if place >= len(periods):
            return None
        start = min(times[layout.clock.periods(times) == periods[place]].min(), layout.clock.starts(periods)[place])
        policy = TimedPolicy.fit(data.task, data.table, *self.settings, data.settings, start)
        tracker, whole = policy.tracker, policy.with_all_rows(data.table)
        state = np.tile(tracker.planner.first_state(), (len(whole.rows.groups), 1))
        ours = joined(list(tracker.play(whole, policy.layout.clock.first_period_from(start), state.copy())))
        return policy, ours, with_foresight(tracker, ours, state)

    def test_figures(self) -> dict[str, float]:
        if self.tested is None or not self.tested[1].scored.any():
            return {}
        policy, ours, foresight = self.tested
        cost, optimum = ours.settled.cost, foresight.settled.cost
        counts = (
            ours.scored
            & np.isfinite(cost + optimum)
            & ((ours.settled.failed == 0) | policy.tracker.planner.settler.by_rows)
        )
        if has_state := bool(policy.layout.carried):
            # The test begins with an empty state, which its first periods only fill.
            periods = ours.turn.period - ours.turn.period[0]
            counts &= periods >= min(policy.tracker.planner.horizon, periods[-1] // 2)
        sense, sizes = -1 if policy.problem.maximise else 1, np.abs(optimum[counts])
        with np.errstate(invalid="ignore", divide="ignore"):
            relative = ((cost - optimum)[counts] / sizes)[sizes > 1e-9]
            return {
                "infeasibility": float(policy.record["failed"].mean()),
                # With a state, foresight may well pay more in one period, to pay less in another.
                "regret": np.nan if has_state else float(relative.sum() / np.float64(len(relative))),
                "no_solution": float(np.isnan(cost[ours.scored]).mean()),
                "mean_objective": float(sense * cost[counts].sum() / counts.sum()),
                "mean_optimum": float(sense * optimum[counts].sum() / counts.sum()),
                "normalised_regret": float((cost - optimum)[counts].sum() / sizes.sum()),
            }

    def figures(self) -> dict[str, Any]:
        """For `result.json`."""
        policy = TimedPolicy.from_checkpoint({"odece": self.saved}, "The policy", self.data.settings)
        figures: dict[str, Any] = self.test_figures() | {
            "instances": int(self.tested[1].scored.sum()) if self.tested else 0
        }
        if policy.has_risk:
            figures |= {"risk": self.settings[0], "margin": policy.tracker.record.margin_after(), "tracked": True}
        if policy.layout.carried:
            tuning = policy.tracker.tuning
            figures |= {"horizon": policy.tracker.planner.horizon, "tuning_gain": tuning.gain}
        return figures | {"forecaster": str(policy.tracker.method), "data": self.data.origin()}

    def predictions(self) -> tuple[list[str], list[list[Any]]]:
        if self.tested is None:
            raise InputError("The history is too short to have test periods. Use `surefoot decide` for new ones.")
        policy, ours, _ = self.tested
        names = own_variables(policy.problem)
        rows = [
            [not np.isnan(x[0]), *(None if np.isnan(each) else each for each in x)]
            for x in ours.plan.x[:, : len(names)].tolist()
        ]
        return ["found", *names], rows
