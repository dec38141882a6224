from unittest.mock import patch

import numpy as np
import pytest
import torch
from lightning import Trainer, seed_everything
from torch import nn

import odece
from datamodules.decisions import DecisionDataModule
from datamodules.instances import Instances, Schema
from datamodules.mdkp import KnapsackCapacities, KnapsackWeights
from odece import MSE, SFL, CombOptNet, Odece, Recipe, SolverCallback, TwoStageIntOpt
from odece.forecasting.predictors import Forecast
from solvers import InputError
from solvers.problems.published import knapsack

QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False, "enable_checkpointing": False}


def trainer(**options):
    return Trainer(**QUIET | {"accelerator": "cpu", "num_sanity_val_steps": 0, "max_epochs": 1} | options)


def small(kind=KnapsackWeights, **options):
    return kind(**{"items": 10, "train": 64, "validation": 32, "test": 40} | options)


def built(model, data):
    model.build(data.schema)
    return model, data.split("train")


@pytest.mark.parametrize("kind", [Odece, CombOptNet, SFL, TwoStageIntOpt])
@pytest.mark.parametrize("capacity", [0.5, -5.0], ids=["nothing violated", "nothing solvable"])
def test_degenerate_batches_give_finite_gradients(kind, capacity):
    model, batch = built(kind(), small(KnapsackCapacities))
    forecast = Forecast(torch.full_like(batch.unknown, capacity, requires_grad=True), None)
    solved = model.solve(forecast, batch.known)
    assert solved.found.tolist() == [capacity > 0] * 64 and not solved.x.any()
    loss = model.loss(forecast, batch)
    assert loss.isfinite() and torch.autograd.grad(loss, forecast.mean)[0].isfinite().all()


@pytest.mark.parametrize("kind", [Odece, MSE, CombOptNet, SFL, TwoStageIntOpt])
def test_a_nan_prediction_stops_the_run(kind):
    model, batch = built(kind(), small())
    with pytest.raises(InputError, match="predictor gave nan"):
        model.loss(Forecast(batch.unknown * torch.nan, None), batch)


@pytest.mark.parametrize(("alpha", "sign"), [(0, 1), (1, -1)])
def test_opl_lowers_the_weights_and_ipl_raises_them(alpha, sign):
    model, batch = built(Odece(alpha), small())
    mean = (0.9 * batch.unknown).requires_grad_()
    gradient = sign * torch.autograd.grad(model.loss(Forecast(mean, None), batch), mean)[0]
    assert gradient.min() >= 0 < gradient.max()


class Easy(DecisionDataModule):
    """A knapsack whose capacity, or whose weights, follow one feature in a straight line and without noise."""

    def __init__(self, unknown):
        super().__init__()
        self.unknown = unknown

    def describe(self):
        return Schema(knapsack(12, 1, self.unknown), (1,), None)

    def instances(self, split):
        rng, sizes = self.rng(split), np.linspace(1, 2, 12)
        feature, values = rng.uniform(0.5, 1.5, (256, 1)), rng.uniform(1, 2, (256, 12))
        if self.unknown == "weights":
            return Instances(feature, np.c_[values, np.full(256, 8)], feature * sizes)
        return Instances(feature, np.c_[values, np.tile(sizes, (256, 1))], 8 * feature)


@pytest.mark.parametrize("unknown", ["weights", "capacities"])
@pytest.mark.parametrize(
    ("kind", "options"),
    [(MSE, {}), (Odece, {"margin": 0.1}), (CombOptNet, {}), (SFL, {}), (TwoStageIntOpt, {"mu": 0.01})],
)
def test_each_method_learns_an_easy_problem(kind, options, unknown):
    """From a start that knows only the mean, and with no help from a warm-up."""
    seed_everything(0, verbose=False)
    data = Easy(unknown)
    model = kind(standardise=True, learning_rate=0.03, warmup_epochs=0, **options)
    _, train = built(model, data)
    model.predictor.standardise(train.features, train.unknown)
    nn.init.zeros_(model.predictor.network.weight)
    test = data.split("test")

    def error():
        x = model.solve(model.policy.forecast(test.features), test.known).x
        return (model.problem.f(x, test.known) / test.objective - 1).abs().mean()

    before = error()
    trainer(max_epochs=8, limit_val_batches=0).fit(model, datamodule=data)
    assert error() < 0.5 * before


class Own(nn.Module):
    def __init__(self, in_features=10, out_features=30):
        super().__init__()
        self.layer = nn.Linear(in_features, out_features)

    def forward(self, features):
        return self.layer(features).exp()


