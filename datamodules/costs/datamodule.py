"""DataModules for the shortest path with unknown costs, and for knapsacks with unknown values."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from datamodules.columns import Columns, Numeric
from datamodules.costs.polynomial import Polynomial
from datamodules.decisions import DecisionDataModule
from datamodules.instances import SPLITS, Instances, Schema, Split, block_names
from solvers.problems import LinearProblem
from solvers.problems.base import width
from solvers.problems.unknown_costs import knapsack_of_unknown_values, shortest_path
from surefoot_base.errors import require


class _PolynomialTask(DecisionDataModule):
    """A fixed problem whose unknowns are a noisy polynomial of some features.

    Args:
        features: The number of features.
        degree: The degree of the polynomial. The higher it is, the worse a linear predictor fits.
        noise: The half-width of the multiplicative noise.
        train: Instances to train on.
        validation: Instances to validate on.
        calibration: Instances to calibrate on.
        test: Instances to test on.
    """

    def __init__(
        self,
        features: int = 5,
        degree: int = 4,
        noise: float = 0.5,
        train: int = 1000,
        validation: int = 200,
        calibration: int = 1000,
        test: int = 1000,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.counts = dict(zip(SPLITS, (train, validation, calibration, test), strict=True))
        for name, count in [("features", features), ("degree", degree), *self.counts.items()]:
            require(count >= 1, name, count, "at least 1")
        require(0 <= noise < 1, "noise", noise, "at least 0 and below 1")
        self.law = Polynomial(features, degree, noise, self.seed)

    @abstractmethod
    def problem(self) -> LinearProblem: ...

    @abstractmethod
    def unknowns(self, drawn: np.ndarray) -> np.ndarray:
        """(B, U) the unknowns, from the polynomial's values."""

    def describe(self) -> Schema:
        problem = self.problem()
        features = [Numeric(name) for name in block_names({"feature": (self.law.features,)})]
        return Schema(problem, (self.law.features,), Columns(list(features), [], block_names(problem.unknown)))

    def instances(self, split: Split) -> Instances:
        features, drawn = self.law.draw(self.counts[split], width(self.schema.problem.unknown), self.rng(split))
        return Instances(features, np.zeros((len(features), 0)), self.unknowns(drawn))


class ShortestPath(_PolynomialTask):
    """PyEPO's shortest path across a grid, whose arcs lead east and south. Their costs must be predicted.

    Args:
        grid: The nodes from north to south, and from west to east.
    """

    def __init__(self, grid: tuple[int, int] = (5, 5), **options: Any) -> None:
        super().__init__(**options)
        require(len(grid) == 2 and min(grid) >= 2, "grid", grid, "two numbers of at least 2")
        self.grid = grid

    def problem(self) -> LinearProblem:
        return shortest_path(*self.grid)

    def unknowns(self, drawn: np.ndarray) -> np.ndarray:
        return drawn


class KnapsackValues(_PolynomialTask):
    """PyEPO's knapsack, whose values must be predicted. Its weights lie from 3 to 8, and are fixed by the seed.

    Args:
        items: The number of items.
        rows: The number of resources, each with its own weights.
        capacity: Of each resource.
    """

    def __init__(self, items: int = 32, rows: int = 2, capacity: float = 20.0, **options: Any) -> None:
        super().__init__(**options)
        require(items >= 1, "items", items, "at least 1")
        require(rows >= 1, "rows", rows, "at least 1")
        require(0 < capacity < math.inf, "capacity", capacity, "positive")
        self.items, self.rows, self.capacity = items, rows, capacity
        self.weights = np.random.default_rng([self.seed, 0, 1]).integers(300, 800, (rows, items)) / 100

    def problem(self) -> LinearProblem:
        return knapsack_of_unknown_values(self.items, self.rows, self.capacity, self.weights)

    def unknowns(self, drawn: np.ndarray) -> np.ndarray:
        return np.ceil(5 * drawn)


class KnapsackValuesAndWeights(KnapsackValues):
    """The same knapsack with unknown weights too: its fixed weight times (1 + q) / 2, for a polynomial q of its own."""

    def problem(self) -> LinearProblem:
        return knapsack_of_unknown_values(self.items, self.rows, self.capacity, None)

    def unknowns(self, drawn: np.ndarray) -> np.ndarray:
        weights = self.weights.ravel() * (1 + drawn[:, self.items :]) / 2
        return np.hstack([super().unknowns(drawn[:, : self.items]), weights])
