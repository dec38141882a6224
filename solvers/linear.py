"""Batches of linear programs: by the compiled solver where it applies and succeeds, and else by SCIP."""

import numpy as np
from numpy.typing import ArrayLike
from pyscipopt import Expr, Model, Variable
from pyscipopt.scip import Term

from solvers import highs, scip
from solvers.dense.program import MAX_ROWS, MAX_VARIABLES, PROVED_INFEASIBLE, PROVED_OPTIMAL, solve_programs
from solvers.programs import Domain, Pattern, Programs
from solvers.solutions import NODE_BUDGET, TOLERANCE, Backend, Settings, Solutions, Status
from solvers.threads import spread, thread_count
from surefoot_base.errors import InputError


def solve_linear(
    c: ArrayLike,
    A: ArrayLike,
    b: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike,
    integer: ArrayLike,
    backend: Backend = "auto",
    threads: int | None = None,
    *,
    node_budget: int = NODE_BUDGET,
    time_limit: float | None = None,
) -> Solutions:
    """Minimise `c @ x` subject to `A @ x <= b`, for each instance of a batch.

    Args:
        c: (B, N) costs.
        A: (B, M, N) rows.
        b: (B, M) right-hand sides.
        lower: (N,) bounds, which may be minus infinity.
        upper: (N,) bounds, which may be infinity.
        integer: (N,) whether each variable is an integer.
        backend: `auto` tries the compiled solver first; `scip` does not.
        threads: By default, one for each core.
        node_budget: Nodes after which the compiled solver hands an instance to SCIP.
        time_limit: Seconds that SCIP may spend on an instance.
    """
    settings = Settings(backend, threads, node_budget, time_limit)
    c, A, b = (np.array(array, dtype=np.float64, order="C") for array in (c, A, b))
    if A.ndim != 3 or A.shape[2] == 0:
        raise InputError(f"A must have the shape (instances, rows, variables), not {A.shape}.")
    count, m, n = A.shape
    shapes = {"c": (c, (count, n)), "b": (b, (count, m))}
    for name, (array, shape) in (
        shapes | {"lower": (lower, (n,)), "upper": (upper, (n,)), "integer": (integer, (n,))}
    ).items():
        if np.shape(array) != shape:
            raise InputError(f"{name} must have the shape {shape} to go with A's {A.shape}, not {np.shape(array)}.")
    for name, values in {"c": c, "A": A, "b": b}.items():
        require_finite(name, values)
    domain = Domain.of(lower, upper, integer)
    if not ((domain.lower < np.inf) & (domain.upper > -np.inf)).all():
        raise InputError("No bound may be NaN, no lower bound infinity, and no upper bound minus infinity.")
    return solve_dense(c, A, b, domain, settings)


def require_finite(name: str, values: np.ndarray) -> None:
    """SCIP would ignore a row that holds a NaN, and reads 1e20 as infinity."""
    usable = np.abs(values) < 1e20
    if not usable.all():
        place = np.argwhere(~usable)[0].tolist()
        raise InputError(f"{name}{place} is {values[tuple(place)]}, and must be a finite number below 1e20.")


def is_small(rows: int, variables: int) -> bool:
    """Whether the compiled solver takes programs of this size."""
    return rows <= MAX_ROWS and variables <= MAX_VARIABLES


def solve_dense(c: np.ndarray, A: np.ndarray, b: np.ndarray, domain: Domain, settings: Settings) -> Solutions:
    """`solve_linear` for checked, contiguous float64 arrays."""
    count, m, n = A.shape
    solutions = Solutions.blank(count, n)
    if (domain.lower > domain.upper).any():
        solutions.status[:] = Status.INFEASIBLE
    elif settings.backend == "auto" and is_small(m, n):
        _try_compiled(c, A, b, domain, settings, solutions)
    rest = np.flatnonzero(solutions.status == Status.NOT_FOUND)
    if len(rest):
        rows, columns = np.nonzero(A[rest].any(0))
        entries = np.ascontiguousarray(A[rest][:, rows, columns])
        programs = Programs(c[rest], Pattern.of(rows, columns, m), entries, b[rest], domain)
        solutions.fill(rest, solve_sparse(programs, settings))
    return solutions


