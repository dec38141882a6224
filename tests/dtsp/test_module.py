import json
from pathlib import Path

import numpy as np
import pytest
import torch
from lightning import Trainer, seed_everything
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import TensorBoardLogger
from omegaconf import OmegaConf
from schedulefree import AdamWScheduleFree
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from datamodules.tsp import TSPDataModule
from dtsp import DecisionTransformer, load_model
from solvers.tsp import tour_lengths
from surefoot.cli.run_callbacks import SaveLast
from surefoot_base.errors import InputError

FIXTURES = Path(__file__).parents[1] / "fixtures" / "v1"
TINY = {"nodes": 8, "width": 16, "heads": 2, "encoder_layers": 1, "decoder_layers": 1}
QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False, "accelerator": "cpu"}


def tiny_data(**options):
    sizes = {"train_instances": 80, "val_instances": 20, "test_instances": 21, "val_optima": 10, "test_optima": 15}
    return TSPDataModule(8, "nn", **sizes | {"batch_size": 16, "eval_batch_size": 8} | options)


def train(settings=None, data=None, ckpt_path=None, **options):
    seed_everything(0, verbose=False)
    model = DecisionTransformer(**TINY | (settings or {}))
    trainer = Trainer(**QUIET | {"max_epochs": 2, "enable_checkpointing": "callbacks" in options} | options)
    trainer.fit(model, datamodule=data or tiny_data(), ckpt_path=ckpt_path)
    return model, trainer


def assert_same(weights, others):
    torch.testing.assert_close(dict(weights), dict(others), rtol=0, atol=0)


@pytest.fixture(scope="module")
def learned():
    settings = {"width": 32, "learning_rate": 0.01, "standardise_returns": True}
    return train(settings, tiny_data(train_instances=3200), max_epochs=1)


@pytest.mark.parametrize("validation", [0, 1.0])
def test_checkpoints_hold_the_average_that_the_library_gives(tmp_path, validation):
    saver = ModelCheckpoint(tmp_path, "{step}", every_n_train_steps=3, save_top_k=-1)
    train(callbacks=[saver], max_epochs=1, limit_val_batches=validation)
    seed_everything(0, verbose=False)
    twin = DecisionTransformer(**TINY)
    optimizer = AdamWScheduleFree(twin.parameters(), lr=0.0025)
    optimizer.train()
    for batch in list(tiny_data().train_dataloader())[:3]:
        optimizer.zero_grad()
        twin._losses(batch)["loss"].mean().backward()
        optimizer.step()
    saved = load_model(tmp_path / "step=3.ckpt").cpu().network.state_dict()
    assert not torch.allclose(saved["embed_point.weight"], twin.network.embed_point.weight, atol=1e-5)
    optimizer.eval()
    assert_same(saved, twin.network.state_dict())


@pytest.mark.parametrize("step", [3, 5])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, step):
    unbroken, _ = train(limit_val_batches=0)
    train(max_steps=step, callbacks=[SaveLast(tmp_path / "last.ckpt")])
    resumed, trainer = train(ckpt_path=tmp_path / "last.ckpt", callbacks=[SaveLast(tmp_path / "last.ckpt")])
    assert trainer.global_step == 10
    assert_same(resumed.state_dict(), unbroken.state_dict())


def test_weights_loaded_after_fit_are_the_ones_saved(tmp_path):
    model, trainer = train()
    kept = DecisionTransformer(**TINY).state_dict()
    model.load_state_dict(kept)
    trainer.save_checkpoint(tmp_path / "model.ckpt", weights_only=True)
    assert_same(load_model(tmp_path / "model.ckpt").cpu().state_dict(), kept)


def test_settings_from_numpy_and_omegaconf_load_weights_only(tmp_path):
    _, trainer = train({"alpha": np.float64(0.7), "offsets": OmegaConf.create([0, 1.5])}, max_steps=1)
    trainer.save_checkpoint(tmp_path / "model.ckpt")
    settings = load_model(tmp_path / "model.ckpt").hparams
    assert (settings["alpha"], settings["offsets"]) == (0.7, [0, 1.5])


