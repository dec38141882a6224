"""What a policy knows of the past: the rows that it was given, and the values that it believes."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from datamodules.series.layout import Layout
from datamodules.series.panel import Panel, taken
from datamodules.series.screen import before_launch, doubtful


@dataclass(frozen=True)
class History:
    layout: Layout
    rows: Panel
    estimates: dict[int, np.ndarray] = field(default_factory=dict)
    """By period, (G, U) what its censored outcomes are taken to have been."""
    stamps: dict[int, int] = field(default_factory=dict)
    """The time that the user gave a period, in seconds from its start, where that is not zero."""

    def until(self, last: int) -> "History":
        """What was known once period `last` had ended."""
        return self if last >= self.rows.last else replace(self, rows=self.rows.until(last))

    def known_for(self, period: int) -> "History":
        """What is known when a period is decided. Every outcome that a plan rests on has come through here."""
        return self.until(period - self.layout.timing.lead)

    @cached_property
    def aside(self) -> np.ndarray:
        """(G, P, C, V) the doubtful values."""
        if self.rows.censored is None:
            return doubtful(self.layout, self.rows)
        # A sale that an empty shelf cut short is low for a known reason.
        values = self.rows.values.copy()
        values[..., self.layout.first_unknown :][self.rows.censored] = np.nan
        return doubtful(self.layout, replace(self.rows, values=values))

    @cached_property
    def believed(self) -> Panel:
        """The rows without what is doubtful, and with an estimate or else a gap for each censored outcome."""
        layout, rows = self.layout, self.rows
        values = np.where(self.aside, np.nan, rows.values)
        outcomes = values[..., layout.first_unknown :]
        if rows.censored is not None:
            estimates = np.full((*rows.present.shape, len(layout.unknown)), np.nan)
            for period, own in self.estimates.items():
                if period <= rows.last:
                    estimates[: len(own), period - rows.first] = own
            outcomes[rows.censored] = np.maximum(as_cells(layout, estimates), outcomes)[rows.censored]
        outcomes[before_launch(outcomes)] = np.nan
        return replace(rows, values=values)

    @cached_property
    def outcomes(self) -> np.ndarray:
        """(G, P, U) as believed."""
        return self.layout.unknown_of(self.believed)

    def inputs(self, period: int, horizon: int) -> np.ndarray:
        """(G, H, C, V) the believed values from a period on, less the outcomes that are unknown when it is decided."""
        return without_outcomes(self.layout, self.believed.at(period + np.arange(horizon)))

    def asked_rows(self, period: int, asked: np.ndarray, wanted: np.ndarray) -> Panel:
        """The values (G, H, C, V) of the `wanted` groups from a period on, as a panel."""
        return Panel(self.rows.groups, period, asked, np.repeat(wanted[:, None], asked.shape[1], 1))

    def times(self, periods: np.ndarray) -> np.ndarray:
        """The time of each period, as the user gave it. One that has no rows yet is stamped like the latest."""
        latest = self.stamps.get(self.rows.last, 0) * (not self.layout.clock.monthly)
        late = [self.stamps.get(period, latest * (period > self.rows.last)) for period in periods.tolist()]
        return self.layout.clock.starts(periods) + np.array(late, int)

    def staleness(self, period: int) -> np.ndarray:
        """(G,) by how many periods each group's latest outcome is older than the plan for `period` may expect.

        An outcome is expected if the same point of the last cycle had one, so weekends off make nothing stale.
        """
        seen, due = ~np.isnan(self.outcomes).all(2), period - self.layout.timing.lead - self.rows.first
        if self.rows.censored is not None:
            seen |= self.rows.censored.any((2, 3))
        gaps = np.where(seen.any(1), due - (seen.shape[1] - 1 - seen[:, ::-1].argmax(1)), 0)
        cycle = max(self.layout.clock.seasons, default=1)
        for group in np.flatnonzero(gaps > 0):
            earlier = due - gaps[group] + 1 + np.arange(min(gaps[group], cycle)) - cycle
            gaps[group] *= bool((taken(seen[[group]], earlier) != 0).any())
        return gaps

    def to_data(self) -> dict[str, Any]:
        return {"rows": self.rows.to_data(), "estimates": self.estimates, "stamps": self.stamps}

    @classmethod
    def from_data(cls, layout: Layout, data: dict[str, Any]) -> "History":
        return cls(layout, Panel.from_data(data["rows"]), data["estimates"], data["stamps"])

    def label(self, group: int) -> list[str]:
        return self.rows.labels[self.rows.groups[group]]


def as_cells(layout: Layout, unknown: np.ndarray) -> np.ndarray:
    """(..., C, K) the unknown columns, from the unknowns (..., U). It undoes `Layout.pick`."""
    numbers = np.empty((layout.steps * len(layout.levels), len(layout.unknown_columns)), int)
    for number, parameter in enumerate(layout.unknown):
        numbers[parameter.cells, parameter.column] = number
    return unknown[..., numbers]


def without_outcomes(layout: Layout, values: np.ndarray) -> np.ndarray:
    """The values (G, H, C, V) with no outcomes but the first period's measured ones."""
    hidden = np.zeros((values.shape[1], 1, values.shape[3]), bool)
    hidden[..., layout.first_unknown :] = True
    hidden[0, :, layout.first_unknown :] = [name not in layout.timing.measured for name in layout.unknown_columns]
    return np.where(hidden, np.nan, values)
