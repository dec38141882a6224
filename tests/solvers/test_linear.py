import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from datamodules.mdkp.generators import Law
from solvers import InputError, solve_linear
from solvers.solutions import TOLERANCE

INF = np.inf
BOUNDS = [(0, 1), (0, 1), (0, 7), (-3, 4), (2, 2), (0.5, 3.5), (0, INF), (-INF, 2), (-INF, INF)]


def random_programs(seed, count=6):
    """Any signs, zeros and ties; each row, and the objective, on its own scale from 1e-4 to 1e6."""
    rng = np.random.default_rng(seed)
    n, m = rng.integers(1, 13), rng.integers(0, 6)
    integer = rng.random(n) < rng.choice([0, 0.5, 1])
    lower, upper = np.array(BOUNDS)[rng.integers(0, rng.choice([2, 6, 7, 9]), n)].T
    # Branching need not end on integers that are free in both directions.
    integer &= np.isfinite(lower)

    def draw(*shape):
        values = rng.integers(-3, 6, shape).astype(float) if seed % 2 else rng.normal(1, 2, shape)
        return values * (rng.random(shape) < 0.8)

    scales = 10.0 ** rng.integers(-4, 7, (count, m + 1)) if seed % 3 else np.ones((count, m + 1))
    c, A, b = -draw(count, n), draw(count, m, n), 2 * draw(count, m)
    return c * scales[:, -1:], A * scales[:, :-1, None], b * scales[:, :-1], lower, upper, integer


def assert_feasible(result, A, b, lower, upper, integer):
    x, A, b = result.x[result.found], A[result.found], b[result.found]
    terms = A * x[:, None]
    least = np.nan_to_num(np.abs(A).min(2, where=(A != 0) & ~integer, initial=INF), posinf=0)
    assert (terms.sum(2) - b <= TOLERANCE * np.maximum(least, np.abs(terms).sum(2) + np.abs(b))).all()
    assert ((lower <= x) & (x <= upper)).all()
    assert (x[:, integer] == x[:, integer].round()).all()
    assert np.isnan(result.x[~result.found]).all()


def assert_agreement(program):
    ours, scip = (solve_linear(*program, backend, threads=1) for backend in ("auto", "scip"))
    assert ours.status.tolist() == scip.status.tolist()
    unit = np.abs(program[0]).max(1) + 1e-300
    np.testing.assert_allclose(ours.objective / unit, scip.objective / unit, rtol=1e-6, atol=1e-6)
    assert_feasible(ours, *program[1:])
    assert_feasible(scip, *program[1:])
    return ours


@settings(max_examples=150)
@given(st.integers(0, 2**32))
def test_agrees_with_scip(seed):
    assert_agreement(random_programs(seed))


def test_the_random_programs_reach_every_ending_and_scip_sees_only_the_unbounded_kind():
    results = [solve_linear(*random_programs(seed), threads=1) for seed in range(100)]
    status, by_scip = (np.concatenate([getattr(result, name) for result in results]) for name in ("status", "by_scip"))
    assert set(status) == {"optimal", "infeasible", "unbounded"}
    assert by_scip[status == "optimal"].mean() < 0.1


@given(st.integers(0, 2**32))
def test_binary_programs_match_enumeration_with_entries_of_mixed_scale(seed):
    rng = np.random.default_rng(seed)
    c, A = (rng.normal(size=shape) * 10.0 ** rng.integers(-4, 7, shape) for shape in [(4, 10), (4, 3, 10)])
    b = (A * rng.random((4, 1, 10))).sum(2)
    points = np.array(list(itertools.product([0, 1], repeat=10)), float)
    slack = TOLERANCE * (np.abs(A).sum(2) + np.abs(b))
    strict, lenient = (
        np.where(((b + room)[:, :, None] >= A @ points.T).all(1), c @ points.T, INF).min(1) for room in (0, slack)
    )
    result = solve_linear(c, A, b, np.zeros(10), np.ones(10), np.ones(10, bool))
    objective, room = np.where(result.found, result.objective, INF), 1e-8 * np.abs(c).sum(1)
    assert ((lenient - room <= objective) & (objective <= strict + room)).all()


def knapsacks(count, task="unknown_weights"):
    made = getattr(Law("experiments", 50, 3, 10, 6, 0.25, 1), task)(count, np.random.default_rng(0))
    return -made.values, made.weights, made.capacities, np.zeros(50), np.ones(50), np.ones(50, bool)


@pytest.mark.parametrize("task", ["unknown_weights", "unknown_capacities"])
def test_full_size_knapsacks_agree_with_scip(task):
    assert not assert_agreement(knapsacks(8, task)).by_scip.any()


def test_scip_takes_over_at_the_node_budget():
    program = knapsacks(4)
    rushed = solve_linear(*program, node_budget=2)
    assert rushed.by_scip.all()
    np.testing.assert_allclose(rushed.objective, solve_linear(*program).objective)


def test_threads_do_not_change_results():
    program = knapsacks(101)
    assert np.array_equal(solve_linear(*program, threads=1).x, solve_linear(*program, threads=3).x)


