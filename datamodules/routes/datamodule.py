"""Batches of days from a planners' log: each leg's features, and whether it was driven."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, WeightedRandomSampler

from datamodules.routes.features import FEATURES, leg_features
from datamodules.routes.log import Day, Log
from datamodules.routes.reading import read_log
from datamodules.routes.task import REFIT_EVERY, read_routing_task
from surefoot_base.errors import InputError, require

STEPS_AN_EPOCH = 25
MOST_DAYS_A_BATCH = 8
PAIRS_A_BATCH = 10_000
PAIRS_IN_MEMORY = 1_500_000
"""Training takes the latest days that fit. Earlier ones still count in their features."""
HALF_LIFE = 200
"""A day that is this much older is drawn half as often. It can be long, since the features follow new habits."""
HIDDEN_SHARE = 0.2
"""Each day is also shown with this share of its stops as never seen, so that the network learns to place new ones."""


class LegBatch(NamedTuple):
    """Days, padded to the N stops of the largest."""

    features: Tensor
    """(B, N, N, F)"""
    possible: Tensor
    """(B, N, N) whether the leg joins two different stops of the day"""
    driven: Tensor
    """(B, N, N)"""
    days: Tensor
    """(B,) positions in the log"""


class RouteLogDataModule(LightningDataModule):
    """A routing task's log. The last days validate and test, and the others train.

    Args:
        task: The routing task's file.
        held_out: How many last days to keep from training, but never more than a fifth of the log. A model knows
            them as history all the same.
    """

    def __init__(self, task: str | None = None, held_out: int = 10) -> None:
        super().__init__()
        require(held_out >= 0, "held_out", held_out, "at least 0")
        self.task, self.held_out, self.refit_every = task, held_out, REFIT_EVERY
        self._log: Log | None = None

    @classmethod
    def of(cls, log: Log, refit_every: int) -> "RouteLogDataModule":
        """A log that is already read, all of which trains."""
        data = cls(held_out=0)
        data._log, data.refit_every = log, refit_every
        return data

    @property
    def log(self) -> Log:
        if self._log is None:
            if self.task is None:
                raise InputError("Give the routing task, as --data.task TASK.yaml.")
            task = read_routing_task(self.task)
            self._log, self.refit_every = read_log(task), task.refit_every or REFIT_EVERY
        return self._log

    @property
    def training_days(self) -> int:
        """How many first days train."""
        return len(self.log.days) - min(self.held_out, len(self.log.days) // 5)

    def train_dataloader(self) -> DataLoader:
        days = self.log.days[: self.training_days]
        pairs = np.array([len(day.stops) ** 2 for day in days])
        numbers = np.flatnonzero(pairs[::-1].cumsum()[::-1] <= PAIRS_IN_MEMORY)
        ages = np.array([(days[-1].date - days[number].date).astype(int) for number in numbers.tolist()])
        weights = np.outer([1, 0.25], 0.5 ** (ages / HALF_LIFE)).ravel()
        size = int(np.clip(PAIRS_A_BATCH // pairs[numbers].mean(), 1, MOST_DAYS_A_BATCH))
        shown = _Days(self.log, [(number, hide) for hide in (False, True) for number in numbers.tolist()])
        sampler = WeightedRandomSampler(weights.tolist(), STEPS_AN_EPOCH * size)
        return DataLoader(shown, size, sampler=sampler, collate_fn=_padded)

    def val_dataloader(self) -> DataLoader | list[DataLoader]:
        if self.training_days == len(self.log.days):
            return []
        shown = _Days(self.log, [(number, False) for number in range(self.training_days, len(self.log.days))])
        # A generator of its own leaves the draws of training alone.
        return DataLoader(shown, collate_fn=_padded, generator=torch.Generator())

    def test_dataloader(self) -> DataLoader | list[DataLoader]:
        return self.val_dataloader()


class _Days(Dataset):
    """Days by their position in the log, and whether some stops are hidden. Features are made on first use."""

    def __init__(self, log: Log, shown: Sequence[tuple[int, bool]]) -> None:
        self.log, self.shown = log, shown
        self.made: dict[int, tuple[np.ndarray, np.ndarray, int]] = {}

    def __len__(self) -> int:
        return len(self.shown)

    def __getitem__(self, item: int) -> tuple[np.ndarray, np.ndarray, int]:
        if item not in self.made:
            number, hide = self.shown[item]
            day = self.log.days[number]
            hidden = np.append(False, np.random.default_rng(number).random(len(day.stops) - 1) < HIDDEN_SHARE)
            features = leg_features(self.log, self.log.job(day), hidden if hide else None)
            self.made[item] = features, _driven(day), number
        return self.made[item]


def _driven(day: Day) -> np.ndarray:
    starts, ends = (day.legs[:, side, None] == day.stops for side in (0, 1))
    return starts.T @ ends


def _padded(days: Sequence[tuple[np.ndarray, np.ndarray, int]]) -> LegBatch:
    size = max(len(driven) for _, driven, _ in days)
    features = np.zeros((len(days), size, size, FEATURES), np.float32)
    possible, driven = np.zeros((2, len(days), size, size), bool)
    for row, (planes, legs, _) in enumerate(days):
        own = row, slice(len(legs)), slice(len(legs))
        features[own], possible[own], driven[own] = planes, ~np.eye(len(legs), dtype=bool), legs
    return LegBatch(*map(torch.from_numpy, (features, possible, driven, np.array([day[2] for day in days]))))
