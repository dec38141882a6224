"""The one screen for doubtful values. What it sets aside counts as missing, until later rows bear it out.

A *series* is one column, in one group and for one value of the index. Outcomes are judged within their series, and
features and known columns within their whole column.
"""

import numpy as np

from datamodules.series.clock import DAY
from datamodules.series.holidays import is_holiday
from datamodules.series.layout import Layout
from datamodules.series.panel import Panel, mean_of

_FEATURE_REACH, _KNOWN_REACH, _OUTCOME_REACH, _SPARSE_REACH = 2, 8, 3, 8
"""A value is doubtful if it lies this many times the width of all the others beyond them."""
_FEWEST_VALUES, _FEWEST_DISTINCT = 14, 6
_STRAY_AMONG = 8
"""Strange inputs are believed once they make up one period in this many."""
_PATIENCE = 21 * DAY
"""Zeros, and strange inputs, are believed once they have lasted this long."""
_RUN, _EPISODES = 3, 4
"""Other outcomes are believed after this many in a row, or on a second one of like size. Anything is believed once it
has come in this many separate episodes, but a feature only if the outcomes then differed too."""


def doubtful(layout: Layout, panel: Panel) -> np.ndarray:
    """(G, P, C, V) the values to set aside."""
    values, patience = panel.values, _patience(layout)
    aside = np.zeros(values.shape, bool)
    for column, reach in _input_reaches(layout).items():
        inputs = values[..., column]
        highest, lowest = (extreme.reduce(inputs, (0, 2))[None] for extreme in (np.fmax, np.fmin))
        for sign, extremes, others in ((1, highest, lowest), (-1, -lowest, -highest)):
            for _, limit in _beyond(extremes, others, reach, max(patience, extremes.shape[1] // _STRAY_AMONG)):
                strange, periods = sign * inputs > limit, np.flatnonzero(extremes[0] > limit)
                # A feature that changes no outcome is a slip, however often it comes. A known number acts by itself.
                recurs = _episodes(periods) >= _EPISODES and (
                    column >= layout.feature_count or _has_effect(values[..., layout.first_unknown :], strange)
                )
                if not recurs and not _lasts(periods, patience) and _is_varied(inputs[~strange]):
                    aside[..., column] |= strange & _established(panel)[:, None, None]

    # Each series gets a row: (G * L * K, P, steps).
    shape = *values.shape[:2], layout.steps, len(layout.levels), len(layout.unknown_columns)
    series = np.moveaxis(values[..., layout.first_unknown :].reshape(shape), (1, 2), (3, 4)).reshape(-1, *shape[1:3])
    # NumPy reduces over the steps far more quickly if they are not the innermost axis in memory.
    series = np.ascontiguousarray(series.swapaxes(1, 2)).swapaxes(1, 2)
    marked = _stray_outcomes(series) | _stray_zeros(series, patience)[..., None]
    if layout.clock.monthly:
        marked |= _unfinished(series)
    if marked.any():
        marked = np.moveaxis(marked.reshape(shape[0], *shape[3:], *shape[1:3]), (3, 4), (1, 2))
        aside[..., layout.first_unknown :] = marked.reshape(*values.shape[:3], -1) & ~_special(layout, panel)[..., None]
    return aside & ~np.isnan(values)


def doubtful_inputs(layout: Layout, believed: Panel, asked: np.ndarray) -> np.ndarray:
    """Which of the values (G, N, C, V) of periods that are to be decided lie far outside the `believed` history."""
    aside = np.zeros(asked.shape, bool)
    for column, reach in _input_reaches(layout).items():
        past = believed.values[..., column]
        low, high = np.fmin.reduce(past, None), np.fmax.reduce(past, None)
        strange = np.abs(asked[..., column] - (low + high) / 2) > (reach + 0.5) * (high - low)
        if strange.any() and _is_varied(past):
            aside[..., column] = strange & _established(believed)[:, None, None]
    return aside


def before_launch(outcomes: np.ndarray) -> np.ndarray:
    """Which `outcomes` (G, P, ...) are leading zeros, too many to be chance beside the outcomes that followed."""
    started = np.logical_or.accumulate(np.abs(outcomes) > 0, 1)
    zeros = outcomes == 0
    leading = zeros & ~started
    if not leading.any():
        return leading
    later_zeros, others = (zeros & started).sum(1), (np.abs(outcomes) > 0).sum(1)
    chance = ((later_zeros + 1) / (later_zeros + others + 2)) ** leading.sum(1)
    return leading & ((chance < 1e-6) & (others >= _RUN))[:, None]


def _patience(layout: Layout) -> int:
    return _RUN if layout.clock.monthly else max(_PATIENCE // layout.clock.length, _RUN)


def _input_reaches(layout: Layout) -> dict[int, int]:
    known = range(layout.feature_count, layout.first_unknown)
    return dict.fromkeys(range(len(layout.numeric)), _FEATURE_REACH) | dict.fromkeys(known, _KNOWN_REACH)


def _established(panel: Panel) -> np.ndarray:
    """(G,) a new group may simply be of another size."""
    return panel.present.sum(1) >= _FEWEST_VALUES


def _is_varied(values: np.ndarray) -> bool:
    """A column of a few distinct values, such as a capacity or a flag, has no width to judge by."""
    return len(np.unique(values[~np.isnan(values)])) >= _FEWEST_DISTINCT


def _episodes(periods: np.ndarray) -> int:
    return 1 + int((np.diff(periods) > 1).sum())


def _lasts(periods: np.ndarray, count: int) -> bool:
    """Whether that many of the periods come in a row."""
    return bool((periods[count - 1 :] - periods[: max(len(periods) - count + 1, 0)] == count - 1).any())


def _has_effect(outcomes: np.ndarray, marked: np.ndarray) -> bool:
    """Whether the `outcomes` (G, P, C, K) of the `marked` cells are clearly off their series' usual ones."""
    usual = np.where(marked[..., None], np.nan, outcomes)
    mean = mean_of(usual, 1, keepdims=True)
    deviation = np.sqrt(mean_of((usual - mean) ** 2, 1, keepdims=True))
    off = mean_of(((outcomes - mean) / deviation.clip(min=1e-300))[marked], 0)
    return bool((np.abs(off) > 0.5 + 2 / np.sqrt(marked.any((0, 2)).sum())).any())


def _beyond(
    highs: np.ndarray, lows: np.ndarray, reach: float, most: int, halved: bool = False
) -> list[tuple[int, float]]:
    """The rows of `highs` (R, P) in which fewer than `most` periods lie far above all the others, and the others' top.

    With `halved`, the rows are negated outcomes, and one that is below half of all the others is far too.
    """
    counts = (~np.isnan(highs)).sum(1)
    most = min(most, highs.shape[1])
    if most < 2:
        return []
    # Sorting puts NaN last. The very lowest values may be strays too, so they do not count toward the width.
    tops = -np.sort(-highs, 1)[:, :most]
    bottom = np.sort(lows, 1)[np.arange(len(lows)), np.minimum(counts // 10, _EPISODES)][:, None]
    outer, inner = tops[:, :-1], tops[:, 1:]
    far = outer > inner + reach * (inner - bottom)
    if halved:
        far |= (outer > inner / 2) & (inner < bottom / 4) & (bottom < 0)
    far &= (inner > bottom) & (counts[:, None] - np.arange(1, most) >= _FEWEST_VALUES)
    return [(row, inner[row, np.flatnonzero(far[row])[-1]]) for row in np.flatnonzero(far.any(1)).tolist()]


def _stray_outcomes(series: np.ndarray) -> np.ndarray:
    marked = np.zeros(series.shape, bool)
    # Zeros have a rule of their own.
    others = np.where(series == 0, np.nan, series)
    highest, lowest, lowest_other = np.fmax.reduce(series, 2), np.fmin.reduce(series, 2), np.fmin.reduce(others, 2)
    sides = (1, highest, lowest, _OUTCOME_REACH), (-1, -lowest_other, -highest, 1)
    for sign, extremes, opposite, reach in sides:
        for row, limit in _beyond(extremes, opposite, reach, 2 * _EPISODES, halved=sign < 0):
            own, periods = sign * others[row], np.flatnonzero(extremes[row] > limit)
            excess, rest = extremes[row, periods] - limit, own[own <= limit]
            if np.count_nonzero(series[row] == 0) > len(rest) / 4 and (
                sign < 0 or excess.max() < _SPARSE_REACH * limit
            ):
                continue
            alike = (np.abs(np.log(excess / excess[:, None])) < 1) & (np.abs(periods - periods[:, None]) > 1)
            if not _lasts(periods, _RUN) and _episodes(periods) < _EPISODES and _is_varied(rest):
                lone = periods[~alike.any(1)]
                marked[row, lone] |= own[lone] > limit
    return marked


def _unfinished(series: np.ndarray) -> np.ndarray:
    """A latest month that is far below those just before it, once their trend is taken out."""
    marked, end = np.zeros(series.shape, bool), np.flatnonzero(~np.isnan(series).all((0, 2))).max(initial=0) + 1
    lately = series[:, :end][:, -_FEWEST_VALUES - 1 :]
    months = np.where(np.isnan(lately), np.nan, np.arange(1 - lately.shape[1], 1)[:, None])
    centred = months[:, :-1] - mean_of(months[:, :-1], 1, True)
    slope = mean_of(centred * lately[:, :-1], 1, True) / mean_of(centred**2, 1, True).clip(min=1)
    lately = np.where(lately == 0, 0.0, lately - slope * months)
    is_low = lately[:, -1] < mean_of(lately, 1)
    marked[:, end - 1] = _stray_outcomes(lately)[:, -1] & is_low
    return marked


def _stray_zeros(series: np.ndarray, patience: int) -> np.ndarray:
    """(R, P) periods of zeros, as a broken feed gives, in a series that is otherwise well away from zero."""
    sizes = np.fmax.reduce(np.abs(series), 2)
    zeros, marked = sizes == 0, np.zeros(sizes.shape, bool)
    episodes = (zeros[:, 1:] & ~zeros[:, :-1]).sum(1)
    for row in np.flatnonzero((episodes > 0) & (episodes < _EPISODES)):
        ends = np.flatnonzero(np.diff(zeros[row], prepend=False, append=False)).reshape(-1, 2)
        for start, end in ends[ends[:, 1] - ends[:, 0] < patience]:
            before = sizes[row, :start][sizes[row, :start] > 0][-2 * _FEWEST_VALUES :]
            marked[row, start:end] = (
                len(before) >= _FEWEST_VALUES
                and np.quantile(before, 0.1) > 0.3 * np.median(before)
                and before.mean() > 2.5 * before.std()
            )
    return marked


def _special(layout: Layout, panel: Panel) -> np.ndarray:
    """(G, P, C) the cells of holidays, and those with a rare flag or category, which may explain any outcome."""
    special = np.zeros(panel.values.shape[:3], bool)
    for column in range(layout.feature_count):
        feature, rare = panel.values[..., column], 0.2 if column < len(layout.numeric) else 0.05
        on, off = feature == 1, feature == 0
        if (on | off | np.isnan(feature)).all():
            special |= min(on, off, key=np.count_nonzero) & (min(on.sum(), off.sum()) < rare * (on | off).sum())
    if layout.timing.holidays:
        seconds = layout.clock.starts(np.arange(panel.first, panel.last + 1)).astype(int)[:, None]
        special |= is_holiday(
            layout.timing.holidays, (seconds + np.repeat(layout.clock.offsets, len(layout.levels))) // DAY
        )
    return special
