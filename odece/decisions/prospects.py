"""All that the plans of a task with time rest on, and the dials by which a policy leans one way or another."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np


class Expected(NamedTuple):
    """The forecasts for B instances over H periods, and what makes them less sure than usual."""

    known: np.ndarray
    """(B, H, K)"""
    mean: np.ndarray
    """(B, H, U)"""
    spread: np.ndarray | None = None
    """(B, H, U) where the forecaster states one"""
    widening: np.ndarray | None = None
    """(B, U) the factor by which errors grow, since outcomes are late"""
    doubt: np.ndarray | None = None
    """(B, J, H, U) how far the forecasts move with one spread of each of J blank inputs"""
    known_spread: np.ndarray | None = None
    """(B, K) of the first period's known numbers that were blank"""
    unseen: np.ndarray | None = None
    """(B,) the groups with no outcomes at all"""


class Prospect(NamedTuple):
    """For B instances. The model has M hard rows."""

    known: np.ndarray
    """(B, H, K)"""
    mean: np.ndarray
    """(B, H, U)"""
    paths: np.ndarray | None
    """(B, S, H, U), or None if the forecast is taken as sure"""
    spread: np.ndarray
    """(B, M) the size of each hard row's error"""
    shifts: np.ndarray
    """(B, M) spreads to add to the margin, row by row"""
    floor: np.ndarray
    """(B, M) the least room to leave"""
    known_spread: np.ndarray
    """(B, K)"""
    idle: np.ndarray
    """(B,) whether the hard rows leave so much room anyway that the margin has no say"""

    @classmethod
    def sure(cls, known: np.ndarray, mean: np.ndarray, rows: int) -> "Prospect":
        zeros = np.zeros((len(known), rows))
        return cls(known, mean, None, zeros, zeros, zeros - np.inf, 0 * known[:, 0], np.zeros(len(known), bool))

    def take(self, places: Any) -> "Prospect":
        return Prospect._make(None if part is None else part[places] for part in self)


class Dials(NamedTuple):
    """Each is one number, or (B,)."""

    margin: Any
    """The room in each hard row, in spreads. It also sets the price that a plan puts on failing in its recourse."""
    shift: Any = 0.0
    """Moves all paths by this many of their deviations."""
    stretch: Any = 1.0
    """Multiplies each path's distance from the mean one."""


def joined(parts: Sequence[Any]) -> Any:
    """Named tuples of arrays, or of such tuples, as one whose arrays are joined along their first axis."""
    first = parts[0]
    if isinstance(first, tuple):
        return type(first)(*map(joined, zip(*parts, strict=True)))
    return None if first is None else np.concatenate(parts)