@pytest.mark.parametrize("kind", [Odece, Recipe])
def test_a_model_built_in_python_loads_weights_only(kind, tmp_path):
    data, fitter = small(cache=tmp_path), trainer()
    model = kind(predictor=Own(), alpha=np.float64(0.6), **({"spread": False} if kind is Recipe else {}))
    fitter.fit(model, datamodule=data)
    fitter.save_checkpoint(tmp_path / "model.ckpt")
    test = data.split("test")
    decisions = odece.load(tmp_path / "model.ckpt").decide_arrays(test.features.numpy(), test.known.numpy())
    assert np.array_equal(decisions.x, model.solve(model.policy.forecast(test.features), test.known).x)
    assert (decisions.objective > 0).all()


def test_the_pool_spares_the_solver_and_gives_only_feasible_points(monkeypatch):
    asked, solver, data = [], SolverCallback(share=0.25), small(train=320)
    exact = solver._exact
    monkeypatch.setattr(
        solver, "_exact", lambda problem, known, *rest: asked.append(len(known)) or exact(problem, known, *rest)
    )
    solve = solver.solve

    def checked(problem, known, cautious):
        solved = solve(problem, known, cautious)
        assert not problem.violated(solved.x, known, cautious.unknown)[solved.found].any()
        return solved

    monkeypatch.setattr(solver, "solve", checked)
    model, fitter = Odece(standardise=True, learning_rate=0.001), trainer(callbacks=[solver], limit_val_batches=0)
    fitter.fit(model, datamodule=data)
    assert 0.15 * 320 < sum(asked) < 0.4 * 320
    asked.clear()
    fitter.test(model, data, verbose=False)
    assert sum(asked) == 40


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("kind", [Odece, Recipe, CombOptNet, SFL, TwoStageIntOpt])
def test_it_trains_on_a_gpu(kind):
    model, fitter = kind(), trainer(accelerator="cuda", devices=1, max_epochs=2)
    fitter.fit(model, datamodule=small())
    assert 0 <= fitter.test(model, fitter.datamodule, verbose=False)[0]["test/infeasibility"] <= 1


def test_a_plain_trainer_gives_a_model_its_risk_and_certificate():
    seed_everything(0, verbose=False)
    model, fitter = Odece(risk=0.1, confidence=0.95, standardise=True), trainer()
    fitter.fit(model, datamodule=small(calibration=300, test=300))
    assert model.policy.certificate.risk == 0.1 and model.margin.size == model.policy.certificate.margin
    assert 0.02 < fitter.test(model, fitter.datamodule, verbose=False)[0]["test/infeasibility"] < 0.13


@pytest.mark.parametrize("kind", [Odece, Recipe])
def test_validating_and_testing_may_come_before_fitting(kind):
    model, fitter, data = kind(risk=0.2, **{"regression_steps": 25} if kind is Recipe else {}), trainer(), small()
    before = fitter.test(model, data, verbose=False)[0] | fitter.validate(model, data, verbose=False)[0]
    fitter.fit(model, datamodule=data)
    assert fitter.validate(model, data, verbose=False)[0]["val/infeasibility"] < before["val/infeasibility"]


def test_the_recipe_keeps_its_best_and_stops_once_epochs_do_not_help():
    models = [Recipe(learning_rate=3, regression_steps=25, patience=2) for _ in range(2)]
    fitters = [trainer(max_epochs=epochs) for epochs in (9, 0)]
    for model, fitter in zip(models, fitters, strict=True):
        seed_everything(0, verbose=False)
        fitter.fit(model, datamodule=small())
    assert fitters[0].current_epoch == 2
    torch.testing.assert_close(models[0].state_dict(), models[1].state_dict(), rtol=0, atol=0)


def test_what_the_recipe_syncs_lies_on_its_device():
    """NCCL refuses a tensor on the CPU. The meta device stands in for a GPU."""
    model, fitter = Recipe(regression_steps=0), trainer(max_epochs=0)
    fitter.fit(model, datamodule=small())
    fitter.state.fn, model._device = "fit", torch.device("meta")
    with patch.object(model, "log") as log:
        model.on_validation_epoch_start()
    assert log.call_args.args[1].device == model.device


def test_apples_gpu_is_refused_in_words():
    fitter = trainer()
    with (
        patch.object(type(fitter.strategy), "root_device", torch.device("mps")),
        patch.object(fitter.accelerator, "setup_device"),
        pytest.raises(InputError, match="accelerator 'cpu'"),
    ):
        fitter.fit(Odece(), datamodule=small())
