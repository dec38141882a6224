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
from datamodules.series.panel import Panel, filled, mean_of, taken
from odece.forecasting.calendar_features import calendar, holidays, year_length
from odece.forecasting.closures import closed, find_closures

RECENT = 28
"""A series is measured from the mean of its last this many known periods."""
_CYCLES = (1, 4, 12)
"""Outcomes at the same point of a cycle, such as the same weekday, are averaged over this many cycles."""
_MOST_DETAILED = 12
"""With more numeric features than this, only their present values are used."""
_MANY_SERIES = 10
_JUMP = 6
"""In median distances."""
_SIZED_OVER = 150
"""Among many series, each is measured by its deviation over this many periods."""
_HEIGHT_SHARE = 0.3
"""That deviation is at least this share of the series' mean."""
_SILENT_AMONG_MANY = 100
_BORROWED = 5
"""The deviation of a series with under `RECENT` outcomes counts that of the others, in proportion, as so many more."""


class Design(NamedTuple):
    """The features of G groups in N periods, for each of C cells and K unknown columns."""

    features: np.ndarray
    """(G, N, C, K, F)"""
    target: np.ndarray
    """(G, N, C, K) each outcome less its `level`; NaN if it is missing or wild"""
    level: np.ndarray
    """(G, N, C, K) the recent mean"""
    unit: np.ndarray
    """(G, N, C, K) the deviation in which those two are measured, or zero where the outcome is sure to be zero"""


