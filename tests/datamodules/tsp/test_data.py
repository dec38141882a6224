import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from datamodules.tsp import TSPDataModule, optima, sources
from datamodules.tsp.shards import open_shard
from solvers.tsp import heuristic_tours, tour_lengths
from surefoot_base.errors import InputError

FIXTURES = Path(__file__).parents[2] / "fixtures" / "v1"


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "SHARD_ROWS", 150)
    sizes = {"train_instances": 320, "val_instances": 9, "test_instances": 7, "val_optima": 4, "test_optima": 7}
    return lambda **options: TSPDataModule(**{"nodes": 6, "cache": str(tmp_path), "threads": 1} | sizes | options)


def everything(data, name="train"):
    return data.splits(name)[0].head(10**6)


def write_tours(path, points, tours):
    lines = [[*each.ravel(), "output", *(tour + 1), tour[0] + 1] for each, tour in zip(points, tours, strict=True)]
    path.write_text("".join(" ".join(map(str, line)) + "\n" for line in lines))
    return str(path)


def test_an_epoch_serves_each_instance_once_with_its_own_tour(data):
    points, tours, _ = map(torch.cat, zip(*data(heuristic="ni", batch_size=50).train_dataloader(), strict=True))
    assert len(points) == len(points.unique(dim=0)) == 320
    assert np.array_equal(tours, heuristic_tours(points.numpy(), "ni"))


def test_instances_follow_the_seed_and_split_but_not_the_heuristic(data):
    first = everything(data()).points
    assert torch.equal(first, everything(data(heuristic="nn")).points)
    assert torch.equal(first[:200], everything(data(train_instances=200)).points)
    others = [everything(data(seed=1)), everything(data(), "val"), everything(data(), "test")]
    assert len(torch.cat([first, *(other.points for other in others)]).unique(dim=0)) == 320 + 320 + 9 + 7


def test_random_orders_are_tours_that_know_nothing_of_the_points(data):
    points, tours, _ = everything(data(heuristic="random"))
    assert (tours.sort(1).values == torch.arange(6)).all() and not tours[:, 0].any()
    assert len(tours.unique(dim=0)) > 100  # Of the 120 that there are.
    assert tour_lengths(points.numpy(), tours.numpy()).mean() == pytest.approx(6 * 0.5214, rel=0.03)


def test_only_the_requested_optima_are_solved(data):
    points, tours, known = everything(data(heuristic="nn"), "val")
    assert known.isnan().tolist() == [False] * 4 + [True] * 5
    excess = tour_lengths(points.numpy(), tours.numpy())[:4] - known[:4].numpy()
    assert excess.min() > -1e-12 and excess.max() > 0


def test_a_second_run_maps_the_cache_and_solves_nothing(data, monkeypatch):
    first = everything(data(), "test")
    monkeypatch.delattr(sources, "heuristic_tours")
    monkeypatch.delattr(optima, "optimal_tour")
    again = data()
    assert all(map(torch.equal, first, everything(again, "test")))
    assert isinstance(again.splits("test")[0].shards[0].base, np.memmap)


def test_labelling_continues_after_an_interruption(data, tmp_path, monkeypatch):
    unbroken = everything(data(heuristic="sa", train_instances=220, cache=str(tmp_path / "other")))
    labelled = []

    def interrupted_once(points, *options):
        labelled.append(len(points))
        if len(labelled) == 2:
            raise KeyboardInterrupt
        return heuristic_tours(points, *options)

    monkeypatch.setattr(sources, "heuristic_tours", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        data(heuristic="sa", train_instances=220).splits("train")[0]
    assert torch.equal(everything(data(heuristic="sa", train_instances=220)).tours, unbroken.tours)
    assert sum(labelled[2:]) == 220 - labelled[0]


@pytest.mark.parametrize("damage", [lambda content: content[:200], lambda content: content[:-1] + b"\x07"])
def test_a_damaged_shard_is_rebuilt(data, tmp_path, damage):
    data().splits("train")[0]
    (path,) = tmp_path.glob("tsp-v1-*/00001-*.npy")
    content = path.read_bytes()
    path.write_bytes(damage(content))
    with pytest.warns(UserWarning, match="damaged"):
        data().splits("train")[0]
    assert path.read_bytes() == content


def test_a_shard_of_format_1_still_opens(tmp_path):
    folder = shutil.copytree(FIXTURES / "tsp-v1-6-fi-seed0-train", tmp_path / "shards")
    records = open_shard(folder, 0, 8, make=pytest.fail)
    assert np.array_equal(records["tour"], heuristic_tours(records["points"], "fi"))
    assert np.array_equal(records["points"], everything(TSPDataModule(6, train_instances=8)).points)


def test_a_users_tours_are_split_scaled_and_started_at_node_zero(data, tmp_path):
    rng = np.random.default_rng(0)
    points, tours = 500 + 80 * rng.random((200, 6, 2)), rng.random((200, 6)).argsort(1)
    module = data(file=write_tours(tmp_path / "own.txt", points, tours), val_instances=1000)
    parts = [everything(module, name) for name in ("train", "val", "test")]
    assert [len(part.points) for part in parts] == [173, 20, 7]
    got_points, got_tours, _ = (torch.cat(part).numpy() for part in zip(*parts, strict=True))
    assert got_points.min() == 0 and got_points.max() == 1 and not got_tours[:, 0].any()
    scaled = tour_lengths(points, tours) / np.ptp(points, axis=1).max(1)
    assert np.sort(tour_lengths(got_points, got_tours)) == pytest.approx(np.sort(scaled), rel=1e-5)


def test_a_test_file_said_to_be_optimal_gives_optima_and_gets_the_heuristics_tours(data, tmp_path):
    points, tours = np.random.default_rng(0).random((5, 12, 2)), np.tile(np.arange(12), (5, 1))
    known = write_tours(tmp_path / "known.txt", points, tours)
    batch = everything(data(nodes=12, test_file=known, optimal_test_tours=True), "test")
    assert batch.optima.numpy() == pytest.approx(tour_lengths(points, tours))
    assert np.array_equal(batch.tours, heuristic_tours(batch.points.numpy(), "fi"))


@pytest.mark.parametrize("option", ["file", "test_file"])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 0 1 1 output 1 2 1", "line 2: 2 nodes, but data.nodes is 3"),
        ("0 0 1 1 2 0", "line 2: there is no tour"),
        ("0 0 1 1 2 0 output 1 3 3 1", "line 2: the tour visits node 3 twice"),
    ],
)
def test_a_faulty_file_stops_the_run_before_training(data, tmp_path, option, line, message):
    (tmp_path / "own.txt").write_text(f"0 0 1 1 2 0 output 1 2 3 1\n{line}\n")
    with pytest.raises(InputError, match=message):
        data(nodes=3, **{option: str(tmp_path / "own.txt")}).setup("fit")


@pytest.mark.parametrize("setting", [{"nodes": 1}, {"heuristic": "lkh"}, {"val_instances": 0}, {"test_optima": -1}])
def test_senseless_settings_are_refused(setting):
    with pytest.raises(InputError, match=f"data.{next(iter(setting))} must be"):
        TSPDataModule(**setting)
