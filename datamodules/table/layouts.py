"""How the history of a task with time becomes a problem, a layout and a panel."""

import itertools
import re
from collections.abc import Sequence

import numpy as np

from datamodules.columns import Categorical, is_numeric
from datamodules.instances import Schema
from datamodules.outliers import usual_range
from datamodules.readers.names import fold
from datamodules.readers.table import FRAME, Table
from datamodules.series.clock import Clock
from datamodules.series.layout import Carried, Layout, Parameter, Timing
from datamodules.series.panel import Panel
from datamodules.series.reading import coded, read_panel
from datamodules.series.stamps import Stamping, read_times
from datamodules.table.doubts import refuse_doubts
from datamodules.table.model_names import Fields, fields_of
from datamodules.table.table_doubts import absent_rows, refuse_doubtful_times
from datamodules.table.task import Task, naming
from solvers.problems import Problem
from solvers.problems.placement import Place
from surefoot_base.errors import InputError, counted, suggestion
from surefoot_base.garbage import uncollected

FEWEST_PERIODS = 20


@uncollected()
def read_history(task: Task, table: Table, start: np.datetime64 | None = None) -> tuple[Schema, Panel]:
    """With a `start`, only what was known when the first period from that time on was decided."""
    assert task.timing is not None
    table.require(task.columns)
    timing = task.timing
    times, stamping = read_times(timing, table)
    rows = np.arange(len(table)) if start is None else np.flatnonzero(times < start)
    require_enough(table, len(np.unique(times[rows])), start)
    refuse_doubtful_times(timing, table, times, stamping)
    clock = Clock.learn(table, times, rows, timing.period, timing.week_starts)
    if start is not None:
        rows = rows[clock.periods(times[rows]) <= clock.first_period_from(start) - timing.lead]
        require_enough(table, len(np.unique(times[rows])), start)
    layout, known, unknown = _layout(task, timing, table, rows, clock, stamping)
    schema = Schema(_problem(task, layout, known, unknown), (2,), None, measure=task.measure, layout=layout)
    panel = read_panel(layout, table, rows)
    outcomes = layout.unknown_of(panel)
    require_enough(table, periods := int((~np.isnan(outcomes)).any((0, 2)).sum()), start)
    if periods < (needed := timing.lead + FEWEST_PERIODS // 2):
        raise InputError(f"{table.path}: has {periods} periods, and a `lead` of {timing.lead} needs {needed}.")
    known_values = layout.pick(panel.values[..., layout.feature_count :], layout.known)
    values = np.concatenate([known_values, outcomes], 2)[panel.present].T
    if doubt := absent_rows(layout, table, panel):
        raise InputError(doubt)
    refuse_doubts(task, table, known, unknown, dict(zip([*known, *unknown], values, strict=True)))
    return schema, panel


@uncollected()
def problem_of(task: Task, layout: Layout) -> Problem:
    """The problem of one period. Its known parameters are the layout's, and then what is carried into the period."""
    cells = _cells(layout.timing, layout.clock, layout.levels)
    with naming(task.name):
        known, unknown = (_parameters(task, columns, cells)[1] for columns in (task.known, task.unknown))
    return _problem(task, layout, known, unknown)


def _problem(task: Task, layout: Layout, known: dict[str, list[Place]], unknown: dict[str, list[Place]]) -> Problem:
    cells = _cells(layout.timing, layout.clock, layout.levels)
    with naming(task.name):
        carried = _state(task, cells)[2]
        if layout.timing.period:
            _require_rows_for_steps(task, cells[-1], layout.clock)
    return task.problem_with(known | carried, unknown)


def _cells(timing: Timing, clock: Clock, levels: list[list[str]]) -> list[dict[str, str]]:
    """What `{step}` and its like stand for in each cell of an instance."""
    return [
        dict(zip(map(fold, timing.index), level, strict=True)) | ({"step": str(step)} if timing.period else {})
        for step, level in itertools.product(range(len(clock.offsets)), levels)
    ]


def _state(task: Task, cells: Sequence[Fields]) -> tuple[list[Parameter], list[Carried], dict[str, list[Place]]]:
    """The slots of the state, what is carried in them, and the places of what is carried."""
    slots: list[Parameter] = []
    carried, placements, first_column = [], {}, 0
    variables = set(task.model.variables)
    for name, state in task.state.items():
        # `next` is filled in as the variable of one more place, so that it may hold `{step}` and its like too.
        parameters, filled = _parameters(task, {name: [*state.places, Place(variable=state.next)]}, cells)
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
        return table.holds_numbers(name)
    return all(re.fullmatch(r"-?(0|[1-9]\d*)", cell) for cell in set(table.text(name)))


def require_enough(table: Table, periods: int, start: np.datetime64 | None) -> None:
    if periods < FEWEST_PERIODS:
        before = "" if start is None else f" before {np.datetime_as_string(start, 'auto')}"
        raise InputError(
            f"{table.path}: has {periods} periods with outcomes{before}, and training needs at least {FEWEST_PERIODS}."
        )


def _layout(
    task: Task, timing: Timing, table: Table, rows: np.ndarray, clock: Clock, stamping: Stamping
) -> tuple[Layout, dict[str, list[Place]], dict[str, list[Place]]]:
    """The layout, and the places of its known and its unknown parameters."""
    numeric = [name for name in task.features if is_numeric(table, name, task.categories)]
    first_rows = rows[np.unique(coded(table, timing.index, rows)[1], return_index=True)[1]]
    texts = [table.text(name) for name in timing.index]
    levels = [[column[row] for column in texts] for row in first_rows]
    cells = _cells(timing, clock, levels)
    if timing.index:
        _require_places_for_levels(task, table, first_rows, levels, cells)
    for name in task.unknown:
        if np.isnan(table.numbers(name, allow_missing=True)[rows]).all():
            raise InputError(f"{table.path}: the column {name!r} is empty in all the training rows.")
    with naming(task.name):
        (known, known_places), (unknown, unknown_places) = (
            _parameters(task, columns, cells) for columns in (task.known, task.unknown)
        )
        state, carried, _ = _state(task, cells)
    if len({*known_places, *unknown_places}) < len(known) + len(unknown):
        raise InputError(f"{task.name}: two columns give parameters of one name, such as `load` and `load_1`.")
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
        stamping=stamping,
        missing=list(task.dialect.missing),
        sheets=list(task.dialect.sheets),
    )
    return layout, known_places, unknown_places


