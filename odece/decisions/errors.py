"""The error model: how wrong a forecast may be, from how wrong the earlier ones were.

Each past error is scaled to the level that is forecast now. Its ordinary part then follows the size of recent errors,
while a lone spike keeps its own size. A group with few errors borrows those of the others, in proportion to its level.
Arrays run over G groups, T past periods, oldest first, and D unknowns. An error that is not known is NaN.
"""

from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from datamodules.series.panel import filled, mean_of, taken

MEMORY = 364
"""Errors come from this many of the latest periods."""
DECAY = 0.97
"""From one error to the one before, the weight in the recent size falls by this factor."""
ENOUGH = 30
"""A group with fewer errors than this borrows."""
_RECENT_SHARE = 0.75
"""How far a variance follows recent errors. The rest of it is that of the whole memory."""
_ORDINARY = 6
"""An error is ordinary up to this many times the median one, which is four deviations of a normal distribution."""
_LATELY = 14
_MOST_GROWTH = 3
"""No error is scaled beyond this many times both itself and the forecast."""
_SAME_LEVEL = 0.3
"""Forecasts whose logarithms differ by less than this are of one level."""
_RUN_FADING = 5
"""A run of large errors, which a shift then makes up for, fades this many times as fast as other errors."""
_RUN = 3
"""This many errors in a row, each beyond the ordinary and on one side, mean that the level has moved."""
_BORROWED = 10
"""What is borrowed counts as this many errors of a group's own."""
_BLIND_SPREAD = 0.3
"""With nothing to go by, a forecast's spread is this share of it."""


def level_shifts(errors: np.ndarray, lead: int) -> np.ndarray:
    """(G, T + 1, D) what to add to each forecast, and to the next one, while the forecaster lags behind a new level.

    It starts after a run of large errors on one side, and ends once an error is small or on the other side.
    """
    shifts = np.zeros((len(errors), errors.shape[1] + 1, errors.shape[2]))
    typical = quantile_of(np.abs(errors), 0.5)
    starts = _runs(errors, _ORDINARY * typical, ends_only=True)
    if not starts.any():
        return shifts
    places = np.arange(errors.shape[1])
    # A gap repeats the error before it, so that it ends nothing.
    errors = np.take_along_axis(errors, np.maximum.accumulate(~np.isnan(errors) * places[:, None], 1), 1)
    earlier = [taken(errors, places - back) for back in range(_RUN)]
    breaks = ~((np.abs(errors) > typical) & (errors * earlier[1] > 0))
    latest_start, latest_break = (
        np.maximum.accumulate(np.where(each, places[:, None], -1), 1) for each in (starts, breaks)
    )
    lasting = np.where(latest_start > latest_break, np.median(earlier, 0), 0.0)
    return filled(taken(lasting, np.arange(errors.shape[1] + 1) - np.append(np.full(len(places), lead), 1)))


