import numpy as np
import pytest
import torch

from datamodules.mdkp import KnapsackCapacities, KnapsackWeights
from solvers import InputError, Status
from solvers.problems import LinearProblem

SMALL = {"items": 10, "train": 50}


@pytest.mark.parametrize(("kind", "items"), [(KnapsackWeights, 32), (KnapsackCapacities, 16)])
def test_as_many_items_fit_as_in_the_experiments(kind, items):
    assert kind(train=200).split("train").solution.sum(1).mean() == pytest.approx(items, abs=2.5)


@pytest.mark.parametrize("kind", [KnapsackWeights, KnapsackCapacities])
def test_the_texts_instances_are_never_trivial(kind):
    data = kind(generator="text", train=200)
    batch = data.split("train")
    _, weights, capacities = data.schema.problem.matrices(batch.known, batch.unknown)
    assert (weights <= capacities[..., None]).all() and batch.features.min() < -2
    assert batch.solution.sum(1).min() >= 1 and batch.solution.sum(1).max() < 50


@pytest.mark.parametrize(("broken", "low", "high"), [(False, 0.3, 1), (True, 0, 0.05)])
def test_the_link_between_features_and_capacities(broken, low, high):
    features, _, capacities = KnapsackCapacities(break_link=broken).instances("train")
    residuals = np.linalg.lstsq(np.c_[features, np.ones(900)], capacities)[1]
    assert low < 1 - residuals.sum() / capacities.var(0).sum() / 900 < high


def test_the_calibration_split_leaves_the_others_as_they_are():
    first, second = (KnapsackWeights(calibration=count).instances("test") for count in (10, 1000))
    assert np.array_equal(first.unknown, second.unknown)


def test_optima_are_cached_under_all_that_affects_them(tmp_path, monkeypatch):
    first = KnapsackWeights(cache=tmp_path, **SMALL).split("train")
    monkeypatch.setattr(LinearProblem, "solve", lambda *_: pytest.fail("solved again"))
    assert torch.equal(KnapsackWeights(cache=tmp_path, batch_size=5, **SMALL).split("train").solution, first.solution)
    for change in ({"seed": 12}, {"noise": 0.1}, {"generator": "text"}, {"degree": 2}):
        with pytest.raises(pytest.fail.Exception):
            KnapsackWeights(cache=tmp_path, **SMALL | change).split("train")


def test_a_damaged_cache_entry_is_rebuilt(tmp_path):
    first = KnapsackWeights(cache=tmp_path, **SMALL).split("train")
    (entry,) = tmp_path.glob("*.npz")
    entry.write_bytes(entry.read_bytes()[:200])
    with pytest.warns(UserWarning, match="damaged"):
        assert torch.equal(KnapsackWeights(cache=tmp_path, **SMALL).split("train").solution, first.solution)


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (Status.FEASIBLE, lambda: pytest.warns(UserWarning, match="understated")),
        (Status.NOT_FOUND, lambda: pytest.raises(InputError, match=r"Raise --solver\.time_limit")),
    ],
)
def test_optima_that_a_time_limit_cut_short_are_reported_from_the_cache_too(status, expected, tmp_path, monkeypatch):
    def cut_short(*given, solve=LinearProblem.solve):
        solutions = solve(*given)
        solutions.status[0] = status
        return solutions

    for solve in (cut_short, lambda *_: pytest.fail("solved again")):
        monkeypatch.setattr(LinearProblem, "solve", solve)
        with expected():
            KnapsackWeights(cache=tmp_path, **SMALL).split("train")
