"""The cells of one column: text from a CSV file, or values from a workbook or a DataFrame."""

import re
from collections.abc import Sequence
from datetime import datetime, time
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np

MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "#na", "<na>", "nan", "-nan", "null"})
"""What a cell without a value holds, in lower case."""

EXACT_BELOW = 2**53
"""From here on, a float cannot tell one whole number from the next."""
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?[eE]\+[12]\d")


class Stamps(NamedTuple):
    """A column of times, as it is written."""

    times: np.ndarray
    """datetime64[s], on the wall clock"""
    offsets: np.ndarray
    """Each time's offset from UTC in seconds, or NaN where it gives none."""
    intervals: bool = False
    """Whether the cells are intervals, of which `times` are the starts."""
    counts_to_24: bool = False
    """Whether midnight is written as 24:00, and never as 00:00."""


class CellError(Exception):
    """A fault in the cell with this text. The table knows its place, and adds that."""

    def __init__(self, cell: str, cause: str) -> None:
        super().__init__(cell, cause)
        self.cell, self.cause = cell, cause


class Cells:
    """A column of text. Subclasses also hold numbers or time stamps, which need no reading."""

    def __init__(self, raw: Sequence[str]) -> None:
        self._raw = raw

    @property
    def values(self) -> Sequence[object]:
        """Every cell as its source holds it."""
        return self._raw

    @cached_property
    def text(self) -> list[str]:
        """Every cell as a CSV file would hold it."""
        return list(map(str.strip, self._raw))

    @cached_property
    def stored(self) -> np.ndarray | None:
        """The cells that are held as numbers, with NaN for the others."""
        return None

    @cached_property
    def stamps(self) -> Stamps | None:
        """The whole column, if it is held as time stamps."""
        return None

    def rounded(self) -> np.ndarray:
        """The rows that hold a whole number so long that its last digits were lost, as a spreadsheet's 1.2E+17 has."""
        lost = {cell for cell in set(self.text) if _ROUNDED.fullmatch(cell)}
        return np.flatnonzero([cell in lost for cell in self.text] if lost else [])

    @cached_property
    def written(self) -> list[str]:
        """The text that is still to be read: that of a stored number is left empty."""
        if self.stored is None:
            return self.text
        return [cell if unread else "" for cell, unread in zip(self.text, np.isnan(self.stored), strict=True)]


class MixedCells(Cells):
    """A column of any Python values, with None for a missing one."""

    def __init__(self, values: Sequence[object]) -> None:
        self._values = values

    @property
    def values(self) -> Sequence[object]:
        return self._values

    @cached_property
    def text(self) -> list[str]:
        return list(map(as_text, self._values))

    @cached_property
    def stored(self) -> np.ndarray | None:
        numeric = {kind for kind in set(map(type, self._values)) if issubclass(kind, Real | Decimal)}
        numeric -= {bool, np.timedelta64}
        if not numeric:
            return None
        return np.array([value if type(value) in numeric else np.nan for value in self._values], dtype=np.float64)

    def rounded(self) -> np.ndarray:
        floats = np.flatnonzero([isinstance(value, float) and abs(value) >= EXACT_BELOW for value in self._values])
        return np.union1d(floats, super().rounded())


def as_text(value: object) -> str:
    """A value as people write it in a CSV file: 2.0 is `2`, and a time stamp at midnight is a date."""
    if value is None:
        return ""
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    if isinstance(value, datetime) and value.tzinfo is None and value.time() == time():
        return value.date().isoformat()
    return str(value).strip()
