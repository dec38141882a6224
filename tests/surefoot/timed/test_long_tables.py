"""Histories as they really are: unsorted, with gaps, slips and clock changes."""

import warnings

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import surefoot
from datamodules.table.layouts import read_history
from datamodules.table.task import read_task
from surefoot import InputError


def fitted(task, source):
    return surefoot.Policy(task, risk=0.2, forecaster="linear").fit(source)


class Witness(surefoot.Forecaster):
    """Keeps the last history that it was fitted to."""

    tried_periods = 3

    def fit(self, history):
        self.history = history

    def predict(self, history, future):
        return future.assign(load=history["load"].mean())


def as_read(task, source):
    surefoot.Policy(task, forecaster=(witness := Witness())).fit(source)
    return witness.history


def hourly(tmp_path, times, **keys):
    """The history of a task with a row for each hour, whose load is the hour of the day."""
    rows = "".join(f" r{step}: x{step} >= 1\n" for step in range(24))
    (tmp_path / "m.lp").write_text(f"Minimize\n {' + '.join(f'x{step}' for step in range(24))}\nSubject To\n{rows}End")
    task = {"model": tmp_path / "m.lp", "time": "t", "period": "day", "unknown": {"load": {"row": "r{step}"}}} | keys
    return task, pd.DataFrame({"t": times, "load": times.hour.astype(float)})


def test_a_plan_has_its_day_and_group_and_follows_the_features(policy, day):
    with warnings.catch_warnings(action="error"):
        plan = policy.decide(day(60).drop(columns="sold"), explain=True)
    assert list(plan.columns[:8]) == ["when", "shop", "status", "objective", "a_0", "b_0", "a_1", "b_1"]
    assert plan["when"].tolist() == [pd.Timestamp("2024-04-30")] * 2 and sorted(plan["shop"]) == [7, 12]
    truth = day(60).query("product == 'b'").groupby("shop")["sold"].last()[plan["shop"]]
    np.testing.assert_allclose(plan["forecast_sold_b_1"], truth, atol=10)
    np.testing.assert_allclose(plan["b_1"], plan["forecast_sold_b_1"] + plan["margin_need_b_1"])
    assert "no certificate" in repr(policy) and "2024-04-29" in repr(policy) and policy.certificate is None


def test_risk_goes_where_safety_is_dear(policy, day):
    margins = policy.decide(day(60), explain=True).filter(like="margin_").mean()
    assert margins["margin_need_a_0"] + margins["margin_need_b_0"] > 1.1 * margins.filter(like="_1").sum()


def test_order_and_spelling_of_rows_do_not_matter(task, day, policy, tmp_path):
    """The date that is decided, 01.05.2024, could be in January, were it not for the history's."""
    for name, rows in {"history": day(0, 60), "new": day(61)}.items():
        messy = rows.sample(frac=1, random_state=0).rename(columns=str.upper)
        messy["WHEN"], messy["PRODUCT"] = messy["WHEN"].dt.strftime("%d.%m.%Y %H:%M"), messy["PRODUCT"].str.upper()
        messy.to_csv(tmp_path / f"{name}.csv", sep=";", decimal=",", index=False)
    plans = fitted(task, tmp_path / "history.csv").decide(tmp_path / "new.csv").astype({"shop": int})
    clean, other = (each.set_index(["when", "shop"]).sort_index() for each in (policy.decide(day(61)), plans))
    assert_frame_equal(clean, other, rtol=1e-6)


def test_clock_changes_are_ordinary(tmp_path):
    times = pd.date_range("2024-03-01", "2024-11-01", freq="h", tz="Europe/Berlin", inclusive="left").tz_localize(None)
    task, frame = hourly(tmp_path, times)
    frame.loc[frame["t"].duplicated(), "load"] = 4
    loads = as_read(task, frame)["load"].to_numpy().reshape(-1, 24)
    assert loads[240, :4].tolist() == [0, 1, 3, 3] and np.isnan(loads[30]).tolist() == [hour == 2 for hour in range(24)]


