import numpy as np
import pytest
import torch
from scipy.optimize import minimize

from solvers import InputError
from solvers.problems import CustomProblem, Portfolio
from solvers.solutions import Settings


def test_the_portfolio_agrees_with_a_nonlinear_solver():
    rng, problem = np.random.default_rng(0), Portfolio()
    known, unknown = np.c_[rng.uniform(0.5, 1.5, (3, 8)), [0.1, 0.3, -1]], rng.uniform(0.5, 2, (3, 8))
    solutions, exposure = problem.solve(known, unknown, np.zeros(1), Settings()), 0.2 + 0.1 * np.arange(8)
    assert solutions.status.tolist() == ["optimal", "optimal", "infeasible"]
    assert not problem.violated(*(torch.from_numpy(part[:2]) for part in (solutions.x, known, unknown))).any()
    for given, variance, objective in zip(known[:2], unknown, solutions.objective, strict=False):

        def room(x, given=given, variance=variance):
            return [given[8] - variance @ x**2 - (exposure @ x) ** 2, 1 - x.sum()]

        limits = {"bounds": [(0, 0.5)] * 8, "constraints": {"type": "ineq", "fun": room}, "tol": 1e-10}
        assert objective == pytest.approx(minimize((-given[:8]).dot, np.zeros(8), **limits).fun, abs=1e-5)


class Leaky(CustomProblem):
    variables = ["x"]
    unknown = {"limit": ()}

    def objective(self, x, p):
        return p["limit"] * x[0]

    def constraints(self, x, p):
        return [x[0] - p["limit"]]


class Bowl(Leaky):
    integer = True

    def objective(self, x, p):
        return (x[0] - 5) ** 2


def test_an_unknown_in_the_objective_is_refused():
    with pytest.raises(InputError, match="'limit' is unknown, so only `constraints`"):
        Leaky()


def test_a_nonlinear_objective_with_an_integer_and_a_tightened_row():
    solutions = Bowl().solve(np.zeros((2, 0)), np.array([[4.5], [9.0]]), np.ones(1), Settings())
    assert solutions.x.tolist() == [[3], [5]] and solutions.objective.tolist() == [4, 0]


def variant(**changes):
    return type("Variant", (Bowl,), {"variables": ["x", "y"], "unknown": {"limit": 2}} | changes)


@pytest.mark.parametrize(
    "rows", [lambda x, p: x - p["limit"], lambda x, p: [x[:1] - p["limit"][0], x[1] - p["limit"][1]]]
)
def test_rows_may_be_arrays(rows):
    problem = variant(constraints=staticmethod(rows), known_constraints=lambda _, x, p: x[0] - x[1])()
    assert problem.solve(np.zeros((1, 0)), np.array([[4.5, 2.5]]), np.zeros(2), Settings()).x.tolist() == [[2, 2]]


@pytest.mark.parametrize(
    "change",
    [
        {"constraints": lambda _, x, p: [x[0] <= p["limit"][0]]},
        {"constraints": lambda _, x, p: [np.array([1.0, 2.0]) @ x]},
        {"constraints": lambda _, x, p: [torch.sqrt(x[0])]},
        {"upper": [1, 2, 3]},
    ],
)
def test_slips_in_a_class_are_explained(change):
    with pytest.raises(InputError, match="Variant cannot be evaluated"):
        variant(**change)()


def test_a_changed_class_is_refused():
    data = variant()().to_data()
    assert variant().from_data(data).rows == ["constraint_1", "constraint_2"]
    with pytest.raises(InputError, match="another problem"):
        variant(constraints=lambda _, x, p: [2 * x[0] - p["limit"]]).from_data(data)
