"""Linear programs as arrays: minimise `c @ x` subject to `A @ x <= b`, where `A` is a list of entries."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from solvers.rounding import ROUNDING, without_noise
from solvers.solutions import GAP, TOLERANCE

INFINITE = 1e20
"""A bound this far out is no bound, as in every solver and model file."""
HUGE = 1e9
"""A bound this far out most likely stands for none, and arithmetic with it would lose the other numbers."""

Switches = dict[int, tuple[int, bool]]
"""Rows that need hold only when a binary has a certain value: the row, and then the binary and that value."""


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

    def opened(self, limit: float) -> "Domain":
        """Without the bounds that lie `limit` or further out."""
        lower, upper, integer = self
        return Domain(np.where(lower <= -limit, -np.inf, lower), np.where(upper >= limit, np.inf, upper), integer)

    def contains(self, x: np.ndarray) -> np.ndarray:
        """(...) for points (..., N)."""
        return np.asarray(((self.lower <= x) & (x <= self.upper)).all(-1))

    def clean(self, x: np.ndarray) -> np.ndarray:
        """A point without its rounding errors."""
        return without_noise(x, np.abs(x).max()).clip(self.lower, self.upper) + 0.0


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

    def by_row(self, values: np.ndarray, combine: np.ufunc = np.add, empty: float = 0.0) -> np.ndarray:
        """(M,) the sum, or another combination, of each row's values (E,)."""
        results = combine.reduceat(np.append(values, empty), self.starts[:-1])
        results[self.starts[:-1] == self.starts[1:]] = empty
        return results

    def least(self, values: np.ndarray, counts: np.ndarray | bool = True) -> np.ndarray:
        """(M,) the least of each row's values (E,) that count, or infinity."""
        return self.by_row(np.where(counts, values, np.inf), np.minimum, np.inf)

    def largest(self, values: np.ndarray, counts: np.ndarray | bool = True) -> np.ndarray:
        """(M,) the largest of each row's values (E,) that count, or 0."""
        return self.by_row(np.where(counts, values, 0.0), np.maximum)


class Program(NamedTuple):
    """One instance, with no zero among its entries."""

    c: np.ndarray
    pattern: Pattern
    entries: np.ndarray
    b: np.ndarray
    domain: Domain

    @property
    def is_dense(self) -> bool:
        return 2 * len(self.entries) >= len(self.b) * len(self.c)

    def keeping(self, kept: np.ndarray) -> "Program":
        """With only the entries marked in `kept` (E,)."""
        if kept.all():
            return self
        pattern = Pattern.of(self.pattern.rows[kept], self.pattern.columns[kept], len(self.b))
        return self._replace(pattern=pattern, entries=self.entries[kept])

    def within(self, lower: np.ndarray, upper: np.ndarray) -> "Program":
        return self._replace(domain=Domain(lower, upper, self.domain.integer))

    def gap(self, x: np.ndarray) -> float:
        """By how much a proved bound may lie below the cost of `x`, if that is to count as optimal."""
        costs = np.abs(self.c)
        return GAP * max(costs @ np.abs(x), costs.min(where=costs > 0, initial=costs.max()))

    def broken(self, x: np.ndarray) -> np.ndarray:
        """(M,) whether each row fails the rule of `TOLERANCE`, or holds by it only thanks to a big-M."""
        pattern, magnitudes, at = self.pattern, np.abs(self.entries), x[self.pattern.columns]
        excess = pattern.by_row(self.entries * at) - self.b
        size = pattern.by_row(magnitudes * np.abs(at)) + np.abs(self.b)
        suspect = ~(excess <= ROUNDING * size)
        if not suspect.any():
            return suspect
        continuous = ~self.domain.integer[pattern.columns]
        least = pattern.least(magnitudes, continuous)
        allowed = np.maximum(size, np.where(least < np.inf, least, 0))
        # A big-M that is on makes the row's size huge, so the excess must also be small beside its other terms.
        others = pattern.by_row(magnitudes * np.maximum(np.abs(at), 1) * continuous)
        allowed = np.minimum(allowed, np.where(least < np.inf, others, pattern.least(magnitudes)))
        return suspect & ~(excess <= TOLERANCE * allowed)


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

    @classmethod
    def of(cls, c: np.ndarray, A: np.ndarray, b: np.ndarray, domain: Domain) -> "Programs":
        """From dense rows `A` (B, M, N)."""
        count, m, n = A.shape
        cells = np.flatnonzero((A != 0).any(0))
        entries = A.reshape(count, m * n).take(cells, 1)
        return cls(c, Pattern.of(cells // n, cells % n, m), entries, b, domain)

    def instance(self, k: int) -> Program:
        """Its zeros are left out, so that its result does not depend on which entries the others use."""
        return Program(self.c[k], self.pattern, self.entries[k], self.b[k], self.domain).keeping(self.entries[k] != 0)
