"""What each released format stored still opens, and gives what it gave then."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import odece
import surefoot
from surefoot.cli import main

FIXTURES = Path(__file__).parent / "fixtures"


def test_a_model_of_format_1_gives_its_decisions(tmp_path):
    model, rows, known = (FIXTURES / "v1" / f"blend{end}" for end in (".ckpt", "-input.csv", "-decisions.csv"))
    main(["decide", "--ckpt_path", str(model), "--input", str(rows), "--output", f"{tmp_path}/plan.csv"])
    for plan in (pd.read_csv(tmp_path / "plan.csv"), surefoot.load(model).decide(rows)):
        assert_frame_equal(plan, pd.read_csv(known), check_dtype=False, atol=1e-2)
    assert odece.load(model).certificate.max_infeasibility == 0.1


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
    assert_frame_equal(plan, known, check_dtype=False, rtol=1e-4)
    assert f"up to {plan.iloc[0, 0]:%Y-%m-%d}" in repr(policy.update(folder / "observed.csv"))
