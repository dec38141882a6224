"""The kinds of value that a task may hold. A file gives them all as text, and a dict as Python's own."""

import math
import os
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from datamodules.readers.cells import as_text
from datamodules.readers.names import fold
from surefoot_base.errors import InputError


def plain(value: Any) -> Any:
    """A value in Python's own types, so that it can be stored. A DataFrame's columns, for one, become a list."""
    if isinstance(value, Mapping):
        return {str(name): plain(entry) for name, entry in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [plain(entry) for entry in value]
    return value.item() if isinstance(value, np.generic) else value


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
        if key == "table":
            raise InputError(
                f"`table` must be the path of a file, not a {type(value).__name__}. Leave it out, and pass a "
                "DataFrame to `fit` or `backtest`."
            )
        raise InputError(f"`{key}` must be a name, not {reprlib.repr(value)}.")
    return str(value)


def cells(key: str, value: Any) -> list[str]:
    """One or several things that a table's cell may hold: words or numbers."""
    listed = value if isinstance(value, list | tuple | set) else [] if value is None else [value]
    for cell in listed:
        # In YAML, a bare dash starts a list.
        if not isinstance(cell, str | Real):
            raise InputError(f'`{key}` must be a list such as ["-", n/e, -999], not {reprlib.repr(value)}.')
    return [as_text(cell) for cell in listed]


def truth(key: str, value: Any) -> bool:
    if (word := str(value).strip().casefold()) not in ("true", "yes", "false", "no"):
        raise InputError(f"`{key}` must be true or false, not {reprlib.repr(value)}.")
    return word in ("true", "yes")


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
