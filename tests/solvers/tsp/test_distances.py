import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from solvers.tsp import Instance, distance_matrix, heuristic_tour, optimal_tour, tour_lengths
from solvers.tsp.distances import RULES, into_unit_square
from surefoot_base.errors import InputError


@pytest.mark.parametrize(
    ("rule", "other", "expected"),
    [
        ("euclidean", (1.5, 2), 2.5),
        ("EUC_2D", (1.5, 2), 3),  # Halves go up, not to the even number.
        ("EUC_2D", (1, 1), 1),
        ("CEIL_2D", (1, 1), 2),
        ("CEIL_2D", (3, 4), 5),
        ("ATT", (30, 10), 10),
        ("ATT", (30, 11), 11),
        ("GEO", (0, 0.30), 56),  # Thirty minutes of the equator.
        ("GEO", (0, -0.30), 56),
        ("great_circle", (90, 0), pytest.approx(10007.56, abs=0.01)),
    ],
)
def test_each_rule_on_a_worked_example(rule, other, expected):
    assert distance_matrix(np.array([(0, 0), other]), rule).tolist() == [[0, expected], [expected, 0]]


@pytest.mark.parametrize("rule", RULES)
def test_table_is_symmetric_and_agrees_with_tour_lengths(rule):
    rng = np.random.default_rng(0)
    points, tour = rng.uniform(-80, 80, (300, 2)), rng.permutation(300)
    table = distance_matrix(points, rule)
    assert np.array_equal(table, table.T)
    assert table[tour, np.roll(tour, 1)].sum() == pytest.approx(tour_lengths(points, tour, rule))


@given(st.floats(1e-4, 1e6), st.floats(-1e3, 1e3))
def test_unit_square_keeps_shape(scale, shift):
    points = np.random.default_rng(0).random((8, 2)) * (1, 0.3)
    moved = into_unit_square(points * scale + shift)
    assert moved.min() >= 0 and moved.max() <= 1
    before, after = distance_matrix(points), distance_matrix(moved)
    assert after / after.max() == pytest.approx(before / before.max(), abs=1e-6)


def test_unit_square_leaves_uniform_instances_alone_and_survives_one_point():
    points = np.random.default_rng(0).random((5, 20, 2))
    assert np.array_equal(into_unit_square(points), points)
    assert not into_unit_square(np.full((3, 2), 7.0)).any()


def test_flat_map_keeps_distances_across_the_date_line():
    places = Instance("islands", [1, 2, 3], np.array([(-60, 179.5), (-60, -179.5), (-61, 179.0)]), "great_circle")
    assert distance_matrix(places.plane()) == pytest.approx(places.distances(), rel=1e-3)


@pytest.mark.parametrize("solve", [optimal_tour, lambda table: heuristic_tour(table, "fi")])
@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ([[0, np.nan], [np.nan, 0]], "finite"),
        ([[0, 1, 2], [1, 0, 3]], "shape"),
        ([[5, 1], [1, 0]], "itself"),
    ],
)
def test_bad_tables_never_reach_a_kernel(solve, table, cause):
    with pytest.raises(InputError, match=cause):
        solve(np.array(table))


def test_the_papers_heuristics_refuse_costs_by_direction():
    with pytest.raises(InputError, match="symmetric"):
        heuristic_tour(np.array([[0, 1], [2, 0]]), "nn")
