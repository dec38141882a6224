"""What a solve is told, and what it gives back."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple

import numpy as np

from surefoot_base.errors import require

Backend = Literal["auto", "scip"]

TOLERANCE = 2e-7
"""A linear row holds if `a @ x - b` is at most this times its size.

That is `|a| @ |x| + |b|`, or the least nonzero `|a|` of a continuous variable if that is larger. The large entry of a
variable that is off, as in a big-M row, does not count.
"""
GAP = 1e-8
"""A solution is optimal if none is cheaper by more than this times `|c| @ |x|`."""
NODE_BUDGET = 500_000


@dataclass(frozen=True)
class Settings:
    """How to solve; see `solve_linear`."""

    backend: Backend = "auto"
    threads: int | None = None
    node_budget: int = NODE_BUDGET
    time_limit: float | None = None

    def __post_init__(self) -> None:
        require(self.backend in ("auto", "scip"), "backend", self.backend, "'auto' or 'scip'")
        require(self.threads is None or self.threads >= 1, "threads", self.threads, "at least 1")
        require(self.node_budget >= 1, "node_budget", self.node_budget, "at least 1")
        require(self.time_limit is None or self.time_limit > 0, "time_limit", self.time_limit, "positive")


class Status(StrEnum):
    """How the solve of one instance ended."""

    OPTIMAL = "optimal"
    FEASIBLE = "feasible"
    """A limit was reached, with a solution."""
    INFEASIBLE = "infeasible"
    UNBOUNDED = "unbounded"
    NOT_FOUND = "not_found"
    """A limit was reached, with no solution."""


_NOT_FOUND = np.array([Status.NOT_FOUND.value], f"U{max(map(len, Status))}")


class Answer(NamedTuple):
    """The result for one instance."""

    status: Status
    x: np.ndarray | None = None
    by_scip: bool = False


@dataclass
class Solutions:
    """The results of a batch. `x` and `objective` are NaN where nothing was found."""

    x: np.ndarray
    """(B, N), float64"""
    objective: np.ndarray
    """(B,)"""
    status: np.ndarray
    """(B,) strings, the values of `Status`"""
    by_scip: np.ndarray
    """(B,) whether SCIP gave the answer"""

    @classmethod
    def blank(cls, count: int, variables: int) -> "Solutions":
        status, x, objective = _NOT_FOUND.repeat(count), np.empty((count, variables)), np.empty(count)
        x.fill(np.nan)
        objective.fill(np.nan)
        return cls(x, objective, status, np.zeros(count, bool))

    @property
    def found(self) -> np.ndarray:
        """(B,) whether there is a solution"""
        return (self.status == Status.OPTIMAL) | (self.status == Status.FEASIBLE)

    def record(self, k: int, answer: Answer) -> None:
        """Note an instance's result, but for its objective."""
        self.status[k], self.by_scip[k] = answer.status, answer.by_scip
        if answer.x is not None:
            self.x[k] = answer.x

    def fill(self, places: np.ndarray | slice, part: "Solutions") -> None:
        """Copy in the results of a part of the batch."""
        for name, values in vars(part).items():
            getattr(self, name)[places] = values
