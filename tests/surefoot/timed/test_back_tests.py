import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.tree import DecisionTreeRegressor
from torch import nn

import surefoot


def daily(tmp_path, demand, rows=1, **keys):
    """A task that stocks each of some `rows` for its demand, and its history."""
    names = [f"x{row}" for row in range(rows)]
    needs = "".join(f" need_{row}: {name} >= 1\n" for row, name in enumerate(names))
    (tmp_path / "m.lp").write_text(f"Minimize\n {' + '.join(names)}\nSubject To\n{needs}End")
    dates = np.repeat(pd.date_range("2020-01-01", periods=len(demand)), rows)
    frame = pd.DataFrame({"date": dates, "item": np.tile(range(rows), len(demand)), "demand": np.ravel(demand)})
    task = {"model": tmp_path / "m.lp", "time": "date", "index": "item", "unknown": {"demand": {"row": "need_{item}"}}}
    return task | {"refit_every": 60} | keys, frame


def test_the_tracked_rate_meets_its_target_through_a_jump_a_trend_and_more_noise(tmp_path):
    days, noise = np.arange(800), np.random.default_rng(0).normal(size=800)
    demand = 100 + 60 * (days > 250) + 0.3 * (days - 400).clip(min=0) + np.where(days > 600, 15, 4) * noise
    task, frame = daily(tmp_path, demand)
    figures = surefoot.backtest(surefoot.Policy(task, 0.1, forecaster="linear"), frame, "2020-05-01").figures
    assert figures["infeasibility"] == pytest.approx(0.1, abs=0.02)
    assert figures["baselines"]["ridge_fitted_once"]["infeasibility"] > 0.2


def test_a_share_of_rows_is_tracked(tmp_path):
    task, frame = daily(tmp_path, np.random.default_rng(0).normal(100, 10, (260, 15)), 15, measure="rows")
    result = surefoot.backtest(surefoot.Policy(task, 0.1, forecaster="linear"), frame, "2020-04-01")
    short = result.decisions.filter(like="x").to_numpy() < frame["demand"].to_numpy().reshape(-1, 15)[91:]
    assert result.figures["infeasibility"] == pytest.approx(short.mean()) == pytest.approx(0.1, abs=0.02)
    assert short.any(1).mean() > 0.6


def test_the_figures_are_those_of_the_decisions_and_the_page_keeps_names_as_text(tmp_path):
    demand = np.random.default_rng(0).normal(100, 10, (160, 2))
    task, frame = daily(tmp_path, demand, 2, shortfall={"need_0": 4}, group="shop")
    result = surefoot.backtest(
        surefoot.Policy(task, 0.2, forecaster="linear"), frame.assign(shop="=<b>$x$"), "2020-04-10"
    )
    x, truth = result.decisions[["x0", "x1"]].to_numpy(), demand[100:]
    lost = (truth[:, 0] - x[:, 0]).clip(min=0)
    expected = {
        "instances": 60,
        "infeasibility": (x[:, 1] < truth[:, 1]).mean(),
        "mean_objective": (x.sum(1) + 4 * lost).mean(),
        "mean_optimum": truth.sum(1).mean(),
        "shortfall_cost": 4 * lost.mean(),
        "fill_rate": 1 - lost.sum() / truth[:, 0].sum(),
    }
    assert {name: result.figures[name] for name in expected} == pytest.approx(expected)
    baselines = result.figures["baselines"]
    assert baselines["quantile"]["fill_rate"] > baselines["point_forecast"]["fill_rate"] + 0.01
    assert baselines["quantile"]["mean_objective"] == pytest.approx(expected["mean_objective"], rel=0.01)

    result.write(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "=&lt;b&gt;$x$" in page and "<b>$" not in page and "Fill rate" in page and "need_1" in page
    assert "2020-04-10,'=<b>$x$,optimal" in (tmp_path / "decisions.csv").read_text()
    assert json.loads((tmp_path / "result.json").read_text())["instances"] == 60


def test_the_contest_takes_trees_only_where_they_decide_better(tmp_path):
    rng = np.random.default_rng(0)
    switch, noise = rng.uniform(-1, 1, 300), rng.normal(size=300)
    winners = []
    for effect in (20 * switch, 20 * (np.abs(switch - 0.3) < 0.25)):
        task, frame = daily(tmp_path, 100 + effect + noise, features="switch")
        winners.append(repr(surefoot.Policy(task, 0.1).fit(frame.assign(switch=switch))))
    assert "by pooled ridge" in winners[0] and "trees" in winners[1]


@pytest.mark.parametrize(
    "forecaster", [DecisionTreeRegressor(max_depth=4), nn.Sequential(nn.LazyLinear(1))], ids=["estimator", "network"]
)
def test_a_users_forecaster_is_refitted_after_loading(tmp_path, forecaster):
    switch = np.random.default_rng(0).integers(2, size=100)
    task, frame = daily(tmp_path, 100 + 20.0 * switch, features="switch", refit_every=10)
    frame["switch"] = switch
    policy = surefoot.Policy(task, 0.1, forecaster=forecaster).fit(frame[:80])
    policy.save(tmp_path / "p.ckpt")
    plans = [each.update(frame[80:99]).decide(frame[99:]) for each in (policy, surefoot.load(tmp_path / "p.ckpt"))]
    assert_frame_equal(*plans)
    assert plans[0].index.tolist() == [99] and plans[0]["x0"][99] == pytest.approx(frame["demand"][99], abs=6)


def test_unknown_prices_are_scored_in_true_costs(examples):
    frame = pd.read_csv(examples / "pump/history.csv")[: 6 * 150]
    result = surefoot.backtest(surefoot.Policy(examples / "pump/task.yaml", forecaster="linear"), frame, "2024-04-10")
    paid = (result.decisions.filter(like="pump_").to_numpy() * frame["price"].to_numpy().reshape(-1, 6)[100:]).sum(1)
    assert result.figures["mean_objective"] == pytest.approx(paid.mean())
    assert 0 < result.figures["gap_to_optimum"] < 0.12 and result.figures["infeasibility"] == 0


@pytest.mark.parametrize(
    ("start", "message"),
    [("2024-03-05", "needs at least 20"), ("2031-01-01", "nothing to decide"), ("05/04/2024", "day")],
)
def test_a_start_that_cannot_work_is_refused(task, history, start, message):
    with pytest.raises(surefoot.InputError, match=message):
        surefoot.backtest(surefoot.Policy(task), history, start)
