from itertools import combinations, product

import numpy as np
import pytest

from datamodules.costs import KnapsackValues, KnapsackValuesAndWeights, ShortestPath
from solvers import InputError


def means_of(data, features, count):
    return ((features @ data.law.links(count).T / 5**0.5 + 3) ** data.law.degree + 1) / 3.5**data.law.degree


@pytest.mark.parametrize("degree", [4, 6])
def test_arc_costs_are_the_polynomial_times_uniform_noise(degree):
    data = ShortestPath(degree=degree)
    features, _, costs = data.instances("train")
    noise = costs / means_of(data, features, 40)
    np.testing.assert_allclose(np.quantile(noise, [0, 0.25, 0.5, 1]), [0.5, 0.75, 1, 1.5], atol=0.01)
    np.testing.assert_allclose([features.mean(), features.std(), data.law.links(40).mean()], [0, 1, 0.5], atol=0.08)


def test_the_optimum_is_the_cheapest_path_across_the_grid():
    data = ShortestPath(grid=(3, 4), test=20)
    test, arcs, totals = data.split("test"), data.schema.problem.variables, []
    for southward in combinations(range(5), 2):
        nodes = np.cumsum([1] + [4 if move in southward else 1 for move in range(5)])
        totals.append(sum(test.unknown[:, arcs.index(f"arc_{nodes[k]}_{nodes[k + 1]}")] for k in range(5)))
    np.testing.assert_allclose(test.objective, np.min(totals, 0))


def test_values_are_five_times_the_polynomial_rounded_up():
    data = KnapsackValues(noise=0)
    features, _, values = data.instances("test")
    np.testing.assert_array_equal(values, np.ceil(5 * means_of(data, features, 32)))
    assert 3 <= data.weights.min() < 3.5 and 7.5 < data.weights.max() < 8


@pytest.mark.parametrize("kind", [KnapsackValues, KnapsackValuesAndWeights])
def test_the_optimum_is_the_most_valuable_load(kind):
    data, loads = kind(items=8, test=20), np.array(list(product([0, 1], repeat=8)))
    for unknown, objective in zip(data.split("test").unknown.numpy(), data.split("test").objective, strict=True):
        weights = data.weights if kind is KnapsackValues else unknown[8:].reshape(2, 8)
        assert -objective == (loads @ unknown[:8])[(loads @ weights.T <= 20 + 1e-9).all(1)].max()


@pytest.mark.parametrize("settings", [{"grid": (1, 5)}, {"degree": 0}, {"noise": 1.5}, {"train": 0}])
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=f"{next(iter(settings))} must be"):
        ShortestPath(**settings)
