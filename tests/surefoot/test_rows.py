"""Tasks without time keep their risk: with few rows, with inputs that are lacking, and in what-ifs."""

import json
import warnings
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import torch
from pandas.testing import assert_frame_equal
from scipy.stats import norm
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

import odece
import surefoot
from datamodules.table.task import read_task
from odece.risk.checks import require_steady
from surefoot.cli import main

STOCK = "Minimize\n x\nSubject To\n need: x >= 1\nEnd"
TWO_SOURCES = "Minimize\n x + 3 bought\nSubject To\n need: x + bought >= 1\n room: x <= 1\nEnd"


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    def written(model=STOCK, features=("heat",), **keys):
        (path := tmp_path_factory.mktemp("task") / "m.lp").write_text(model)
        return {"model": path, "features": list(features), "unknown": {"demand": {"row": "need"}}} | keys

    return written


def days(count, seed=0):
    """Demand has a spread of 5 around 100 + 10 heat."""
    rng = np.random.default_rng(seed)
    heat = rng.normal(20, 3, count)
    return pd.DataFrame({"heat": heat, "demand": 100 + 10 * heat + rng.normal(0, 5, count)})


def fitted(task, history, forecaster=None, **settings):
    return surefoot.Policy(task, forecaster=forecaster or Ridge(), **settings).fit(history)


def chance_of_failing(plan, heat):
    return norm.sf(plan["x"], 100 + 10 * heat, 5).mean()


@pytest.mark.filterwarnings("ignore:.*cannot certify")
@pytest.mark.parametrize(
    ("rows", "confidence", "forecaster"),
    [(100, 0.95, Ridge()), (40, None, Ridge()), (100, 0.95, DecisionTreeRegressor())],
)
def test_too_few_rows_to_certify_still_fail_at_about_the_risk(task, rows, confidence, forecaster):
    new, stock, chances = days(100, 99), task(), []
    for seed in range(12):
        policy = fitted(stock, days(rows, seed), forecaster, confidence=confidence, seed=seed)
        assert policy.certificate is None and f"errors of {rows} instances" in repr(policy)
        chances.append(chance_of_failing(policy.decide(new), new["heat"]))
    assert 0.02 < np.mean(chances) < 0.075


DRIFTS = {"a trend": lambda share: 60 * share, "a late step": lambda share: 15 * (share > 0.9)}


@pytest.mark.parametrize("drift", DRIFTS)
@pytest.mark.parametrize(("rows", "split"), [(150, {}), (1000, {}), (1000, {"split": "chronological"})])
def test_a_table_that_drifts_is_refused(task, drift, rows, split):
    history = days(rows)
    history["demand"] += DRIFTS[drift](np.arange(rows) / rows)
    with pytest.raises(surefoot.InputError, match="Give the task a `time`"):
        fitted(task(**split), history)


def test_an_order_that_is_harmless_or_means_nothing_is_let_through(task):
    history = days(600)
    assert fitted(task(split="random"), history.iloc[np.argsort(history["demand"] - 10 * history["heat"])]).certificate
    assert fitted(task(), history.sort_values("heat")).certificate
    assert fitted(task(), history.assign(demand=history["demand"] - 15 * (history.index > 500))).certificate


def test_rows_in_random_order_are_hardly_ever_taken_for_drift():
    rng = np.random.default_rng(0)
    for _ in range(200):
        require_steady(rng.standard_t(3, rng.integers(8, 2000)).round(rng.integers(3)), rng.uniform(0.01, 0.3), "")


@pytest.fixture(scope="module")
def shop(task):
    """An offer, on a third of the days, adds 100 to the demand. The shop in town sells 300 more than the others."""
    rng, history = np.random.default_rng(1), days(900)
    history["offer"], history["shop"] = (rng.random(900) < 1 / 3) * 1.0, rng.choice(["town", "port", "hill"], 900)
    history["demand"] += 100 * history["offer"] + 300 * (history["shop"] == "town")
    history["felt"] = history["heat"] + rng.normal(0, 0.2, 900)
    history.loc[5, "offer"] = np.nan
    return history, task(features=["heat", "felt", "offer", "shop"])


@pytest.fixture(scope="module")
def policy(shop):
    return fitted(shop[1], shop[0])


DAY = {"heat": 20, "felt": 20, "offer": 0, "shop": "port"}


