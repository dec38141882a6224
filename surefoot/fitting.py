"""Trains the recipe for a `Policy`, as `lightning fit --config configs/table.yaml` does, but with no run folder."""

import copy
import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import nn

from datamodules.instances import Schema
from datamodules.readers.mappings import read_mapping
from datamodules.readers.table import Table
from datamodules.table import TableDataModule
from datamodules.table.task import Task
from odece import Recipe
from odece.policies.decider import Decider
from solvers.problems.base import width
from surefoot.cli.packaged_configs import packaged_config
from surefoot_base.checkpoints import read_checkpoint
from surefoot_base.errors import InputError

_SILENT = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)


def fit_recipe(task: Task, table: Table, forecaster: Any, seed: int, **settings: Any) -> Decider:
    """The caller's forecaster and random state are left as they are."""
    data = TableDataModule.of(task, table, seed)
    schema = data.schema
    with torch.random.fork_rng(devices=[]), _quiet_lightning(), tempfile.TemporaryDirectory() as scratch:
        torch.manual_seed(seed)
        if forecaster is not None:
            settings["predictor"] = copy.deepcopy(forecaster)
        if isinstance(forecaster, nn.Module):
            settings["spread"] = _gives_spreads(settings["predictor"], schema)
        options = read_mapping(packaged_config("configs/table.yaml"))["trainer"] | _SILENT
        # The plugin keeps Lightning from taking a cluster's job, in which the caller may be running, for its own.
        trainer = Trainer(devices=1, num_sanity_val_steps=0, plugins=[LightningEnvironment()], **options)
        trainer.fit(module := Recipe(**settings), datamodule=data)
        trainer.save_checkpoint(path := Path(scratch, "policy.ckpt"), weights_only=True)
        return Decider(module.eval().model, read_checkpoint(path), "The policy")


def _gives_spreads(network: nn.Module, schema: Schema) -> bool:
    """Whether a user's network has two outputs for each unknown."""
    try:
        with torch.no_grad():
            outputs = network.eval()(torch.zeros(2, *schema.feature_shape))[0].numel()
    except RuntimeError as error:
        raise InputError(f"The forecaster must take {schema.feature_shape[-1]} encoded features: {error}") from error
    network.train()
    return outputs == 2 * width(schema.problem.unknown)


@contextmanager
def _quiet_lightning() -> Iterator[None]:
    """Lightning's notes on hardware mean nothing here, and its way with Ctrl-C would end the caller's program."""
    logger = logging.getLogger("lightning.pytorch.utilities.rank_zero")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="lightning")
            warnings.filterwarnings("ignore", ".*treespec")
            yield
    except SystemExit as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise
    finally:
        logger.setLevel(level)
