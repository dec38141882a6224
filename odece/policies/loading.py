"""A decider from a checkpoint alone."""

import warnings
from collections.abc import Iterable
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

from torch import nn

from datamodules.instances import Schema
from odece.decisions.solver import Solver
from odece.forecasting.predictors import arguments_of
from odece.policies.building import build_model, network_of
from odece.policies.decider import Decider
from odece.policies.model import DecisionModel
from odece.policies.timed import TimedPolicy
from solvers.solutions import Settings
from surefoot_base.checkpoints import fitting, plain, read_checkpoint, rebuild
from surefoot_base.classes import import_class, path_of, trusting
from surefoot_base.errors import InputError
from surefoot_base.migrations import FORMAT_VERSION

_RANKING_ONLY = ("SPOPlus", "PerturbedFenchelYoung")


def load(
    path: str | Path, time_limit: float | None = None, threads: int | None = None, trust: Iterable[str] | None = None
) -> Decider | TimedPolicy:
    """The fitted policy in any method's checkpoint.

    The `time_limit` on each solve is by default that of the run. It imports no module of a user's own, unless that
    is imported already, or named under `trust`.
    """
    with trusting(trust):
        return _load(path, time_limit, threads)


def _load(path: str | Path, time_limit: float | None, threads: int | None) -> Decider | TimedPolicy:
    checkpoint = read_checkpoint(path, "odece")
    if "timed" in checkpoint["odece"]:
        limit = checkpoint["odece"]["source"].get("time_limit") if time_limit is None else time_limit
        with fitting(path, "its forecaster"):
            policy = TimedPolicy.from_checkpoint(checkpoint, str(path), Settings(threads=threads, time_limit=limit))
        policy.recall_beside(path)
        return policy
    decider = decider_of(checkpoint, str(path), time_limit, threads)
    if not decider.model.finished and checkpoint["hyper_parameters"].get("risk") is not None:
        warnings.warn(
            f"{path}: was saved before its run had ended, so its margin is not yet the one for its risk. Use the "
            "run's model.ckpt, or save a checkpoint after `fit` has returned.",
            stacklevel=2,
        )
    method = checkpoint["surefoot"]["class"].rpartition(".")[2]
    if method in _RANKING_ONLY and decider.model.problem.unknown_costs:
        warnings.warn(
            f"{path}: {method} learns costs that rank decisions well, and not their true size, so a plan's objective "
            "is no forecast of its result. For that, train odece.Recipe.",
            stacklevel=2,
        )
    return decider


def decider_of(
    checkpoint: dict[str, Any], name: str, time_limit: float | None = None, threads: int | None = None
) -> Decider:
    """`name` is what messages call the checkpoint."""
    if "timed" in checkpoint["odece"]:
        raise InputError(
            f"{name}: the risk of a task with time is tracked, not certified. Set it with --model.risk when you fit, "
            "and give the policy its outcomes with `surefoot update`."
        )
    if checkpoint["surefoot"]["class"].startswith("odece."):
        model = _without_lightning(checkpoint, name)
    else:
        # A user's own module may make its network, or its forecasts, in its own way.
        model = rebuild(checkpoint, import_class("odece.DecisionModule", object), name).eval().model
    limit = model.source.get("time_limit") if time_limit is None else time_limit
    model.rule.planner.solver = Solver(Settings(threads=threads, time_limit=limit))
    return Decider(model, checkpoint, name)


def require_loadable(decider: Decider | TimedPolicy) -> None:
    """Refuse now to save what could not be loaded later. A policy with time has built its network from its settings."""
    if isinstance(decider, TimedPolicy):
        return
    try:
        decider_of(decider.to_checkpoint(), decider.name)
    except InputError as error:
        raise InputError(
            f"{error} To be saved, a network must be an nn.Sequential of torch's layers, or of an importable class "
            "that needs no arguments but `in_features` and `out_features`."
        ) from error


def checkpoint_for(risk: float, forecaster: Any, arguments: dict[str, Any] | None) -> dict[str, Any]:
    """All but the policy, in a checkpoint as `odece.Recipe` would write it for a task with time."""
    name = forecaster if isinstance(forecaster, str) else path_of(type(forecaster))
    return {
        "surefoot": {"version": FORMAT_VERSION, "family": "odece", "class": "odece.training.recipe.Recipe"},
        "hyper_parameters": plain(
            {"predictor": name, "predictor_args": arguments or arguments_of(forecaster), "risk": risk}
        ),
        "state_dict": {},
        "pytorch-lightning_version": metadata.version("lightning"),
    }


def _without_lightning(checkpoint: dict[str, Any], name: str) -> DecisionModel:
    settings, saved = checkpoint["hyper_parameters"], checkpoint["odece"]
    with fitting(name, "its predictor"):
        network = partial(network_of, settings)
        model = build_model(Schema.from_data(saved["schema"]), settings, settings.get("spread", False), network)
        model.restore(saved)
        parts = nn.ModuleDict({"predictor": model.predictor, "margin": model.rule.margin}).eval()
        parts.load_state_dict(
            {key: value for key, value in checkpoint["state_dict"].items() if key.split(".")[0] in parts}
        )
    return model
