"""Puts named parameters in the places of a linear model's numbers."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from solvers.problems.linear import LinearProblem, Terms
from solvers.problems.model_files import LinearModel
from surefoot_base.errors import InputError, suggestion


class Place(NamedTuple):
    """A row alone is its right-hand side, a variable alone is its cost, and both are a coefficient."""

    row: str | None = None
    variable: str | None = None


Placements = Mapping[str, Sequence[Place]]


def parametrise(model: LinearModel, known: Placements, unknown: Placements) -> LinearProblem:
    """The problem with a scalar block for each name. Whatever the model had in a parameter's place is replaced."""
    m, n = len(model.rows), len(model.variables)
    names = [*known, *unknown]
    parameters: list[dict[int, int]] = [{} for _ in range(m + 1)]
    rows: dict[str, list[int]] = {}
    for number, row in enumerate(model.rows):
        rows.setdefault(row.name, []).append(number)
    columns = {name: place for place, name in enumerate(model.variables)}
    for parameter, (name, places) in enumerate([*known.items(), *unknown.items()], 1):
        for place in places:
            i, j = _locate(model, rows, columns, name, place, name in unknown)
            if j in parameters[i]:
                raise InputError(f"{names[parameters[i][j] - 1]!r} and {name!r} are given the same place in the model.")
            parameters[i][j] = parameter

    terms: list[tuple[int, int, int, float]] = []
    row_names: list[str] = []

    def add(entries: dict[int, float], placed: dict[int, int], sign: float, side_sign: float) -> None:
        signs = {j: sign * (side_sign if j == n else 1) for j in [*entries, *placed]}
        terms.extend((len(row_names), j, 0, signs[j] * value) for j, value in entries.items() if j not in placed)
        terms.extend((len(row_names), j, parameter, signs[j]) for j, parameter in placed.items())

    for row, placed in zip(model.rows, parameters, strict=False):
        sides = [(sign, side) for sign, side in ((1.0, row.high), (-1.0, row.low)) if math.isfinite(side)]
        for sign, side in sides:
            add(row.entries | {n: side}, placed, sign, -1)
            row_names.append(row.name if len(sides) == 1 else f"{row.name} ({'at most' if sign > 0 else 'at least'})")
    add(model.costs | {n: model.offset}, parameters[m], -1.0 if model.maximise else 1.0, 1)
    given, predicted = (dict.fromkeys(placements, ()) for placements in (known, unknown))
    return LinearProblem(model.variables, model.domain, row_names, Terms.of(terms), given, predicted, model.maximise)


def _locate(
    model: LinearModel, rows: dict[str, list[int]], columns: dict[str, int], name: str, place: Place, unknown: bool
) -> tuple[int, int]:
    """The row, counting the objective last, and the column, counting the right-hand side last."""
    if place.variable is not None and place.variable not in columns:
        raise InputError(
            f"{name!r}: the model has no variable {place.variable!r}.{suggestion(place.variable, columns)}"
        )
    column = len(columns) if place.variable is None else columns[place.variable]
    if place.row is None or (place.row == model.objective_name and place.row not in rows):
        if unknown:
            raise InputError(f"{name!r} is an unknown in the objective, but only constraints may hold unknowns.")
        return len(model.rows), column
    if place.row not in rows:
        raise InputError(f"{name!r}: the model has no row {place.row!r}.{suggestion(place.row, rows)}")
    number, *others = rows[place.row]
    row = model.rows[number]
    if others:
        raise InputError(f"{name!r}: the model has {len(others) + 1} rows called {place.row!r}.")
    if unknown and row.low == row.high:
        raise InputError(
            f"{name!r} is an unknown in the equality {place.row!r}, which no prediction would meet. Use <= or >=."
        )
    finite = math.isfinite(row.low) + math.isfinite(row.high)
    if finite == 0:
        raise InputError(f"{name!r}: the row {place.row!r} has an infinite side. Give it a finite placeholder.")
    if place.variable is None and finite == 2 and row.low != row.high:
        raise InputError(f"{name!r}: the row {place.row!r} is a range, with two sides. Split it into two rows.")
    return number, column
