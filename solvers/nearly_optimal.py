"""Good solutions of programs with many integers, where a proof would take far longer than the search."""

import numpy as np
from scipy.sparse import csr_array

from solvers.programs import Programs
from solvers.solutions import Settings, Solutions, Status

GAP = 2e-3
_NODES = 50
"""A search ends at that gap, or after this many nodes."""
_WHOLE = 1e-6


def nearly_optimal(programs: Programs, settings: Settings) -> Solutions:
    """Each integer is kept next to its value in the relaxation, unless that leaves no solution."""
    from scipy.optimize import LinearConstraint, milp

    solutions, (lower, upper, integer) = Solutions.blank(*programs.c.shape), programs.domain
    options = {"mip_rel_gap": GAP, "node_limit": _NODES, "time_limit": settings.time_limit or np.inf}
    for k in range(len(programs.c)):
        c, pattern, entries, b, _ = programs.instance(k)
        rows = LinearConstraint(csr_array((entries, pattern.columns, pattern.starts), (len(b), len(c))), ub=b)
        result = relaxed = milp(c, bounds=(lower, upper), constraints=rows)
        if relaxed.x is not None:
            near = np.where(integer, [np.floor(relaxed.x + _WHOLE), np.ceil(relaxed.x - _WHOLE)], [lower, upper])
            result = milp(c, integrality=integer, bounds=tuple(near), constraints=rows, options=dict(options))
            if result.x is None:
                result = milp(c, integrality=integer, bounds=(lower, upper), constraints=rows, options=dict(options))
        if result.x is not None:
            solutions.x[k] = np.where(integer, result.x.round(), result.x) + 0.0
            solutions.objective[k] = result.fun
            solutions.status[k] = Status.OPTIMAL
        elif result.status in (2, 3):
            solutions.status[k] = Status.INFEASIBLE if result.status == 2 else Status.UNBOUNDED
    return solutions
