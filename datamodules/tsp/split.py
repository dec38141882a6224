"""A split of the data: some rows of some shards, served as batches."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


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
    """The `rows` of `shards`, counted through all of them. The first few have `optima`."""

    shards: list[np.ndarray]
    rows: np.ndarray
    optima: np.ndarray = field(default_factory=lambda: np.empty(0))

    @classmethod
    def whole(cls, shards: list[np.ndarray]) -> "Split":
        return cls(shards, np.arange(sum(map(len, shards))))

    def __len__(self) -> int:
        return len(self.rows)

    def fetch(self, indices: np.ndarray) -> TourBatch:
        """The instances at `indices` (B,) of this split. Only their pages of the shards are read."""
        numbers, places = np.divmod(self.rows[indices], len(self.shards[0]))
        records = np.empty(len(indices), dtype=self.shards[0].dtype)
        for number in np.unique(numbers):
            records[numbers == number] = self.shards[number][places[numbers == number]]
        optima, known = np.full(len(indices), np.nan), indices < len(self.optima)
        optima[known] = self.optima[indices[known]]
        return TourBatch(*map(torch.from_numpy, (records["points"].copy(), records["tour"].astype(np.int64), optima)))

    def head(self, count: int) -> TourBatch:
        """The first `count` instances, or all if there are fewer."""
        return self.fetch(np.arange(min(count, len(self))))
