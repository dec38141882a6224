"""How the history of a task with time becomes a problem, a layout and a panel."""

import itertools
import re
import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np

from datamodules.columns import Categorical, is_numeric
from datamodules.instances import Schema
from datamodules.outliers import usual_range
from datamodules.readers.table import FRAME, Table, fold
from datamodules.series.clock import Clock
from datamodules.series.layout import Carried, Layout, Parameter, Timing, key_of
from datamodules.series.panel import Panel
from datamodules.series.reading import read_panel
from datamodules.table.doubts import warn_of_doubts
from datamodules.table.task import Task, naming
from solvers.problems import Problem
from solvers.problems.model_files import LinearModel
from solvers.problems.placement import Place
from surefoot_base.errors import InputError, suggestion

FEWEST_PERIODS = 20
_FIELD = re.compile(r"\{([^{}]*)\}")


def read_history(task: Task, table: Table, start: np.datetime64 | None = None) -> tuple[Schema, Panel]:
    """With a `start`, only what was known when the first period from that time on was decided."""
    assert task.timing is not None
    table.require(task.columns)
    timing, times = task.timing, table.times(task.timing.time)
    rows = np.arange(len(table)) if start is None else np.flatnonzero(times < start)
    require_enough(table, len(np.unique(times[rows])), start)
    clock = Clock.learn(table, times, rows, timing.period)
    if start is not None:
        rows = rows[clock.periods(times[rows]) <= clock.first_period_from(start) - timing.lead]
        require_enough(table, len(np.unique(times[rows])), start)
    layout, known, unknown = _layout(task, timing, table, rows, clock)
    schema = Schema(problem_of(task, layout), (2,), None, measure=task.measure, layout=layout)
    panel = read_panel(layout, table, rows)
    outcomes = layout.unknown_of(panel)
    require_enough(table, int((~np.isnan(outcomes)).any((0, 2)).sum()), start)
    values = np.concatenate([layout.known_of(panel), outcomes], 2)[panel.present].T
    warn_of_doubts(task, known, unknown, dict(zip([*known, *unknown], values, strict=True)))
    return schema, panel


def problem_of(task: Task, layout: Layout) -> Problem:
    """The problem of one period. Its known parameters are the layout's, and then what is carried into the period."""
    cells, names = _cells(layout.timing, layout.clock, layout.levels), _ModelNames(task)
    with naming(task.name):
        known, unknown = (_parameters(columns, cells, names)[1] for columns in (task.known, task.unknown))
        carried = _state(task, cells, names)[2]
    return task.problem_with(known | carried, unknown)


def _cells(timing: Timing, clock: Clock, levels: list[list[str]]) -> list[dict[str, str]]:
    """What `{step}` and its like stand for in each cell of an instance."""
    return [
        dict(zip(map(fold, timing.index), level, strict=True)) | ({"step": str(step)} if timing.period else {})
        for step, level in itertools.product(range(len(clock.offsets)), levels)
    ]


def _state(
    task: Task, cells: Sequence[dict[str, str]], names: "_ModelNames"
) -> tuple[list[Parameter], list[Carried], dict[str, list[Place]]]:
    """The slots of the state, what is carried in them, and the places of what is carried."""
    slots: list[Parameter] = []
    carried, placements, first_column = [], {}, 0
    variables = set(task.model.variables)
    for name, state in task.state.items():
        # `next` is filled in as the variable of one more place, so that it may hold `{step}` and its like too.
        parameters, filled = _parameters({name: [*state.places, Place(variable=state.next)]}, cells, names)
        for parameter in parameters:
            *places, last = filled[parameter.name]
            if (source := str(last.variable)) not in variables:
                raise InputError(
                    f"the `next` of {name!r} is {source!r}, which is no variable of the model."
                    f"{suggestion(source, variables)}"
                )
            carried.append(Carried(list(range(len(slots), len(slots) + state.delay)), source))
            for number, column in enumerate(state.columns(name), first_column):
                slots.append(Parameter(column + parameter.name.removeprefix(name), number, parameter.cells))
            placements[slots[-state.delay].name] = places
        first_column += state.delay
    return slots, carried, placements


def _is_numbered(table: Table, name: str) -> bool:
    """Whether a column of names holds numbers: as a DataFrame's type says, or as pandas would read a file."""
    if table.path == FRAME:
        stored = table._cells(name).stored
        return stored is not None and not np.isnan(stored).all()
    return all(re.fullmatch(r"-?(0|[1-9]\d*)", cell) for cell in set(table.text(name)))


def require_enough(table: Table, periods: int, start: np.datetime64 | None) -> None:
    if periods < FEWEST_PERIODS:
        before = "" if start is None else f" before {np.datetime_as_string(start, 'auto')}"
        raise InputError(
            f"{table.path}: has {periods} periods with outcomes{before}, and training needs at least {FEWEST_PERIODS}."
        )


