"""Metrics of plans. They keep float64 sums, so each instance counts once however it is batched."""

import torch
from torch import Tensor
from torchmetrics import Metric

from odece.decisions.outcomes import Outcome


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
        # Not in place, since a reset in inference mode leaves tensors that may not be changed outside it.
        self.total = self.total + torch.where(counts, values.double(), 0.0).sum(-1)
        self.count = self.count + counts.sum()

    def compute(self) -> Tensor:
        return self.total / self.count


class Infeasibility(_Average):
    """The share of plans that break a true constraint. A forecast that leaves no plan counts as one."""

    def update(self, outcome: Outcome) -> None:
        self._add(outcome.failure)


class NoSolution(_Average):
    """The share of forecasts that leave no plan."""

    def update(self, outcome: Outcome) -> None:
        self._add(~outcome.found)


class Regret(_Average):
    """The mean of (objective - optimum) / |optimum| over the feasible plans (Eq. 22)."""

    def update(self, outcome: Outcome) -> None:
        self._add(*outcome.regrets())


class MeanObjective(_Average):
    """The mean objective as it turned out, the mean optimum and its mean size, over the plans that were made."""

    def __init__(self) -> None:
        super().__init__()
        self.add_state("total", torch.zeros(3, dtype=torch.float64), dist_reduce_fx="sum")

    def update(self, outcome: Outcome) -> None:
        values = torch.stack([outcome.objective, outcome.optimum, outcome.optimum.abs()])
        self._add(values, outcome.found & outcome.objective.isfinite())