def test_it_learns_and_its_figures_are_those_of_its_tours(learned):
    model, trainer = learned
    trainer.test(model, trainer.datamodule, verbose=False)
    figures, batch = json.loads(json.dumps(model.figures())), trainer.datamodule.splits("test")[0].head(21)

    def measured(tours):
        lengths = tour_lengths(batch.points.numpy(), tours.numpy())
        gaps = 100 * (lengths / batch.optima.numpy() - 1)[:15]
        values = gaps.mean(), gaps.std(ddof=1), lengths.mean(), lengths.std(ddof=1)
        return pytest.approx(dict(zip(names, values, strict=True)))

    names = ("gap_percent", "gap_sd", "length", "length_sd")
    assert {name: figures[name] for name in names} == measured(model(batch.points))
    assert {name: figures[f"heuristic_{name}"] for name in names} == measured(batch.tours)
    for target in ("predicted", "zero", "mean", "offset"):
        assert {name: figures["returns"][target][name] for name in names} == measured(model(batch.points, target))
    assert (figures["instances"], figures["optima"]) == (21, 15)
    assert figures["optimal_length"] == pytest.approx(batch.optima.nanmean().item())
    assert figures["gap_percent"] < 15  # A random order is about 55% too long.
    assert -3.4 < model.mean_return < -2.4


def test_the_offset_is_the_best_on_validation_data(learned, monkeypatch):
    model, trainer = learned
    monkeypatch.setattr("dtsp.offsets.MAX_WIDENINGS", 0)
    monkeypatch.setitem(model.hparams, "offsets", [-20.0, 0.3, 20.0])
    model.finish(trainer)
    points, tours, _ = trainer.datamodule.splits("val")[0].head(20)
    reference = tour_lengths(points.numpy(), tours.numpy())
    scores = {
        offset: (tour_lengths(points.numpy(), model(points, "offset", offset).numpy()) / reference).mean()
        for offset in model.hparams["offsets"]
    }
    assert scores[model.chosen_offset.item()] == min(scores.values()) < max(scores.values())


def test_cloning_sees_only_returns_of_zero(monkeypatch):
    fed = []
    monkeypatch.setattr(
        "dtsp.network.PointerTransformer.return_tokens",
        lambda network, returns: fed.append(returns.abs().max()) or network.embed_return(returns[..., None]),
    )
    model, trainer = train({"cloning": True}, max_epochs=1)
    trainer.test(model, trainer.datamodule, verbose=False)
    assert max(fed) == 0 and "returns" not in model.figures()


def test_tensorboard_shows_losses_gaps_and_tours(tmp_path):
    _, trainer = train(logger=TensorBoardLogger(tmp_path), max_epochs=1, log_every_n_steps=1)
    tags = EventAccumulator(trainer.logger.log_dir).Reload().Tags()
    losses = {f"{stage}/{name}" for stage in ("train", "val") for name in ("loss", "action_loss", "return_loss")}
    assert losses | {"val/gap_percent", "val/heuristic_gap_percent"} <= set(tags["scalars"])
    assert tags["images"] == ["val/tours"]


@pytest.mark.parametrize(
    "setting", [{"alpha": 1}, {"width": 30}, {"target": "best"}, {"offsets": []}, {"replanning": 4}, {"detours": 0.5}]
)
def test_senseless_settings_are_refused(setting):
    with pytest.raises(InputError, match=f"model.{next(iter(setting))} must be"):
        DecisionTransformer(**setting)


def test_a_checkpoint_of_format_1_still_gives_its_tours():
    model, known = load_model(FIXTURES / "tsp.ckpt").cpu(), json.loads((FIXTURES / "tsp-tours.json").read_text())
    assert model(torch.tensor(known["points"])).tolist() == known["tours"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("compile", [False, True])
def test_it_trains_on_a_gpu(compile):
    model, trainer = train({"compile": compile}, accelerator="cuda", devices=1)
    model.finish(trainer)
    trainer.test(model, trainer.datamodule, verbose=False)
    assert 0 <= model.figures()["gap_percent"] < 100


def test_the_loss_weighs_the_expectile_of_minus_the_length():
    model, batch = DecisionTransformer(**TINY, alpha=0.8, return_weight=3), tiny_data().sample("train", 4)[0]
    torch.nn.init.zeros_(model.network.return_head.weight)
    torch.nn.init.constant_(model.network.return_head.bias, -20)
    losses, lengths = model._losses(batch), tour_lengths(batch.points.numpy(), batch.tours.numpy())
    assert losses["return_loss"].tolist() == pytest.approx(0.8 * (20 - lengths) ** 2, rel=1e-5)
    torch.testing.assert_close(losses["loss"], losses["action_loss"] + 3 * losses["return_loss"])


@pytest.mark.parametrize(
    ("target", "aim"), [("predicted", (None, 0)), ("offset", (None, 0.5)), ("zero", (0, 0)), ("mean", (-3, 0))]
)
def test_each_target_asks_for_its_own_return(target, aim, monkeypatch):
    monkeypatch.setattr("dtsp.module.decode", lambda network, points, fixed, offset, starts: (fixed, offset))
    model = DecisionTransformer(**TINY, target=target, offset=0.5)
    model.mean_return.fill_(-3)
    assert model(torch.rand(1, 8, 2)) == aim
