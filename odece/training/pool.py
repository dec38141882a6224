"""The cache of past solutions that the paper proposes (Section 6, after Mulamba et al. 2021)."""

import torch
from torch import Tensor

from odece.decisions.outcomes import Solved
from solvers.problems import Problem
from solvers.solutions import TOLERANCE

_PAIRS = 16_384
"""Instances times points evaluated at once."""


class SolutionPool:
    """The latest `capacity` distinct solutions, on the CPU."""

    def __init__(self, variables: int, capacity: int) -> None:
        self.points, self.capacity = torch.zeros(0, variables, dtype=torch.float64), capacity

    def add(self, x: Tensor) -> None:
        rows = {row.tobytes(): row for row in torch.cat([self.points, x]).numpy()}
        self.points = torch.stack([torch.from_numpy(row) for row in list(rows.values())[-self.capacity :]])

    def best(self, problem: Problem, known: Tensor, unknown: Tensor, tightening: Tensor) -> Solved:
        """For each instance, the cheapest point that is feasible under its predicted parameters."""
        count = len(self.points)
        step, costs = max(1, _PAIRS // count), []
        for given, predicted in zip(known.split(step), unknown.split(step), strict=True):
            x = self.points.repeat(len(given), 1)
            given, predicted = given.repeat_interleave(count, 0), predicted.repeat_interleave(count, 0)
            holds = problem.g(x, given, predicted) + tightening <= TOLERANCE * problem.size(x, given, predicted)
            feasible = holds.all(1) & problem.meets_known_rows(x, given)
            costs.append(torch.where(feasible, problem.cost(x, given, predicted), torch.inf).view(-1, count))
        least, place = torch.cat(costs).min(1)
        return Solved(self.points[place] * least.isfinite()[:, None], least.isfinite())
