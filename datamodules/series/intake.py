"""How a policy takes in new rows: which it admits, what has changed, and what it tells the user it has set aside."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from datamodules.readers.table import Table
from datamodules.series.clock import DAY, iso
from datamodules.series.history import History
from datamodules.series.layout import Layout
from datamodules.series.panel import Panel
from datamodules.series.reading import Located, locate, read_panel
from surefoot_base.errors import InputError

MAX_YEARS_AHEAD = 5
_LEAP = 28
"""Rows leap ahead if they come more than this many periods, and days, after all the others."""
_BORNE_OUT = 3
"""Such rows are believed once there are this many periods of them."""


@dataclass(frozen=True)
class Intake:
    waiting: Panel | None = None
    """Rows whose dates leapt ahead, which are set aside until more follow them."""

    def admit(self, history: History, table: Table) -> tuple[Panel | None, "Intake"]:
        """The rows of a table that are to be taken in, and what is left waiting."""
        layout, known = history.layout, history.rows
        at, had = locate(layout, table), known.first + np.flatnonzero(known.present.any(0))
        leap = max(_periods_in(layout, _LEAP * DAY), _LEAP, 2 * np.diff(had).max(initial=0))
        periods = np.unique(np.append(at.period, had[[0, -1]]))
        # Periods fall into stretches, between which lie leaps. The history's own stretch is admitted.
        stretch = np.append(
            0, np.cumsum((np.diff(periods) > leap) & ((periods[1:] > had[-1]) | (periods[1:] <= had[0])))
        )
        own = stretch[np.searchsorted(periods, at.period)] - stretch[np.searchsorted(periods, had[-1])]
        observed = read_rows(layout, table, at.rows[own == 0], history=known) if (own == 0).any() else None
        waiting = self.waiting if observed is None or observed.last <= known.last else None
        for number in np.unique(own[own != 0]).tolist():
            rows = read_rows(
                layout, table, at.rows[own == number], history=known if layout.timing.absent != "zero" else None
            )
            near = waiting is not None and abs(waiting.last - rows.first) <= leap
            waiting = waiting.merged(rows) if waiting is not None and near else rows
            within = max(waiting.first - known.last, known.first - waiting.last) <= _periods_in(
                layout, MAX_YEARS_AHEAD * 366 * DAY
            )
            if waiting.present.any(0).sum() >= _BORNE_OUT and within:
                observed, waiting = waiting if observed is None else observed.merged(waiting), None
                continue
            row = at.rows[own == number][0]
            warnings.warn(
                f"{table.where(row)}: {iso(at.times[own == number][:1])[0]} lies far from the history, which ends on "
                f"{layout.clock.name(had[-1])}. Such rows are set aside, until {_BORNE_OUT} periods bear them out.",
                stacklevel=2,
            )
        return observed, Intake(waiting)

    def to_data(self) -> dict[str, Any] | None:
        return None if self.waiting is None else self.waiting.to_data()

    @classmethod
    def from_data(cls, data: dict[str, Any] | None) -> "Intake":
        return cls(None if data is None else Panel.from_data(data))


def _periods_in(layout: Layout, seconds: int) -> int:
    return seconds // (layout.clock.length * (30 * DAY if layout.clock.monthly else 1))


def read_rows(layout: Layout, table: Table, *arguments: Any, **options: Any) -> Panel:
    """As `read_panel`, with a blank for each category that the history never had."""
    panel, first = read_panel(layout, table, *arguments, **options), len(layout.numeric)
    for each in layout.categorical:
        indicators = panel.values[..., first : first + each.width]
        indicators[~(indicators == 1).any(3)] = np.nan
        first += each.width
    return panel


def require_near(history: History, table: Table, at: Located) -> None:
    """Refuse to decide a time for which the history can say nothing, since that is a slip."""
    layout, rows = history.layout, history.rows
    far = at.period - rows.last > _periods_in(layout, MAX_YEARS_AHEAD * 366 * DAY) + _LEAP * layout.clock.monthly
    if (wrong := far | (at.period < rows.first + layout.timing.lead)).any():
        raise InputError(
            f"{table.where(at.rows[wrong][0])}: {iso(at.times[wrong][:1])[0]} cannot be decided. The history runs from "
            f"{layout.clock.name(rows.first)} to {layout.clock.name(rows.last)}, and a plan must come after its start, "
            f"and at most {MAX_YEARS_AHEAD} years after its end."
        )


def first_change(before: Panel, after: Panel) -> int:
    """The first period in which a panel differs from what it was merged from. If none does, the one after its last."""
    changed = after.present.copy()
    old = np.s_[: len(before.groups), before.first - after.first : before.last - after.first + 1]
    same = (after.values[old] == before.values) | (np.isnan(after.values[old]) & np.isnan(before.values))
    changed[old] = ~same.all((2, 3)) | (after.present[old] != before.present)
    if before.censored is not None and after.censored is not None:
        changed[old] |= (after.censored[old] != before.censored).any((2, 3))
    return after.first + int(np.append(changed.any(0), True).argmax())


def stamps_of(layout: Layout, table: Table, last: int) -> dict[int, int]:
    """`History.stamps` for a table's periods up to `last`."""
    if layout.clock.stepped:
        return {}
    times = np.unique(layout.times(table))
    periods = layout.clock.periods(times)
    seconds = (times - layout.clock.starts(periods)).astype(int)
    kept = (seconds != 0) & (periods <= last)
    return dict(zip(periods[kept].tolist(), seconds[kept].tolist(), strict=True))


def report_aside(layout: Layout, table: Table, panel: Panel, aside: np.ndarray) -> None:
    """Name the first of a table's values in each column that is marked in `aside`, an array over the panel."""
    if not aside.any():
        return
    at = locate(layout, table)
    numbers = {group: number for number, group in enumerate(panel.groups)}
    group, place = np.array([numbers.get(each, -1) for each in at.groups])[at.group], at.period - panel.first
    inside = (group >= 0) & (place >= 0) & (place < aside.shape[1])
    marked = aside[group[inside], place[inside], at.cell[inside]]
    names = dict(enumerate(layout.numeric)) | dict(
        enumerate([*layout.known_columns, *layout.unknown_columns], layout.feature_count)
    )
    for column in np.flatnonzero(marked.any(0)).tolist():
        rows, name = at.rows[inside][marked[:, column]], names[column]
        more = f", as are {len(rows) - 1} more" if len(rows) > 1 else ""
        warnings.warn(
            f"{table.where(rows[0])}, column {name!r}: {table.text(name)[rows[0]]!r} is far outside the history{more}. "
            "Such a value is set aside as missing, until later rows bear it out.",
            stacklevel=2,
        )