def at_level(
    past: np.ndarray, errors: np.ndarray, kinds: np.ndarray, groups: np.ndarray, now: np.ndarray
) -> np.ndarray:
    """(B, T, D) the errors of the `past` forecasts of some `groups`, as large as they would be at `now` (B, D).

    An error's size is a straight line in its forecast. Unknowns of one kind, such as a day's loads, share its slope.
    Where a forecast of zero has always come true, as on a closed day, it has no error.
    """
    sure = (past == 0) & (errors == 0)
    closed = sure.any(1) & ~((past == 0) & (np.abs(errors) > 0)).any(1)
    errors = np.where(sure & closed[:, None], np.nan, errors)
    past = np.where(np.isnan(errors), np.nan, past)
    centre, sizes = mean_of(past, 1, True), np.abs(errors)
    width = np.sqrt(mean_of((past - centre) ** 2, 1, True))
    width = np.where(width > 1e-9 * np.abs(centre), width, np.inf)
    sizes = np.minimum(sizes, 2 * _ORDINARY * quantile_of(sizes, 0.5))
    moved = filled((past - centre) / width * (sizes / mean_of(sizes, 1, True).clip(min=1e-300) - 1))
    same = (kinds[:, None] == np.unique(kinds)).astype(float)
    totals, noise, counts = (part.sum(1) @ same for part in (moved, moved**2, ~np.isnan(errors)))
    # A slope counts as far as it stands out of the noise.
    slope = totals / (counts + ENOUGH) * (1 - 2 * noise / (totals**2).clip(min=1e-300)).clip(min=0)
    slope = (slope @ same.T)[:, None] / width
    low, high = np.fmin.reduce(past, 1, keepdims=True), np.fmax.reduce(past, 1, keepdims=True)

    def size(forecasts: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        seen, middle = forecasts.clip(low[rows], high[rows]), centre[rows]
        share = np.where(low[rows] >= 0, seen / middle.clip(min=1e-300), 1.0)
        line = np.clip(1 + slope[rows] * (seen - middle), share.clip(0.1, 0.4), share.clip(min=3))
        # Beyond the forecasts that were seen, an error grows with the root of the level.
        return line * np.sqrt(np.where(low[rows] > 0, np.abs(forecasts) / seen.clip(min=1e-300), 1.0).clip(0.1, 100))

    then, wanted = size(past, slice(None)), size(now[:, None], groups)
    scaled = (errors / then)[groups] * wanted
    limit = _ORDINARY * quantile_of(np.abs(errors) / then, 0.5)[groups] * wanted
    spiked = np.nonzero((np.abs(scaled) > limit) & (limit > 0))
    if len(spiked[0]):
        # The excess of a spike is scaled only as far as the level itself clearly differs.
        row, period, column = spiked
        limit, growth = limit[row, 0, column], np.log(wanted[row, 0, column] / then[groups[row], period, column])
        rise = np.log(np.abs(now[row, column]) + 1e-300) - np.log(np.abs(past[groups[row], period, column]) + 1e-300)
        allowed = np.median([0 * rise, growth, rise - rise.clip(-_SAME_LEVEL, _SAME_LEVEL)], 0)
        ordinary = scaled[spiked].clip(-limit, limit)
        scaled[spiked] = ordinary + (scaled[spiked] - ordinary) * np.exp(allowed - growth)
    # A forecast of next to nothing says little of how its error would grow.
    most = _MOST_GROWTH * np.maximum(np.abs(errors[groups]), np.abs(now[:, None]))
    return np.where(((now == 0) & closed[groups])[:, None], 0.0, scaled.clip(-most, most))


def with_borrowed(errors: np.ndarray, now: np.ndarray, spread: np.ndarray | None, others: np.ndarray) -> np.ndarray:
    """The `errors` (B, T, D), with no gaps where they are few.

    They borrow from `others` (T, D), which are other groups' errors as shares of their forecasts. Without any, they
    borrow from a normal distribution, of the forecaster's own `spread` if it gave one.
    """
    counts = (~np.isnan(errors)).sum(1, keepdims=True)
    if not len(needy := np.flatnonzero((counts < ENOUGH).any((1, 2)))):
        return errors
    own, counts, level = errors[needy], counts[needy], np.abs(now[needy, None])
    normal = noise(*errors.shape[1:])
    stated = np.full(level.shape, np.nan) if spread is None else spread[needy, None]
    lent = np.where(np.isnan(stated), others * level, stated * normal)
    weight = np.where(np.isnan(lent).all(1, keepdims=True), 1.0 * (counts < 5), _BORROWED)
    lent = filled(lent, _BLIND_SPREAD * level * normal)
    variance = mean_of(lent**2, 1, True)
    lent = np.where(variance > 0, lent / np.sqrt(variance.clip(min=1e-300)), normal)
    variance = (weight * variance + np.nansum(own**2, 1, keepdims=True)) / (weight + counts)
    errors = errors.copy()
    errors[needy] = np.where(counts < ENOUGH, filled(own, lent * np.sqrt(variance)), own)
    return errors


def spreads(errors: np.ndarray, risk: float, recent: bool) -> np.ndarray:
    """(B, D) the deviation to expect next. Spikes count only as far as they come more often than the `risk`."""
    ordinary, ratio = _ordinary(errors, recent)
    spikes = np.minimum(errors**2, quantile_of(errors**2, 1 - risk)) - ordinary**2
    spikes = np.where(_runs(errors, np.abs(ordinary)), 0.0, spikes.clip(min=0))
    return np.sqrt(filled(mean_of(ordinary**2, 1) * ratio[:, 0] + mean_of(spikes, 1)))


def as_scenarios(errors: np.ndarray, recent: bool) -> np.ndarray:
    """(B, T, D) the errors to expect next, with no gap. A period stays whole, so unknowns stay correlated."""
    ordinary, ratio = _ordinary(errors, recent)
    spikes = np.where(_runs(errors, np.abs(ordinary)), 0.0, errors - ordinary)
    return without_gaps(ordinary * np.sqrt(ratio) + spikes)


def without_gaps(values: np.ndarray) -> np.ndarray:
    """The values (B, T, D), in which the gaps repeat the others of their column, latest first."""
    gaps = np.isnan(values[:, ::-1])
    if not gaps.any():
        return values
    known = np.take_along_axis(values[:, ::-1], np.argsort(gaps, 1, kind="stable"), 1)
    repeats = np.arange(gaps.shape[1])[:, None] % (~gaps).sum(1, keepdims=True).clip(min=1)
    # Where all of a period is missing, its columns have the same count of earlier gaps, and so repeat the same period.
    repeats = np.where(
        gaps.any(2, keepdims=True) == gaps.all(2, keepdims=True),
        (np.cumsum(gaps, 1) - 1) % (~gaps).sum(1, keepdims=True).clip(min=1),
        repeats,
    )
    return filled(filled(values, np.take_along_axis(known, repeats, 1)[:, ::-1]))


def _ordinary(errors: np.ndarray, recent: bool) -> tuple[np.ndarray, np.ndarray]:
    """The ordinary part of each error, and (B, 1, D) the variance to expect of it next, as a share of its mean.

    How far recent errors depart from the mean is judged half from each column itself, and half from all together.
    """
    sizes = np.abs(errors)
    limit = _ORDINARY * np.fmax(quantile_of(sizes, 0.5), quantile_of(sizes[:, -_LATELY:], 0.5))
    ordinary = errors.clip(-limit, limit)
    if not recent:
        return ordinary, np.ones_like(limit)
    known = ~np.isnan(errors)
    weights = known * (DECAY ** np.arange(errors.shape[1] + 1.0))[np.cumsum(known[:, ::-1], 1)[:, ::-1]]
    lately = filled(ordinary**2 * weights).sum(1, keepdims=True)
    if (runs := _runs(errors, limit)).any():
        lately += np.where(runs, (errors**2 - ordinary**2) * weights**_RUN_FADING, 0.0).sum(1, keepdims=True)
    variance = mean_of(ordinary**2, 1, True) * weights.sum(1, keepdims=True)
    ratios = lately / np.where(variance > 0, variance, np.nan)
    ratios = filled((ratios + mean_of(np.minimum(ratios, 9), 2, True) + (ratios - 9).clip(min=0)) / 2, 1.0)
    return ordinary, 1 - _RECENT_SHARE + _RECENT_SHARE * ratios


def _runs(errors: np.ndarray, limit: np.ndarray, ends_only: bool = False) -> np.ndarray:
    """Which errors are part of `_RUN` in a row beyond the limit on one side, or which end such a run."""
    sides, marked = (errors > limit).astype(np.int8) - (errors < -limit), np.zeros(errors.shape, bool)
    if errors.shape[1] >= _RUN:
        ends = np.abs(sum(sides[:, back : sides.shape[1] - _RUN + 1 + back] for back in range(_RUN))) == _RUN
        for back in range(_RUN - 1 if ends_only else 0, _RUN):
            marked[:, back : back + ends.shape[1]] |= ends
    return marked


def quantile_of(values: np.ndarray, share: float) -> np.ndarray:
    """(B, 1, D) of the values that are not NaN, along the second axis."""
    places = (share * ((~np.isnan(values)).sum(1, keepdims=True) - 1)).clip(min=0).round().astype(int)
    return np.take_along_axis(np.sort(values, 1), places, 1)


def even_shares(*indices: np.ndarray) -> np.ndarray:
    """Shares from 0.01 to 0.99 that are always the same, and spread evenly along each of up to three `indices`."""
    steps = (5**0.5 - 1) / 2, 2**0.5, 3**0.5
    return np.asarray(sum(index * step for index, step in zip(indices, steps, strict=False))) % 1 * 0.98 + 0.01


@lru_cache(8)
def noise(count: int, columns: int, shared: float = 0.7) -> np.ndarray:
    """(count, columns) standard normal values that are always the same, of which a part is `shared` by the columns."""
    draws = np.random.default_rng(0).normal(size=(count, columns + 1))
    mixed = shared * draws[:, :1] + np.sqrt(1 - shared**2) * draws[:, 1:]
    return ndtri((mixed.argsort(0).argsort(0) + 0.5) / count)
