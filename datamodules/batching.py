"""Batches cut straight from arrays, in an order that a resumed run can repeat."""

from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

import numpy as np
from lightning import Trainer

from surefoot_base.errors import InputError, require

T = TypeVar("T")


class Batches(Generic[T]):
    """Yields `fetch(indices)` for each batch of `range(count)`.

    With `shuffle` it serves training: the order follows from the seed and the trainer's epoch, a resumed epoch goes on
    where it stopped, and the order wraps round to give each rank as many items. Without, no item is repeated, so ranks
    may get different numbers of batches.
    """

    def __init__(
        self,
        count: int,
        batch_size: int,
        fetch: Callable[[np.ndarray], T],
        *,
        shuffle: bool = False,
        seed: int = 0,
        trainer: Trainer | None = None,
    ) -> None:
        require(batch_size >= 1, "batch_size", batch_size, "at least 1")
        self.count, self.batch_size, self.fetch = count, batch_size, fetch
        self.shuffle, self.seed, self.trainer = shuffle, seed, trainer
        self.rank, self.ranks = (trainer.global_rank, trainer.world_size) if trainer else (0, 1)
        if not shuffle and count < self.ranks:
            raise InputError(f"A split has too few instances, {count}, to give one to each of {self.ranks} processes.")
        self.total = count + (-count % self.ranks if shuffle else 0)

    def __len__(self) -> int:
        return -(-len(range(self.rank, self.total, self.ranks)) // self.batch_size)

    def __iter__(self) -> Iterator[T]:
        order, done = np.arange(self.count), 0
        if self.shuffle:
            epoch = self.trainer.current_epoch if self.trainer else 0
            order = np.resize(np.random.default_rng([self.seed, epoch]).permutation(self.count), self.total)
            if self.trainer and self.trainer.training:
                done = self.trainer.fit_loop.epoch_loop.batch_progress.current.completed
        mine = order[self.rank :: self.ranks]
        for start in range(done * self.batch_size, len(mine), self.batch_size):
            yield self.fetch(mine[start : start + self.batch_size])

    def state_dict(self) -> dict[str, Any]:
        """Nothing, since the trainer's progress is the state. Lightning takes these two methods to mean resumable."""
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        pass
