"""A task that can mean two things is refused, with the key that settles it."""

from functools import partial

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest

from datamodules.table.task import read_task
from solvers import InputError
from solvers.solutions import Settings

DAYS = pd.DataFrame({"t": pd.date_range("2024-01-01", periods=100), "y": np.random.default_rng(0).normal(100, 10, 100)})
BATTERY = "max {} discharge - {} charge st stored: discharge - charge <= 0 Bounds charge <= 1"


def optimum(schema, unknown, known=()):
    problem = schema.problem
    arrays = (np.array(part, float).reshape(1, -1) for part in (known, unknown))
    solved = problem.solve(*arrays, np.zeros(len(problem.rows)), Settings())
    return dict(zip(problem.variables, solved.x[0], strict=True)) | {"objective": solved.objective[0]}


@pytest.mark.parametrize("side", [-100, 0])
def test_a_negated_row_needs_its_factor(read, side):
    model = f"min x st need: -x <= {side}"
    with pytest.raises(InputError, match=r"'y' is positive, but would replace .* 'need'.* `factor: -1`"):
        read(DAYS, model)
    assert optimum(read(DAYS, model, unknown={"y": {"row": "need", "factor": -1}})[0], [90])["x"] == 90
    assert optimum(read(DAYS, model, unknown={"y": {"row": "need", "factor": 1}})[0], [90])["x"] == 0


def test_a_negated_maximisation_is_seen_though_a_few_prices_are_negative(read):
    with pytest.raises(InputError, match=r"the cost of 'x'.*`factor"):
        read(DAYS.assign(y=DAYS["y"] - 82), "min -50 x st room: x <= 1", unknown={"y": {"variable": "x"}})


def test_steps_that_are_always_negative_raise_no_doubt(read):
    times = pd.date_range("2024-01-01", periods=120, freq="6h")
    prices = pd.DataFrame({"t": times, "y": np.where(times.hour == 12, -20, 50) + np.arange(120) / 9})
    model = "min 50 x0 + 50 x1 + 50 x2 + 50 x3 st all: x0 + x1 + x2 + x3 = 1"
    schema, _ = read(prices, model, period="day", unknown={"y": {"variable": "x{step}"}})
    assert optimum(schema, [50, 50, -20, 50])["x2"] == 1


def test_a_pyomo_row_with_no_number_needs_its_factor(read):
    model = pyo.ConcreteModel()
    model.x = pyo.Var(bounds=(0, None))
    model.z = pyo.Var(bounds=(1, 1))
    model.cost = pyo.Objective(expr=model.x)
    model.need = pyo.Constraint(expr=model.x >= model.z)
    with pytest.raises(InputError, match=r"which side of 'need'.*`factor`"):
        read(DAYS, model)
    assert optimum(read(DAYS, model, unknown={"y": {"row": "need", "factor": -1}}, recourse=[])[0], [90])["x"] == 91


@pytest.mark.parametrize(("row", "priced", "named"), [("<=", "shortfall", "surplus"), (">=", "surplus", "shortfall")])
def test_a_price_on_the_wrong_side_of_a_negated_row(read, row, priced, named):
    keys = {"model": f"min x st need: -x {row} -100", "unknown": {"y": {"row": "need", "factor": -1}}}
    with pytest.raises(InputError, match=f"list it under `{named}`"):
        read(DAYS, **keys, **{priced: {"need": 4}})
    assert read(DAYS, **keys, **{priced: {"need": 4}, named: {}})[0].problem.rows


def test_a_fee_beside_a_price_needs_add(read):
    def places(**add):
        return {"y": [{"variable": "discharge"} | add, {"variable": "charge", "factor": -1} | add]}

    for numbers in [(46, 50), (-4, 0)]:
        with pytest.raises(InputError, match=r"would replace both .* `add: true`"):
            read(DAYS, BATTERY.format(*numbers), unknown=places())
    forced = BATTERY.format(-4, 0) + " discharge = 1"
    assert optimum(read(DAYS, forced, unknown=places(add=True))[0], [70])["objective"] == 4
    assert optimum(read(DAYS, forced, unknown=places(add="false"))[0], [70])["objective"] == 0
    assert read(DAYS, BATTERY.format(50, 50), unknown=places())


@pytest.mark.parametrize(
    "rows", ["x + short >= 100", "2 x + 2 short >= 100", "x + short >= 100 Bounds short <= 500", "-x - short <= -100"]
)
def test_a_slack_of_its_own_needs_recourse(read, rows):
    model = f"min x + 1.5 short st need: {rows}"
    read = partial(read, unknown={"y": {"row": "need", "factor": -1 if "-100" in rows else 1}})
    with pytest.raises(InputError, match=r'`recourse: \["short"\]`.*`recourse: \[\]`'):
        read(DAYS, model)
    assert read(DAYS, model, recourse=[])[0].problem.rows == ["need"]
    assert read(DAYS, model, recourse=["short"])[0].problem.rows == []