def _layout(
    task: Task, timing: Timing, table: Table, rows: np.ndarray, clock: Clock
) -> tuple[Layout, dict[str, list[Place]], dict[str, list[Place]]]:
    """The layout, and the places of its known and its unknown parameters."""
    numeric = [name for name in task.features if is_numeric(table, name, task.categories)]
    texts = [table.text(name) for name in timing.index]
    spellings = sorted({tuple(column[row] for column in texts) for row in rows}, reverse=True)
    levels = [level for _, level in sorted({key_of(level): list(level) for level in spellings}.items())]
    cells = _cells(timing, clock, levels)
    names = _ModelNames(task)
    lacking = [names.lacking(cell) for cell in cells[: len(levels)]]
    # If every value of the index lacks a place, the fault is the task's, and is named below.
    if None in lacking and (stray := next(filter(None, lacking), None)):
        level = levels[lacking.index(stray)]
        row = next(row for row in rows if [column[row] for column in texts] == level)
        what = ", ".join(f"{name} {value!r}" for name, value in zip(timing.index, level, strict=True))
        raise InputError(f"{table.where(row)}: the model has no {stray!r} for {what}.{suggestion(stray, names.exact)}")
    for name in task.unknown:
        if np.isnan(table.numbers(name, allow_missing=True)[rows]).all():
            raise InputError(f"{table.path}: the column {name!r} is empty in all the training rows.")
    with naming(task.name):
        (known, known_places), (unknown, unknown_places) = (
            _parameters(columns, cells, names) for columns in (task.known, task.unknown)
        )
        state, carried, _ = _state(task, cells, names)
    if len({*known_places, *unknown_places}) < len(known) + len(unknown):
        raise InputError(f"{task.name}: two columns give parameters of one name, such as `load` and `load_1`.")
    if timing.period:
        names.warn_of_unfilled_step(cells[-1] | {"step": str(len(clock.offsets))}, clock)
    layout = Layout(
        timing=timing,
        clock=clock,
        day_first=table.day_first(timing.time),
        levels=levels,
        numeric=numeric,
        categorical=[Categorical.learn(table, name, rows) for name in task.features if name not in numeric],
        known_columns=list(task.known),
        unknown_columns=list(task.unknown),
        known=known,
        unknown=unknown,
        ranges={name: usual_range(table.numbers(name, allow_missing=True)[rows]) for name in [*numeric, *task.known]},
        state_columns=[column for name, each in task.state.items() for column in each.columns(name)],
        state=state,
        carried=carried,
        numbered=[name for name in [*timing.group, *timing.index, *task.categories] if _is_numbered(table, name)],
    )
    return layout, known_places, unknown_places


def _parameters(
    columns: dict[str, list[Place]], cells: Sequence[dict[str, str]], names: "_ModelNames"
) -> tuple[list[Parameter], dict[str, list[Place]]]:
    """A parameter for each set of places that a column's cells fill. Cells with the same places share one."""
    parameters, placements = [], {}
    for number, (column, places) in enumerate(columns.items()):
        fields = [fold(field) for place in places for name in place[:2] for field in _FIELD.findall(str(name))]
        if unnamed := [field for field in fields if field not in cells[0]]:
            hint = suggestion(unnamed[0], cells[0]) or " It needs `period` for {step}, or a column under `index`."
            raise InputError(f"{column!r}: nothing stands for {{{unnamed[0]}}} in its place.{hint}")
        sharing: dict[str, list[int]] = {}
        for place, cell in enumerate(cells):
            sharing.setdefault("_".join([column, *(cell[field] for field in cell if field in fields)]), []).append(
                place
            )
        for name, shared in sharing.items():
            parameters.append(Parameter(name, number, shared))
            placements[name] = [names.filled(place, cells[shared[0]]) for place in places]
    return parameters, placements


def _spelling(name: str) -> str:
    """Modelling tools write an underscore for each character that their files forbid, such as a hyphen."""
    return re.sub(r"[\W_]+", "_", fold(name)).strip("_")


class _ModelNames:
    """Fills in `{step}` and its like. A cell's letter case and punctuation need not be the model's."""

    def __init__(self, task: Task) -> None:
        self.task, linear = task, isinstance(task.model, LinearModel)
        names = [*task.model.variables, *(row.name for row in task.model.rows)] if linear else []  # type: ignore[union-attr]
        places = itertools.chain(*task.known.values(), *task.unknown.values())
        self.templates = [name for place in places for name in place[:2] if name and _FIELD.search(name)]
        counts = Counter(map(_spelling, names))
        self.exact, self.alike = set(names), {key: name for name in names if counts[key := _spelling(name)] == 1}

    def filled(self, place: Place, cell: dict[str, str]) -> Place:
        return Place(self._name(place.row, cell), self._name(place.variable, cell), place.factor)

    def _name(self, template: str | None, cell: dict[str, str]) -> str | None:
        name = template and _FIELD.sub(lambda field: cell[fold(field[1])], template)
        return name if name is None or name == template or name in self.exact else self.alike.get(_spelling(name), name)

    def lacking(self, cell: dict[str, str]) -> str | None:
        """A name that the task's places give for a cell, and that the model does not have."""
        usable = [name for name in self.templates if all(fold(field) in cell for field in _FIELD.findall(name))]
        return next((name for each in usable if (name := self._name(each, cell)) not in self.exact), None)

    def warn_of_unfilled_step(self, beyond: dict[str, str], clock: Clock) -> None:
        """Where the model has a place for the step after the table's last, its placeholder would be planned on."""
        for template in self.templates:
            if "{step}" in template.lower() and (name := self._name(template, beyond)) in self.exact:
                warnings.warn(
                    f"{self.task.name}: the table has {beyond['step']} steps in a period, numbered from 0, so "
                    f"nothing fills {name!r}, which keeps the model's own number. They are {clock.step_names()}. "
                    "If a step is always closed, give it rows too, with outcomes of 0.",
                    stacklevel=2,
                )
                return
