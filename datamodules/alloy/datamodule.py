"""The DataModule of the brass alloy problem, from the published archive or from a stand-in."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor

from datamodules.alloy.archive import CONTENTS, Archive
from datamodules.decisions import DecisionDataModule
from datamodules.instances import SPLITS, Instances, Schema, Split
from solvers.problems.published import SUPPLIERS, alloy
from surefoot_base.errors import InputError, require

STAND_IN = "Stand-in data with synthetic features, not the published brass archive."
_LATENT, _NOISE = 16, 0.5
_HELD_OUT = 0.3


class BrassAlloy(DecisionDataModule):
    """Buying ore whose contents of copper and zinc must be predicted, each from features of its own.

    Args:
        archive: The published data, as a zip file or a folder. Without it, a seeded stand-in is used.
        integer: Buy whole units, as in the paper's experiments, and not any amount, as in its text.
        features: The stand-in's features for each content.
        train: The stand-in's instances to train on.
        validation: Its instances to validate on.
        calibration: Its instances to calibrate on.
        test: Its instances to test on.
        held_out: The share of the archive's training instances that calibrate instead, since it has no split for that.
            By default none do, as published, and 30% if the model is to be certified as it is fitted.
    """

    def __init__(
        self,
        archive: str | None = None,
        integer: bool = True,
        features: int = 4096,
        train: int = 350,
        validation: int = 50,
        calibration: int = 1000,
        test: int = 100,
        held_out: float | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.counts = dict(zip(SPLITS, (train, validation, calibration, test), strict=True))
        for name, count in [("features", features), *self.counts.items()]:
            require(count >= 1, name, count, "at least 1")
        require(held_out is None or 0 <= held_out < 1, "held_out", held_out, "a share of at least 0 and below 1")
        self.path, self.integer, self.features = self.remember_path("archive", archive), integer, features
        self._penalties: dict[float, dict[bytes, np.ndarray]] = {}

    @cached_property
    def archive(self) -> Archive | None:
        return None if self.path is None else Archive(self.path)

    def setup(self, stage: str) -> None:
        certifying = self.trainer is not None and getattr(self.trainer.lightning_module, "confidence", None)
        if certifying and self.path is not None and self.hparams["held_out"] is None:
            # A checkpoint stores this setting, so that it finds the same splits again.
            self.hparams["held_out"] = _HELD_OUT

    def describe(self) -> Schema:
        if self.archive is None:
            warnings.warn(f"{STAND_IN} Give --data.archive for that.", stacklevel=2)
            return Schema(alloy(self.integer), (CONTENTS, self.features), None, STAND_IN)
        shapes = {
            split: self.archive.instances(split, self.cache).features.shape[1:]
            for split in ("train", "validation", "test")
        }
        for split, shape in shapes.items():
            if shape != shapes["train"]:
                raise InputError(
                    f"{self.path}: train_features has {shapes['train'][1]} columns, but the {split} split's features "
                    f"have {shape[1]}."
                )
        return Schema(alloy(self.integer), shapes["train"], None)

    def instances(self, split: Split) -> Instances:
        if self.archive is None:
            return self._stand_in(self.counts[split], self.rng(split))
        if split in ("validation", "test"):
            return self.archive.instances(split, self.cache)
        published = self.archive.instances("train", self.cache)
        training = len(published.known) - int(len(published.known) * (self.hparams["held_out"] or 0))
        if split == "train":
            return Instances(*(part[:training] for part in published))
        if training < len(published.known):
            return Instances(*(part[training:] for part in published))
        if self.trainer is not None:
            raise InputError(f"{self.path}: the run's test needs the only unseen instances. Raise --data.held_out.")
        warnings.warn(
            f"{self.path}: the test split calibrates, as training saw all others, so it no longer tests this model. To "
            "keep it apart, train with --data.held_out 0.3.",
            stacklevel=2,
        )
        return self.archive.instances("test", self.cache)

    def penalties(self, known: Tensor, level: float) -> Tensor | float:
        """What corrections pay for a batch with these prices: (B, 10) from the archive's files, or else `level`."""
        if level not in self._penalties:
            self._penalties[level] = self._penalties_by_prices(level)
        if not (by_prices := self._penalties[level]):
            return level
        return known.new_tensor(np.stack([by_prices[prices.tobytes()] for prices in known.cpu().numpy()]))

    def _penalties_by_prices(self, level: float) -> dict[bytes, np.ndarray]:
        """A batch does not say which instances it holds, but ten random prices do."""
        if self.archive is None:
            return {}
        if level not in self.archive.penalty_levels:
            levels = ", ".join(f"{known:g}" for known in self.archive.penalty_levels) or "none"
            warnings.warn(
                f"{self.path}: there are no penalty files for {level:g} (its levels: {levels}), so every correction "
                f"pays exactly {level:g}.",
                stacklevel=2,
            )
            return {}
        found: dict[bytes, np.ndarray] = {}
        for split in ("train", "validation", "test"):
            prices, _ = self.archive.parameters(split)
            for row, penalties in zip(prices, self.archive.penalties(split, level), strict=True):
                if (found.setdefault(row.tobytes(), penalties) != penalties).any():
                    raise InputError(f"{self.path}: two instances have the prices {row}, but different penalties.")
        return found

    def _stand_in(self, count: int, rng: np.random.Generator) -> Instances:
        """The published distributions. Features mix a noisy reading of the content with causes that do not matter."""
        contents, prices = rng.integers(15, 36, (count, CONTENTS)), rng.integers(100, 451, (count, SUPPLIERS)) / 10
        latent = rng.standard_normal((count * CONTENTS, _LATENT), np.float32)
        latent[:, 0] = (contents.ravel() - 25) / np.arange(15, 36).std() + _NOISE * latent[:, 0]
        mixing = np.random.default_rng([self.seed, 0]).standard_normal((_LATENT, self.features), np.float32)
        features = latent @ (mixing * np.float32(0.1 / _LATENT**0.5))
        return Instances(np.maximum(features, 0, out=features).reshape(count, CONTENTS, -1), prices, contents)
