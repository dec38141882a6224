import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.tsp_original import PAPER, compare
from solvers.tsp import distance_matrix, heuristic_tour, heuristic_tours, optimal_tour, tour_lengths
from solvers.tsp.annealing import _swap_cost, schedule
from solvers.tsp.heuristics import HEURISTICS
from surefoot_base.errors import InputError

POINTS = np.random.default_rng(0).random((12, 15, 2))


def plain_tour(table, method):
    """The textbook's heuristics, on lists."""
    tour = [int(table.max(1).argmax()) if method == "fi" else 0]
    while left := [node for node in range(len(table)) if node not in tour]:
        if method == "nn":
            tour.append(min(left, key=table[tour[-1]].__getitem__))
            continue
        node = (max if method == "fi" else min)(left, key=table[tour].min(0).__getitem__)
        options = [[*tour[:place], node, *tour[place:]] for place in range(1, len(tour) + 1)]
        tour = min(options, key=lambda option: table[option, np.roll(option, 1)].sum())
    return np.array(tour)


@pytest.mark.parametrize("method", ["nn", "ni", "fi"])
def test_constructions_match_their_definitions(method):
    expected = np.stack([plain_tour(distance_matrix(points), method) for points in POINTS])
    assert tour_lengths(POINTS, heuristic_tours(POINTS, method)) == pytest.approx(tour_lengths(POINTS, expected))


@pytest.mark.parametrize("method", HEURISTICS)
def test_a_batch_equals_its_instances_whatever_the_threads(method):
    alone = [heuristic_tour(distance_matrix(points), method, 5 + row) for row, points in enumerate(POINTS)]
    for threads in (1, 3):
        assert np.array_equal(heuristic_tours(POINTS, method, 5, threads), alone)


@pytest.mark.parametrize("method", HEURISTICS)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=9))
def test_few_and_repeated_points_give_a_tour_from_node_zero(method, points):
    tour = heuristic_tour(distance_matrix(np.array(points)), method)
    assert tour[0] == 0 and sorted(tour) == list(range(len(points)))


@pytest.mark.parametrize("count", [4, 5, 9])
def test_swap_cost_is_the_change_in_length(count):
    points, tour = POINTS[0, :count], np.random.default_rng(1).permutation(count)
    for i, j in np.ndindex(count, count):
        swapped = tour.copy()
        swapped[[i, j]] = tour[[j, i]]
        change = tour_lengths(points, swapped) - tour_lengths(points, tour)
        assert _swap_cost.py_func(distance_matrix(points), tour, i, j) == pytest.approx(change, abs=1e-12)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e5])
def test_annealing_comes_near_the_optimum_in_any_units(scale):
    optima = tour_lengths(POINTS, np.stack([optimal_tour(distance_matrix(points)) for points in POINTS]))
    assert (tour_lengths(POINTS, heuristic_tours(POINTS * scale, "sa")) / optima).mean() < 1.02


def test_annealing_follows_its_seed_and_the_papers_table():
    assert not np.array_equal(heuristic_tours(POINTS, "sa", 0), heuristic_tours(POINTS, "sa", 100))
    tables = {count: distance_matrix(np.random.default_rng(0).random((count, 2))) for count in (20, 50, 100)}
    assert schedule(tables[20]) == (2.5, 0.025, 50_000)
    assert schedule(tables[50]) == schedule(tables[100]) == (2.5, 0.0025, 5_000_000)


@pytest.mark.parametrize(("points", "method"), [(POINTS * np.nan, "nn"), (POINTS[0], "nn"), (POINTS, "xx")])
def test_bad_batches_are_refused(points, method):
    with pytest.raises(InputError):
        heuristic_tours(points, method)


@pytest.mark.parametrize("nodes", [20, 50, 100])
@pytest.mark.parametrize("method", PAPER)
def test_gaps_are_the_papers(public_data, method, nodes):
    # Five million steps an instance: `benchmarks.tsp_original` takes the whole files.
    most = 16 if method == "sa" and nodes > 20 else None
    assert abs(compare(public_data / "tsp_uniform", method, nodes, most)[1]) < 3
