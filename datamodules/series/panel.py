"""A history as arrays over its groups and its periods."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from surefoot_base.errors import InputError

MAX_VALUES = 100_000_000
"""The most numbers in a panel, those of missing periods included."""


@dataclass
class Panel:
    """G groups, by P periods in a row from number `first`. An instance has C cells: its steps times its levels.

    Whatever is missing is NaN, and `present` (G, P) says which instances have any row at all.
    """

    groups: list[tuple[str, ...]]
    first: int
    values: np.ndarray
    """(G, P, C, V) the features, the known columns and the unknown columns"""
    present: np.ndarray
    given: np.ndarray | None = None
    """(G, P, C) the cells that have a row, in a panel that was just read"""
    censored: np.ndarray | None = None
    """(G, P, C, K) the outcomes that are only lower bounds, in a task with `censored`"""
    labels: dict[tuple[str, ...], list[str]] = field(default_factory=dict)
    """Each group as the user spells it."""

    @classmethod
    def blank(cls, groups: list[tuple[str, ...]], first: int, last: int, cell_shape: tuple[int, ...]) -> "Panel":
        shape = len(groups), last - first + 1, *cell_shape
        if np.prod(shape, dtype=float) > MAX_VALUES:
            raise InputError(
                f"{shape[0]} groups over {shape[1]} periods make more than the limit of {MAX_VALUES:,} values. "
                "Look for a mistyped year, or give fewer groups or a shorter history."
            )
        return cls(groups, first, np.full(shape, np.nan), np.zeros(shape[:2], bool))

    @property
    def last(self) -> int:
        return self.first + self.present.shape[1] - 1

    def fitted_to(self, array: np.ndarray, other: "Panel") -> np.ndarray:
        """An array (G, P, ...) over this panel, as one over another's groups and periods. The rest is NaN, or false."""
        moved = np.full((*other.present.shape, *array.shape[2:]), False if array.dtype == bool else np.nan)
        numbers = {group: number for number, group in enumerate(other.groups)}
        mine = [number for number, group in enumerate(self.groups) if group in numbers]
        first, end = max(self.first, other.first), min(self.last, other.last) + 1
        if first < end:
            theirs = [numbers[self.groups[number]] for number in mine]
            moved[theirs, first - other.first : end - other.first] = array[mine, first - self.first : end - self.first]
        return moved

    def between(self, first: int, last: int) -> "Panel":
        """These periods, whether or not the panel has them."""
        part = Panel.blank(self.groups, first, last, self.values.shape[2:])
        return Panel(self.groups, first, self.fitted_to(self.values, part), self.fitted_to(self.present, part))

    def merged(self, new: "Panel") -> "Panel":
        """Both panels. Where both have a value, the new one counts."""
        groups = sorted({*self.groups, *new.groups})
        both = Panel.blank(groups, min(self.first, new.first), max(self.last, new.last), self.values.shape[2:])
        old_values, new_values = (panel.fitted_to(panel.values, both) for panel in (self, new))
        both.values = np.where(np.isnan(new_values), old_values, new_values)
        both.present = self.fitted_to(self.present, both) | new.fitted_to(new.present, both)
        return both

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Panel":
        return cls([tuple(group) for group in data["groups"]], data["first"], data["values"], data["present"])


def latest_known(values: np.ndarray, lead: int) -> np.ndarray:
    """For each period of `values` (G, P, ...), the latest entry that is known when that period is decided.

    This is the rule that keeps time from leaking: every recent outcome that a forecast sees has come through it.
    """
    return shifted(values, lead)


def shifted(values: np.ndarray, periods: int) -> np.ndarray:
    """For each period of `values` (G, P, ...), the entry of that many periods before, or NaN."""
    earlier = np.full_like(values, np.nan)
    earlier[:, periods:] = values[:, : max(values.shape[1] - periods, 0)]
    return earlier
