"""Refuses a task that can mean two things, and names the key that settles which.

Each test returns what it doubts, or None. These are of the model. Those of the table alone are in `table_doubts`.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from datamodules.readers.table import Table
from datamodules.table.table_doubts import no_value_code
from datamodules.table.task import Task
from solvers.problems.linear_model import LinearModel, Row
from solvers.problems.placement import Cell, Filling, Placements, filled_cells, own_number
from surefoot_base.errors import InputError

_NEARLY_ALWAYS = 0.9
"""Prices are at times negative, so a column need not have the opposite sign in all its rows to be doubted."""
_SLACK_WORDS = re.compile(
    r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:slack|short|lost|unmet|unserved|shed|excess|over|backlog|backorder|penalty)"
)
"""A word in a name must start so, as in `load_shed` or `loadShed`, and not in `finished`."""


class _Placed(NamedTuple):
    """A task's model with its parameters in place."""

    task: Task
    model: LinearModel
    cells: Filling
    uncertain: list[Row]
    """The rows that hold an unknown."""
    values: Mapping[str, np.ndarray]
    """Each parameter's history."""


def refuse_doubts(
    task: Task, table: Table, known: Placements, unknown: Placements, values: Mapping[str, np.ndarray]
) -> None:
    """`values` holds each parameter's history. Any stated value of a test's key settles its doubt."""
    if "missing" not in task.given and (doubt := no_value_code(task, table)):
        raise InputError(doubt)
    if not isinstance(task.model, LinearModel):
        return
    model, cells = filled_cells(task.model, {**known, **unknown})
    guessed = {row for (row, _), parts in cells.items() if any(name in unknown for name, _ in parts)}
    placed = _Placed(task, model, cells, [model.rows[i] for i in sorted(guessed - {len(model.rows)})], values)
    # `add` and `factor` are keys of a place, so their tests pass over each place that states them.
    tests = {
        "add": _numbers_that_disagree,
        "factor": _opposite_sign,
        "surplus": _shortfall_of_an_upper_limit,
        "shortfall": _surplus_of_a_negated_row,
        "recourse": _slack_fixed_beforehand,
    }
    for key, test in tests.items():
        if key not in task.given and (doubt := test(placed)):
            raise InputError(f"{task.name}: {doubt}")


def _numbers_that_disagree(placed: _Placed) -> str | None:
    """A model that was written for one value of a column has that value in all of the column's places."""
    first: dict[str, tuple[Cell, float]] = {}
    for cell, ((name, place), *others) in placed.cells.items():
        if others or place.add is not None or place.bound or not place.factor:
            continue
        implied = own_number(placed.model, cell) / place.factor
        earlier, expected = first.setdefault(name, (cell, implied))
        # Signs that disagree are the matter of `factor`, and a file holds a number to only so many digits.
        if not math.isclose(abs(implied), abs(expected), rel_tol=1e-4):
            return (
                f"{name!r} would replace both {_described(placed.model, earlier)}, and "
                f"{_described(placed.model, cell)}. These disagree, so something such as a fee would be lost. To "
                "keep it, write the model as if the column were 0, and give its places `add: true`. If the numbers "
                "mean nothing, give them `add: false`. An efficiency or its like belongs in `factor`."
            )
    return None


def _opposite_sign(placed: _Placed) -> str | None:
    """Modelling tools move terms across a row, and negate a maximised objective, without their users knowing."""
    model = placed.model
    columns = defaultdict(list)
    for parts in placed.cells.values():
        for name, place in parts:
            columns[place.source or name].append(place.factor * placed.values[name])
    signs = {source: _usual_sign(np.concatenate(parts)) for source, parts in columns.items()}
    for cell, parts in placed.cells.items():
        unstated = [(name, place) for name, place in parts if not place.factor_stated]
        if not unstated or any(place.add is not None for _, place in parts):
            continue
        i, j = cell
        is_side = i < len(model.rows) and j == len(model.variables)
        if is_side and model.rows[i].name in model.unsided:
            return (
                f"Pyomo does not keep which side of {model.rows[i].name!r} was written on the right, and it has no "
                f"number that tells. Write a placeholder such as `+ 1` where {unstated[0][0]!r} belongs. Or state its "
                "`factor`: 1 if it adds to the greater side, and -1 if to the lesser."
            )
        number = own_number(model, cell)
        opposite = 1 if number < 0 or (number == 0 and is_side and _is_negated(model, model.rows[i])) else -1
        if not number and opposite < 0:
            continue
        # A few steps of a column may well be negative, so the whole column must bear the doubt out.
        doubted = [name for name, place in unstated if signs[place.source or name] == opposite]
        if doubted and _usual_sign(np.sum([each.factor * placed.values[name] for name, each in parts], 0)) == opposite:
            return (
                f"{doubted[0]!r} is {'positive' if opposite > 0 else 'negative'}, but would replace "
                f"{_described(model, cell)}. Modelling tools negate rows and maximised objectives. If the model's "
                "sign is the right one, give the place `factor: -1`. If the column's is, `factor: 1`."
            )
    return None


