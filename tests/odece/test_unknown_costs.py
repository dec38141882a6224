"""SPO+ and the perturbed Fenchel-Young loss: against their formulas, with optima by enumeration, and in training."""

import csv
from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch

import odece
from datamodules.costs import KnapsackValues, KnapsackValuesAndWeights, ShortestPath
from datamodules.table import TableDataModule
from odece.decisions.planner import Planner
from odece.forecasting.predictors import Forecast
from odece.training.cost_losses import perturbed_fenchel_young, spo_plus
from surefoot.cli import main

OVERLAYS = ["--config=configs/odece/spo_plus.yaml", "--config=configs/odece/fenchel_young.yaml"]
SMALL = ["--data.train=256", "--data.validation=128", "--data.calibration=128", "--data.test=256"]
LINEAR_RECIPE = ["--config=configs/odece/recipe.yaml", "--model.predictor=linear", "--model.spread=false"]
COSTS = 7
"""The arcs of a grid of 2 by 3, and as many items."""


class Enumerated:
    """Six instances, random predictions for them, and x*(c) in the user's own sense and under the true rows."""

    def __init__(self, data):
        problem, self.batch = data.schema.problem, data.split("test").take(slice(6))
        self.planner, self.sense = Planner(problem), -1 if problem.maximise else 1
        self.truth = self.batch.unknown[:, :COSTS]
        torch.manual_seed(0)
        self.predicted = (self.batch.unknown + 2 * torch.randn_like(self.batch.unknown)).requires_grad_()
        self.points = torch.tensor(list(product([0.0, 1.0], repeat=COSTS)), dtype=torch.float64)
        _, A, b = problem.matrices(self.batch.known, self.batch.unknown)
        self.feasible = (b[..., None] + 1e-9 >= A @ self.points.T).all(1)

    def best(self, costs):
        totals = self.sense * costs[:, :COSTS].detach() @ self.points.T
        return self.points[totals.masked_fill(~self.feasible, torch.inf).argmin(1)]

    def check_gradient(self, losses, expected):
        (gradient,) = torch.autograd.grad(losses.sum(), self.predicted)
        assert expected.any() and not gradient[:, COSTS:].any()
        torch.testing.assert_close(gradient[:, :COSTS], self.sense * expected)


@pytest.fixture(params=[ShortestPath, KnapsackValues, KnapsackValuesAndWeights])
def case(request):
    size = {"grid": (2, 3)} if request.param is ShortestPath else {"items": COSTS}
    return Enumerated(request.param(test=6, **size))


def test_spo_plus_matches_its_formula_and_bounds_regret(case):
    p, c, optimum = case.predicted[:, :COSTS], case.truth, case.batch.solution
    losses, rival = spo_plus(case.planner, case.predicted, case.batch), case.best(2 * p - c)
    torch.testing.assert_close(losses, case.sense * ((c - 2 * p) * rival + 2 * p * optimum - c * optimum).sum(1))
    assert (losses >= case.sense * (c * (case.best(p) - optimum)).sum(1) - 1e-9).all()
    case.check_gradient(losses, 2 * (optimum - rival))
    assert spo_plus(case.planner, case.batch.unknown, case.batch).abs().max() < 1e-9


def test_the_fenchel_young_gradient_matches_its_formula(case):
    noise = torch.randn(6, 5, case.predicted.shape[1], dtype=torch.float64)
    mean = torch.stack([case.best(case.predicted + each) for each in noise.unbind(1)]).mean(0)
    losses = perturbed_fenchel_young(case.planner, case.predicted, noise, case.batch)
    case.check_gradient(losses, case.batch.solution - mean)


def test_with_both_kinds_of_unknown_each_gets_a_gradient():
    data, module = KnapsackValuesAndWeights(items=COSTS, test=32), odece.SPOPlus()
    module.build(data.schema)
    batch = data.split("test")
    predicted = batch.unknown.flip(0).requires_grad_()
    module.loss(Forecast(predicted, None), batch).backward()
    assert predicted.grad[:, :COSTS].any() and predicted.grad[:, COSTS:].any()


