import json

import numpy as np
import pytest
import torch
from lightning import Callback, Trainer, seed_everything
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dtsp import DecisionTransformer, SelfTaughtTours, load_model
from dtsp.self_teaching import own_tours, shorter_parts
from solvers.tsp import tour_lengths
from surefoot.cli.lightning_cli import run
from surefoot_base.errors import InputError

TINY = {"network": "landmark", "width": 16, "heads": 2, "encoder_layers": 1, "decoder_layers": 1}
ROUNDS = {"round_steps": 3, "round_instances": 10, "kept_rounds": 2, "batch_size": 4, "train_instances": 24}
SMALL = {"val_instances": 6, "val_optima": 6, "test_instances": 5, "test_optima": 5}
QUIET = {"logger": False, "enable_progress_bar": False, "enable_checkpointing": False, "enable_model_summary": False}


def nearest_first(paths):
    """A walker that always moves to the nearest stop."""
    orders = np.tile(np.arange(paths.shape[1]), (len(paths), 1))
    for points, order in zip(paths, orders, strict=True):
        for step in range(1, len(order) - 1):
            nearest = step + np.linalg.norm(points[order[step:-1]] - points[order[step - 1]], axis=1).argmin()
            order[[step, nearest]] = order[[nearest, step]]
    return orders


def test_a_rounds_labels_are_the_models_own_tours():
    """With no stretches they are the greedy tours of the model as it was when a round began."""
    greedy, trained_on = {}, []

    class Watch(Callback):
        def on_train_epoch_end(self, trainer, model):
            model.state_dict()  # This switches to the averaged weights.
            points = trainer.datamodule.splits("train")[0].head(24).points
            for instance, tour in zip(points, model(points), strict=True):
                greedy[trainer.current_epoch + 1, instance.numpy().tobytes()] = tour.tolist()

        def on_train_batch_start(self, trainer, model, batch, number):
            for instance, tour in zip(batch.points, batch.tours, strict=True):
                trained_on.append((trainer.current_epoch, instance.numpy().tobytes(), tour.tolist()))

    seed_everything(0, verbose=False)
    data = SelfTaughtTours(nodes=9, heuristic="random", stretches=[], **ROUNDS | SMALL | {"kept_rounds": 1})
    trainer = Trainer(max_epochs=4, callbacks=[Watch()], accelerator="cpu", limit_val_batches=0, **QUIET)
    trainer.fit(DecisionTransformer(**TINY, bf16=False, learning_rate=0.05), data)
    teachers = {
        each.numpy().tobytes(): tour.tolist() for each, tour, _ in zip(*data.splits("train")[0].head(24), strict=True)
    }
    assert len(trained_on) == 4 * 3 * 4
    for number, instance, tour in trained_on:
        assert tour == (greedy[number, instance] if number else teachers[instance])


def test_stretches_shorten_tours_by_the_walkers_moves_alone():
    points = np.random.default_rng(0).random((30, 17, 2))
    greedy, improved = (own_tours(nearest_first, points, each, np.random.default_rng(0)) for each in ([], [5, 40, 8]))
    assert (np.sort(improved) == np.arange(17)).all() and not improved[:, 0].any()
    saved = tour_lengths(points, greedy) - tour_lengths(points, improved)
    assert saved.min() > -1e-9 and saved.mean() > 0.05

    def unmoved(paths):
        return np.tile(np.arange(paths.shape[1]), (len(paths), 1))

    # A walker that changes nothing gains nothing, so there is no search beside it.
    same = own_tours(unmoved, points, [5, 40, 8], np.random.default_rng(0))
    assert tour_lengths(points, same) == pytest.approx(tour_lengths(points, unmoved(points)))


def test_the_better_part_of_a_worse_stretch_is_kept():
    line = np.array([[[x, 0.0] for x in (0, 2, 1, 3, 10, 20, 30)]])
    assert shorter_parts(line, np.array([[0, 2, 1, 3, 5, 4, 6]])).tolist() == [[0, 2, 1, 3, 4, 5, 6]]


def test_a_stopped_run_resumes_to_the_same_figures(tmp_path):
    def fit(name, steps, *options):
        run(["fit", *options, f"--trainer.max_steps={steps}", f"--trainer.default_root_dir={tmp_path / name}"])
        result = json.loads((tmp_path / name / "version_0" / "result.json").read_text())
        weights = torch.load(tmp_path / name / "version_0" / "checkpoints" / "last.ckpt")["state_dict"]
        return result, weights

    options = ["--config=configs/tsp_self_taught.yaml", "--data.nodes=[7,9]", "--trainer.accelerator=cpu"]
    options += [f"--model.{name}={value}" for name, value in TINY.items()]
    options += [f"--data.{name}={value}" for name, value in (ROUNDS | SMALL).items()]
    unbroken, weights = fit("unbroken", 12, *options)
    fit("stopped", 6, *options)  # At the end of a round.
    last = f"--ckpt_path={tmp_path}/stopped/version_0/checkpoints/last.ckpt"
    fit("stopped", 8, last)  # Within one.
    resumed, resumed_weights = fit("stopped", 12, last)
    torch.testing.assert_close(resumed_weights, weights, rtol=0, atol=0)
    for name in ("gap_percent", "length", "kept_step"):
        assert resumed[name] == unbroken[name]
    gaps = EventAccumulator(str(tmp_path / "unbroken" / "version_0")).Reload().Scalars("val/gap_percent")
    assert [gap.step for gap in gaps] == [2, 5, 8, 11]
    lengths = [each["val/length"] for each in unbroken["history"]]
    assert unbroken["kept_step"] == 3 * (1 + np.argmin(lengths))
    (tour,) = load_model(tmp_path / "unbroken" / "version_0" / "model.ckpt", "cpu")(torch.rand(1, 60, 2))
    assert sorted(tour.tolist()) == list(range(60))


def test_a_network_that_cannot_walk_stretches_is_refused():
    with pytest.raises(InputError, match=r"model\.network must be landmark"):
        Trainer(**QUIET).fit(DecisionTransformer(network="local"), SelfTaughtTours(**ROUNDS | SMALL))


@pytest.mark.parametrize(
    "setting",
    [{"round_steps": 0}, {"teacher_rounds": -1}, {"round_instances": 0}, {"kept_rounds": 0}, {"stretches": [2]}],
)
def test_senseless_settings_are_refused(setting):
    with pytest.raises(InputError, match=f"data.{next(iter(setting))} must be"):
        SelfTaughtTours(**setting)
