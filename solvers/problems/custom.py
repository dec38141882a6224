"""Problems written in Python, which need not be linear."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from solvers.problems.base import Blocks, Problem, width
from solvers.programs import Domain
from solvers.solutions import TOLERANCE, Settings, Solutions
from surefoot_base.classes import path_of
from surefoot_base.errors import InputError

# SCIP is imported where it is used, so that a linear problem does not wait for it.
if TYPE_CHECKING:
    from pyscipopt import Model, Variable

_ROW_SIZE = 5.0
"""SCIP's tolerance on a nonlinear row is absolute, so ours is too: 1e-6."""
_RULES = (
    "Write `a - b` for `a <= b`, use only indexing, + - * / ** @ and .sum(), put arrays in `constants`, and give one "
    "bound for all variables or one for each."
)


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
        """Scalars or arrays that must be at most zero, and that hold an unknown."""

    def known_constraints(self, x: Any, p: Mapping[str, Any]) -> Sequence[Any]:
        """Scalars or arrays that must be at most zero, and that hold none."""
        return []

    def __init__(self) -> None:
        """Try the class with torch and with SCIP, so that a slip in it shows at once."""
        name = path_of(type(self))
        try:
            self._prepare()
        except KeyError as error:
            cause = (
                "is unknown, so only `constraints` may use it" if error.args[0] in self.unknown else "is not declared"
            )
            raise InputError(f"{name}: the block {error} {cause}.") from error
        except Exception as error:
            raise InputError(
                f"{name} cannot be evaluated: {type(error).__name__}: {str(error)[:150]}. {_RULES}"
            ) from error

    def _prepare(self) -> None:
        from pyscipopt import Model

        self.variables = list(self.variables)
        self.known, self.unknown = (
            {name: tuple(np.atleast_1d(shape).tolist()) for name, shape in blocks.items()}
            for blocks in (self.known, self.unknown)
        )
        bounds = (self.lower, self.upper, self.integer)
        self.domain = Domain.of(*(np.broadcast_to(part, len(self.variables)) for part in bounds))
        x, known, unknown = self._probe()
        self.f(x, known)
        self.meets_known_rows(x, known)
        self.rows = [f"constraint_{i + 1}" for i in range(self.g(x, known, unknown).shape[1])]
        self._build(Model(), known[0].numpy(), unknown[0].numpy(), np.zeros(len(self.rows)))

    def f(self, x: Tensor, known: Tensor) -> Tensor:
        return self._batched(lambda *one: [self._minimised(*one)], x, known)[:, 0]

    def g(self, x: Tensor, known: Tensor, unknown: Tensor) -> Tensor:
        return self._batched(self.constraints, x, known, unknown)

    def size(self, x: Tensor, known: Tensor, unknown: Tensor) -> Tensor:
        return x.new_full((len(x), len(self.rows)), _ROW_SIZE)

    def meets_known_rows(self, x: Tensor, known: Tensor) -> Tensor:
        return (self._known_rows(x, known) <= TOLERANCE * _ROW_SIZE).all(1)

    def solve(self, known: np.ndarray, unknown: np.ndarray, tightening: np.ndarray, settings: Settings) -> Solutions:
        from solvers import scip

        def build(model: "Model", k: int) -> "list[Variable]":
            return self._build(model, known[k], unknown[k], tightening)

        solutions = scip.solve_each(build, len(known), len(self.variables), settings)
        if len(known):
            solutions.objective = self.f(torch.from_numpy(solutions.x), torch.from_numpy(known)).numpy()
        return solutions

    def to_data(self) -> dict[str, Any]:
        """With the class's values at fixed points, which show whether it has changed."""
        x, known, unknown = self._probe()
        values: list[Any] = [self.f(x, known), self.g(x, known, unknown), self._known_rows(x, known), *self.domain]
        return {
            "class": path_of(type(self)),
            "values": [f"{value:.8g}" for part in values for value in part.ravel().tolist()],
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "CustomProblem":
        problem = cls()
        if problem.to_data()["values"] != data["values"]:
            raise InputError(f"{data['class']} states another problem than when this model was trained. Train again.")
        return problem

    def _probe(self) -> list[Tensor]:
        """Four irregular instances, with a point for each."""
        sizes = [len(self.variables), width(self.known), width(self.unknown)]
        values = 0.1 + torch.arange(1, 4 * sum(sizes) + 1, dtype=torch.float64) ** 2 * 0.6180339887 % 1
        return list(values.view(4, -1).split(sizes, 1))

    def _known_rows(self, x: Tensor, known: Tensor) -> Tensor:
        return self._batched(lambda one, p: [0 * one[0], *_listed(self.known_constraints(one, p))], x, known)

    def _build(
        self, model: "Model", known: np.ndarray, unknown: np.ndarray, tightening: np.ndarray
    ) -> "list[Variable]":
        from pyscipopt import Expr

        from solvers import scip

        variables = scip.add_variables(model, *self.domain)
        x = np.array(variables, dtype=object)
        p = self._named(lambda array: np.array(array, float), known, unknown)
        tightened = [row + room for row, room in zip(scalars(self.constraints(x, p)), tightening.tolist(), strict=True)]
        for row in [*tightened, *scalars(self.known_constraints(x, p))]:
            model.addCons(row + Expr() <= 0)
        cost = self._minimised(x, p)
        if not (isinstance(cost, Expr) and cost.degree() <= 1):
            # SCIP's objective is linear, so another goes under a variable.
            ceiling = model.addVar(lb=None)
            model.addCons(cost <= ceiling)
            cost = ceiling
        model.setObjective(cost)
        return variables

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
            values = _listed(rows(point, self._named(convert, *flat)))
            if any(value.dtype == torch.bool for value in values):
                raise TypeError("a row is a comparison")
            return torch.cat([value.reshape(-1) for value in values])

        return torch.vmap(one)(x, *parameters)


def _listed(rows: Any) -> list[Any]:
    return list(rows) if isinstance(rows, list | tuple) else [rows]


def scalars(formulas: Any) -> list[Any]:
    """The single formulas in a scalar, an array, or a list of those."""
    if isinstance(formulas, list | tuple):
        return [scalar for formula in formulas for scalar in scalars(formula)]
    return list(formulas.ravel()) if isinstance(formulas, np.ndarray) else [formulas]
