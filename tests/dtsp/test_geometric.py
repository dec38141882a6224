import numpy as np
import pytest
import torch
from lightning import Trainer, seed_everything

from datamodules.tsp import TourBatch, TSPDataModule
from dtsp import DecisionTransformer
from dtsp.augmentation import augmented, reflected
from dtsp.geometric import GeometricTransformer
from dtsp.metrics import lengths_of
from dtsp.replanning import Replanner
from dtsp.returns import bound_returns, relaxed
from dtsp.routing import model_candidates
from solvers.tsp import heuristic_tours
from solvers.tsp.distances import into_unit_square
from surefoot.cli.run_callbacks import SaveLast
from surefoot_base.errors import InputError

QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False, "accelerator": "cpu"}
FAST = {"network": "geometric", "returns": "bound", "augment": True, "width": 16, "heads": 2, "encoder_layers": 1}
REPLANNING = FAST | {"bound_edges": True, "replanning": 3, "detours": 0.7}


def example(nodes, bound_edges=True, replanning=0):
    torch.manual_seed(0)
    network = GeometricTransformer(16, 2, 2, 2, True, bound_edges, replanning)
    return network, torch.rand(3, nodes, 2), torch.rand(3, nodes).argsort(1), -torch.rand(3, nodes - 1)


@pytest.mark.parametrize(("bound_edges", "replanning"), [(False, 0), (True, 0), (True, 3)])
@pytest.mark.parametrize("nodes", [2, 3, 9])
def test_step_by_step_equals_the_full_pass_so_no_step_sees_the_future(nodes, bound_edges, replanning):
    network, points, tours, returns = example(nodes, bound_edges, replanning)
    outlooks = Replanner(points, relaxed(points, True), replanning).walk(tours).outlooks if replanning else None
    logits, predicted = network(points, tours[:, :-1], returns, None, outlooks)
    rollout = network.begin(points)
    torch.testing.assert_close(rollout.predicted, predicted[:, 0])
    for step in range(nodes - 1):
        rollout.observe(tours[:, step].clone())
        torch.testing.assert_close(rollout.point(returns[:, step]), logits[:, step])


def test_moving_and_scaling_change_nothing():
    network, points, tours, returns = example(9)
    moved, still = (network(each, tours[:, :-1], returns) for each in (points / 4 + 0.5, points))
    torch.testing.assert_close(moved, still, atol=1e-3, rtol=1e-3)


def test_repeated_points_give_finite_gradients():
    network, points, tours, returns = example(6)
    points[0], points[1, :4] = 0.5, 0.5
    network(points, tours[:, :-1], returns)[0].sum().backward()
    assert network.slopes.grad.isfinite().all() and network.embed_node.weight.grad.isfinite().all()
    assert bound_returns(lengths_of(points, tours), relaxed(points, False).bound).isfinite().all()


def test_returns_by_hand():
    returns = bound_returns(torch.tensor([2.0, 2.02, 11.0]), torch.tensor([2.0, 2.0, 10.0]))
    torch.testing.assert_close(returns, -torch.tensor([1.0, 2.0, 11.0]).log())


def test_views_keep_the_tours_length_and_all_occur():
    torch.manual_seed(0)
    points, tours = torch.rand(1, 4, 2).expand(2000, 4, 2), torch.arange(4).expand(2000, 4)
    views, orders = augmented(points, tours)
    torch.testing.assert_close(lengths_of(views, orders), lengths_of(points, tours), atol=1e-6, rtol=0)
    assert len(views.unique(dim=0)) == len(orders.unique(dim=0)) == 8
    assert torch.equal(reflected(points[:1], torch.tensor([0])), points[:1])


def test_replanning_refuses_what_its_integers_cannot_hold():
    for points, cause in ((torch.rand(1, 2049, 2), "at most 2048"), (torch.full((1, 5, 2), torch.nan), "finite")):
        with pytest.raises(InputError, match=cause):
            DecisionTransformer(**REPLANNING)(points)


