"""A split of the data: some rows of some shards, served as batches."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from lightning import Trainer
from torch import Tensor

from datamodules.batching import Batches


class TourBatch(NamedTuple):
    """B instances of N nodes.

    Attributes:
        points: Coordinates (B, N, 2) in the unit square, in float32.
        tours: The data's tours (B, N), from node 0.
        optima: Optimal lengths (B,) in float64, and NaN where they are not known.
    """

    points: Tensor
    tours: Tensor
    optima: Tensor


@dataclass
class Split:
    """The `rows` of `shards` of one size, counted through all of them. The first few have `optima`."""

    shards: list[np.ndarray]
    rows: np.ndarray
    optima: np.ndarray = field(default_factory=lambda: np.empty(0))

    @classmethod
    def whole(cls, shards: list[np.ndarray]) -> "Split":
        return cls(shards, np.arange(sum(map(len, shards))))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def nodes(self) -> int:
        return self.shards[0]["tour"].shape[1]

    def fetch(self, indices: np.ndarray) -> TourBatch:
        """The instances at `indices` (B,) of this split. Only their pages of the shards are read."""
        starts = np.cumsum([0, *map(len, self.shards)])
        numbers = starts.searchsorted(self.rows[indices], "right") - 1
        places = self.rows[indices] - starts[numbers]
        records = np.empty(len(indices), dtype=self.shards[0].dtype)
        for number in np.unique(numbers):
            records[numbers == number] = self.shards[number][places[numbers == number]]
        optima, known = np.full(len(indices), np.nan), indices < len(self.optima)
        optima[known] = self.optima[indices[known]]
        return TourBatch(*map(torch.from_numpy, (records["points"].copy(), records["tour"].astype(np.int64), optima)))

    def head(self, count: int) -> TourBatch:
        """The first `count` instances, or all if there are fewer."""
        return self.fetch(np.arange(min(count, len(self))))


def shares_of(count: int, splits: Sequence[Split]) -> list[int]:
    """`count` instances, shared among the parts by their lengths."""
    total = sum(map(len, splits))
    return [-(-min(count, total) * len(split) // total) for split in splits]


def batches_of(splits: Sequence[Split], size: int, shuffle: bool, seed: int, trainer: Trainer | None) -> Batches:
    """Each batch comes from one split. With several, it is whole batches that are shuffled and shared among ranks."""
    if len(splits) == 1:
        return Batches(len(splits[0]), size, splits[0].fetch, shuffle=shuffle, seed=seed, trainer=trainer)
    if trainer and not shuffle:
        size = min(size, max(1, sum(map(len, splits)) // trainer.world_size))
    slots = [(number, start) for number, split in enumerate(splits) for start in range(0, len(split), size)]

    @lru_cache(1)
    def orders(epoch: int) -> list[np.ndarray]:
        arrange = np.random.default_rng([seed, epoch, 1]).permutation if shuffle else np.arange
        return [arrange(len(split)) for split in splits]

    def fetch(chosen: np.ndarray) -> TourBatch:
        number, start = slots[chosen[0]]
        return splits[number].fetch(orders(trainer.current_epoch if trainer else 0)[number][start : start + size])

    return Batches(len(slots), 1, fetch, shuffle=shuffle, seed=seed, trainer=trainer)
