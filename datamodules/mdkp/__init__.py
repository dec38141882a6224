"""The paper's two knapsack tasks."""

from datamodules.mdkp.datamodule import KnapsackCapacities, KnapsackWeights

__all__ = ["KnapsackCapacities", "KnapsackWeights"]
