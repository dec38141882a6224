"""What every source of decision problems shares: splits, labelling with true optima, and batches."""

import hashlib
import itertools
import warnings
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from lightning import LightningDataModule
from torch import Tensor
from tqdm import tqdm

from datamodules.batching import Batches
from datamodules.cache import cached_arrays, fingerprint
from datamodules.columns import Columns, parameters
from datamodules.readers.table import Table
from solvers.problems.base import Problem, restore
from solvers.solutions import Settings, Status
from surefoot_base.classes import path_of
from surefoot_base.errors import InputError, require

Split = Literal["train", "validation", "calibration", "test"]
SPLITS: tuple[Split, ...] = ("train", "validation", "calibration", "test")

_CACHED_TOGETHER = 2048
_SOLVED_TOGETHER = 64
_STORED = ("x", "objective", "status")


class Instances(NamedTuple):
    """Problems whose true parameters are known, before they are solved."""

    features: np.ndarray
    known: np.ndarray
    unknown: np.ndarray


class Batch(NamedTuple):
    """Labelled instances. All but the features are float64."""

    features: Tensor
    """(B, F), or (B, U, F) where each unknown has features of its own"""
    known: Tensor
    """(B, K)"""
    unknown: Tensor
    """(B, U) the truth"""
    solution: Tensor
    """(B, N) a true optimum"""
    objective: Tensor
    """(B,) its value, as minimised"""

    def take(self, places: Any) -> "Batch":
        return Batch(*(part[places] for part in self))

    def marks(self) -> Tensor:
        """(B,) a hash of each instance."""
        rows = torch.cat([self.features.flatten(1), self.known, self.unknown], 1).numpy()
        digests = b"".join(hashlib.blake2b(row.tobytes(), digest_size=8).digest() for row in rows)
        return torch.from_numpy(np.frombuffer(digests, "<i8").copy())


class Schema(NamedTuple):
    """What a model must know of its data, and keeps in its checkpoint."""

    problem: Problem
    feature_shape: tuple[int, ...]
    columns: Columns | None
    """How a table's rows become instances, where they can."""
    notice: str | None = None
    """What every output must say of the data."""

    def to_data(self) -> dict[str, Any]:
        columns = self.columns.to_data() if self.columns else None
        shape = list(self.feature_shape)
        return {"problem": self.problem.to_data(), "feature_shape": shape, "columns": columns, "notice": self.notice}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Schema":
        columns = Columns.from_data(data["columns"]) if data["columns"] else None
        return cls(restore(data["problem"]), tuple(data["feature_shape"]), columns, data["notice"])


def table_instances(table: Table, columns: Columns) -> Instances:
    """The instances of a table that has the true parameters."""
    return Instances(columns.encode(table), parameters(table, columns.known), parameters(table, columns.unknown))


def label(
    problem: Problem,
    instances: Instances,
    name: str,
    settings: Settings,
    cache: str | None = None,
    keep_all: bool = False,
) -> Batch:
    """Add true optima, from the cache where it has them.

    Instances without one are left out, with a warning. Calibration must `keep_all`, since such instances will come
    again; their solution and objective are then NaN.
    """
    known, unknown = (np.ascontiguousarray(part, np.float64) for part in (instances.known, instances.unknown))
    settings, identity = replace(settings, backend="auto"), fingerprint(problem.to_data(), settings.time_limit)

    def solved(part: slice) -> dict[str, np.ndarray]:
        pieces = []
        for start in range(part.start, min(part.stop, len(known)), _SOLVED_TOGETHER):
            piece = slice(start, start + _SOLVED_TOGETHER)
            pieces.append(problem.solve(known[piece], unknown[piece], np.zeros(len(problem.rows)), settings))
            progress.update(len(pieces[-1].x))
        return {field: np.concatenate([getattr(piece, field) for piece in pieces]) for field in _STORED}

    stored = []
    with tqdm(total=len(known), desc=f"Solving {name}", leave=False, delay=0.5) as progress:
        for start in range(0, len(known), _CACHED_TOGETHER):
            part = slice(start, start + _CACHED_TOGETHER)
            key = fingerprint(identity, known[part], unknown[part])
            stored.append(cached_arrays("optima", key, lambda part=part: solved(part), cache))  # type: ignore[misc]
    if not stored:
        raise InputError(f"There are no instances in {name}.")
    x, objective, status = (np.concatenate([arrays[field] for arrays in stored]) for field in _STORED)
    limit = f"The time limit of {settings.time_limit} s ended the search for the true optimum of"
    if missing := (status == Status.NOT_FOUND).sum():
        raise InputError(f"{limit} {missing} instances in {name} with no solution. Raise --solver.time_limit.")
    if unproved := (status == Status.FEASIBLE).sum():
        warnings.warn(f"{limit} {unproved} instances in {name}, so regret may be understated.", stacklevel=2)
    arrays = (np.asarray(instances.features, np.float32), known, unknown, x, objective)
    batch, solvable = Batch(*map(torch.from_numpy, arrays)), np.isfinite(objective)
    if solvable.all():
        return batch
    cause = (
        f"{(~solvable).sum()} of the {len(solvable)} instances in {name} have no optimum under their true parameters"
    )
    if not solvable.any():
        raise InputError(f"{cause}: the problem is infeasible or unbounded.")
    effect = "The certificate counts the decisions that fail on them" if keep_all else "They are left out"
    warnings.warn(f"{cause}. {effect}.", stacklevel=2)
    return batch if keep_all else batch.take(solvable)


class DecisionDataModule(LightningDataModule, ABC):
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
        self.batch_size, self.seed, self.cache = batch_size, seed, cache
        self.settings = Settings()
        self.unsolvable: dict[Split, int] = {}
        self._splits: dict[Split, Batch] = {}

    def remember_path(self, name: str, path: str | Path | None) -> Path | None:
        """Store a setting as an absolute path in plain text, so that a checkpoint finds its data from any folder."""
        self.hparams[name] = None if path is None else str(Path(path).absolute())
        return None if path is None else Path(path)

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
            self._splits[split] = label(self.schema.problem, instances, *options)
            self.unsolvable[split] = len(instances.known) - int(self._splits[split].objective.isfinite().sum())
        return self._splits[split]

    def source(self) -> dict[str, Any]:
        """Plain data that makes this DataModule again, with a signature of what training and validation see."""
        seen = [self.split(split) for split in ("train", "validation")]
        parts = [part.numpy() for batch in seen for part in (batch.known, batch.unknown)]
        if columns := self.schema.columns:
            parts += [np.array(columns.inputs), *(batch.features.numpy() for batch in seen)]
        made = {"class": path_of(type(self)), "arguments": dict(self.hparams), "time_limit": self.settings.time_limit}
        return made | {"signature": fingerprint(self.schema.problem.to_data(), parts)}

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
        # Lightning asks for loaders in inference mode, whose tensors could not be trained on later.
        with torch.inference_mode(False):
            whole = self.split(split)
        return Batches(
            len(whole.known), size, whole.take, shuffle=split == "train", seed=self.seed, trainer=self.trainer
        )


def block_names(blocks: Any) -> list[str]:
    """A column name for each parameter, such as `weight_2_17`."""
    return [
        "_".join([name, *map(str, place)])
        for name, shape in blocks.items()
        for place in itertools.product(*(range(1, size + 1) for size in shape))
    ]
