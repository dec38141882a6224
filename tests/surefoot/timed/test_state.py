"""Tasks whose periods are tied by a state, checked against simulators that are written out here."""

import numpy as np
import pandas as pd
import pytest
import yaml
from pandas.testing import assert_frame_equal

import surefoot
from surefoot.cli import main

SHELF = """Minimize
 cost: 0.5 left + 4 lost + 0.1 order
Subject To
 shelf: left + sold = 1
 demand: sold + lost = 1
Bounds
 order <= 60
General
 order
End
"""
TANK = """Minimize
 bill: 0.3 buy - 0.05 sell
Subject To
 tank: level - 0.9 fill + drain = 1
 meter: buy - sell + drain - fill = 1
 size: level <= 5
Bounds
 fill <= 3
 drain <= 3
End
"""
STATE = {"stock": {"row": "shelf", "next": "left"}, "due": {"row": "shelf", "next": "order", "delay": 2}}
SLOTS = ["stock", "due_1", "due_2"]
DAYS = pd.date_range("2024-01-01", periods=52)
START = DAYS[40]
OPENING = pd.DataFrame({"shop": ["north", "south"], "stock": [14, 0], "due_1": [3, 25], "due_2": [0, 11]})


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    (model := tmp_path_factory.mktemp("shelf") / "shelf.lp").write_text(SHELF)
    keys = {"time": "date", "group": ["shop"], "unknown": {"wanted": {"row": "demand"}}, "refit_every": 5}
    return keys | {"model": str(model), "recourse": ["sold", "lost", "left"], "state": STATE}


@pytest.fixture(scope="module")
def sales():
    frame = pd.MultiIndex.from_product([DAYS, OPENING["shop"]], names=["date", "shop"]).to_frame(False)
    return frame.assign(wanted=np.random.default_rng(0).poisson(np.tile([6, 15], len(DAYS))))


def back_test(task, history, state=OPENING):
    return surefoot.backtest(surefoot.Policy(task, forecaster="linear"), history, START, state=state)


@pytest.fixture(scope="module")
def result(shelf, sales):
    return back_test(shelf, sales)


@pytest.fixture(scope="module")
def stored(shelf, sales, tmp_path_factory):
    path = tmp_path_factory.mktemp("policy") / "p.ckpt"
    surefoot.Policy(shelf, forecaster="linear").fit(sales[sales["date"] < START]).save(path)
    return path


def next_day(state, order, wanted):
    """The next state, and the day's cost."""
    stock, arriving, on_its_way = state
    left, lost = np.maximum(stock + arriving - wanted, 0), np.maximum(wanted - stock - arriving, 0)
    return np.array([left, on_its_way, order]), 0.5 * left + 4 * lost + 0.1 * order


def test_a_shelf_that_is_simulated_apart_has_the_same_states_and_costs(result, sales):
    state, costs = OPENING[SLOTS].to_numpy().T, []
    for date, plans in result.decisions.groupby("date"):
        np.testing.assert_allclose(plans[SLOTS].T, state, atol=1e-6)
        state, cost = next_day(state, plans["order"].to_numpy(), sales[sales["date"] == date]["wanted"].to_numpy())
        costs += cost.tolist()
    assert len(costs) == 24 and result.decisions["realised"].tolist() == pytest.approx(costs)
    assert result.figures["mean_objective"] == pytest.approx(np.mean(costs))
    # To order nothing would lose 42 a day.
    assert result.figures["mean_optimum"] < np.mean(costs) < 12 and (result.decisions["order"] % 1 == 0).all()


@pytest.fixture(scope="module")
def tank(tmp_path_factory):
    """A task and its history. The load is measured before each period is decided, and every other period is dear."""
    (model := tmp_path_factory.mktemp("tank") / "tank.lp").write_text(TANK)
    load = np.random.default_rng(0).uniform(1, 2, len(DAYS)).round(2)
    task = {"model": model, "time": "date", "horizon": 4, "recourse": ["buy", "sell"]}
    task |= {"unknown": {"load": {"row": "meter"}}, "measured": ["load"], "known": {"price": {"variable": "buy"}}}
    task["state"] = {"stored": {"row": "tank", "next": "level"}}
    return task, pd.DataFrame({"date": DAYS, "load": load, "price": np.resize([0.1, 0.5], len(DAYS))})


