"""HiGHS's dual simplex, set up for many solves."""

import threading

import highspy
import numpy as np

from solvers.programs import Program

_kept = threading.local()


def vertex(program: Program) -> np.ndarray | None:
    """The optimum of a program without integers, or None. Every solve starts from the basis of all slacks."""
    if not hasattr(_kept, "solver"):
        _kept.solver = highspy.Highs()
        options = {"output_flag": False, "presolve": "off", "simplex_dual_edge_weight_strategy": 1}
        for name, value in options.items():
            _kept.solver.setOptionValue(name, value)
    solver, (c, pattern, entries, b, domain) = _kept.solver, program
    sizes, rowwise, minimise = (len(c), len(b), len(entries)), 2, 1
    bounds = domain.lower, domain.upper, np.full(len(b), -np.inf), b
    matrix = pattern.starts, pattern.columns, entries
    passed = solver.passModel(*sizes, rowwise, minimise, 0.0, c, *bounds, *matrix, np.zeros(len(c), np.int32))
    if passed == highspy.HighsStatus.kError:
        return None
    solver.run()
    if solver.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return None
    return np.array(solver.getSolution().col_value).clip(domain.lower, domain.upper) + 0.0
