"""Decides a task with time, period after period, and keeps its risk at the target as outcomes come in.

What it decides for a period follows from the outcomes that were known by then, and from nothing else: not from the
order or the portions in which they were given. So a back-test, which gives it all at once, equals daily use.
"""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from datamodules.instances import Batch, Instances, Schema, unsolved
from datamodules.series.panel import Panel
from odece.decisions.outcomes import Outcome, Solved
from odece.decisions.planner import Outlook, Planner, signs_of
from odece.forecasting.correction import Correction
from odece.forecasting.series import Candidate, Features, SeriesForecaster
from odece.forecasting.threads import one_thread
from odece.policies.judge import sample_size
from odece.policies.plans import statuses
from odece.policies.recent_errors import MEMORY, Outlooks, errors_for
from odece.risk.tracking import moved_margin
from odece.risk.trial import Trial
from solvers.problems.two_stage import linear_core
from solvers.solutions import Solutions

_FEWEST_ERRORS = 10


class Decided(NamedTuple):
    """B decisions, by period and within one by group."""

    group: np.ndarray
    period: np.ndarray
    known: np.ndarray
    forecast: np.ndarray
    tightening: np.ndarray
    x: np.ndarray
    objective: np.ndarray
    """As expected, and as minimised."""
    status: np.ndarray

    def take(self, places: Any) -> "Decided":
        return Decided(*(part[places] for part in self))


