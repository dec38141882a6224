"""Warnings that must come on doubtful tasks and data, and must not come on sound ones."""

import warnings

import numpy as np
import pandas as pd
import pytest

import odece
import surefoot
from datamodules.table import TableDataModule

STOCK = "Minimize\n x\nSubject To\n need: x >= 1\nEnd"
TRUCKS = (
    "Minimize\n 100 trucks + 40 hired\nSubject To\n fleet: carried - 10 trucks <= 0\n order: carried + hired >= 30\n"
    "General\n trucks\nEnd"
)


def demands(count=1000, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"f": (f := rng.normal(20, 3, count)), "d": 100 + 10 * f + rng.normal(0, 5, count)}).round(3)


@pytest.fixture
def task(tmp_path):
    def written(history, model=STOCK, unknown="{d: {row: need}}", more=""):
        history.to_csv(tmp_path / "h.csv", index=False)
        (tmp_path / "m.lp").write_text(model)
        keys = f"model: m.lp\ntable: h.csv\nfeatures: [f]\nsplit: chronological\nunknown: {unknown}\n{more}"
        (tmp_path / "t.yaml").write_text(keys)
        return tmp_path / "t.yaml"

    return written


@pytest.fixture
def trained(task, fit):
    options = [
        "--config=configs/table.yaml",
        "--trainer.max_epochs=0",
        "--model.predictor=linear",
        "--model.spread=false",
    ]
    return lambda history: fit(*options, "--data.task", task(history)) / "model.ckpt"


def test_drift_is_refused_by_the_commands(task, trained, tmp_path, refusal):
    drifting, safe = demands(seed=1), tmp_path / "safe.ckpt"
    drifting.loc[850:, "d"] += 14
    drifting.to_csv(new := tmp_path / "new.csv", index=False)
    model = trained(demands())
    assert "`time`" in refusal(
        "calibrate", "--ckpt_path", model, "--max_infeasibility=0.05", "--output", safe, "--input", new
    )
    options = ["--config=configs/table.yaml", "--model.predictor=trees", f"--trainer.default_root_dir={tmp_path}/runs"]
    assert "`time`" in refusal("fit", *options, "--data.task", task(drifting))
    assert not safe.exists() and not list(tmp_path.glob("runs/*/model.ckpt"))


def test_copies_in_a_calibration_table_count_once(trained, tmp_path):
    model, fresh, table = trained(demands()), demands(100, 1), tmp_path / "fresh.csv"
    fresh.to_csv(table, index=False)
    with warnings.catch_warnings(action="error"):
        odece.calibrate(model, tmp_path / "safe.ckpt", 0.1, input=table)
        odece.calibrate(model, tmp_path / "safe.ckpt", 0.1)
    pd.concat([fresh] * 3).to_csv(table, index=False)
    with pytest.warns(UserWarning, match="200 of its 300 rows repeat others"):
        assert odece.calibrate(model, tmp_path / "safe.ckpt", 0.1, input=table).certificate.instances == 100


def test_an_input_far_outside_the_history_is_named(trained, tmp_path):
    policy = surefoot.load(trained(demands()))
    (tmp_path / "new.csv").write_text("f\n31\n200\n8")
    with pytest.warns(
        UserWarning, match=r"line 3, column 'f': '200' is far outside the history, which runs from [^(]*$"
    ):
        policy.decide(tmp_path / "new.csv")


@pytest.mark.parametrize("column", ["f", "d"])
def test_a_wild_cell_is_named_and_does_no_harm(trained, figures, column):
    clean, history = figures(trained(demands()).parent), demands()
    history.loc[40, column] *= 1000
    with pytest.warns(UserWarning, match=f"line 42, column '{column}'"):
        spoilt = figures(trained(history).parent)
    assert spoilt["matched_regret"] == pytest.approx(clean["matched_regret"], rel=0.02)


def test_heavy_tails_and_rare_flags_are_no_outliers(task):
    rng = np.random.default_rng(0)
    for feature in (
        rng.lognormal(0, 1, 1000),
        rng.random(1000) < 0.003,
        rng.exponential(5, 1000) * (rng.random(1000) < 0.02),
    ):
        with warnings.catch_warnings(action="error"):
            TableDataModule(task(demands().assign(f=feature))).describe()


def test_a_moved_sign_is_refused_and_a_factor_mends_it(task):
    history = demands(200).assign(d=10.0)
    with pytest.raises(ValueError, match=r"'d' is positive, but would replace -10, .*`factor: -1`"):
        TableDataModule(task(history, TRUCKS, "{d: {row: fleet, variable: trucks}}")).describe()
    right = surefoot.Policy(
        task(history, TRUCKS, "{d: {row: fleet, variable: trucks, factor: -1}}"), 0.2, None, "linear"
    )
    assert right.fit().decide(history[:1]).iloc[0].tolist() == ["optimal", 300, 3, 0, 30]


def test_columns_in_one_place_add_up_and_only_their_sum_must_have_its_sign(task):
    history = demands(200).assign(wind=lambda rows: 2 * rows["f"], booked=7)
    places = "{d: {row: need}, wind: {row: need, factor: -0.5}}"
    with warnings.catch_warnings(action="error"):
        test = TableDataModule(task(history, unknown=places, more="known: {booked: {row: need, factor: 2}}")).split(
            "test"
        )
    np.testing.assert_allclose(test.objective, (history["d"] - history["f"] + 14)[-30:])


def test_a_dearer_supplier_is_no_slack(task):
    model = "Minimize\n 2 ship(a) + 3 ship(b)\nSubject To\n need: ship(a) + ship(b) >= 1\nBounds\n ship(a) <= 8\nEnd"
    with warnings.catch_warnings(action="error"):
        TableDataModule(task(demands(), model)).describe()


@pytest.mark.parametrize("name", ["blend", "heating", "cafe", "pump"])
def test_the_examples_are_quiet(examples, name):
    with warnings.catch_warnings(action="error"):
        TableDataModule(examples / name / "task.yaml").describe()
