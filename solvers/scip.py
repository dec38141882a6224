"""SCIP, set up for many small solves."""

from collections.abc import Callable, Sequence

import numpy as np
from pyscipopt import SCIP_PARAMSETTING, Model, Variable

from solvers.solutions import Settings, Solutions, Status
from solvers.threads import spread

Builder = Callable[[Model, int], Sequence[Variable]]
"""Adds instance k to an empty model, and returns its variables in order."""

_SMALL = 256
_ENDINGS = {"optimal": Status.OPTIMAL, "infeasible": Status.INFEASIBLE, "unbounded": Status.UNBOUNDED}


def solve_each(build: Builder, count: int, variables: int, settings: Settings) -> Solutions:
    """Solve instances 0 to `count`, each in a fresh model so that ties break alike on any thread. Sets no objective."""
    solutions = Solutions.blank(count, variables)
    solutions.by_scip[:] = True

    def work(k: int, _: int) -> None:
        model = _new_model(variables, settings)
        x = build(model, k)
        solutions.status[k] = status = _optimise(model)
        if status in (Status.OPTIMAL, Status.FEASIBLE):
            solutions.x[k] = [_value(model, variable) for variable in x]

    spread(work, count, settings.threads)
    return solutions


def add_variables(model: Model, lower: np.ndarray, upper: np.ndarray, integer: np.ndarray) -> list[Variable]:
    """One variable for each entry. Bounds may be infinite."""
    return [
        model.addVar(
            vtype="I" if whole else "C", lb=None if low == -np.inf else low, ub=None if high == np.inf else high
        )
        for low, high, whole in zip(lower.tolist(), upper.tolist(), integer.tolist(), strict=True)
    ]


def _new_model(variables: int, settings: Settings) -> Model:
    model = Model()
    model.hideOutput()
    if variables <= _SMALL:
        # On a small program these cost more than the nodes that they save.
        model.setHeuristics(SCIP_PARAMSETTING.OFF)
        model.setParams({"presolving/maxrestarts": 0, "separating/maxrounds": 0, "separating/maxroundsroot": 1})
        model.setParams({"conflict/enable": False, "misc/usesymmetry": 0, "branching/pscost/priority": 100_000})
    # Python must see Ctrl-C, and SCIP's solver of nonlinear relaxations is not safe in threads.
    model.setParams({"numerics/feastol": 1e-8, "misc/catchctrlc": False, "nlp/disable": True})
    if settings.time_limit is not None:
        model.setParam("limits/time", settings.time_limit)
    return model


def _optimise(model: Model) -> Status:
    model.optimizeNogil()
    ending = model.getStatus()
    if ending == "inforunbd":
        # Without an objective nothing is unbounded, so this solve tells the two apart.
        model.freeTransform()
        model.setObjective(0.0 * model.getVars()[0])
        without_objective = _optimise(model)
        return Status.UNBOUNDED if without_objective == Status.OPTIMAL else without_objective
    if ending == "timelimit":
        return Status.FEASIBLE if model.getNSols() else Status.NOT_FOUND
    if ending not in _ENDINGS:
        raise RuntimeError(f"SCIP stopped with the status {ending!r}.")
    return _ENDINGS[ending]


def _value(model: Model, variable: Variable) -> float:
    """Integers come back a hair off, and values a hair outside their bounds."""
    value = model.getVal(variable)
    value = value if variable.vtype() == "CONTINUOUS" else round(value)
    return min(max(value, variable.getLbOriginal()), variable.getUbOriginal())
