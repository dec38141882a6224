"""The shipped weights must earn their place: the bound that they are given is no substitute for them."""

import numpy as np
import pytest
import torch

from dtsp import DecisionTransformer, load_model
from dtsp.metrics import lengths_of
from solvers.tsp import heuristic_tours


@pytest.fixture(scope="module")
def gap_percent():
    """Of a model's greedy tours, with no search and no polish, to those of iterated local search."""
    points = torch.from_numpy(np.random.default_rng(7).random((24, 30, 2), dtype=np.float32))
    best = lengths_of(points, torch.from_numpy(heuristic_tours(points.numpy(), "ils")))
    return lambda model: 100 * (lengths_of(points, model.cpu()(points)) / best - 1).mean()


def test_the_shipped_weights_give_short_greedy_tours(gap_percent):
    assert gap_percent(load_model()) < 1.5


@pytest.mark.parametrize("seed", range(3))
def test_random_weights_do_not(gap_percent, seed):
    torch.manual_seed(seed)
    settings = {name: value for name, value in load_model().hparams.items() if not name.startswith("_")}
    assert gap_percent(DecisionTransformer(**settings).eval()) > 5
