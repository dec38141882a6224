"""Self-teaching: after its first rounds on a teacher's tours, the model learns from the best that it can find itself.

B is the batch, N the nodes and M the stops of a stretch, which is some consecutive moves of a tour.
"""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from datamodules.batching import Batches
from datamodules.tsp import TourBatch, TSPDataModule
from datamodules.tsp.shards import records_of
from datamodules.tsp.split import Split, shares_of
from solvers.tsp.heuristics import from_first_node
from surefoot_base.errors import require

Walker = Callable[[np.ndarray], np.ndarray]
"""Orders (B, M) the stops of paths (B, M, 2), and leaves the first and the last in their places."""


class SelfTaughtTours(TSPDataModule):
    """A `TSPDataModule` whose training tours are, after the teacher's rounds, the model's own. A round is an epoch.

    Args:
        round_steps: Training steps in a round.
        teacher_rounds: How many rounds train on the heuristic's tours, or on the file's.
        round_instances: How many of the training instances the model labels before each round, taking them in turn.
        kept_rounds: A round trains on the labels of this many of the latest rounds.
        stretches: After its greedy tour, the model walks the whole tour again once for each of these numbers, in
            stretches of that many moves.
    """

    def __init__(
        self,
        round_steps: int = 200,
        teacher_rounds: int = 1,
        round_instances: int = 400,
        kept_rounds: int = 6,
        stretches: Sequence[int] = (50, 50),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        require(round_steps >= 1, "data.round_steps", round_steps, "at least 1")
        require(teacher_rounds >= 0, "data.teacher_rounds", teacher_rounds, "at least 0")
        require(round_instances >= 1, "data.round_instances", round_instances, "at least 1")
        require(kept_rounds >= 1, "data.kept_rounds", kept_rounds, "at least 1")
        require(all(moves >= 3 for moves in stretches), "data.stretches", stretches, "numbers of at least 3")
        self.round_steps = round_steps
        self.teacher_rounds = teacher_rounds
        self.round_instances = round_instances
        self.kept_rounds = kept_rounds
        self.stretches = stretches
        self.round = 0
        """How many rounds the model has labelled."""
        self.labels: list[list[Tensor]] = []
        """The model's tours in each kept round, the latest last, with a tensor (B, N) for each part of the split."""
        self._taught: list[Split] = []

    def train_dataloader(self) -> Batches:
        ranks = self.trainer.world_size if self.trainer else 1
        return Batches(self.round_steps * ranks, 1, self._batch, shuffle=True, seed=self.seed, trainer=self.trainer)

    def taught(self) -> list[Split]:
        """What the current round trains on, in a part for each size."""
        if self.round == 0:
            return self.splits("train")
        if not self._taught:
            numbers = range(self.round - len(self.labels) + 1, self.round + 1)
            rounds = [
                [records_of(points, tours.numpy()) for points, tours in zip(self._points(number), labels, strict=True)]
                for number, labels in zip(numbers, self.labels, strict=True)
            ]
            self._taught = [Split.whole(list(shards)) for shards in zip(*rounds, strict=True)]
        return self._taught

    def state_dict(self) -> dict[str, Any]:
        """The labels came from earlier weights, so a resumed run could not make them again."""
        return {"round": self.round, "labels": self.labels}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.round = state_dict["round"]
        self.labels = state_dict["labels"]
        self._taught = []

    def _batch(self, slot: np.ndarray) -> TourBatch:
        assert self.trainer is not None
        while self.teacher_rounds + self.round <= self.trainer.current_epoch:
            self._label_next_round(cast(Walker, self.trainer.lightning_module.walk))
        splits = self.taught()
        rng = np.random.default_rng([self.seed, self.trainer.current_epoch, int(slot[0])])
        sizes = np.array([len(split) for split in splits])
        split = splits[rng.choice(len(splits), p=sizes / sizes.sum())]
        return split.fetch(rng.integers(len(split), size=self.batch_size))

    def _label_next_round(self, walk: Walker) -> None:
        """Every process finds the same labels."""
        rng = np.random.default_rng([self.seed, self.round + 1])
        found = [own_tours(walk, points, self.stretches, rng) for points in self._points(self.round + 1)]
        self.labels = [*self.labels, [torch.from_numpy(tours).short() for tours in found]][-self.kept_rounds :]
        self.round += 1
        self._taught = []

    def _points(self, number: int) -> list[np.ndarray]:
        """The instances (B, N, 2) that are labelled for that round, for each part of the split."""
        splits = self.splits("train")
        return [
            split.fetch(np.arange((number - 1) * count, number * count) % len(split)).points.numpy()
            for split, count in zip(splits, shares_of(self.round_instances, splits), strict=True)
        ]


def own_tours(walk: Walker, points: np.ndarray, stretches: Sequence[int], rng: np.random.Generator) -> np.ndarray:
    """Tours (B, N) through `points` (B, N, 2), each of whose moves `walk` has chosen.

    The greedy tour is cut into stretches at a random place, and each is walked again in the other direction. This
    follows SIL (Luo et al. 2024), but keeps the shorter parts of a new stretch even where the whole is longer.
    """
    count, nodes = points.shape[:2]
    rows = np.arange(count)[:, None]
    tours = walk(points[:, np.arange(nodes + 1) % nodes])[:, :-1]
    for wanted in stretches:
        moves = min(wanted, nodes)
        tours = tours[rows, (rng.integers(nodes, size=(count, 1)) - np.arange(nodes)) % nodes]
        places = (np.arange(nodes // moves)[:, None] * moves + np.arange(moves + 1)) % nodes  # (stretches, M)
        old = tours[:, places]
        paths = points[rows[..., None], old].reshape(-1, moves + 1, 2)
        tours[:, places] = np.take_along_axis(old, shorter_parts(paths, walk(paths)).reshape(old.shape), 2)
    return from_first_node(tours)


def shorter_parts(paths: np.ndarray, orders: np.ndarray) -> np.ndarray:
    """Orders (B, M) of the stops of `paths` (B, M, 2) that follow the new `orders` wherever those are shorter.

    A part ends where both ways stand at the same stop and have visited the same ones, so each is chosen on its own.
    """
    old = np.broadcast_to(np.arange(orders.shape[1]), orders.shape)
    meeting = (orders == old) & (np.maximum.accumulate(orders, 1) == old)
    parts = meeting.cumsum().reshape(orders.shape)  # The part of the move that leaves each place.
    saved = _legs(paths) - _legs(np.take_along_axis(paths, orders[..., None], 1))
    savings = np.bincount(parts[:, :-1].ravel(), saved.ravel(), minlength=parts.max() + 1)
    return np.where(savings[parts] > 0, orders, old)


def _legs(paths: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.diff(paths.astype(float), axis=1), axis=2)
