import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from solvers.tsp import distance_matrix, heuristic_tours, optimal_tour, tour_lengths
from solvers.tsp.bound import lower_bound, relax
from solvers.tsp.heuristics import heuristic_candidates
from solvers.tsp.local_search import cycle_length, improve


@given(st.integers(0, 2**32), st.integers(1, 40), st.sampled_from([0, 30]), st.booleans())
def test_a_tour_stays_a_tour_and_never_grows(seed, count, kicks, ties):
    rng = np.random.default_rng(seed)
    distances = distance_matrix(rng.integers(3, size=(count, 2)) if ties else rng.random((count, 2)))
    starts = rng.random((3, count)).argsort(1)
    for start, polished, kicked in zip(
        starts, improve(distances, starts), improve(distances, starts, kicks), strict=True
    ):
        assert sorted(kicked) == sorted(polished) == list(range(count))
        lengths = [cycle_length(distances, tour) for tour in (kicked, polished, start)]
        assert lengths[0] <= lengths[1] + 1e-9 <= lengths[2] + 2e-9


@given(st.integers(0, 2**32))
def test_no_two_opt_move_improves_a_polished_tour(seed):
    rng = np.random.default_rng(seed)
    distances = distance_matrix(rng.random((10, 2)))
    (tour,) = improve(distances, rng.permutation(10)[None])
    others = (np.r_[tour[:i], tour[i:j][::-1], tour[j:]] for j in range(10) for i in range(j))
    assert min(cycle_length(distances, other) for other in others) == pytest.approx(cycle_length(distances, tour))


def test_or_opt_moves_a_node_that_two_opt_cannot():
    points = np.array([[0, 0], [10, 0], [20, 0], [20, 3], [15, 3], [5, 1], [0, 3], [10, 3]])
    distances = distance_matrix(points)
    (tour,) = improve(distances, np.array([[0, 1, 2, 3, 4, 7, 5, 6]]))
    assert cycle_length(distances, tour) == pytest.approx(36 + 2 * 26**0.5)


def test_iterated_search_and_the_bounds_close_in_on_the_optimum():
    points = np.random.default_rng(0).random((10, 50, 2))
    optima = tour_lengths(points, np.stack([optimal_tour(distance_matrix(each)) for each in points]))
    found = tour_lengths(points, heuristic_tours(points, "ils"))
    assert (found / optima).mean() < 1.005
    bounds = np.array([lower_bound(distance_matrix(each), upper) for each, upper in zip(points, found, strict=True)])
    quick, shares, penalties, _ = relax(points, edges=True)
    for bound in (bounds, quick):
        assert (bound <= optima + 1e-9).all() and (bound / optima).mean() > 0.98
    np.testing.assert_allclose(shares.sum((1, 2)), 100, rtol=1e-4)
    assert np.abs(shares.sum(2) - 2).mean() < 0.1 and penalties[shares > 0.9].mean() < 0.01 * penalties.mean()


@pytest.mark.parametrize("method", ["nn", "ni", "fi", "sa", "ils"])
def test_candidates_begin_with_the_usual_tour_and_differ(method):
    points = np.random.default_rng(1).random((1, 20 if method == "sa" else 120, 2))
    tours = heuristic_candidates(distance_matrix(points[0]), method, 5)
    assert np.array_equal(tours[0], heuristic_tours(points, method)[0]) and len(np.unique(tours, axis=0)) > 1