@pytest.mark.parametrize(
    ("change", "said", "least", "most"),
    [
        ({"offer": None}, "'offer' is missing", 400, 420),
        ({"shop": "airport"}, "the category 'airport' of 'shop' was not met", 600, 650),
        ({"shop": None}, "'shop' is missing", 600, 650),
        # The other feature tells the heat, so little is lost.
        ({"heat": 293.15}, "'293.15' is far outside the history", 305, 320),
        ({"heat": None, "felt": -1e300}, "'heat' is missing|far outside", 340, 365),
        (dict.fromkeys(DAY, "NA"), "is missing", 690, 770),
    ],
)
def test_a_feature_that_is_lacking_is_forecast_and_the_margin_covers_it(policy, change, said, least, most):
    with pytest.warns(UserWarning, match=said):
        plan = policy.decide(pd.DataFrame([DAY, DAY | change, DAY]))
    assert least < plan["x"][1] < most
    assert plan["x"][0] == plan["x"][2] == pytest.approx(policy.decide(pd.DataFrame([DAY]))["x"][0])


@pytest.mark.filterwarnings("ignore:.*is missing")
def test_plans_with_blanks_at_random_fail_at_about_the_risk(policy, tmp_path):
    rng, new = np.random.default_rng(5), days(1500, 5)
    new = new.assign(offer=(rng.random(1500) < 1 / 3) * 1.0, felt=new["heat"] + rng.normal(0, 0.2, 1500), shop="port")
    new["demand"] += 100 * new["offer"]
    for column in ("heat", "felt", "offer"):
        new.loc[rng.random(1500) < 0.4, column] = np.nan
    policy.save(tmp_path / "p.ckpt")
    plan = surefoot.load(tmp_path / "p.ckpt").decide(new)
    assert 0.015 < (plan["x"] < new["demand"]).mean() < 0.065


@pytest.mark.filterwarnings("ignore:.*is missing")
def test_a_row_whose_only_feature_is_blank_keeps_its_place(task, tmp_path):
    policy, new = fitted(task(), days(300)), pd.DataFrame({"heat": [None, 24, None, 16]})
    expected = policy.decide(new)
    files = {
        "pandas.csv": new.to_csv(index=False),
        "sheet.csv": "Next week\n\nheat\n\n24\n\n16\n",
        "more.csv": "heat;note\n;\n24;\n\n;\n16;\n;\n",
        "spaced.csv": 'heat\r\r\n""\r\r\n24\r\r\n""\r\r\n16\r\r\n',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, newline="")
    new.to_excel(tmp_path / "book.xlsx", index=False)
    for name in [*files, "book.xlsx"]:
        assert_frame_equal(policy.decide(tmp_path / name), expected)
    new[:3].to_csv(tmp_path / "last.csv", index=False)
    assert_frame_equal(policy.decide(tmp_path / "last.csv"), expected[:3])


def test_a_blank_that_the_history_often_has_keeps_its_meaning(task):
    history = days(600).assign(fair=np.where(np.arange(600) % 5, 1.0, np.nan))
    history["demand"] += 50 * history["fair"].isna()
    with warnings.catch_warnings(action="error", category=UserWarning):
        policy = fitted(task(features=["heat", "fair"]), history)
        plan = policy.decide(pd.DataFrame({"heat": 20, "fair": [1, None]}))
    np.testing.assert_allclose(plan["x"], [310, 360], atol=6)


@pytest.mark.filterwarnings("ignore:.*is missing")
def test_priced_rows_cover_a_blank_too(task):
    policy = fitted(task(shortfall={"need": 10}), days(600))
    plan = policy.decide(pd.DataFrame({"heat": [20, None], "note": "x"}))
    np.testing.assert_allclose(plan["x"], norm.ppf(0.9, 300, [5, 925**0.5]), atol=6)


@pytest.mark.filterwarnings("ignore:.*is missing")
def test_a_blank_known_column_is_forecast_on_its_strict_side(task):
    rng, history = np.random.default_rng(2), days(700).assign(day=np.arange(700) % 7)
    history["room"] = np.where(history["day"] >= 5, 20, 150)
    history["booked"], history["price"] = rng.normal(50, 10, 700), rng.uniform(2, 4, 700)
    known = {"room": {"row": "room"}, "booked": {"row": "need"}, "price": {"variable": "bought"}}
    policy = fitted(task(TWO_SOURCES, ["heat", "day"], known=known, recourse=[]), history)
    day = {"heat": 20, "day": 5, "room": 20, "booked": 50, "price": 3}
    changes = [{}, {"room": None}, {"room": None, "day": 2}, {"booked": None}, {"price": None}]
    plan = policy.decide(pd.DataFrame([day | change for change in changes]))
    np.testing.assert_allclose(plan["x"], [20, 20, 150, 20, 20], atol=1)
    assert 17 < plan["bought"][3] - plan["bought"][0] < 32
    assert plan["objective"][4] == pytest.approx(plan["objective"][0], rel=0.05)


