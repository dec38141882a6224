"""Makes big-M coefficients as small as a program allows.

In `x <= M * y`, a solver that takes `y = 1e-9` for zero lets `x` be `M / 1e9` for free, and its cuts and presolving
lose their digits. But if no solution worth having has `x` above 500, then `x <= 500 * y` says the same.
"""

import numpy as np

from solvers.programs import Pattern, Program, Switches

_ROUNDS = 20
_MARGIN = 1e-12
"""Derived bounds are loosened by this share of the numbers that gave them, to cover rounding."""


def yardsticks(program: Program) -> np.ndarray:
    """(M,) what each row's big-M is measured by: its largest entry of a continuous variable, or else its least."""
    pattern, magnitudes = program.pattern, np.abs(program.entries)
    continuous = pattern.largest(magnitudes, ~program.domain.integer[pattern.columns])
    return np.where(continuous > 0, continuous, pattern.least(magnitudes))


def leverage(program: Program) -> float:
    """The largest big-M, in yardsticks. A row over binaries alone has none, since its points are checked exactly."""
    pattern, (lower, upper, integer) = program.pattern, program.domain
    binary = (integer & (upper - lower <= 1))[pattern.columns]
    big = pattern.largest(np.abs(program.entries), (integer & (lower < upper))[pattern.columns])
    return float((big / yardsticks(program)).max(where=pattern.by_row(1.0 * ~binary) > 0, initial=0))


def tightened(program: Program, ceiling: float = np.inf) -> Program:
    """A program with smaller big-Ms and no new solution, which keeps every solution that costs at most `ceiling`."""
    lower, upper = _implied_bounds(_with_ceiling(program, ceiling) if ceiling < np.inf else program)
    integer, pattern = program.domain.integer, program.pattern
    if (lower > upper).any():
        return program
    highest = program.entries * np.where(program.entries > 0, upper[pattern.columns], lower[pattern.columns])
    reach = pattern.by_row(highest) - program.b + _MARGIN * (pattern.by_row(np.abs(highest)) + np.abs(program.b))
    # The bounds of continuous variables stay out, since their margins would show in the solution.
    bounds = np.where(integer, lower, program.domain.lower), np.where(integer, upper, program.domain.upper)
    return capped(program.within(*bounds), np.maximum(reach, yardsticks(program)))


def capped(program: Program, caps: np.ndarray) -> Program:
    """With integers' entries cut down to `caps` (M,), and each row as before when they are at their tightest.

    This adds no solution. It loses none either, if no row can exceed its side by more than its cap.
    """
    (rows, columns, _), (lower, upper, integer) = program.pattern, program.domain
    tightest = np.where(program.entries > 0, upper[columns], lower[columns])
    # A cut by less than ten times gains nothing, and would spoil a row's round numbers.
    cut = integer[columns] & np.isfinite(tightest) & (np.abs(program.entries) > 10 * caps[rows])
    entries, at = np.where(cut, np.copysign(caps[rows], program.entries), program.entries), np.where(cut, tightest, 0)
    b = program.b - program.pattern.by_row(program.entries * at) + program.pattern.by_row(entries * at)
    return program._replace(entries=entries, b=b)


def switched(program: Program, harmless: float) -> tuple[Program, Switches]:
    """The same solutions, with no big-M in rows where it belongs to a single binary.

    Such a row becomes two without the binary. The loose one always holds, and the tight one when it is switched on.
    """
    c, (rows, columns, _), entries, b, (lower, upper, integer) = program
    big = (integer & (lower < upper))[columns] & (np.abs(entries) > harmless * yardsticks(program)[rows])
    big &= (program.pattern.by_row(1.0 * big) == 1)[rows] & ((lower == 0) & (upper == 1))[columns]
    split, copied = rows[big], np.isin(rows, rows[big]) & ~big
    loose, tight = b.copy(), b[split] - entries[big].clip(min=0)
    loose[split] -= entries[big].clip(max=0)
    all_rows = np.append(rows[~big], len(b) + np.searchsorted(split, rows[copied]))
    pattern = Pattern.of(all_rows, np.append(columns[~big], columns[copied]), len(b) + len(split))
    switches = dict(enumerate(zip(columns[big].tolist(), (entries[big] > 0).tolist(), strict=True), len(b)))
    sides = np.append(loose, tight)
    return Program(c, pattern, np.append(entries[~big], entries[copied]), sides, program.domain), switches


def _with_ceiling(program: Program, ceiling: float) -> Program:
    """With the row `c @ x <= ceiling`."""
    (rows, columns, _), costly, m = program.pattern, np.flatnonzero(program.c), len(program.b)
    pattern = Pattern.of(np.append(rows, np.full(len(costly), m)), np.append(columns, costly), m + 1)
    entries = np.append(program.entries, program.c[costly])
    return program._replace(pattern=pattern, entries=entries, b=np.append(program.b, ceiling))


def _implied_bounds(program: Program) -> tuple[np.ndarray, np.ndarray]:
    """Each term of a row is at most the side less the least that the others can be. That is repeated while it helps."""
    pattern, entries, integer = program.pattern, program.entries, program.domain.integer
    (rows, columns, _), positive = pattern, entries > 0
    lower, upper = program.domain.lower, program.domain.upper
    for _ in range(_ROUNDS):
        lowest = entries * np.where(positive, lower[columns], upper[columns])
        endless = np.isinf(lowest)
        lowest[endless] = 0
        room = program.b - pattern.by_row(lowest) + _MARGIN * (pattern.by_row(np.abs(lowest)) + np.abs(program.b))
        limits = np.where(pattern.by_row(1.0 * endless)[rows] > endless, np.inf, room[rows] + lowest) / entries
        low, high = lower.copy(), upper.copy()
        np.maximum.at(low, columns[~positive], limits[~positive])
        np.minimum.at(high, columns[positive], limits[positive])
        low, high = np.where(integer, np.ceil(low - 1e-6), low), np.where(integer, np.floor(high + 1e-6), high)
        helped = (high - low < 0.9 * (upper - lower)) | (np.isinf(lower) > np.isinf(low))
        helped |= np.isinf(upper) > np.isinf(high)
        lower, upper = low, high
        if not helped.any() or (lower > upper).any():
            break
    return lower, upper
