"""The DataModule of tours."""

import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import torch
from lightning import LightningDataModule

from datamodules.batching import Batches
from datamodules.tsp.devices import float64_device, moved
from datamodules.tsp.layouts import LAYOUTS, Layout
from datamodules.tsp.optima import optimal_lengths
from datamodules.tsp.shards import has_tour
from datamodules.tsp.sources import MAX_TRAINING_NODES, TEACHERS, Teacher, file_shards, random_shards, relabelled_shards
from datamodules.tsp.split import Split, TourBatch, batches_of, shares_of
from solvers.tsp import tour_lengths
from solvers.tsp.exact import MAX_EXACT_NODES
from surefoot_base.errors import InputError, require

T = TypeVar("T")


class TSPDataModule(LightningDataModule):
    """Random instances with a heuristic's tours, or a user's own tours. A list of settings gives an even mixture.

    Args:
        nodes: The size of the instances. For a file, null takes whatever sizes it has.
        heuristic: What makes the tours: nearest neighbour, nearest or farthest insertion, simulated annealing,
            iterated local search, or a random order.
        layout: How the nodes lie: uniform, clustered or on a grid.
        file: Tours to learn from instead: a file in the line format, or TSPLIB files (one, or a folder) with their
            `.tour` files beside them. A seeded tenth, at most, validates and another tests.
        test_file: Instances to test on instead, in the same forms. The model is compared with their tours. If they
            have none, it is compared with the heuristic's, or with nothing if it learned from a `file`.
        more_tours: Files in the same forms that join the training tours, such as a model's own best.
        train_instances: How many instances train; of a file, at most.
        val_instances: How many validate.
        test_instances: How many test.
        val_optima: How many validation instances are solved exactly. Gaps are means over these.
        test_optima: How many test instances are.
        batch_size: Instances in a training step, on each device. All have one size.
        eval_batch_size: Instances in a validation or test step.
        seed: Seeds the instances, the random heuristics, the split of a file and the order of batches.
        cache: The folder of shards and optima. By default `$SUREFOOT_CACHE`, or else the user's cache folder.
        threads: Threads that make tours and optima. By default, one for each core.
        optimal_test_tours: The test file's tours are known to be optimal, as a public benchmark's are. They then give
            the gaps, with no solving, and the model is compared with the heuristic unless it learned from a `file`.
    """

    def __init__(
        self,
        nodes: int | list[int] | None = 20,
        heuristic: Teacher | list[Teacher] = "fi",
        layout: Layout | list[Layout] = "uniform",
        file: str | None = None,
        test_file: str | None = None,
        more_tours: Sequence[str] = (),
        train_instances: int = 1_000_000,
        val_instances: int = 10_000,
        test_instances: int = 10_000,
        val_optima: int = 200,
        test_optima: int = 1_000,
        batch_size: int = 1_000,
        eval_batch_size: int = 250,
        seed: int = 0,
        cache: str | None = None,
        threads: int | None = None,
        optimal_test_tours: bool = False,
    ) -> None:
        super().__init__()
        self.counts = {"train": train_instances, "val": val_instances, "test": test_instances}
        self.optima = {"train": 0, "val": val_optima, "test": test_optima}
        self.sizes = sorted(set(_several(nodes))) if nodes is not None else []
        self.heuristics: list[Teacher] = _several(heuristic)
        self.layouts: list[Layout] = _several(layout)
        fitting = all(2 <= size <= MAX_TRAINING_NODES for size in self.sizes) and bool(self.sizes or file)
        require(fitting, "data.nodes", nodes, f"from 2 to {MAX_TRAINING_NODES}")
        for name, given, known in (("heuristic", self.heuristics, TEACHERS), ("layout", self.layouts, LAYOUTS)):
            require(set() < set(given) <= set(known), f"data.{name}", given, f"among {', '.join(known)}")
        for name, count in self.counts.items():
            require(count >= 1, f"data.{name}_instances", count, "at least 1")
            require(self.optima[name] >= 0, f"data.{name}_optima", self.optima[name], "at least 0")
        require(batch_size >= 1, "data.batch_size", batch_size, "at least 1")
        require(eval_batch_size >= 1, "data.eval_batch_size", eval_batch_size, "at least 1")
        require(seed >= 0, "data.seed", seed, "at least 0")
        self.file, self.test_file, self.more_tours = file, test_file, more_tours
        self.optimal_test_tours = optimal_test_tours
        self.batch_size, self.eval_batch_size = batch_size, eval_batch_size
        self.seed, self.cache, self.threads = seed, cache, threads
        self._splits: dict[str, list[Split]] = {}

    def prepare_data(self) -> None:
        # Lightning lets the other devices wait for this hook without a time limit.
        if self.trainer is not None and self.trainer.state.fn is not None:
            self.setup(self.trainer.state.fn)

    def setup(self, stage: str) -> None:
        if stage == "fit":
            # A fault in it should show before the training, not after.
            _ = self._test_shards
        for name in ("train", "val") if stage == "fit" else ("val",) if stage == "validate" else ("test",):
            self.splits(name)

    def splits(self, name: str) -> list[Split]:
        """The split `train`, `val` or `test`, in a part for each size. It is made or mapped on first use."""
        if name not in self._splits:
            self._splits[name] = self._build(name)
        return self._splits[name]

    @property
    def compares_test_tours(self) -> bool:
        """Whether the test split's tours are the user's or the chosen heuristic's. If not, they serve only the loss."""
        return self.file is None or all(has_tour(shards[0]) for shards in self._test_shards.values())

    def sample(self, name: str, count: int) -> list[TourBatch]:
        """About `count` of a split's first instances, in batches."""
        splits = self.splits(name)
        shares = zip(splits, shares_of(count, splits), strict=True)
        step = self.eval_batch_size
        return [split.fetch(np.arange(at, min(at + step, end))) for split, end in shares for at in range(0, end, step)]

    def train_dataloader(self) -> Batches:
        return batches_of(self.splits("train"), self.batch_size, True, self.seed, self.trainer)

    def val_dataloader(self) -> Batches:
        return batches_of(self.splits("val"), self.eval_batch_size, False, self.seed, self.trainer)

    def test_dataloader(self) -> Batches:
        return batches_of(self.splits("test"), self.eval_batch_size, False, self.seed, self.trainer)

    def predict_dataloader(self) -> Batches:
        return self.test_dataloader()

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        if isinstance(batch, TourBatch) and float64_device(device) != device:
            return TourBatch(*(moved(part, device) for part in batch))
        return super().transfer_batch_to_device(batch, device, dataloader_idx)

    def _build(self, name: str) -> list[Split]:
        if name == "test" and self.test_file is not None:
            splits = [self._from_test_file(shards) for shards in self._test_shards.values()]
        elif self.file is not None:
            splits = self._from_file[name]
        else:
            splits = [self._random(name, size) for size in self.sizes]
        for path in self.more_tours if name == "train" else ():
            splits = splits + [Split.whole(shards) for shards in file_shards(path, [], self.cache).values()]
        for split, count in zip(splits, shares_of(self.optima[name], splits), strict=True):
            if split.nodes <= MAX_EXACT_NODES and not len(split.optima):
                split.optima = optimal_lengths(split.head(count).points.numpy(), self.cache, self.threads)
        return splits

    def _random(self, name: str, size: int) -> Split:
        kinds = list(itertools.product(self.heuristics, self.layouts))
        rows = -(-self.counts[name] // (len(kinds) * len(self.sizes)))
        made = [random_shards(name, rows, size, *kind, self.seed, self.cache, self.threads) for kind in kinds]
        # The kinds take turns, so that the first few instances stand for all.
        return Split(list(itertools.chain(*made)), np.arange(len(kinds) * rows).reshape(-1, rows).T.ravel())

    @cached_property
    def _from_file(self) -> dict[str, list[Split]]:
        assert self.file is not None
        wholes = [Split.whole(shards) for shards in file_shards(self.file, self.sizes, self.cache).values()]
        ends = np.cumsum([len(whole) for whole in wholes])
        if ends[-1] < 3:
            raise InputError(f"{self.file}: {ends[-1]} instances are too few to train, validate and test on.")
        val, test = (min(self.counts[part], max(ends[-1] // 10, 1)) for part in ("val", "test"))
        order, splits = np.random.default_rng(self.seed).permutation(ends[-1]), {}
        for name, chosen in zip(("val", "test", "train"), np.split(order, [val, val + test]), strict=True):
            places = (chosen[: self.counts[name]] - (end - len(whole)) for whole, end in zip(wholes, ends, strict=True))
            parts = (
                Split(whole.shards, at[(at >= 0) & (at < len(whole))]) for whole, at in zip(wholes, places, strict=True)
            )
            splits[name] = [part for part in parts if len(part)]
        return splits

    @cached_property
    def _test_shards(self) -> dict[int, list[np.ndarray]]:
        if self.test_file is None:
            return {}
        return file_shards(self.test_file, self.sizes, self.cache, tours_needed=self.optimal_test_tours)

    def _from_test_file(self, shards: list[np.ndarray]) -> Split:
        split = Split(shards, np.arange(min(sum(map(len, shards)), self.counts["test"])))
        if self.optimal_test_tours:
            split.optima = np.concatenate([tour_lengths(shard["points"], shard["tour"]) for shard in shards])
        if not has_tour(shards[0]) or (self.optimal_test_tours and self.file is None):
            teacher = self.heuristics[0] if self.file is None else "ils"
            split.shards = relabelled_shards(shards, teacher, self.seed, self.cache, self.threads)
        return split


def _several(value: T | list[T]) -> list[T]:
    return list(value) if isinstance(value, Sequence) and not isinstance(value, str) else [value]
