"""What the decisions of one period rest on, given the errors of the forecasts before it."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch

from odece.decisions.margin import Cautious
from odece.decisions.planner import Outlook, Planner
from odece.decisions.row_prices import RowPrices, margin_shifts
from odece.forecasting.spreads import SpreadLine, tamed
from solvers.problems.derived import unknown_only_in_sides
from solvers.problems.two_stage import TwoStageProblem, linear_core

MEMORY = 364
"""Errors come from this many of the latest periods."""
DECAY = 0.97
"""From one period to the one before, an error's weight in the recent size falls by this factor."""
_RECENT_SHARE = 0.75
"""How far a variance follows recent errors. The rest of it is that of the whole memory."""
_PRICED_AT = 2
"""Rows are priced at a margin of this many deviations."""


def errors_for(forecast: np.ndarray, past: np.ndarray, truth: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """The errors (T, U) of `past` forecasts, oldest first, each as large as it would be at this `forecast` (U,)."""
    line = SpreadLine.fit(past, truth, kinds)
    return tamed(truth - past) * line(forecast) / line(past).clip(min=1e-300)


def recent_size(errors: np.ndarray) -> np.ndarray:
    """(M,) the deviation to expect next, in each column of `errors` (T, M).

    Each column keeps its own long-run size. How far recent errors depart from that is judged half from the column
    itself, and half from all columns together.
    """
    weights, variances = DECAY ** np.arange(len(errors))[::-1], (errors**2).mean(0)
    ratios = np.average(errors**2, 0, weights) / variances.clip(min=1e-300)
    together = ratios[variances > 0].mean() if variances.any() else 1.0
    return np.sqrt(variances * (1 - _RECENT_SHARE + _RECENT_SHARE * (ratios + together) / 2))


class Outlooks:
    """Errors are measured in the rows themselves, such as load less wind, so correlated columns share one margin."""

    def __init__(self, planner: Planner) -> None:
        self.planner, self.problem, self.core = planner, planner.problem, linear_core(planner.problem)

    def of(self, known: np.ndarray, mean: np.ndarray, errors: list[np.ndarray]) -> Callable[[float], Outlook]:
        """The outlook of B instances at any margin, from their forecasts (B, U) and each one's own errors (T, U)."""
        given, forecast, rows = torch.from_numpy(known), torch.from_numpy(mean), len(self.problem.rows)
        zeros = forecast.new_zeros(len(mean), rows)
        plain = Outlook(given, forecast, Cautious(forecast, zeros), zeros + 1)
        deviation, least, shifts = np.zeros((3, len(mean), rows))
        if rows:
            deviation, least = self._deviations(plain, errors)
            shifts = margin_shifts(self.prices(known, mean, _PRICED_AT * deviation) * deviation) if rows > 1 else shifts
        if self.planner.needs_scenarios:
            rescaled = [each * recent_size(each) / np.sqrt((each**2).mean(0)).clip(min=1e-300) for each in errors]
            alike = [np.resize(each[::-1], (MEMORY, each.shape[1])) for each in rescaled]
            plain = plain._replace(errors=torch.from_numpy(np.stack(alike)))

        unit = torch.from_numpy(np.maximum(deviation, least))

        def at(margin: float) -> Outlook:
            tightening = torch.from_numpy((margin + shifts) * deviation)
            return plain._replace(cautious=Cautious(forecast, tightening), deviation=unit)

        return at

    def _deviations(self, plain: Outlook, errors: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """(B, M) each row's deviation, and the least that is told from rounding.

        Where an unknown multiplies a variable, its error counts at the decision for the mean forecast.
        """
        x = plain.mean.new_zeros(len(errors), len(self.problem.variables))
        if self.core is None or not unknown_only_in_sides(self.core):
            x = torch.from_numpy(np.nan_to_num(self.planner.with_fallback(plain)[0].x))
        least = 1e-6 * self.problem.size(x, plain.known, plain.mean).clamp(min=1e-9).numpy()
        deviations = []
        for point, known, mean, own in zip(x, plain.known, plain.mean, errors, strict=True):
            unknown = torch.cat([mean[None], mean + torch.from_numpy(own)])
            rows = self.problem.g(point.expand(len(unknown), -1), known.expand(len(unknown), -1), unknown)
            deviations.append(recent_size((rows[1:] - rows[0]).numpy()))
        measured = np.array(deviations)
        return np.where(measured > 1e-3 * least, measured, 0.0), least

    def prices(self, known: np.ndarray, mean: np.ndarray, tightening: np.ndarray) -> np.ndarray:
        """(B, M) what a unit more of tightening costs in each hard row. Zero in a problem that is not linear."""
        problem, settings = self.problem, self.planner.solver.settings
        if self.core is None:
            return np.zeros_like(tightening)
        if isinstance(problem, TwoStageProblem):
            return self._prices.at(known, mean, problem.for_whole(tightening, len(known)), settings)[:, problem.hard]
        return self._prices.at(known, mean, tightening, settings)

    @cached_property
    def _prices(self) -> RowPrices:
        assert self.core is not None
        return RowPrices(self.core)
