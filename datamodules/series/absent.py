"""Puts zeros where a long table has no row for what did not happen, such as a sale.

A series is one value of the index in one group. A slot is one step of one period, counted from period 0.
"""

import numpy as np

from datamodules.series.layout import Layout
from datamodules.series.panel import Panel

NEVER = np.iinfo(np.int64).max
"""The slot of a series that has none."""


def by_series(layout: Layout, marks: np.ndarray) -> np.ndarray:
    """(G, slots, levels, ...) from (G, P, C, ...)."""
    return marks.reshape(len(marks), marks.shape[1] * layout.steps, len(layout.levels), *marks.shape[3:])


def last_outcomes(layout: Layout, history: Panel) -> np.ndarray:
    """(G, levels) the slot of each series' latest outcome."""
    known = by_series(layout, ~np.isnan(history.values[..., layout.first_unknown :]).all(3))
    last = (history.last + 1) * layout.steps - 1 - known[:, ::-1].argmax(1)
    return np.where(known.any(1), last, NEVER)


def fill_absent(layout: Layout, panel: Panel, given: np.ndarray, history: Panel | None) -> None:
    """Fill in the outcomes that no row gives, and mark them in `given` (G, P, C). `history` was known before.

    An index value that a group never has is zero. With `absent: zero`, so is each slot after a series' first row, up
    to the table's last. What the history has already stays as it is.
    """
    rows = by_series(layout, given)
    slots = panel.first * layout.steps + np.arange(rows.shape[1])
    never = np.asarray(~rows.any(1))
    since = np.where(never, NEVER, slots[rows.argmax(1)])
    if history is not None:
        old, theirs = _shared_groups(panel, history)
        last = last_outcomes(layout, history)[theirs]
        since[old] = np.where(last == NEVER, since[old], last)
        nonzero = np.nan_to_num(history.values[theirs, ..., layout.first_unknown :]).any((1, 3))
        never[old] &= ~nonzero.reshape(len(old), layout.steps, len(layout.levels)).any(1)
    zero = never[:, None] & panel.present.repeat(layout.steps, 1)[..., None]
    if layout.timing.absent == "zero":
        passed = slots <= slots[rows.any((0, 2))][-1]
        zero |= ~rows & (slots[:, None] > since[:, None]) & passed[:, None]
        zero |= never[:, None] & zero.any(2, keepdims=True)
    if not zero.any():
        return
    _fill_inputs(layout, panel, zero, history)
    zero = zero.reshape(given.shape)
    for parameter in layout.unknown:
        groups, periods = np.nonzero(zero[..., parameter.cells].all(2))
        panel.values[groups[:, None], periods[:, None], parameter.cells, layout.first_unknown + parameter.column] = 0
        panel.present[groups, periods] = True
        given[groups[:, None], periods[:, None], parameter.cells] = True


def _fill_inputs(layout: Layout, panel: Panel, zero: np.ndarray, history: Panel | None) -> None:
    """Give the slots in `zero` features and known numbers, or a forecaster would learn that having any means a sale.

    A column that all series share, such as the weather, takes the others' value. Any other keeps its series' latest.
    """
    for column in range(layout.first_unknown):
        values = by_series(layout, panel.values[..., column])
        past = values if history is None else by_series(layout, history.values[..., column])
        if not (np.fmin.reduce(past, (0, 2)) < np.fmax.reduce(past, (0, 2))).any():
            values = np.where(zero, np.fmax.reduce(values, (0, 2), keepdims=True), values)
        before = np.full_like(values[:, :1], np.nan)
        if history is not None:
            own, theirs = _shared_groups(panel, history)
            before[own] = _carried_forward(past[theirs])[:, -1:]
        latest = _carried_forward(np.concatenate([before, values], 1))[:, 1:]
        panel.values[..., column] = np.where(zero, latest, values).reshape(panel.values.shape[:3])


def _carried_forward(values: np.ndarray) -> np.ndarray:
    """(G, slots, levels) with the latest value in each gap."""
    slots = np.where(np.isnan(values), 0, np.arange(values.shape[1])[:, None])
    return np.take_along_axis(values, np.maximum.accumulate(slots, 1), 1)


def _shared_groups(panel: Panel, history: Panel) -> tuple[list[int], list[int]]:
    """Where the groups that both have stand in each."""
    numbers = {group: number for number, group in enumerate(history.groups)}
    own = [number for number, group in enumerate(panel.groups) if group in numbers]
    return own, [numbers[panel.groups[number]] for number in own]
