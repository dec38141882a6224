"""Problems written in Python, which need not be linear."""

import inspect
import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from pyscipopt import Expr, Model, Variable
from torch import Tensor

from solvers import scip
from solvers.classes import path_of
from solvers.errors import InputError
from solvers.linear import Domain
from solvers.problems.base import Blocks, Problem, width
from solvers.solutions import TOLERANCE, Settings, Solutions

_ROW_SIZE = 5.0
"""SCIP's tolerance on a nonlinear row is absolute, so ours is too: 1e-6."""


class CustomProblem(Problem):
    """State the objective and constraints once, for one instance; they serve both torch and SCIP.

    Set `variables` and `unknown`, and as needed `lower`, `upper`, `integer`, `known`, `constants` and `maximise`. The
    methods get `x` (N,) and `p`, which maps the name of each block and constant to its array. They may use indexing,
    `+ - * / ** @` and `.sum()`. A subclass takes no arguments, since a checkpoint stores only its import path.
    """

    lower: ArrayLike = 0.0
    upper: ArrayLike = math.inf
    integer: ArrayLike = False
    known: Blocks = MappingProxyType({})
    constants: Mapping[str, ArrayLike] = MappingProxyType({})

    @abstractmethod
    def objective(self, x: Any, p: Mapping[str, Any]) -> Any:
        """What is minimised, or maximised if `maximise` is set. It may not use an unknown."""

    @abstractmethod
    def constraints(self, x: Any, p: Mapping[str, Any]) -> Sequence[Any]:
        """Scalars that must be at most zero, and that hold an unknown."""

    def known_constraints(self, x: Any, p: Mapping[str, Any]) -> Sequence[Any]:
        """Scalars that must be at most zero, and that hold none."""
        return []

    def __init__(self) -> None:
        self.variables = list(self.variables)
        n = len(self.variables)
        self.domain = Domain.of(*(np.broadcast_to(part, n) for part in (self.lower, self.upper, self.integer)))
        x, known, unknown = (
            torch.ones(1, size, dtype=torch.float64) for size in (n, width(self.known), width(self.unknown))
        )
        try:
            self.f(x, known)
            self.meets_known_rows(x, known)
            self.rows = [f"constraint_{i + 1}" for i in range(self.g(x, known, unknown).shape[1])]
        except KeyError as error:
            cause = (
                "is unknown, so only `constraints` may use it" if error.args[0] in self.unknown else "is not declared"
            )
            raise InputError(f"{path_of(type(self))}: the block {error} {cause}.") from error

    def f(self, x: Tensor, known: Tensor) -> Tensor:
        return self._batched(lambda *one: [self._minimised(*one)], x, known)[:, 0]

    def g(self, x: Tensor, known: Tensor, unknown: Tensor) -> Tensor:
        return self._batched(self.constraints, x, known, unknown)

    def size(self, x: Tensor, known: Tensor, unknown: Tensor) -> Tensor:
        return x.new_full((len(x), len(self.rows)), _ROW_SIZE)

    def meets_known_rows(self, x: Tensor, known: Tensor) -> Tensor:
        rows = self._batched(lambda one, p: [0 * one[0], *self.known_constraints(one, p)], x, known)
        return (rows <= TOLERANCE * _ROW_SIZE).all(1)

    def solve(self, known: np.ndarray, unknown: np.ndarray, tightening: np.ndarray, settings: Settings) -> Solutions:
        def build(model: Model, k: int) -> list[Variable]:
            variables = scip.add_variables(model, *self.domain)
            x = np.array(variables, dtype=object)
            # As Python floats, the parameters leave the arithmetic to SCIP's expressions.
            p = self._named(lambda array: np.array(array, float).astype(object), known[k], unknown[k])
            tightened = [row + room for row, room in zip(self.constraints(x, p), tightening.tolist(), strict=True)]
            for row in [*tightened, *self.known_constraints(x, p)]:
                model.addCons(row + Expr() <= 0)
            cost = self._minimised(x, p)
            if not (isinstance(cost, Expr) and cost.degree() <= 1):
                # SCIP's objective is linear, so another goes under a variable.
                ceiling = model.addVar(lb=None)
                model.addCons(cost <= ceiling)
                cost = ceiling
            model.setObjective(cost)
            return variables

        solutions = scip.solve_each(build, len(known), len(self.variables), settings)
        if len(known):
            solutions.objective = self.f(torch.from_numpy(solutions.x), torch.from_numpy(known)).numpy()
        return solutions

    def to_data(self) -> dict[str, Any]:
        return {"class": path_of(type(self))}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "CustomProblem":
        return cls()

    def identity(self) -> Any:
        """The class's source, and its values at fixed points, which also follow what the source refers to."""
        generator, sizes = (
            torch.Generator().manual_seed(0),
            (len(self.variables), width(self.known), width(self.unknown)),
        )
        x, known, unknown = (torch.rand(4, size, dtype=torch.float64, generator=generator) for size in sizes)
        every = self._batched(lambda *one: [*self.constraints(*one), *self.known_constraints(*one)], x, known, unknown)
        try:
            source = inspect.getsource(type(self))
        except (OSError, TypeError):
            source = path_of(type(self))
        return [source, list(self.domain), self.f(x, known).numpy(), every.numpy()]

    def _minimised(self, x: Any, p: Mapping[str, Any]) -> Any:
        return -self.objective(x, p) if self.maximise else self.objective(x, p)

    def _named(self, convert: Callable[[Any], Any], *flat: Any) -> dict[str, Any]:
        """One instance's constants, known blocks and, if given, unknown blocks. A block of shape () is a scalar."""
        named = {name: convert(array)[()] for name, array in self.constants.items()}
        for blocks, values in zip((self.known, self.unknown), flat, strict=False):
            start = 0
            for name, shape in blocks.items():
                named[name] = convert(values[start : start + math.prod(shape)]).reshape(shape)[()]
                start += math.prod(shape)
        return named

    def _batched(self, rows: Callable[[Any, Any], Sequence[Any]], x: Tensor, *parameters: Tensor) -> Tensor:
        """(B, R) for a function that gives R scalars for one instance."""

        def convert(array: Any) -> Tensor:
            return array if isinstance(array, Tensor) else torch.tensor(array, dtype=x.dtype, device=x.device)

        def one(point: Tensor, *flat: Tensor) -> Tensor:
            return torch.stack(list(rows(point, self._named(convert, *flat))))

        return torch.vmap(one)(x, *parameters)
