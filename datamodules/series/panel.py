"""Rows of a long table, as arrays over its groups and its periods."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from surefoot_base.errors import InputError, counted

MAX_VALUES = 100_000_000
"""The most numbers in a panel, those of missing periods included."""

Group = tuple[str, ...]


@dataclass
class Panel:
    """G groups, by P periods in a row from number `first`. An instance has C cells: its steps times its levels.

    Whatever is missing is NaN, and `present` (G, P) says which instances have any row at all.
    """

    groups: list[Group]
    first: int
    values: np.ndarray
    """(G, P, C, V) the features, the known columns and the unknown columns"""
    present: np.ndarray
    given: np.ndarray | None = None
    """(G, P, C) the cells that have a row, in a panel that was just read"""
    censored: np.ndarray | None = None
    """(G, P, C, K) the outcomes that are only lower bounds, in a task with `censored`"""
    labels: dict[Group, list[str]] = field(default_factory=dict)
    """Each group as the user spells it."""

    @classmethod
    def blank(cls, groups: list[Group], first: int, last: int, cell_shape: tuple[int, ...]) -> "Panel":
        shape = len(groups), last - first + 1, *cell_shape
        if np.prod(shape, dtype=float) > MAX_VALUES:
            raise InputError(
                f"{counted(shape[0], 'group')} over {shape[1]} periods of {counted(shape[2], 'row')} make more than "
                f"the limit of {MAX_VALUES:,} values. Look for a mistyped year, or an id under `group` or `index`."
            )
        return cls(groups, first, np.full(shape, np.nan), np.zeros(shape[:2], bool))

    @property
    def last(self) -> int:
        return self.first + self.present.shape[1] - 1

    def until(self, last: int) -> "Panel":
        """The periods up to `last`, without a copy."""
        end = max(last - self.first + 1, 0)
        given, censored = (None if part is None else part[:, :end] for part in (self.given, self.censored))
        return Panel(self.groups, self.first, self.values[:, :end], self.present[:, :end], given, censored, self.labels)

    def at(self, periods: np.ndarray) -> np.ndarray:
        """(G, N, C, V) the values of any periods, whether or not the panel has them."""
        return taken(self.values, periods - self.first)

    def merged(self, new: "Panel") -> "Panel":
        """Both panels, with new groups last. A new row replaces an old one, so its blanks withdraw the old values."""
        arrivals = np.argsort(new.present.argmax(1), kind="stable")
        groups = list(dict.fromkeys([*self.groups, *(new.groups[each] for each in arrivals)]))
        both = Panel.blank(groups, min(self.first, new.first), max(self.last, new.last), self.values.shape[2:])
        both.labels = new.labels | self.labels
        flags = self.censored if new.censored is None else new.censored
        both.censored = None if flags is None else np.zeros((*both.values.shape[:3], flags.shape[3]), bool)
        old = np.s_[: len(self.groups), self.first - both.first : self.last - both.first + 1]
        both.values[old], both.present[old] = self.values, self.present
        whole = np.broadcast_to(new.present[..., None], new.values.shape[:3])
        group, period, cell = given = np.nonzero(whole if new.given is None else new.given)
        places = both.numbers(new.groups)[group], period + new.first - both.first, cell
        both.values[places], both.present[places[:2]] = new.values[given], True
        if both.censored is not None:
            both.censored[old] = False if self.censored is None else self.censored
            both.censored[places] = False if new.censored is None else new.censored[given]
        return both

    def numbers(self, groups: list[Group]) -> np.ndarray:
        """Where each of some groups stands in this panel."""
        numbers = {group: number for number, group in enumerate(self.groups)}
        return np.array([numbers[group] for group in groups], int)

    def to_data(self) -> dict[str, Any]:
        return vars(self) | {"labels": [self.labels[group] for group in self.groups]}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Panel":
        panel = cls(**data)
        panel.groups = [tuple(group) for group in data["groups"]]
        panel.labels = dict(zip(panel.groups, data["labels"], strict=True))
        return panel


def taken(values: np.ndarray, places: np.ndarray, latest: np.ndarray | None = None) -> np.ndarray:
    """The entries at some `places` along the second axis. NaN outside of it, and after each place's `latest`."""
    inside = (places >= 0) & (places < values.shape[1]) & (True if latest is None else places <= latest)
    if inside.all():
        return values[:, places]
    picked = np.full((len(values), *places.shape, *values.shape[2:]), np.nan)
    picked[:, inside] = values[:, places[inside]]
    return picked


def mean_of(values: np.ndarray, axis: int | tuple[int, ...], keepdims: bool = False) -> np.ndarray:
    """The mean of the values that are not NaN. NaN if there are none, without NumPy's warning."""
    missing = np.isnan(values)
    if values.size and not missing.any():
        return values.mean(axis, keepdims=keepdims)
    counts = (~missing).sum(axis, keepdims=keepdims)
    return np.where(missing, 0.0, values).sum(axis, keepdims=keepdims) / np.where(counts > 0, counts, np.nan)


def filled(values: np.ndarray, others: np.ndarray | float = 0.0) -> np.ndarray:
    """The values, with `others` in place of those that are NaN."""
    return np.where(np.isnan(values), others, values)
