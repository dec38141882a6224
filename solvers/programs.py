"""Linear programs as arrays: minimise `c @ x` subject to `A @ x <= b`, where `A` is a list of entries."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from solvers.solutions import TOLERANCE


class Domain(NamedTuple):
    """The variables' bounds and integrality, each (N,)."""

    lower: np.ndarray
    upper: np.ndarray
    integer: np.ndarray

    @classmethod
    def of(cls, lower: ArrayLike, upper: ArrayLike, integer: ArrayLike) -> "Domain":
        """A domain whose integers have integer bounds."""
        whole, low, high = np.array(integer, bool), np.array(lower, float), np.array(upper, float)
        return cls(np.where(whole, np.ceil(low - 1e-9), low), np.where(whole, np.floor(high + 1e-9), high), whole)


class Pattern(NamedTuple):
    """Where the E entries of a matrix stand, row by row."""

    rows: np.ndarray
    """(E,) in rising order"""
    columns: np.ndarray
    """(E,)"""
    starts: np.ndarray
    """(M + 1,) the first entry of each row, and then E"""

    @classmethod
    def of(cls, rows: np.ndarray, columns: np.ndarray, height: int) -> "Pattern":
        return cls(rows, columns.astype(np.int32), np.searchsorted(rows, np.arange(height + 1)).astype(np.int32))


class Program(NamedTuple):
    """One instance."""

    c: np.ndarray
    pattern: Pattern
    entries: np.ndarray
    b: np.ndarray
    domain: Domain

    def by_row(self, values: np.ndarray) -> np.ndarray:
        """(M,) the sums of (E,) values."""
        return np.bincount(self.pattern.rows, values, len(self.b))

    def least_by_row(self, values: np.ndarray) -> np.ndarray:
        """(M,) the least of (E,) values, and infinity for an empty row."""
        least = np.full(len(self.b), np.inf)
        np.minimum.at(least, self.pattern.rows, values)
        return least

    def without_zeros(self) -> "Program":
        """So that a result does not depend on which entries the other instances of the batch use."""
        kept = self.entries != 0
        if kept.all():
            return self
        pattern = Pattern.of(self.pattern.rows[kept], self.pattern.columns[kept], len(self.b))
        return self._replace(pattern=pattern, entries=self.entries[kept])

    def holds(self, x: np.ndarray) -> bool:
        """Whether every row meets the rule of `TOLERANCE`."""
        terms = self.entries * x[self.pattern.columns]
        excess = self.by_row(terms) - self.b
        broken = ~(excess <= TOLERANCE * (self.by_row(np.abs(terms)) + np.abs(self.b)))
        if not broken.any():
            return True
        counts = (self.entries != 0) & ~self.domain.integer[self.pattern.columns]
        least = self.least_by_row(np.where(counts, np.abs(self.entries), np.inf))
        return bool((excess <= TOLERANCE * np.nan_to_num(least, posinf=0))[broken].all())


class Programs(NamedTuple):
    """A batch of instances of one model."""

    c: np.ndarray
    """(B, N)"""
    pattern: Pattern
    entries: np.ndarray
    """(B, E)"""
    b: np.ndarray
    """(B, M)"""
    domain: Domain

    def instance(self, k: int) -> Program:
        return Program(self.c[k], self.pattern, self.entries[k], self.b[k], self.domain).without_zeros()
