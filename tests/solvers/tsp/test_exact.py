from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.tsp_exact import published_optima
from benchmarks.tsp_original import solved_instances
from datamodules.readers.instances import read_instances
from solvers.tsp import distance_matrix, exact, optimal_tour, tour_lengths
from solvers.tsp.bound import useful_edges
from solvers.tsp.subtours import thin_cuts
from surefoot_base.errors import InputError


def all_tours(table):
    tours = np.array([(0, *rest) for rest in permutations(range(1, len(table)))])
    return tours, table[tours, np.roll(tours, 1, axis=1)].sum(1)


def random_table(seed, count, scale=1.0):
    """Not a metric: with ties and negative entries."""
    upper = np.triu(np.random.default_rng(seed).integers(-3, 12, (count, count)), 1)
    return (upper + upper.T) * scale


def holds(tours, a, b):
    places = np.argsort(tours, axis=-1)
    return np.isin(abs(places[..., a] - places[..., b]), (1, tours.shape[-1] - 1))


@given(st.integers(0, 999), st.integers(1, 8), st.sampled_from([0, 1e-9, 1, 1e9]))
def test_it_equals_enumeration(seed, count, scale):
    table = random_table(seed, count, scale)
    tour = optimal_tour(table)
    assert tour[0] == 0 and sorted(tour) == list(range(count))
    assert table[tour, np.roll(tour, 1)].sum() == pytest.approx(all_tours(table)[1].min(), abs=1e-6 * scale)


def test_scip_finds_the_optimum_from_a_poor_start(monkeypatch):
    instances = np.random.default_rng(0).random((6, 30, 2)) + 3 * (np.arange(30) % 3)[:, None]
    good = [tour_lengths(points, optimal_tour(distance_matrix(points))) for points in instances]
    monkeypatch.setattr(exact, "improve", lambda *_, **__: [np.arange(30)])
    assert [tour_lengths(points, optimal_tour(distance_matrix(points))) for points in instances] == pytest.approx(good)


@given(st.integers(0, 999), st.integers(0, 5))
def test_the_bound_keeps_every_edge_of_every_short_tour(seed, slack):
    table = random_table(seed, 7)
    tours, lengths = all_tours(table)
    short = tours[lengths <= lengths.min() + slack]
    assert useful_edges(table, lengths.min() + slack)[short, np.roll(short, 1, axis=1)].all()


def test_the_bound_rules_out_most_edges():
    points = np.random.default_rng(0).random((40, 2))
    table = distance_matrix(points)
    assert useful_edges(table, float(tour_lengths(points, optimal_tour(table)))).mean() < 0.2


def test_a_thin_cut_is_found_in_a_connected_graph():
    used = np.kron(np.eye(2), 1 - np.eye(3))
    used[0, 1] = used[3, 4] = used[0, 3] = used[1, 4] = 0.5
    used = np.triu(used) + np.triu(used).T
    assert {tuple(cut ^ cut[0]) for cut in thin_cuts(used)} == {(False,) * 3 + (True,) * 3}


@given(st.integers(0, 999))
def test_fixed_edges_are_honoured(seed):
    table = random_table(seed, 7)
    tours, lengths = all_tours(table)
    tour = optimal_tour(table, [(0, 3), (5, 2)])
    assert holds(tour, 0, 3) and holds(tour, 5, 2)
    assert table[tour, np.roll(tour, 1)].sum() == lengths[holds(tours, 0, 3) & holds(tours, 5, 2)].min()


@pytest.mark.parametrize("edges", [[(0, 1), (1, 2), (2, 0)], [(0, 1), (0, 2), (0, 3)]])
def test_impossible_fixed_edges_are_refused(edges):
    with pytest.raises(InputError, match="fixed edges"):
        optimal_tour(random_table(0, 7), edges)


def test_tsplib_optima(public_data):
    solved = 0
    for name, optimum in published_optima(public_data / "tsplib").items():
        (instance,) = read_instances(public_data / "tsplib" / f"{name}.tsp")
        # pr76 takes three times as long as all the others together, and is left to `benchmarks.tsp_exact`.
        if len(instance) <= 105 and name != "pr76":
            assert instance.length(optimal_tour(instance.distances())) == optimum, name
            solved += 1
    assert solved == 15


def test_concordes_optima(public_data):
    points, optima = solved_instances(public_data / "tsp_uniform" / "tsp50.txt", 30)
    tours = np.stack([optimal_tour(distance_matrix(each)) for each in points])
    assert tour_lengths(points, tours) == pytest.approx(optima, abs=1e-6)
