"""SPO+ beside PyEPO's (Tang and Khalil), on shortest paths from PyEPO's own generator.

`python -m benchmarks.against_pyepo [regret] [speed]`, after `pip install pyepo==2.2.7 gurobipy ortools`. Both sides
train a linear predictor by Adam, with the same data, learning rate, batch size and epochs, on one thread.
"""

import logging
import statistics
import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pyepo
import torch
from lightning import Trainer
from pyepo.model import grb, ort
from torch.utils.data import DataLoader

import odece
from benchmarks.measuring import print_header, print_row
from datamodules.costs import ShortestPath
from datamodules.instances import SPLITS, Instances, Split

SEEDS, DEGREES = range(11, 16), (4, 6)
EPOCHS, RATE = 20, 0.01
BATCH_SIZES, ROUNDS = (32, 128), 3
BACKENDS = {"Gurobi": grb.shortestPathModel, "OR-Tools": ort.shortestPathModel}
SILENT = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)


class TheirData(ShortestPath):
    """Our DataModule, with the instances that PyEPO draws."""

    def instances(self, split: Split) -> Instances:
        ends, law = np.cumsum(list(self.counts.values())), self.law
        drawn = pyepo.data.shortestpath.genData(ends[-1], law.features, self.grid, law.degree, law.noise, self.seed)
        features, costs = (np.split(part, ends)[SPLITS.index(split)] for part in drawn)
        return Instances(features, np.zeros((len(costs), 0)), costs)


class Rival:
    """PyEPO on the same instances."""

    def __init__(self, data: TheirData, backend: str) -> None:
        self.data, self.model = data, BACKENDS[backend](data.grid)
        self.training = self._loader("train")

    def _loader(self, split: Split) -> DataLoader:
        features, _, costs = self.data.instances(split)
        labelled = pyepo.data.dataset.optDataset(self.model, features, costs)
        np.testing.assert_allclose(np.ravel(labelled.objs), self.data.split(split).objective, rtol=1e-5)
        return DataLoader(labelled, self.data.batch_size, shuffle=split == "train")

    def train(self, epochs: int) -> torch.nn.Module:
        torch.manual_seed(self.data.seed)
        network = torch.nn.Linear(self.data.law.features, self.model.num_cost)
        optimizer, loss = torch.optim.Adam(network.parameters(), RATE), pyepo.func.SPOPlus(self.model)
        for _ in range(epochs):
            for features, *labels in self.training:
                optimizer.zero_grad()
                loss(network(features), *labels).backward()
                optimizer.step()
        return network

    def regret(self) -> float:
        return float(pyepo.metric.regret(self.train(EPOCHS), self.model, self._loader("test")))


def train(data: TheirData, kind: type[odece.DecisionModule], epochs: int, **settings: Any) -> odece.DecisionModule:
    """Only the recipe validates, since it alone chooses among its epochs."""
    torch.manual_seed(data.seed)
    module, solver = kind(**settings), odece.SolverCallback(threads=1)
    validation = {"num_sanity_val_steps": 0, "limit_val_batches": None if kind is odece.Recipe else 0}
    Trainer(accelerator="cpu", max_epochs=epochs, callbacks=[solver], **validation, **SILENT).fit(module, data)
    return module


def compare_regret() -> None:
    linear = {"predictor": "linear", "spread": False}
    methods = {
        "Our SPO+": (odece.SPOPlus, EPOCHS, {"learning_rate": RATE}),
        "Least squares": (odece.Recipe, 0, linear),
        "Our recipe, linear": (odece.Recipe, 5, linear | {"learning_rate": 0.002, "patience": None}),
        "Our recipe, by default": (odece.Recipe, 5, {}),
    }
    regrets: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for degree in DEGREES:
        for seed in SEEDS:
            data = TheirData(degree=degree, seed=seed)
            regrets["PyEPO's SPO+"][degree].append(100 * Rival(data, "Gurobi").regret())
            for name, (kind, epochs, settings) in methods.items():
                policy = train(data, kind, epochs, **settings).policy
                curve = policy.safety.curve(policy.sample(data.split("test")))
                regrets[name][degree].append(100 * curve.at(0).regret)
    print_header("Normalised regret, %", *(f"Degree {degree}" for degree in DEGREES))
    for name, by_degree in regrets.items():
        print_row(name, *(f"{statistics.mean(each):.2f} ± {statistics.stdev(each):.2f}" for each in by_degree.values()))


def compare_speed() -> None:
    rivals = (title for name in BACKENDS for title in (f"PyEPO on {name}, ms", "Ratio"))
    print_header("Degree", "Batch", "Ours, ms", *rivals)
    for batch_size, degree in product(BATCH_SIZES, DEGREES):
        data = TheirData(degree=degree, batch_size=batch_size)
        trainings = [partial(train, data, odece.SPOPlus, learning_rate=RATE)]
        trainings += [Rival(data, backend).train for backend in BACKENDS]
        ours, *theirs = 1000 * median_seconds(trainings) / (EPOCHS * data.counts["train"])
        cells = (cell for each in theirs for cell in (f"{each:.3f}", f"{each / ours:.2f}"))
        print_row(degree, batch_size, f"{ours:.3f}", *cells)


def median_seconds(trainings: list[Callable[[int], object]]) -> np.ndarray:
    """They take turns, so that a change in the machine's speed touches all alike. The first round only warms up."""
    seconds = np.zeros((1 + ROUNDS, len(trainings)))
    for turn, place in np.ndindex(seconds.shape):
        began = time.process_time()
        trainings[place](EPOCHS if turn else 1)
        seconds[turn, place] = time.process_time() - began
    return np.median(seconds[1:], 0)


if __name__ == "__main__":
    torch.set_num_threads(1)
    logging.disable(logging.INFO)
    warnings.filterwarnings("ignore", module="lightning")
    for part in sys.argv[1:] or ["regret", "speed"]:
        {"regret": compare_regret, "speed": compare_speed}[part]()
