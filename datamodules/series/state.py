"""Reads the state that a period begins with, from the rows to decide or from a table of its own."""

from typing import Any

import numpy as np

from datamodules.readers.table import Table, read_table
from datamodules.series.layout import Layout, key_of
from datamodules.series.panel import Group
from datamodules.series.reading import coded
from surefoot_base.errors import InputError

Limits = tuple[np.ndarray, np.ndarray]
"""(L,) the least and the most that each slot of the state can hold."""
_ROUNDING = 1e-6


def read_state(
    layout: Layout,
    table: Table,
    rows: np.ndarray,
    group: np.ndarray,
    cell: np.ndarray,
    groups: list[Group],
    limits: Limits,
) -> np.ndarray:
    """(G, L) from some `rows`, each for a `group` and a `cell`. A cell of -1 - k is all steps of level k."""
    table.require(layout.state_columns)
    levels = len(layout.levels)
    values = np.column_stack([table.numbers(name, allow_missing=True)[rows] for name in layout.state_columns])
    lines = np.full((len(groups), layout.steps * levels, values.shape[1]), -1)
    for step in range(layout.steps if (cell < 0).any() else 1):
        places = group, np.where(cell < 0, step * levels - 1 - cell, cell)
        lines[places] = np.where(np.isnan(values), -1, np.arange(len(rows))[:, None])
    state = np.empty((len(groups), len(layout.state)))
    for slot, (parameter, low, high) in enumerate(zip(layout.state, *limits, strict=True)):
        own, name = lines[:, parameter.cells, parameter.column], layout.state_columns[parameter.column]
        if (lacking := (own < 0).all(1)).any():
            cells, own_rows = groups[lacking.argmax()], rows[group == lacking.argmax()]
            if len(own_rows):
                cells = tuple(table.text(column)[own_rows[0]] for column in layout.timing.group)
            whose = "".join(f" for {column} {key!r}" for column, key in zip(layout.timing.group, cells, strict=True))
            raise InputError(
                f"{table.path}: has no value of the state {parameter.name!r}{whose}. Give it in the column {name!r}."
            )
        line = own[np.arange(len(own)), (own >= 0).argmax(1)]
        value = values[line, parameter.column]
        if (
            wrong := (value < low - _ROUNDING * max(abs(low), 1)) | (value > high + _ROUNDING * max(abs(high), 1))
        ).any():
            row, source = rows[line[wrong.argmax()]], next(each.next for each in layout.carried if slot in each.slots)
            raise InputError(
                f"{table.where(row)}, column {name!r}: the model cannot take a state of {table.text(name)[row]!r}. It "
                f"is an earlier value of {source!r}, which lies from {low:zg} to {high:zg}."
            )
        state[:, slot] = value.clip(low, high)
    return state


def read_start(layout: Layout, source: Any, groups: list[Group], limits: Limits) -> np.ndarray:
    """(G, L) from a table of the group and index columns and the state's. Rows for other groups are ignored."""
    timing = layout.timing
    table = read_table(source, names := [*timing.group, *timing.index, *layout.state_columns])
    table.require(names)
    places = []
    for columns, keys in ((timing.group, groups), (timing.index, map(key_of, layout.levels))):
        found, codes = coded(table, columns)
        numbers = {key: number for number, key in enumerate(keys)}
        places.append(np.array([numbers.get(key, -1) for key in found], int)[codes])
    rows = np.flatnonzero((places[0] >= 0) & (places[1] >= 0))
    group, level = places[0][rows], places[1][rows]
    firsts = np.unique(group * len(layout.levels) + level, return_index=True)[1]
    if len(firsts) < len(rows):
        raise InputError(
            f"{table.where(np.delete(rows, firsts)[0])}: repeats an earlier row's state. Delete one of the two."
        )
    return read_state(layout, table, rows, group, -1 - level, groups, limits)
