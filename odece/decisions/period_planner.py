"""Plans one period of a task with time, and settles it. With a state, it looks over the whole horizon to do so."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import ndtri

from datamodules.series.clock import DAY
from datamodules.series.layout import Layout
from odece.decisions.error_model import ErrorModel
from odece.decisions.errors import MEMORY, spreads
from odece.decisions.hard_rows import PRICED_AT, HardRows, margin_change
from odece.decisions.horizon import HorizonProgram
from odece.decisions.leaning import PRICE_RATE, Leaning
from odece.decisions.margin import Cautious
from odece.decisions.planner import Outlook, Planner
from odece.decisions.prospects import Dials, Expected, Prospect
from odece.decisions.row_prices import margin_shifts
from odece.decisions.settling import Settled, Settler
from odece.decisions.solver import Solver
from odece.decisions.unrolling import Unrolled
from solvers.problems import Problem
from solvers.problems.derived import without_integers
from solvers.problems.two_stage import TwoStageProblem, linear_core
from solvers.solutions import Settings, Solutions, Status
from surefoot_base.errors import InputError

_PATH_VALUES, _FEWEST_PATHS, _MOST_PATHS = 512, 64, 256
"""Paths over a horizon number the first of these divided by its length, within the other two."""
_MOST_BLOCK_ROWS = 400
_QUICK_ROWS, _QUICK_VARIABLES = 24, 256


class Plan(NamedTuple):
    """For B instances."""

    x: np.ndarray
    objective: np.ndarray
    """As expected of this period, and as minimised."""
    status: np.ndarray
    relaxed: np.ndarray
    tightening: np.ndarray
    idle: np.ndarray
    """Whether the margin had no say."""


def horizon_of(layout: Layout) -> int:
    """The stated one, or else the shortest: two periods past the longest delay, a day, or with no longer delay six."""
    delay = max((len(each.slots) for each in layout.carried), default=0)
    if layout.timing.horizon or not delay:
        return layout.timing.horizon or 1
    day = 0 if layout.clock.monthly else min(DAY // layout.clock.length, 96)
    return max(delay + 2, day, 6 * (delay == 1))


class PeriodPlanner:
    """`units` (U,) are the amounts of which the unknowns are whole multiples, or NaN."""

    def __init__(
        self, problem: Problem, layout: Layout, by_rows: bool, units: np.ndarray, settings: Settings, horizon: int
    ) -> None:
        self.problem, self.layout, self.units, self.settings = problem, layout, units, settings
        self.horizon, self.core, self.rows = horizon, linear_core(problem), HardRows(problem)
        self.settler = Settler(problem, by_rows, layout.timing.failure, [each.next for each in layout.carried])
        self.recourse = problem.recourse if isinstance(problem, TwoStageProblem) else np.zeros(0, int)
        general = problem.general if isinstance(problem, TwoStageProblem) else self.recourse
        required, self.program = bool(layout.carried or layout.timing.failure), None
        # Whole-number recourse in a single period is left to `Planner`, which copies it for each scenario.
        if required or (len(general) and not problem.domain.integer[general].any()):
            self.program = self._program(yielding=False)
            if (rows := np.diff(self.program.recourse.blocks.rows).max(initial=0)) > _MOST_BLOCK_ROWS:
                if required:
                    raise InputError(
                        f"{rows} rows of one period's recourse hang together, and the limit is {_MOST_BLOCK_ROWS}."
                    )
                self.program = None
        self.needs_paths = self.program is not None or isinstance(problem, TwoStageProblem)
        self.path_count = (
            int(np.clip(_PATH_VALUES // self.horizon, _FEWEST_PATHS, _MOST_PATHS)) if self.program else MEMORY
        )
        self.reach = self.program.recourse.reach if self.program and not problem.rows else 0
        """How many periods pass before a plan has any effect on failing."""

    def _program(self, yielding: bool) -> HorizonProgram:
        assert self.core is not None
        # `looking_far_enough` takes a longer horizon only if it does better even so.
        sparse = self.horizon > horizon_of(self.layout)
        return HorizonProgram(Unrolled(self.core, self.recourse, self.layout, self.horizon, yielding, sparse))

    @cached_property
    def _yielding(self) -> HorizonProgram:
        return self._program(yielding=True)

    @cached_property
    def _leaning(self) -> Leaning:
        assert self.core is not None
        return Leaning(self.core, self.units)

    @cached_property
    def _planner(self) -> Planner:
        return Planner(self.problem)

    def for_trials(self) -> "PeriodPlanner":
        """This planner or, for a large integer problem, that of its relaxation, which serves to compare forecasts."""
        problem, core = self.problem, self.core
        if core is None or self.program is not None or not core.domain.integer.any():
            return self
        if len(core.all_rows) <= _QUICK_ROWS and len(core.variables) <= _QUICK_VARIABLES:
            return self
        relaxed: Problem = without_integers(core)
        if isinstance(problem, TwoStageProblem):
            relaxed = TwoStageProblem(without_integers(core), problem.recourse.tolist(), problem.added)
        return PeriodPlanner(relaxed, self.layout, self.settler.by_rows, self.units, self.settings, self.horizon)

    def with_horizon(self, horizon: int) -> "PeriodPlanner":
        return PeriodPlanner(self.problem, self.layout, self.settler.by_rows, self.units, self.settings, horizon)

    def with_state(self, known: np.ndarray, state: np.ndarray) -> np.ndarray:
        """The problem's known parameters: the period's own (B, K), and what is carried into it."""
        return np.hstack([known, state[:, [each.slots[0] for each in self.layout.carried]]])

    def prospect(
        self, model: ErrorModel, groups: np.ndarray, expected: Expected, state: np.ndarray, risks: tuple[float, float]
    ) -> Prospect:
        """`risks` are the tracked one, and the one to plan for."""
        count, horizon, unknowns = expected.mean.shape
        prospect = Prospect.sure(expected.known, expected.mean, len(self.problem.rows))
        if expected.known_spread is not None:
            prospect = prospect._replace(known_spread=expected.known_spread)
        if not self.needs_paths and not self.problem.rows:
            return prospect
        now = expected.mean.reshape(count, -1)
        stated = None if expected.spread is None else expected.spread.reshape(count, -1)
        unseen = np.zeros(count, bool) if expected.unseen is None else expected.unseen
        errors = model.errors(groups, now, stated, unseen)
        if expected.widening is not None:
            errors *= np.tile(expected.widening, horizon)[:, None]
        doubt = np.zeros((count, 0, horizon, unknowns)) if expected.doubt is None else expected.doubt
        if self.needs_paths:
            paths = model.paths(
                groups, now, errors, doubt.reshape(count, doubt.shape[1], now.shape[1]), self.path_count
            )
            prospect = prospect._replace(paths=paths.reshape(count, -1, horizon, unknowns))
        if not self.problem.rows:
            return prospect

        known, mean = self.with_state(expected.known[:, 0], state), expected.mean[:, 0]
        # Where an unknown multiplies a variable, its error counts at the plan for the mean forecast.
        x = (
            np.nan_to_num(self.plan(prospect._replace(paths=None), state, Dials(0.0)).x)
            if self.rows.effects is None
            else None
        )
        changes = self.rows.changes(x, known, mean, errors[..., :unknowns])
        spread = spreads(changes, min(risks), model.recent)
        floor = np.where(unseen[:, None], np.nan_to_num(np.fmax.reduce(changes, 1)), -np.inf)
        if doubt.shape[1]:
            added = np.linalg.norm(self.rows.changes(x, known, mean, doubt[:, :, 0]), axis=1)
            spread = np.hypot(spread, added)
            # The margin was learned from ordinary errors, so it may be too low for those of a blank.
            floor = np.where(added > 0, np.maximum(floor, ndtri(1 - risks[1]) * added), floor)
        shifts, idle = np.zeros_like(spread), prospect.idle
        if model.recent and not self.layout.carried:
            worth = self.rows.prices(known, mean, PRICED_AT * spread, self.settings) * spread
            shifts, idle = margin_shifts(np.nan_to_num(worth)), (worth <= 0).all(1)
        if risks[0] != risks[1]:
            needed = changes / np.where(spread > 0, spread, np.nan)[:, None] - shifts[:, None]
            needed = needed.reshape(count, -1, 1) if self.settler.by_rows else np.fmax.reduce(needed, 2, keepdims=True)
            shifts = shifts + (margin_change(needed, *risks) - np.log(risks[0] / risks[1]) / PRICE_RATE)[:, None]
        return prospect._replace(spread=spread, shifts=shifts, floor=floor, idle=idle)

    def plan(
        self, prospect: Prospect, state: np.ndarray, dials: Dials, fallback: bool = True, exact: bool = True
    ) -> Plan:
        """With `fallback`, the safest plan that exists where the margin leaves none. A trial need not be `exact`."""
        margin = np.broadcast_to(dials.margin, len(state))[:, None]
        tightening = np.maximum((margin + prospect.shifts) * prospect.spread, prospect.floor)
        known = prospect.known.copy()
        known[:, 0] += margin.clip(min=0) * prospect.known_spread * self.rows.strict_sides[: known.shape[2]]
        known = np.where(known * prospect.known < 0, 0.0, known)
        prospect, idle = prospect._replace(known=known), prospect.idle
        if self.program is None:
            solutions, relaxed = self._one_period(prospect, tightening, fallback)
        else:
            solutions, relaxed, may_fail = self._over_horizon(prospect, state, dials, tightening, fallback, exact)
            idle = ~may_fail & (idle | (not self.problem.rows))
        return Plan(solutions.x, solutions.objective, solutions.status, relaxed, tightening, idle)

    def _one_period(self, prospect: Prospect, tightening: np.ndarray, fallback: bool) -> tuple[Solutions, np.ndarray]:
        known, mean = (torch.from_numpy(np.ascontiguousarray(part[:, 0])) for part in (prospect.known, prospect.mean))
        errors = None if prospect.paths is None else torch.from_numpy(prospect.paths[:, :, 0]) - mean[:, None]
        # A row gives way in steps of its spread, so one that has none takes a share of its size.
        unit = prospect.spread
        if (unit == 0).any():
            sizes = self.problem.size(known.new_ones(len(known), len(self.problem.variables)), known, mean)
            unit = np.where(unit > 0, unit, 1e-3 * sizes.numpy().clip(min=1e-9))
        outlook = Outlook(
            known, mean, Cautious(mean, torch.from_numpy(tightening)), torch.from_numpy(unit), None, errors
        )
        self._planner.solver = Solver(self.settings)
        if fallback:
            return self._planner.with_fallback(outlook)
        return self._planner.solutions(outlook), np.zeros(len(known), bool)

    def _over_horizon(
        self, prospect: Prospect, state: np.ndarray, dials: Dials, tightening: np.ndarray, fallback: bool, exact: bool
    ) -> tuple[Solutions, np.ndarray, np.ndarray]:
        assert self.program is not None and self.core is not None
        count, paths = len(state), self._leaning.paths(prospect, dials)
        mean, known = paths.mean(2), self.with_state(prospect.known[:, 0], state)
        first = mean[:, : len(self.units)]
        prices = self._leaning.prices(known, first, np.broadcast_to(dials.margin, count))
        fixed = np.hstack([np.ones((count, 1)), prices, state, tightening, prospect.known.reshape(count, -1), mean])
        solutions, may_fail = self.program.solve(fixed, paths, self.settings, exact)
        relaxed = (solutions.status == Status.INFEASIBLE) & fallback
        if relaxed.any():
            yielded, may_fail[relaxed] = self._yielding.solve(fixed[relaxed], paths[relaxed], self.settings, exact)
            solutions.fill(np.flatnonzero(relaxed), yielded)
        solutions.objective += self.core.cost(
            *(torch.from_numpy(np.ascontiguousarray(each)) for each in (solutions.x, known, first))
        ).numpy()
        return solutions, relaxed & solutions.found, may_fail

    def settle(self, x: np.ndarray, known: np.ndarray, state: np.ndarray, truth: np.ndarray) -> Settled:
        return self.settler.settle(x, self.with_state(known, state), truth, self.settings)

    def next_state(self, state: np.ndarray, settled: Settled) -> np.ndarray:
        """(B, L) each slot takes the one behind it, and the last takes `next`. Without a plan, all stays."""
        sources = self._sources
        moved = np.hstack([state, settled.x])[:, sources]
        return np.where(np.isnan(moved).any(1, keepdims=True), state, moved)

    @cached_property
    def _sources(self) -> np.ndarray:
        columns = {name: column for column, name in enumerate(self.problem.variables, len(self.layout.state))}
        return np.array(
            [source for each in self.layout.carried for source in (*each.slots[1:], columns[each.next])], int
        )

    def state_limits(self) -> tuple[np.ndarray, np.ndarray]:
        """(L,) the least and the most that each slot can hold: the bounds of the variable that fills it."""
        columns = {name: column for column, name in enumerate(self.problem.variables)}
        filling = [columns[each.next] for each in self.layout.carried for _ in each.slots]
        return self.problem.domain.lower[filling], self.problem.domain.upper[filling]

    def first_state(self) -> np.ndarray:
        """(L,) zero, or as near to that as each slot can be."""
        return np.clip(0.0, *self.state_limits())
