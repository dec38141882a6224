from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.tsp_exact import published_optima
from datamodules.readers.instances import read_instances
from solvers.tsp import Instance, distance_matrix, optimal_tour
from solvers.tsp.assignment import cheapest_assignment
from solvers.tsp.bound import lower_bound
from solvers.tsp.chains import PLACE, TOUR, iterate, new_state
from solvers.tsp.local_search import cycle_length
from solvers.tsp.neighbours import neighbour_lists
from solvers.tsp.search import short_tour
from solvers.tsp.tours import exact_route, searched_route
from surefoot_base.errors import InputError


def random_costs(seed, count, directed):
    """Not a metric: with ties and negative entries."""
    costs = np.random.default_rng(seed).integers(-3, 12, (count, count)) * (1 - np.eye(count))
    return costs if directed else costs + costs.T


@given(st.integers(0, 9999), st.integers(8, 40), st.booleans())
def test_the_kernels_account_for_every_move(seed, count, directed):
    costs, best = random_costs(seed, count, directed), np.random.default_rng(seed).permutation(count)
    near, state = np.stack([neighbour_lists(costs.T), neighbour_lists(costs)]), new_state(best)
    start = cycle_length(costs, best)
    excess = iterate(costs, near, state, best, directed, 1e-9, np.full(30, 4.0), np.uint64(seed), 0.0)
    tour = state[TOUR, :count]
    assert sorted(best) == state[PLACE, tour].tolist()[:count] == list(range(count))
    assert cycle_length(costs, tour) - excess == cycle_length(costs, best) <= start


@given(st.integers(0, 999), st.integers(1, 8), st.booleans(), st.sampled_from(["closed", "open", "end"]))
def test_both_solvers_equal_enumeration_for_any_start_and_end(seed, count, directed, kind):
    start, end = seed % count, (seed + 1) % count if kind == "end" and count > 1 else None
    costs = random_costs(seed, count, directed)
    instance = Instance("t", range(count), weights=costs, start=start, end=end, open=kind == "open")
    tours = np.array([(start, *rest) for rest in permutations(set(range(count)) - {start})])
    tours = tours if end is None else tours[tours[:, -1] == end]
    least = costs[tours, np.roll(tours, -1, 1)][:, : count if instance.closed else -1].sum(1).min()
    for route, _ in (searched_route(instance), exact_route(instance)):
        assert (tours == route).all(1).any() and instance.length(route) == least


@given(st.integers(0, 999), st.integers(2, 12))
def test_reduced_costs_are_never_negative_and_rank_tours_alike(seed, count):
    costs, tour = random_costs(seed, count, True), np.random.default_rng(seed).permutation(count)
    successors, reduced = cheapest_assignment(costs)
    assert reduced.min() == 0
    assert cycle_length(reduced, tour) == cycle_length(costs, tour) - costs[np.arange(count), successors].sum()


def test_scip_finds_the_directed_optimum_from_a_poor_start(monkeypatch):
    rng = np.random.default_rng(0)
    costs = distance_matrix(rng.random((25, 2))) * rng.uniform(1, 1.3, (25, 25))
    found = cycle_length(costs, short_tour(costs))
    monkeypatch.setattr("solvers.tsp.exact.short_tour", lambda _: np.arange(25))
    assert cycle_length(costs, optimal_tour(costs)) == pytest.approx(found)


@pytest.mark.parametrize("directed", [False, True])
def test_roads_closed_by_a_huge_cost_do_not_blur_the_others(directed):
    rng = np.random.default_rng(1)
    costs = distance_matrix(rng.random((30, 2))) * (rng.uniform(1, 1.3, (30, 30)) if directed else 1)
    closed = np.triu(rng.random((30, 30)) < 0.1, 1)
    closed = closed if directed else closed | closed.T
    best = cycle_length(costs, optimal_tour(np.where(closed, 100, costs)))
    costs = np.where(closed, 1e15, costs)
    assert cycle_length(costs, short_tour(costs)) == pytest.approx(best)


def test_a_seed_repeats_and_a_time_limit_still_gives_a_tour():
    costs = distance_matrix(np.random.default_rng(0).integers(9, size=(60, 2)))
    assert np.array_equal(short_tour(costs, 3), short_tour(costs, 3))
    assert sorted(short_tour(costs, time_limit=1e-9)) == list(range(60))


@pytest.mark.parametrize("ends", [{}, {"end": 7}, {"open": True}])
def test_a_large_map_needs_no_table(monkeypatch, ends):
    """The points lie along a circle, some of them twice, so the shortest tour goes round it."""
    monkeypatch.setattr("solvers.tsp.search.MOST_KICKS", 2_000)
    monkeypatch.setattr(Instance, "distances", None)
    angles = np.random.default_rng(0).integers(3_000, size=2_100) / 3_000 * 2 * np.pi
    angles[[3, 7]] = 0, 1e-4
    instance = Instance("t", range(2_100), np.column_stack([np.cos(angles), np.sin(angles)]), start=3, **ends)
    route, _ = searched_route(instance)
    assert sorted(route) == list(range(2_100)) and route[0] == 3 and route[-1] == ends.get("end", route[-1])
    assert instance.length(route) == pytest.approx(2 * np.pi, rel=0.005)


def test_impossible_fixed_edges_are_refused():
    instance = Instance("t", range(9), weights=random_costs(0, 9, True), fixed_edges=[(0, 1), (2, 1)])
    with pytest.raises(InputError, match="fixed edges"):
        searched_route(instance)


def test_the_bound_is_left_out_when_it_has_no_time():
    costs = distance_matrix(np.random.default_rng(0).random((50, 2)))
    assert lower_bound(costs, 10.0, seconds=1e-6) == -np.inf < 5 < lower_bound(costs, 10.0, seconds=1)


def test_public_optima(public_data):
    gaps = []
    for name, optimum in published_optima(public_data / "atsp").items():
        (instance,) = read_instances(public_data / "atsp" / f"{name}.atsp")
        gaps.append(instance.length(searched_route(instance)[0]) / optimum - 1)
        if len(instance) < 40:
            assert instance.length(exact_route(instance)[0]) == optimum
    assert len(gaps) == 7 and min(gaps) >= 0 and np.mean(gaps) <= 0.003