@dataclass
class Encoding:
    """What is learned of the columns at each fit. The arrays have a row for each group, and one for any other."""

    root: bool
    """Whether outcomes are forecast by their square roots, which evens out the noise of counts and of spikes."""
    signed: bool
    """Whether any outcome was ever below zero."""
    yearly: bool
    """Whether the history is long enough to show a yearly pattern."""
    wide: bool
    """Whether there are so many series that the features say how they have moved together."""
    last_year: bool
    """Whether the features take in the same time last year."""
    limits: np.ndarray
    """(2, V) beyond which a value is wild"""
    centre: np.ndarray
    """(G + 1, C, V)"""
    scale: np.ndarray
    young: np.ndarray
    """(G + 1, C, K) the series that had few outcomes, or only zeros. These are measured anew for each forecast."""
    closures: np.ndarray
    """(G + 1, C, K, conditions) see `find_closures`"""
    least: np.ndarray | float = 0.0
    """(K,) the smallest outcome other than zero. No series is measured in much finer units."""
    selective: bool = False
    """Whether the periods that would mislead a learner are left out of its lessons."""

    @classmethod
    def fit(cls, layout: Layout, panel: Panel, root: bool, extras: bool) -> "Encoding":
        """`extras` allows `wide`, `last_year` and `selective`."""
        groups = np.flatnonzero(panel.present.any(1))[-1] + 1
        panel = Panel(panel.groups[:groups], panel.first, panel.values[:groups], panel.present[:groups])
        wide = extras and bool(groups * len(layout.levels) >= _MANY_SERIES)
        limits = np.array([tame_range(column) for column in np.moveaxis(panel.values, 3, 0)]).T
        closures, outcomes = find_closures(layout, panel), np.s_[..., layout.first_unknown :]
        values = _readings(layout, panel.values, limits, root)
        values[outcomes][closed(layout, closures[:-1], np.arange(panel.first, panel.last + 1), panel.values)] = np.nan
        centre = mean_of(values, 1)  # (G, C, V)
        variance = _over_steps(layout, mean_of((values - centre[:, None]) ** 2, 1)[:, None])[:, 0]
        typical = [filled(mean_of(part, 0))[None] for part in (centre, variance)]
        centre = np.concatenate([filled(centre, typical[0]), typical[0]])
        variance = np.concatenate([np.where(variance > 0, variance, typical[1]), typical[1]])
        # A flag means the same in every group, however rare it is there.
        flags = ((values == 0) | (values == 1) | np.isnan(values)).all((0, 1, 2))
        flags[outcomes] = False
        scale = np.sqrt(np.where(flags, variance.mean((0, 1)), variance))
        scale = np.where(scale > 1e-9 * np.abs(centre), scale, np.where(centre != 0, np.abs(centre), 1.0))
        young = ((~np.isnan(values[outcomes])).sum(1) < RECENT) | ~(np.abs(values[outcomes]) > 0).any(1)
        periods = np.flatnonzero(panel.present.any(0))
        yearly = np.ptp(layout.clock.starts(panel.first + periods).astype(np.int64)) >= 540 * DAY
        last_year = extras and 0 < 1.25 * year_length(layout) <= np.ptp(periods)
        signed, young = (values[outcomes] < 0).any(), np.concatenate([young, np.ones_like(young[:1])])
        least = filled(np.fmin.reduce(np.where(values[outcomes] != 0, np.abs(values[outcomes]), np.nan), (0, 1, 2)))
        flags = root, bool(signed), bool(yearly), wide, bool(last_year)
        return cls(*flags, limits, centre, scale, young, closures, least, extras)

    def rows_of(self, groups: int) -> np.ndarray:
        """The row of each of a panel's groups. Groups that came after the fit stand last in a panel."""
        return np.minimum(np.arange(groups), len(self.centre) - 1)

    def reach(self, layout: Layout) -> int:
        """How many periods before the latest known one the features look at."""
        cycles = [(1 + _CYCLES[-1]) * season for season in layout.clock.seasons]
        return 1 + max([_SIZED_OVER if self.wide else RECENT, *cycles, self.last_year * (year_length(layout) + RECENT)])

    def design(
        self, layout: Layout, past: Panel, targets: np.ndarray, origins: np.ndarray, asked: np.ndarray
    ) -> Design:
        """The features of the periods `targets`, whose values are `asked` (G, N, C, V).

        Each sees the outcomes of the `past` up to its origin, and the measured ones of the period after that.
        """
        rows, outcomes = self.rows_of(len(past.groups)), np.s_[..., layout.first_unknown :]
        start = min(max(int(origins.min()) - self.reach(layout), past.first), past.last)
        window = past.at(np.arange(start, min(origins.max(), past.last) + 2))
        values = _readings(layout, window, self.limits, self.root)
        values[outcomes][closed(layout, self.closures[rows], start + np.arange(window.shape[1]), window)] = np.nan
        centre, scale, silent = self._measures(layout, values[:, : origins.max() - start + 1], rows)
        # A past feature tells something only beside its outcome, as a forecast does beside what came true.
        values = np.where(np.isnan(values[outcomes]).all(3, keepdims=True), np.nan, (values - centre) / scale)
        latest = values.copy()
        for column in (layout.first_unknown + layout.unknown_columns.index(name) for name in layout.timing.measured):
            latest[:, :-1, :, column] = values[:, 1:, :, column]
        lags = _Lags(values, latest, targets - start, origins - start)
        level, recent = lags.recent(layout, self.wide)
        present = (_rooted(layout, asked, self.root) - centre) / scale
        closure = closed(layout, self.closures[rows], targets, asked)

        size = self._sizes(layout, lags, centre, scale)
        own = [recent[..., layout.first_unknown :, :] / size[..., None]]  # (G, N, C, K, R)
        shared = [_present(layout, present, level), calendar(layout, targets, self.yearly)]
        if len(layout.numeric) <= _MOST_DETAILED:
            shared.append(recent[..., : len(layout.numeric), :].reshape(*present.shape[:3], -1))
        # Series move together, so each also sees the mean of all that share its step.
        if len(layout.levels) * len(layout.unknown_columns) > 1:
            together = own[0].reshape(*present.shape[:2], layout.steps, -1, own[0].shape[4]).mean(3)
            shared.append(np.repeat(together, len(layout.levels), 2))
        if layout.timing.holidays:
            shared.append(holidays(layout, targets))
        parts = [np.broadcast_to(part[..., None, :], (*own[0].shape[:4], part.shape[-1])) for part in shared]
        height = (level + centre / scale)[outcomes] / size
        if self.wide or self.last_year:
            parts.append(self._wide(layout, lags, level[outcomes], height, size))
        # A lone wild outcome is not learned from.
        target = np.where(np.isnan(taken(values, targets - start)[outcomes]), np.nan, (present - level)[outcomes])
        target /= size
        if self.selective:
            # Nor is one with no past to be measured from. In a series with a trend, it would outweigh all the others.
            target[np.isnan(lags.mean(RECENT if self.wide else values.shape[1])[outcomes])] = np.nan
            if not self.wide:
                target[_after_jumps(own[0][..., 0], own[0][..., 2])] = np.nan
        unit = np.where(closure | silent, 0.0, scale[outcomes] * size)
        return Design(np.concatenate([*own, *parts], 4), np.where(unit > 0, target, np.nan), height, unit)

    def _measures(self, layout: Layout, values: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """The centre and scale (G, 1, C, V) of each series, and (G, 1, C, K) whether it has only ever been zero."""
        centre, scale, young = self.centre[rows, None], self.scale[rows, None], self.young[rows, None]
        if not young.any():
            return centre, scale, young
        outcomes = np.s_[..., layout.first_unknown :]
        own, count = mean_of(values, 1, keepdims=True), (~np.isnan(values[outcomes])).sum(1, keepdims=True)
        size, squares = np.abs(own[outcomes]), np.nansum((values - own)[outcomes] ** 2, 1, keepdims=True)
        usual = (self.scale[-1] / np.maximum(np.abs(self.centre[-1]), self.scale[-1]))[outcomes]
        deviation = np.sqrt((squares + _BORROWED * (usual * size) ** 2) / (count + _BORROWED))
        renewed = young & (deviation > 0)
        # A new group's features are taken to differ in size as its outcomes do.
        new = (rows == len(self.centre) - 1)[:, None, None, None] & (np.abs(own - centre) > 10 * scale)
        ratio = np.abs(own) / np.maximum(np.abs(centre), scale)
        centre, scale = np.where(new, own, centre), np.where(new & (ratio > 0), ratio * scale, scale)
        centre[outcomes][renewed], scale[outcomes][renewed] = own[outcomes][renewed], deviation[renewed]
        # Among many series, others that began with zeros show what may follow.
        return centre, scale, young & (count > (_SILENT_AMONG_MANY if self.wide else 0)) & (deviation == 0)

    def _sizes(self, layout: Layout, lags: "_Lags", centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """(G, N, C, K) each series' deviation up to the origin, as a share of its `scale`.

        The scale knows the whole history. Among many short series, a learner would read their future from it.
        """
        outcomes = np.s_[..., layout.first_unknown :]
        if not self.wide:
            return np.ones(1)
        own = lags.latest[outcomes]
        count, mean, square = (
            filled(lags._replace(latest=each).mean(_SIZED_OVER)) for each in (~np.isnan(own), own, own**2)
        )
        height = mean + (centre / scale)[outcomes]
        variance = _over_steps(layout, square - mean**2 + (_HEIGHT_SHARE * height) ** 2)
        variance += (self.least / scale[outcomes]) ** 2
        return np.where((count > 0) & (variance > 1e-6), np.sqrt(np.abs(variance)), 1.0)

    def _wide(
        self, layout: Layout, lags: "_Lags", level: np.ndarray, height: np.ndarray, size: np.ndarray
    ) -> np.ndarray:
        """(G, N, C, K, F) how the series moved a year ago, and how all series of its column have moved."""
        lags = lags._replace(
            values=lags.values[..., layout.first_unknown :], latest=lags.latest[..., layout.first_unknown :]
        )
        moves, own = [(lags.mean(count) - level) / size for count in (1, 4)], []
        if self.last_year:
            year, around = year_length(layout), 3 if layout.clock.length == DAY else 1
            before = lags._replace(targets=lags.targets - year, origins=lags.origins - year)
            then = before.mean(RECENT)
            near = taken(lags.values, before.targets + np.arange(-around, around + 1)[:, None], lags.origins)
            own = [(each - then) / size for each in (near[:, around], mean_of(near, 1))]
            moves += [*own, (before.mean(4) - then) / size]
        if not self.wide:
            return filled(np.stack(moves[2:], 4))
        by_step = np.stack(moves, 4).reshape(*level.shape[:2], layout.steps, -1, level.shape[3], len(moves))
        common = np.repeat(filled(mean_of(by_step, (0, 3))), len(layout.levels), 1)
        # Seasons multiply, so they move a series more if it stands higher.
        tall = height.clip(-3, 3)[..., None]
        return np.concatenate([filled(np.stack([moves[1], *own], 4)), common + 0 * tall, common * tall, tall], 4)

    def outcomes(self, design: Design, forecast: np.ndarray) -> np.ndarray:
        """A forecast of the design's target, in the table's own units. It is exactly zero only where that is sure."""
        values = (design.level + forecast) * design.unit
        if not self.signed:
            values = np.where(design.level >= 0, np.maximum(values, 1e-4 * design.unit), values)
        return values * np.abs(values) if self.root else values


class _Lags(NamedTuple):
    """Looks back from each target period, and never beyond its origin. Both count from the start of `values`."""

    values: np.ndarray
    latest: np.ndarray
    """The same, with each measured outcome one period earlier."""
    targets: np.ndarray
    origins: np.ndarray

    def mean(self, periods: int) -> np.ndarray:
        """(G, N, C, V) of the last `periods` up to each origin."""
        if periods == 1:
            return taken(self.latest, self.origins)
        if np.ptp(self.origins) == 0:
            end = max(self.origins[0] + 1, 0)
            return np.repeat(mean_of(self.latest[:, max(end - periods, 0) : end], 1, True), len(self.origins), 1)
        ends = [(self.origins + 1 - back).clip(0, self.latest.shape[1]) for back in (0, periods)]
        sums = [np.insert(np.cumsum(part, 1), 0, 0, 1) for part in (filled(self.latest), ~np.isnan(self.latest))]
        total, count = (part[:, ends[0]] - part[:, ends[1]] for part in sums)
        return total / np.where(count > 0, count, np.nan)

    def recent(self, layout: Layout, wide: bool) -> tuple[np.ndarray, np.ndarray]:
        """Each series' recent mean (G, N, C, V), and (G, N, C, V, R) how its other recent values differ from that.

        Among them is its centre. If there are many series it is that of the past alone, as their size is.
        """
        level, second = filled(self.mean(RECENT)), taken(self.latest, self.origins - 1)
        week = self.mean(7)
        second = filled(second, week)
        columns = [filled(self.mean(1), second), second, week, self.mean(_SIZED_OVER) if wide else np.zeros_like(level)]
        columns += [self.mean(3), self.mean(RECENT // 2)] if wide else []
        for season in layout.clock.seasons:
            nearest = self.origins - (self.origins - self.targets) % season
            cycles = min(_CYCLES[-1], self.values.shape[1] // season + 1)
            alike = taken(self.values, nearest - season * np.arange(cycles)[:, None])
            columns += [mean_of(alike[:, :count], 1) for count in _CYCLES]
        columns = [filled(column - level) for column in columns]
        if layout.steps > 1:
            last_step = np.tile(columns[0][:, :, -len(layout.levels) :], (1, 1, layout.steps, 1))
            progress = np.repeat(np.arange(layout.steps), len(layout.levels))[:, None] / layout.steps
            columns += [_over_steps(layout, columns[0]), *(last_step * np.exp(-rate * progress) for rate in (2, 8))]
        return level, np.stack(columns, -1)


def _after_jumps(last: np.ndarray, week: np.ndarray) -> np.ndarray:
    """(G, N, C, K) the periods whose `last` outcome and latest `week` both lie far off the recent mean, on one side.

    From a jump or two, a learner would take to following every latest outcome. The error model makes up for jumps.
    """
    limit = _JUMP * np.median(np.abs(week), 1, keepdims=True)
    return (limit > 0) & (np.abs(week) > limit) & (last * np.sign(week) > limit / 2)


def _rooted(layout: Layout, values: np.ndarray, root: bool) -> np.ndarray:
    values = values.copy()
    if root:
        outcomes = values[..., layout.first_unknown :]
        outcomes[:] = np.sign(outcomes) * np.sqrt(np.abs(outcomes))
    return values


def _readings(layout: Layout, values: np.ndarray, limits: np.ndarray, root: bool) -> np.ndarray:
    """A spike says nothing of the next period, so a wild value counts only if the one before it was wild too."""
    wild = (values < limits[0]) | (values > limits[1])
    # A series with no other values, such as a new and large group's, is simply of another size.
    wild &= (~wild & ~np.isnan(values)).any(1, keepdims=True)
    wild[:, 1:] &= ~wild[:, :-1].copy()
    return _rooted(layout, np.where(wild, np.nan, values), root)


def _present(layout: Layout, values: np.ndarray, level: np.ndarray) -> np.ndarray:
    """(G, N, C, F) from the instance's own features. A gap takes the recent mean, moved as the other steps are."""
    count, numeric = layout.feature_count, slice(len(layout.numeric))
    unusual = (values - level)[..., :count]
    unusual = filled(filled(unusual, _over_steps(layout, unusual)))
    whole = unusual + level[..., :count]
    columns = [unusual[..., numeric], whole[..., len(layout.numeric) :], np.minimum(whole[..., numeric] ** 2, 16) / 2]
    if layout.steps > 1 and 0 < len(layout.numeric) <= _MOST_DETAILED:
        by_step = unusual[..., numeric].reshape(*values.shape[:2], layout.steps, len(layout.levels), -1)
        columns.append(_over_steps(layout, unusual[..., numeric]))
        for offset in (-2, -1, 1, 2):
            neighbours = np.clip(np.arange(layout.steps) + offset, 0, layout.steps - 1)
            columns.append(by_step[:, :, neighbours].reshape(columns[0].shape))
    return np.concatenate(columns, 3)


def _over_steps(layout: Layout, values: np.ndarray) -> np.ndarray:
    """For each cell of `values` (G, P, C, V), the mean over its period's steps."""
    if layout.steps == 1:
        return values
    by_step = values.reshape(*values.shape[:2], layout.steps, len(layout.levels), values.shape[3])
    return np.tile(mean_of(by_step, 2), (1, 1, layout.steps, 1))
