"""Fits habits without a run folder, as the back-test and `update` do, and refits them as days arrive."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from lightning import Trainer

from datamodules.routes.datamodule import RouteLogDataModule
from datamodules.routes.log import Log
from dtsp.habits.module import Habits

SEED = 11


def fitted(log: Log, refit_every: int, kind: type[Habits] = Habits, **settings: Any) -> Habits:
    """A model of all of a log's days: the one that `lightning fit` gives with `--data.held_out 0`."""
    with torch.random.fork_rng(devices=[]), _quiet():
        torch.manual_seed(SEED)
        model = kind(**settings)
        Trainer(
            accelerator="cpu",
            devices=1,
            max_steps=model.hparams["steps"],
            max_epochs=-1,
            limit_val_batches=0,
            barebones=True,
        ).fit(model, RouteLogDataModule.of(log, refit_every))
    return model.eval()


def updated(model: Habits, log: Log) -> Habits:
    """The model with `log` as its history. New days count at once; the weights learn anew every `refit_every` days."""
    if (log.days[-1].date - model.fitted_until).astype(int) < model.refit_every:
        model.history = log
        return model
    settings = {name: value for name, value in model.hparams.items() if not name.startswith("_")}
    return fitted(log, model.refit_every, type(model), **settings)


@contextmanager
def _quiet() -> Iterator[None]:
    """Lightning's remarks on devices and loaders would be repeated at each refit."""
    logger = logging.getLogger("lightning.pytorch.utilities.rank_zero")
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="lightning")
            yield
    finally:
        logger.setLevel(level)
