import shutil

import pytest
import torch

from surefoot.cli import main
from surefoot_base.checkpoints import read_checkpoint


@pytest.fixture(scope="module")
def run(fit, small_knapsack):
    return fit(*small_knapsack)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "events" not in path.name}


@pytest.mark.parametrize("steps", [4, 6])
@pytest.mark.parametrize("method", [None, "sfl", "recipe"])
def test_a_resumed_run_equals_an_unbroken_one(fit, small_knapsack, figures, method, steps):
    options = [*small_knapsack, *(["--config", f"configs/odece/{method}.yaml"] if method else [])]
    options += ["--model.regression_steps=50", "--solver.share=0.5"] if method == "recipe" else []
    stopped = fit(*options, f"--trainer.max_steps={steps}")
    resumed, unbroken = fit(*options, "--ckpt_path", stopped / "checkpoints/last.ckpt"), fit(*options)
    weights = (torch.load(folder / "model.ckpt")["state_dict"] for folder in (resumed, unbroken))
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    assert figures(resumed) == figures(unbroken)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--seed_everything=5", "data"),
        ("--model.learning_rate=0.5", "cannot resume with 0.5"),
        ("--data.batch_size=8", "data.batch_size 32 cannot resume with 8"),
        ("--config=configs/odece/mse.yaml", "'Odece' cannot resume with 'MSE'"),
    ],
)
def test_a_refused_resumption_leaves_the_run_as_it_was(run, refusal, option, message):
    before = contents(run.parent)
    first = ["--config", run / "config.yaml", "--trainer.default_root_dir", run.parent]
    assert message in refusal("fit", *first, "--ckpt_path", run / "checkpoints/last.ckpt", option)
    assert contents(run.parent) == before


def test_a_run_that_never_began_leaves_no_folder(refusal, tmp_path):
    options = ["--data.task=missing.yaml", "--trainer.default_root_dir", tmp_path]
    assert "missing.yaml" in refusal("fit", "--config=configs/table.yaml", *options)
    assert not list(tmp_path.iterdir())


def test_a_moved_run_resumes_where_it_now_is(run, figures, tmp_path):
    moved, before = shutil.copytree(run, tmp_path / "renamed"), contents(run.parent)
    main(["fit", "--ckpt_path", str(moved / "checkpoints/last.ckpt"), "--trainer.max_epochs=5"])
    assert figures(moved)["steps"] == 15 and list(tmp_path.iterdir()) == [moved]
    assert contents(run.parent) == before


def test_no_checkpoint_is_taken_while_gradients_wait(fit, small_knapsack, monkeypatch):
    monkeypatch.setattr("surefoot.cli.run_callbacks.SAVE_EVERY_SECONDS", -1)
    saved = []

    def noting(trainer, path, **options):
        trainer.save_checkpoint(path, **options)
        if path.name == "last.ckpt":
            saved.append(read_checkpoint(path)["loops"]["fit_loop"]["epoch_loop.batch_progress"]["total"]["processed"])

    monkeypatch.setattr("surefoot.cli.run_callbacks.save_atomically", noting)
    fit(*small_knapsack, "--data.batch_size=16", "--trainer.accumulate_grad_batches=2", "--trainer.max_epochs=1")
    assert set(saved) == {2, 4, 6}
