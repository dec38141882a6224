"""HiGHS, set up for many solves: its dual simplex, whose claims are checked here, and its branch-and-cut."""

import threading
from typing import Any

import highspy
import numpy as np
from highspy import HighsModelStatus

from solvers.clock import Clock
from solvers.programs import Program
from solvers.solutions import Answer, Status

# Every thread that solves is one of ours, so these do not clash with a caller's own use of HiGHS.
_COMMON = {"output_flag": False, "threads": 1, "small_matrix_value": 1e-12}
_SIMPLEX = {
    "solver": "simplex",
    "simplex_dual_edge_weight_strategy": 1,
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
}
_SEARCH = {"mip_rel_gap": 0.0, "mip_abs_gap": 1e-9}
_MIXED = {"mip_feasibility_tolerance": 1e-8}
_LEAN = {
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_allow_restart": False,
    "mip_pscost_minreliable": 2,
    "mip_max_nodes": 1000,
}
_LARGE = 20_000
"""From this many entries, presolving pays, and a solve is long enough to need interrupting."""

_kept = threading.local()


def relax(program: Program, clock: Clock) -> Answer | None:
    """The optimal vertex without integrality, or a proof that there is no solution. None if neither is proved.

    Each solve starts from the basis of all slacks, so that it does not depend on the one before.
    """
    if len(program.entries) >= _LARGE:
        solver: Any = _new_solver(_SIMPLEX)
        solver.cbSimplexInterrupt.subscribe(_watch, clock)
    else:
        if not hasattr(_kept, "solver"):
            _kept.solver = _new_solver(_SIMPLEX | {"presolve": "off"})
        solver = _kept.solver
    ending = _run(solver, program, np.zeros(len(program.c), np.int32), clock)
    if ending == HighsModelStatus.kOptimal:
        solution = solver.getSolution()
        x = np.array(solution.col_value).clip(program.domain.lower, program.domain.upper)
        if program.c @ x - _bound(program, program.c, np.array(solution.row_dual)) <= program.gap(x):
            return Answer(Status.OPTIMAL, x)
    elif ending == HighsModelStatus.kInfeasible:
        _, exists, ray = solver.getDualRay()
        # With no costs, every solution would cost zero, which a bound above zero rules out.
        if exists and _bound(program, np.zeros(len(program.c)), ray) > 1e-13 * np.abs(ray) @ np.abs(program.b):
            return Answer(Status.INFEASIBLE)
    return None


def search(program: Program, clock: Clock, lean: bool) -> Answer | None:
    """What branch-and-cut claims, or None. A `lean` one skips what seldom pays on easy programs, and gives up early."""
    options = _SEARCH | _LEAN if lean else _SEARCH
    if not program.domain.integer.all():
        # The feasibility jump takes some 7 ms, and earns them only where all variables are integers.
        options = options | _MIXED | {"mip_heuristic_run_feasibility_jump": not lean}
    solver = _new_solver(options)
    solver.cbMipInterrupt.subscribe(_watch, clock)
    ending = _run(solver, program, program.domain.integer.astype(np.int32), clock)
    solution = solver.getSolution()
    x = np.array(solution.col_value) if solution.value_valid else None
    if ending in (HighsModelStatus.kTimeLimit, HighsModelStatus.kInterrupt):
        return Answer(Status.NOT_FOUND if x is None else Status.FEASIBLE, x)
    if ending == HighsModelStatus.kOptimal:
        return Answer(Status.OPTIMAL, x)
    return Answer(Status.INFEASIBLE) if ending == HighsModelStatus.kInfeasible else None


def _new_solver(options: dict[str, Any]) -> highspy.Highs:
    solver = highspy.Highs()
    for name, value in (_COMMON | options).items():
        solver.setOptionValue(name, value)
    return solver


def _watch(event: Any) -> None:
    event.interrupt(not event.user_data.left)


def _run(solver: highspy.Highs, program: Program, integer: np.ndarray, clock: Clock) -> HighsModelStatus:
    (c, pattern, entries, b, domain), row_by_row, minimise = program, 2, 1
    sizes, bounds = (len(c), len(b), len(entries)), (domain.lower, domain.upper, np.full(len(b), -np.inf), b)
    matrix = pattern.starts, pattern.columns, entries
    if solver.passModel(*sizes, row_by_row, minimise, 0.0, c, *bounds, *matrix, integer) == highspy.HighsStatus.kError:
        return HighsModelStatus.kModelError
    # HiGHS measures its limit over all of a solver's runs.
    solver.setOptionValue("time_limit", solver.getRunTime() + clock.left)
    solver.run()
    return solver.getModelStatus()


def _bound(program: Program, c: np.ndarray, duals: np.ndarray) -> float:
    """A lower bound on `c @ x` over all solutions, which by weak duality holds however wrong the duals are."""
    prices, (rows, columns, _) = np.maximum(-duals, 0), program.pattern
    terms = program.entries * prices[rows]
    reduced, magnitude = (
        c + np.bincount(columns, terms, len(c)),
        np.abs(c) + np.bincount(columns, np.abs(terms), len(c)),
    )
    rest = np.where(reduced > 0, program.domain.lower, program.domain.upper)
    # A basic variable's reduced cost is zero but for rounding, which must not be multiplied by a missing bound.
    real = np.abs(reduced) > np.where(np.isinf(rest), 1e-11, 1e-15) * magnitude
    return float(reduced[real] @ rest[real] - prices @ program.b)