def market(folder, sense, unit=1.0):
    """Buy ten loads, of which there is no end, or sell ten. The weather says where, at prices of about 50 units."""
    rng = np.random.default_rng(0)
    weather = rng.normal(size=400)
    prices = unit * (50 + np.outer(weather, [8, -8]) + rng.normal(size=(400, 2)))
    table = pd.DataFrame({"weather": weather, "north_price": prices[:, 0], "south_price": prices[:, 1]})
    table.to_csv(folder / "history.csv", index=False)
    side = ">=" if sense == "Minimize" else "<="
    (folder / "market.lp").write_text(
        f"{sense}\n money: north + south\nSubject To\n loads: north + south {side} 10\nEnd\n"
    )
    places = "{north_price: {variable: north}, south_price: {variable: south}}"
    (folder / "task.yaml").write_text(f"model: market.lp\ntable: history.csv\nfeatures: [weather]\nunknown: {places}\n")
    return folder / "task.yaml"


def test_costs_that_leave_the_problem_unbounded_are_pushed_back(tmp_path):
    data = TableDataModule(str(market(tmp_path, "Minimize")))
    batch = data.split("test")
    predicted = torch.zeros_like(batch.unknown).requires_grad_()
    losses = spo_plus(Planner(data.schema.problem), predicted, batch)
    losses.sum().backward()
    assert (losses > 0).all() and (predicted.grad < 0).all()


@pytest.mark.parametrize("overlay", OVERLAYS)
@pytest.mark.parametrize(("sense", "unit"), [("Minimize", 1000), ("Maximize", 0.001)])
def test_an_unknown_price_in_a_table_is_learned(fit, figures, tmp_path, overlay, sense, unit):
    task = market(tmp_path, sense, unit)
    quicker = ["--trainer.max_epochs=6", "--model.learning_rate=0.1"]
    folder = fit("--config=configs/table.yaml", overlay, f"--data.task={task}", *quicker)
    # A blind choice loses about 12%.
    assert 0 <= figures(folder)["normalised_regret"] < 0.01
    (tmp_path / "new.csv").write_text("weather\n-1.5\n1.5\n")
    files = [f"--ckpt_path={folder}/model.ckpt", f"--input={tmp_path}/new.csv", f"--output={tmp_path}/plan.csv"]
    with pytest.warns(UserWarning, match="objective is no forecast"):
        main(["decide", *files])
    assert pd.read_csv(tmp_path / "plan.csv")["north"].tolist() == ([10, 0] if sense == "Minimize" else [0, 10])


def test_training_on_decisions_beats_a_misspecified_regression(fit, figures):
    options = ["--config=configs/shortest_path.yaml", *SMALL, "--data.degree=8", "--data.noise=0.1"]
    regression = figures(fit(*options, *LINEAR_RECIPE, "--trainer.max_epochs=0"))
    quicker = ["--model.learning_rate=0.03", "--trainer.max_epochs=10"]
    for method in ([OVERLAYS[0]], [OVERLAYS[1], "--model.samples=3"], LINEAR_RECIPE):
        run = fit(*options, *method, *quicker)
        assert figures(run)["normalised_regret"] < 0.8 * regression["normalised_regret"]
    assert "rough forecast" in odece.load(run / "model.ckpt").promise()


def test_the_recipe_keeps_its_regression_if_spo_plus_spoils_it(fit, figures):
    options = ["--config=configs/knapsack_values.yaml", *SMALL, "--data.items=12", "--data.degree=1", *LINEAR_RECIPE]
    spoilt = figures(run := fit(*options, "--model.learning_rate=30", "--trainer.max_epochs=2"))
    assert "rough forecast" not in odece.load(run / "model.ckpt").promise()
    assert spoilt["kept_step"] == 0 and spoilt["regret"] == figures(fit(*options, "--trainer.max_epochs=0"))["regret"]


def test_both_kinds_of_unknown_are_reported_at_a_stated_risk(fit, figures):
    folder = fit("--config=configs/knapsack_values_weights.yaml", *SMALL, "--data.items=12", "--trainer.max_epochs=3")
    main(["report", str(folder.parent)])
    with (folder.parent / "report/tables.csv").open() as file:
        cells = {(row["table"], row["column"]): row["value"] for row in csv.DictReader(file)}
    title = "Unknown costs: knapsack values and weights, degree 4"
    assert {table for table, _ in cells} == {title} and figures(folder)["certified"]
    assert float(cells[title, "Normalised regret at that risk"]) == figures(folder)["matched_regret"]


def test_a_cost_method_warns_where_no_cost_is_unknown(fit, small_knapsack):
    with pytest.warns(UserWarning, match="no unknown cost, so SPOPlus trains with Odece's loss alone"):
        fit(*small_knapsack, OVERLAYS[0], "--trainer.max_epochs=1")
