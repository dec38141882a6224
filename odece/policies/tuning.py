"""Sets a policy's dials by playing it on the latest periods of its history, with forecasts that had not seen them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri
from tqdm import tqdm

from datamodules.series.history import History
from datamodules.series.panel import filled, mean_of
from odece.decisions.period_planner import PeriodPlanner
from odece.decisions.prospects import Dials, Expected, joined
from odece.policies.past_forecasts import PastForecasts
from odece.policies.simulation import Played, Turn, simulate
from odece.risk.tradeoff import MOST_MARGIN
from solvers.problems.two_stage import linear_core
from solvers.solutions import Status
from surefoot_base.errors import InputError

LEAST_PRICED_MARGIN = -2.0
"""Here the price of a failure is next to nothing."""
_TERMS_TRIED, _TERMS_PLAYED = 300_000, 500_000
"""Instances are tried until their programs have this many numbers together: without a horizon, and with one."""
_FEWEST, _MOST, _MOST_PERIODS, _MOST_GROUPS = 20, 2000, 250, 600
_TRUSTED = 10
"""The margin of a normal distribution counts as this many instances."""
_SHIFT, _STRETCH = 0.3, 1.5
"""The steps in which those dials are tried."""
_MOST_STEPS = 4


class Tuning(NamedTuple):
    dials: Dials
    can_fail: bool
    curve: list[dict[str, float]]
    """Each setting that was played, with its mean `cost`, as minimised, and the share that `failed`."""

    @property
    def gain(self) -> float:
        """The cost that was saved on the periods played, as a share of that with neither shift nor stretch."""
        alike = [point for point in self.curve if point["margin"] == self.dials.margin]
        costs = {(point["shift"], point["stretch"]): point["cost"] for point in alike}
        plain = costs.get((0.0, 1.0))
        return (plain - costs[self.dials[1:]]) / abs(plain) if plain else 0.0


def trial_size(planner: PeriodPlanner) -> int:
    """How many instances are worth planning to compare forecasts, or to set a dial."""
    if (core := linear_core(planner.problem)) is None:
        return 5 * _FEWEST
    if planner.layout.carried:
        return _TERMS_PLAYED // (len(core.terms.row) * planner.horizon)
    return int(np.clip(_TERMS_TRIED // len(core.terms.row), _FEWEST, _MOST))


def normal_margin(planner: PeriodPlanner, risk: float) -> float:
    """What normal errors would need, if the rows were somewhat alike."""
    rows = 1 if planner.settler.by_rows else max(len(planner.problem.rows), 1)
    return float(ndtri((1 - risk) ** rows**-0.5))


def needed_margins(planner: PeriodPlanner, played: Played) -> np.ndarray:
    """(B, M) the margin at which each hard row would just have held. Minus infinity if it is sure to hold."""
    prospect, excess = played.turn.prospect, played.settled.excess
    if planner.rows.effects is not None:
        # A row that has room anyway will not always have it.
        errors = filled(played.turn.truth - prospect.mean[:, 0])[:, None]
        tight = planner.rows.changes(None, prospect.known, prospect.mean, errors)[:, 0] - played.plan.tightening
        excess = np.where((played.plan.idle | played.plan.relaxed)[:, None], tight, excess)
    needed = played.turn.dials.margin[:, None] + excess / np.where(prospect.spread > 0, prospect.spread, np.nan)
    return filled(needed, -np.inf)


def meeting_margin(planner: PeriodPlanner, needed: np.ndarray, risk: float) -> float:
    """The least margin that is enough for all but the `risk`. With few instances it leans toward the normal one."""
    needed = needed.ravel() if planner.settler.by_rows else needed.max(1, initial=-np.inf)
    finite, normal = needed[np.isfinite(needed)], normal_margin(planner, risk)
    if not len(finite):
        return normal
    seen = np.quantile(
        np.maximum(needed, np.median(finite) if risk < 0.5 else finite.min()), 1 - risk, method="weibull"
    )
    # A risk that is below one in all the instances lies beyond what they show.
    seen += max(ndtri(1 - risk) - ndtri(len(needed) / (len(needed) + 1)), 0)
    return float(min((len(finite) * seen + _TRUSTED * normal) / (len(finite) + _TRUSTED), MOST_MARGIN))


class Tuner:
    def __init__(self, planner: PeriodPlanner, history: History, forecasts: PastForecasts, risk: float) -> None:
        self.planner, self.history, self.forecasts, self.risk = planner, history, forecasts, risk
        self.curve: list[dict[str, float]] = []
        self.can_fail = bool(planner.problem.rows or planner.layout.timing.failure)
        self._costs: dict[Dials, np.ndarray] = {}

    def tune(self) -> Tuning:
        """First the margin that meets the risk. Then, if the risk does not bind a task with state, the least cost."""
        planner, dials = self.planner, Dials(normal_margin(self.planner, self.risk))
        if (planner.program is None and not planner.problem.rows) or not (turns := self._turns()):
            return Tuning(dials, self.can_fail, [])
        if planner.program is None:
            for _ in range(2):
                played = joined(list(simulate(planner, _under(turns, [dials], 0), self._no_state(1))))
                margin = meeting_margin(planner, needed_margins(planner, played)[played.scored], self.risk)
                near, dials = abs(margin - dials.margin) < 0.25, Dials(margin)
                if near:
                    break
            return Tuning(dials, True, [])
        self._play(turns, [dials])
        binds = False
        if self.can_fail:
            dials, binds = self._margin(turns, dials)
        if planner.layout.carried and not binds:
            dials = self._descend(
                turns, dials, "shift", [0.0 + _SHIFT * step for step in range(-_MOST_STEPS, _MOST_STEPS + 1)]
            )
            dials = self._descend(turns, dials, "stretch", [_STRETCH**step for step in range(-2, 3)])
        return Tuning(dials, self.can_fail, self.curve)

    def _turns(self) -> list[Turn]:
        """The latest periods, each with the errors before it. The first quarter has too few of those."""
        planner, history, layout = self.planner, self.history, self.history.layout
        table, rows = self.forecasts.table, history.rows
        usable = ~np.isnan(table[:, : rows.present.shape[1], 0]).any(2)
        usable[np.arange(len(usable)) % -(-len(usable) // _MOST_GROUPS) > 0] = False
        places = np.flatnonzero(usable.any(0))
        places = places[len(places) // 4 :]
        # The horizon of the very latest periods reaches past the history.
        places = places[places + planner.horizon <= usable.shape[1]]
        if not len(places):
            return []
        count = int(np.searchsorted(np.cumsum(usable[:, places].sum(0)[::-1]), trial_size(planner))) + 1
        count = max(count, _FEWEST + 2 * planner.horizon if layout.carried else 1)
        turns = []
        for place in tqdm(
            places[-min(count, max(_MOST_PERIODS, 14 * planner.horizon)) :].tolist(),
            "Looking back",
            leave=False,
            delay=3,
            disable=None,
        ):
            period, groups = rows.first + place, np.flatnonzero(usable[:, place])
            model = self.forecasts.error_model(history, planner.units, period)
            mean = table[groups, place]
            for ahead in range(1, planner.horizon):
                mean[:, ahead] = filled(mean[:, ahead], mean[:, ahead - 1])
            mean = model.shifted(groups, mean)
            expected = Expected(past_known(history, period + np.arange(planner.horizon))[groups], mean)
            state = np.zeros((len(groups), len(layout.state)))
            prospect = planner.prospect(model, groups, expected, state, (self.risk, self.risk))
            turns.append(Turn.of(groups, period, prospect, Dials(0.0), history.outcomes[groups, place]))
        return turns if layout.carried or planner.needs_paths else [joined(turns)]

    def _no_state(self, copies: int) -> np.ndarray:
        """Each slot is zero, or as near to that as its variable allows."""
        return np.tile(self.planner.first_state(), (copies * len(self.history.rows.groups), 1))

    def _play(self, turns: list[Turn], settings: Sequence[Dials]) -> list[dict[str, float]]:
        """Play all the settings side by side. The first periods only fill the state, and do not count."""
        planner, groups = self.planner, len(self.history.rows.groups)
        side_by_side = tqdm(_under(turns, settings, groups), "Tuning", len(turns), leave=False, delay=3, disable=None)
        played = joined(list(simulate(planner, side_by_side, self._no_state(len(settings)), exact=False)))
        if (played.plan.status == Status.UNBOUNDED).any():
            raise InputError(
                f"Over a `horizon` of {planner.horizon}, the model is unbounded: some plan gains without end. Give its "
                "variables bounds, or costs."
            )
        warming = min(planner.horizon if planner.layout.carried else 0, len(turns) // 2)
        counts = played.scored & (played.turn.period >= turns[warming].period[0])
        self.can_fail |= bool(played.settled.failed[counts].any() or not played.plan.idle[counts].all())
        for number, dials in enumerate(settings):
            own = counts & (played.turn.group // groups == number)
            costs = played.settled.cost[own]
            # Neighbouring periods hang together, so each stretch of a group is one observation.
            stretches = played.turn.period[own] // (2 * planner.horizon) * groups + played.turn.group[own] % groups
            self._costs[dials] = np.bincount(
                np.unique(stretches, return_inverse=True)[1],
                filled(costs, filled(np.fmax.reduce(costs, initial=np.nan))),
            )
            figures = {
                "cost": self._costs[dials].sum() / max(own.sum(), 1),
                "failed": filled(mean_of(played.settled.failed[own], 0)),
            }
            self.curve.append({name: float(value) for name, value in (dials._asdict() | figures).items()})
        return self.curve[-len(settings) :]

    def _margin(self, turns: list[Turn], dials: Dials) -> tuple[Dials, bool]:
        """The margin at which the share of failures crosses the risk, and whether it does."""
        point = first = self.curve[-1]
        step = 0.5 if point["failed"] > self.risk else -0.5
        while LEAST_PRICED_MARGIN < point["margin"] < MOST_MARGIN / 2:
            margin = max(point["margin"] + step, LEAST_PRICED_MARGIN)
            last, (point,) = point, self._play(turns, [Dials(margin)])
            if (point["failed"] > self.risk) != (first["failed"] > self.risk):
                rates = np.log(np.array([last["failed"], point["failed"], self.risk]) + self.risk / 10)
                return Dials(
                    last["margin"] + (margin - last["margin"]) * float((rates[2] - rates[0]) / (rates[1] - rates[0]))
                ), True
            step *= 1.3
        # If no margin changes anything now, the first is the best guess for when one does.
        return (dials if point["failed"] == first["failed"] else Dials(point["margin"])), step > 0 and point[
            "failed"
        ] < first["failed"]

    def _descend(self, turns: list[Turn], dials: Dials, name: str, values: list[float]) -> Dials:
        """Step along one dial from the middle of its `values`, while each step saves more than its standard error."""
        place, directions = len(values) // 2, [-1, 1]
        while tried := [place + step for step in directions if 0 <= place + step < len(values)]:
            settings = [dials._replace(**{name: values[each]}) for each in tried]
            self._play(turns, settings)
            changes = [self._costs[each] - self._costs[dials] for each in settings]
            doubted = [
                change.mean() + change.std() / np.sqrt(len(change)) if len(change) > 3 else 0.0 for change in changes
            ]
            if min(doubted) >= 0:
                break
            best = int(np.argmin(doubted))
            directions, place, dials = [tried[best] - place], tried[best], settings[best]
        return dials


def _under(turns: list[Turn], settings: Sequence[Dials], groups: int) -> Any:
    """Each turn once for each of the settings, as if those were further groups."""
    for turn in turns:
        yield joined(
            [
                Turn.of(turn.group + number * groups, turn.period, turn.prospect, dials, turn.truth)
                for number, dials in enumerate(settings)
            ]
        )


def past_known(history: History, periods: np.ndarray) -> np.ndarray:
    """(G, N, K) the known numbers of past periods. A gap takes its group's mean, or else that of all groups."""
    layout, panel = history.layout, history.believed
    known = layout.pick(panel.at(periods)[..., layout.feature_count :], layout.known)
    if np.isnan(known).any():
        whole = layout.pick(panel.values[..., layout.feature_count :], layout.known)
        known = filled(known, filled(mean_of(whole, 1, keepdims=True), filled(mean_of(whole, (0, 1)))))
    return known
