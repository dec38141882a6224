"""The fitted policy of a task with time, as arrays: it plans a period, takes in what happened, and tracks its risk.

A plan rests only on `History.known_for` its period. Rows are taken in one period at a time, whatever portions they
come in, so a back-test equals daily use.
"""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from tqdm import tqdm

from datamodules.instances import Schema
from datamodules.series.history import History, without_outcomes
from datamodules.series.panel import Group, Panel, filled, taken
from datamodules.series.screen import doubtful_inputs
from odece.decisions import censoring
from odece.decisions.errors import MEMORY
from odece.decisions.leaning import PRICE_RATE
from odece.decisions.period_planner import PeriodPlanner, Plan
from odece.decisions.prospects import Dials, Prospect
from odece.forecasting.forecaster import UsersMethod
from odece.forecasting.methods import Method
from odece.forecasting.series import Candidate
from odece.forecasting.threads import one_thread
from odece.policies.expecting import Expecter
from odece.policies.past_forecasts import PastForecasts
from odece.policies.record import Entry, Record
from odece.policies.simulation import Played, Turn, failures, settle, simulate
from odece.policies.tuning import Tuning
from solvers.solutions import Settings

_USUAL = 28
"""The usual count of instances in a period is that of this many."""


@dataclass
class Tracker:
    """The forecaster is fitted to the periods up to `first_fit`, and again whenever `refit_every` more are known."""

    schema: Schema
    units: np.ndarray
    method: Method
    history: History
    forecasts: PastForecasts
    first_fit: int
    tuning: Tuning
    record: Record
    settings: Settings = field(default_factory=Settings)
    learned: dict[int, Any] = field(default_factory=dict)
    """What stored fits had learned, by their last period."""

    def __post_init__(self) -> None:
        self.layout = self.history.layout
        self._fits: dict[int, Expecter] = {}
        self._views: dict[int, History] = {}

    @cached_property
    def planner(self) -> PeriodPlanner:
        by_rows, horizon = self.schema.measure == "rows", self.forecasts.table.shape[2]
        return PeriodPlanner(self.schema.problem, self.layout, by_rows, self.units, self.settings, horizon)

    def known(self, last: int) -> History:
        """What was known once a period had ended. The latest few are kept, since screening them takes time."""
        if (last := min(last, self.history.rows.last)) not in self._views:
            kept = {end: view for end, view in self._views.items() if abs(end - last) <= self.layout.timing.lead}
            self._views = kept | {last: self.history.until(last)}
        return self._views[last]

    def add_groups(self, panel: Panel) -> None:
        """Give the groups of a panel their numbers, if they are new."""
        if not set(panel.groups) <= set(self.history.rows.groups):
            rows = self.history.rows
            empty = replace(Panel.blank(panel.groups, rows.last, rows.last, rows.values.shape[2:]), labels=panel.labels)
            self.history = replace(self.history, rows=rows.merged(empty))
            self._views = {}

    def turn(
        self, period: int, groups: np.ndarray, asked: np.ndarray, state: np.ndarray, risk: float | None = None
    ) -> tuple[Turn, np.ndarray]:
        """What the plans of some `groups` rest on, and their `Entry.forecast`. `asked` is (G, H, C, V), with blanks.

        Another `risk` than the tracked one moves the margin by what recent errors suggest.
        """
        last = period - self.layout.timing.lead
        history, wanted = self.known(last), np.isin(np.arange(len(asked)), groups)
        asked = without_outcomes(self.layout, asked)
        asked[doubtful_inputs(self.layout, history.believed, asked)] = np.nan
        expected = self._expecter(history).expect(history, period, asked, wanted)
        model, forecast = self.forecasts.error_model(history, self.units, period), expected.mean.copy()
        expected = expected._replace(mean=model.shifted(groups, expected.mean))
        risks = self.record.risk, risk or self.record.risk
        prospect = self.planner.prospect(model, groups, expected, state, risks)
        # Errors are those of forecasts that had all that they usually have.
        if expected.widening is not None:
            forecast[(expected.widening > 1).any(1)] = np.nan
        if expected.doubt is not None:
            forecast[:, 0][np.linalg.norm(expected.doubt[:, :, 0], axis=1) > model.typical[groups] / 2] = np.nan
        if expected.unseen is not None:
            forecast[expected.unseen] = np.nan
        margin = self.record.margin_after(last) + np.log(risks[0] / risks[1]) / PRICE_RATE
        truth = np.full(forecast[:, 0].shape, np.nan)
        return Turn.of(groups, period, prospect, self.tuning.dials._replace(margin=margin), truth), forecast

    def issue(
        self, turn: Turn, forecast: np.ndarray, state: np.ndarray, plan: Plan, issued: bool = True
    ) -> list[tuple[int, Group, Entry]]:
        """Remember plans, to score them once their outcomes come. Returns what was noted."""
        noted, period = [], int(turn.period[0])
        known, mean = turn.prospect.known[:, 0], turn.prospect.mean[:, 0]
        for at, group in enumerate(self.history.rows.groups[each] for each in turn.group.tolist()):
            earlier = self.record.get(period, group)
            # A plan for a period whose outcomes are in already is only a look back.
            if period > self.first_fit and not (earlier and earlier.scored):
                flags = issued, bool(plan.idle[at]), bool(plan.relaxed[at])
                entry = Entry(plan.x[at], state[at], known[at], mean[at], forecast[at], *flags)
                self.record.add(period, group, entry)
                noted.append((period, group, entry))
        return noted

    @one_thread()
    def update(self, history: History, first: int, plans: list[tuple[int, Group, Entry]]) -> None:
        """Take a history that differs from period `first` on, and the `plans` that were issued. All or nothing."""
        working = copy.copy(self)
        working._rewind(history, first)
        for each in plans:
            working.record.add(*each)
        for period in tqdm(
            working._periods_from(max(first, self.first_fit + 1)), "Taking in", leave=False, delay=3, disable=None
        ):
            working._take_in(period)
        vars(self).update(vars(working))

    def play(self, history: History, first: int, state: np.ndarray, watch: Any = None) -> Iterator[Played]:
        """Decide each period of a longer history from `first` on, as daily use would. `watch` is shown each turn."""
        forecasts: list[np.ndarray] = []
        self._rewind(history, self.history.rows.last + 1)
        waiting = self._periods_from(self.first_fit + 1)[::-1]

        def take_in(last: float) -> None:
            while waiting and waiting[-1] <= last:
                self._take_in(waiting.pop())

        def turns() -> Iterator[Turn]:
            rows = self.history.rows
            for period in tqdm(
                self._periods_from(first), "Deciding", unit=" periods", leave=False, delay=3, disable=None
            ):
                take_in(period - self.layout.timing.lead)
                groups = np.flatnonzero(rows.present[:, period - rows.first])
                asked = rows.at(period + np.arange(self.planner.horizon))
                turn, forecast = self.turn(period, groups, asked, state[groups])
                forecasts.append(forecast)
                if watch is not None:
                    watch(turn)
                yield turn._replace(
                    truth=self.layout.pick(asked[groups, 0, :, self.layout.first_unknown :], self.layout.unknown)
                )

        for played in simulate(self.planner, turns(), state):
            self.issue(played.turn, forecasts.pop(), played.state, played.plan)
            yield played
        take_in(np.inf)

    def _periods_from(self, first: int) -> list[int]:
        periods = self.history.rows.first + np.flatnonzero(self.history.rows.present.any(0))
        return periods[periods >= first].tolist()

    def _rewind(self, history: History, first: int) -> None:
        """Take that history, and forget all that followed from the periods from `first` on."""
        kept = max(first, self.first_fit + 1)
        estimates = {period: each for period, each in self.history.estimates.items() if period < kept}
        self.history, self.record = replace(history, estimates=estimates), self.record.rewound(kept)
        self._fits, self.learned = (
            {last: fit for last, fit in each.items() if last < first} for each in (self._fits, self.learned)
        )
        self._views = {}

    def _take_in(self, period: int) -> None:
        """Note a period's forecasts, estimate what is censored, score its plans, and move the margin."""
        rows, layout, planner = self.history.rows, self.layout, self.planner
        logged = layout.pick(rows.values[:, period - rows.first, :, layout.first_unknown :], layout.unknown)
        groups = np.flatnonzero(~np.isnan(logged).all(1))
        if not len(groups):
            return
        entries = [self.record.get(period, rows.groups[group]) for group in groups.tolist()]
        forecasts = np.array(
            [np.full((planner.horizon, logged.shape[1]), np.nan) if each is None else each.forecast for each in entries]
        )
        if (lacking := np.isnan(forecasts[:, 0]).any(1)).any():
            state = np.tile(planner.first_state(), (lacking.sum(), 1))
            turn, forecasts[lacking] = self.turn(
                period, groups[lacking], rows.at(period + np.arange(planner.horizon)), state
            )
            for entry, mean, known in zip(
                np.array(entries)[lacking], turn.prospect.mean, turn.prospect.known, strict=True
            ):
                if entry is not None:
                    entry.mean, entry.known = filled(entry.mean, mean[0]), filled(entry.known, known[0])
            unplanned = np.array([each is None for each in entries])[lacking]
            if unplanned.any() and not layout.carried:
                turn = turn.take(unplanned)
                plan = planner.plan(turn.prospect, state[unplanned], turn.dials)
                self.issue(turn, forecasts[lacking][unplanned], state[unplanned], plan, issued=False)
        self.forecasts.note(period, groups, forecasts)
        if rows.censored is not None and (rows.censored[:, period - rows.first]).any():
            periods = np.arange(max(period - MEMORY + 1, rows.first), period + 1)
            estimates = estimate_censored(self.history, self.units, self.forecasts, periods)
            self.history.estimates[period] = estimates[:, -1]
        self._score(period, groups, logged)
        counts = rows.present[:, : period - rows.first + 1][:, -_USUAL:].sum(0)
        self.record.track(period, counts[counts > 0].mean())

    def _score(self, period: int, groups: np.ndarray, logged: np.ndarray) -> None:
        history, layout, keys = self.known(period), self.layout, self.history.rows.groups
        entries = {group: entry for group in groups.tolist() if (entry := self.record.get(period, keys[group]))}
        if not entries:
            return
        groups, at = np.array(list(entries)), period - history.rows.first
        x, state, known, mean = (
            np.array([getattr(each, name) for each in entries.values()]) for name in ("x", "state", "known", "mean")
        )
        known = filled(layout.pick(history.believed.values[groups, at, :, layout.feature_count :], layout.known), known)
        turn = Turn.of(groups, period, Prospect.sure(known[:, None], mean[:, None], 0), Dials(0.0), logged[groups])
        played = settle(self.planner, turn, state, Plan(x, *[np.empty(0)] * 5))
        failed = failures(self.planner, played, history.outcomes[groups, at])
        doubted = history.aside[groups, at, :, layout.first_unknown :].any((1, 2)) & np.isnan(failed)
        for number, (group, entry) in enumerate(entries.items()):
            entry.scored = bool(played.scored[number] and not doubted[number])
            reached = period >= self.record.beginnings[keys[group]] + self.planner.reach
            if entry.scored:
                entry.realised, entry.failed = played.settled.cost[number], failed[number] if reached else np.nan

    def _expecter(self, history: History) -> Expecter:
        """The fit for plans that know this history. Older ones are let go, and fitted again should they be needed."""
        timing, rows = self.layout.timing, history.rows
        latest = rows.last
        while (
            latest > self.first_fit
            and np.isnan(rows.values[:, latest - rows.first, :, self.layout.first_unknown :]).all()
        ):
            latest -= 1
        last = self.first_fit + max(latest - self.first_fit, 0) // timing.refit_every * timing.refit_every
        if rows.last < self.first_fit:
            # With a `lead`, the first periods after the fit may not know all that it does.
            last = self.first_fit + 1 - timing.lead
        if last not in self._fits:
            fitted = Expecter(self.method.fit(self.known(last), self.learned.get(last)), last - rows.first + 1)
            self._fits = {end: each for end, each in self._fits.items() if end >= last - timing.refit_every} | {
                last: fitted
            }
        return self._fits[last]

    def refit_if_due(self) -> Expecter:
        return self._expecter(self.known(self.history.rows.last))

    @one_thread()
    def to_data(self) -> dict[str, Any]:
        latest = self.refit_if_due()
        last = next(end for end, each in self._fits.items() if each is latest)
        return {
            "units": self.units,
            "method": self.method.to_data(),
            "history": self.history.to_data(),
            "forecasts": vars(self.forecasts),
            "first_fit": self.first_fit,
            "tuning": self.tuning._asdict(),
            "record": self.record.to_data(),
            "learned": {last: latest.fitted.to_data(self.planner.horizon)},
        }

    @classmethod
    def from_data(cls, schema: Schema, data: dict[str, Any], settings: Settings) -> "Tracker":
        assert schema.layout is not None
        method = (UsersMethod if "class" in data["method"] else Candidate).from_data(data["method"])
        history, forecasts = History.from_data(schema.layout, data["history"]), PastForecasts(**data["forecasts"])
        tuning = Tuning(**data["tuning"] | {"dials": Dials(*data["tuning"]["dials"])})
        record = Record.from_data(data["record"])
        return cls(
            schema,
            data["units"],
            method,
            history,
            forecasts,
            data["first_fit"],
            tuning,
            record,
            settings,
            data["learned"],
        )


def estimate_censored(history: History, units: np.ndarray, forecasts: PastForecasts, periods: np.ndarray) -> np.ndarray:
    """(G, N, U) for the censored outcomes of some periods, which are also all that is learned from."""
    layout, rows = history.layout, history.rows
    assert rows.censored is not None
    logged = layout.pick(rows.at(periods)[..., layout.first_unknown :], layout.unknown)
    flags = layout.pick(taken(rows.censored, periods - rows.first), layout.unknown) == 1
    return censoring.estimates(layout, units, periods, forecasts.at(periods, len(logged))[:, :, 0], logged, flags)
