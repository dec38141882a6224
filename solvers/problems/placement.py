"""Puts named parameters in the places of a linear model's numbers, and prices on the rows that may break."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from solvers.problems.base import Problem
from solvers.problems.linear import LinearProblem, Terms
from solvers.problems.linear_model import LinearModel, Row
from solvers.problems.two_stage import TwoStageProblem
from solvers.programs import Domain
from surefoot_base.errors import InputError, suggestion


class Place(NamedTuple):
    """A row alone is its right-hand side, a variable alone is its cost, and both are a coefficient."""

    row: str | None = None
    variable: str | None = None
    factor: float = 1.0
    """The parameter times this goes there."""
    add: bool | None = None
    """Whether it is added to the model's own number. If None, the task does not say, and it replaces that."""
    bound: str | None = None
    """`upper` or `lower`, if the place is that bound of the variable."""
    factor_stated: bool = False
    source: tuple[str, int] | None = None
    """The column, and which of its places this is. It is the same in all the steps and index values."""


Placements = Mapping[str, Sequence[Place]]
Cell = tuple[int, int]
"""A row, counting the objective last, and a column, counting the right-hand side last."""
Filling = dict[Cell, list[tuple[str, Place]]]
"""The parameters that go into each cell, each with the place that puts it there."""


class SecondStage(NamedTuple):
    """What may still be done once the truth is known. Rows and variables go by their exact names."""

    shortfall: Mapping[str, float] = {}
    """The cost of each unit by which a row's left side falls below its right side."""
    surplus: Mapping[str, float] = {}
    """The cost of each unit by which it rises above."""
    recourse: Sequence[str] = ()
    """The variables that are chosen then."""


def parametrise(
    model: LinearModel, known: Placements, unknown: Placements, later: SecondStage | None = None
) -> Problem:
    """The problem with a scalar block for each name.

    The parameters in a place add up. They replace what was there, unless the place says to `add` them to it.
    """
    later = later or SecondStage()
    recourse_names = set(later.recourse)
    model, cells = filled_cells(model, {**known, **unknown})
    placed: list[dict[int, list[tuple[int, float]]]] = [{} for _ in range(len(model.rows) + 1)]
    numbers = {name: number for number, name in enumerate([*known, *unknown], 1)}
    for (i, j), parts in cells.items():
        placed[i][j] = [(numbers[name], place.factor) for name, place in parts]
        if any(place.add for _, place in parts):
            placed[i][j].append((0, own_number(model, (i, j))))
        guessed = [name for name, _ in parts if name in unknown]
        if guessed and i < len(model.rows):
            _require_room(model, model.rows[i], guessed[0], later, recourse_names)

    slacks = [(kind, row.name) for row in model.rows for kind in _KINDS if row.name in getattr(later, kind)]
    slack_columns = {slack: column for column, slack in enumerate(slacks, len(model.variables))}
    side = len(model.variables)
    terms: list[tuple[int, int, int, float]] = []
    row_names: list[str] = []

    def add(entries: dict[int, float], parameters: dict[int, list[tuple[int, float]]], sign: float, moved: int) -> None:
        """`moved` is -1 for a row, whose right-hand side moves to the left, and 1 for the objective's constant."""
        numeric = [(j, 0, value) for j, value in entries.items() if j not in parameters]
        for j, parameter, factor in numeric + [(j, *part) for j, parts in parameters.items() for part in parts]:
            column, factor = (side + len(slacks), moved * factor) if j == side else (j, factor)
            terms.append((len(row_names), column, parameter, sign * factor))

    for row, parameters in zip(model.rows, placed, strict=False):
        sides = _sides(row, later)
        for kind, limit in sides.items():
            add(row.entries | {side: limit}, parameters, _KINDS[kind], -1)
            if (kind, row.name) in slack_columns:
                terms.append((len(row_names), slack_columns[kind, row.name], 0, -1.0))
            which = "at most" if kind == "surplus" else "at least"
            row_names.append(row.name if len(sides) == 1 else f"{row.name} ({which})")
    add(model.costs | {side: model.offset}, placed[-1], -1.0 if model.maximise else 1.0, 1)
    terms += [(len(row_names), column, 0, getattr(later, kind)[name]) for (kind, name), column in slack_columns.items()]

    variables = [*model.variables, *(f"{kind} of {name}" for kind, name in slacks)]
    added = np.zeros(len(slacks)), np.full(len(slacks), np.inf), np.zeros(len(slacks), bool)
    domain = Domain(*(np.concatenate(parts) for parts in zip(model.domain, added, strict=True)))
    given, predicted = (dict.fromkeys(placements, ()) for placements in (known, unknown))
    whole = LinearProblem(variables, domain, row_names, Terms.of(terms), given, predicted, model.maximise)
    recourse = [column for column, name in enumerate(model.variables) if name in recourse_names]
    recourse += slack_columns.values()
    return TwoStageProblem(whole, recourse, len(slacks)) if recourse else whole


