"""Linear problems written in Python. Their formulas are evaluated once, on symbols, which gives their terms."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from solvers.problems.base import Blocks, width
from solvers.problems.custom import CustomProblem, scalars
from solvers.problems.linear import LinearProblem, Terms
from solvers.programs import Domain
from surefoot_base.classes import path_of
from surefoot_base.errors import InputError

_RULES = (
    "Write `a - b` for `a <= b`. Each term may multiply a number, one parameter and one variable; for any other, "
    "subclass CustomProblem."
)


class CustomLinearProblem(LinearProblem, CustomProblem):  # type: ignore[misc]
    """Stated as a `CustomProblem` is, and solved and stored as a `LinearProblem`, so that every method takes it.

    The objective may hold unknowns too. A checkpoint stores the terms, and so does not need the subclass.
    """

    def __init__(self) -> None:
        try:
            known = _shapes(self.known)
            unknown = _shapes(self.unknown)
            bounds = (np.broadcast_to(part, len(self.variables)) for part in (self.lower, self.upper, self.integer))
            domain = Domain.of(*bounds)
            rows, terms = self._rows_and_terms(known, unknown)
        except KeyError as error:
            raise InputError(f"{path_of(type(self))}: the block {error} is not declared.") from error
        except Exception as error:
            raise InputError(f"{path_of(type(self))} cannot be evaluated: {str(error)[:150]}. {_RULES}") from error
        super().__init__(self.variables, domain, rows, terms, known, unknown, self.maximise)

    def _rows_and_terms(self, known: Blocks, unknown: Blocks) -> tuple[list[str], Terms]:
        # SCIP's expressions serve as the symbols. It is imported here, so that other problems do not wait for it.
        from pyscipopt import Expr, Model

        count = len(self.variables)
        model = Model()
        symbols = np.array([model.addVar(str(place)) for place in range(count + width(known) + width(unknown))])
        x = symbols[:count]
        p = {name: np.array(values, float)[()] for name, values in self.constants.items()}
        start = count
        for name, shape in [*known.items(), *unknown.items()]:
            p[name] = symbols[start : start + math.prod(shape)].reshape(shape)[()]
            start += math.prod(shape)
        rows = [*scalars(self.constraints(x, p)), *scalars(self.known_constraints(x, p))]
        names = [f"constraint_{number}" for number in range(1, len(rows) + 1)]
        (objective,) = scalars(self.objective(x, p))
        formulas = dict(zip(names, rows, strict=True)) | {"the objective": -objective if self.maximise else objective}
        terms = [
            (row, *term)
            for row, (name, formula) in enumerate(formulas.items())
            for term in _terms(name, Expr() + formula, count)
        ]
        return names, Terms.of(terms)


def _shapes(blocks: Blocks) -> Blocks:
    return {name: tuple(np.atleast_1d(shape).tolist()) for name, shape in blocks.items()}


def _terms(name: str, formula: Any, count: int) -> Iterator[tuple[int, int, float]]:
    """Each term's column, parameter and factor, as `Terms` counts them. The first `count` symbols are the variables."""
    if not hasattr(formula, "terms"):
        raise ValueError(f"{name} is not linear")
    for product, factor in formula.terms.items():
        places = [int(symbol.name) for symbol in product.vartuple]
        columns = [place for place in places if place < count]
        parameters = [1 + place - count for place in places if place >= count]
        if not math.isfinite(factor):
            raise ValueError(f"{name} holds the number {factor}")
        if factor and (len(columns) > 1 or len(parameters) > 1):
            raise ValueError(f"{name} multiplies two {'variables' if len(columns) > 1 else 'parameters'}")
        if factor:
            yield columns[0] if columns else count, parameters[0] if parameters else 0, factor
