"""Metrics of decisions. They keep float64 sums, so each instance counts once however it is batched."""

from typing import NamedTuple

import torch
from torch import Tensor
from torchmetrics import Metric

from datamodules.decisions import Batch
from solvers.problems import Problem

_ZERO = 1e-9


class Solved(NamedTuple):
    """Predicted solutions."""

    x: Tensor
    """(B, N), zero where nothing was found"""
    found: Tensor
    """(B,)"""


class Outcome(NamedTuple):
    """How decisions fare under the true parameters. Each is (B,)."""

    found: Tensor
    feasible: Tensor
    objective: Tensor
    optimum: Tensor

    @classmethod
    def of(cls, problem: Problem, solved: Solved, batch: Batch) -> "Outcome":
        feasible = solved.found & ~problem.violated(solved.x, batch.known, batch.unknown).any(1)
        return cls(solved.found, feasible, problem.f(solved.x, batch.known), batch.objective)


def has_relative_regret(optimum: Tensor) -> Tensor:
    """An optimum of zero, or of rounding noise around it, has no relative regret."""
    return optimum.abs() > _ZERO


class _Average(Metric):
    """The mean of a value over the instances that count; NaN if none does."""

    higher_is_better = False
    full_state_update = False
    total: Tensor
    count: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name in ("total", "count"):
            self.add_state(name, torch.zeros((), dtype=torch.float64), dist_reduce_fx="sum")

    def _add(self, values: Tensor, counts: Tensor | None = None) -> None:
        counts = torch.ones_like(values, dtype=torch.bool) if counts is None else counts
        self.total += torch.where(counts, values.double(), 0.0).sum()
        self.count += counts.sum()

    def compute(self) -> Tensor:
        return self.total / self.count


class Infeasibility(_Average):
    """The share of decisions that break a true constraint. A prediction with no solution counts as one."""

    def update(self, outcome: Outcome) -> None:
        self._add(~outcome.feasible)


class NoSolution(_Average):
    """The share of predictions whose problem has no solution."""

    def update(self, outcome: Outcome) -> None:
        self._add(~outcome.found)


class Regret(_Average):
    """The mean of (objective - optimum) / |optimum| over the feasible decisions (Eq. 22)."""

    def update(self, outcome: Outcome) -> None:
        relative = (outcome.objective - outcome.optimum) / outcome.optimum.abs()
        self._add(relative, outcome.feasible & has_relative_regret(outcome.optimum))