@pytest.mark.parametrize("time", ["2024-01-07 02:00", "2024-01-09 14:00"])
def test_any_other_repeated_key_names_both_lines(tmp_path, time):
    task, frame = hourly(tmp_path, pd.date_range("2024-01-01", periods=24 * 30, freq="h"))
    pd.concat([frame, repeated := frame[frame["t"] == time]]).to_csv(tmp_path / "h.csv", index=False)
    with pytest.raises(InputError, match=f"line 722: t '{time}:00' repeats line {repeated.index[0] + 2}"):
        fitted(task, tmp_path / "h.csv")


@pytest.mark.parametrize(
    ("frequency", "season"), [("D", [7]), ("B", [7]), ("W", [52]), ("ME", [12]), ("QS", [4]), ("h", [24, 168])]
)
def test_each_time_is_an_instance_at_any_rhythm(tmp_path, frequency, season):
    task, frame = hourly(tmp_path, pd.date_range("2020-01-01", periods=40, freq=frequency), period=None)
    task["unknown"] = {"load": {"row": "r0"}}
    assert as_read(task, frame)["t"].tolist() == frame["t"].tolist()
    schema, panel = read_history(parsed := read_task(task), parsed.read(frame))
    assert schema.layout.clock.seasons == season and panel.present.all() == (frequency != "B")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"period": "month"}, "`period` must be day or week, not 'month'"),
        ({"lead": 0}, "`lead` must be a whole number of at least 1, not 0"),
        ({"lead": 63}, "has 72 periods, and a `lead` of 63 needs 73"),
        ({"group": []}, "repeats row 0"),
        ({"unknown": {"sold": {"row": "need_{prodcut}_0"}}}, "nothing stands for {prodcut} .* Did you mean 'product'"),
        ({"unknown": {"sold": {"row": "need_a_{step}"}}}, "differs from row .*, but both go to one place"),
        ({"table": pd.DataFrame({"a": [1, 2]})}, "pass a DataFrame to `fit`"),
        ({"model": object()}, "Write your model to an LP file"),
        ({"features": ["when"]}, "calendar features are made for you"),
    ],
)
def test_faults_of_a_task_are_named(task, history, keys, message):
    with pytest.raises(InputError, match=message):
        fitted(task | keys, history)


@pytest.mark.parametrize("forecaster", ["linear", Witness()], ids=["ours", "a user's"])
def test_the_longest_lead_that_a_history_allows_gives_a_plan(tmp_path, forecaster):
    task, frame = hourly(tmp_path, pd.date_range("2024-01-01", periods=100), period=None, lead=40)
    frame["load"] = np.random.default_rng(0).normal(100, 10, 100)
    policy = surefoot.Policy(task | {"unknown": {"load": {"row": "r0"}}}, forecaster=forecaster).fit(frame[:50])
    assert 105 < policy.decide(frame[89:90])["x0"][89] < 200


def test_faults_of_a_history_are_named(task, history):
    slip = history.copy()
    slip.loc[41, "product"] = "bb"
    with pytest.raises(InputError, match="row 41: the model has no 'need_bb_0' for product 'bb'"):
        fitted(task, slip)
    with pytest.raises(InputError, match="the column 'sold' is empty"):
        fitted(task, history.assign(sold=np.nan))


def test_gaps_and_new_groups_still_get_plans(policy, day):
    whole, rows = policy.decide(day(60)), day(60).copy()
    rows.loc[rows.index[0], "heat"] = np.nan
    with pytest.warns(UserWarning, match="2 of its instances have blank features"):
        gappy = policy.decide(rows.drop(rows.index[-1]))
    np.testing.assert_allclose(gappy["objective"], whole["objective"], rtol=0.15)
    with pytest.warns(UserWarning, match="1 of its instances are of a group with no outcomes yet"):
        new = policy.decide(day(60).query("shop == 7").assign(shop=99))
    assert new["status"].tolist() == ["optimal"] and 0.9 < new["objective"][0] / whole["objective"].max() < 1.5
    with pytest.raises(InputError, match="the history had no product 'c'"):
        policy.decide(day(60).replace({"product": {"b": "c"}}))


