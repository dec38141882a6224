import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data

import odece
from datamodules import splits
from datamodules.mdkp import KnapsackWeights
from surefoot.cli import main
from surefoot.cli.packaged_configs import packaged_configs
from surefoot.sweeps.plan import plan


@pytest.fixture(scope="module")
def run(fit, small_knapsack):
    return fit(*small_knapsack)


def test_the_run_folder(run, figures):
    assert {"config.yaml", "model.ckpt", "result.json"} <= {path.name for path in run.iterdir()}
    assert torch.load(run / "checkpoints/last.ckpt", weights_only=True)["global_step"] == 12
    result = figures(run)
    assert result["instances"] == 51 and 0 < result["infeasibility"] < 1 and result["regret"] > 0
    events = EventAccumulator(str(run)).Reload()
    for tag in ["val/infeasibility", "val/regret", "val/no_solution", "train/ipl", "train/opl", "solver/seconds"]:
        assert len(events.Scalars(tag)) == 4
    assert events.Scalars("solver/scip_share")[0].value == 0


def test_the_seed_alone_fixes_the_figures(run, fit, small_knapsack, figures):
    assert figures(fit(*small_knapsack, "--solver.threads=3")) == figures(run)
    assert figures(fit("--config", run / "config.yaml")) == figures(run)
    other = figures(fit(*small_knapsack, "--seed_everything=12"))
    assert other["regret"] != figures(run)["regret"]
    assert figures(fit("--config", run / "config.yaml", "--seed_everything=12")) == other


def test_scip_trains_to_the_same_figures(run, fit, small_knapsack, figures):
    folder = fit(*small_knapsack, "--solver.backend=scip")
    assert figures(folder) == figures(run)
    assert EventAccumulator(str(folder)).Reload().Scalars("solver/scip_share")[0].value == 1


def test_a_time_limit_within_the_first_epoch_still_gives_a_tested_model(fit, small_knapsack, figures):
    result = figures(fit(*small_knapsack, "--trainer.max_time=00:00:00:00"))
    assert result["steps"] <= 1 and result["instances"] == 51


@pytest.mark.parametrize("verb", ["validate", "test", "predict"])
def test_the_other_verbs_take_a_checkpoint(run, verb, capsys, figures):
    main([verb, "--ckpt_path", str(run / "model.ckpt"), "--trainer.enable_progress_bar=true"])
    expected = {
        "validate": "val/regret",
        "test": f"{figures(run)['regret']:.6f}"[:-1],
        "predict": "Wrote 51 predictions",
    }
    assert expected[verb] in "".join(capsys.readouterr())


def test_predict_writes_the_models_decisions(run):
    main(["predict", "--ckpt_path", str(run / "model.ckpt")])
    table, policy = pd.read_csv(run / "predictions.csv"), odece.load(run / "model.ckpt")
    test = KnapsackWeights(**policy.source["arguments"]).split("test")
    np.testing.assert_array_equal(table[policy.variables], policy.decide_arrays(test.features, test.known).x)


@pytest.mark.parametrize("verb", ["validate", "test", "predict"])
@pytest.mark.parametrize("checkpoint", [[], ["--ckpt_path=null"]])
def test_the_other_verbs_refuse_to_run_random_weights(verb, checkpoint, small_knapsack, refusal, tmp_path):
    assert "--ckpt_path" in refusal(verb, *small_knapsack, *checkpoint, "--trainer.default_root_dir", tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_settings_are_in_tensorboards_table_of_hyperparameters(run):
    events = EventAccumulator(str(run)).Reload()
    (entry,) = events.PluginTagToContent("hparams").values()
    settings = parse_session_start_info_plugin_data(entry).hparams
    assert settings["model.alpha"].number_value == 0.5 and settings["data.items"].number_value == 12
    assert settings["model.class_path"].string_value == "odece.Odece"
    assert "test/regret" in events.Tags()["scalars"]


def test_a_model_that_gets_a_margin_is_validated_with_it(fit, small_knapsack, figures):
    result = figures(fit(*small_knapsack, "--model.alpha=0.1", "--model.risk=10%"))
    assert result["risk"] == 0.1 and len(result["history"]) == 4
    assert result["validation"]["val/infeasibility"] <= 0.1 < result["history"][-1]["val/infeasibility"]


def test_the_whole_time_includes_the_labelling(fit, small_knapsack, monkeypatch, tmp_path):
    """The clock jumps by an hour whenever true optima are asked for."""
    clock, label, jumps = time.perf_counter, splits.label, []
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + 3600 * len(jumps))
    monkeypatch.setattr(splits, "label", lambda *given, **named: jumps.append(1) or label(*given, **named))
    result = json.loads((fit(*small_knapsack, f"--data.cache={tmp_path}") / "result.json").read_text())
    assert jumps and result["total_seconds"] > 3600 * len(jumps) > result["seconds"]


