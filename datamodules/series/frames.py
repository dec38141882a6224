"""Panels as DataFrames in the user's own columns, and forecasts read back from one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from datamodules.series.history import History
from datamodules.series.layout import Layout
from datamodules.series.panel import Panel
from surefoot_base.errors import InputError


def as_table(history: History, panel: Panel, outcomes: bool = True) -> pd.DataFrame:
    """A row for each cell of the panel's instances, in order of time. The `history` says how the user names things."""
    layout, (group, period, cell) = history.layout, _cells(panel)
    timing, values = layout.timing, panel.values[group, period, cell]
    step, level = np.divmod(cell, len(layout.levels))
    times = history.times(np.arange(panel.first, panel.last + 1))[period] + np.array(layout.clock.offsets)[step]
    columns = {timing.time: times.astype("datetime64[ns]")} | group_columns(history, group)
    for number, name in enumerate(timing.index):
        columns[name] = _typed(layout, name, [each[number] for each in layout.levels])[level]
    columns |= dict(zip(layout.numeric, values.T, strict=False))
    first = len(layout.numeric)
    for each in layout.categorical:
        names = _typed(layout, each.name, [each.spellings.get(category, category) for category in each.shares])
        columns[each.name] = names[np.nan_to_num(values[:, first : first + each.width]).argmax(1)]
        first += each.width
    columns |= dict(zip([*layout.known_columns, *layout.unknown_columns * outcomes], values[:, first:].T, strict=False))
    return pd.DataFrame(columns)


def group_columns(history: History, groups: np.ndarray) -> dict[str, np.ndarray]:
    """The group columns of some groups, given by number."""
    labels = [history.label(group) for group in range(len(history.rows.groups))]
    names = enumerate(history.layout.timing.group)
    return {name: _typed(history.layout, name, [each[at] for each in labels])[groups] for at, name in names}


def read_forecasts(layout: Layout, asked: Panel, future: pd.DataFrame, result: Any, who: str) -> np.ndarray:
    """(2, G, P, U) the forecasts and their spreads in a `result` for the rows of `future`, which holds `asked`."""
    if not isinstance(result, pd.DataFrame):
        raise InputError(f"{who} must return a DataFrame, not {type(result).__name__}.")
    keys = [layout.timing.time, *layout.timing.group, *layout.timing.index]
    if lacking := [name for name in layout.unknown_columns if name not in result]:
        raise InputError(f"{who} returned no column {lacking[0]!r}. It must add each unknown to the rows of `future`.")
    if len(result) != len(future):
        raise InputError(f"{who} returned {len(result)} rows for the {len(future)} of `future`.")
    if set(keys) <= set(result) and not (result[keys].to_numpy() == future[keys].to_numpy()).all():
        places = pd.MultiIndex.from_frame(result[keys]).get_indexer_for(pd.MultiIndex.from_frame(future[keys]))
        if len(places) != len(future) or (places < 0).any():
            raise InputError(f"{who} returned other rows than those of `future`. Leave {', '.join(keys)} as they are.")
        result = result.iloc[places]
    names = [*layout.unknown_columns, *(f"{name}_spread" for name in layout.unknown_columns)]
    numbers = result.reindex(columns=names).apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan)
    numbers = np.where(np.abs(numbers) < 1e20, numbers, np.nan).reshape(len(result), 2, -1)
    cells = np.full((*asked.values.shape[:3], *numbers.shape[1:]), np.nan)
    cells[_cells(asked)] = numbers
    return layout.pick(np.moveaxis(cells, 3, 0), layout.unknown)


def _cells(panel: Panel) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    period, cell, group = np.nonzero(np.repeat(panel.present.T[:, None], panel.values.shape[2], 1))
    return group, period, cell


def _typed(layout: Layout, name: str, cells: Sequence[str]) -> np.ndarray:
    if name in layout.numbered:
        return pd.to_numeric(pd.Series(cells, dtype=object), errors="coerce").to_numpy()
    return np.array(cells, object)
