"""How large a forecast's error is likely to be, from the errors of earlier forecasts that were out of sample."""

from dataclasses import dataclass

import numpy as np

_WIDEST = 4
"""No error counts as more than this many times the one that 95% of errors stay within."""


def tamed(errors: np.ndarray) -> np.ndarray:
    """Errors (T, U), with the wild ones cut down, so that one slip in a table does not widen every margin."""
    limit = _WIDEST * np.quantile(np.abs(errors), 0.95, 0, method="lower")
    return np.where(limit > 0, np.clip(errors, -limit, limit), errors)


@dataclass
class SpreadLine:
    """Each unknown's deviation, as a straight line in its forecast: large demands also vary more. Each is (U,)."""

    centre: np.ndarray
    slope: np.ndarray
    deviation: np.ndarray

    @classmethod
    def fit(cls, forecasts: np.ndarray, truth: np.ndarray, kinds: np.ndarray) -> "SpreadLine":
        """From T past forecasts (T, U). Unknowns of one kind, such as a day's loads, share their slope."""
        errors, centre, width = tamed(truth - forecasts), forecasts.mean(0), forecasts.std(0)
        width = np.where(width > 1e-9 * np.abs(centre), width, np.inf)
        sizes = np.abs(errors) / np.abs(errors).mean(0).clip(min=1e-300)
        # The added count draws the slope toward zero where there are few errors.
        totals = np.bincount(kinds, ((forecasts - centre) / width * sizes).sum(0))
        slope = (totals / (np.bincount(kinds) * len(errors) + 30))[kinds] / width
        line = cls(centre, slope, np.ones_like(centre))
        line.deviation = np.sqrt(((errors / line(forecasts)) ** 2).mean(0))
        return line

    def __call__(self, forecasts: np.ndarray) -> np.ndarray:
        """The spreads (..., U) of forecasts."""
        return self.deviation * np.clip(1 + self.slope * (forecasts - self.centre), 0.4, 3)