def _parameters(
    task: Task, columns: dict[str, list[Place]], cells: Sequence[Fields]
) -> tuple[list[Parameter], dict[str, list[Place]]]:
    """A parameter for each set of places that a column's cells fill. Cells with the same places share one."""
    parameters, placements = [], {}
    for number, (column, places) in enumerate(columns.items()):
        fields = [field for place in places for field in fields_of(place, cells[0])]
        if unnamed := [field for field in fields if field not in cells[0]]:
            hint = suggestion(unnamed[0], cells[0]) or " It needs `period` for {step}, or a column under `index`."
            raise InputError(f"{column!r}: nothing stands for {{{unnamed[0]}}} in its place.{hint}")
        sharing: dict[str, list[int]] = {}
        for position, cell in enumerate(cells):
            name = "_".join([column, *(cell[field] for field in cell if field in fields)])
            sharing.setdefault(name, []).append(position)
        for name, shared in sharing.items():
            parameters.append(Parameter(name, number, shared))
            placements[name] = [task.names.filled(place, cells[shared[0]]) for place in places]
    return parameters, placements


def _require_places_for_levels(
    task: Task, table: Table, first_rows: np.ndarray, levels: list[list[str]], cells: Sequence[Fields]
) -> None:
    """Name the row of an index value that the model has no place for, where it has one for others."""
    assert task.timing is not None
    places = [place for place in _all_places(task) if set(fields_of(place, cells[0])) <= set(cells[0])]
    with naming(task.name):
        lacking = [
            next(filter(None, (task.names.lacking(task.names.filled(place, cell)) for place in places)), None)
            for cell in cells[: len(levels)]
        ]
    if None in lacking and (stray := next(filter(None, lacking), None)):
        level = lacking.index(stray)
        what = ", ".join(f"{name} {value!r}" for name, value in zip(task.timing.index, levels[level], strict=True))
        hint = suggestion(stray, [*task.names.rows.exact, *task.names.variables.exact])
        raise InputError(f"{table.where(first_rows[level])}: the model has no {stray!r} for {what}.{hint}")


def _require_rows_for_steps(task: Task, cell: Fields, clock: Clock) -> None:
    """The model must have the table's steps and no more, or each would get another's numbers, or a placeholder."""
    count, names = len(clock.offsets), task.names
    for place in _all_places(task):
        if "step" not in fields_of(place, cell):
            continue
        first, second, beyond = (names.filled(place, {**cell, "step": str(step)}) for step in (0, 1, count))
        if names.lacking(first) and not names.lacking(second):
            raise InputError(
                f"the model has no {names.lacking(first)!r}, and steps count from 0. If the model's count from 1, "
                "write {step+1}."
            )
        if not names.lacking(beyond):
            name = beyond.row if beyond.row != first.row else beyond.variable
            skipped = f" It has no rows at {time}." if (time := clock.skipped_step()) else ""
            raise InputError(
                f"the table has {counted(count, 'step')} in a period, so nothing fills {name!r}.{skipped} If a step "
                "is always closed, give it rows with outcomes of 0, or take it out of the model."
            )


def _all_places(task: Task) -> list[Place]:
    return list(itertools.chain(*task.known.values(), *task.unknown.values()))
