"""Warnings about a task that can be solved as it stands, but probably does not say what its author meant."""

import re
import warnings
from collections import Counter
from collections.abc import Mapping

import numpy as np

from datamodules.table.task import Task
from solvers.problems.model_files import LinearModel, Row
from solvers.problems.placement import Cell, Placements, filled_cells

_SLACK_WORDS = re.compile("slack|short|lost|unmet|unserved|shed|excess|over|backlog|penalty", re.IGNORECASE)


def warn_of_doubts(task: Task, known: Placements, unknown: Placements, values: Mapping[str, np.ndarray]) -> None:
    """`values` holds each parameter's history."""
    if isinstance(task.model, LinearModel):
        cells = filled_cells(task.model, {**known, **unknown})
        _warn_of_signs(task.name, task.model, cells, values)
        guessed = {row for (row, _), parts in cells.items() if any(name in unknown for name, _ in parts)}
        uncertain = sorted(guessed - {len(task.model.rows)})
        _warn_of_wrong_sides(task, [task.model.rows[i] for i in uncertain])
        if "recourse" not in task.given:
            _warn_of_slacks(task, task.model, cells, uncertain)


def _warn_of_wrong_sides(task: Task, uncertain: list[Row]) -> None:
    """Whoever prices a row mostly means to let it break, and the `shortfall` of a `<=` row does not."""
    for row in uncertain:
        if row.low == -np.inf and row.name in task.later.shortfall and row.name not in task.later.surplus:
            warnings.warn(
                f"{task.name}: {row.name!r} is a <= row, so `shortfall` prices staying below it, and it still must not "
                "be exceeded. To allow that at a price, list it under `surplus`.",
                stacklevel=2,
            )
            return


def _warn_of_signs(
    task: str, model: LinearModel, cells: Mapping[Cell, list[tuple[str, float]]], values: Mapping[str, np.ndarray]
) -> None:
    """Modelling tools move terms across a row, and negate a maximised objective, without their users knowing."""
    doubts = []
    for (i, j), parts in cells.items():
        replaced, place = _stated(model, i, j)
        agreement = replaced * sum(factor * values[name] for name, factor in parts)
        if np.any(agreement < 0) and not np.any(agreement > 0):
            what = " + ".join(repr(name) if factor == 1 else f"{factor:g} times {name!r}" for name, factor in parts)
            doubts.append(f"{what} always has the opposite sign to the {replaced:g} that it replaces, {place}")
    if doubts:
        more = f" So do {len(doubts) - 1} more places." if len(doubts) > 1 else ""
        warnings.warn(
            f"{task}: {doubts[0]}.{more} If the model's sign is the right one, turn the column's around with "
            "`factor`, as in `factor: -1`.",
            stacklevel=2,
        )


def _stated(model: LinearModel, i: int, j: int) -> tuple[float, str]:
    """The number that the model file has in a cell, and where that is, in words."""
    variable = model.variables[j] if j < len(model.variables) else None
    if i == len(model.rows):
        return (
            (model.costs.get(j, 0.0), f"the cost of {variable!r}") if variable else (model.offset, "in the objective")
        )
    row = model.rows[i]
    if variable:
        return row.entries.get(j, 0.0), f"the coefficient of {variable!r} in {row.name!r}"
    return row.low if np.isfinite(row.low) else row.high, f"the right-hand side of {row.name!r}"


def _warn_of_slacks(task: Task, model: LinearModel, cells: Mapping[Cell, object], uncertain: list[int]) -> None:
    uses = Counter(j for row in model.rows for j in row.entries) + Counter(j for i, j in cells if i < len(model.rows))
    priced = {*task.later.shortfall, *task.later.surplus}
    rows = [model.rows[i] for i in uncertain if model.rows[i].name not in priced]
    if found := [(row.name, slack) for row in rows if (slack := _own_slack(model, row, uses))]:
        (row, slack), more = found[0], f" So have {len(found) - 1} more rows." if len(found) > 1 else ""
        warnings.warn(
            f"{task.name}: the uncertain row {row!r} has a priced slack of its own, {slack!r}.{more} As it stands, "
            "the slack is fixed beforehand and the row must not break, which is costly. If it is settled only once "
            f"the truth is known, add `recourse: [{slack}]`. If not, `recourse: []` ends this warning.",
            stacklevel=2,
        )


def _own_slack(model: LinearModel, row: Row, uses: Counter[int]) -> str | None:
    """An unbounded variable that only this row has, and that mends it one for one at the row's highest price."""
    direction, sense = 1 if np.isfinite(row.low) else -1, -1 if model.maximise else 1
    unit_costs = {
        j: sense * model.costs.get(j, 0.0) / abs(entry) for j, entry in row.entries.items() if entry * direction > 0
    }
    own = [j for j, cost in unit_costs.items() if uses[j] == 1 and cost > 0 and abs(row.entries[j]) == 1]
    for j in own:
        if model.domain.upper[j] == np.inf and unit_costs[j] == max(unit_costs.values()) and len(row.entries) > 1:
            # The dearest of many sources that are drawn on in order of price, such as imports, is just one more.
            one_of_many = len(unit_costs) > 3 and any(model.domain.upper[other] < np.inf for other in own)
            # So is one that is named like another, as `ship[south]` is like `ship[north]`.
            one_of_many |= [_stem(model.variables[other]) for other in row.entries].count(_stem(model.variables[j])) > 1
            if not one_of_many or _SLACK_WORDS.search(model.variables[j]):
                return model.variables[j]
    return None


def _stem(name: str) -> str:
    """The word before a name's first bracket or underscore."""
    return re.split(r"[\[(_]", name)[0]