@pytest.mark.parametrize("settings", [FAST, REPLANNING])
def test_candidates_are_tours_that_do_not_depend_on_the_batch(settings):
    torch.manual_seed(0)
    model, instances = DecisionTransformer(**settings).eval(), list(np.random.default_rng(0).random((3, 7, 2)))
    together, alone = (dict(model_candidates(model, each, 40)) for each in (instances, instances[:1]))
    assert np.array_equal(together[0], alone[0]) and (np.sort(together[2]) == np.arange(7)).all()
    assert set(together[0][:, 0]) == set(range(7)) and len(np.unique(together[0], axis=0)) > 20


def test_a_search_of_width_one_is_the_greedy_tour():
    torch.manual_seed(0)
    model, points = DecisionTransformer(**FAST).eval(), into_unit_square(np.random.default_rng(0).random((3, 9, 2)))
    searched = np.concatenate([tours for _, tours in model_candidates(model, list(points), 1)])
    assert np.array_equal(searched, model(torch.from_numpy(points).float()))


def mixture():
    counts = {"train_instances": 96, "val_instances": 24, "test_instances": 24, "val_optima": 0, "test_optima": 6}
    return TSPDataModule([6, 9], ["nn", "ils"], ["uniform", "clustered", "grid"], batch_size=16, **counts)


def test_a_mixture_serves_each_instance_once_in_batches_of_one_size():
    batches = list(mixture().train_dataloader())
    assert sorted(batch.points.shape for batch in batches) == [(16, 6, 2)] * 3 + [(16, 9, 2)] * 3
    points = torch.cat([batch.points for batch in batches if batch.points.shape[1] == 9])
    assert points.min() >= 0 and points.max() <= 1
    # The two heuristics share their instances.
    assert points.unique(dim=0, return_counts=True)[1].tolist() == [2] * 24


@pytest.mark.parametrize("settings", [FAST, REPLANNING])
def test_a_resumed_run_on_a_mixture_equals_an_unbroken_one(tmp_path, settings):
    def weights(steps, resumed=None):
        seed_everything(0, verbose=False)
        model, saver = DecisionTransformer(**settings), SaveLast(tmp_path / "last.ckpt")
        trainer = Trainer(max_steps=steps, callbacks=[saver], num_sanity_val_steps=0, **QUIET)
        trainer.fit(model, mixture(), ckpt_path=resumed)
        return model.state_dict()

    unbroken, _ = weights(10), weights(8)
    torch.testing.assert_close(weights(10, tmp_path / "last.ckpt"), unbroken, rtol=0, atol=0)


def test_it_gains_on_logged_tours_of_mixed_sizes_in_any_units(fit, figures, tmp_path):
    """Every other logged tour is in a random order."""
    rng, lines = np.random.default_rng(0), []
    for number in range(1500):
        points = 5e4 + 800 * rng.random((8 + number % 3, 2))
        tour = heuristic_tours(points[None], "fi")[0] if number % 2 else rng.permutation(len(points))
        lines.append(" ".join(map(str, [*points.ravel(), "output", *(tour + 1)])))
    (tmp_path / "logged.txt").write_text("\n".join(lines))
    data = [f"--data.file={tmp_path}/logged.txt", "--data.nodes=null", "--data.test_optima=0", "--data.batch_size=32"]
    budget = ["--trainer.max_steps=150", "--trainer.val_check_interval=150", "--model.width=32"]
    result = figures(fit("--config=configs/tsp20_fast.yaml", *data, *budget))
    assert result["instances"] == 150 and result["gap_percent"] is None and result["gain_percent"] > 12


def test_only_training_takes_detours_and_it_learns_the_way_back(monkeypatch):
    torch.manual_seed(0)
    model, points, scored = DecisionTransformer(**REPLANNING | {"detours": 1.0}), torch.rand(16, 20, 2), []
    batch = TourBatch(points, torch.from_numpy(heuristic_tours(points.numpy(), "ils")), torch.ones(16))
    monkeypatch.setattr("dtsp.designs.action_loss", lambda logits, *labels: scored.append(labels) or torch.zeros(16))
    model._losses(batch), model._losses(batch, training=True)
    (validated, _), (trained, advice) = scored
    assert torch.equal(validated, batch.tours) and not torch.equal(trained, batch.tours)
    assert not torch.equal(advice, trained[:, 1:])
