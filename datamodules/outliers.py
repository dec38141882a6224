"""Numbers that lie far from all the others, which are mostly slips of a unit or a decimal mark."""

import warnings
from collections.abc import Sequence

import numpy as np

from datamodules.readers.table import Table

WILD = 8
"""In a history, a value is wild if it lies this many times the width of the bulk beyond the bulk."""
STRANGE = 2
"""When deciding, an input is strange if it lies this many times the width of the history beyond the history."""
_FEWEST_DISTINCT = 6


def tame_range(values: np.ndarray) -> tuple[float, float]:
    """The limits beyond which a value is wild. The bulk is all but the top and bottom 2% of the distinct values.

    Only distinct values count, so that a column that is mostly zero, such as rain, still has a bulk with a width.
    """
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < _FEWEST_DISTINCT:
        return -np.inf, np.inf
    spared = max(1, len(distinct) // 50)
    # A value that comes again and again is no slip, however far out it lies.
    common = np.nanquantile(values, [0.02, 0.98], method="nearest") if len(values) >= 100 else distinct[[-1, 0]]
    low, high = min(distinct[spared], common[0]), max(distinct[-1 - spared], common[1])
    return float(low - WILD * (high - low)), float(high + WILD * (high - low))


def usual_range(values: np.ndarray) -> list[float]:
    """The least and the most of the values that are not wild."""
    low, high = tame_range(values)
    tame = values[(low <= values) & (values <= high)]
    return [float(tame.min()), float(tame.max())] if len(tame) else [0.0, 0.0]


def wild_rows(table: Table, names: Sequence[str], rows: np.ndarray, effect: str) -> np.ndarray:
    """Whether each of some `rows` has a wild value in one of the columns. Each such column gets a warning."""
    found = np.zeros(len(rows), bool)
    for name in names:
        values = table.numbers(name, allow_missing=True)[rows]
        low, high = tame_range(values)
        if (wild := (values < low) | (values > high)).any():
            _warn(table, name, rows[wild], "the rest of its column", usual_range(values), effect)
            found |= wild
    return found


def far_outside(table: Table, name: str, limits: Sequence[float], effect: str) -> np.ndarray:
    """Whether each value of a column lies far outside the `limits` of its history. If any does, it warns."""
    low, high = limits
    values = table.numbers(name, allow_missing=True)
    # A column that never varied has no width, so its size stands in. One of zeros may be a flag.
    reach = STRANGE * (high - low or abs(high) or 1)
    far = (values < low - reach) | (values > high + reach)
    if far.any():
        _warn(table, name, np.flatnonzero(far), "the history", limits, effect)
    return far


def _warn(table: Table, name: str, rows: np.ndarray, others: str, limits: Sequence[float], effect: str) -> None:
    places = ", ".join(table.place(row) for row in rows[1:4]) + (f" and {len(rows) - 4} more" if len(rows) > 4 else "")
    warnings.warn(
        f"{table.where(rows[0])}, column {name!r}: {table.text(name)[rows[0]]!r} is far outside {others}, which runs "
        f"from {limits[0]:g} to {limits[1]:g}{f' (so is {places})' if places else ''}. {effect}",
        stacklevel=3,
    )
