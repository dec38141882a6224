import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import minimum_spanning_tree

from solvers.tsp import distance_matrix, heuristic_tours, tour_lengths
from solvers.tsp.detours import walk
from solvers.tsp.replanning import FARTHEST, LAST, NEXT, ON_THE_WAY, PENALTY, SURPLUS, outlooks


def matrices(points):
    return np.stack([distance_matrix(each) for each in points]).astype(np.float32)


def outlook(distances, current, steps, prices=0):
    """Of a tour that began at node 0 and has made one move."""
    count = len(distances)
    unvisited = ~np.isin(np.arange(count), [0, current])
    state = np.array([[current]]), np.array([[0]]), unvisited[None, None]
    carried = np.zeros((1, 1, count), np.float32)
    carried += prices
    return outlooks(distances[None].astype(np.float32), carried, *state, steps)[0, 0]


def test_the_prices_send_the_tour_to_a_node_that_would_be_left_behind():
    """On a line, home is far to the right, and node 2 lies behind the current node 1."""
    distances = distance_matrix(np.array([[9, 0], [0, 0], [-2, 0], [1, 0], [4, 0], [6, 0]]))
    before, after = (outlook(distances, 1, steps) for steps in (1, 30))
    assert before[[NEXT, LAST, SURPLUS, PENALTY, ON_THE_WAY]].tolist() == [
        [0, 0, 0, 1, 0, 0],
        [0, 0, 0, 0, 0, 1],
        [0, 0, -1, 1, 0, 0],
        [0, 0, 1, 0, 3, 5],
        [0, 0, 0, 1, 1, 1],
    ]
    assert after[NEXT, 2] > 0.9 and np.abs(after[SURPLUS]).max() < 0.1


@given(st.integers(0, 2**32), st.integers(4, 40), st.sampled_from([0, FARTHEST]))
def test_one_step_has_the_degrees_of_the_cheapest_tree_up_to_the_largest_costs(seed, count, reach):
    rng = np.random.default_rng(seed)
    # No two costs tie, and each is a whole number of ticks.
    costs = np.triu(1 + rng.permutation(count**2).reshape(count, count), 1) / 2
    distances, prices = costs + costs.T, np.full(count, reach)
    found = outlook(distances + (FARTHEST - distances.max()), 1, 1, prices)
    tree = minimum_spanning_tree(distances[2:, 2:]).toarray() > 0
    assert np.array_equal((2 + found[SURPLUS] - found[NEXT] - found[LAST])[2:], (tree + tree.T).sum(1))
    assert found[NEXT].argmax() != found[LAST].argmax()


@given(st.integers(0, 2**32), st.integers(2, 25), st.sampled_from([0, 1]), st.booleans())
def test_a_walk_is_a_tour_and_its_advice_is_open(seed, count, rate, ties):
    rng = np.random.default_rng(seed)
    points = rng.integers(3, size=(2, count, 2)) if ties else 5 * rng.random((2, count, 2))
    tours = rng.random((2, count)).argsort(1)
    walks = walk(matrices(points), np.zeros((2, count), np.float32), tours, 4, rate, seed)
    assert (np.sort(walks.tours) == np.arange(count)).all() and np.array_equal(walks.tours[:, 0], tours[:, 0])
    assert (np.take_along_axis(walks.tours.argsort(1), walks.advice, 1) > np.arange(count - 1)).all()
    assert np.isfinite(walks.outlooks).all()
    if not rate:
        assert np.array_equal(walks.tours, tours) and np.array_equal(walks.advice, tours[:, 1:])


def test_detours_leave_the_advice_and_are_repaired():
    points = 10 * np.random.default_rng(0).random((30, 40, 2))
    tours, prices = heuristic_tours(points, "ils"), np.zeros((30, 40), np.float32)
    walks, again, other = (walk(matrices(points), prices, tours, 4, 1.0, seed) for seed in (0, 0, 1))
    assert (walks.tours[:, 1:] != walks.advice).sum(1).mean() > 2
    assert (tour_lengths(points, walks.tours) / tour_lengths(points, tours)).mean() == pytest.approx(1.04, abs=0.035)
    assert np.array_equal(walks.tours, again.tours) and not np.array_equal(walks.tours, other.tours)
