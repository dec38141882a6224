"""Sets a policy's dials by playing it on the latest periods of its history, with forecasts that had not seen them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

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
_MOST_PLAYED = 1200
_MOST_WITH_SWITCHES = 60
"""Binary variables over a horizon make each plan slow, so only this many periods are played."""
_TRUSTED = 10
"""The margin of a normal distribution counts as this many instances."""
_MARGIN_STEP, _SHIFT, _STRETCH = 0.5, 0.3, 1.5
"""The steps in which the dials are tried."""
_NEAR = 0.15
"""A setting within this share of a step of one that was played is not worth playing."""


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
        return min(_TERMS_PLAYED // (len(core.terms.row) * planner.horizon), _MOST_PLAYED)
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
            plain = dials
            shifted = self._descend(turns, plain, lambda steps: plain._replace(shift=_SHIFT * steps), 4)
            dials = self._descend(turns, shifted, lambda steps: shifted._replace(stretch=_STRETCH**steps), 2)
        return Tuning(dials, self.can_fail, self.curve)

    def _turns(self) -> list[Turn]:
        """The latest periods, each with the errors before it. The first quarter has too few of those."""
        planner, history, layout = self.planner, self.history, self.history.layout
        table, rows = self.forecasts.table, history.rows
        usable = ~np.isnan(table[:, : rows.present.shape[1], 0]).any(2)
        usable[np.arange(len(usable)) % -(-len(usable) // _MOST_GROUPS) > 0] = False
        places = np.flatnonzero(usable.any(0))
        places = places[max(len(places) // 4, layout.timing.lead) :]
        # The horizon of the very latest periods reaches past the history.
        places = places[places + planner.horizon <= usable.shape[1]]
        if not len(places):
            return []
        count = int(np.searchsorted(np.cumsum(usable[:, places].sum(0)[::-1]), trial_size(planner))) + 1
        count = max(count, _FEWEST + 2 * planner.horizon if layout.carried else 1)
        has_switches = planner.program is not None and planner.program.unrolled.has_later_switches
        most = _MOST_WITH_SWITCHES if has_switches else max(_MOST_PERIODS, 14 * planner.horizon)
        places, turns = places[-min(count, most) :], []
        for place in tqdm(places.tolist(), "Looking back", leave=False, delay=3, disable=None):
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
        """The margin at which the share of failures crosses the risk, and whether the risk binds."""
        point = first = self.curve[-1]
        too_risky = first["failed"] > self.risk
        step = _MARGIN_STEP if too_risky else -_MARGIN_STEP
        while LEAST_PRICED_MARGIN < point["margin"] < MOST_MARGIN / 2:
            last, margin = point, max(point["margin"] + step, LEAST_PRICED_MARGIN)
            (point,) = self._play(turns, [Dials(margin)])
            if (point["failed"] > self.risk) != too_risky:
                before, after, wanted = np.log(np.array([last["failed"], point["failed"], self.risk]) + self.risk / 10)
                share = float((wanted - before) / (after - before))
                return Dials(last["margin"] + share * (margin - last["margin"])), True
            step *= 1.3
        if point["failed"] == first["failed"]:
            # If no margin changes anything now, the first is the best guess for when one does.
            return dials, False
        return Dials(point["margin"]), too_risky and point["failed"] < first["failed"]

    def _descend(self, turns: list[Turn], dials: Dials, moved: Callable[[float], Dials], most: int) -> Dials:
        """The cheapest setting along one dial, if it saves more than its standard error. It is `moved` in steps.

        It steps downhill, at most so many times, and then tries the bottom of the parabola through the best three.
        """

        def cost(steps: float) -> float:
            return self._costs[moved(steps)].sum()

        self._play(turns, [moved(-1), moved(1)])
        best: float = min(0, -1, 1, key=cost)
        direction = np.sign(best)
        while 0 < abs(best) < most:
            self._play(turns, [moved(best + direction)])
            if cost(best + direction) >= cost(best):
                break
            best += direction
        if abs(best) < most and (bend := cost(best - 1) + cost(best + 1) - 2 * cost(best)) > 0:
            bottom = best + round((cost(best - 1) - cost(best + 1)) / (2 * bend), 1)
            if abs(bottom - best) > _NEAR:
                self._play(turns, [moved(bottom)])
                best = min(best, bottom, key=cost)
        change = self._costs[moved(best)] - self._costs[dials]
        is_clear = len(change) > 3 and change.mean() + change.std() / np.sqrt(len(change)) < 0
        return moved(best) if is_clear else dials


def _under(turns: list[Turn], settings: Sequence[Dials], groups: int) -> Iterator[Turn]:
    """Each turn once for each of the settings, as if those were further groups."""
    for turn in turns:
        copies = [
            Turn.of(turn.group + number * groups, turn.period, turn.prospect, dials, turn.truth)
            for number, dials in enumerate(settings)
        ]
        yield joined(copies)


def past_known(history: History, periods: np.ndarray) -> np.ndarray:
    """(G, N, K) the known numbers of past periods. A gap takes its group's mean, or else that of all groups."""
    layout, panel = history.layout, history.believed
    known = layout.pick(panel.at(periods)[..., layout.feature_count :], layout.known)
    if np.isnan(known).any():
        whole = layout.pick(panel.values[..., layout.feature_count :], layout.known)
        known = filled(known, filled(mean_of(whole, 1, keepdims=True), filled(mean_of(whole, (0, 1)))))
    return known
