"""Launches, crises, spikes, closed days, slow series and empty shelves."""

import holidays
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm, poisson

import surefoot


def failed(plans):
    return (plans.x < plans.y - 1e-9).mean()


@pytest.mark.parametrize(("first", "level"), [(150, 40.0), (100, 3000.0)])
def test_a_launch_after_a_long_run_of_zeros_is_soon_covered(policy_for, daily, played, normal, first, level):
    plans = played(policy_for(), daily(np.r_[np.zeros(150), normal(level, level / 8, 100)]), first)[-100:]
    assert failed(plans) <= 0.15
    assert plans.x[-30:].mean() == pytest.approx(1.22 * level, rel=0.1)


def test_a_floor_that_demand_outgrows_leaves_the_margin_sound(policy_for, daily, played, normal):
    history = daily(np.r_[normal(50, 5, 320), normal(110, 5, 100)])
    assert failed(played(policy_for(" floor: x >= 80"), history, 120)[-100:]) <= 0.15


def test_the_margin_comes_back_after_a_crisis(policy_for, daily, played, normal):
    y = normal(200, 20, 330)
    y[170:240] += 170
    plans = played(policy_for(" most: x <= 300"), daily(y), 150)
    assert plans.x[-10:].mean() == pytest.approx(233, abs=14)


def test_spikes_that_are_worth_covering_are_covered(policy_for, daily, day, normal):
    y = normal(20, 2, 500)
    y[np.random.default_rng(1).choice(500, 15, replace=False)] += 130
    plan = policy_for(shortfall={"need": 150}).fit(daily(y)).decide(pd.DataFrame({"date": [day(500)]}))
    assert plan.x[0] == pytest.approx(152, rel=0.06)
    assert plan.objective[0] == pytest.approx(155, rel=0.08)


@pytest.mark.parametrize(("price", "days"), [(1e5, 200), (1e7, 400)])
def test_the_tail_reaches_past_the_largest_error(policy_for, daily, day, normal, price, days):
    def cost(x):
        z = (x - 50) / 10
        return x + price * 10 * (norm.pdf(z) - z * norm.sf(z))

    policy = policy_for(shortfall={"need": price}).fit(daily(normal(50, 10, days)))
    plan, least = policy.decide(pd.DataFrame({"date": [day(days)]})), cost(50 + 10 * norm.isf(1 / price))
    assert cost(plan.x[0]) < 1.5 * least
    assert plan.objective[0] < 1.5 * least


def test_demand_may_change_its_sign(policy_for, daily, day, normal):
    policy = policy_for("Bounds\n x free", shortfall={"need": 4}).fit(daily(normal(60, 5, 150)))
    policy.update(daily(normal(-80, 5, 60), 150))
    assert policy.decide(pd.DataFrame({"date": [day(210)]})).x[0] == pytest.approx(-76.6, abs=5)


@pytest.mark.parametrize(("rhythm", "periods", "growth"), [("MS", 36, 40), ("W-MON", 52, 20)])
def test_a_short_history_of_steady_growth_is_not_overshot(policy_for, rhythm, periods, growth):
    times = pd.date_range("2019-01-07", periods=periods + 1, freq=rhythm)
    y = np.random.default_rng(0).normal(600, 40, periods) + growth * np.arange(periods)
    policy = policy_for(forecaster="linear").fit(pd.DataFrame({"date": times[:-1], "y": y}))
    assert 1 < policy.decide(pd.DataFrame({"date": times[-1:]})).x[0] / (600 + growth * periods) < 1.25


def test_a_closed_day_gets_nothing_on_any_weekday(policy_for, daily, day, normal):
    is_open = (np.arange(200) % 7 != 6) * 1
    policy = policy_for(features=["open"]).fit(daily(normal(80, 10, 200) * is_open, open=is_open))
    plans = [policy.decide(pd.DataFrame({"date": [day(200)], "open": [flag]})).x[0] for flag in (0, 1)]
    assert plans == [0, pytest.approx(97, abs=10)]


def test_holidays_are_learned_from_the_calendar(policy_for, daily, normal):
    history = daily(normal(100, 3, 1060))
    history.loc[history.date.isin(pd.to_datetime(list(holidays.US(years=[2022, 2023, 2024])))), "y"] += 60
    thanksgiving = pd.DataFrame({"date": ["2024-11-28"]})
    assert policy_for(holidays="US").fit(history).decide(thanksgiving).x[0] > 150
    assert policy_for().fit(history).decide(thanksgiving).x[0] < 150


@pytest.mark.parametrize(("size", "days"), [(50, 7), (0.02, 7), (50, 1)])
def test_a_young_group_gets_a_forecast_and_a_margin_of_its_own_size(policy_for, daily, day, normal, size, days):
    history = pd.concat([daily(normal(100, 10, 150), shop=shop) for shop in "abc"])
    policy = policy_for(group=["shop"]).fit(history)
    policy.update(daily(size * normal(100, 10, days), 150 - days, shop="new"))
    plan = policy.decide(pd.DataFrame({"date": [day(150)], "shop": ["new"]}))
    assert 108 < plan.x[0] / size < 140


def test_a_blank_costs_only_its_own_cell(tmp_path, day, normal):
    items = range(40)
    rows = "".join(f" need_{item}: x_{item} >= 1\n" for item in items)
    (tmp_path / "wide.lp").write_text(f"Minimize\n cost: {' + '.join(f'x_{i}' for i in items)}\nSubject To\n{rows}End")
    history = pd.MultiIndex.from_product([day(np.arange(80)), items], names=["date", "item"]).to_frame(False)
    history["y"] = normal(100, 2, len(history)) + 10 * history["item"]
    history.loc[np.arange(80) * 40 + np.arange(80) % 40, "y"] = np.nan
    task = {"model": tmp_path / "wide.lp", "time": "date", "index": ["item"], "unknown": {"y": {"row": "need_{item}"}}}
    plan = (
        surefoot.Policy(task, forecaster="linear").fit(history).decide(pd.DataFrame({"date": day(80), "item": items}))
    )
    room = plan.filter(like="x_").to_numpy()[0] - 100 - 10 * np.array(items)
    assert room.min() > 3 and room.max() < 12