def test_stale_outcomes_and_strange_inputs_get_warnings(policy, day):
    with pytest.warns(UserWarning, match="2 of its instances lack their latest outcomes"):
        policy.decide(day(62))
    with pytest.warns(UserWarning, match="row 480, column 'heat': '250' is far outside the history"):
        policy.decide(day(60).assign(heat=250))


def test_there_is_always_a_plan(task, day, tmp_path):
    (tmp_path / "m.lp").write_text(task["model"].read_text().replace("a_1 <= 400", "a_1 <= 150"))
    policy = surefoot.Policy(task | {"model": tmp_path / "m.lp"}, risk=0.2, forecaster="linear").fit(day(0, 60))
    strict, relaxed = (policy.decide(day(60).assign(heat=38), fallback, explain=True) for fallback in (False, True))
    assert "infeasible" in set(strict["status"]) and "relaxed" in set(relaxed["status"])
    row = relaxed[relaxed["status"] == "relaxed"].iloc[0]
    # Only the row that cannot be met gives way.
    assert row["a_1"] == 150 and row["b_1"] == pytest.approx(row["forecast_sold_b_1"] + row["margin_need_b_1"])


def test_a_wild_outcome_is_named_and_resisted(task, day, policy):
    rows = day(0, 60).copy()
    rows.loc[rows.index[-3], "sold"] *= 1000
    with pytest.warns(UserWarning, match="row 477, column 'sold'"):
        spoilt = surefoot.Policy(task, risk=0.2, forecaster="linear").fit(rows)
    np.testing.assert_allclose(spoilt.decide(day(60))["objective"], policy.decide(day(60))["objective"], rtol=0.05)


def test_a_refused_update_changes_nothing(policy, day):
    before = policy.decide(day(60))
    with pytest.raises(InputError, match="no column 'sold'"):
        policy.update(day(60).drop(columns="sold"))
    assert_frame_equal(policy.decide(day(60)), before)


def test_a_tracked_risk_cannot_be_certified(saved, refusal, tmp_path):
    options = ["--ckpt_path", saved, "--max_infeasibility=0.1", "--output", tmp_path / "out.ckpt"]
    assert "tracked, not certified" in refusal("calibrate", *options)


def test_an_index_value_finds_its_place_whatever_its_punctuation(task, history, tmp_path):
    (tmp_path / "m.lp").write_text(task["model"].read_text().replace("need_a_", "need_rye_bread_1_kg__"))
    history = history.replace({"product": {"a": "Rye-Bread (1 kg)"}})
    plan = fitted(task | {"model": tmp_path / "m.lp"}, history[:-8]).decide(history[-8:], explain=True)
    forecasts = (plan["a_0"] - plan["margin_need_rye_bread_1_kg__0"]).set_axis(plan["shop"])
    np.testing.assert_allclose(forecasts[[7, 12]], history["sold"][-8:-4:2], atol=10)


def test_slips_in_an_update_are_set_aside(policy, day):
    with warnings.catch_warnings(action="error"):
        policy.update(day(60))
    with pytest.warns(UserWarning, match="column 'sold'.* far outside the history.*set aside"):
        policy.update(day(61).eval("sold = 100 * sold"))
    with pytest.warns(UserWarning, match="2025-05-02.* lies far from the history, which ends on 2024-05-01"):
        policy.update(day(62).assign(when=lambda rows: rows["when"] + pd.DateOffset(years=1)))
    assert "knows outcomes up to 2024-05-01" in repr(policy)


def test_a_plan_is_not_written_as_text_under_a_workbooks_name(saved, day, refusal, tmp_path):
    day(60).to_csv(tmp_path / "new.csv", index=False)
    assert "as CSV" in refusal(
        "decide", f"--ckpt_path={saved}", f"--input={tmp_path}/new.csv", f"--output={tmp_path}/p.xlsx"
    )