@pytest.mark.parametrize("backend", ["auto", "scip"])
def test_a_large_capacity_is_not_overfilled(backend):
    result = solve_linear([[-1, -1]], [[[5e5, 5e5 + 0.5]]], [[1e6]], [0, 0], [1, 1], [True, True], backend)
    assert result.objective.tolist() == [-1]


@pytest.mark.parametrize("backend", ["auto", "scip"])
def test_an_empty_domain_and_an_empty_batch(backend):
    assert solve_linear([[1]], [[[1]]], [[5]], [0.2], [0.8], [True], backend).status.tolist() == ["infeasible"]
    assert solve_linear(np.ones((0, 1)), np.ones((0, 1, 1)), np.ones((0, 1)), [0], [1], [True], backend).x.shape == (
        0,
        1,
    )


@pytest.mark.parametrize("backend", ["auto", "scip"])
@pytest.mark.parametrize("big", [1e4, 1e6, 1e8])
def test_a_big_m_row_does_not_let_a_fixed_charge_be_skipped(backend, big):
    result = solve_linear([[1, 1000]], [[[1, -big], [-1, 0]]], [[0, -5]], [0, 0], [INF, 1], [False, True], backend)
    assert result.x.tolist() == [[5, 1]]
    assert solve_linear([[1]], [[[-big]]], [[-0.5]], [0], [1], [True], backend).x.tolist() == [[1]]


@pytest.mark.parametrize("backend", ["auto", "scip"])
def test_a_huge_bound_that_binds_is_kept_and_one_of_1e20_is_none(backend):
    results = [solve_linear([[-1, 1]], [[[0, -1]]], [[-2]], [0, 0], [top, 5], [0, 1], backend) for top in (1e12, 1e20)]
    assert results[0].x.tolist() == [[1e12, 2]] and results[1].status.tolist() == ["unbounded"]


@pytest.mark.parametrize("backend", ["auto", "scip"])
def test_small_costs_still_count_beside_a_huge_penalty_that_is_paid(backend):
    """Only 3 of the 4 units that are needed can be bought, by the second or the third variable."""
    A, b = [[[-1, -1, -1], [0, 1, 1]]], [[-4, 3]]
    assert solve_linear([[1e15, 2, 1]], A, b, [0] * 3, [INF] * 3, [0, 1, 1], backend).x.tolist() == [[1, 0, 3]]


def test_the_time_limit_covers_the_compiled_search():
    """These knapsacks need more work than a microsecond buys."""
    assert set(solve_linear(*knapsacks(4), time_limit=1e-6).status) == {"not_found"}


def test_a_time_limit_is_a_status():
    assert set(solve_linear(*knapsacks(2), "scip", time_limit=1e-4).status) <= {"feasible", "not_found"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"b": [[np.nan]]}, r"b\[0, 0\] is nan"),
        ({"c": [1.0]}, r"c must have the shape \(1, 1\)"),
        ({"lower": [np.nan]}, "NaN"),
        ({"backend": "gurobi"}, "gurobi"),
        ({"threads": 0}, "threads"),
    ],
)
def test_bad_input_is_named(change, message):
    program = {"c": [[1.0]], "A": [[[1.0]]], "b": [[1.0]], "lower": [0], "upper": [1], "integer": [True]}
    with pytest.raises(InputError, match=message):
        solve_linear(**program | change)


def test_or_library_optima(public_data):
    numbers = iter(map(float, (public_data / "orlib/mknap1.txt").read_text().split()))
    optima = []
    for _ in range(int(next(numbers))):
        n, m, _ = map(int, itertools.islice(numbers, 3))
        profits, weights, capacities = (np.fromiter(numbers, float, size) for size in (n, m * n, m))
        result = solve_linear([-profits], [weights.reshape(m, n)], [capacities], [0] * n, [1] * n, [True] * n)
        assert not result.by_scip.any()
        optima.append(-result.objective[0])
    assert optima == pytest.approx([3800, 8706.1, 4015, 6120, 12400, 10618, 16537])


def test_small_sound_programs_are_never_handed_over(monkeypatch):
    """Their nodes are often cut off just after a bound flip, which the audit must not take for an error."""
    rng = np.random.default_rng(0)
    c, A = rng.uniform(0.9, 1.1, (200, 4)) * [300, 260, 200, 45], np.empty((200, 3, 4))
    A[:, 0], A[:, 1:] = rng.uniform(0.9, 1.1, (200, 4)) * [-12, -10, -8, -0.9], [[0.2, 0.5, 0.9, 0], [1, 1, 1, 0]]
    program = c, A, np.tile([-200, 14, 25], (200, 1)), [0] * 4, [12, 12, 12, INF], [True, True, True, False]
    expected = solve_linear(*(part[:20] for part in program[:3]), *program[3:], backend="scip").objective
    monkeypatch.setattr("solvers.handover.Handover", None)
    np.testing.assert_allclose(solve_linear(*program).objective[:20], expected)
