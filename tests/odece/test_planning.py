"""Scenario programs, row prices and spared solves, each against the plain way to the same answer."""

from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from datamodules.instances import Instances, unsolved
from odece.decisions.margin import Cautious
from odece.decisions.planner import Outlook, Planner
from odece.decisions.row_prices import RowPrices
from odece.risk.tradeoff import Rate
from odece.risk.trial import Trial
from solvers import InputError
from solvers.linear import Domain
from solvers.problems.linear_model import LinearModel, Row
from solvers.problems.placement import Place, SecondStage, parametrise
from solvers.solutions import Settings

SEEDS = st.integers(0, 10_000)


def covering(rng, later=None, integer=False, unknown=None):
    """Three variables that cover two demands."""
    rows = [Row(f"r{i}", dict(enumerate(rng.uniform(0.5, 2, 3))), 1.0, np.inf) for i in range(2)]
    domain = Domain.of([0] * 3, [8] * 3, [integer] * 3)
    model = LinearModel(["x", "y", "z"], domain, rows, None, dict(enumerate(rng.uniform(1, 3, 3))), 0.0, False)
    return parametrise(model, {}, unknown or {f"d{i}": [Place(f"r{i}")] for i in range(2)}, later)


def outlook(mean, margin=0.0, errors=None, rows=2):
    mean = torch.as_tensor(mean)
    ones = torch.ones(rows, dtype=torch.float64)
    return Outlook(mean[:, :0], mean, Cautious(mean, margin * ones), ones, None, errors)


@settings(max_examples=15)
@given(SEEDS, st.sampled_from(["priced", "general", "yield"]))
def test_the_expected_objective_is_true_and_no_nearby_plan_beats_it(seed, kind):
    rng = np.random.default_rng(seed)
    later = SecondStage({"r0": 3.0, "r1": 5.0}, {"r1": 0.5}, ["z"] if kind == "general" else [])
    unknown = {"d": [Place("r0")], "share": [Place("r1", "x", 0.1)]} if kind == "yield" else None
    problem, errors = covering(rng, later, unknown=unknown), torch.from_numpy(rng.normal(0, 2, (1, 100, 2)))
    view = outlook([[10.0, 9.0]] * np.ones((1, 2)), errors=errors, rows=0)
    solutions, scenarios = Planner(problem).solutions(view), view.scenarios()[0]

    def expected(x):
        return float(problem.cost(torch.from_numpy(x).expand(100, -1), scenarios[:, :0], scenarios).mean())

    assert bool(len(problem.general)) == (kind != "priced")
    assert solutions.objective[0] == pytest.approx(expected(solutions.x[0]))
    for _ in range(5):
        nearby = solutions.x[0].copy()
        nearby[:3] = (nearby[:3] + rng.normal(0, 0.5, 3)).clip(0, 8)
        assert expected(nearby) > 0.995 * solutions.objective[0]


def test_recourse_past_the_limit_is_refused():
    names = [f"s{j}" for j in range(2100)]
    rows = [Row("need", dict.fromkeys(range(2100), 1.0), 1.0, np.inf)]
    model = LinearModel(names, Domain.of([0] * 2100, [1] * 2100, [False] * 2100), rows, None, {}, 0.0, False)
    with pytest.raises(InputError, match="2101 variables and rows, and the limit is 2000"):
        Planner(parametrise(model, {}, {"d": [Place("need")]}, SecondStage(recourse=names)))


@given(SEEDS)
def test_a_rows_price_is_what_tightening_it_costs(seed):
    rng = np.random.default_rng(seed)
    problem, demands, nothing = covering(rng), rng.uniform(2, 11, (1, 2)), np.zeros((1, 0))
    costs = [problem.solve(nothing, demands, step, Settings()).objective[0] for step in 1e-4 * np.eye(3, 2, -1)]
    prices = RowPrices(problem).at(nothing, demands, np.zeros((1, 2)), Settings())[0]
    np.testing.assert_allclose(prices, (np.array(costs[1:]) - costs[0]) / 1e-4, atol=1e-3)


@settings(max_examples=20)
@given(SEEDS, st.sampled_from(["instances", "rows"]))
def test_sparing_solves_changes_no_count(seed, measure):
    """Wide margins leave some of these instances without a solution."""
    rng = np.random.default_rng(seed)
    problem, mean = covering(rng, integer=True), rng.uniform(5, 28, (40, 2))
    batch = unsolved(problem, Instances(mean, mean[:, :0], mean + rng.normal(0, 2, mean.shape)))
    trial = Trial(Planner(problem), partial(outlook, mean), batch, measure)
    for margin in (3, 0.5, 6, -1):
        spared, whole = trial.rate(margin), trial.outcome(margin)
        assert spared == Rate.of(whole.feasible, whole.found)


def test_the_fallback_finds_an_integer_plan_that_lies_on_a_rows_limit():
    model = LinearModel(
        ["x"], Domain.of([0], [9], [True]), [Row("r", {0: 1.0}, -np.inf, 1.0)], None, {0: 1.0}, 0.0, True
    )
    view = outlook(np.random.default_rng(0).uniform(0, 3, (50, 1)), margin=3.7, rows=1)
    solutions, relaxed = Planner(parametrise(model, {}, {"d": [Place("r")]})).with_fallback(view)
    assert relaxed.all() and not solutions.x.any()
