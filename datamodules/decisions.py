"""The base of every DataModule of decision problems, which serves its splits in batches."""

from pathlib import Path
from typing import Any

import numpy as np
from lightning import LightningDataModule
from torch import Tensor

from datamodules.batching import Batches
from datamodules.instances import SPLITS, Batch, Split
from datamodules.splits import Splits
from surefoot_base.classes import path_of
from surefoot_base.errors import require


class DecisionDataModule(LightningDataModule, Splits):
    """A subclass gives the schema and each split's instances. A split is made and labelled when it is first used.

    Args:
        batch_size: Instances in a training step.
        seed: Fixes the instances, the splits and the order of batches.
        cache: The folder for true optima. By default `$SUREFOOT_CACHE`, or the user's cache folder.
    """

    def __init__(self, batch_size: int = 32, seed: int = 11, cache: str | None = None) -> None:
        super().__init__()
        require(batch_size >= 1, "batch_size", batch_size, "at least 1")
        require(seed >= 0, "seed", seed, "at least 0")
        self.save_hyperparameters(logger=False)
        Splits.__init__(self, cache)
        self.batch_size, self.seed = batch_size, seed

    def remember_path(self, name: str, path: str | Path | None) -> Path | None:
        """Store a setting as an absolute path in plain text, so that a checkpoint finds its data from any folder."""
        self.hparams[name] = None if path is None else str(Path(path).absolute())
        return None if path is None else Path(path)

    def source(self) -> dict[str, Any]:
        return super().source() | {"class": path_of(type(self)), "arguments": dict(self.hparams)}

    def penalties(self, known: Tensor, level: float) -> Tensor | float:
        """What corrections pay in a batch with these known parameters: `level`, or (B, N) where the data says."""
        return level

    def origin(self) -> dict[str, str]:
        """What tells this data from other data with the same settings, whatever the seed."""
        return {}

    def rng(self, split: Split) -> np.random.Generator:
        """Each split has a stream of its own, so that the size of one leaves the others as they are."""
        return np.random.default_rng([self.seed, 1 + SPLITS.index(split)])

    def train_dataloader(self) -> Batches[Batch]:
        return self._batches("train", self.batch_size)

    def val_dataloader(self) -> Batches[Batch]:
        return self._batches("validation", 8 * self.batch_size)

    def test_dataloader(self) -> Batches[Batch]:
        return self._batches("test", 8 * self.batch_size)

    def predict_dataloader(self) -> Batches[Batch]:
        return self.test_dataloader()

    def _batches(self, split: Split, size: int) -> Batches[Batch]:
        whole = self.split(split)
        return Batches(
            len(whole.known), size, whole.take, shuffle=split == "train", seed=self.seed, trainer=self.trainer
        )
