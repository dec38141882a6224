"""Estimates what a censored outcome was, of which only a lower bound is logged."""

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from datamodules.series.layout import Layout
from datamodules.series.panel import mean_of
from odece.decisions.errors import even_shares

_ROUNDS = 30
_LEAST_SHARE = 0.15
"""A forecast counts as at least this share of its series' mean, since one near zero would make any sale a surprise."""
_PULLS = (0.0, 0.5, 1.0)
"""Forecasts are tried this far toward their series' mean. The noise in those from a short history would else pass for
the outcomes' own and raise the estimates, from which the next forecasts learn."""


def estimates(
    layout: Layout, units: np.ndarray, periods: np.ndarray, forecasts: np.ndarray, logged: np.ndarray, flags: np.ndarray
) -> np.ndarray:
    """(G, T, U) a draw above its bound for each flagged outcome, and NaN elsewhere. A bound of zero tells nothing.

    An outcome is taken to be log-normal around its forecast, or normal if it may be negative. That is fitted to the
    flagged and the other outcomes together. A draw, unlike a mean, keeps the errors as large as they really are.
    """
    drawn, columns = np.full(logged.shape, np.nan), np.array([each.column for each in layout.unknown])
    group, unknown = np.arange(len(logged))[:, None, None], np.arange(len(columns))
    shares = even_shares(periods[:, None], group, unknown)
    for column in np.unique(columns[flags.any((0, 1))]):
        used = ~np.isnan(forecasts + logged) & (columns == column) & ~((flags | (forecasts == 0)) & (logged == 0))
        if not (used & flags).any():
            continue
        forecast, value, flag = forecasts[used], logged[used], flags[used]
        least = np.broadcast_to(_LEAST_SHARE * mean_of(logged, 1, keepdims=True), logged.shape)[used]
        signed, unit = (value < 0).any(), np.nan_to_num(units[columns == column][0])
        offset = 2 * unit + 0.05 * np.abs(forecast) + 1e-9 * np.abs(value).max()
        usual = np.broadcast_to(mean_of(np.where(used, forecasts, np.nan), 1, keepdims=True), logged.shape)[used]
        centres = [forecast + pull * (usual - forecast) for pull in _PULLS]
        tried = [
            value - each if signed else np.log((value + offset) / (each.clip(min=least) + offset)) for each in centres
        ]
        errors, mean, deviation = _likeliest(tried, flag)
        above = -ndtri((ndtr((mean - errors) / deviation) * shares[used]).clip(min=1e-300))
        extra = (mean + deviation * above - errors).clip(0, 3 * deviation)
        values = value + (extra if signed else (value + offset) * np.expm1(extra))
        drawn[used] = np.where(flag, np.round(values / unit) * unit if unit else values, np.nan)
    return drawn


def _likeliest(tried: list[np.ndarray], flags: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Those errors that a normal distribution explains best, with its mean and deviation."""
    fits, likelihoods = [(errors, *_fit(errors[~flags], errors[flags])) for errors in tried], []
    for errors, mean, deviation in fits:
        z = (errors - mean) / deviation
        likelihoods.append(np.where(flags, log_ndtr(-z), -(z**2) / 2 - np.log(deviation)).sum())
    return fits[np.argmax(likelihoods)]


def _fit(exact: np.ndarray, bounds: np.ndarray) -> tuple[float, float]:
    """The mean and deviation of a normal distribution, from `exact` values and lower `bounds`, by the EM algorithm."""
    both, count = np.append(exact, bounds), len(exact) + len(bounds)
    mean, deviation = both.mean(), both.std() or 0.1
    for _ in range(_ROUNDS):
        z = (bounds - mean) / deviation
        hazard = np.exp(-(z**2) / 2 - log_ndtr(-z)) / np.sqrt(2 * np.pi)
        moved = (exact - mean).sum() + deviation * hazard.sum()
        squares = ((exact - mean) ** 2).sum() + deviation**2 * (1 + z * hazard).sum()
        mean, deviation = mean + moved / count, np.sqrt(max(squares / count - (moved / count) ** 2, 1e-12))
    return mean, deviation
