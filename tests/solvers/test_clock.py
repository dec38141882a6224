import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import linprog

from benchmarks.families import Case
from solvers import highs, solve_linear
from solvers.clock import run_each
from solvers.programs import Domain, Programs
from solvers.solutions import Settings


def test_an_error_in_one_instance_stops_a_long_solve_of_another():
    """A market-split program, which would take HiGHS hours."""
    A = np.random.default_rng(0).integers(100, size=(6, 50)) * 1.0
    b = A.sum(1) // 2
    c, A, b, *domain = Case(np.zeros(50), np.r_[A, -A], np.r_[b, -b], np.ones(50), np.ones(50, bool), 0).arguments
    program, endings = Programs.of(c, A, b, Domain.of(*domain)).instance(0), []

    def work(k, clock):
        if k == 1:
            raise KeyboardInterrupt
        endings.append(highs.search(program, clock, lean=False).status)

    with pytest.raises(KeyboardInterrupt):
        run_each(work, 50, Settings(threads=2))
    assert endings == ["not_found"]


@pytest.mark.parametrize("backend", ["auto", "scip"])
def test_a_knapsack_too_hard_to_prove_still_gets_a_good_plan(backend):
    rng = np.random.default_rng(3)
    weights = rng.integers(1, 1000, (10, 120))
    costs, room = -weights.mean(0) - 500 * rng.random(120), weights.sum(1) / 2
    domain = np.zeros(120), np.ones(120), np.ones(120, bool)
    result = solve_linear([costs], [weights], [room], *domain, backend, time_limit=1)
    assert (weights @ result.x[0] <= room).all()
    assert result.objective[0] < 0.98 * linprog(costs, weights, room, bounds=(0, 1)).fun


def test_a_solver_library_is_imported_only_when_it_is_needed():
    script = "import sys, solvers.linear, solvers.dense.batch; print({'highspy', 'pyscipopt'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
