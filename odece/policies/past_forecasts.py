"""The forecasts that a policy made for each period, from which it learns its errors."""

from dataclasses import dataclass

import numpy as np

from datamodules.series.clock import DAY
from datamodules.series.history import History
from datamodules.series.panel import taken
from odece.decisions.error_model import ErrorModel
from odece.decisions.errors import ENOUGH, MEMORY

_SPARE = 64
"""The table grows by this many periods at a time."""
_DAYS = 91
"""With periods under a day, errors come from the same time of day, on this many days."""


@dataclass
class PastForecasts:
    first: int
    table: np.ndarray
    """(G, P, H, U) when each period from `first` on was decided: the forecasts of it and the next ones, or NaN"""

    def note(self, period: int, groups: np.ndarray, forecasts: np.ndarray) -> None:
        lacking = groups.max() + 1 - len(self.table), period - self.first + 1 - self.table.shape[1]
        if max(lacking) > 0:
            more = [(0, max(lacking[0], 0)), (0, lacking[1] + _SPARE if lacking[1] > 0 else 0), (0, 0), (0, 0)]
            self.table = np.pad(self.table, more, constant_values=np.nan)
        self.table[groups, period - self.first] = forecasts

    def at(self, periods: np.ndarray, groups: int) -> np.ndarray:
        """(G, N, H, U) for that many groups, of which the latest may have none."""
        forecasts = taken(self.table, periods - self.first)[:groups]
        return np.concatenate([forecasts, np.full((groups - len(forecasts), *forecasts.shape[1:]), np.nan)])

    def remembered(self, history: History, period: int) -> np.ndarray:
        """The periods whose errors a plan for `period` learns from."""
        rows, clock = history.rows, history.layout.clock
        periods = rows.first + np.flatnonzero(rows.present.any(0))
        periods = periods[(periods >= self.first) & (periods <= period - history.layout.timing.lead)]
        if not clock.monthly and clock.length < DAY and DAY % clock.length == 0:
            alike = periods[(period - periods) % (DAY // clock.length) == 0]
            if len(alike) >= ENOUGH:
                return alike[-_DAYS:]
        return periods[-MEMORY:]

    def error_model(
        self, history: History, units: np.ndarray, period: int, periods: np.ndarray | None = None
    ) -> ErrorModel:
        """For the plans of a `period`, from the outcomes known by then. Of other `periods`, none counts as recent."""
        layout, first, recent = history.layout, history.rows.first, periods is None
        periods = self.remembered(history, period) if periods is None else periods
        targets = periods[:, None] - first + np.arange(self.table.shape[2])
        outcomes = taken(history.outcomes, targets, np.array(period - layout.timing.lead - first))
        lead = layout.timing.lead if (np.diff(periods) == 1).any() else 1
        return ErrorModel(layout, units, self.at(periods, len(outcomes)), outcomes, lead, recent)
