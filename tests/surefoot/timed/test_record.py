"""A policy scores the plans that it issued, whoever forecasts for it, and a what-if leaves no trace."""

import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import surefoot
from surefoot.cli import main

VENDOR = """
import surefoot


class Vendor(surefoot.Forecaster):
    tried_periods = 30

    def __init__(self, power):
        self.power = power

    def fit(self, history):
        self.bias = (history["demand"] - history["orders"] ** self.power).mean()

    def predict(self, history, future):
        return future.assign(demand=future["orders"] ** self.power + self.bias)
"""


def model(folder, name="shop.lp", price=2, most=1000):
    (folder / name).write_text(f"Minimize\n {price} x\nSubject To\n need: x >= 1\nBounds\n x <= {most}\nEnd\n")
    return folder / name


@pytest.fixture(scope="module")
def rows():
    """Demand follows the orders that were booked."""
    rng = np.random.default_rng(0)
    orders = rng.normal(100, 20, 100).round(1)
    demand = (orders + rng.normal(10, 3, 100)).round(1)
    return pd.DataFrame({"date": pd.date_range("2024-01-01", periods=100), "orders": orders, "demand": demand})


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    keys = {"time": "date", "features": ["orders"], "unknown": {"demand": {"row": "need"}}}
    return keys | {"model": model(tmp_path_factory.mktemp("shop"))}


@pytest.fixture(scope="module")
def first_80_days(shop, rows):
    surefoot.Policy(shop, risk=0.1, forecaster="linear").fit(rows[:80]).save(path := shop["model"].with_name("p.ckpt"))
    return path


