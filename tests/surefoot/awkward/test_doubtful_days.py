"""What is missing is forecast, and what is doubtful is set aside until later rows bear it out."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import surefoot

pytestmark = pytest.mark.filterwarnings("ignore:.*(is forecast|set aside)")


@pytest.fixture(scope="module")
def weather(daily):
    """Demand of about 150, which is 6 lower for each degree."""
    rng = np.random.default_rng(0)
    degrees = rng.normal(10, 5, 400)
    return daily(210 - 6 * degrees + rng.normal(0, 4, 400), degrees=degrees)


@pytest.fixture(scope="module")
def saved(policy_for, weather, tmp_path_factory):
    path = tmp_path_factory.mktemp("weather") / "policy.ckpt"
    policy_for(features=["degrees"]).fit(weather[:200]).save(path)
    return path


@pytest.fixture
def policy(saved):
    return surefoot.load(saved)


def test_the_margin_covers_a_blank_feature(policy, weather):
    with pytest.warns(UserWarning, match="blank features"):
        assert policy.decide(weather[200:201].assign(degrees=np.nan)).x.item() == pytest.approx(200, abs=12)
    for today in range(200, 280):
        policy.decide(weather[today : today + 1].assign(degrees=np.nan))
        policy.update(weather[today : today + 1])
    assert policy.record.failed.mean() < 0.11
    sure = policy.decide(weather[280:281])
    assert sure.x.item() - (210 - 6 * weather.degrees[280]) == pytest.approx(7, abs=5)


@pytest.mark.parametrize("degrees", [283.15, -999])
def test_a_feature_in_another_unit_counts_as_a_blank(policy, weather, degrees):
    with pytest.warns(UserWarning, match="set aside"):
        plan = policy.decide(weather[200:201].assign(degrees=degrees))
    assert plan.x.item() == policy.decide(weather[200:201].assign(degrees=np.nan)).x.item()


def test_a_blank_known_column_is_forecast(policy_for, daily, day, normal):
    capacity = np.where(np.arange(152) % 7 >= 5, 30, 200)
    keys = {"known": {"capacity": {"row": "most"}}, "shortfall": {"need": 5}}
    policy = policy_for(" most: x <= 1", **keys).fit(daily(normal(100, 10, 152), capacity=capacity))
    assert policy.decide(pd.DataFrame({"date": [day(152)], "capacity": [np.nan]})).x[0] == pytest.approx(30, abs=2)


def test_the_margin_covers_outcomes_that_are_late(policy_for, daily, normal):
    history = daily(1000 + np.cumsum(normal(0, 10, 500)))
    policy, failures = policy_for(forecaster="linear").fit(history[:260]), []
    for known in range(260, 496, 2):
        failures.append(policy.decide(history[["date"]][known + 3 : known + 4]).x.item() < history.y[known + 3])
        policy.update(history[known : known + 2])
    assert 0.01 < np.mean(failures) < 0.11


def test_a_group_with_no_history_is_covered_as_any_of_the_others(policy_for, daily, day, normal):
    history = pd.concat([daily(normal(size, size / 20, 120), shop=shop) for shop, size in enumerate([60, 900, 70, 50])])
    plan = policy_for(group=["shop"]).fit(history).decide(pd.DataFrame({"date": [day(120)], "shop": [9]}))
    assert 950 < plan.x[0] < 1500


@pytest.mark.parametrize("days", [1, 7])
def test_zeros_from_a_broken_feed_are_neither_learned_nor_scored(saved, policy, weather, days):
    tomorrow, broken = weather[200 + days : 201 + days], surefoot.load(saved)
    with pytest.warns(UserWarning, match="set aside"):
        broken.update(weather[200 : 200 + days].assign(y=0.0))
    clean = policy.update(weather[200 : 200 + days]).decide(tomorrow).x.item()
    assert broken.decide(tomorrow).x.item() == pytest.approx(clean, rel=0.1)
    assert broken.record.empty


def test_a_month_of_zeros_is_believed(policy, weather):
    policy.update(weather[200:231].assign(y=0.0))
    assert policy.decide(weather[231:232].assign(degrees=10)).x.item() < 60


def test_a_doubtful_outcome_that_broke_a_plan_counts_as_a_failure(policy, weather):
    policy.decide(weather[200:201])
    policy.update(weather[200:201].assign(y=1e5))
    assert list(policy.record.failed) == [1]
    assert policy.decide(weather[201:202].assign(degrees=10)).x.item() < 175


def test_a_month_that_is_not_yet_whole_is_set_aside(policy_for, normal):
    history = pd.DataFrame({"date": pd.date_range("2020-01", periods=40, freq="MS"), "y": normal(500, 15, 40)})
    history.loc[39, "y"] = 200
    assert 500 < policy_for().fit(history).decide(pd.DataFrame({"date": ["2023-05-01"]})).x[0] < 570


@pytest.mark.parametrize("share", [0.3, 0.5, 0.75])
def test_so_is_such_a_month_of_a_series_that_has_grown(policy_for, normal, share):
    y = normal(600, 40, 36) + 40 * np.arange(36)
    history = pd.DataFrame({"date": pd.date_range("2020-01", periods=36, freq="MS"), "y": y * np.r_[[1] * 35, share]})
    with pytest.warns(UserWarning, match="set aside"):
        plan = policy_for(forecaster="linear").fit(history).decide(pd.DataFrame({"date": ["2023-01-01"]}))
    assert plan.x[0] == pytest.approx(2120, rel=0.1)


def test_the_latest_month_of_a_steady_decline_is_believed(policy_for, normal, recwarn):
    y = normal(2000, 10, 36) - 50 * np.arange(36)
    policy_for(forecaster="linear").fit(pd.DataFrame({"date": pd.date_range("2020-01", periods=36, freq="MS"), "y": y}))
    assert not [each for each in recwarn if "set aside" in str(each.message)]


def test_an_update_with_a_mistyped_year_is_set_aside(saved, policy, weather):
    with pytest.warns(UserWarning, match="set aside"):
        policy.update(weather[200:201].assign(date=pd.Timestamp("2052-07-22")))
    pd.testing.assert_frame_equal(policy.decide(weather[200:201]), surefoot.load(saved).decide(weather[200:201]))


@settings(settings.get_profile("slow"))
@given(st.integers(0, 1000), st.floats(0.05, 0.3), st.floats(0.05, 0.4))
def test_every_day_gets_a_plan_and_the_risk_holds_among_mishaps(saved, weather, seed, blanks, lateness):
    policy, rng, sent, plans = surefoot.load(saved), np.random.default_rng(seed), 200, []
    logged = weather.copy()
    for column, strays in {"degrees": [np.nan, np.nan, 280.0], "y": [np.nan, 0.0]}.items():
        hit = 200 + np.flatnonzero(rng.random(200) < (blanks if column == "degrees" else 0.02))
        logged.loc[hit, column] = rng.choice(strays, len(hit))
    for today in range(200, 400):
        plans.append(policy.decide(logged[["date", "degrees"]][today : today + 1]).x.item())
        if rng.random() > lateness:
            policy.update(logged[sent : today + 1])
            sent = today + 1
    assert np.isfinite(plans).all()
    assert 0.02 < (plans < weather.y[200:]).mean() < 0.09
    assert (plans - weather.y[200:])[logged.degrees == weather.degrees].mean() < 15
