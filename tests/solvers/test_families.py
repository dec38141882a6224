"""Structured programs whose optima are known without a solver, stated so as to strain floating point."""

import numpy as np
import pytest

from benchmarks import families
from benchmarks.right_answers import verdict
from solvers import InputError, branching, handover, highs, linear, solve_linear
from solvers.clock import Clock
from solvers.dense import batch
from solvers.programs import Domain, Programs
from solvers.solutions import Answer, Status

EVERY_FAMILY = pytest.mark.parametrize("family", families.SMALL_SIZES)


def case_of(family, size, big, seed=0):
    return family(np.random.default_rng(seed), size, big)


@pytest.fixture
def past_the_compiled_size(monkeypatch):
    monkeypatch.setattr(linear, "MOST_CELLS", 0)


@EVERY_FAMILY
def test_no_answer_is_wrong(family):
    assert [seed for seed in range(40) if verdict(families.strained(family, seed)) != "right"] == []


@EVERY_FAMILY
def test_no_answer_is_wrong_past_the_compiled_size(family, past_the_compiled_size):
    assert [seed for seed in range(40, 55) if verdict(families.strained(family, seed)) != "right"] == []


@EVERY_FAMILY
def test_no_answer_of_scip_is_wrong(family):
    assert [seed for seed in range(5) if verdict(families.strained(family, seed), "scip") != "right"] == []


@pytest.mark.parametrize("big", [1e6, 9_999_999])
def test_the_compiled_search_proves_only_what_is_true(big, monkeypatch):
    """What it hands over is left unsolved here."""
    monkeypatch.setattr(handover.Handover, "solve", lambda *_: Answer(Status.NOT_FOUND))
    cases = [case_of(families.lot_sizing, 12, big, seed) for seed in range(100)]
    results = [(solve_linear(*case.arguments), case.optimum) for case in cases]
    proved = [(result.objective[0], optimum) for result, optimum in results if result.status[0] != "not_found"]
    assert len(proved) >= 10 and all(found == optimum for found, optimum in proved)


@pytest.mark.parametrize("unit", [1e-5, 1e5])
def test_quantities_may_be_in_any_unit(unit):
    case = case_of(families.lot_sizing, 14, 1e6)
    units = np.where(case.integer, 1, unit)
    assert verdict(case._replace(c=case.c * units, A=case.A * units)) == "right"


def test_a_big_m_that_nothing_bounds_is_still_solved():
    """Flow is free here, so any amount may circle."""
    tame, wild = (case_of(families.fixed_charge_flow, 25, big, seed=2) for big in (0, 1e9))
    optimum = solve_linear(*tame._replace(c=tame.c * tame.integer).arguments).objective[0]
    assert verdict(wild._replace(c=wild.c * wild.integer, optimum=optimum)) == "right"


@pytest.mark.parametrize("family", [families.lot_sizing, families.sequencing, families.fixed_charge_flow])
def test_false_claims_are_caught_and_the_last_resort_proves_the_optimum(family, past_the_compiled_size, monkeypatch):
    def nothing_is_needed(self, program, switches):
        return [Answer(Status.OPTIMAL, np.zeros(len(program.c)))]

    monkeypatch.setattr(handover.Handover, "_claims", nothing_is_needed)
    case = case_of(family, 5, 1e9, seed=1)
    assert case.optimum < np.inf and verdict(case) == "right"
    monkeypatch.setattr(branching, "_MOST_NODES", 1)
    with pytest.raises(InputError, match="Make each big-M"):
        solve_linear(*case.arguments)


def test_a_search_that_stalls_is_handed_over_soon(monkeypatch):
    work = []
    monkeypatch.setattr(Clock, "spend", lambda _, seconds: work.append(seconds * batch._WORK_PER_SECOND))
    assert verdict(case_of(families.bin_packing, 7, 0)) == "right"
    assert len(work) == 1 and 1e5 < work[0] < 1e7


@pytest.mark.parametrize("backend", ["auto", "scip"])
def test_plans_are_clean_vertices(backend):
    """The data are whole, and so are these programs' vertices, however their rows are scaled."""
    for seed in range(6):
        case = case_of(families.lot_sizing, 8, 1e7 * (seed % 2), seed)
        scales = np.random.default_rng(seed).uniform(0.1, 3, len(case.b))
        x = solve_linear(*case._replace(A=case.A * scales[:, None], b=case.b * scales).arguments, backend).x
        assert np.array_equal(x, x.round()) and not np.signbit(x).any()


@pytest.mark.parametrize("cells", [0, linear.MOST_CELLS])
@pytest.mark.parametrize(("family", "size"), [(families.transport, 6), (families.facility_location, 3)])
def test_results_depend_on_neither_threads_nor_order_nor_batch(family, size, cells, monkeypatch):
    """Costs are rounded so that optima tie, and each instance lacks an entry that the others have."""
    monkeypatch.setattr(linear, "MOST_CELLS", cells)
    cases = [case_of(family, size, 0, seed) for seed in range(8)]
    c, A, b = (np.array(part) for part in list(zip(*cases, strict=True))[:3])
    c, domain = np.ceil(c / 10), cases[0].arguments[3:]
    A[range(8), :, range(8)] = 0
    together = solve_linear(c, A, b, *domain, threads=1).x
    backwards = solve_linear(c[::-1], A[::-1], b[::-1], *domain, threads=3).x[::-1]
    alone = [solve_linear(c[k, None], A[k, None], b[k, None], *domain).x[0] for k in range(8)]
    assert not np.isnan(together).all()
    np.testing.assert_array_equal(together, backwards)
    np.testing.assert_array_equal(together, alone)


def test_a_bound_holds_whatever_the_duals():
    case = case_of(families.transport, 4, 0)
    c, A, b, *domain = case._replace(upper=np.full(len(case.c), 10.0)).arguments
    program, rng = Programs.of(c, A, b, Domain.of(*domain)).instance(0), np.random.default_rng(0)
    bounds = [highs._bound(program, program.c, rng.normal(-3, 3, len(case.b))) for _ in range(200)]
    assert -np.inf < min(bounds) and max(bounds) <= case.optimum < np.inf
