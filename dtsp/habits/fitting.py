"""Fits habits without a run folder, as the back-test and `update` do, and refits them as days arrive."""

from typing import Any

import torch

from datamodules.routes.datamodule import RouteLogDataModule
from datamodules.routes.log import Log
from dtsp.habits.module import Habits
from surefoot_base.quiet import train_quietly

SEED = 11


def fitted(log: Log, refit_every: int, kind: type[Habits] = Habits, **settings: Any) -> Habits:
    """A model of all of a log's days: the one that `lightning fit` gives with `--data.held_out 0`."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(SEED)
        model = kind(**settings)
        data = RouteLogDataModule.of(log, refit_every)
        train_quietly(
            model, data, accelerator="cpu", max_steps=model.hparams["steps"], max_epochs=-1, limit_val_batches=0
        )
    return model.eval()


def updated(model: Habits, log: Log) -> Habits:
    """The model with `log` as its history. New days count at once; the weights learn anew every `refit_every` days."""
    if (log.days[-1].date - model.fitted_until).astype(int) < model.refit_every:
        model.history = log
        model.weighs_counts = True
        return model
    settings = {name: value for name, value in model.hparams.items() if not name.startswith("_")}
    return fitted(log, model.refit_every, type(model), **settings)
