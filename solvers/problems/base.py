"""A problem: minimise f(x, known) subject to g(x, known, unknown) <= 0 (Eq. 1)."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from torch import Tensor

from solvers.linear import Domain
from solvers.solutions import TOLERANCE, Settings, Solutions
from surefoot_base.classes import import_class

Blocks = Mapping[str, tuple[int, ...]]
"""The name and shape of each block of parameters. An instance holds its blocks flattened, one after another."""


def width(blocks: Blocks) -> int:
    return sum(math.prod(shape) for shape in blocks.values())


class Problem(ABC):
    """What losses, metrics and solvers know of a problem.

    Tensors are float64 batches: `x` (B, N), `known` (B, K) and `unknown` (B, U). The M rows of `g` are those that hold
    an unknown; the others are the solver's business.
    """

    variables: list[str]
    domain: Domain
    known: Blocks
    unknown: Blocks
    rows: list[str]
    """The names of the rows of `g`."""
    maximise: bool = False
    """Whether the user's objective is minus `f`."""
    unknown_costs: bool = False
    """Whether the objective holds an unknown. Then only `cost` can evaluate it."""

    @abstractmethod
    def f(self, x: Tensor, known: Tensor) -> Tensor:
        """(B,) the objective, to be minimised."""

    @abstractmethod
    def g(self, x: Tensor, known: Tensor, unknown: Tensor) -> Tensor:
        """(B, M) the rows that hold an unknown, differentiable in it."""

    @abstractmethod
    def size(self, x: Tensor, known: Tensor, unknown: Tensor) -> Tensor:
        """(B, M) the magnitude of each row of `g`, to which the tolerance is relative."""

    @abstractmethod
    def meets_known_rows(self, x: Tensor, known: Tensor) -> Tensor:
        """(B,) whether the rows without an unknown hold."""

    @abstractmethod
    def solve(self, known: np.ndarray, unknown: np.ndarray, tightening: np.ndarray, settings: Settings) -> Solutions:
        """Minimise `f` subject to `g + tightening <= 0` and the known rows, with `tightening` (M,)."""

    @abstractmethod
    def to_data(self) -> dict[str, Any]:
        """Plain data for `restore`, with the import path under `class`.

        It also keys the cache, so it must change with anything that affects an optimum.
        """

    @classmethod
    @abstractmethod
    def from_data(cls, data: dict[str, Any]) -> "Problem": ...

    def cost(self, x: Tensor, known: Tensor, unknown: Tensor) -> Tensor:
        """(B,) `f`, for a problem whose objective may hold unknowns too."""
        return self.f(x, known)

    def violated(self, x: Tensor, known: Tensor, unknown: Tensor) -> Tensor:
        """(B, M) the paper's UNSAT, with the tolerance that the solvers meet."""
        return self.g(x, known, unknown) > TOLERANCE * self.size(x, known, unknown)


def restore(data: dict[str, Any]) -> Problem:
    """The problem whose `to_data` gave this."""
    return import_class(data["class"], Problem).from_data(data)
