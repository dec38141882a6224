"""One workshop as a Pyomo model, a PuLP problem and an LP file, with a constant, a fixed variable and a zero."""

import json

import numpy as np
import pulp
import pyomo.environ as pyo
import pytest

from datamodules.table.task import read_task
from solvers import InputError
from solvers.problems.model_objects import read_object
from solvers.solutions import Settings

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

LP = """Minimize
 cost: 2 make[1] + 3 make[2] + 0 spare + 4 rented + 7
Subject To
 need[1]: make[1] + rented >= 5
 need[2]: make[2] - make[1] + spare >= 0
Bounds
 rented = 2
 spare <= 3
General
 make[1] make[2]
End
"""
KEYS = {
    "features": ["day"],
    "unknown": {"first": {"row": "need[1]"}, "second": {"row": "need[2]"}},
    "known": {"price": {"variable": "spare"}},
    "shortfall": {"need[*]": 50},
}


def in_pyomo():
    model = pyo.ConcreteModel()
    model.price = pyo.Param(initialize=0, mutable=True)
    model.demand = pyo.Param([1, 2], initialize={1: 5, 2: 0}, mutable=True)
    model.make = pyo.Var([1, 2], domain=pyo.NonNegativeIntegers)
    model.rented = pyo.Var()
    model.rented.fix(2)
    model.spare = pyo.Var(bounds=(0, 3))
    make = model.make
    model.cost = pyo.Objective(expr=2 * make[1] + 3 * make[2] + model.price * model.spare + 4 * model.rented + 7)
    model.need = pyo.Constraint([1, 2])
    model.need[1] = make[1] + model.rented >= model.demand[1]
    model.need[2] = make[2] + model.spare >= make[1] + model.demand[2]
    return model


def in_pulp():
    problem = pulp.LpProblem("workshop")
    first, second = (pulp.LpVariable(f"make[{number}]", 0, cat="Integer") for number in (1, 2))
    rented, spare = pulp.LpVariable("rented", 2, 2), pulp.LpVariable("spare", 0, 3)
    problem += 2 * first + 3 * second + 0 * spare + 4 * rented + 7
    problem += first + rented >= 5, "need[1]"
    problem += second + spare >= first + 0, "need[2]"
    return problem


@pytest.mark.parametrize("kind", ["pyomo", "pulp", "file"])
def test_each_form_gives_the_same_plans(kind, tmp_path):
    (tmp_path / "m.lp").write_text(LP)
    source = {"pyomo": in_pyomo, "pulp": in_pulp, "file": lambda: tmp_path / "m.lp"}[kind]()
    first = read_task(KEYS | {"model": source})
    for task in (first, read_task(json.loads(json.dumps(first.given)))):
        problem = task.problem_with(task.known, task.unknown)
        solved = problem.solve(np.array([[1.0], [9.0]]), np.array([[10.0, 4.0]] * 2), np.zeros(0), Settings())
        assert solved.x[:, :2].tolist() == [[8, 9], [8, 12]] and solved.objective.tolist() == [61, 67]


def test_a_model_is_left_as_it_was_and_keeps_its_names():
    model = in_pyomo()
    assert read_object(model).variables == ["make[1]", "make[2]", "rented", "spare"] and model.rented.fixed


@pytest.mark.parametrize(
    ("relation", "entries", "low", "high"),
    [
        (lambda x, y: x >= y + 2, {0: 1, 1: -1}, 2, np.inf),
        (lambda x, y: x <= y + 2, {0: 1, 1: -1}, -np.inf, 2),
        (lambda x, y: x + 1 >= 3, {0: 1}, 2, np.inf),
        (lambda x, y: x == y - 2, {0: 1, 1: -1}, -2, -2),
        (lambda x, y: pyo.inequality(1, x + 1, 5), {0: 1}, 0, 4),
        (lambda x, y: (None, x + x, 5), {0: 2}, -np.inf, 5),
        (lambda x, y: y.fix(3) or x * y >= 6, {0: 3}, 6, np.inf),
    ],
)
def test_a_row_has_its_number_on_the_right(relation, entries, low, high):
    model = pyo.ConcreteModel()
    model.x = pyo.Var()
    model.y = pyo.Var()
    model.row = pyo.Constraint(expr=relation(model.x, model.y))
    assert read_object(model).rows == [("row", entries, low, high)]


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (lambda model: pyo.Constraint(expr=model.spare**2 <= 4), "'extra' is not linear"),
        (lambda model: pyo.Objective(expr=model.spare), "several objectives"),
        (lambda model: pyo.SOSConstraint(var=model.make, sos=1), "SOSConstraint is not linear"),
    ],
)
def test_what_cannot_be_read_is_refused_unless_it_is_inactive(part, message):
    model = in_pyomo()
    model.extra = part(model)
    with pytest.raises(InputError, match=message):
        read_object(model)
    model.extra.deactivate()
    assert len(read_object(model).rows) == 2


def test_an_abstract_model_is_refused():
    with pytest.raises(InputError, match="create_instance"):
        read_object(pyo.AbstractModel())
