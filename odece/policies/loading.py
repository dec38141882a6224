"""A fitted policy from a checkpoint alone."""

import warnings
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any

from datamodules.instances import Schema
from odece.decisions.solver import Solver
from odece.forecasting.predictors import arguments_of
from odece.policies.building import make_predictor
from odece.policies.timed import TimedPolicy
from odece.policies.untimed import UntimedPolicy
from solvers.solutions import Settings
from surefoot_base.checkpoints import fitting, plain, read_checkpoint, rebuild
from surefoot_base.classes import import_class, path_of, trusting
from surefoot_base.errors import InputError
from surefoot_base.migrations import FORMAT_VERSION

_RANKING_ONLY = ("SPOPlus", "PerturbedFenchelYoung")


def load(
    path: str | Path, time_limit: float | None = None, threads: int | None = None, trust: Iterable[str] | None = None
) -> UntimedPolicy | TimedPolicy:
    """The fitted policy in any method's checkpoint.

    The `time_limit` on each solve is by default that of the run. It imports no module of a user's own, unless that
    is imported already, or named under `trust`.
    """
    checkpoint = read_checkpoint(path, "odece")
    with trusting(trust):
        policy = policy_in(checkpoint, str(path), time_limit, threads)
        if isinstance(policy, TimedPolicy):
            policy.recall_beside(path)
            return policy
        settings = checkpoint["hyper_parameters"]
        if not policy.finished and (settings.get("risk") is not None or policy.rule.planner.needs_scenarios):
            data = policy.own_data("A margin for a run that had not ended", "Use the run's model.ckpt.")
            policy.finish(data, settings.get("risk"), settings.get("confidence"))
    method = checkpoint["surefoot"]["class"].rpartition(".")[2]
    if method in _RANKING_ONLY and policy.problem.unknown_costs:
        warnings.warn(
            f"{path}: {method} learns costs that rank plans well, and not their true size, so a plan's objective "
            "is no forecast of its result. For that, train odece.Recipe.",
            stacklevel=2,
        )
    return policy


def policy_in(
    checkpoint: dict[str, Any], name: str, time_limit: float | None = None, threads: int | None = None
) -> UntimedPolicy | TimedPolicy:
    """The policy as it was stored. `name` is what messages call the checkpoint."""
    saved, settings = checkpoint["odece"], checkpoint["hyper_parameters"]
    solving = Settings(
        threads=threads, time_limit=saved["source"].get("time_limit") if time_limit is None else time_limit
    )
    if "timed" in saved:
        with fitting(name, "its forecaster"):
            return TimedPolicy.from_checkpoint(checkpoint, name, solving)
    if checkpoint["surefoot"]["class"].startswith("odece."):
        with fitting(name, "its predictor"):
            schema = Schema.from_data(saved["schema"])
            policy = UntimedPolicy(schema, make_predictor(schema, settings, settings.get("spread", False)))
            policy.restore(saved)
            parts = policy.weights()
            parts.load_state_dict(
                {key: each for key, each in checkpoint["state_dict"].items() if key.split(".")[0] in parts}
            )
    else:
        # A user's own module may make its predictor in its own way.
        policy = rebuild(checkpoint, import_class("odece.DecisionModule", object), name).policy
    policy.checkpoint = checkpoint
    policy.name = name
    policy.rule.planner.solver = Solver(solving)
    return policy


def require_loadable(policy: UntimedPolicy | TimedPolicy) -> None:
    """Refuse now to save what could not be loaded later. A policy with time has built its network from its settings."""
    if isinstance(policy, TimedPolicy):
        return
    try:
        policy_in(policy.to_checkpoint(), policy.name)
    except InputError as error:
        raise InputError(
            f"{error} To be saved, a network must be an nn.Sequential of torch's layers, or of an importable class "
            "that needs no arguments but `in_features` and `out_features`."
        ) from error


def checkpoint_for(risk: float, forecaster: Any, arguments: dict[str, Any] | None) -> dict[str, Any]:
    """All but the policy, in a checkpoint as `odece.Recipe` would write it."""
    name = forecaster if isinstance(forecaster, str) else path_of(type(forecaster))
    return {
        "surefoot": {"version": FORMAT_VERSION, "family": "odece", "class": "odece.training.recipe.Recipe"},
        "hyper_parameters": plain(
            {"predictor": name, "predictor_args": arguments or arguments_of(forecaster), "risk": risk}
        ),
        "state_dict": {},
        "pytorch-lightning_version": metadata.version("lightning"),
    }
