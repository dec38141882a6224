"""Makes the model that a module's settings ask for."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from torch import nn

from datamodules.instances import Schema
from odece.forecasting.estimators import EstimatorPredictor, checked, is_estimator, make_estimator
from odece.forecasting.predictors import Predictor, make_network
from odece.policies.model import DecisionModel
from solvers.problems.base import width
from surefoot_base.errors import InputError


def network_of(settings: Mapping[str, Any], inputs: int, outputs: int) -> nn.Module:
    """The network that `predictor` and `predictor_args` name. The recipe's `mlp` has a linear path."""
    name = "mlp" if settings["predictor"] == "auto" else settings["predictor"]
    defaults = {"smooth": True, "skip": True} if name == "mlp" and "regression_steps" in settings else {}
    return make_network(name, defaults | (settings["predictor_args"] or {}), inputs, outputs)


def build_model(
    schema: Schema,
    settings: Mapping[str, Any],
    spread: bool,
    network: Callable[[int, int], nn.Module],
    given: Any = None,
) -> DecisionModel:
    """`network(inputs, outputs)` makes a network, unless one or an estimator is `given`."""
    name, arguments = settings["predictor"], settings["predictor_args"] or {}
    template = None if given is None or isinstance(given, nn.Module) else checked(given)
    if schema.layout is not None:
        raise InputError("A task with `time` is fitted by odece.Recipe, which tunes its policy by simulation.")
    if template is not None or (given is None and is_estimator(name)):
        make = partial(make_estimator, name, arguments) if template is None else lambda: template
        return DecisionModel(schema, EstimatorPredictor(make))
    unknowns = width(schema.problem.unknown)
    outputs = Predictor.outputs(schema.feature_shape, unknowns, spread)
    made = network(schema.feature_shape[-1], outputs) if given is None else given
    return DecisionModel(schema, Predictor(made, schema.feature_shape, unknowns, spread))
