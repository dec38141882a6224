"""A linear problem's predicted rows as half-spaces, which is how CombOptNet and SFL see them."""

from typing import NamedTuple

import torch
from torch import Tensor

from solvers.problems import LinearProblem


class HalfSpaces(NamedTuple):
    """The rows `G @ x <= h`."""

    G: Tensor
    """(B, M, N)"""
    h: Tensor
    """(B, M)"""

    @property
    def norms(self) -> Tensor:
        return self.G.norm(dim=2) + 1e-8

    def distances(self, points: Tensor) -> Tensor:
        """(B, S, M) signed distances of `points` (B, S, N), positive on the feasible side."""
        return (self.h[:, None] - points @ self.G.mT) / self.norms[:, None]


def predicted_program(problem: LinearProblem, known: Tensor, unknown: Tensor) -> tuple[Tensor, HalfSpaces]:
    """The costs (B, N), and the rows that hold an unknown."""
    c, A, b = problem.matrices(known, unknown)
    return c.detach(), HalfSpaces(A[:, problem.uncertain], b[:, problem.uncertain])


def box(problem: LinearProblem, like: Tensor) -> tuple[Tensor, Tensor]:
    """The variables' bounds, each (N,)."""
    return like.new_tensor(problem.domain.lower), like.new_tensor(problem.domain.upper)


def positive_part(t: Tensor) -> Tensor:
    """max(t, 0), whose slope at 0 is one half."""
    return torch.maximum(t, torch.zeros_like(t))
