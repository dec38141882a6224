"""Splits of instances, labelled with their true optima on first use. This part of a DataModule needs no Lightning."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import torch

from datamodules.cache import fingerprint
from datamodules.instances import Batch, Instances, Schema, Split, unsolved
from datamodules.optima import label
from solvers.solutions import Settings


class Splits(ABC):
    """A subclass gives the schema and each split's instances. `cache` is the folder for true optima."""

    chronological = False
    """Whether the splits follow each other in time."""

    def __init__(self, cache: str | None = None) -> None:
        self.cache, self.settings = cache, Settings()
        self.unsolvable: dict[Split, int] = {}
        self._splits: dict[Split, Batch] = {}

    @abstractmethod
    def describe(self) -> Schema: ...

    @abstractmethod
    def instances(self, split: Split) -> Instances: ...

    @cached_property
    def schema(self) -> Schema:
        return self.describe()

    def split(self, split: Split) -> Batch:
        """A whole split, labelled."""
        if split not in self._splits:
            instances = self.instances(split)
            options = f"the {split} split", self.settings, self.cache, split == "calibration"
            # Lightning may ask in inference mode, whose tensors could not be trained on later.
            with torch.inference_mode(False):
                self._splits[split] = label(self.schema.problem, instances, *options)
            self.unsolvable[split] = len(instances.known) - int(self._splits[split].objective.isfinite().sum())
        return self._splits[split]

    def unsolved(self, split: Split) -> Batch:
        """A whole split, for work that needs no true optima."""
        return unsolved(self.schema.problem, self.instances(split))

    def in_order(self) -> Instances | None:
        """Instances in an order that may be that of time, and whose errors are alike unless the data drifts."""
        return None

    def source(self) -> dict[str, Any]:
        """Plain data for a checkpoint. A subclass adds the `class` and the `arguments` that make it again."""
        return {"time_limit": self.settings.time_limit, "signature": self.signature()}

    def signature(self) -> str:
        """A digest of what training and validation see."""
        seen = [self.split(split) for split in ("train", "validation")]
        parts = [part.numpy() for batch in seen for part in (batch.known, batch.unknown)]
        if columns := self.schema.columns:
            parts += [np.array(columns.inputs), *(batch.features.numpy() for batch in seen)]
        return fingerprint(self.schema.problem.to_data(), parts)
