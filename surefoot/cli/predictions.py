"""The table that `lightning predict` writes."""

from pathlib import Path
from typing import Any

from lightning import Trainer

from surefoot_base.errors import InputError
from surefoot_base.spreadsheets import write_csv
from surefoot_base.trainable import Trainable


def write_predictions(trainer: Trainer, module: Trainable, folder: Path, **options: Any) -> None:
    """A row for each instance of the test split, in its order."""
    if trainer.world_size > 1:
        raise InputError("`predict` writes one table, so it runs in one process. Give --trainer.devices 1.")
    options["return_predictions"] = True
    header, rows = module.predictions(trainer.predict(module, **options) or [])
    write_csv(path := folder / "predictions.csv", header, rows)
    print(f"\nWrote {len(rows)} predictions for the test split to {path}.")