def test_a_dear_source_with_a_limit_is_no_slack(read):
    model = "min x + 2 finished st need: x + finished >= 100 Bounds finished <= 50"
    assert read(DAYS, model)[0].problem.rows == ["need"]


def test_a_known_column_replaces_a_bound(read):
    known = {"most": {"variable": "x", "bound": "upper"}, "least": {"variable": "z", "bound": "lower"}}
    model = "min x + 2 z + 3 w st need: x + z + 2 w >= 100 Bounds x <= 5 \n 9 <= z <= 50"
    schema, _ = read(DAYS.assign(most=60, least=2), model, known=known, recourse=[])
    assert optimum(schema, [90], [60, 2]) == {"x": 60, "z": 2, "w": 14, "objective": 106}


@pytest.mark.parametrize("row", ["c_l_need({step+1})_", "*need({step + 1})*", "*Need[{step+1}]"])
def test_a_place_may_count_from_one_and_hold_a_star(read, row):
    rows = "".join(f" c_l_need({number})_: x{number} >= 1\n" for number in range(1, 13))
    history = pd.DataFrame({"t": pd.date_range("2024-01-01", periods=300, freq="2h"), "y": 5})
    schema, _ = read(history, f"min x1 st\n{rows}", period="day", unknown={"y": {"row": row}})
    assert schema.problem.rows == [f"c_l_need({number})_" for number in range(1, 13)]
    for wrong, message in [("c_l_need({step})_", r"write \{step\+1\}"), ("*need({step+1}*", "fits 4 rows")]:
        with pytest.raises(InputError, match=message):
            read(history, f"min x1 st\n{rows}", period="day", unknown={"y": {"row": wrong}})


@pytest.mark.parametrize("code", [-999, -1, 9999, 999.9, 123456])
def test_a_code_for_no_value_needs_missing(read, code):
    history = DAYS.assign(y=DAYS["y"].mask(DAYS.index % 9 == 4, code))
    with pytest.raises(InputError, match=rf"row 4, column 'y'.*`missing: \[{code}\]`"):
        read(history)
    assert np.isnan(read(history, missing=[code])[1].values).sum() == 11
    assert not np.isnan(read(history, missing=[])[1].values).any()


@pytest.mark.parametrize(("usual", "recurring"), [(DAYS["y"], 0), (DAYS["y"] / 10, 60), (150, 20), (1, -1), (0, 500)])
def test_closed_days_spikes_and_switches_are_no_codes(read, usual, recurring):
    values = np.where(DAYS.index % 20 == 0, recurring, usual)
    assert read(DAYS.assign(y=values))[1].values.ravel().tolist() == values.tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "a: &a [1, 1]\n"
            + "".join(f"{'a' * n}: &{'a' * n} [*{'a' * (n - 1)}, *{'a' * (n - 1)}]\n" for n in range(2, 40)),
            "limit",
        ),
        ("features: &a [*a]", "limit"),
        (
            "model: m.lp\nunknown: {y: {row: need}}\ntime: t\nfeatures: ["
            + ", ".join(f"f{n}" for n in range(1000))
            + "]",
            "limit .* is 200",
        ),
    ],
    ids=["aliases", "endless", "features"],
)
def test_a_task_past_a_limit_is_refused(tmp_path, text, message):
    (tmp_path / "m.lp").write_text("min x st need: x >= 1 End")
    (tmp_path / "task.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_task(tmp_path / "task.yaml")


@pytest.mark.parametrize("name", ["*need", "need_{step}", "need[3]"])
def test_a_name_that_yaml_misreads_is_told_to_be_quoted(tmp_path, name):
    (tmp_path / "task.yaml").write_text(f"time: t\nunknown: {{y: {{row: {name}}}}}")
    with pytest.raises(InputError, match=r"line 2: .* needs quotation marks"):
        read_task(tmp_path / "task.yaml")


def test_a_task_may_have_tabs_and_capitals(tmp_path):
    (tmp_path / "m.lp").write_text("min x st need: x >= 1 End")
    (tmp_path / "task.yaml").write_text(
        encoding="utf-8", data="Model:\xa0m.lp\t\nTime:\tt\nUnknown:\n\ty: {Row: need}\t\nMissing: [-, n/e]\n"
    )
    task = read_task(tmp_path / "task.yaml")
    assert (task.timing.time, task.unknown["y"][0].row, task.dialect.missing) == ("t", "need", ["-", "n/e"])
