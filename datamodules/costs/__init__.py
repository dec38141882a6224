"""Synthetic tasks whose objective holds unknowns: PyEPO's two, and a knapsack whose weights are unknown as well."""

from datamodules.costs.datamodule import KnapsackValues, KnapsackValuesAndWeights, ShortestPath

__all__ = ["KnapsackValues", "KnapsackValuesAndWeights", "ShortestPath"]