def solve_sparse(programs: Programs, settings: Settings) -> Solutions:
    """Solve with HiGHS if there are no integers, and with SCIP what is left."""
    solutions, domain = Solutions.blank(*programs.c.shape), programs.domain

    def by_highs(start: int, stop: int) -> None:
        for k in range(start, stop):
            program = programs.instance(k)
            if (x := highs.vertex(program)) is not None and program.holds(x):
                solutions.x[k], solutions.status[k] = x, Status.OPTIMAL

    def build(model: Model, k: int) -> list[Variable]:
        c, pattern, entries, b, _ = programs.instance(rest[k])
        x = scip.add_variables(model, *domain)
        terms = [Term(variable) for variable in x]
        for i, side in enumerate(b):
            row = slice(pattern.starts[i], pattern.starts[i + 1])
            unit = _row_unit(entries[row], side)
            pairs = zip((entries[row] / unit).tolist(), pattern.columns[row].tolist(), strict=True)
            model.addCons(Expr({terms[j]: entry for entry, j in pairs}) <= side / unit)
        model.setObjective(Expr(dict(zip(terms, (c / _unit(c)).tolist(), strict=True))))
        return x

    def holds(k: int, x: np.ndarray) -> bool:
        return programs.instance(rest[k]).holds(x)

    if settings.backend == "auto" and not domain.integer.any():
        spread(by_highs, len(programs.c), settings.threads, 16)
    rest = np.flatnonzero(solutions.status == Status.NOT_FOUND)
    if len(rest):
        small = is_small(programs.b.shape[1], len(domain.lower))
        attempts: list[scip.Attempt] = ["lean" if small else "light", "full", "strict"]
        solutions.fill(rest, scip.solve_each(build, len(rest), len(domain.lower), settings, holds, attempts))
    solutions.objective = (programs.c * solutions.x).sum(1)
    return solutions


def _rows_hold(activity: np.ndarray, b: np.ndarray, magnitude: np.ndarray, least: np.ndarray) -> np.ndarray:
    """The rule of `TOLERANCE`, for all the rows (..., M) of a program. `least` is infinite where there is none."""
    return (activity - b <= TOLERANCE * np.maximum(np.nan_to_num(least, posinf=0), magnitude + np.abs(b))).all(-1)


def _unit(values: np.ndarray) -> float:
    """The divisor that brings the largest value between 1 and 1,000, where SCIP's tolerances are stricter than ours."""
    largest = np.abs(values).max()
    return float(largest / np.clip(largest, 1, 1e3)) or 1.0


def _row_unit(entries: np.ndarray, side: float) -> float:
    """As `_unit`, but so that the row's small entries and its side do not sink below SCIP's tolerances."""
    magnitudes = np.abs(entries[entries != 0])
    if not len(magnitudes):
        return abs(side) or 1.0
    return max(min(_unit(magnitudes), max(magnitudes.min(), abs(side))), magnitudes.max() / 1e9)


def _try_compiled(
    c: np.ndarray, A: np.ndarray, b: np.ndarray, domain: Domain, settings: Settings, solutions: Solutions
) -> None:
    """Fill in what the compiled solver proves. A point counts only if it passes a check of its own."""

    def work(start: int, stop: int) -> None:
        part = slice(start, stop)
        solve_programs(c[part], A[part], b[part], *domain, settings.node_budget, x[part], outcome[part])

    x, outcome = np.zeros_like(c), np.empty(len(c), np.int8)
    chunk = int(np.clip(len(c) // (2 * thread_count(settings.threads)), 1, 64))
    spread(work, len(c), settings.threads, chunk)
    terms = A * x[:, None, :]
    least = np.abs(A).min(2, where=(A != 0) & ~domain.integer, initial=np.inf)
    optimal = (outcome == PROVED_OPTIMAL) & _rows_hold(terms.sum(2), b, np.abs(terms).sum(2), least)
    solutions.status[outcome == PROVED_INFEASIBLE] = Status.INFEASIBLE
    solutions.status[optimal] = Status.OPTIMAL
    solutions.x[optimal], solutions.objective[optimal] = x[optimal], (c * x).sum(1)[optimal]
