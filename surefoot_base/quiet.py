"""Runs Lightning without its remarks, and without its hold on Ctrl-C."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lightning import LightningDataModule, LightningModule, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment

_LOGGERS = ("lightning.pytorch.utilities.rank_zero", "lightning.fabric.utilities.seed")
_NOISE = (
    ".*args parameter is intended to run from within Python",
    ".*treespec",
    ".*is smaller than the logging interval",
    ".*instantiate_classes",
    ".*add_instantiator",
)


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Hide the notes on hardware and the warnings that no user can act on, and let Ctrl-C reach the caller."""
    levels = {logger: logger.level for logger in map(logging.getLogger, _LOGGERS)}
    try:
        for logger in levels:
            logger.setLevel(logging.WARNING)
        with warnings.catch_warnings():
            for pattern in _NOISE:
                warnings.filterwarnings("ignore", pattern)
            yield
    except SystemExit as stop:
        # Lightning turns Ctrl-C into the status of a failure.
        if isinstance(stop.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def train_quietly(module: LightningModule, data: LightningDataModule, **options: Any) -> None:
    """Train in this process, with these options of a `Trainer`. Nothing is printed or written."""
    with quiet_lightning():
        # The caller has not chosen the Trainer's options, so advice on them is of no use.
        warnings.filterwarnings("ignore", module="lightning")
        # The plugin keeps Lightning from taking a cluster's job, in which the caller may be running, for its own.
        Trainer(devices=1, barebones=True, plugins=[LightningEnvironment()], **options).fit(module, datamodule=data)
