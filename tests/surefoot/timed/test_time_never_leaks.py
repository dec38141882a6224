"""A plan rests only on what was known when it was made, and a back-test is daily use."""

import numpy as np
import pandas as pd
import pytest
import yaml
from datamodules.table.periods import PeriodHistory
from pandas.testing import assert_frame_equal

import surefoot
from datamodules.readers.table import read_table
from datamodules.table.task import read_task
from odece.forecasting.series_features import Encoding
from surefoot.cli import main

START = pd.Timestamp("2024-04-30")
"""Day 60."""


@pytest.mark.parametrize("lead", [1, 3, 9])
def test_no_feature_moves_with_an_outcome_that_is_not_yet_known(task, history, lead):
    read = read_task(task | {"lead": lead})
    data = PeriodHistory(read, read_table(history, read.columns), 0.15)
    layout, panel = data.schema.layout, data.panel
    encoding, period = Encoding.fit(layout, panel.between(panel.first, panel.first + 40), root=True), panel.first + 60

    def features(first_changed):
        changed = panel.between(panel.first, panel.last)
        changed.values[:, first_changed - panel.first :, :, -1] *= 1.5
        design = encoding.design(layout, changed, period, period)
        return np.append(design.features, design.level)

    untouched = features(panel.last + 1)
    assert np.array_equal(features(period - lead + 1), untouched)
    assert not np.array_equal(features(period - lead), untouched)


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
    with pytest.warns(UserWarning, match="1 of 142 instances lack an outcome, the first on 2024-05-02"):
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
    assert_frame_equal(pd.concat(plans, ignore_index=True), pd.read_csv(tmp_path / "decisions.csv"), rtol=1e-9)


def test_outcomes_count_once_in_whatever_order_they_come(saved, day):
    at_once, piecemeal = surefoot.load(saved).update(day(60, 70)), surefoot.load(saved)
    wrong = day(61).assign(sold=lambda rows: rows["sold"] + 30)
    for rows in (day(66, 70), wrong, day(60, 66).query("shop == 7"), day(55, 66).query("shop == 12"), day(60, 70)):
        piecemeal.update(rows)
    assert_frame_equal(piecemeal.decide(day(70)), at_once.decide(day(70)), rtol=1e-9)
    assert "nothing changed" in piecemeal._decider.update(day(0, 70))


def test_a_back_test_leaves_the_policy_as_it_was(policy, history, day):
    before = policy.decide(day(60))
    result = surefoot.backtest(policy, history, "2024-05-05")
    assert result.figures["instances"] == len(result.decisions) == 14 and result.figures["risk"] == 0.2
    assert_frame_equal(policy.decide(day(60)), before, check_exact=True)
