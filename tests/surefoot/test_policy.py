"""`surefoot.Policy` on tasks without time, and the one road that all entrances take."""

import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from lightgbm import LGBMRegressor
from lightning import Trainer, seed_everything
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from torch import nn

import odece
import surefoot
from datamodules.table import TableDataModule
from surefoot.cli import main

FIXTURES = Path(__file__).parents[1] / "fixtures"
QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False, "enable_checkpointing": False}


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    """The task file of the least stock that covers a demand of 100 + 10 heat, with a deviation of 5."""
    folder, rng = tmp_path_factory.mktemp("stock"), np.random.default_rng(0)
    heat = rng.normal(20, 3, 800).round(1)
    history = pd.DataFrame({"heat": heat, "sky": rng.choice(["grey", "clear"], 800)})
    history.assign(demand=(100 + 10 * heat + rng.normal(0, 5, 800)).round(1)).to_csv(folder / "h.csv", index=False)
    (folder / "m.lp").write_text("Minimize\n x\nSubject To\n need: x >= 1\nBounds\n x <= 400\nEnd")
    (folder / "t.yaml").write_text("model: m.lp\ntable: h.csv\nfeatures: [heat, sky]\nunknown: {demand: {row: need}}")
    return folder / "t.yaml"


@pytest.fixture(scope="module")
def policy(stock):
    return surefoot.Policy(stock, risk=0.1).fit()


NEW = pd.DataFrame({"sky": ["grey", "clear"], "heat": [20, 23.0], "note": [None, "x"]}, index=["Tue", "Mon"])


def test_raw_values_go_in_and_the_index_comes_back(policy):
    plan = policy.decide(NEW)
    assert list(plan.columns) == ["status", "objective", "x"] and plan.index.tolist() == ["Tue", "Mon"]
    np.testing.assert_allclose(plan["x"], [309, 339], atol=4)
    assert policy.certificate.risk == 0.1 and "at most 10%, with 95% confidence" in repr(policy)


def test_every_entrance_gives_the_same_decisions(policy, stock, fit, tmp_path):
    run = fit("--config=configs/table.yaml", "--data.task", stock, "--model.risk=0.1", "--model.confidence=0.95")
    NEW.to_csv(tmp_path / "new.csv", index=False)
    main(["decide", f"--ckpt_path={run}/model.ckpt", f"--input={tmp_path}/new.csv", f"--output={tmp_path}/plan.csv"])
    seed_everything(11, verbose=False)
    trainer = Trainer(max_epochs=5, accelerator="cpu", **QUIET)
    trainer.fit(odece.Recipe(risk=0.1, confidence=0.95), TableDataModule(stock))
    trainer.save_checkpoint(tmp_path / "plain.ckpt")
    plain, expected = surefoot.load(tmp_path / "plain.ckpt"), policy.decide(NEW)
    assert_frame_equal(plain.decide(NEW), expected, check_exact=True)
    assert_frame_equal(pd.read_csv(tmp_path / "plan.csv").set_axis(NEW.index), expected, rtol=1e-12)
    assert plain.certificate == policy.certificate == odece.load(run / "model.ckpt").certificate


def test_loading_and_deciding_import_no_lightning(examples, tmp_path):
    script = (
        "import sys, surefoot; from surefoot.cli import main\n"
        f"main(['decide', '--ckpt_path', r'{FIXTURES}/v1/blend.ckpt', '--input', r'{FIXTURES}/v1/blend-input.csv',"
        " '--output', sys.argv[1]])\n"
        f"surefoot.load(r'{FIXTURES}/v2/heating.ckpt').decide(r'{examples}/heating/tomorrow.csv')\n"
        "assert not {'lightning', 'torchmetrics', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "plan.csv"], check=True)


@pytest.mark.parametrize(
    "forecaster",
    [
        make_pipeline(StandardScaler(), Ridge()),
        LGBMRegressor(n_estimators=60, min_child_samples=5, n_jobs=1),
        nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Linear(8, 1, bias=False)),
    ],
    ids=["pipeline", "lightgbm", "sequential"],
)
def test_any_forecaster_is_fitted_saved_and_loaded(stock, forecaster, tmp_path):
    before = repr(getattr(forecaster, "state_dict", forecaster.__dict__.keys)())
    policy = surefoot.Policy(stock, risk=0.1, forecaster=forecaster).fit(pd.read_csv(stock.with_name("h.csv")))
    policy.save(tmp_path / "p.ckpt")
    assert_frame_equal(surefoot.load(tmp_path / "p.ckpt").decide(NEW), policy.decide(NEW))
    np.testing.assert_allclose(policy.decide(NEW)["x"], [310, 340], atol=7)
    assert repr(getattr(forecaster, "state_dict", forecaster.__dict__.keys)()) == before