@pytest.fixture
def here(first_80_days, rows, tmp_path, monkeypatch):
    """A working folder with the policy, the next day's row, and what came of that day."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.ckpt").write_bytes(first_80_days.read_bytes())
    rows[80:81].drop(columns="demand").to_csv("new.csv", index=False)
    rows[80:81].to_csv("observed.csv", index=False)
    return tmp_path


def decide(*options):
    main(["decide", "--ckpt_path=p.ckpt", "--input=new.csv", "--output=plan.csv", *options])
    return pd.read_csv("plan.csv")


def update(*options):
    main(["update", "--ckpt_path=p.ckpt", "--input=observed.csv", "--output=p.ckpt", *options])
    return surefoot.load("p.ckpt").record


@pytest.mark.parametrize("door", ["python", "commands"])
def test_the_record_counts_the_issued_plans_that_failed_although_a_feature_was_revised(here, rows, door):
    """On every other day, some orders are booked only after the plan is made."""
    policy, plans = surefoot.load("p.ckpt"), []
    for today in range(80, 92):
        observed = rows[today : today + 1]
        new = observed[["date"]].assign(orders=observed["orders"] - 25 * (today % 2))
        if door == "python":
            plans.append(policy.decide(new))
            record = policy.update(observed).record
        else:
            new.to_csv("new.csv", index=False)
            observed.to_csv("observed.csv", index=False)
            before = (here / "p.ckpt").read_bytes()
            plans.append(decide())
            assert (here / "p.ckpt").read_bytes() == before
            record = update()
    x = pd.concat(plans)["x"].to_numpy()
    short = x < rows["demand"][80:92].to_numpy()
    assert 3 <= short.sum() < 9 and record["failed"].tolist() == short.tolist()
    assert record["date"].tolist() == rows["date"][80:92].tolist()
    np.testing.assert_allclose(record["realised"], 2 * x)


def test_the_last_plan_counts_unless_the_user_gives_their_own(here, rows):
    policy = surefoot.load("p.ckpt")
    policy.decide(rows[80:81])
    last = policy.decide(rows[80:81].assign(orders=60))
    assert policy.update(rows[80:81]).record["realised"].tolist() == pytest.approx(last["objective"].tolist())
    assert policy.update(rows[80:81], plans=last.assign(x=500)).record.iloc[:, 1:].to_numpy().tolist() == [[0, 1000]]
    decide().assign(x=7).to_csv("used.csv", index=False)
    assert update("--plans=used.csv").iloc[:, 1:].to_numpy().tolist() == [[1, 14]]


def test_a_what_if_shows_another_risk_or_model_and_changes_nothing(here, rows):
    policy, new = surefoot.load("p.ckpt"), rows[80:81]
    plan = policy.decide(new)
    bold, same, safe = (policy.decide(new, risk=risk)["x"][80] for risk in (0.4, 0.1, 0.01))
    assert bold < same == pytest.approx(plan["x"][80]) and 1.5 < safe - same < 6
    dearer = policy.with_model(model(here, "dearer.lp", price=3))
    assert_frame_equal(dearer.decide(new), plan.assign(objective=3 * plan["x"]))
    assert dearer.update(new).record["realised"][0] == pytest.approx(3 * same) and policy.record.empty
    assert policy.update(new).record["realised"][0] == pytest.approx(2 * same)

    issued = decide()
    assert decide("--risk=0.01", "--model=dearer.lp")["objective"][0] == pytest.approx(3 * safe)
    assert decide("--model=dearer.lp")["objective"][0] == pytest.approx(3 * same)
    assert decide("--risk=1%")["x"][0] == pytest.approx(safe)
    assert update()["realised"][0] == pytest.approx(issued["objective"][0])


def test_a_model_that_lacks_the_tasks_row_is_refused(here, refusal):
    (here / "other.lp").write_text(model(here).read_text().replace("need", "want"))
    assert "'need'" in refusal("decide", "--ckpt_path=p.ckpt", "--input=new.csv", "--output=o.csv", "--model=other.lp")


def test_decide_falls_back_and_exits_with_3_if_an_instance_has_no_plan(here, rows):
    rows[80:82].assign(orders=[70, 140]).to_csv("new.csv", index=False)
    model(here, "small.lp", most=120)
    plans = decide("--model=small.lp")
    assert plans["status"].tolist() == ["optimal", "relaxed"] and plans["x"][1] == 120
    with pytest.raises(SystemExit) as stop:
        decide("--model=small.lp", "--fallback=false")
    strict = pd.read_csv("plan.csv")
    assert stop.value.code == 3 and strict["status"].tolist() == ["optimal", "infeasible"]
    assert strict["x"][0] == plans["x"][0] and np.isnan(strict["x"][1])


def test_a_users_forecaster_is_loaded_only_on_trust_and_then_plans_alike(here, shop, rows, monkeypatch, refusal):
    (here / "my_vendor.py").write_text(VENDOR)
    monkeypatch.syspath_prepend(here)
    policy = surefoot.Policy(shop, risk=0.1, forecaster=__import__("my_vendor").Vendor(power=1)).fit(rows[:80])
    policy.save("p.ckpt")
    plan = policy.decide(rows[80:81])
    assert 11 < plan["x"][80] - rows["orders"][80] < 18

    del sys.modules["my_vendor"]
    with pytest.raises(surefoot.InputError, match=r"my_vendor.*trust"):
        surefoot.load("p.ckpt")
    assert "--trust" in refusal("decide", "--ckpt_path=p.ckpt", "--input=new.csv", "--output=plan.csv")
    assert "my_vendor" not in sys.modules
    assert decide("--trust=my_vendor")["x"][0] == pytest.approx(plan["x"][80])
    del sys.modules["my_vendor"]
    loaded = surefoot.load("p.ckpt", trust=["my_vendor"])
    assert_frame_equal(*(each.update(rows[80:99]).decide(rows[99:]) for each in (policy, loaded)))
    del sys.modules["my_vendor"]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda future: future["orders"].to_numpy(), "must return a DataFrame, not ndarray"),
        (lambda future: future, "returned no column 'demand'"),
        (lambda future: future.assign(demand=1)[:0], "returned 0 rows for the 1 of `future`"),
        (lambda future: future.assign(demand=1, date=pd.Timestamp("2000")), "returned other rows"),
        (lambda future: future.assign(demand=np.nan), "gave no number for any"),
    ],
)
def test_a_forecaster_that_answers_wrongly_is_refused_at_the_fit(shop, rows, answer, message):
    class Faulty(surefoot.Forecaster):
        def predict(self, history, future):
            return answer(future)

    with pytest.raises(surefoot.InputError, match=f"Faulty.predict {message}"):
        surefoot.Policy(shop, forecaster=Faulty()).fit(rows[:30])
