"""Reads the rows of a long table into a panel."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from datamodules.readers.cells import MISSING
from datamodules.readers.table import Table
from datamodules.series.absent import NEVER, fill_absent, last_outcomes
from datamodules.series.clock import DAY
from datamodules.series.layout import Layout, Parameter, key_of
from datamodules.series.panel import Panel
from datamodules.series.stamps import is_shown_twice
from surefoot_base.errors import InputError, suggestion


class Located(NamedTuple):
    """Where some `rows` of a table belong. Each array has an entry for each of them."""

    rows: np.ndarray
    times: np.ndarray
    groups: list[tuple[str, ...]]
    group: np.ndarray
    period: np.ndarray
    cell: np.ndarray


def locate(layout: Layout, table: Table, rows: np.ndarray | None = None) -> Located:
    if not len(table):
        raise InputError(f"{table.path}: there are no rows under the header.")
    timing, rows = layout.timing, np.arange(len(table)) if rows is None else rows
    times = layout.times(table)
    groups, group = coded(table, timing.group, rows)
    found, level = coded(table, timing.index, rows)
    numbers = {key_of(each): number for number, each in enumerate(layout.levels)}
    for code, key in enumerate(found):
        if key not in numbers:
            name, known = " ".join(key), [" ".join(each) for each in layout.levels]
            raise InputError(
                f"{table.where(rows[(level == code).argmax()])}: the history had no {' and '.join(timing.index)} "
                f"{name!r}, so the model has no place for it.{suggestion(name, known)}"
            )
    cell = layout.clock.steps(table, times, rows) * len(numbers) + np.array([numbers[key] for key in found])[level]
    return Located(rows, times[rows], groups, group, layout.clock.periods(times[rows]), cell)


def read_panel(
    layout: Layout, table: Table, rows: np.ndarray | None = None, outcomes: bool = True, history: Panel | None = None
) -> Panel:
    """The panel of some `rows`, by default all. Without `outcomes`, only the measured unknowns are read.

    For rows that are to be taken in, `history` is what is known already.
    """
    read = layout.unknown_columns if outcomes else layout.timing.measured
    flags = layout.timing.censored if outcomes else {}
    table.require([*layout.inputs, *read, *flags.values()])
    at = locate(layout, table, rows)
    if outcomes:
        layout.clock.require_whole_periods(table, at.times, at.rows)
    if history is not None or not outcomes:
        _set_words_aside(table, [*layout.numeric, *layout.known_columns, *read])
    columns = [table.numbers(name, allow_missing=True) for name in layout.numeric]
    columns += [each.encode(table) for each in layout.categorical]
    columns += [table.numbers(name, allow_missing=True) for name in layout.known_columns]
    for name in layout.unknown_columns:
        columns.append(table.numbers(name, allow_missing=True) if name in read else np.full(len(table), np.nan))
    values = np.column_stack(columns)[at.rows]

    cell_shape = layout.steps * len(layout.levels), values.shape[1]
    spelt = [table.text(name) for name in layout.timing.group]
    first_rows = at.rows[np.unique(at.group, return_index=True)[1]]
    labels = {key: [cells[row] for cells in spelt] for key, row in zip(at.groups, first_rows, strict=True)}
    first = int(at.period.min())
    if history is not None and layout.timing.absent == "zero":
        # The groups and periods that have no row since the history's end are zero too.
        groups = {group: number for number, group in enumerate(sorted({*at.groups, *history.groups}))}
        at = at._replace(groups=list(groups), group=np.array([groups[group] for group in at.groups])[at.group])
        labels = history.labels | labels
        last = last_outcomes(layout, history)
        first = min(first, int(last[last != NEVER].max(initial=history.first * layout.steps) + 1) // layout.steps)
    panel = Panel.blank(at.groups, first, int(at.period.max()), cell_shape)
    panel.labels = labels
    places = at.group, at.period - panel.first, at.cell
    panel.values[places], panel.present[places[:2]] = values, True
    panel.given = np.zeros(panel.values.shape[:3], bool)
    panel.given[places] = True
    if flags:
        panel.censored = np.zeros((*panel.given.shape, len(read)), bool)
        for name, flag in flags.items():
            panel.censored[(*places, read.index(name))] = np.nan_to_num(table.numbers(flag, True)[at.rows]) != 0
    for one, other in _repeated_hours(layout, table, at, np.ravel_multi_index(places, panel.values.shape[:3])):
        mean = (values[one] + values[other]) / 2
        panel.values[tuple(axis[one] for axis in places)] = np.where(
            np.isnan(mean), np.fmax(*values[[one, other]]), mean
        )
    _share(layout.known, layout.known_columns, panel, layout.feature_count, table, at)
    _share(layout.unknown, layout.unknown_columns, panel, layout.first_unknown, table, at)
    if outcomes:
        fill_absent(layout, panel, panel.given, history)
    return panel


def _set_words_aside(table: Table, names: Sequence[str]) -> None:
    """In daily use a plan is still due, so a word among numbers counts as missing."""
    for name in names:
        for row in table.take_words_as_missing(name)[:1]:
            warnings.warn(
                f"{table.where(row)}, column {name!r}: {table.text(name)[row][:80]!r} is no number, so it is set "
                "aside as missing. To say so beforehand, list it under `missing` in the task.",
                stacklevel=2,
            )


def coded(
    table: Table, names: Sequence[str], rows: np.ndarray | None = None
) -> tuple[list[tuple[str, ...]], np.ndarray]:
    """The distinct keys in some columns, sorted, and the place among them of each of some `rows`, by default all."""
    rows = np.arange(len(table)) if rows is None else rows
    keys: list[tuple[str, ...]] = [()]
    codes = np.zeros(len(rows), np.int64)
    for name in names:
        spellings, spelt = table.identifiers(name)
        for number in np.unique(spelt[rows]).tolist():
            # NA may be North America, but an empty cell is never a name.
            if (cell := spellings[number]).casefold() in MISSING and not cell.isalpha():
                where = table.where(rows[(spelt[rows] == number).argmax()])
                raise InputError(f"{where}, column {name!r}: {cell!r} does not say where this row belongs.")
        own_keys, own_codes = np.unique(np.array(key_of(spellings), object), return_inverse=True)
        pairs, codes = np.unique(codes * len(own_keys) + own_codes[spelt[rows]], return_inverse=True)
        keys = [(*keys[pair // len(own_keys)], own_keys[pair % len(own_keys)]) for pair in pairs.tolist()]
    return keys, codes


def _repeated_hours(layout: Layout, table: Table, at: Located, keys: np.ndarray) -> list[tuple[int, int]]:
    """The pairs of rows in the hour that comes twice when clocks go back. Any other repeated key is an error."""
    order = np.argsort(keys, kind="stable")
    pairs = [(order[place], order[place + 1]) for place in np.flatnonzero(np.diff(keys[order]) == 0)]
    clock, counts = layout.clock, np.bincount(keys)
    within_day = np.diff([*clock.offsets, clock.length]).min() < DAY and not clock.monthly
    for one, other in sorted(pairs):
        twice = counts[keys[one]] == 2 and at.times[one] == at.times[other]
        if not (within_day and twice and is_shown_twice(at.times[one].item())):
            key = ", ".join(f"{name} {table.text(name)[at.rows[other]]!r}" for name in layout.timing.keys)
            raise InputError(
                f"{table.where(at.rows[other])}: {key} repeats {table.place(at.rows[one])}. Delete one of the two, or "
                "name the column that tells them apart under `group` or `index`, or as in `time: [date, hour]`."
            )
    return pairs


def _share(
    parameters: Sequence[Parameter], names: Sequence[str], panel: Panel, offset: int, table: Table, at: Located
) -> None:
    """Give all the cells of a parameter its one value, which any of them may hold."""
    for parameter in (each for each in parameters if len(each.cells) > 1):
        column = panel.values[..., offset + parameter.column]
        low, high = (extreme.reduce(column[..., parameter.cells], 2) for extreme in (np.fmin, np.fmax))
        if (low < high).any():
            group, period = np.argwhere(low < high)[0]
            name = names[parameter.column]
            rows = at.rows[
                (at.group == group) & (at.period == panel.first + period) & np.isin(at.cell, parameter.cells)
            ]
            values = table.numbers(name, allow_missing=True)[rows]
            one, other = sorted([rows[np.nanargmin(values)], rows[np.nanargmax(values)]])
            raise InputError(
                f"{table.where(other)}, column {name!r}: {table.text(name)[other]!r} differs from {table.place(one)}, "
                "but both go to one place in the model. Write {step} or the index's name in that place."
            )
        column[..., parameter.cells] = low[..., None]