def test_a_regressor_that_learns_by_heart_still_gets_an_honest_spread(stock):
    """Its errors on its own rows are near zero, and out of sample about 7."""
    policy = surefoot.Policy(stock, risk=0.1, forecaster=KNeighborsRegressor(1)).fit()
    assert 7 < policy.decide(NEW, explain=True)["margin_need"].mean() < 18 and policy.certificate.margin < 2.5


@pytest.mark.parametrize("predictor", ["trees", "sklearn.linear_model.Ridge"])
def test_a_config_names_a_regressor(stock, fit, figures, predictor):
    run = fit("--config=configs/table.yaml", "--data.task", stock, "--model.predictor", predictor)
    assert figures(run)["steps"] == 0 and 0 < figures(run)["regret"] < 0.08
    assert odece.calibrate(run / "model.ckpt", run / "safe.ckpt", 0.1).certificate.instances == 120


@pytest.mark.parametrize(
    ("forecaster", "message"),
    [
        (LogisticRegression(), "must be a scikit-learn regressor"),
        (make_pipeline(FunctionTransformer(statistics.mean), Ridge()), "may hold only estimators"),
        (nn.Linear(7, 1), "must take 3 encoded features"),
    ],
)
def test_a_forecaster_that_cannot_serve_is_refused(stock, forecaster, message):
    with pytest.raises(surefoot.InputError, match=message):
        surefoot.Policy(stock, forecaster=forecaster).fit()


def test_a_task_may_be_a_dict_and_too_few_rows_give_no_certificate(stock):
    task = {"model": stock.with_name("m.lp"), "features": ["heat"], "unknown": {"demand": {"row": "need"}}}
    policy, state = surefoot.Policy(task, forecaster="linear"), torch.get_rng_state()
    with pytest.raises(surefoot.InputError, match="Call `fit` first"):
        policy.decide(NEW)
    with pytest.warns(UserWarning, match="cannot certify"):
        assert policy.fit(pd.read_csv(stock.with_name("h.csv"))[:60]) is policy
    assert policy.certificate is None and "not certified" in repr(policy) and torch.equal(state, torch.get_rng_state())
    with pytest.raises(surefoot.InputError, match="only a policy for a task with `time`"):
        policy.update(NEW)


def test_the_fallback_gives_the_safest_plan(policy):
    hot = NEW.assign(heat=[20, 29.9])
    assert policy.decide(hot, fallback=False)["status"].tolist() == ["optimal", "infeasible"]
    assert policy.decide(hot).loc["Mon"].tolist() == ["relaxed", 400, 400]


def test_arrays_must_be_encoded_and_the_docstring_says_so(policy, tmp_path):
    policy.save(tmp_path / "p.ckpt")
    loaded = odece.load(tmp_path / "p.ckpt")
    encoded = loaded.columns.encode(loaded.read(NEW))
    np.testing.assert_allclose(loaded.decide_arrays(encoded).x[:, 0], policy.decide(NEW)["x"])
    assert "encoded" in loaded.decide_arrays.__doc__ and "Policy" in loaded.decide_arrays.__doc__
    with pytest.raises(surefoot.InputError, match="must be encoded; surefoot"):
        loaded.decide_arrays([[20, 1]])


def test_the_kitchen_runs(public_data):
    history = pd.read_csv(public_data / "kitchen/history.csv")
    policy = surefoot.Policy(public_data / "kitchen/task.yaml", risk=0.1, forecaster=Ridge()).fit(history)
    plan = policy.decide(history[-114:])
    assert policy.certificate and (3 * plan["fish_pack"] + 4 * plan["sea_box"] >= history["fish"][-114:]).mean() > 0.9
