import itertools

import numpy as np
import pytest
import torch
from lightning import Trainer, seed_everything

from datamodules.tsp import TourBatch, TSPDataModule
from dtsp import DecisionTransformer
from dtsp.decoding import decode
from dtsp.designs import Local
from dtsp.losses import successor_losses
from dtsp.metrics import lengths_of
from dtsp.optimizer import AveragedMuon
from dtsp.returns import returns_to_go
from dtsp.views import CANDIDATES, CURRENT, FIRST, view_of
from solvers.tsp import heuristic_tours
from solvers.tsp.stretches import stretch_gaps
from surefoot.cli.run_callbacks import SaveLast
from surefoot_base.errors import InputError

QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False, "accelerator": "cpu"}
SHAPE = {"width": 16, "heads": 2, "encoder_layers": 1, "decoder_layers": 1, "returns": "bound"}
LOCAL = SHAPE | {"network": "local", "augment": True, "network_args": {"candidates": 4, "groups": 2}}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def view_at(points, step, candidates=4, groups=3):
    """Of tours that take the nodes in order."""
    current = torch.full((len(points),), step)
    unvisited = torch.arange(points.shape[1]) > current[:, None]
    return view_of(points, current, 0 * current, unvisited, candidates, groups)


@pytest.mark.parametrize("step", [0, 5, 14, 18])
def test_a_view_holds_the_nearest_nodes_and_groups_all_others(step):
    points = torch.rand(1, 20, 2)
    view, left = view_at(points, step), list(range(step + 1, 20))
    left.sort(key=lambda node: (points[0, node] - points[0, step]).norm())
    assert view.nodes[0, : 2 + len(left[:4])].tolist() == [step, 0, *left[:4]]
    assert view.tokens[0, left[:4]].tolist() == list(range(CANDIDATES, CANDIDATES + len(left[:4])))
    assert (view.tokens[0, : step + 1] == FIRST).all()
    sizes = view.tokens[0, left].bincount(minlength=9)
    assert view.present[0].tolist() == [True, True, *(sizes[2:] > 0).tolist()]
    assert sizes[6:].sum() == len(left[4:]) and sizes[6:].max() - sizes[6:].min() <= 1


def test_a_view_ignores_moving_turning_mirroring_and_scaling():
    points, mirrored_turn = torch.rand(8, 20, 2), torch.tensor([[0.6, 0.8], [0.8, -0.6]])
    still, changed = view_at(points, 5), view_at(3 * points @ mirrored_turn + 1, 5)
    torch.testing.assert_close(changed, still, atol=1e-3, rtol=1e-3)


def test_training_and_decoding_see_the_same_step():
    design = Local(**SHAPE, candidates=4, groups=2, scored_steps=7)
    network, points, tours, seen = design.build(), torch.rand(1, 9, 2), torch.randperm(9)[None], []
    batch = TourBatch(points, tours, torch.ones(1))
    score = design.score(lambda *inputs, returns: seen.append(network(*inputs, returns)) or seen[0], batch, False)
    rollout = network.begin(points)
    for step in range(7):
        rollout.offset = 0.0
        torch.testing.assert_close(rollout.observe(tours[:, step]), score.predicted[:, step])
        logits = rollout.point(score.returns[:, step])[0, tours[0, step + 1 :]]
        expected = seen[0][0][step, CURRENT, CANDIDATES:][: min(4, 8 - step)]
        # At the first step the tour's two ends coincide, and rounding decides whether the view is mirrored.
        if step:
            torch.testing.assert_close(logits[logits.isfinite()].sort()[0], expected.sort()[0], atol=1e-4, rtol=1e-4)


def test_the_offset_reaches_every_step():
    network, asked = Local(**SHAPE).build(), []
    point = network.point
    network.point = lambda view, tokens, returns: (
        asked.append((returns - network.predict_return(tokens)).item()) or point(view, tokens, returns)
    )
    decode(network, torch.rand(1, 6, 2), offset=1.5)
    assert asked == pytest.approx([1.5] * 5, abs=1e-5)


def test_successor_losses_by_hand():
    """Four nodes on a line, visited in order. Two are candidates, and the last is a group."""
    view = view_at(torch.tensor([[[0.0, 0], [1, 0], [2, 0], [3, 0]]]), 0, candidates=2, groups=1)
    chances = torch.full((1, 5, 5), 0.2)
    chances[0, CURRENT] = torch.tensor([0.1, 0.1, 0.5, 0.2, 0.1])
    chances[0, 2] = torch.tensor([0.1, 0.1, 0.1, 0.4, 0.3])
    chances[0, 3] = torch.tensor([0.05, 0.05, 0.05, 0.05, 0.8])
    move, onward = successor_losses(chances.log(), view, (view.nodes + 1) % 4, candidates=2)
    assert (move.item(), onward.item()) == pytest.approx((-np.log(0.5), -np.log(0.4 * 0.8) / 2))


def test_absent_candidates_count_for_nothing():
    view = view_at(torch.rand(1, 3, 2), 1)
    logits = torch.zeros(1, 9, 9)
    logits[0, CANDIDATES, FIRST] = np.log(8)
    assert successor_losses(logits, view, (view.nodes + 1) % 3, candidates=4)[1].item() == pytest.approx(np.log(2))
    network = Local(**SHAPE).build()
    garbled = view._replace(features=view.features + 9 * ~view.present[..., None])
    clean, other = (network(each, torch.zeros(1))[0][:, CURRENT].softmax(1) for each in (view, garbled))
    torch.testing.assert_close(clean, other)


