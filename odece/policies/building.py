"""Makes the predictor that a method's settings ask for, and gives it its start."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from torch import nn

from datamodules.instances import Schema
from datamodules.splits import Splits
from odece.forecasting.estimators import EstimatorPredictor, checked, is_estimator, make_estimator
from odece.forecasting.predictors import Predictor, make_network
from odece.forecasting.regression import Descent, fit_regression
from solvers.problems.base import width


def make_predictor(schema: Schema, settings: Mapping[str, Any], spread: bool, given: Any = None) -> nn.Module:
    """That of a network or a regressor: the `given` one, or else the one that `predictor` and `predictor_args` name."""
    name, arguments = settings["predictor"], settings["predictor_args"] or {}
    if given is None and is_estimator(name):
        return EstimatorPredictor(partial(make_estimator, name, arguments))
    if given is not None and not isinstance(given, nn.Module):
        template = checked(given)
        return EstimatorPredictor(lambda: template)
    unknowns = width(schema.problem.unknown)
    if given is None:
        name = "mlp" if name == "auto" else name
        # The recipe's regression starts from the linear path of its `mlp`.
        defaults = {"smooth": True, "skip": True} if name == "mlp" and "regression_steps" in settings else {}
        outputs = Predictor.outputs(schema.feature_shape, unknowns, spread)
        given = make_network(name, defaults | arguments, schema.feature_shape[-1], outputs)
    return Predictor(given, schema.feature_shape, unknowns, spread)


def start_predictor(predictor: nn.Module, data: Splits, descent: Descent | None, standardise: bool = True) -> None:
    """Fit a regressor. A network learns its scaling instead and, given a `descent`, is then fitted by regression."""
    train = data.split("train")
    if isinstance(predictor, EstimatorPredictor):
        predictor.fit(train)
    elif isinstance(predictor, Predictor) and standardise:
        predictor.standardise(train.features, train.unknown)
        if descent is not None:
            fit_regression(predictor, train, data.split("validation"), descent)
