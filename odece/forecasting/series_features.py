"""The features that we make for a task with time: the calendar, recent outcomes, and the table's own features.

A series is one column in one group and one level of the index. Each is divided by its own deviation and measured from
its recent mean, so that one forecaster can serve them all, and can follow a level that drifts.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from datamodules.outliers import tame_range
from datamodules.series.clock import DAY
from datamodules.series.layout import Layout
from datamodules.series.panel import Panel, latest_known, shifted

RECENT = 28
"""A series is measured from the mean of its last this many known periods."""
_CYCLES = (1, 4, 12)
"""Outcomes at the same point of a cycle, such as the same weekday, are averaged over this many cycles."""
_MOST_DETAILED = 12
"""With more numeric features than this, only their present values are used."""
_FEWEST_OWN = 10


class Design(NamedTuple):
    """The features of G groups in P periods, for each of C cells and K unknown columns."""

    features: np.ndarray
    """(G, P, C, K, F)"""
    target: np.ndarray
    """(G, P, C, K) each outcome less its `level`; NaN if it is missing or wild"""
    level: np.ndarray
    """(G, P, C, K) the recent mean"""
    unit: np.ndarray
    """(G, 1, C, K) the deviation in which those two are measured"""


@dataclass
class Encoding:
    """What is learned of the columns at each fit. The last row of `centre` and `scale` serves any new group."""

    root: bool
    """Whether outcomes are forecast by their square roots, which evens out the noise of counts and of spikes."""
    signed: bool
    """Whether any outcome was ever below zero."""
    yearly: bool
    """Whether the history is long enough to show a yearly pattern."""
    groups: list[list[str]]
    limits: np.ndarray
    """(2, V) beyond which a value is wild"""
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, layout: Layout, panel: Panel, root: bool) -> "Encoding":
        limits = np.array([tame_range(column) for column in np.moveaxis(panel.values, 3, 0)]).T
        values = _readings(layout, panel.values, limits, root)
        own = np.flatnonzero(panel.present.sum(1) >= min(_FEWEST_OWN, panel.present.sum(1).max()))
        centre = _mean(values[own], 1)  # (G, C, V)
        variance = _over_steps(layout, _mean((values[own] - centre[:, None]) ** 2, 1)[:, None])[:, 0]
        typical = [np.nan_to_num(_mean(part, 0))[None] for part in (centre, variance)]
        centre = np.concatenate([np.where(np.isnan(centre), typical[0], centre), typical[0]])
        variance = np.concatenate([np.where(variance > 0, variance, typical[1]), typical[1]])
        # A flag means the same in every group, however rare it is there.
        flags = (np.isin(values, (0, 1)) | np.isnan(values)).all((0, 1, 2))
        scale = np.sqrt(np.where(flags, variance.mean((0, 1)), variance))
        scale = np.where(scale > 1e-9 * np.abs(centre), scale, 1.0)
        span = np.ptp(layout.clock.starts(panel.first + np.flatnonzero(panel.present.any(0))).astype(np.int64))
        signed, groups = bool((values[..., layout.first_unknown :] < 0).any()), [list(panel.groups[at]) for at in own]
        return cls(root, signed, bool(span >= 540 * DAY), groups, limits, centre, scale)

    def rows_of(self, panel: Panel) -> np.ndarray:
        """(G,) where each of a panel's groups stands in `centre` and `scale`."""
        numbers = {tuple(group): number for number, group in enumerate(self.groups)}
        return np.array([numbers.get(group, len(numbers)) for group in panel.groups])

    def design(self, layout: Layout, panel: Panel, first: int, last: int) -> Design:
        """The features of the periods from `first` to `last`."""
        lead, seasons, rows = layout.timing.lead, layout.clock.seasons, self.rows_of(panel)
        behind = min(lead + 1 + max([RECENT, *((1 + _CYCLES[-1]) * season for season in seasons)]), first - panel.first)
        window = panel.between(first - max(behind, 0), last)
        asked = slice(first - window.first, None)
        scale, outcomes = self.scale[rows, None], slice(layout.first_unknown, None)
        values = (_readings(layout, window.values, self.limits, self.root) - self.centre[rows, None]) / scale
        # A past feature tells something only beside its outcome, as a forecast does beside what came true.
        observed = np.where(np.isnan(values[..., outcomes]).all(3, keepdims=True), np.nan, values)
        level, recent = _recent(layout, latest_known(observed, lead), asked)
        values = values[:, asked]

        own = recent[..., outcomes, :]  # (G, P, C, K, R)
        shared = [_present(layout, values, level), _calendar(layout, np.arange(first, last + 1), self.yearly)]
        if len(layout.numeric) <= _MOST_DETAILED:
            shared.append(recent[..., : len(layout.numeric), :].reshape(*values.shape[:3], -1))
        # Series move together, so each also sees the mean of all that share its step.
        together = own.reshape(*own.shape[:2], layout.steps, -1, own.shape[4]).mean(3)
        if len(layout.levels) * len(layout.unknown_columns) > 1:
            shared.append(np.repeat(together, len(layout.levels), 2))
        parts = [np.broadcast_to(part[..., None, :], (*own.shape[:4], part.shape[-1])) for part in shared]
        target = (values - level)[..., outcomes]
        level = (level + self.centre[rows, None] / scale)[..., outcomes]
        return Design(np.concatenate([own, *parts], 4), target, level, scale[..., outcomes])

    def outcomes(self, design: Design, forecast: np.ndarray) -> np.ndarray:
        """A forecast of the design's target, in the table's own units."""
        values = (design.level + forecast) * design.unit
        if not self.root:
            return values
        return values * np.abs(values) if self.signed else values.clip(min=0) ** 2