class Tracker:
    """Starts from a `panel` of history, with out-of-sample `forecasts` (G, P, U) of it.

    The forecaster is fitted to that panel, and again whenever `refit_every` more periods are known.
    """

    def __init__(
        self,
        schema: Schema,
        risk: float,
        candidate: Candidate,
        template: Any,
        correction: Correction,
        panel: Panel,
        forecasts: np.ndarray,
    ) -> None:
        assert schema.layout is not None
        self.schema, self.layout, self.problem, self.risk = schema, schema.layout, schema.problem, risk
        self.candidate, self.template, self.correction = candidate, template, correction
        self.panel, self.forecasts, self.first_fit = panel, forecasts, panel.last
        self.failures = np.full(panel.present.shape, np.nan)
        """(G, P) from 0 to 1, for each tracked instance whose outcome is known"""
        self.first_margin = 0.0
        self.planner = Planner(schema.problem)
        self._outlooks, self._forecasters = Outlooks(self.planner), dict[int, SeriesForecaster]()

    @property
    def first_tracked(self) -> int:
        """The first period that is decided with no outcome in mind that was not known at the time."""
        return self.first_fit + self.layout.timing.lead

    @property
    def margin(self) -> float:
        """For the next period, in deviations."""
        return self._margin_after(self.panel.last)

    def signs(self) -> torch.Tensor:
        """(U,) of the outcomes in the first history, for scenarios."""
        outcomes = self.layout.unknown_of(self.panel)[:, : self.first_fit - self.panel.first + 1]
        return signs_of(torch.from_numpy(outcomes).flatten(0, 1))

    @property
    def description(self) -> str:
        trained = any(weights.any() for weights in self.correction.parameters())
        return str(self.candidate) + (", trained further on its decisions" if trained else "")

    def find_first_margin(self) -> float:
        """Start from the margin that would have met the risk on the latest instances of the history."""
        outcomes, known = self.layout.unknown_of(self.panel), self.layout.known_of(self.panel)
        scored = ~np.isnan(outcomes + self.forecasts).any(2)
        periods = np.flatnonzero(scored.any(0))
        if not self.problem.rows:
            return self.first_margin
        # The earliest periods have too few errors before them to measure a deviation by.
        scored[:, : periods[max(len(periods) // 4, min(self.layout.timing.lead, len(periods) - 1))]] = False
        period, group = (axis[-min(sample_size(self.problem), 1000) :] for axis in np.nonzero(scored.T))
        at = self._outlook(
            group, self.panel.first + period, known[group, period], self.forecasts[group, period], outcomes
        )
        batch = unsolved(self.problem, Instances(group, known[group, period], outcomes[group, period]))
        sign = self.signs()
        trial = Trial(self.planner, lambda margin: at(margin)._replace(sign=sign), batch, self.schema.measure)
        self.first_margin = trial.curve().crossing(self.risk)[0]
        return self.first_margin

    @one_thread()
    def update(self, observed: Panel) -> Decided | None:
        """Take in rows of history, and return the decisions of the periods from the first that changed, if any did."""
        merged = self.panel.merged(observed)
        before = self.panel.fitted_to(self.panel.values, merged)
        differs = ((merged.values != before) & ~np.isnan(merged.values)).any((2, 3))
        changed = np.flatnonzero(
            (differs | (merged.present != self.panel.fitted_to(self.panel.present, merged))).any(0)
        )
        if not len(changed):
            return None
        first = merged.first + int(changed[0])
        kept = dict(vars(self))
        self.forecasts, self.failures = (self.panel.fitted_to(each, merged) for each in (self.forecasts, self.failures))
        self.panel = merged
        self._forecasters = {last: each for last, each in self._forecasters.items() if last < first}
        try:
            decided = self.replay(max(first, self.first_tracked))
            self._forecaster(self._fit_for(self.panel.last + self.layout.timing.lead))
        except BaseException:
            vars(self).update(kept)
            raise
        return decided

    @one_thread()
    def replay(self, first: int) -> Decided | None:
        """Work out what was decided in each period from `first` on, and how that fared."""
        panel, outcomes, pieces = self.panel, self.layout.unknown_of(self.panel), []
        periods = first + np.flatnonzero(panel.present[:, first - panel.first :].any(0))
        decisions = self._decisions(panel, panel.present, periods, fallback=True)
        for decided in tqdm(decisions, desc="Deciding", total=len(periods), unit=" periods", leave=False, delay=3):
            group, period = decided.group, decided.period - panel.first
            self.forecasts[group, period] = decided.forecast
            scored = ~np.isnan(outcomes[group, period]).any(1)
            if self.problem.rows and scored.any():
                outcome = self.outcome(decided.take(scored), outcomes[group, period][scored])
                self.failures[group[scored], period[scored]] = outcome.failure.numpy()
            pieces.append(decided)
        return Decided(*map(np.concatenate, zip(*pieces, strict=True))) if pieces else None

    @one_thread()
    def decide(self, asked: Panel, fallback: bool) -> Decided:
        """Decide the instances of a panel, whose groups the result's numbers refer to. Nothing is remembered."""
        both = self.panel.merged(asked)
        periods = asked.first + np.flatnonzero(asked.present.any(0))
        pieces = self._decisions(both, asked.fitted_to(asked.present, both), periods, fallback)
        decided = Decided(*map(np.concatenate, zip(*pieces, strict=True)))
        numbers = {group: number for number, group in enumerate(asked.groups)}
        return decided._replace(group=np.array([numbers[both.groups[group]] for group in decided.group]))

    def outcome(self, decided: Decided, truth: np.ndarray) -> Outcome:
        solved = Solved(torch.from_numpy(np.nan_to_num(decided.x)), torch.from_numpy(~np.isnan(decided.x[:, 0])))
        batch: Batch = unsolved(self.problem, Instances(decided.group, decided.known, truth))
        return Outcome.of(self.problem, solved, batch, self.schema.measure)

    def _decisions(self, panel: Panel, wanted: np.ndarray, periods: np.ndarray, fallback: bool) -> Iterator[Decided]:
        """Each period's decisions are made only when asked for, so they see what was noted of the periods before."""
        layout, lead = self.layout, self.layout.timing.lead
        known, outcomes = layout.known_of(panel), layout.unknown_of(self.panel)
        own, sign = {group: number for number, group in enumerate(self.panel.groups)}, self.signs()
        for last_fitted, stretch in groupby(periods.tolist(), self._fit_for):
            block, forecaster = list(stretch), self._forecaster(last_fitted)
            features = Features(layout, forecaster.encoding, panel, block[0], block[-1])
            uncorrected = forecaster.forecast(features)
            forecasts = uncorrected + self.correction.of(*features.context())
            for period in block:
                group = np.flatnonzero(wanted[:, period - panel.first])
                when, given = np.full(len(group), period), known[group, period - panel.first]
                mean, mine = forecasts[group, period - block[0]], [own.get(panel.groups[each], -1) for each in group]
                outlook = self._outlook(np.array(mine), when, given, mean, outcomes)(self._margin_after(period - lead))
                outlook = outlook._replace(sign=sign)
                solutions, relaxed = (
                    self.planner.with_fallback(outlook) if fallback else (self.planner.solutions(outlook), False)
                )
                expected = self._expected(solutions, outlook, uncorrected[group, period - block[0]])
                planned = outlook.cautious.tightening.numpy(), solutions.x, expected
                yield Decided(group, when, given, mean, *planned, statuses(solutions, relaxed))

    def _expected(self, solutions: Solutions, outlook: Outlook, uncorrected: np.ndarray) -> np.ndarray:
        """The objectives at the forecaster's own costs. The correction makes better plans, but worse forecasts."""
        if (core := linear_core(self.problem)) is None or not core.unknown_costs:
            return solutions.objective
        x, costs = torch.from_numpy(solutions.x), (torch.from_numpy(uncorrected), outlook.mean)
        forecast, planned = (core.cost(x, outlook.known, each).numpy() for each in costs)
        return solutions.objective + (forecast - planned)

    def _outlook(
        self, groups: np.ndarray, periods: np.ndarray, known: np.ndarray, mean: np.ndarray, outcomes: np.ndarray
    ) -> Callable[[float], Outlook]:
        """A group with too few errors of its own borrows the others'. A new group has the number -1."""
        kinds, errors = np.array([each.column for each in self.layout.unknown]), []
        for group, period, forecast in zip(groups, periods, mean, strict=True):
            end = period - self.layout.timing.lead - self.panel.first + 1
            past, truth = _latest_scored(self.forecasts[group, :end], outcomes[group, :end])
            if group < 0 or end <= 0 or len(past) < _FEWEST_ERRORS:
                # A period from before all tracking is no forecast in earnest, and may use the whole first history.
                end = max(end, self.first_fit - self.panel.first + 1)
                pooled = (each[:, :end].swapaxes(0, 1).reshape(-1, len(kinds)) for each in (self.forecasts, outcomes))
                past, truth = _latest_scored(*pooled)
            errors.append(errors_for(forecast, past, truth, kinds))
        return self._outlooks.of(known, mean, errors)

    def _margin_after(self, last: int) -> float:
        margin, failures = self.first_margin, self.failures[:, : max(last - self.panel.first + 1, 0)]
        counts = (~np.isnan(failures)).sum(0)
        for rate in (np.nansum(failures, 0)[counts > 0] / counts[counts > 0]).tolist():
            margin = moved_margin(margin, rate, self.risk)
        return margin

    def _fit_for(self, period: int) -> int:
        """The last period that the forecaster for a period is fitted to."""
        timing, panel = self.layout.timing, self.panel
        latest = min(period - timing.lead, panel.last)
        while (
            latest > self.first_fit
            and np.isnan(panel.values[:, latest - panel.first, :, self.layout.first_unknown :]).all()
        ):
            latest -= 1
        return self.first_fit + max(latest - self.first_fit, 0) // timing.refit_every * timing.refit_every

    def _forecaster(self, last: int) -> SeriesForecaster:
        """Older ones are let go. Should one be needed again, it is fitted again, with the same result."""
        if last not in self._forecasters:
            oldest = last - self.layout.timing.refit_every - self.layout.timing.lead
            fitted = SeriesForecaster.fit(self.candidate, self.layout, self.panel, last, self.template)
            self._forecasters = {end: each for end, each in self._forecasters.items() if end > oldest} | {last: fitted}
        return self._forecasters[last]

    def to_data(self) -> dict[str, Any]:
        needed = self._fit_for(self.panel.last)
        return {
            "risk": self.risk,
            "candidate": asdict(self.candidate),
            "panel": vars(self.panel) | {"labels": {}},
            "forecasts": self.forecasts,
            "failures": self.failures,
            "first_fit": self.first_fit,
            "first_margin": self.first_margin,
            "forecasters": {last: each.to_data() for last, each in self._forecasters.items() if last >= needed},
        }

    @classmethod
    def from_data(cls, data: dict[str, Any], schema: Schema, template: Any, correction: Correction) -> "Tracker":
        candidate, panel = Candidate.from_data(data["candidate"]), Panel.from_data(data["panel"])
        tracker = cls(schema, data["risk"], candidate, template, correction, panel, data["forecasts"])
        tracker.failures, tracker.first_fit, tracker.first_margin = (
            data["failures"],
            data["first_fit"],
            data["first_margin"],
        )
        tracker._forecasters = {last: SeriesForecaster.from_data(each) for last, each in data["forecasters"].items()}
        return tracker


def _latest_scored(forecasts: np.ndarray, outcomes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The last `MEMORY` rows (T, U) in which both are whole."""
    rows = np.flatnonzero(~np.isnan(forecasts + outcomes).any(1))[-MEMORY:]
    return forecasts[rows], outcomes[rows]
