"""What the command line needs of a LightningModule."""

from typing import Any

from lightning import LightningModule, Trainer


class Trainable(LightningModule):
    """The base of every module that `lightning fit` trains."""

    monitor: str | None = None
    """The logged figure whose least value picks the model that a run keeps. With none, it keeps the last."""

    def finish(self, trainer: Trainer) -> None:
        """Complete the kept model, before it is saved and tested."""

    def figures(self) -> dict[str, Any]:
        """The latest test's figures as plain data, for `result.json`."""
        return {}
