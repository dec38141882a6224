"""What each released format stored still opens, and gives what it gave then."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from pandas.testing import assert_frame_equal

import dtsp
import odece
import surefoot
from datamodules.readers.mappings import read_mapping
from surefoot.cli import main
from surefoot_base.migrations.runs import upgraded_config

FIXTURES = Path(__file__).parent / "fixtures"
V2 = FIXTURES / "v2"
NEAR = {"rtol": 0.025, "atol": 0.5}


@pytest.fixture(autouse=True)
def at_the_root(monkeypatch):
    """The fixtures' paths start there."""
    monkeypatch.chdir(FIXTURES.parents[1])


def assert_plans_alike(policy, task, name):
    """With time, the stored errors go through today's error model, which moves a margin a little."""
    plan = policy.decide(V2 / "tasks" / task / "tomorrow.csv")
    known = pd.read_csv(V2 / f"{name}-plan.csv", parse_dates=None if task == "blend" else [0])
    assert_frame_equal(plan, known, check_dtype=False, **({"rtol": 1e-4, "atol": 1e-6} if task == "blend" else NEAR))
    return plan


def test_a_model_of_format_1_gives_its_decisions(tmp_path):
    model, rows, known = (FIXTURES / "v1" / f"blend{end}" for end in (".ckpt", "-input.csv", "-decisions.csv"))
    main(["decide", "--ckpt_path", str(model), "--input", str(rows), "--output", f"{tmp_path}/plan.csv"])
    for plan in (pd.read_csv(tmp_path / "plan.csv"), surefoot.load(model).decide(rows)):
        assert_frame_equal(plan, pd.read_csv(known), check_dtype=False, atol=1e-2)
    assert odece.load(model).certificate.risk == 0.1


def test_a_stopped_run_of_format_1_ends_as_it_would_have(tmp_path):
    run = shutil.copytree(FIXTURES / "v1/stopped", tmp_path / "version_0")
    main(["fit", "--ckpt_path", str(run / "checkpoints/last.ckpt"), "--trainer.max_steps=-1"])
    now, then = (json.loads(path.read_text()) for path in (run / "result.json", FIXTURES / "v1/unbroken-result.json"))
    for name in ("infeasibility", "regret", "margin", "certified", "matched_regret", "steps", "kept_step"):
        assert now[name] == pytest.approx(then[name]), name
    curves = [[epoch["val/regret"] for epoch in result["history"]] for result in (now, then)]
    assert curves[0] == pytest.approx(curves[1])


@pytest.mark.parametrize("name", ["heating", "cafe"])
def test_a_model_with_time_of_format_2_gives_its_plans_and_takes_in_outcomes(name, examples):
    policy, folder = surefoot.load(FIXTURES / f"v2/{name}.ckpt"), examples / name
    plan, known = policy.decide(folder / "tomorrow.csv"), pd.read_csv(FIXTURES / f"v2/{name}-plan.csv", parse_dates=[0])
    assert_frame_equal(plan, known, check_dtype=False, **NEAR)
    assert f"up to {plan.iloc[0, 0]:%Y-%m-%d}" in repr(policy.update(folder / "observed.csv"))


@pytest.mark.parametrize(
    ("name", "task"),
    [
        ("trees-timed", "heating"),
        ("pipeline-timed", "heating"),
        ("trees-timed-sklearn17", "heating"),
        ("pipeline-timed-sklearn17", "heating"),
        ("contest", "curved"),
        ("network-timed", "curved"),
        ("own-network-timed", "curved"),
        ("corrected", "pump"),
    ],
)
def test_each_forecaster_with_time_of_format_2_plans_alike_and_is_stored_again(name, task, tmp_path):
    policy = surefoot.load(V2 / f"{name}.ckpt")
    plan = assert_plans_alike(policy, task, name)
    policy.save(tmp_path / "again.ckpt")
    assert_plans_alike(surefoot.load(tmp_path / "again.ckpt"), task, name)
    assert f"up to {plan.iloc[0, 0]:%Y-%m-%d}" in repr(policy.update(V2 / "tasks" / task / "observed.csv"))


def test_a_pipeline_with_time_of_format_2_that_must_be_fitted_again_plans_alike(monkeypatch):
    monkeypatch.setattr("odece.forecasting.estimators.fitted_from_data", lambda _: None)
    assert_plans_alike(surefoot.load(V2 / "pipeline-timed.ckpt"), "heating", "pipeline-timed")


def test_a_correction_of_format_2_still_moves_the_forecasts():
    plan = surefoot.load(V2 / "corrected.ckpt").decide(V2 / "tasks/pump/tomorrow.csv", explain=True)
    known = pd.read_csv(V2 / "corrected-explained.csv").filter(like="forecast_")
    assert_frame_equal(plan[known.columns], known, rtol=1e-5)


