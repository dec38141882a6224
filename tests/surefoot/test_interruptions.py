"""A run in a forked process sends itself a signal at a chosen moment, and is then taken up again."""

import itertools
import multiprocessing
import os
import signal
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import patch

import pytest
import torch

from solvers import InputError
from surefoot.cli import main
from surefoot_base.checkpoints import read_checkpoint
from surefoot_base.files import write_text

# The function in which the signal comes, and at which of its calls.
MOMENTS = {
    ("recipe", "labelling"): ("solvers.problems.LinearProblem.solve", 3),
    ("recipe", "training"): ("odece.DecisionModule.log_training", 10),
    ("recipe", "saving"): ("os.fsync", "last"),
    ("recipe", "finishing"): ("os.fsync", "model"),
    ("geometric", "labelling"): ("datamodules.tsp.sources.heuristic_tours", 2),
    ("geometric", "training"): ("dtsp.module.augmented", 9),
    ("geometric", "saving"): ("os.fsync", "last"),
    ("geometric", "finishing"): ("os.fsync", "model"),
}


@pytest.fixture(scope="module")
def unbroken(fit, small_runs):
    return {kind: fit(*small_runs[kind]) for kind in ("recipe", "geometric")}


def run_until(arguments, name, when, sent):
    function, calls = resolve_name(name), itertools.count(1)

    def signalling(*given, **named):
        if isinstance(when, int):
            due = next(calls) == when
        else:
            due = Path(given[0].name).name.startswith(f".{when}.") and (when == "model" or next(calls) == 2)
            if due:
                given[0].truncate(1000)
        if due:
            os.kill(os.getpid(), sent)
        return function(*given, **named)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    with patch(name, signalling):
        main(arguments)


@pytest.mark.parametrize(
    ("kind", "moment", "sent"),
    [(*each, sent) for each in MOMENTS for sent in (signal.SIGKILL, signal.SIGINT)]
    + [("recipe", moment, signal.SIGTERM) for moment in ("labelling", "training", "finishing")],
)
def test_a_run_ends_as_if_unbroken(kind, moment, sent, unbroken, small_runs, figures, tmp_path, monkeypatch, recwarn):
    monkeypatch.setenv("SUREFOOT_CACHE", str(tmp_path / "cache"))
    arguments = ["fit", *small_runs[kind], f"--trainer.default_root_dir={tmp_path}", "--trainer.enable_progress_bar=no"]
    process = multiprocessing.get_context("fork").Process(
        target=run_until, args=(arguments, *MOMENTS[kind, moment], sent)
    )
    process.start()
    process.join()
    assert process.exitcode == (-sent if sent == signal.SIGKILL else 128 + sent)
    assert not list(tmp_path.rglob("result.json")) and not list(tmp_path.rglob("model.ckpt"))

    last = tmp_path / "version_0/checkpoints/last.ckpt"
    assert last.exists() == (moment != "labelling")
    main(["fit", "--ckpt_path", str(last)] if last.exists() else arguments)
    (result,) = tmp_path.rglob("result.json")
    assert not [warning for warning in recwarn if "damaged" in str(warning.message)]
    weights = (read_checkpoint(folder / "model.ckpt")["state_dict"] for folder in (result.parent, unbroken[kind]))
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    assert figures(result.parent) == figures(unbroken[kind])


def test_a_full_disk_leaves_an_output_as_it_was(tmp_path):
    write_text(tmp_path / "plan.csv", "before")
    with patch("os.fsync", side_effect=OSError(28, "No space left")), pytest.raises(InputError, match="No space"):
        write_text(tmp_path / "plan.csv", "after")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["before"]
