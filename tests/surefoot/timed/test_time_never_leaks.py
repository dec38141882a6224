"""A plan rests only on what was known when it was made, and a back-test is daily use."""

import numpy as np
import pandas as pd
import pytest
import yaml
from pandas.testing import assert_frame_equal

import surefoot
from surefoot.cli import main

START = pd.Timestamp("2024-04-30")
"""Day 60."""


class Yesterday(surefoot.Forecaster):
    """Repeats the last day that it knows, and notes the latest outcome behind each forecast."""

    tried_periods = 12

    def __init__(self):
        self.calls = []

    def fit(self, history):
        self.fitted_to = history["when"].max()

    def predict(self, history, future):
        assert list(future) == ["when", "shop", "product", "heat", "sky"] and len(history)
        self.calls.append((max(self.fitted_to, history["when"].max()).normalize(), future["when"].min().normalize()))
        return future.assign(sold=history["sold"][-8:].mean())


@pytest.mark.parametrize("lead", [1, 3])
def test_a_users_forecaster_never_sees_an_outcome_that_is_not_yet_known(task, history, day, lead):
    policy = surefoot.Policy(task | {"lead": lead}, risk=0.2, forecaster=(forecaster := Yesterday()))
    surefoot.backtest(policy, history, START)
    # The update brings outcomes from after the days that are then decided.
    policy.fit(day(0, 60)).update(day(60, 66)).decide(day(62, 64))
    with pytest.warns(UserWarning, match="lack their latest outcomes"):
        policy.decide(day(71))
    assert min((asked - known).days for known, asked in forecaster.calls) == lead
    assert {asked for _, asked in forecaster.calls} >= set(pd.date_range(START, periods=12))


@pytest.mark.parametrize("lead", [1, 3, 9])
def test_a_plan_moves_with_the_last_outcome_that_is_known_and_with_no_later_one(task, day, tmp_path, lead):
    surefoot.Policy(task | {"lead": lead}, risk=0.2, forecaster="linear").fit(day(0, 55)).save(tmp_path / "p.ckpt")

    def plan(first_changed):
        rows = day(55, 68).copy()
        rows.loc[day(first_changed, 68).index, "sold"] *= 1.2
        return surefoot.load(tmp_path / "p.ckpt").update(rows).decide(day(66))

    untouched = plan(68)
    assert_frame_equal(plan(66 - lead + 1), untouched, check_exact=True)
    assert (plan(66 - lead)["objective"] != untouched["objective"]).all()


@pytest.mark.parametrize(("lead", "first_changed"), [(1, 66), (3, 58), (3, 65)])
def test_a_plan_ignores_later_outcomes(task, history, day, lead, first_changed):
    """From day 58, the change starts before the back-test does, among the days that its first plans may not know."""
    policy, changed = surefoot.Policy(task | {"lead": lead}, risk=0.2, forecaster="linear"), history.copy()
    changed.loc[day(first_changed, 72).index, "sold"] *= 1.5
    plans = [surefoot.backtest(policy, each, START).decisions for each in (history, changed)]
    same = 2 * (first_changed + lead - 60)
    assert_frame_equal(plans[0][:same], plans[1][:same], check_exact=True)
    assert (plans[1]["b_0"][same:] > plans[0]["b_0"][same:]).all()


@pytest.mark.parametrize("lead", [1, 2])
def test_deciding_and_updating_through_files_equal_the_back_test(task, history, day, fit, tmp_path, lead):
    """Day 64 is missing, and one outcome of day 62."""
    history = history.drop(day(64).index)
    history.loc[day(62).index[0], "sold"] = np.nan
    files = {name: tmp_path / f"{name}.csv" for name in ("history", "rows", "plan")}
    (path := tmp_path / "task.yaml").write_text(
        yaml.safe_dump(task | {"model": str(task["model"]), "table": "history.csv", "lead": lead})
    )
    history.to_csv(files["history"], index=False)
    options = ["--task", path, "--start=30 April 2024", "--risk=0.2", "--forecaster=linear", "--output", tmp_path]
    main(["backtest", *map(str, options)])

    day(0, 61 - lead).to_csv(files["history"], index=False)
    run = fit("--config=configs/table.yaml", "--data.task", path, "--model.risk=0.2", "--model.predictor=linear")
    model, plans = str(run / "model.ckpt"), []
    for today in range(60, 72):
        for number, verb, output in ((today - lead, "update", model), (today, "decide", str(files["plan"]))):
            if len(rows := history.loc[history.index.intersection(day(number).index)]):
                rows.drop(columns=["sold"] if verb == "decide" else []).to_csv(files["rows"], index=False)
                main([verb, "--ckpt_path", model, "--input", str(files["rows"]), "--output", output])
                plans += [pd.read_csv(output)] if verb == "decide" else []
    decisions = pd.read_csv(tmp_path / "decisions.csv")
    assert_frame_equal(pd.concat(plans, ignore_index=True), decisions.drop(columns="realised"), rtol=1e-9)
    assert decisions["realised"].isna().sum() == 1


def test_outcomes_count_once_in_whatever_order_they_come(saved, day, tmp_path, capsys):
    at_once, piecemeal = surefoot.load(saved).update(day(60, 70)), surefoot.load(saved)
    wrong = day(61).assign(sold=lambda rows: rows["sold"] + 30)
    for rows in (day(66, 70), wrong, day(60, 66).query("shop == 7"), day(55, 66).query("shop == 12"), day(60, 70)):
        piecemeal.update(rows)
    assert_frame_equal(piecemeal.decide(day(70)), at_once.decide(day(70)), rtol=1e-9)
    assert_frame_equal(piecemeal.record, at_once.record, rtol=1e-9)
    piecemeal.save(path := tmp_path / "p.ckpt")
    day(0, 70).to_csv(tmp_path / "all.csv", index=False)
    main(["update", f"--ckpt_path={path}", f"--input={tmp_path}/all.csv", f"--output={path}"])
    assert "nothing changed" in capsys.readouterr().out


def test_a_back_test_leaves_the_policy_as_it_was(policy, history, day):
    before = policy.decide(day(60))
    result = surefoot.backtest(policy, history, "2024-05-05")
    assert result.figures["instances"] == len(result.decisions) == 14 and result.figures["risk"] == 0.2
    assert_frame_equal(policy.decide(day(60)), before, check_exact=True)
