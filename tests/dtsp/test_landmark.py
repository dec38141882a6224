import itertools

import numpy as np
import pytest
import torch
from scipy.sparse.csgraph import minimum_spanning_tree

from benchmarks.record import RECORDS
from datamodules.tsp import TourBatch
from dtsp import DecisionTransformer, load_model
from dtsp.landmark import _balanced
from dtsp.routing import model_candidates
from solvers.tsp import heuristic_tours, tour_lengths
from solvers.tsp.landmarks import END, UNVISITED, path_view


@pytest.fixture(scope="module")
def model():
    own = {"nearest": 4, "landmarks": 3}
    return DecisionTransformer(network="landmark", width=16, heads=2, decoder_layers=1, network_args=own).eval()


@pytest.mark.parametrize("stops", [3, 9, 12, 60])
def test_a_view_has_the_nearest_nodes_and_gives_every_other_its_nearest_token(stops):
    points = np.random.default_rng(stops).random((5, stops, 2))
    view = path_view(points, 6, 4)
    assert view.stops.shape == (5, min(stops, 12))
    for each, chosen, tokens in zip(points, view.stops, view.tokens, strict=True):
        distances = np.linalg.norm(each[:, None] - each, axis=2)
        assert chosen[:8].tolist() == [0, 1, *(UNVISITED + distances[0, UNVISITED:].argsort()[:6])]
        assert (tokens[UNVISITED:] == UNVISITED + distances[UNVISITED:, chosen[UNVISITED:]].argmin(1)).all()


def test_a_node_left_behind_is_the_first_landmark():
    ahead = np.array([5, 0]) + np.random.default_rng(0).random((200, 2)) * [20, 2]
    points = np.concatenate([[[0, 0], [30, 0]], ahead, [[-40, 0]]])[None]
    assert path_view(points, 6, 4).stops[0, UNVISITED + 6] == 202


def test_a_view_is_the_same_on_a_map_that_is_moved_turned_mirrored_and_scaled():
    points = np.random.default_rng(0).random((5, 40, 2))
    other = 7 * points @ np.array([[0.6, 0.8], [0.8, -0.6]]) + [3, -1]
    for ours, theirs in zip(path_view(points, 6, 4), path_view(other, 6, 4), strict=True):
        assert ours == pytest.approx(theirs, abs=2e-3)


def test_an_edges_surcharge_is_what_forcing_it_adds_to_the_spanning_tree():
    distances, surcharges = path_view(np.random.default_rng(0).random((1, 8, 2)), 6, 4).pairs[0].astype(float)
    for a, b in zip(*np.triu_indices(8, 1), strict=True):
        forced = distances.copy()
        forced[a, b] = forced[b, a] = 1e-6
        added = minimum_spanning_tree(forced).sum() + distances[a, b] - minimum_spanning_tree(distances).sum()
        assert surcharges[a, b] == pytest.approx(added, abs=1e-4)


@pytest.mark.parametrize("nodes", [2, 3, 4, 30])
@pytest.mark.parametrize("places", [1, 3, 1_000])
def test_any_map_gives_tours_and_finite_losses_even_where_nodes_coincide(model, nodes, places):
    points = np.random.default_rng(0).integers(places, size=(nodes, 2)) / places
    ((_, tours),) = model_candidates(model, [points], candidates=2)
    assert (np.sort(tours) == np.arange(nodes)).all()
    batch = TourBatch(torch.from_numpy(points).float()[None], torch.from_numpy(tours[:1]), torch.ones(1))
    assert 0 <= model._losses(batch, training=True)["loss"].item() < 100


def test_a_drafts_chances_are_those_of_the_choices_that_have_no_loop():
    logits = torch.randn(1, 4, 4, generator=torch.Generator().manual_seed(0)) - 1e4 * torch.eye(4)
    chances, expected = logits[0].softmax(1).numpy(), np.zeros((4, 4))
    others = [token for token in range(4) if token != END]
    for successors in itertools.product(range(4), repeat=3):
        following = np.insert(successors, END, END)
        if (following[following[following]] == END).all():
            expected[others, successors] += chances[others, successors].prod()
    found = _balanced(logits, torch.zeros(1, 4, dtype=torch.bool), steps=0)[0].softmax(1)
    assert found[others].numpy() == pytest.approx(expected[others] / expected[0].sum(), abs=5e-3)


def test_the_stored_self_taught_model_gives_short_greedy_tours_of_new_instances():
    points = np.random.default_rng(0).random((24, 100, 2), dtype=np.float32)
    tours = load_model(RECORDS / "self100.ckpt", "cpu")(torch.from_numpy(points)).numpy()
    assert (tour_lengths(points, tours) / tour_lengths(points, heuristic_tours(points, "ils"))).mean() < 1.045
