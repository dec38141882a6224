"""Conditions that always mean an outcome of zero, as a closed day does.

The conditions are that a feature is 0, that it is 1, that the day is a holiday, and each weekday.
"""

import numpy as np

from datamodules.series.clock import DAY
from datamodules.series.holidays import is_holiday
from datamodules.series.layout import Layout
from datamodules.series.panel import Panel
from odece.forecasting.calendar_features import seconds_of, weekdays_of

_BY_CHANCE = 1e-5
_FEWEST = 2


def find_closures(layout: Layout, panel: Panel) -> np.ndarray:
    """(G + 1, C, K, conditions) those under which a series was always zero, too often for chance.

    A condition that closes all series of a column together also holds for those that never met it, and for new groups.
    """
    outcomes = panel.values[..., layout.first_unknown :]
    shape = len(outcomes) + 1, *outcomes.shape[2:], 2 * layout.feature_count + 8
    if not (outcomes == 0).any():
        return np.zeros(shape, bool)
    conditions = _conditions(layout, np.arange(panel.first, panel.last + 1), panel.values).astype(np.float32)
    counts = []
    for marked in (outcomes == 0, np.abs(outcomes) > 0):
        under = np.moveaxis(marked, 1, 3).astype(np.float32) @ np.moveaxis(conditions, 1, 2)
        counts.append([under, marked.sum(1)[..., None] - under])
    own = _is_closure(*np.array(counts).reshape(4, *under.shape))
    together = _is_closure(*np.array(counts).sum((2, 3)).reshape(4, *shape[2:]))
    closures = np.concatenate([own, np.zeros_like(own[:1])]) | together
    # Where a feature says that Sundays are closed, it also says when one is open.
    closures[..., -7:] &= ~closures[..., :-8].any(3, keepdims=True)
    return closures


def closed(layout: Layout, closures: np.ndarray, periods: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(G, N, C, K) the outcomes that are sure to be zero, in periods with these `values`, unless they were not."""
    outcomes = values[..., layout.first_unknown :]
    if not closures.any():
        return np.zeros(outcomes.shape, bool)
    conditions = np.moveaxis(_conditions(layout, periods, values), 1, 2)
    return np.moveaxis(conditions @ closures.swapaxes(2, 3), 2, 1) & ~(np.abs(outcomes) > 0)


def _is_closure(zeros: np.ndarray, other_zeros: np.ndarray, sales: np.ndarray, other_sales: np.ndarray) -> np.ndarray:
    chance = ((other_zeros + 0.5) / (other_zeros + other_sales + 1)) ** zeros
    return (sales == 0) & (zeros >= _FEWEST) & (other_sales > other_zeros) & (chance < _BY_CHANCE)


def _conditions(layout: Layout, periods: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(G, N, C, conditions)"""
    features, region = values[..., : layout.feature_count], layout.timing.holidays
    days = seconds_of(layout, periods) // DAY
    daily = not layout.clock.monthly and layout.clock.length // layout.steps < 7 * DAY
    holiday = is_holiday(region, days) if region else np.zeros(days.shape, bool)
    dated = np.concatenate([holiday[..., None], weekdays_of(layout, periods)[..., None] == np.arange(7)], 2) & daily
    return np.concatenate([features == 0, features == 1, np.broadcast_to(dated, (*values.shape[:3], 8))], 3)
