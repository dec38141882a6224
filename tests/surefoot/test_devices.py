"""Several processes, and mixed precision."""

import json
import os
import subprocess
import sys
from importlib.machinery import ModuleSpec
from unittest.mock import patch

import pytest
import torch
from lightning.fabric.strategies.launchers.subprocess_script import _basic_subprocess_cmd

from odece import SolverCallback
from solvers.problems import LinearProblem
from surefoot.cli.lightning_cli import SurefootCLI, run

# Run in place of the `lightning` script, which Lightning starts again for the second process.
COUNTING = """
import datamodules.cache, datamodules.optima, datamodules.tsp.optima, datamodules.tsp.sources
from surefoot.cli import main


def note(label):
    with open("labelled.txt", "a") as file:
        print(label, file=file)


def arrays(name, key, make, folder):
    return datamodules.cache.cached_arrays(name, key, lambda: note(key) or make(), folder)


def tours(points, *rest, original=datamodules.tsp.sources.heuristic_tours, **named):
    note(points.sum())
    return original(points, *rest, **named)


datamodules.optima.cached_arrays = datamodules.tsp.optima.cached_arrays = arrays
datamodules.tsp.sources.heuristic_tours = tours
main()
"""
FIGURES = ("infeasibility", "regret", "no_solution", "gap_percent", "heuristic_gap_percent")


@pytest.mark.parametrize("kind", ["recipe", "published", "geometric"])
def test_two_processes_label_once_and_test_as_one_does(kind, small_runs, tmp_path, monkeypatch):
    (tmp_path / "counting.py").write_text(COUNTING)
    monkeypatch.setenv("SUREFOOT_CACHE", str(tmp_path / "cache"))
    options = [*small_runs[kind], "--trainer.accelerator=cpu", "--trainer.devices=2", "--data.batch_size=3"]
    loopback = os.environ | {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
    command = [sys.executable, "counting.py", "fit", *options, "--trainer.max_epochs=2"]
    subprocess.run(command, cwd=tmp_path, env=loopback, check=True, timeout=300)

    labelled = (tmp_path / "labelled.txt").read_text().split()
    assert len(labelled) == len(set(labelled)) >= 3
    (folder,) = (tmp_path / "runs").iterdir()
    by_two = json.loads((folder / "result.json").read_text())
    assert by_two["instances"] == 51 and by_two["steps"] == 2 * 96 // 6

    tested = []
    with patch.object(SurefootCLI, "after_test", lambda cli: tested.append(cli.model.figures()), create=True):
        run(["test", "--ckpt_path", str(folder / "model.ckpt"), "--trainer.devices=1"])
    shared = [name for name in FIGURES if name in by_two]
    assert shared and [by_two[name] for name in shared] == pytest.approx([tested[0][name] for name in shared], rel=1e-9)


def test_a_program_that_is_a_zip_archive_is_relaunched_as_a_module(monkeypatch):
    """As `lightning.exe` is on Windows."""
    monkeypatch.setattr(sys.modules["__main__"], "__spec__", ModuleSpec("__main__", None))
    assert _basic_subprocess_cmd()[1:3] == ["-m", "__main__"]
    with pytest.raises(SystemExit):
        run(["fit", "--config=configs/table.yaml", "--print_config"])
    assert _basic_subprocess_cmd()[1:3] == ["-m", "surefoot.__main__"]


def test_spawned_processes_are_refused(small_knapsack, refusal, tmp_path):
    options = ["--trainer.devices=2", "--trainer.accelerator=cpu", "--trainer.strategy=ddp_spawn"]
    assert "strategy ddp" in refusal("fit", *small_knapsack, *options, "--trainer.default_root_dir", tmp_path)


@pytest.mark.parametrize("kind", ["odece", "recipe"])
def test_mixed_precision_leaves_solving_and_feasibility_in_float64(kind, fit, small_runs, figures):
    solves = patch.object(SolverCallback, "_exact", autospec=True, side_effect=SolverCallback._exact)
    checks = patch.object(LinearProblem, "violated", autospec=True, side_effect=LinearProblem.violated)
    with solves as solved, checks as checked:
        result = figures(fit(*small_runs[kind], "--trainer.precision=bf16-mixed"))
    for spy in (solved, checked):
        given = {part.dtype for call in spy.call_args_list for part in call.args if isinstance(part, torch.Tensor)}
        assert given == {torch.float64}
    assert result["regret"] > 0


@pytest.mark.parametrize("precision", ["bf16-true", "16-true"])
def test_a_precision_that_would_round_the_data_is_refused(precision, small_knapsack, refusal, tmp_path):
    options = [f"--trainer.precision={precision}", "--trainer.default_root_dir", tmp_path]
    assert "bf16-mixed" in refusal("fit", *small_knapsack, *options)
