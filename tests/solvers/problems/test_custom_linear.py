import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from solvers import InputError
from solvers.problems import CustomLinearProblem, LinearProblem
from solvers.problems.base import restore
from solvers.solutions import Settings


class Mixed(CustomLinearProblem):
    """Has every kind of term: constants, known and unknown parameters, as coefficients and by themselves."""

    variables = ("a", "b", "c")
    upper, integer = 9, (True, False, True)
    maximise = True
    known = {"gain": 3, "room": ()}
    unknown = {"use": (2, 3), "bonus": ()}
    constants = {"scale": [1, 2]}

    def objective(self, x, p):
        return p["gain"] @ x + p["bonus"] * x[0] / 2 - p["room"] + 3

    def constraints(self, x, p):
        return [p["use"] @ x - p["scale"] * p["room"], 2 * x[1] - p["bonus"]]

    def known_constraints(self, x, p):
        return [x.sum() - 5]


@given(st.integers(0, 1000))
def test_the_terms_give_the_values_of_the_formulas(seed):
    x, known, unknown = (np.random.default_rng([seed, size]).normal(size=size) * 3 for size in (3, 4, 7))
    p = {"gain": known[:3], "room": known[3], "use": unknown[:6].reshape(2, 3), "bonus": unknown[6]}
    stated = Mixed()
    problem = restore(stated.to_data())
    batch = [torch.tensor(part)[None] for part in (x, known, unknown)]
    assert type(problem) is LinearProblem and problem.unknown_costs
    assert problem.cost(*batch).item() == pytest.approx(-stated.objective(x, p))
    assert problem.g(*batch)[0].numpy() == pytest.approx(np.hstack(stated.constraints(x, p | {"scale": np.r_[1, 2]})))
    assert problem.meets_known_rows(*batch[:2]).item() == (x.sum() <= 5)


def test_an_optimum_by_hand():
    """The first row has room for four units, and c gains most."""
    solved = Mixed().solve(np.array([[1.0, 2, 3, 4]]), np.ones((1, 7)), np.zeros(3), Settings())
    assert solved.x[0] == pytest.approx([0, 0, 4]) and solved.objective[0] == pytest.approx(-11)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (lambda x, p: x[0] * x[1], "constraint_1 multiplies two variables"),
        (lambda x, p: p["room"] * p["bonus"] * x[0], "constraint_1 multiplies two parameters"),
        (lambda x, p: x[0] / p["room"], "constraint_1 is not linear"),
        (lambda x, p: x[0] <= p["room"], "Write `a - b` for `a <= b`"),
        (lambda x, p: x[0] - np.nan, "holds the number nan"),
        (lambda x, p: x[0] - p["rooom"], "the block 'rooom' is not declared"),
    ],
)
def test_what_is_not_linear_is_refused(row, message):
    class Faulty(Mixed):
        def constraints(self, x, p):
            return [row(x, p)]

    with pytest.raises(InputError, match=message):
        Faulty()


class Cover(CustomLinearProblem):
    variables = ("cheap", "dear")
    upper, integer = (6, 20), True
    unknown = {"need": ()}

    def objective(self, x, p):
        return x[0] + 2 * x[1]

    def constraints(self, x, p):
        return [p["need"] - x.sum()]


@pytest.mark.parametrize("method", ["comboptnet", "sfl", "two_stage"])
def test_the_baselines_train_on_a_task_that_names_it(method, fit, figures, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "cover", SimpleNamespace(Cover=Cover))
    heat = np.random.default_rng(0).random(100)
    pd.DataFrame({"heat": heat, "need": 5 + 9 * heat}).to_csv(tmp_path / "history.csv", index=False)
    (tmp_path / "task.yaml").write_text(
        "{problem: cover.Cover, table: history.csv, features: [heat], unknown: {need: [need]}}"
    )
    configs = ["--config=configs/table.yaml", f"--config=configs/odece/{method}.yaml"]
    result = figures(fit(*configs, f"--data.task={tmp_path}/task.yaml", "--trainer.max_epochs=2"))
    assert result["steps"] == 4 and result["no_solution"] == 0
