import numpy as np
import pytest
import torch
from scipy.stats import binomtest

import odece
from datamodules.mdkp import KnapsackWeights
from odece import Outcome
from odece.forecasting.regression import ridge
from odece.risk.certificate import certify
from odece.risk.tradeoff import TradeOff

RECIPE = ["--config", "configs/odece/recipe.yaml"]


def fitted(x, y):
    x, y = (torch.from_numpy(part - part.mean(0)) for part in (x, y))
    return (part.numpy() for part in ridge(x.T @ x, x.T @ y, y.square().sum(0), len(x)))


def test_ridge_recovers_a_clear_signal_and_its_noise():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 3))
    weights, variances = fitted(x, x @ [[1], [-2], [0]] + rng.normal(0, 0.5, (2000, 1)))
    np.testing.assert_allclose([*weights[:, 0], *variances], [1, -2, 0, 0.25], atol=0.03)


def test_ridge_does_not_fit_noise_with_more_features_than_rows():
    rng = np.random.default_rng(0)
    weights, variances = fitted(rng.normal(size=(60, 100)), rng.normal(size=(60, 8)))
    assert np.abs(weights).max() < 0.05 and 0.7 < variances.mean() < 1.3


@pytest.fixture(scope="module")
def runs(fit):
    sizes = ["--data.items=15", "--data.generator=text", "--data.train=600", "--data.validation=200"]
    options = ["--config", "configs/mdkp_weights.yaml", *RECIPE, *sizes, "--seed_everything=1"]
    linear = ["--model.predictor=linear", "--model.spread=false", "--model.learning_rate=0.002"]
    return {
        "least squares": fit(*options, *linear, "--trainer.max_epochs=0"),
        "odece": fit(*options, *linear),
        "network": fit(*options, "--trainer.max_epochs=1", "--model.regression_steps=500"),
    }


def test_odece_and_the_network_each_beat_a_misspecified_regression(runs, figures):
    regrets = {name: figures(folder)["matched_regret"] for name, folder in runs.items()}
    assert regrets["network"] < 0.6 * regrets["odece"] and regrets["odece"] < 0.9 * regrets["least squares"]


def test_the_kept_candidate_is_the_best_on_validation_data(runs, figures):
    result = figures(runs["odece"])
    scores = [entry["val/matched_regret"] for entry in result["history"]]
    assert result["kept_step"] == 19 * (1 + np.argmin(scores))


def test_the_regression_is_kept_if_odece_spoils_it(fit, small_knapsack, figures):
    options = [*small_knapsack, *RECIPE, "--model.regression_steps=100"]
    spoilt, start = (figures(fit(*options, more)) for more in ("--model.learning_rate=3", "--trainer.max_epochs=0"))
    assert spoilt["kept_step"] == 0 and spoilt["regret"] == start["regret"]


def test_certificates_of_a_real_model_hold_on_its_population(runs):
    """Each of 200 calibrations draws 300 instances from a population whose infeasibility is known exactly."""
    policy = odece.load(runs["network"] / "model.ckpt")
    population = KnapsackWeights(generator="text", items=15, calibration=4000, seed=1).split("calibration")
    forecast, outcomes = policy.forecast(population.features), {}

    def outcome(margin):
        if margin not in outcomes:
            outcomes[margin] = Outcome.of(
                policy.problem, policy.rule.solve(forecast, population.known, margin), population
            )
        return outcomes[margin]

    rng, risks = np.random.default_rng(0), []
    for _ in range(200):
        drawn = rng.integers(4000, size=300)
        sample = TradeOff(lambda margin, drawn=drawn: Outcome(*(part[drawn] for part in outcome(margin))))
        risks.append(1 - outcome(certify(sample, 3.5, 0.1, 0.9).margin).feasible.double().mean().item())
    assert binomtest(sum(risk > 0.1 for risk in risks), 200, 0.1, alternative="greater").pvalue > 0.05
    assert np.mean(risks) > 0.05
