"""What the command line needs of a LightningModule."""

import math
from typing import Any

from lightning import LightningModule, Trainer
from torch import Tensor, nn


class Trainable(LightningModule):
    """The base of every module that `lightning fit` trains."""

    monitor: str | None = None
    """The logged figure whose least value picks the model that a run keeps. With none, it keeps the last."""
    keeps_best = False
    """Whether the module ends its training with that model by itself. If not, the command line sees to it."""
    kept_step: int | None = None
    """The step whose weights the module has after training, if that is not the last."""

    def finish(self, trainer: Trainer) -> None:
        """Complete the kept model, before it is saved and tested."""

    def figures(self) -> dict[str, Any]:
        """The latest test's figures as plain data, for `result.json`."""
        return {}

    def predictions(self, outputs: list[Any]) -> tuple[list[str], list[list[Any]]]:
        """The header and the rows of a table of what `predict_step` gave. By default, each row of its tensors."""
        rows = [row for output in outputs for row in output.tolist()]
        width = max(map(len, rows), default=0)
        return [str(place) for place in range(width)], [row + [None] * (width - len(row)) for row in rows]


class Candidates:
    """The best weights that a run has had so far."""

    def __init__(self) -> None:
        self.least = math.inf
        self.step: int | None = None
        self.weights: dict[str, Tensor] | None = None
        self.waited = 0
        """How many candidates in a row were no better."""

    def consider(self, module: nn.Module, score: float, step: int) -> None:
        self.waited += 1
        if score < self.least:
            self.least, self.step, self.waited = score, step, 0
            self.weights = {name: tensor.to("cpu", copy=True) for name, tensor in module.state_dict().items()}

    def restore(self, module: nn.Module) -> None:
        """Give the module the best weights. With none, it keeps its last."""
        if self.weights is not None:
            module.load_state_dict(self.weights)

    def load(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
