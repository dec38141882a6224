"""States a program in units that suit a solver's absolute tolerances. Powers of two keep every digit."""

import numpy as np

from solvers.programs import Domain, Program


def scaled(program: Program) -> Program:
    """The same solutions, with the least cost and each row's least entry near 1, as far as the largest allow."""
    pattern, magnitudes, costs = program.pattern, np.abs(program.entries), np.abs(program.c)
    units = np.maximum(pattern.least(magnitudes), pattern.largest(magnitudes) / 1e6)
    # An empty row holds or fails by its side alone.
    units = _power_of_two(np.where(units < np.inf, units, np.abs(program.b)))
    # Solvers recognise a knapsack row by its whole numbers, so a moderate row of integers stays as it is.
    units[(units >= 1) & (units <= 1024) & (pattern.by_row(1.0 * ~program.domain.integer[pattern.columns]) == 0)] = 1
    unit = _power_of_two(max(costs.min(where=costs > 0, initial=costs.max()), costs.max() / 1e8))
    return program._replace(c=program.c / unit, entries=program.entries / units[pattern.rows], b=program.b / units)


def in_units(program: Program, typical: float) -> tuple[Program, np.ndarray]:
    """The program over `x / units`, in which a `typical` continuous value is near 1, and those `units` (N,)."""
    c, pattern, entries, b, (lower, upper, integer) = program
    units = np.where(integer, 1, _power_of_two(typical))
    domain = Domain(lower / units, upper / units, integer)
    return Program(c * units, pattern, entries * units[pattern.columns], b, domain), units


def substituted(program: Program) -> Program:
    """The same solutions, with the terms of fixed variables moved into the sides. A big-M then does no harm."""
    pattern, (lower, upper, _) = program.pattern, program.domain
    fixed = lower == upper
    if not fixed.any():
        return program
    values, moved = np.where(fixed, lower, 0), fixed[pattern.columns]
    b = program.b - pattern.by_row(program.entries * values[pattern.columns])
    settled = pattern.by_row(1.0 * ~moved) == 0
    if (b[settled] < 0).any():
        b[settled & ~program.broken(values)] = 0
    return program._replace(c=np.where(fixed, 0, program.c), b=b).keeping(~moved)


def _power_of_two(values: np.ndarray | float) -> np.ndarray:
    """The largest that is at most each value, and a half for zero."""
    return np.ldexp(0.5, np.frexp(values)[1])
