"""DataModules for the knapsack with unknown weights, and with unknown capacities."""

from typing import Any, Literal

import numpy as np

from datamodules.columns import Columns, Numeric
from datamodules.decisions import DecisionDataModule
from datamodules.instances import SPLITS, Instances, Schema, Split, block_names
from datamodules.mdkp.generators import Generator, Law
from solvers.problems.published import knapsack
from surefoot_base.errors import require


class _Knapsack(DecisionDataModule):
    """Synthetic multi-dimensional knapsacks.

    Args:
        generator: `experiments` gives the paper's tables; `text` follows its equations 24 to 26.
        items: N.
        rows: M.
        features: The number of features.
        degree: The degree of the polynomial from features to parameters.
        noise: The half-width of the multiplicative noise.
        train: Instances to train on.
        validation: Instances to validate on.
        calibration: Instances to calibrate on, beyond the published splits.
        test: Instances to test on.
    """

    unknown: Literal["weights", "capacities"]

    def __init__(
        self,
        generator: Generator = "experiments",
        items: int = 50,
        rows: int = 3,
        features: int = 10,
        degree: int = 6,
        noise: float = 0.25,
        train: int = 900,
        validation: int = 100,
        calibration: int = 1000,
        test: int = 500,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.counts = dict(zip(SPLITS, (train, validation, calibration, test), strict=True))
        sizes = {"items": items, "rows": rows, "features": features, "degree": degree}
        for name, count in [*sizes.items(), *self.counts.items()]:
            require(count >= 1, name, count, "at least 1")
        require(generator in ("experiments", "text"), "generator", generator, "'experiments' or 'text'")
        require(0 <= noise < 1, "noise", noise, "at least 0 and below 1")
        self.law = Law(generator, items, rows, features, degree, noise, self.seed)

    def describe(self) -> Schema:
        problem = knapsack(self.law.items, self.law.rows, self.unknown)
        features = [Numeric(name) for name in block_names({"feature": (self.law.features,)})]
        columns = Columns(list(features), block_names(problem.known), block_names(problem.unknown))
        return Schema(problem, (self.law.features,), columns)


class KnapsackWeights(_Knapsack):
    """The knapsack whose weights must be predicted."""

    unknown = "weights"

    def instances(self, split: Split) -> Instances:
        made = self.law.unknown_weights(self.counts[split], self.rng(split))
        return Instances(made.features, np.hstack([made.values, made.capacities]), _flat(made.weights))


class KnapsackCapacities(_Knapsack):
    """The knapsack whose capacities must be predicted.

    Args:
        break_link: Shuffle the features but not the capacities, the slip on which the paper's Table 2 rests.
    """

    unknown = "capacities"

    def __init__(self, break_link: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self.break_link = break_link

    def instances(self, split: Split) -> Instances:
        rng = self.rng(split)
        made = self.law.unknown_capacities(self.counts[split], rng)
        features = rng.permutation(made.features) if self.break_link else made.features
        return Instances(features, np.hstack([made.values, _flat(made.weights)]), made.capacities)


def _flat(weights: np.ndarray) -> np.ndarray:
    return weights.reshape(len(weights), -1)