def test_the_risk_is_a_share_of_plans_however_they_fall_on_the_days(policy_for, daily, played):
    rng = np.random.default_rng(3)
    saturdays = [daily(100 + 10 * rng.standard_t(4, 700), shop=f"stall {n}")[5::7] for n in range(10)]
    history = pd.concat([daily(100 + rng.uniform(-20, 20, 700), shop="hall"), *saturdays])
    assert failed(played(policy_for(group=["shop"], forecaster="linear"), history, 280)) == pytest.approx(
        0.05, abs=0.013
    )


def test_a_period_with_no_possible_recourse_fails(policy_for, daily, day, normal):
    policy = policy_for("Bounds\n rush <= 5", cost="x + 1.2 rush", cover="x + rush", recourse=["rush"], risk=0.1)
    result = surefoot.backtest(policy, history := daily(normal(100, 20, 450)), start=day(200))
    share = (result.decisions.x.to_numpy() + 5 < history.y[200:] - 1e-9).mean()
    assert result.figures["infeasibility"] == pytest.approx(share)
    assert share == pytest.approx(0.1, abs=0.035)


def test_slow_series_are_planned_near_their_true_optimum(policy_for, daily, played):
    rng = np.random.default_rng(0)
    rates = np.geomspace(0.1, 3, 40)
    history = pd.concat([daily(rng.poisson(rate, 70), shop=shop) for shop, rate in enumerate(rates)])
    keys = {"cost": "0 x", "shortfall": {"need": 1}, "surplus": {"need": 0.2}, "group": ["shop"]}
    plans = played(policy_for("General\n x", forecaster="linear", **keys), history, 50)
    errors = plans.y - poisson.ppf(1 / 1.2, rates[plans.shop])
    assert plans.realised.mean() < 1.1 * np.maximum(errors, -0.2 * errors).mean()


def test_a_sale_that_emptied_the_shelf_is_a_lower_bound(policy_for, daily, day, normal):
    demand, shelf = normal(100, 15, 300), normal(100, 10, 300)
    history = daily(np.minimum(demand, shelf), empty=(demand > shelf) * 1)
    tomorrow = pd.DataFrame({"date": [day(300)]})
    aware, blind = (
        policy_for(**keys).fit(history).decide(tomorrow).x[0] for keys in ({"censored": {"y": "empty"}}, {})
    )
    assert aware == pytest.approx(125, abs=8)
    assert blind < aware - 6


def test_estimates_from_a_short_history_do_not_run_away(policy_for, daily, day):
    def plan(history, **keys):
        policy = policy_for(risk=0.1, forecaster="linear", **keys).fit(history)
        return policy.decide(pd.DataFrame({"date": [day(33)]})).x[0]

    excess = []
    for rng in map(np.random.default_rng, range(6)):
        demand, shelf = rng.normal(100, 15, 180)[:33], rng.normal(105, 8, 33)
        logged = daily(np.minimum(demand, shelf), empty=(demand > shelf) * 1)
        excess.append(plan(logged, censored={"y": "empty"}) - plan(daily(demand)))
    assert abs(np.mean(excess)) < 10


mixes = st.fixed_dictionaries(
    {
        "seed": st.integers(0, 1000),
        "trend": st.floats(-0.5, 2),
        "launch": st.sampled_from([0, 60, 130]),
        "spikes": st.sampled_from([0, 0.02, 0.15]),
        "zeros": st.sampled_from([0, 0.05, 0.4]),
    }
)


def mixed(seed, trend, launch, spikes, zeros, days):
    rng = np.random.default_rng(seed)
    y = (1 + trend * np.arange(days) / 400) * rng.normal(1, 0.1, days) * np.where(rng.random(days) < spikes, 4, 1)
    return y * (rng.random(days) >= zeros) * (np.arange(days) >= launch)


@settings(settings.get_profile("slow"))
@given(mixes)
def test_any_mix_fails_at_about_the_risk(policy_for, daily, played, mix):
    plans = played(policy_for(risk=0.1, forecaster="linear"), daily(100 * mixed(**mix, days=400)), 100)
    assert failed(plans) == pytest.approx(0.1, abs=0.045)


@settings(settings.get_profile("slow"))
@given(mixes, st.sampled_from([1e-4, 0.37, 1e6]), st.sampled_from([{}, {"shortfall": {"need": 5}}]))
def test_scaling_the_data_scales_the_plans(policy_for, daily, played, mix, factor, keys):
    y = 100 * mixed(**mix, days=150)
    plain, scaled = (played(policy_for(forecaster="linear", **keys), daily(each * y), 120).x for each in (1, factor))
    assert list(scaled / factor) == pytest.approx(list(plain), rel=1e-3, abs=1e-3)


@pytest.mark.parametrize(("spikes", "best"), [(0, 6), (0.05, 45)])
def test_small_counts_that_are_steady_or_spiky_keep_their_own_shape(policy_for, daily, day, normal, spikes, best):
    y = np.where(np.random.default_rng(2).random(300) < spikes, 45, normal(5, 0.5, 300).round())
    plan = policy_for(shortfall={"need": 50}).fit(daily(y)).decide(pd.DataFrame({"date": [day(300)]}))
    assert plan.x[0] == pytest.approx(best, rel=0.1)
