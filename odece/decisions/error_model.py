"""What the unknowns may turn out to be, given their forecast and the errors of earlier forecasts."""

from functools import cached_property

import numpy as np

from datamodules.series.layout import Layout
from datamodules.series.panel import filled, mean_of
from odece.decisions import counts
from odece.decisions.errors import ENOUGH, as_scenarios, at_level, level_shifts, noise, with_borrowed

_FEWEST_PERIODS = 2 * ENOUGH
"""A shorter past is padded with gaps, which leave room for what is borrowed."""
_FEWEST_PATHS = 100


class ErrorModel:
    """Learns from the `forecasts` and `outcomes` (G, T, H, U) of T past periods, oldest first, with NaN for gaps.

    Args:
        units: (U,) the amount of which each unknown is a whole multiple, or NaN.
        lead: How many of those periods pass until an outcome is known.
        recent: Whether the latest errors say more than the others.
    """

    def __init__(
        self, layout: Layout, units: np.ndarray, forecasts: np.ndarray, outcomes: np.ndarray, lead: int, recent: bool
    ) -> None:
        groups, periods, horizon, _ = self.shape = forecasts.shape
        self.units, self.recent = np.tile(units, horizon), recent
        self.kinds = np.tile([each.column for each in layout.unknown], horizon)
        is_slow = mean_of(forecasts[:, :, :1], 1, keepdims=True) < counts.SLOW * units
        shifts = np.where(is_slow, 0.0, level_shifts((outcomes - forecasts)[:, :, 0], lead)[:, :, None])
        self._shift = shifts[:, -1]
        # The errors of a shift that is over say little of those to come.
        forecasts = np.where((shifts[:, :-1] != 0) & (shifts[:, -1:] == 0), np.nan, forecasts)
        first = outcomes[:, :, 0]
        self.signs = np.tile(np.where((first < 0).any((0, 1)), (first > 0).any((0, 1)) - 1.0, 1.0), horizon)
        """(D,) 1 for an unknown that was never below zero, and -1 for one never above. Nothing crosses zero there."""
        gaps = np.full((groups, max(_FEWEST_PERIODS - periods, 0), len(self.units)), np.nan)
        self.forecasts, self.outcomes = (
            np.concatenate([gaps, part.reshape(groups, periods, len(self.units))], 1)
            for part in (self._shifted(forecasts, shifts[:, :-1]), outcomes)
        )

    def shifted(self, groups: np.ndarray, forecasts: np.ndarray) -> np.ndarray:
        """The next `forecasts` (B, H, U) of some groups, made up for a level that has moved."""
        return self._shifted(forecasts, self._shift[groups])

    def _shifted(self, forecasts: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """A forecast of exactly zero is sure, so it stays, and no other becomes one."""
        if not shifts.any():
            return forecasts
        moved = forecasts + shifts
        return np.where((forecasts == 0) | (moved * self.signs[: self.shape[3]] < 0), 1e-6 * forecasts, moved)

    def errors(self, groups: np.ndarray, now: np.ndarray, spread: np.ndarray | None, unseen: np.ndarray) -> np.ndarray:
        """(B, T, D) the past errors as they would be at the forecasts `now` (B, D), with NaN for gaps.

        An `unseen` group has no outcomes at all, and may turn out to be like any of the others.
        """
        errors = at_level(self.forecasts, self.outcomes - self.forecasts, self.kinds, groups, now)
        if ((~np.isnan(errors)).sum(1) < ENOUGH).any():
            errors = with_borrowed(errors, now, spread, self._lent)
        if unseen.any():
            others = self.outcomes[~np.isnan(self.outcomes).all((1, 2))]
            others = others[np.argsort(filled(mean_of(others, (1, 2))))]
            turns = np.arange(others.shape[1])
            like = others[turns * len(others) // len(turns)]
            like = filled(like[turns, turns], mean_of(like[:, -ENOUGH:], 1))
            errors[unseen] = filled(like - now[unseen, None], errors[unseen])
        return np.where((now[:, None] + errors) * self.signs < 0, -now[:, None], errors)

    @cached_property
    def typical(self) -> np.ndarray:
        """(G, U) the mean size of the errors for the period being decided."""
        return mean_of(np.abs(self.outcomes - self.forecasts)[..., : self.shape[3]], 1)

    @cached_property
    def _lent(self) -> np.ndarray:
        """(T, D) errors of all groups as shares of their forecasts. NaN where there are too few to lend."""
        level = np.abs(self.forecasts)
        level = np.maximum(level, mean_of(level, 1, keepdims=True) / 2)
        shares = ((self.outcomes - self.forecasts) / np.where(level > 0, level, np.nan)).swapaxes(0, 1)
        shares, periods = shares.reshape(-1, shares.shape[2]), len(shares)
        known = (~np.isnan(shares)).sum(0)
        if len(level) == 1 or known.max() < ENOUGH:
            return np.full((periods, shares.shape[1]), np.nan)
        shares = np.take_along_axis(shares, np.argsort(np.isnan(shares), 0, kind="stable"), 0)
        lent = np.take_along_axis(shares, np.arange(periods)[:, None] * known // periods, 0)
        return np.where(known >= ENOUGH, lent, np.nan)

    def paths(
        self, groups: np.ndarray, now: np.ndarray, errors: np.ndarray, doubt: np.ndarray, most: int
    ) -> np.ndarray:
        """(B, S, D) ways in which all may turn out. `doubt` (B, J, D) holds the spreads of J further, normal errors."""
        errors = as_scenarios(errors, self.recent)
        errors = np.tile(errors, (1, -(-min(most, _FEWEST_PATHS) // errors.shape[1]), 1))
        if errors.shape[1] > most:
            # Those that are kept are evenly spaced, from the paths that run low to those that run high.
            order = np.argsort((errors / errors.std(1, keepdims=True).clip(min=1e-300)).sum(2), 1, kind="stable")
            errors = np.take_along_axis(
                errors, order[:, (2 * np.arange(most) + 1) * order.shape[1] // (2 * most), None], 1
            )
        paths = now[:, None] + errors
        self._as_counts(groups, now, paths)
        if doubt.shape[1]:
            paths += noise(paths.shape[1], doubt.shape[1], 0.0) @ doubt
        return np.where(paths * self.signs < 0, 0.0, paths)

    def _as_counts(self, groups: np.ndarray, now: np.ndarray, paths: np.ndarray) -> None:
        """Give slow series a distribution over whole numbers. Paths keep their order, and so their correlation."""
        slow = (now < counts.SLOW * self.units) & ~self.is_exact[groups]
        if slow.any():
            past, outcomes, forecast = (part / self.units for part in (self.forecasts, self.outcomes, now))
            mean, variance = counts.moments(past, outcomes, self.kinds, groups, forecast)
            own = paths.swapaxes(1, 2)[slow] / self.units[np.nonzero(slow)[1], None]
            order = np.argsort(own + 1e-3 * noise(paths.shape[1], slow.shape[1]).T[np.nonzero(slow)[1]], 1)
            stated = counts.quantiles(mean[slow], variance[slow], paths.shape[1])
            is_long = (~np.isnan(outcomes - past)).sum(1)[groups][slow] >= _FEWEST_PERIODS
            seen = np.sort(own, 1).round()
            keeps_its_own = is_long & counts.is_refuted(seen, stated)
            np.put_along_axis(own, order, np.where(keeps_its_own[:, None], seen, stated), 1)
            paths.swapaxes(1, 2)[slow] = own * self.units[np.nonzero(slow)[1], None]

    @cached_property
    def is_exact(self) -> np.ndarray:
        """(G, D) the unknowns that were always forecast exactly, as a measured one is."""
        errors = self.outcomes - self.forecasts
        return (errors == 0).any(1) & ~(np.abs(errors) > 0).any(1)