_KINDS = {"surplus": 1.0, "shortfall": -1.0}
"""The two ways in which a row can break, and the sign that turns that side of it into `... <= 0`."""


def _sides(row: Row, later: SecondStage) -> dict[str, float]:
    """The limit on each side that has one. A price gives a one-sided row its other side, at the same limit."""
    limits = {"surplus": (row.high, row.low), "shortfall": (row.low, row.high)}
    chosen = {
        kind: own if math.isfinite(own) or row.name not in getattr(later, kind) else other
        for kind, (own, other) in limits.items()
    }
    return {kind: limit for kind, limit in chosen.items() if math.isfinite(limit)}


def _require_room(model: LinearModel, row: Row, name: str, later: SecondStage, recourse: set[str]) -> None:
    """An equality cannot be met before its unknown is known."""
    priced = row.name in later.shortfall and row.name in later.surplus
    if row.low == row.high and not priced and not any(model.variables[j] in recourse for j in row.entries):
        raise InputError(
            f"{name!r} is an unknown in the equality {row.name!r}, which no prediction would meet. Use <= or >=, "
            "price both of its sides under `shortfall` and `surplus`, or list its slack variables under `recourse`."
        )


def filled_cells(model: LinearModel, placements: Placements) -> tuple[LinearModel, Filling]:
    """The model, with a row for each bound that is a place, and what goes into its cells."""
    columns = {name: column for column, name in enumerate(model.variables)}
    for name, places in placements.items():
        for variable in (place.variable for place in places):
            if variable is not None and variable not in columns:
                raise InputError(f"{name!r}: the model has no variable {variable!r}.{suggestion(variable, columns)}")
    model = _with_bounds_as_rows(model, columns, placements)
    rows = defaultdict(list)
    for number, row in enumerate(model.rows):
        rows[row.name].append(number)
    cells: Filling = {}
    taken: set[tuple[str, Cell]] = set()
    for name, places in placements.items():
        for place in places:
            target = Place(row=_bound_name(place)) if place.bound else place
            cell = _locate(model, rows, columns, name, target)
            if (name, cell) in taken:
                raise InputError(f"{name!r} is given the same place in the model twice. To double it, use `factor`.")
            taken.add((name, cell))
            cells.setdefault(cell, []).append((name, place))
    for parts in cells.values():
        if len(stated := {place.add: name for name, place in parts if place.add is not None}) == 2:
            raise InputError(f"{stated[True]!r} and {stated[False]!r} share a place, so they must agree on `add`.")
    return model, cells


def own_number(model: LinearModel, cell: Cell) -> float:
    """What the model itself has in a cell."""
    i, j = cell
    if i == len(model.rows):
        return model.costs.get(j, 0.0) if j < len(model.variables) else model.offset
    row = model.rows[i]
    if j < len(model.variables):
        return row.entries.get(j, 0.0)
    return row.low if math.isfinite(row.low) else row.high


def _bound_name(place: Place) -> str:
    return f"{place.bound} bound of {place.variable}"


def _with_bounds_as_rows(model: LinearModel, columns: dict[str, int], placements: Placements) -> LinearModel:
    """Parameters stand only in rows and costs. The bound that moves to a row is lifted, except a binary's."""
    bounds = {_bound_name(place): place for places in placements.values() for place in places if place.bound}
    binary = model.domain.integer & (model.domain.lower == 0) & (model.domain.upper == 1)
    limits = {"lower": model.domain.lower.copy(), "upper": model.domain.upper.copy()}
    rows = list(model.rows)
    for name, place in bounds.items():
        column, limit = columns[str(place.variable)], limits[str(place.bound)]
        number = float(limit[column]) if math.isfinite(limit[column]) else 0.0
        low, high = (number, math.inf) if place.bound == "lower" else (-math.inf, number)
        rows.append(Row(name, {column: 1.0}, low, high))
        if not binary[column]:
            limit[column] = -math.inf if place.bound == "lower" else math.inf
    return model._replace(rows=rows, domain=Domain(limits["lower"], limits["upper"], model.domain.integer))


def _locate(model: LinearModel, rows: dict[str, list[int]], columns: dict[str, int], name: str, place: Place) -> Cell:
    column = len(columns) if place.variable is None else columns[place.variable]
    if place.row is None or (place.row == model.objective_name and place.row not in rows):
        return len(model.rows), column
    if place.row not in rows:
        raise InputError(f"{name!r}: the model has no row {place.row!r}.{suggestion(place.row, rows)}")
    number, *others = rows[place.row]
    row = model.rows[number]
    if others:
        raise InputError(f"{name!r}: the model has {len(others) + 1} rows called {place.row!r}.")
    finite = math.isfinite(row.low) + math.isfinite(row.high)
    if finite == 0:
        raise InputError(f"{name!r}: the row {place.row!r} has an infinite side. Give it a finite placeholder.")
    if place.variable is None and finite == 2 and row.low != row.high:
        raise InputError(f"{name!r}: the row {place.row!r} is a range, with two sides. Split it into two rows.")
    return number, column