def _readings(layout: Layout, values: np.ndarray, limits: np.ndarray, root: bool) -> np.ndarray:
    """A wild value counts as missing, unless the one before it was wild too: then the level has really moved."""
    wild = np.where(np.isnan(values), np.nan, (values < limits[0]) | (values > limits[1]))
    values = np.where((wild == 1) & (shifted(wild, 1) != 1), np.nan, values)
    if root:
        outcomes = values[..., layout.first_unknown :]
        outcomes[:] = np.sign(outcomes) * np.sqrt(np.abs(outcomes))
    return values


def _recent(layout: Layout, known: np.ndarray, asked: slice) -> tuple[np.ndarray, np.ndarray]:
    """Each series' recent mean (G, P, C, V), and (G, P, C, V, R) how its other recent values differ from that."""
    totals, counts = np.nancumsum(known, 1), np.cumsum(~np.isnan(known), 1, dtype=float)

    def latest_mean(periods: int) -> np.ndarray:
        total, count = ((part - np.nan_to_num(shifted(part, periods)))[:, asked] for part in (totals, counts))
        return np.where(count > 0, total / count.clip(min=1), np.nan)

    level = np.nan_to_num(latest_mean(RECENT))
    columns = [known[:, asked], shifted(known, 1)[:, asked], latest_mean(7), np.zeros_like(level)]
    for season in layout.clock.seasons:
        nearest = -layout.timing.lead % season
        alike = np.stack([shifted(known, nearest + cycle * season)[:, asked] for cycle in range(_CYCLES[-1])])
        columns += [_mean(alike[:cycles], 0) for cycles in _CYCLES]
    columns = [np.nan_to_num(column - level) for column in columns]
    if layout.steps > 1:
        last_step = np.tile(columns[0][:, :, -len(layout.levels) :], (1, 1, layout.steps, 1))
        progress = np.repeat(np.arange(layout.steps), len(layout.levels))[:, None] / layout.steps
        columns += [_over_steps(layout, columns[0]), *(last_step * np.exp(-rate * progress) for rate in (2, 8))]
    return level, np.stack(columns, -1)


def _present(layout: Layout, values: np.ndarray, level: np.ndarray) -> np.ndarray:
    """(G, P, C, F) from the instance's own features. A gap takes the recent mean, moved as the other steps are."""
    count, numeric = layout.feature_count, slice(len(layout.numeric))
    unusual = (values - level)[..., :count]
    unusual = np.nan_to_num(np.where(np.isnan(unusual), _over_steps(layout, unusual), unusual))
    filled = unusual + level[..., :count]
    columns = [unusual[..., numeric], filled[..., len(layout.numeric) :], np.minimum(filled[..., numeric] ** 2, 16) / 2]
    if layout.steps > 1 and len(layout.numeric) <= _MOST_DETAILED:
        by_step = unusual[..., numeric].reshape(*values.shape[:2], layout.steps, len(layout.levels), -1)
        columns.append(_over_steps(layout, unusual[..., numeric]))
        for offset in (-2, -1, 1, 2):
            neighbours = np.clip(np.arange(layout.steps) + offset, 0, layout.steps - 1)
            columns.append(by_step[:, :, neighbours].reshape(columns[0].shape))
    return np.concatenate(columns, 3)


def _calendar(layout: Layout, periods: np.ndarray, yearly: bool) -> np.ndarray:
    """(P, C, F) the weekday, the time of day and the time of year."""
    clock = layout.clock
    offsets = np.repeat(clock.offsets, len(layout.levels))
    seconds = clock.starts(periods).astype(np.int64)[:, None] + offsets
    weekday = (seconds // DAY + 3) % 7
    angles = 2 * np.pi * (seconds % DAY / DAY), 2 * np.pi * seconds / (365.2425 * DAY)
    daily, annual = ([wave(turns * angle) for turns in (1, 2) for wave in (np.sin, np.cos)] for angle in angles)
    days = [] if clock.monthly else [weekday == day for day in range(7)]
    return np.stack([*days, *daily, *(wave * (weekday > 4) for wave in daily), *(yearly * wave for wave in annual)], 2)


def _over_steps(layout: Layout, values: np.ndarray) -> np.ndarray:
    """For each cell of `values` (G, P, C, V), the mean over its period's steps."""
    by_step = values.reshape(*values.shape[:2], layout.steps, len(layout.levels), values.shape[3])
    return np.tile(_mean(by_step, 2), (1, 1, layout.steps, 1))


def _mean(values: np.ndarray, axis: int) -> np.ndarray:
    """Of the values that are not NaN. NaN if there are none, without NumPy's warning."""
    counts = (~np.isnan(values)).sum(axis)
    return np.where(counts > 0, np.nansum(values, axis) / counts.clip(min=1), np.nan)