def test_a_tank_that_is_simulated_apart_has_the_same_states_and_costs(tank):
    plans, truth = back_test(*tank, pd.DataFrame({"stored": [1.5]})).decisions, tank[1][40:]
    level = 1.5 + (0.9 * plans["fill"] - plans["drain"]).cumsum()
    drawn = truth["load"].to_numpy() + plans["fill"] - plans["drain"]
    np.testing.assert_allclose(plans["stored"], [1.5, *level[:-1]], atol=1e-6)
    np.testing.assert_allclose(plans["realised"], drawn * np.where(drawn > 0, truth["price"], 0.05), atol=1e-6)
    assert plans["realised"].sum() < 0.45 * (truth["load"] * truth["price"]).sum()


def test_only_the_first_period_is_decided_and_a_state_that_no_plan_can_follow_is_refused(tank):
    task, history = tank
    policy = surefoot.Policy(task, forecaster="linear").fit(history[:41])
    (plan,) = policy.decide(history[41:45].assign(stored=[4, None, None, None])).to_dict("records")
    assert (plan["date"], plan["stored"]) == (DAYS[41], 4) and plan["drain"] >= history["load"][41] - 1e-6
    with pytest.raises(surefoot.InputError, match="cannot take the state stored 9: no plan meets its rows"):
        policy.decide(history[41:45].assign(stored=9))


def test_no_plan_changes_with_a_later_outcome(shelf, sales, result):
    changed = back_test(shelf, sales.assign(wanted=sales["wanted"] + 5 * (sales["date"] >= DAYS[46]))).decisions
    before, after = (each.drop(columns="realised") for each in (result.decisions, changed))
    assert_frame_equal(before[:14], after[:14], check_exact=True)
    assert after["order"][14:].sum() > before["order"][14:].sum()


def test_deciding_and_updating_through_files_equal_the_back_test(shelf, sales, stored, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sales.to_csv("history.csv", index=False)
    OPENING.to_csv("start.csv", index=False)
    (tmp_path / "task.yaml").write_text(yaml.safe_dump(shelf | {"table": "history.csv"}, sort_keys=False))
    main(f"backtest --task task.yaml --start {START.date()} --state start.csv --forecaster linear --output out".split())

    (tmp_path / "p.ckpt").write_bytes(stored.read_bytes())
    state, plans = OPENING[SLOTS].to_numpy().T, []
    for _, rows in sales[sales["date"] >= START].groupby("date"):
        rows[["date", "shop"]].assign(**dict(zip(SLOTS, state, strict=True))).to_csv("new.csv", index=False)
        main(["decide", "--ckpt_path=p.ckpt", "--input=new.csv", "--output=plan.csv"])
        plans.append(pd.read_csv("plan.csv"))
        state, _ = next_day(state, plans[-1]["order"].to_numpy(), rows["wanted"].to_numpy())
        rows.to_csv("observed.csv", index=False)
        main(["update", "--ckpt_path=p.ckpt", "--input=observed.csv", "--output=p.ckpt"])
    daily = pd.concat(plans, ignore_index=True).assign(realised=surefoot.load("p.ckpt").record["realised"])
    assert_frame_equal(daily, pd.read_csv("out/decisions.csv"), check_like=True, check_dtype=False, atol=1e-6)


def test_only_issued_plans_are_scored_and_what_ifs_take_the_state(stored, sales, tmp_path):
    policy, new = surefoot.load(stored), OPENING.assign(date=START)
    (tmp_path / "small.lp").write_text(SHELF.replace("order <= 60", "order <= 25").replace("0.1 order", "9 order"))
    assert policy.with_model(tmp_path / "small.lp").decide(new)["order"].tolist() == [0, 0]
    observed = sales[sales["date"] == START]
    assert policy.update(observed).record.empty
    _, cost = next_day(OPENING[SLOTS].to_numpy().T, np.array([2, 5]), observed["wanted"].to_numpy())
    assert policy.update(observed, plans=new.assign(order=[2, 5])).record["realised"].tolist() == pytest.approx(cost)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.assign(stock=[3, -2]), "row 1, column 'stock': the model cannot take a state of '-2'"),
        (lambda rows: rows.assign(due_2=[61, 0]), "cannot take a state of '61'.*'order', which lies from 0 to 60"),
        (lambda rows: rows.drop(columns="due_2"), "no column 'due_2'"),
        (lambda rows: rows.assign(stock=[3, None]), "no value of the state 'stock' for shop 'south'"),
    ],
)
def test_a_state_that_is_lacking_or_impossible_is_refused(stored, change, message):
    with pytest.raises(surefoot.InputError, match=message):
        surefoot.load(stored).decide(change(OPENING).assign(date=START))


