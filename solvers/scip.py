"""SCIP, set up for many small solves."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Literal

import numpy as np
from pyscipopt import SCIP_PARAMSETTING, Model, Variable

from solvers.solutions import Settings, Solutions, Status
from solvers.threads import spread
from surefoot_base.errors import InputError

Builder = Callable[[Model, int], Sequence[Variable]]
"""Adds instance k to an empty model, and returns its variables in order."""
Attempt = Literal["lean", "light", "full", "strict"]

_SMALL = 256
_LEAN_NODES = 10_000
_ENDINGS = {"optimal": Status.OPTIMAL, "infeasible": Status.INFEASIBLE, "unbounded": Status.UNBOUNDED}


def solve_each(
    build: Builder,
    count: int,
    variables: int,
    settings: Settings,
    holds: Callable[[int, np.ndarray], bool] = lambda *_: True,
    attempts: Sequence[Attempt] = (),
) -> Solutions:
    """Solve instances 0 to `count`, each in a fresh model so that ties break alike on any thread. Sets no objective.

    On most small programs presolving, cuts and heuristics cost more than the nodes that they save, so a lean attempt
    comes first. A point for which `holds(k, x)` is false is sought again with a tighter tolerance.
    """
    solutions = Solutions.blank(count, variables)
    solutions.by_scip[:] = True
    attempts = attempts or (["lean", "full", "strict"] if variables <= _SMALL else ["full", "strict"])
    running: dict[int, Model] = {}

    def work(k: int, _: int) -> None:
        began = time.monotonic()
        for attempt in attempts:
            seconds = None if settings.time_limit is None else max(settings.time_limit + began - time.monotonic(), 0)
            running[k] = model = _new_model(attempt, seconds)
            x = build(model, k)
            status = _optimise(model)
            del running[k]
            if status in (Status.OPTIMAL, Status.FEASIBLE):
                point = np.array([_value(model, variable) for variable in x], float)
                if not holds(k, point):
                    continue
                solutions.x[k] = point
            if status is not None:
                solutions.status[k] = status
                return
        raise InputError("SCIP could not solve an instance within the tolerance. Make any big-M coefficient smaller.")

    # SCIP works on other threads, so that this one sees Ctrl-C in the middle of a long solve.
    with ThreadPoolExecutor(1) as pool:
        batch = pool.submit(spread, work, count, settings.threads)
        try:
            batch.result()
        finally:
            while not batch.done():
                for model in list(running.values()):
                    model.interruptSolve()
                wait([batch], 0.001)
    return solutions


def add_variables(model: Model, lower: np.ndarray, upper: np.ndarray, integer: np.ndarray) -> list[Variable]:
    """One variable for each entry. Bounds may be infinite."""
    return [
        model.addVar(
            vtype="I" if whole else "C", lb=None if low == -np.inf else low, ub=None if high == np.inf else high
        )
        for low, high, whole in zip(lower.tolist(), upper.tolist(), integer.tolist(), strict=True)
    ]


def _new_model(attempt: Attempt, seconds: float | None) -> Model:
    model = Model()
    model.hideOutput()
    if attempt == "lean":
        for switch in (model.setHeuristics, model.setPresolve, model.setSeparating):
            switch(SCIP_PARAMSETTING.OFF)
        model.setParams({"conflict/enable": False, "misc/usesymmetry": 0, "branching/pscost/priority": 100_000})
        model.setParam("limits/totalnodes", _LEAN_NODES)
    if attempt == "light":
        model.setHeuristics(SCIP_PARAMSETTING.OFF)
        model.setPresolve(SCIP_PARAMSETTING.OFF)
        model.setSeparating(SCIP_PARAMSETTING.FAST)
        model.setParams({"misc/usesymmetry": 0, "limits/totalnodes": 200})
    model.setParam("numerics/feastol", 1e-9 if attempt == "strict" else 1e-7)
    # Python must see Ctrl-C, and SCIP's solver of nonlinear relaxations is not safe in threads.
    model.setParams({"misc/catchctrlc": False, "nlp/disable": True})
    if seconds is not None:
        model.setParam("limits/time", seconds)
    return model


def _optimise(model: Model) -> Status | None:
    """None if the attempt ran out of nodes, or into numerical trouble."""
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
        without_objective = _optimise(model)
        return Status.UNBOUNDED if without_objective == Status.OPTIMAL else without_objective
    if ending == "timelimit":
        return Status.FEASIBLE if model.getNSols() else Status.NOT_FOUND
    if ending != "totalnodelimit" and ending not in _ENDINGS:
        raise RuntimeError(f"SCIP stopped with the status {ending!r}.")
    return _ENDINGS.get(ending)


def _value(model: Model, variable: Variable) -> float:
    """Integers come back a hair off, and values a hair outside their bounds."""
    value = model.getVal(variable)
    value = value if variable.vtype() == "CONTINUOUS" else round(value)
    return min(max(value, variable.getLbOriginal()), variable.getUbOriginal())
