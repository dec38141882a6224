"""The quantiles that a policy stated during a back-test, and whether they held."""

import numpy as np
from scipy.special import ndtri

from odece.decisions.hard_rows import effects_on
from odece.decisions.period_planner import PeriodPlanner
from odece.policies.simulation import Played, Turn
from solvers.problems.two_stage import TwoStageProblem

LEVELS = (np.arange(50) + 0.5) / 50
SHOWN = (0.1, 0.5, 0.9)


class Quantiles:
    """It is shown each turn, and keeps the quantiles at `LEVELS` of its paths, which are too many to keep."""

    def __init__(self, planner: PeriodPlanner) -> None:
        self.planner, problem = planner, planner.problem
        self.of_unknowns: list[np.ndarray] = []
        """(B, U, levels) for each turn"""
        self.of_rows: list[np.ndarray] = []
        """(B, R, levels) for each turn, of what the errors add to each priced row"""
        self.ahead = planner.layout.measured * min(planner.horizon - 1, 1)
        """(U,) the period of the horizon that is judged. A measured unknown is first forecast for the second."""
        priced = isinstance(problem, TwoStageProblem) and len(problem.priced.row) and not planner.layout.carried
        self._effects = effects_on(problem, problem.priced.row) if priced else None  # type: ignore[attr-defined]

    def __call__(self, turn: Turn) -> None:
        if (paths := turn.prospect.paths) is None:
            return
        first, places = paths[:, :, 0].swapaxes(1, 2), (LEVELS * paths.shape[1]).astype(int)
        judged = paths[:, :, self.ahead, np.arange(len(self.ahead))].swapaxes(1, 2)
        self.of_unknowns.append(np.sort(judged, 2)[..., places])
        if self._effects is not None:
            errors = (first - turn.prospect.mean[:, 0, :, None]).swapaxes(0, 1)
            changes = (self._effects @ errors.reshape(len(errors), -1)).reshape(-1, *errors.shape[1:])
            self.of_rows.append(np.sort(changes.swapaxes(0, 1), 2)[..., places])

    def held(self, ours: Played, truth: np.ndarray) -> dict[str, float]:
        """For each level that is shown, the share of the `truth` (B, U) below its quantile. A tie counts in part.

        Without paths, the quantiles are those of a normal distribution with each hard row's spread.
        """
        prospect = ours.turn.prospect
        if self.of_unknowns:
            stated = np.concatenate(self.of_unknowns)
        elif self.planner.problem.rows:
            errors = (truth - prospect.mean[:, 0])[:, None]
            known = self.planner.with_state(prospect.known[:, 0], ours.state)
            truth = self.planner.rows.changes(np.nan_to_num(ours.plan.x), known, prospect.mean[:, 0], errors)[:, 0]
            stated = prospect.spread[..., None] * ndtri(LEVELS)
        else:
            return {}
        unsure = ~np.isnan(truth) & (stated[..., 0] < stated[..., -1])
        below, equal = (compare(stated[unsure], truth[unsure][:, None]).mean(1) for compare in (np.less, np.isclose))
        shares = {f"{level:g}": ((level - below) / equal.clip(min=1e-9)).clip(0, 1) for level in SHOWN}
        return {level: float(each.mean()) for level, each in shares.items() if len(each)}