def test_a_start_that_lacks_a_column_or_a_group_is_refused(shelf, sales):
    with pytest.raises(surefoot.InputError, match="no column 'due_1'"):
        back_test(shelf, sales, OPENING.drop(columns="due_1"))
    with pytest.raises(surefoot.InputError, match="no value of the state 'stock' for shop 'south'"):
        back_test(shelf, sales, OPENING[:1])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"state": {"stock": {"row": "shelf", "next": "lefft"}}}, "'lefft', which is no variable.*mean 'left'"),
        ({"state": {"stock": {"row": "shelf"}}}, "needs `next`"),
        ({"lead": 2}, "`lead`.*`delay`"),
        ({"horizon": 2}, "Make it at least 3"),
        ({"horizon": 10**9}, "the limit is 336 periods"),
        ({"state": {"due": {"row": "shelf", "next": "order", "delay": 10**9}}}, "the limit is 335 periods"),
        ({"failure": ["order"]}, "`failure`: the model has no recourse variable 'order'"),
    ],
)
def test_faults_of_a_task_with_state_are_named(shelf, sales, keys, message):
    with pytest.raises(surefoot.InputError, match=message):
        surefoot.Policy(shelf | keys, forecaster="linear").fit(sales)


def test_a_horizon_that_is_unbounded_is_refused(shelf, sales, tmp_path):
    """Each unit that is ordered earns more than it costs to keep."""
    (tmp_path / "m.lp").write_text(SHELF.replace("+ 0.1 order", "- 9 order").replace("order <= 60", "order >= 0"))
    with pytest.raises(surefoot.InputError, match="unbounded"):
        surefoot.Policy(shelf | {"model": tmp_path / "m.lp"}, forecaster="linear").fit(sales)


def test_a_horizon_with_too_many_numbers_is_refused(shelf, sales, tmp_path):
    rows = "".join(f" r{k}: {' + '.join(f'z{j}' for j in range(150))} + order >= {k}\n" for k in range(120))
    (tmp_path / "m.lp").write_text(SHELF.replace("Bounds", f"{rows}Bounds"))
    with pytest.raises(surefoot.InputError, match="the limit is 5,000,000"):
        surefoot.Policy(shelf | {"model": tmp_path / "m.lp", "horizon": 336}, forecaster="linear").fit(sales)


def test_with_failure_a_lower_risk_orders_more_and_periods_out_of_reach_do_not_count(shelf, sales, tmp_path):
    (tmp_path / "m.lp").write_text(SHELF.replace("4 lost", "0 lost"))
    task = shelf | {"model": tmp_path / "m.lp", "failure": ["lost"]}
    policy = surefoot.Policy(task, forecaster="linear").fit(sales[sales["date"] < START])
    orders = [policy.decide(OPENING.assign(date=START), risk=risk)["order"].sum() for risk in (0.3, 0.05, 0.005)]
    assert orders[0] < orders[1] < orders[2]
    for date in DAYS[40:43]:
        policy.decide(OPENING.assign(date=date, stock=[50, 0], due_1=0))
        policy.update(sales[sales["date"] == date])
    np.testing.assert_array_equal(policy.record["failed"], [np.nan] * 4 + [0, 1])


@pytest.mark.parametrize(("fee", "horizon"), [(40, 6), (300, 10)])
def test_a_fee_for_each_order_is_not_put_off_for_ever(tmp_path, fee, horizon):
    (tmp_path / "fee.lp").write_text(
        f"Minimize\n cost: 0.2 left + 5 lost + {fee} ordering\nSubject To\n shelf: left + sold = 1\n"
        " demand: sold + lost = 1\n most: order - 5000 ordering <= 0\nBinary\n ordering\nEnd\n"
    )
    task = {"model": tmp_path / "fee.lp", "time": "date", "unknown": {"wanted": {"row": "demand"}}, "horizon": horizon}
    task |= {"recourse": ["sold", "lost", "left"], "state": STATE | {"due": {"row": "shelf", "next": "order"}}}
    history = pd.DataFrame({"date": DAYS[:21], "wanted": np.random.default_rng(0).normal(10, 0.3, 21)})
    policy = surefoot.Policy(task, forecaster="linear").fit(history)
    plan = policy.decide(pd.DataFrame({"date": DAYS[21:22], "stock": 0, "due": 0}))
    # One order for all the days that it can reach is the cheapest.
    assert plan["order"].item() == pytest.approx(10 * (horizon - 1), rel=0.1)
