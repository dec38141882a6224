"""A user's own exports and model objects, from the history to the plan and its score."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pulp
import pyarrow as pa
import pyomo.environ as pyo
import pytest

import surefoot

HALF_DAY = pd.Timedelta(hours=12)
STARTS = pd.date_range("2024-05-01", periods=62, freq=HALF_DAY)
DEMAND = np.tile([20, 70], 31) + np.random.default_rng(0).normal(0, 1, 62).round(1)
LP = """Minimize
 cost: 2 make[1] + 3 make[2] + 0 spare + 4 rented + 7
Subject To
 need[1]: make[1] + rented >= 5
 need[2]: make[2] + spare >= 0
Bounds
 rented = 2
 spare <= 3
End
"""


def in_pyomo():
    model = pyo.ConcreteModel()
    model.price = pyo.Param(initialize=0, mutable=True)
    model.demand = pyo.Param([1, 2], initialize={1: 5, 2: 0}, mutable=True)
    model.make = pyo.Var([1, 2], domain=pyo.NonNegativeReals)
    model.spare = pyo.Var(bounds=(0, 3))
    model.rented = pyo.Var()
    model.rented.fix(2)
    made = 2 * model.make[1] + 3 * model.make[2]
    model.cost = pyo.Objective(expr=made + model.price * model.spare + 4 * model.rented + 7)
    model.need = pyo.Constraint([1, 2])
    model.need[1] = model.make[1] + model.rented >= model.demand[1]
    model.need[2] = model.make[2] + model.spare >= model.demand[2]
    return model


def in_pulp():
    problem = pulp.LpProblem("workshop")
    first, second = (pulp.LpVariable(f"make[{number}]", 0) for number in (1, 2))
    rented = pulp.LpVariable("rented", 2, 2)
    spare = pulp.LpVariable("spare", 0, 3)
    problem += 2 * first + 3 * second + 0 * spare + 4 * rented + 7
    problem += first + rented >= 5, "need[1]"
    problem += second + spare >= 0, "need[2]"
    return problem


def fitted(model, history, **keys):
    task = {"model": model, "time": "t", "period": "day", "unknown": {"y": {"row": "need[{step+1}]"}}, "recourse": []}
    return surefoot.Policy(task | keys, forecaster="linear").fit(history)


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("workshop") / "workshop.lp"
    path.write_text(LP)
    return path


@pytest.fixture(scope="module")
def plain_plan(model_file):
    rows = pd.DataFrame({"t": STARTS, "y": DEMAND})
    return fitted(model_file, rows[:60]).decide(rows[60:][["t"]])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_model_objects_plan_as_their_file_does_and_load_without_their_libraries(plain_plan, tmp_path):
    (plan,) = plain_plan.to_dict("records")
    assert 18 < plan["make[1]"] < 22 and 67 < plan["make[2]"] < 71 and (plan["spare"], plan["rented"]) == (3, 2)
    assert plan["objective"] == pytest.approx(2 * plan["make[1]"] + 3 * plan["make[2]"] + 15)
    rows = pd.DataFrame({"t": STARTS, "y": DEMAND})
    rows[60:][["t"]].to_csv(tmp_path / "new.csv", index=False)
    for name, model in {"pyomo": in_pyomo(), "pulp": in_pulp()}.items():
        fitted(model, rows[:60]).save(tmp_path / f"{name}.ckpt")
    program = (
        "import sys; sys.modules.update(pyomo=None, pulp=None); import surefoot\n"
        "for name in ('pyomo', 'pulp'): surefoot.load(f'{sys.argv[1]}/{name}.ckpt')"
        ".decide(f'{sys.argv[1]}/new.csv').to_csv(f'{sys.argv[1]}/{name}.csv')"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True)
    for name, made in {"pyomo": ["make[1]", "make[2]"], "pulp": ["make_1_", "make_2_"]}.items():
        own = pd.read_csv(tmp_path / f"{name}.csv")[["objective", *made, "spare", "rented"]]
        np.testing.assert_allclose(own, plain_plan[["objective", "make[1]", "make[2]", "spare", "rented"]])


@pytest.mark.parametrize(
    ("times", "keys"),
    [
        ({"t": STARTS + HALF_DAY}, {"stamps": "end"}),
        ({"t": [f"{start:%d.%m.%Y} {start.hour + 12}:00" for start in STARTS]}, {}),
        ({"t": [f"{start} - {start + HALF_DAY}" for start in STARTS]}, {}),
        ({"t": STARTS.date, "hour": STARTS.hour}, {"time": ["t", "hour"]}),
        ({"t": STARTS.tz_localize("Asia/Tokyo").tz_convert("UTC")}, {"timezone": "Asia/Tokyo"}),
    ],
    ids=["ends", "to 24:00", "intervals", "two columns", "utc"],
)
def test_an_export_gives_the_plain_tables_plan_and_scores_it_on_its_day(model_file, plain_plan, times, keys):
    rows = pd.DataFrame(times | {"y": DEMAND})
    policy = fitted(model_file, rows[:60], **keys)
    plan = policy.decide(rows[60:].drop(columns="y"))
    pd.testing.assert_frame_equal(plan, plain_plan)
    policy.update(rows[60:], plans=plan.assign(**{"make[2]": 0}))
    assert policy.record[["t", "failed"]].to_numpy().tolist() == [[STARTS[60], 1]]


@pytest.fixture(scope="module")
def shops(model_file):
    """A policy for two shops, of which the one with the greater id needs 50 more. It has learned from a wide table."""
    wide = pd.DataFrame([DEMAND[::2], DEMAND[::2] + 50], columns=STARTS[::2].strftime("%d.%m.%Y"))
    keys = {"period": None, "group": ["shop"], "unknown": {"y": {"row": "need[1]"}}}
    return fitted(model_file, wide.assign(shop=[2**53 + 1, 2**53 + 2]), **keys)


@pytest.mark.filterwarnings("ignore:.*lack their latest outcomes")
def test_a_wide_frame_gets_a_plan_for_each_of_its_dates(shops):
    plans = shops.decide(pd.DataFrame({"shop": [2**53 + 2, 2**53 + 1], "2024-06-01": None, "2024-06-02": None}))
    assert plans["shop"].tolist() == [2**53 + 1, 2**53 + 2] * 2
    assert (plans["make[1]"] > 50).tolist() == [False, True] * 2


def test_groups_come_back_as_other_libraries_hold_them(shops):
    ids = [2**53 + 1, 2**53 + 2]
    assert shops.decide(pl.DataFrame({"shop": ids, "t": "2024-06-01"}))["shop"].tolist() == ids
    views = pa.table({"shop": pa.array(map(str, ids), pa.string_view()), "t": ["2024-06-01"] * 2})
    assert shops.decide(views.to_pandas(types_mapper=pd.ArrowDtype))["shop"].tolist() == list(map(str, ids))
