"""How decisions fare once the true parameters are known."""

from typing import NamedTuple

import torch
from torch import Tensor

from datamodules.instances import Batch, Measure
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
    """Whether all rows hold. Where risk is measured by rows, it is the share of them that hold."""
    objective: Tensor
    optimum: Tensor

    @classmethod
    def of(cls, problem: Problem, solved: Solved, batch: Batch, measure: Measure = "instances") -> "Outcome":
        objective = problem.cost(solved.x, batch.known, batch.unknown)
        # A decision that no recourse can complete has no objective, and fails as a missing one does.
        usable, holds = solved.found & objective.isfinite(), ~problem.violated(solved.x, batch.known, batch.unknown)
        if measure == "rows" and problem.rows:
            return cls(solved.found, usable * holds.double().mean(1), objective, batch.objective)
        return cls(solved.found, usable & holds.all(1), objective, batch.objective)

    @property
    def failure(self) -> Tensor:
        """From 0 to 1. Its mean is the infeasibility."""
        return 1 - self.feasible.double()

    @property
    def scored(self) -> Tensor:
        """The decisions whose objective counts: the feasible ones or, where risk is measured by rows, all."""
        return self.feasible if self.feasible.dtype == torch.bool else self.found & self.objective.isfinite()

    def regrets(self) -> tuple[Tensor, Tensor]:
        """Each (objective - optimum) / |optimum|, and whether it counts toward the mean regret (Eq. 22)."""
        return (self.objective - self.optimum) / self.optimum.abs(), self.scored & has_relative_regret(self.optimum)

    def regret(self) -> float:
        """The mean of the regrets that count. NaN if none does."""
        regrets, counts = self.regrets()
        return float(torch.where(counts, regrets.double(), 0.0).sum() / counts.sum())

    def normalised_regret(self) -> float:
        """All that was lost, as a share of all the optima. Unlike `regret`, it is steady where optima are near zero."""
        counts = self.scored & self.optimum.isfinite()
        return float((self.objective - self.optimum)[counts].sum() / self.optimum[counts].abs().sum())


def has_relative_regret(optimum: Tensor) -> Tensor:
    """An optimum of zero, or of rounding noise around it, has no relative regret."""
    return optimum.abs() > _ZERO
