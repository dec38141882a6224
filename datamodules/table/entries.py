"""The kinds of value that a task may hold. A file gives them all as text, and a dict as Python's own."""

import math
import os
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from datamodules.readers.mappings import check_keys
from datamodules.readers.table import fold
from surefoot_base.errors import InputError

_PATHS = {
    "model": "Write your model to an LP file first, as with PuLP's `writeLP` or Pyomo's `write`.",
    "table": "Leave it out, and pass a DataFrame to `fit` or `backtest`.",
}


def folded(where: str, given: Mapping[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    """A mapping whose keys are spelt as in `keys`, whatever their letter case."""
    spelt = {fold(key): key for key in keys}
    entries = {spelt.get(fold(str(key)), fold(str(key))): value for key, value in given.items()}
    if len(entries) < len(given):
        raise InputError(f"{where} gives a key twice, in different letter case.")
    check_keys(where, entries, keys)
    return entries


def mapping(key: str, value: Any) -> dict[str, Any]:
    if not isinstance(value or {}, Mapping):
        raise InputError(f"`{key}` must have a line `name: ...` for each entry, not {value!r}.")
    return {str(name): entry for name, entry in (value or {}).items()}


def names(key: str, value: Any) -> list[str]:
    """One name, or any collection of them, such as a DataFrame's columns."""
    several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    return [text(key, name) for name in (value if several else [value] if value else [])]


def text(key: str, value: Any) -> str:
    if value is None or (isinstance(value, str) and not value):
        raise InputError(f"`{key}` is missing.")
    if not isinstance(value, str | int | os.PathLike):
        if key in _PATHS:
            raise InputError(f"`{key}` must be the path of a file, not a {type(value).__name__}. {_PATHS[key]}")
        raise InputError(f"`{key}` must be a name, not {reprlib.repr(value)}.")
    return str(value)


def choice(key: str, value: Any, options: Sequence[str]) -> str:
    if (chosen := fold(text(key, value))) not in options:
        raise InputError(f"`{key}` must be {' or '.join(options)}, not {value!r}.")
    return chosen


def number(key: str, value: Any) -> float:
    try:
        parsed = float(value)
    except (TypeError, ValueError):
        parsed = math.nan
    if not math.isfinite(parsed):
        raise InputError(f"`{key}` must be a number, with a point for decimals, not {value!r}.")
    return parsed


def count(key: str, value: Any) -> int:
    if (parsed := number(key, value)) < 1 or not parsed.is_integer():
        raise InputError(f"`{key}` must be a whole number of at least 1, not {value!r}.")
    return int(parsed)