@pytest.fixture(scope="module")
def saved(task, tmp_path_factory):
    fitted(task(), days(1000), risk=0.1).save(path := tmp_path_factory.mktemp("saved") / "p.ckpt")
    return path


def test_another_risk_is_met_and_changes_nothing(saved):
    policy, new = surefoot.load(saved), days(100, 99)
    before = policy.decide(new)
    risks = (0.001, 0.01, 0.09, 0.1, 0.11, 0.3)
    chances = [chance_of_failing(policy.decide(new, risk=risk), new["heat"]) for risk in risks]
    assert chances == sorted(set(chances)) and chances[1] < 0.015 and 0.22 < chances[-1] < 0.35
    assert_frame_equal(policy.decide(new), before)
    assert_frame_equal(policy.decide(new, risk=0.1), before)


def test_another_model_keeps_the_forecaster_and_earns_its_own_certificate(task, saved, tmp_path):
    policy, new = surefoot.load(saved), days(20, 99)
    before = policy.decide(new)

    def with_model(model):
        return policy.with_model(task(model)["model"])

    assert with_model(STOCK).certificate == policy.certificate
    with_model("Minimize\n half\nSubject To\n need: 0.5 half >= 1\nEnd").save(tmp_path / "halves.ckpt")
    halves = surefoot.load(tmp_path / "halves.ckpt")
    np.testing.assert_allclose(halves.decide(new)["half"], 2 * before["x"])
    assert halves.certificate.risk == 0.1
    with pytest.warns(UserWarning, match="no optimum|cannot certify"):
        assert with_model(STOCK.replace("End", "Bounds\n x <= 310\nEnd")).certificate is None
    assert_frame_equal(policy.decide(new), before)
    other = read_task(task(TWO_SOURCES, known={"room": {"row": "room"}}))
    with pytest.raises(surefoot.InputError, match="same known and unknown"):
        odece.load(saved).with_problem(other.problem_with(other.known, other.unknown))


@pytest.mark.filterwarnings("ignore:.*is missing")
def test_a_checkpoint_without_samples_reads_its_history_again_or_refuses(task, tmp_path):
    keys, new = task(table="h.csv"), pd.DataFrame({"heat": [20, None], "note": "x"})
    days(600).to_csv(tmp_path / "h.csv", index=False)
    (tmp_path / "t.yaml").write_text(json.dumps(keys, default=str))
    policy = fitted(tmp_path / "t.yaml", None)
    policy.save(path := tmp_path / "p.ckpt")
    checkpoint = torch.load(path)
    checkpoint["odece"]["samples"] = {}
    torch.save(checkpoint, path)
    assert_frame_equal(surefoot.load(path).decide(new), policy.decide(new))
    days(601).to_csv(tmp_path / "h.csv", index=False)
    with pytest.raises(surefoot.InputError, match=r"row 1: a value that is missing .* Fit again"):
        surefoot.load(path).decide(new)
    assert 2 < surefoot.load(path).decide(new[:1], risk=0.01)["x"][0] - policy.decide(new[:1])["x"][0] < 8


@pytest.mark.parametrize(("forecaster", "keys"), [("trees", {}), ("auto", {"shortfall": {"need": 4}})])
def test_where_nothing_is_trained_lightning_is_not_called_and_would_agree(task, fit, tmp_path, forecaster, keys):
    days(400).to_csv(tmp_path / "h.csv", index=False)
    (path := tmp_path / "t.yaml").write_text(json.dumps(task(table="h.csv", **keys), default=str))
    with patch("lightning.Trainer.fit", side_effect=AssertionError):
        fitted(path, None, forecaster, risk=0.1).save(tmp_path / "p.ckpt")
    options = [f"--model.predictor={forecaster}", "--model.risk=0.1", "--model.confidence=0.95"]
    run = fit("--config=configs/table.yaml", "--data.task", path, *options)
    ours, theirs = (surefoot.load(each).decide(days(5)) for each in (tmp_path / "p.ckpt", run / "model.ckpt"))
    assert_frame_equal(ours, theirs, check_exact=True)
    main(["test", f"--config={run}/config.yaml", f"--ckpt_path={tmp_path}/p.ckpt"])


def test_a_checkpoint_from_the_middle_of_a_run_gets_its_margin_as_it_is_loaded(fit, small_knapsack):
    run = fit(*small_knapsack, "--trainer.max_epochs=1", "--model.risk=0.1", "--model.confidence=0.9")
    assert odece.load(run / "checkpoints/last.ckpt").certificate == odece.load(run / "model.ckpt").certificate
    assert odece.load(run / "model.ckpt").certificate.risk == 0.1
