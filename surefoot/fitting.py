"""Fits a `Policy` without time. It gives the policy of `lightning fit --config configs/table.yaml`, with no run."""

import copy
from typing import Any

import torch
from torch import nn

from datamodules.instances import Schema
from datamodules.readers.mappings import read_mapping
from datamodules.readers.table import Table
from datamodules.table.rows import RowHistory
from datamodules.table.task import Task
from odece.forecasting.regression import Descent
from odece.policies.building import make_predictor, start_predictor
from odece.policies.loading import checkpoint_for
from odece.policies.untimed import UntimedPolicy
from solvers.problems.base import width
from surefoot.cli.packaged_configs import packaged_config
from surefoot_base.errors import InputError


def fit_recipe(
    task: Task,
    table: Table,
    forecaster: Any,
    seed: int,
    risk: float,
    confidence: float | None,
    predictor_args: dict[str, Any] | None,
) -> UntimedPolicy:
    """The caller's forecaster and random state are left as they are."""
    history = RowHistory(task, table, {"seed": seed})
    forecaster = "auto" if forecaster is None else copy.deepcopy(forecaster)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        spread = not isinstance(forecaster, nn.Module) or _gives_spreads(forecaster, history.schema)
        checkpoint = checkpoint_for(risk, forecaster, predictor_args)
        settings = checkpoint["hyper_parameters"]
        settings |= {
            "confidence": confidence and float(confidence),
            "spread": spread,
            "regression_steps": Descent().steps,
        }
        given = None if isinstance(forecaster, str) else forecaster
        # The recipe makes its own network, and must draw the same first weights as this one.
        with torch.random.fork_rng(devices=[]):
            policy = UntimedPolicy(history.schema, make_predictor(history.schema, settings, spread, given))
        if policy.is_trainable:
            policy = _trained(history, settings | {"predictor": forecaster})
        else:
            policy.take_note_of(history)
            start_predictor(policy.predictor, history, Descent())
            policy.finish(history, risk, confidence)
    policy.checkpoint = checkpoint
    return policy


def _trained(history: RowHistory, settings: dict[str, Any]) -> UntimedPolicy:
    # Lightning takes seconds to import.
    from datamodules.table import TableDataModule
    from odece import Recipe
    from surefoot_base.quiet import train_quietly

    module = Recipe(**settings)
    train_quietly(module, TableDataModule.of(history), **read_mapping(packaged_config("configs/table.yaml"))["trainer"])
    return module.policy


def _gives_spreads(network: nn.Module, schema: Schema) -> bool:
    """Whether a user's network has two outputs for each unknown."""
    try:
        with torch.no_grad():
            outputs = network.eval()(torch.zeros(2, *schema.feature_shape))[0].numel()
    except RuntimeError as error:
        raise InputError(f"The forecaster must take {schema.feature_shape[-1]} encoded features: {error}") from error
    network.train()
    return outputs == 2 * width(schema.problem.unknown)