def test_the_successors_are_part_of_the_loss():
    batch, network = TourBatch(torch.rand(2, 9, 2), torch.arange(9).expand(2, 9), torch.ones(2)), Local(**SHAPE).build()
    none, one, two = (Local(**SHAPE, successor_weight=w).score(network, batch, False).actions for w in (0, 1, 2))
    assert (one > none + 0.1).all() and torch.allclose(two - one, one - none, atol=1e-5)


def test_training_draws_every_step_that_has_a_choice():
    batch = TourBatch(torch.rand(60, 12, 2), torch.arange(12).expand(60, 12), torch.ones(60))
    assert Local(**SHAPE)._steps(batch, training=True).unique().tolist() == list(range(10))


def test_returns_to_go_by_hand():
    """The tour crosses a rectangle of 3 by 4: its moves are 5, 4, 5 and 4 long."""
    stops, steps = torch.tensor([[[0.0, 0], [3, 4], [3, 0], [0, 4]]]), torch.tensor([[0, 1, 2]])
    assert returns_to_go(stops, steps, 50, to_bound=False).tolist() == [[-18, -13, -9]]
    assert returns_to_go(stops, steps, 2, to_bound=False).tolist() == [[-9, -9, -9]]
    gaps = (-returns_to_go(stops, steps, 50, to_bound=True)).expm1()
    assert gaps[0].tolist() == pytest.approx([100 * (18 / 14 - 1), 100 * (13 / 11 - 1), 0], abs=0.5)


def test_a_stretchs_bound_is_close_below_the_shortest_path():
    stops = np.random.default_rng(0).random((40, 7, 2))
    orders = [[0, *middle, 6] for middle in itertools.permutations(range(1, 6))]
    lengths = np.linalg.norm(np.diff(stops[:, orders], axis=2), axis=3).sum(2)
    tightness = lengths[:, 0] / (1 + stretch_gaps(stops, np.full(40, 6)) / 100) / lengths.min(1)
    assert tightness.max() <= 1 + 1e-9 and tightness.mean() > 0.99


@pytest.mark.parametrize("nodes", [2, 3, 12])
def test_tiny_maps_and_repeated_points_train_and_decode(nodes):
    model, points = DecisionTransformer(**LOCAL), torch.rand(3, nodes, 2)
    points[0], points[1, :8] = 0.5, 0.5
    model._losses(TourBatch(points, torch.arange(nodes).expand(3, -1), torch.ones(3)), True)["loss"].sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())
    assert (model(points).sort(1).values == torch.arange(nodes)).all()


def test_muon_steps_evenly_in_all_directions_and_keeps_an_average():
    weights = torch.nn.Parameter(torch.zeros(4, 4))
    optimizer = AveragedMuon([weights], lr=1.0, weight_decay=0.0, warmup_steps=0)
    weights.grad = torch.diag(torch.tensor([1.0, -3, 10, 30]))
    optimizer.step()
    first = weights.detach().clone()
    assert (-first.diag() * weights.grad.diag().sign() / 0.4).tolist() == pytest.approx([1] * 4, abs=0.35)
    optimizer.step()
    optimizer.eval()
    torch.testing.assert_close(weights.data, first * (1 + 12 / 13))
    optimizer.train()
    torch.testing.assert_close(weights.data, 2 * first)


def train(settings, steps, nodes=9, resumed=None, callbacks=()):
    seed_everything(0, verbose=False)
    counts = {"train_instances": 160, "val_instances": 8, "val_optima": 0, "batch_size": 16}
    model = DecisionTransformer(**LOCAL | settings)
    options = {"callbacks": list(callbacks), "enable_checkpointing": bool(callbacks), "num_sanity_val_steps": 0}
    trainer = Trainer(max_steps=steps, **options, **QUIET)
    trainer.fit(model, TSPDataModule(nodes, "fi", **counts), ckpt_path=resumed)
    return model, trainer


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    model, trainer = train({"learning_rate": 0.02}, 100)
    trainer.save_checkpoint(path := tmp_path_factory.mktemp("local") / "model.ckpt", weights_only=True)
    return model, str(path)


def test_it_learns_to_beat_nearest_neighbour_on_more_nodes_than_it_saw(learned):
    points = torch.rand(100, 11, 2)
    nearest_neighbour = torch.from_numpy(heuristic_tours(points.numpy(), "nn"))
    assert (lengths_of(points, learned[0](points)) / lengths_of(points, nearest_neighbour)).mean() < 0.97


def test_training_starts_from_a_smaller_model_and_resumes_without_it(learned, tmp_path):
    model, path = learned
    barely, _ = train({"start_from": path, "learning_rate": 1e-9}, 1, nodes=12)
    torch.testing.assert_close(barely.network.state_dict(), model.network.state_dict())
    saver = SaveLast(tmp_path / "last.ckpt")
    unbroken, _ = train({"start_from": path}, 12)
    train({"start_from": path}, 7, callbacks=[saver])
    resumed, _ = train({"start_from": "gone.ckpt"}, 12, resumed=tmp_path / "last.ckpt", callbacks=[saver])
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("other", [{"width": 32}, {"decoder_layers": 2}, {"network": "published", "network_args": {}}])
def test_a_start_of_another_shape_is_refused(learned, other):
    with pytest.raises(InputError, match=r"model\.start_from must be"):
        train({"start_from": learned[1]} | other, 1)


def test_the_return_reaches_the_pointer_but_not_its_own_prediction():
    network, view = Local(**SHAPE).build(), view_at(torch.rand(1, 9, 2), 2)
    (logits, predicted), (other_logits, other) = (network(view, torch.tensor([wish])) for wish in (-2.0, 0.0))
    assert torch.equal(predicted, other) and not torch.allclose(logits, other_logits)
