"""Slow and intermittent series, whose outcomes are a few whole units.

Each gets a negative binomial distribution. How its mean and variance follow from the forecast is learned from all
series of its column together, and then moved toward the series' own errors, as far as it has any.
"""

import numpy as np

from datamodules.series.panel import filled

SLOW = 8
"""A series is slow while its forecast is under this many units."""
_POOLED = 30
"""The variance of all series counts as this many errors of one's own."""
_MOST_UNITS = 300
_REMEMBERED, _FASTEST_DECAY = 4000, 0.9
"""What is pooled rests on about this many of the latest outcomes."""
_SPIKE = 25
"""In variances of a Poisson distribution."""
_REFUTED = 0.4
"""In deviations."""
_QUIET = 0.2
"""In units."""
_POWERS = np.array([1.0, 0.9, 0.8, 0.7])


def unit_of(values: np.ndarray) -> float:
    """The amount of which all the values are whole multiples, such as 1 or a pack of 6. NaN if there is none."""
    distinct = np.unique(np.append(values[~np.isnan(values)], 0.0))
    if len(distinct) < 2 or distinct[0] < 0:
        return np.nan
    multiples = distinct / np.diff(distinct).min()
    return float(np.diff(distinct).min()) if np.abs(multiples - multiples.round()).max() < 1e-6 else np.nan


def moments(
    past: np.ndarray, outcomes: np.ndarray, kinds: np.ndarray, groups: np.ndarray, now: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(B, D) the mean and variance of some `groups` with the forecasts `now`, from the past (G, T, D). All in units."""
    used = ~np.isnan(past + outcomes) & (past < 2 * SLOW) & (past != 0)
    forecasts, outcomes = np.where(used, past, 0.0).clip(min=0), np.where(used, outcomes, 0.0)
    same = (kinds[:, None] == np.unique(kinds)).astype(float)

    # With many series, the latest few periods say enough, and say it of today.
    recency = max(1 - len(past) / _REMEMBERED, _FASTEST_DECAY) ** np.arange(past.shape[1])[::-1]

    def pooled(values: np.ndarray) -> np.ndarray:
        return same @ (recency @ values.sum(0) @ same)

    # Sales may resume, so the mean has a floor. Above that it is the power of the forecast that was the most likely.
    quiet = used & (forecasts < _QUIET)
    floor = np.minimum(pooled(outcomes * quiet) / (pooled(quiet) + _POOLED) / 2, _QUIET / 2)
    logarithms = np.log(np.hypot(forecasts, floor).clip(min=1e-6))
    total, weighted = pooled(outcomes) + _POOLED, pooled(outcomes * logarithms)
    scales = np.array([total / (pooled(used * np.exp(power * logarithms)) + _POOLED) for power in _POWERS])
    likelihoods = total * np.log(scales) + _POWERS[:, None] * weighted - _POOLED * (1 - _POWERS[:, None])
    best = likelihoods.argmax(0)
    scale, power = scales[best, np.arange(len(best))], _POWERS[best]
    means, mean = (scale * np.hypot(each, floor) ** power for each in (forecasts, now.clip(min=0)))
    means, squares = means * used, (outcomes - means) ** 2 * used
    weights = used / (1 + means) ** 2
    # One series' spike widens its own distribution, and not those of all the others.
    ordinary = np.minimum(squares, _SPIKE * (1 + means))
    extra = (pooled(weights * (ordinary - means)) / pooled(weights * _shape(means)).clip(min=1e-9)).clip(min=0)
    expected = means + extra * _shape(means)
    weights = used / (1 + means)
    prior = _POOLED * (mean + extra * _shape(mean)) / (1 + mean)
    own = ((weights * squares).sum(1)[groups] + prior) / ((weights * expected).sum(1)[groups] + prior).clip(min=1e-9)
    return np.where(now == 0, 0.0, mean), np.where(now == 0, 0.0, own * (mean + extra * _shape(mean)))


def is_refuted(seen: np.ndarray, stated: np.ndarray) -> np.ndarray:
    """(N,) the series whose quantiles as `seen` (N, S) lie far from the `stated` ones, as steady or spiky ones do."""
    return np.abs(seen - stated).mean(1) > _REFUTED * np.maximum(stated.std(1), 1)


def _shape(means: np.ndarray) -> np.ndarray:
    """How the variance beyond a Poisson distribution's grows with the mean."""
    return means * np.sqrt(means)


def quantiles(mean: np.ndarray, variance: np.ndarray, count: int) -> np.ndarray:
    """(N, count) evenly spaced quantiles of N negative binomial distributions."""
    mean = filled(mean).clip(min=1e-9)[:, None]
    failure = (1 - mean / np.fmax(variance[:, None], mean * (1 + 1e-6))).clip(max=0.995)
    size = mean * (1 - failure) / failure
    reach = int(min((mean + 8 * np.sqrt(mean / (1 - failure)) + 6 / (1 - failure)).max(), _MOST_UNITS))
    units = np.arange(1, reach + 1)
    chances = np.cumprod(np.hstack([np.exp(size * np.log1p(-failure)), (size + units - 1) / units * failure]), 1)
    # A quantile is the number of units whose cumulative chance lies below its level.
    passed = np.ceil(np.cumsum(chances, 1) * count - 0.5).clip(0, count).astype(int)
    tally = np.bincount(
        (passed + (count + 1) * np.arange(len(mean))[:, None]).ravel(), minlength=len(mean) * (count + 1)
    )
    return np.cumsum(tally.reshape(len(mean), -1), 1)[:, :count]