@pytest.mark.parametrize("name", ["blend", "trees", "pipeline", "trees-sklearn17", "pipeline-sklearn17"])
def test_each_forecaster_without_time_of_format_2_plans_alike_and_is_stored_again(name, tmp_path):
    policy = surefoot.load(V2 / f"{name}.ckpt")
    assert_plans_alike(policy, "blend", name)
    policy.save(tmp_path / "again.ckpt")
    assert_plans_alike(surefoot.load(tmp_path / "again.ckpt"), "blend", name)
    assert policy.certificate.risk == 0.1


def test_a_pipeline_of_format_2_whose_state_no_longer_works_is_fitted_to_its_runs_data(monkeypatch, tmp_path):
    monkeypatch.setattr("skops.io.loads", lambda *_, **__: object())
    policy = surefoot.load(V2 / "pipeline.ckpt")
    assert_plans_alike(policy, "blend", "pipeline")
    policy.save(tmp_path / "again.ckpt")
    monkeypatch.chdir(tmp_path)
    assert_plans_alike(surefoot.load("again.ckpt"), "blend", "pipeline")
    with pytest.raises(surefoot.InputError, match=r"another version of scikit-learn.*task\.yaml"):
        surefoot.load(V2 / "pipeline.ckpt")


def test_a_runs_config_of_format_1_says_what_the_run_did():
    old, new = (read_mapping(path / "config.yaml") for path in (FIXTURES / "v1/stopped", V2 / "stopped/version_0"))
    assert upgraded_config(old)["model"]["init_args"]["patience"] is None
    assert upgraded_config(new)["data"]["init_args"].pop("drop_outliers") is True
    assert upgraded_config(new)["data"]["init_args"]["drop_outliers"] is False
    assert upgraded_config(read_mapping("configs/table.yaml")) == read_mapping("configs/table.yaml")


def test_a_finished_run_with_time_of_format_2_plans_alike_and_is_tested_again(tmp_path, capsys):
    run = shutil.copytree(V2 / "finished", tmp_path / "runs") / "version_0"
    assert_plans_alike(surefoot.load(run / "model.ckpt"), "pump", "finished")
    main(["test", "--ckpt_path", str(run / "model.ckpt"), f"--trainer.default_root_dir={run.parent}"])
    # The test is a new back-test of the same periods, by today's method.
    printed = re.search(r"test/mean_objective\D+([\d.]+)", capsys.readouterr().out)
    assert float(printed[1]) == pytest.approx(json.loads((run / "result.json").read_text())["mean_objective"], rel=0.01)


def test_a_stopped_run_with_time_of_format_2_ends_much_as_it_would_have(tmp_path):
    run = shutil.copytree(V2 / "stopped/version_0", tmp_path / "version_0")
    main(["fit", "--ckpt_path", str(run / "checkpoints/last.ckpt"), "--trainer.max_steps=-1"])
    now, then = (json.loads((folder / "result.json").read_text()) for folder in (run, V2 / "finished/version_0"))
    for name, tolerance in {"instances": 0, "mean_optimum": 1e-6, "mean_objective": 0.01}.items():
        assert now[name] == pytest.approx(then[name], rel=tolerance), name
    plan = surefoot.load(run / "model.ckpt").decide(V2 / "tasks/pump/tomorrow.csv")
    assert plan["objective"][0] == pytest.approx(pd.read_csv(V2 / "finished-plan.csv")["objective"][0], rel=0.05)


def test_a_policy_of_format_3_keeps_its_state_its_record_and_the_plans_that_it_issued():
    folder = FIXTURES / "v3"
    policy = surefoot.load(folder / "reorder.ckpt")
    known = [pd.read_csv(folder / f"reorder-{name}.csv", parse_dates=[0]) for name in ("record", "plan")]
    assert_frame_equal(policy.update(folder / "reorder-observed.csv").record, known[0], check_dtype=False)
    assert_frame_equal(policy.decide(folder / "reorder-coming.csv"), known[1], check_dtype=False, **NEAR)


def test_habits_of_format_2_give_their_routes(tmp_path):
    day = ["--input", str(V2 / "habits-stops.csv"), "--date=2025-05-05", "--vehicles=3", "--capacity=24"]
    main(["route", *day, "--ckpt_path", str(V2 / "habits.ckpt"), "--output", str(tmp_path / "routes.json")])
    now, then = (json.loads(path.read_text()) for path in (tmp_path / "routes.json", V2 / "habits-routes.json"))
    assert now[0]["routes"] == then[0]["routes"]


def test_the_local_network_of_format_2_gives_its_tours():
    known = json.loads((V2 / "local-tours.json").read_text())
    assert dtsp.load_model(V2 / "local.ckpt")(torch.tensor(known["points"])).tolist() == known["tours"]