def test_a_runs_config_reads_the_same_in_any_code_page(fit, small_knapsack, tmp_path):
    config = fit(*small_knapsack, "--trainer.max_epochs=0", f"--data.cache={tmp_path}/Łódź") / "config.yaml"
    assert yaml.safe_load(config.read_text(encoding="cp1252"))["data"]["init_args"]["cache"].endswith("Łódź")


def test_a_tsp_run_from_the_command_line(fit, figures, capsys):
    sizes = ["--data.train_instances=64", "--data.val_instances=8", "--data.test_instances=9", "--data.nodes=6"]
    options = ["--trainer.max_steps=2", "--trainer.val_check_interval=2", "--model.width=16", "--data.heuristic=nn"]
    result = figures(fit("--config", "configs/tsp20.yaml", "--config", "configs/tsp/cpu.yaml", *sizes, *options))
    assert result["instances"] == 9 and result["gap_percent"] > result["heuristic_gap_percent"] > 0
    printed = " ".join(capsys.readouterr().out.split())
    for target in ("predicted", "offset", "zero", "mean"):
        assert f"returns.{target}.gap_percent {result['returns'][target]['gap_percent']:.4f}" in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model.alpha", "1.5"], "alpha must be between 0 and 1, not 1.5"),
        (["--model.alhpa", "0.5"], "alhpa"),
        (["--trainer.max_epoch", "1"], "max_epoch"),
        (["--data.alpha", "0.5"], "alpha"),
        (["--trainer.accelerator", "abacus"], "abacus"),
        (["--data.items", "0"], "items must be at least 1"),
        (["--solver.backend", "gurobi"], "gurobi"),
        (["--config", "configs/mdkp_wieghts.yaml"], "Did you mean 'configs/mdkp_weights.yaml'"),
        (["--ckpt_path", "missing.ckpt"], "missing.ckpt: no such checkpoint"),
        (["--model.learning_rate", "1e30"], "lower the learning rate"),
        (["--model.predictor", "forest"], "'forest'"),
        (["--model.predictor", "mlp", "--model.predictor_args.hidden", "big"], "'big'"),
    ],
)
def test_bad_options_get_a_short_error(refusal, small_knapsack, tmp_path, options, message):
    assert message in refusal("fit", *small_knapsack, "--trainer.default_root_dir", tmp_path, *options)


def test_ctrl_c_stops_a_long_scip_solve():
    """A market-split program, which would take SCIP hours. A background job inherits an ignored Ctrl-C."""
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "import numpy as np, solvers; A = np.random.default_rng(0).integers(100, size=(6, 50)); b = A.sum(1) // 2\n"
        "solve = solvers.solve_linear; print(flush=True)\n"
        "solve([[0] * 50], [[*A, *-A]], [[*b, *-b]], [0] * 50, [1] * 50, [True] * 50, 'scip')"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(1)
        os.kill(process.pid, signal.SIGINT)
        try:
            assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


def test_every_packaged_config_parses(capsys):
    names = ("paper", "cpu", "smoke", "fair_search", "tsp_fast", "tsp_ablation")
    sweeps = [plan(f"configs/sweeps/{name}.yaml") for name in names]
    runs = {run.configs: run for runs in sweeps for run in runs}.values()
    swept = {config for run in runs for config in run.configs}
    bases = {"odece": ["--config=configs/mdkp_capacity.yaml"], "tsp": ["--config=configs/tsp20_fast.yaml"]}
    others = [
        [*bases.get(path.parent.name, []), f"--config={name}"]
        for name, path in packaged_configs().items()
        if path not in swept and "sweeps" not in name
    ]
    for arguments in [*(run.arguments() for run in runs), *others]:
        with pytest.raises(SystemExit) as stop:
            main(["fit", *arguments, "--print_config"])
        assert stop.value.code == 0 and yaml.safe_load(capsys.readouterr().out)["model"]["class_path"]
