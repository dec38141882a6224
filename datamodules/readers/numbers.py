"""Numbers in files whose fields are separated by space: TSPLIB and the line format."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from solvers.tsp.distances import MAX_MAGNITUDE
from surefoot_base.errors import InputError


def quoted(word: str) -> str:
    """A value for a message, cut short if it is long."""
    return repr(word if len(word) <= 40 else word[:40] + "...")


def parse_numbers(words: Sequence[str], where: str) -> np.ndarray:
    """Finite float64 values. `where` names the file and the line."""
    with suppress(ValueError):
        values = np.array(words, dtype=np.float64)
        if (np.abs(values) <= MAX_MAGNITUDE).all():
            return values
    return np.array([_number(word, where) for word in words])


def parse_whole(word: str, where: str) -> int:
    """A whole number, which may be written as `7`, `7.0` or `7e0`."""
    value = _number(word, where)
    if not value.is_integer():
        raise InputError(f"{where}: {quoted(word)} is not a whole number.")
    return int(value)


def _number(word: str, where: str) -> float:
    try:
        value = float(word.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        hint = " Separate numbers by spaces, and write decimals with a point." if set(word) & set(",;|") else ""
        raise InputError(f"{where}: {quoted(word)} is not a number.{hint}") from None
    if not math.isfinite(value):
        raise InputError(f"{where}: {quoted(word)} is not a finite number.")
    if abs(value) > MAX_MAGNITUDE:
        raise InputError(f"{where}: {quoted(word)} is larger than the limit of {MAX_MAGNITUDE:g}.")
    return value
