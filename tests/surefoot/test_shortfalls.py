"""Rows that may break at a price, and recourse."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.linear_model import LinearRegression

import surefoot

NEW = pd.DataFrame({"f": [0.0, 1.0]})


@pytest.fixture
def fitted(tmp_path):
    """Demand is 100 + 20 f, with a deviation of 10."""
    rng = np.random.default_rng(0)
    f, noise = rng.uniform(-1, 2, 1500), rng.permutation(norm.ppf((np.arange(1500) + 0.5) / 1500))
    history = pd.DataFrame({"f": f, "d": 100 + 20 * f + 10 * noise, "e": 50 + rng.normal(0, 5, 1500)})

    def policy(model, forecaster="linear", **keys):
        (tmp_path / "m.lp").write_text(model + "\nEnd")
        task = {"model": tmp_path / "m.lp", "features": "f", "unknown": {"d": {"row": "need"}}} | keys
        return surefoot.Policy(task, risk=0.1, forecaster=forecaster).fit(history)

    return policy


@pytest.mark.parametrize("price", [1.25, 4, 30])
def test_a_newsvendor_orders_its_critical_quantile(fitted, price):
    policy = fitted("Minimize\n x\nSubject To\n need: x >= 1", shortfall={"need": price})
    plan, z = policy.decide(NEW), norm.ppf(1 - 1 / price)
    np.testing.assert_allclose(plan["x"], [100 + 10 * z, 120 + 10 * z], atol=1.6)
    np.testing.assert_allclose(plan["objective"], np.array([100, 120]) + 10 * price * norm.pdf(z), atol=1.6)
    assert list(plan.columns) == ["status", "objective", "x"] and "No constraint can break" in repr(policy)


def test_a_shortfall_and_the_models_own_slack_agree(fitted, tmp_path):
    priced = fitted("Minimize\n x\nSubject To\n need: x >= 1", shortfall={"n*": 4}).decide(NEW)
    fitted("Minimize\n x + 4 lost\nSubject To\n need: x + lost >= 1", recourse=["lo*"]).save(tmp_path / "p.ckpt")
    own = surefoot.load(tmp_path / "p.ckpt").decide(NEW)
    np.testing.assert_allclose(own[["objective", "x"]], priced[["objective", "x"]])
    np.testing.assert_allclose(own["lost"], (own["objective"] - own["x"]) / 4)


def test_an_equality_takes_two_prices_or_general_recourse(fitted):
    model, regression = "Minimize\n x\nSubject To\n need: x = 1", LinearRegression()
    priced = fitted(model, regression, shortfall={"need": 9}, surplus={"need": 1}).decide(NEW)
    own = "Minimize\n x + 9 under + over\nSubject To\n need: x + under - over = 1"
    general = fitted(own, regression, recourse=["under", "over"]).decide(NEW)
    np.testing.assert_allclose(priced["x"], np.array([100, 120]) + 10 * norm.ppf(0.8), atol=1.6)
    np.testing.assert_allclose(general[["objective", "x"]], priced[["objective", "x"]], atol=1)
    with pytest.raises(surefoot.InputError, match=r"price both of its sides .* or list its slack"):
        fitted(model, shortfall={"need": 9})


def test_a_shortfall_lowers_a_profit_and_hard_rows_keep_their_risk(fitted):
    model = "Maximize\n - x - y\nSubject To\n need: x >= 1\n must: y >= 1"
    policy = fitted(model, unknown={"d": {"row": "need"}, "e": {"row": "must"}}, shortfall={"need": 2})
    plan = policy.decide(NEW[:1]).iloc[0]
    assert plan["x"] == pytest.approx(100, abs=1.6) and 56 < plan["y"] < 60 and policy.certificate.instances == 225
    assert plan["objective"] == pytest.approx(-plan["x"] - plan["y"] - 20 * norm.pdf(0), abs=1.6)


def test_a_share_of_rows_is_certified(tmp_path):
    rng, names = np.random.default_rng(0), [f"x{row}" for row in range(15)]
    history = pd.DataFrame(rng.normal(100, 10, (2000, 15)) + rng.normal(0, 5, (2000, 1)), columns=names).assign(f=0)
    needs = "".join(f" r{name}: {name} >= 1\n" for name in names)
    (tmp_path / "m.lp").write_text(f"Minimize\n {' + '.join(names)}\nSubject To\n{needs}End")
    task = {"model": tmp_path / "m.lp", "features": "f", "unknown": {name: {"row": f"r{name}"} for name in names}}
    policy = surefoot.Policy(task | {"measure": "rows"}, risk=0.1, forecaster=LinearRegression()).fit(history)
    true_risk = norm.sf(policy.decide(history[:1])[names], 100, 125**0.5).mean()
    assert 0.04 < true_risk < 0.1 and "10% of uncertain rows" in repr(policy)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"shortfall": {"nede": 1}}, "`shortfall`: the model has no row 'nede'. Did you mean 'need'"),
        ({"surplus": {"need": -1}}, "must be at least 0"),
        ({"shortfall": {"need": "1,5"}}, "must be a number"),
        ({"recourse": ["z*"]}, "no variable 'z"),
    ],
)
def test_faults_are_named(fitted, keys, message):
    with pytest.raises(surefoot.InputError, match=message):
        fitted("Minimize\n x\nSubject To\n need: x >= 1", **keys)


@pytest.mark.parametrize("timing", [{}, {"time": "date"}], ids=["without time", "with time"])
def test_a_slow_seller_does_not_spoil_the_plan(tmp_path, timing):
    """A scenario with a demand below zero would leave `sell <= demand` with no solution."""
    rng, dates = np.random.default_rng(0), pd.date_range("2024-01-01", periods=300)
    history = pd.DataFrame({"date": dates, "f": rng.random(300), "d": rng.normal(100, 10, 300)})
    history["rare"] = rng.poisson(2 * history["f"])
    rows = "a: sell_a - make_a <= 0\n b: sell_b - make_b <= 0\n need_a: sell_a <= 1\n need_b: sell_b <= 1"
    (tmp_path / "m.lp").write_text(f"Maximize\n 5 sell_a + 5 sell_b - make_a - make_b\nSubject To\n {rows}\nEnd")
    unknown = {"d": {"row": "need_a"}, "rare": {"row": "need_b"}}
    task = {"model": tmp_path / "m.lp", "features": "f", "unknown": unknown, "recourse": "sell_*"} | timing
    policy = surefoot.Policy(task, forecaster=LinearRegression()).fit(history[:-1])
    plan = policy.decide(history[-1:].assign(f=0.05), fallback=False).iloc[0]
    assert plan["status"] == "optimal" and plan["make_b"] < 2
    assert plan["make_a"] == pytest.approx(100 + 10 * norm.ppf(0.8), abs=4)
