"""Batches of linear programs: by the compiled solver where it applies and succeeds, and else by HiGHS or SCIP."""

import numpy as np
from numpy.typing import ArrayLike

from solvers.clock import Clock, run_each
from solvers.programs import INFINITE, Domain, Programs
from solvers.solutions import NODE_BUDGET, Backend, Settings, Solutions, Status
from surefoot_base.errors import InputError

MOST_CELLS = 150_000
"""The compiled solver takes programs whose rows times variables are at most this."""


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
        backend: `auto` takes the fastest solver that can prove its answer; `scip` leaves every search to SCIP.
        threads: By default, one for each core.
        node_budget: Nodes after which the compiled solver hands an instance over.
        time_limit: Seconds that the solvers may spend on an instance, together.
    """
    settings = Settings(backend, threads, node_budget, time_limit)
    c, A, b = (np.require(array, np.float64, ["C", "W", "E"]) for array in (c, A, b))
    if A.ndim != 3 or A.shape[2] == 0:
        raise InputError(f"A must have the shape (instances, rows, variables), not {A.shape}.")
    count, m, n = A.shape
    shapes = {"c": (c, (count, n)), "b": (b, (count, m))}
    for name, (array, shape) in (
        shapes | {"lower": (lower, (n,)), "upper": (upper, (n,)), "integer": (integer, (n,))}
    ).items():
        if np.shape(array) != shape:
            raise InputError(f"{name} must have the shape {shape} to go with A's {A.shape}, not {np.shape(array)}.")
    domain = Domain.of(lower, upper, integer)
    if not ((domain.lower < np.inf) & (domain.upper > -np.inf)).all():
        raise InputError("No bound may be NaN, no lower bound infinity, and no upper bound minus infinity.")
    programs = Programs.of(c, A, b, domain)
    require_finite("c", c)
    require_finite("b", b)
    if not (np.abs(programs.entries) < INFINITE).all():
        require_finite("A", A)
    return solve_batch(programs, settings)


def require_finite(name: str, values: np.ndarray) -> None:
    """SCIP would ignore a row that holds a NaN, and reads 1e20 as infinity."""
    usable = np.abs(values) < INFINITE
    if np.count_nonzero(usable) < usable.size:
        place = np.argwhere(~usable)[0].tolist()
        raise InputError(f"{name}{place} is {values[tuple(place)]}, and must be a finite number below 1e20.")


def solve_dense(c: np.ndarray, A: np.ndarray, b: np.ndarray, domain: Domain, settings: Settings) -> Solutions:
    """`solve_linear` for checked, contiguous float64 arrays."""
    return solve_batch(Programs.of(c, A, b, domain), settings)


def solve_batch(programs: Programs, settings: Settings) -> Solutions:
    """Each result depends on its instance alone. The solvers are imported late, since most calls need only one."""
    count, n = programs.c.shape
    solutions, spent = Solutions.blank(count, n), np.zeros(count)
    if np.count_nonzero(programs.domain.lower > programs.domain.upper):
        solutions.status[:] = Status.INFEASIBLE
    elif settings.backend == "auto" and count and (programs.b.shape[1] + 1) * n <= MOST_CELLS:
        from solvers.dense.batch import solve_compiled

        spent = solve_compiled(programs, settings, solutions)
    rest = (solutions.status == Status.NOT_FOUND.value).nonzero()[0]
    if len(rest):
        from solvers.handover import Handover

        def work(place: int, clock: Clock) -> None:
            k = rest[place]
            clock.spend(spent[k])
            solutions.record(k, Handover(settings.backend, clock).solve(programs.instance(k)))

        run_each(work, len(rest), settings)
    solutions.objective = (programs.c * solutions.x).sum(1)
    return solutions
