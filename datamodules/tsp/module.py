"""The DataModule of tours."""

import numpy as np
from lightning import LightningDataModule

from datamodules.batching import Batches
from datamodules.tsp.optima import optimal_lengths
from datamodules.tsp.sources import file_shards, relabelled_shards, uniform_shards
from datamodules.tsp.split import Split
from solvers.errors import InputError, require
from solvers.tsp import tour_lengths
from solvers.tsp.exact import MAX_EXACT_NODES
from solvers.tsp.heuristics import HEURISTICS, Heuristic

MAX_TRAINING_NODES = 1_000


class TSPDataModule(LightningDataModule):
    """Uniform instances with a heuristic's tours, or a user's own tours.

    Args:
        nodes: The size of every instance.
        heuristic: What makes the tours: nearest neighbour, nearest or farthest insertion, or simulated annealing.
        file: Tours to learn from instead, in the line format. A seeded tenth, at most, validates and another tests.
        test_file: Instances to test on instead, in the line format. Its tours count as optimal.
        train_instances: How many instances train; of a file, at most.
        val_instances: How many validate.
        test_instances: How many test.
        val_optima: How many validation instances are solved exactly. Gaps are means over these.
        test_optima: How many test instances are.
        batch_size: Instances in a training step, on each device.
        eval_batch_size: Instances in a validation or test step.
        seed: Seeds the instances, annealing, the split of a file and the order of batches.
        cache: The folder of shards and optima. By default `$SUREFOOT_CACHE`, or else the user's cache folder.
        threads: Threads that make tours and optima. By default, one for each core.
    """

    def __init__(
        self,
        nodes: int = 20,
        heuristic: Heuristic = "fi",
        file: str | None = None,
        test_file: str | None = None,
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
    ) -> None:
        super().__init__()
        self.sizes = {"train": train_instances, "val": val_instances, "test": test_instances}
        self.optima = {"train": 0, "val": val_optima, "test": test_optima}
        require(2 <= nodes <= MAX_TRAINING_NODES, "data.nodes", nodes, f"from 2 to {MAX_TRAINING_NODES}")
        require(heuristic in HEURISTICS, "data.heuristic", heuristic, f"one of {', '.join(HEURISTICS)}")
        for name, size in self.sizes.items():
            require(size >= 1, f"data.{name}_instances", size, "at least 1")
        for name, solved in self.optima.items():
            require(solved >= 0, f"data.{name}_optima", solved, "at least 0")
            require(solved == 0 or nodes <= MAX_EXACT_NODES, f"data.{name}_optima", solved, f"0 for {nodes} nodes")
        require(batch_size >= 1, "data.batch_size", batch_size, "at least 1")
        require(eval_batch_size >= 1, "data.eval_batch_size", eval_batch_size, "at least 1")
        require(seed >= 0, "data.seed", seed, "at least 0")
        self.nodes, self.heuristic, self.file, self.test_file = nodes, heuristic, file, test_file
        self.batch_size, self.eval_batch_size = batch_size, eval_batch_size
        self.seed, self.cache, self.threads = seed, cache, threads
        self._splits: dict[str, Split] = {}
        self._whole_file: Split | None = None

    def prepare_data(self) -> None:
        # Lightning lets the other devices wait for this hook without a time limit.
        if self.trainer is not None and self.trainer.state.fn is not None:
            self.setup(self.trainer.state.fn)

    def setup(self, stage: str) -> None:
        if stage == "fit" and self.test_file is not None:
            # A fault in it should show before the training, not after.
            file_shards(self.test_file, self.nodes, self.cache)
        for name in ("train", "val") if stage == "fit" else ("val",) if stage == "validate" else ("test",):
            self.split(name)

    def split(self, name: str) -> Split:
        """The split `train`, `val` or `test`, made or mapped on first use."""
        if name not in self._splits:
            self._splits[name] = self._build(name)
        return self._splits[name]

    def train_dataloader(self) -> Batches:
        return self._batches("train")

    def val_dataloader(self) -> Batches:
        return self._batches("val")

    def test_dataloader(self) -> Batches:
        return self._batches("test")

    def predict_dataloader(self) -> Batches:
        return self._batches("test")

    def _batches(self, name: str) -> Batches:
        split, training = self.split(name), name == "train"
        size = self.batch_size if training else self.eval_batch_size
        return Batches(len(split), size, split.fetch, shuffle=training, seed=self.seed, trainer=self.trainer)

    def _build(self, name: str) -> Split:
        if name == "test" and self.test_file is not None:
            return self._reference_split(self.test_file)
        if self.file is not None:
            split = self._part_of_file(self.file, name)
        else:
            size = self.sizes[name]
            split = Split.whole(
                uniform_shards(name, size, self.nodes, self.heuristic, self.seed, self.cache, self.threads)
            )
        split.optima = optimal_lengths(split.head(self.optima[name]).points.numpy(), self.cache, self.threads)
        return split

    def _part_of_file(self, path: str, name: str) -> Split:
        whole = self._whole_file = self._whole_file or Split.whole(file_shards(path, self.nodes, self.cache))
        if len(whole) < 3:
            raise InputError(f"{path}: {len(whole)} instances are too few to train, validate and test on.")
        val, test = (min(self.sizes[part], max(len(whole) // 10, 1)) for part in ("val", "test"))
        order = np.random.default_rng(self.seed).permutation(len(whole))
        parts = dict(zip(("val", "test", "train"), np.split(order, [val, val + test]), strict=True))
        return Split(whole.shards, parts[name][: self.sizes[name]])

    def _reference_split(self, path: str) -> Split:
        shards = file_shards(path, self.nodes, self.cache)
        optima = np.concatenate([tour_lengths(shard["points"], shard["tour"]) for shard in shards])
        labelled = relabelled_shards(shards, self.heuristic, self.seed, self.cache, self.threads)
        return Split(labelled, np.arange(min(len(optima), self.sizes["test"])), optima)
