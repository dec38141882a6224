"""Gives a batch to the compiled solver: in what memory, with what budget, and which of its answers count."""

import threading
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from solvers.dense.program import (
    OPTIMAL_IF_FEASIBLE,
    PROVED_INFEASIBLE,
    PROVED_OPTIMAL,
    UNPROVED,
    VECTORS,
    Space,
    solve_programs,
)
from solvers.dense.search import LEVEL_FIELDS
from solvers.dense.simplex import ENTRIES, ROW_FIELDS
from solvers.programs import HUGE, INFINITE, Domain, Programs
from solvers.solutions import Settings, Solutions, Status
from solvers.threads import spread, thread_count

# Work is counted in tableau cells visited, not in seconds, so that results do not depend on the machine's load.
_WORK_PER_SECOND = 5e8
"""Less than a laptop does."""
_SPARSE_WORK = 4e6
"""A few milliseconds. A sparse search that needs more has stalled, and wants presolving and cuts."""
_INTEGER_WORK = 5e5
"""Sparse programs of integers alone, such as bin packing, are symmetric, and seldom recover from a slow start."""
_DENSE_WORK = 2e9
"""Cuts do little for a few dense rows, so there the search goes on for seconds."""
_MOST_DENSE_ROWS = 64
_MOST_UNAUDITED_ROWS = 16
_FEWEST_COUNTED = 8
_CELLS_FOR_THREADS = 50_000
"""A smaller batch with no integers is solved sooner than a thread starts."""
_MOST_CELLS = 8_000_000
"""In the stack of tableaux, which is 64 MB."""

_STATUSES = Solutions.blank(UNPROVED + 1, 0).status
_STATUSES[[PROVED_OPTIMAL, PROVED_INFEASIBLE]] = Status.OPTIMAL, Status.INFEASIBLE

_kept = threading.local()


class _Setup(NamedTuple):
    """What follows from a model's domain."""

    domain: Domain
    """Without huge bounds"""
    has_huge_bounds: bool
    integers: int
    is_binary: bool
    counted: bool
    """Whether a row that counts the binaries is worth adding"""


def solve_compiled(programs: Programs, settings: Settings, solutions: Solutions) -> np.ndarray:
    """Fill in what the compiled solver proves, and return an upper estimate of the seconds that each took, (B,)."""
    (count, n), m = programs.c.shape, programs.b.shape[1]
    setup = _setup(*(part.tobytes() for part in programs.domain))
    allowed, plain = np.full(count, _INTEGER_WORK if setup.integers == n else _SPARSE_WORK), None
    if m <= _MOST_DENSE_ROWS:
        dense = 2 * np.count_nonzero(programs.entries, 1) >= m * n
        allowed[dense] = _DENSE_WORK
        # An audit would double the time of a knapsack's tiny nodes, and a few rows over binaries keep errors small.
        plain = dense & _has_even_costs(programs.c) if setup.is_binary and m <= _MOST_UNAUDITED_ROWS else None
    if settings.time_limit is not None:
        # This search gives nothing unless it ends with a proof, so most of the time is left to those that do.
        allowed = allowed.clip(max=settings.time_limit / 5 * _WORK_PER_SECOND)
    x, outcome, left = solutions.x, np.empty(count, np.int8), allowed[:, None].copy()
    arrays = programs.c, programs.pattern.starts, programs.pattern.columns, programs.entries, programs.b, *setup.domain

    def solve(chosen: np.ndarray, audited: bool) -> None:
        if len(chosen):
            space = _space(m + (setup.counted and not audited), n, setup.integers)
            solve_programs(*arrays, chosen, audited, settings.node_budget, left, space, x, outcome)

    def work(start: int, stop: int) -> None:
        part = np.arange(start, stop)
        if plain is not None:
            solve(part[plain[part]], False)
            part = part[~plain[part]]
        solve(part, True)

    if count == 1 or (not setup.integers and count * m * n < _CELLS_FOR_THREADS):
        work(0, count)
    else:
        spread(work, count, settings.threads, min(max(count // (2 * thread_count(settings.threads)), 1), 128))
    if setup.has_huge_bounds:
        outcome[(outcome != PROVED_INFEASIBLE) & ~programs.domain.opened(INFINITE).contains(x)] = UNPROVED
    if np.count_nonzero(outcome != PROVED_OPTIMAL):
        for k in np.flatnonzero(outcome == OPTIMAL_IF_FEASIBLE).tolist():
            outcome[k] = UNPROVED if programs.instance(k).broken(x[k]).any() else PROVED_OPTIMAL
        x[outcome != PROVED_OPTIMAL] = np.nan
    solutions.status = _STATUSES[outcome]
    return (allowed - left[:, 0]) / _WORK_PER_SECOND


@lru_cache(16)
def _setup(lower: bytes, upper: bytes, integer: bytes) -> _Setup:
    stated = Domain(np.frombuffer(lower), np.frombuffer(upper), np.frombuffer(integer, bool).copy())
    domain = stated.opened(HUGE)
    widths, integers = domain.upper - domain.lower, int(domain.integer.sum())
    is_binary = bool((domain.integer & (widths <= 1)).all())
    counted = bool((widths > 0).sum() >= _FEWEST_COUNTED)
    return _Setup(domain, not np.array_equal(stated, domain), integers, is_binary, counted)


def _has_even_costs(c: np.ndarray) -> np.ndarray:
    """(B,) whether no cost would pass for noise beside the largest."""
    costs = np.abs(c)
    return ((costs == 0) | (1e7 * costs >= costs.max(1, keepdims=True))).all(1)


def _space(height: int, n: int, integers: int) -> Space:
    """This thread's memory, kept from one call to the next: fresh pages would cost more than a solve."""
    if getattr(_kept, "shape", None) != (height, n, integers):
        depth = min(4 * integers + 200, max(_MOST_CELLS // ((ENTRIES + height) * n), 3)) if integers else 1
        _kept.shape, _kept.space = (
            (height, n, integers),
            Space(
                np.empty((depth, ENTRIES + height, n)),
                np.empty((depth, height, ROW_FIELDS)),
                np.empty((depth, LEVEL_FIELDS)),
                np.empty(n + height, np.int8),
                np.zeros((VECTORS, n + height)),
                np.empty((2, n)),
                np.empty(n, np.uint32),
                np.empty(height * n),
            ),
        )
    return _kept.space
