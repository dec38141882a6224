"""SCIP, set up for many small solves."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from pyscipopt import SCIP_PARAMSETTING, Expr, Model, Variable
from pyscipopt.scip import Term

from solvers.clock import Clock, run_each
from solvers.programs import Program, Switches
from solvers.solutions import Answer, Settings, Solutions, Status
from surefoot_base.errors import InputError

Attempt = Literal["lean", "full", "strict"]
"""On small dense programs, presolving, cuts and heuristics cost more than the nodes that they save, so `lean` starts
without them. `full` has SCIP's defaults, and `strict` has those and a tighter tolerance."""

_SMALL = 256
_LEAN_NODES = 10_000
_LEAN_SHARE = 0.1
"""Of a time limit. Good solutions to a hard program come from the heuristics, so those get most of the time."""
_ENDINGS = {"optimal": Status.OPTIMAL, "infeasible": Status.INFEASIBLE, "unbounded": Status.UNBOUNDED}


def solve_each(
    build: Callable[[Model, int], Sequence[Variable]], count: int, variables: int, settings: Settings
) -> Solutions:
    """Solve instances 0 to `count`, and set no objective. `build` adds one to a model, and returns its variables."""
    solutions = Solutions.blank(count, variables)
    attempts: list[Attempt] = ["lean", "full", "strict"] if variables <= _SMALL else ["full", "strict"]

    def work(k: int, clock: Clock) -> None:
        for attempt in attempts:
            if answer := _solve(lambda model: build(model, k), clock, attempt):
                return solutions.record(k, answer)
        raise InputError("SCIP could not solve an instance within the tolerance. Make any big-M coefficient smaller.")

    run_each(work, count, settings)
    return solutions


def search(program: Program, clock: Clock, attempt: Attempt, switches: Switches) -> Answer | None:
    """What SCIP claims of a linear program, or None."""

    def build(model: Model) -> list[Variable]:
        x = add_variables(model, *program.domain)
        for binary, _ in switches.values():
            model.chgVarType(x[binary], "B")
        terms, starts = [Term(variable) for variable in x], program.pattern.starts.tolist()
        pairs = [(terms[j], a) for j, a in zip(program.pattern.columns.tolist(), program.entries.tolist(), strict=True)]
        for i, side in enumerate(program.b.tolist()):
            row = Expr(dict(pairs[starts[i] : starts[i + 1]])) <= side
            if i in switches:
                binary, value = switches[i]
                model.addConsIndicator(row, x[binary], activeone=value)
            else:
                model.addCons(row)
        model.setObjective(Expr(dict(zip(terms, program.c.tolist(), strict=True))))
        return x

    return _solve(build, clock, attempt)


def add_variables(model: Model, lower: np.ndarray, upper: np.ndarray, integer: np.ndarray) -> list[Variable]:
    """One variable for each entry. Bounds may be infinite."""
    return [
        model.addVar(
            vtype="I" if whole else "C", lb=None if low == -np.inf else low, ub=None if high == np.inf else high
        )
        for low, high, whole in zip(lower.tolist(), upper.tolist(), integer.tolist(), strict=True)
    ]


def _solve(build: Callable[[Model], Sequence[Variable]], clock: Clock, attempt: Attempt) -> Answer | None:
    """Each solve has a fresh model, so that ties break alike on any thread."""
    model = Model()
    _configure(model, attempt)
    x = build(model)
    clock.interrupt = model.interruptSolve
    status = _optimise(model, clock.left * (_LEAN_SHARE if attempt == "lean" else 1))
    if attempt == "lean" and status in (Status.FEASIBLE, Status.NOT_FOUND) and clock.left:
        # The model keeps its best solutions, and the full search starts from them.
        model.freeTransform()
        _configure(model, "full")
        status = _optimise(model, clock.left)
    if status in (Status.OPTIMAL, Status.FEASIBLE):
        return Answer(status, np.array([_value(model, variable) for variable in x], float), by_scip=True)
    return None if status is None else Answer(status, by_scip=True)


def _configure(model: Model, attempt: Attempt) -> None:
    model.resetParams()
    model.hideOutput()
    if attempt == "lean":
        for switch in (model.setHeuristics, model.setPresolve, model.setSeparating):
            switch(SCIP_PARAMSETTING.OFF)
        model.setParams({"conflict/enable": False, "misc/usesymmetry": 0, "branching/pscost/priority": 100_000})
        model.setParam("limits/totalnodes", _LEAN_NODES)
    model.setParam("numerics/feastol", 1e-9 if attempt == "strict" else 1e-7)
    # Python must see Ctrl-C, and SCIP's solver of nonlinear relaxations is not safe in threads.
    model.setParams({"misc/catchctrlc": False, "nlp/disable": True})


def _optimise(model: Model, seconds: float) -> Status | None:
    """None if the attempt ran into numerical trouble."""
    model.setParam("limits/time", min(seconds, 1e20))
    try:
        model.optimizeNogil()
    except Exception as error:
        if "LP solver" not in str(error):
            raise
        return None
    ending = model.getStatus()
    if ending == "inforunbd":
        # Without an objective nothing is unbounded, so this solve tells the two apart.
        model.freeTransform()
        model.setObjective(0.0 * model.getVars()[0])
        without_objective = _optimise(model, seconds)
        return Status.UNBOUNDED if without_objective == Status.OPTIMAL else without_objective
    if ending in ("timelimit", "totalnodelimit", "userinterrupt"):
        return Status.FEASIBLE if model.getNSols() else Status.NOT_FOUND
    if ending not in _ENDINGS:
        raise RuntimeError(f"SCIP stopped with the status {ending!r}.")
    return _ENDINGS[ending]


def _value(model: Model, variable: Variable) -> float:
    """Integers come back a hair off, and values a hair outside their bounds."""
    value = model.getVal(variable)
    value = value if variable.vtype() == "CONTINUOUS" else round(value)
    return min(max(value, variable.getLbOriginal()), variable.getUbOriginal())