def _usual_sign(values: np.ndarray) -> int:
    """1 or -1 if nearly all the values that have a sign have that one, and else 0."""
    positive = np.count_nonzero(values > 0)
    negative = np.count_nonzero(values < 0)
    if max(positive, negative) <= _NEARLY_ALWAYS * (positive + negative):
        return 0
    return 1 if positive > negative else -1


def _is_negated(model: LinearModel, row: Row) -> bool:
    """Whether a row's left side is never positive, as in `-x <= -100`."""
    negative = all(entry < 0 and model.domain.lower[j] >= 0 for j, entry in row.entries.items())
    return negative and bool(row.entries)


def _described(model: LinearModel, cell: Cell) -> str:
    i, j = cell
    variable = model.variables[j] if j < len(model.variables) else None
    if i == len(model.rows):
        where = f"the cost of {variable!r}" if variable else "the objective's constant"
    else:
        row = model.rows[i].name
        where = f"the coefficient of {variable!r} in {row!r}" if variable else f"the right-hand side of {row!r}"
    return f"{own_number(model, cell):g}, {where}"


def _shortfall_of_an_upper_limit(placed: _Placed) -> str | None:
    """Whoever prices a row mostly means to let it break, and the `shortfall` of a `<=` row does not."""
    for row in placed.uncertain:
        if row.low == -np.inf and row.name in placed.task.later.shortfall:
            return (
                f"{row.name!r} is a <= row, so `shortfall` prices staying below it, and it still must not be "
                "exceeded. To allow that at a price, list it under `surplus`. If it is meant, add `surplus: {}`."
            )
    return None


def _surplus_of_a_negated_row(placed: _Placed) -> str | None:
    for row in placed.uncertain:
        if row.high == np.inf and row.name in placed.task.later.surplus and _is_negated(placed.model, row):
            return (
                f"{row.name!r} is negated into a >= row, so `surplus` prices staying within it, and it still must not "
                "be broken. To allow that at a price, list it under `shortfall`. If it is meant, add `shortfall: {}`."
            )
    return None


def _slack_fixed_beforehand(placed: _Placed) -> str | None:
    model, later = placed.model, placed.task.later
    uses = Counter(j for row in model.rows for j in row.entries)
    uses.update(j for i, j in placed.cells if i < len(model.rows))
    for row in placed.uncertain:
        if (
            row.name not in later.shortfall
            and row.name not in later.surplus
            and (slack := _own_slack(model, row, uses))
        ):
            return (
                f"the uncertain row {row.name!r} has a priced slack of its own, {slack!r}. If that is settled only "
                f'once the truth is known, add `recourse: ["{slack}"]`, with `*` for several. If it is decided '
                "beforehand, like any other variable, add `recourse: []`."
            )
    return None


def _own_slack(model: LinearModel, row: Row, uses: Counter[int]) -> str | None:
    """A variable that mends a row at the row's highest price, and that is named or shaped like a slack.

    It has that shape if it has no bound, stands only in this row, and mends it one for one.
    """
    lower, upper, _ = model.domain
    direction = 1 if np.isfinite(row.low) else -1
    sense = -1 if model.maximise else 1
    unit_costs = {
        j: sense * model.costs.get(j, 0.0) / abs(entry)
        for j, entry in row.entries.items()
        if entry * direction > 0 and lower[j] < upper[j]
    }
    own = [j for j, cost in unit_costs.items() if uses[j] == 1 and cost > 0 and abs(row.entries[j]) == 1]
    highest = max(unit_costs.values(), default=0.0)
    if highest <= 0 or len(row.entries) == 1:
        return None
    stems = Counter(_stem(model.variables[j]) for j in row.entries)
    # The dearest of many sources that are drawn on in order of price, such as imports, is just one more.
    one_of_many = len(unit_costs) > 3 and any(upper[j] < np.inf for j in own)
    # A >= row's only source is the decision itself.
    only_source = len(unit_costs) == 1 and direction == 1
    for j in (j for j, cost in unit_costs.items() if cost == highest):
        name = model.variables[j]
        # One that is named like another, as `ship[south]` is like `ship[north]`, is of the same kind.
        is_source = one_of_many or only_source or stems[_stem(name)] > 1
        if _SLACK_WORDS.search(name) or (j in own and upper[j] == np.inf and not is_source):
            return name
    return None


def _stem(name: str) -> str:
    """The word before a name's first bracket or underscore."""
    return re.split(r"[\[(_]", name)[0]
