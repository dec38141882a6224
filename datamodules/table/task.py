"""The task, which ties a table's columns to a model. It is a YAML file, or a dict of the same keys."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from datamodules.instances import Measure, block_names
from datamodules.readers.mappings import check_keys, folded, read_mapping
from datamodules.readers.names import fold
from datamodules.readers.table import Dialect, Table, read_table
from datamodules.series.clock import WEEKDAYS
from datamodules.series.holidays import require_region
from datamodules.series.layout import Timing
from datamodules.series.stamps import zone_name
from datamodules.table import entries
from datamodules.table.carrying import State, among_unknowns, read_horizon, read_state
from datamodules.table.model_names import ModelNames, exactness, fields_of, matching
from solvers.problems import CustomProblem, Problem
from solvers.problems.base import Blocks
from solvers.problems.linear_model import LinearModel
from solvers.problems.model_files import read_model
from solvers.problems.model_objects import read_object
from solvers.problems.placement import Place, Placements, SecondStage, parametrise
from surefoot_base.classes import import_class
from surefoot_base.errors import InputError
from surefoot_base.garbage import uncollected

_TIME_KEYS = (
    *("period", "index", "group", "lead", "refit_every"),
    *("stamps", "timezone", "week_starts", "absent"),
    *("state", "horizon", "measured", "failure", "censored", "holidays"),
)
_LATE_KEYS = ("shortfall", "surplus", "recourse")
_KEYS = (
    *("model", "problem", "table", "features", "categories", "unknown", "known", "split", "measure", "time"),
    *("missing", "sheet"),
    *_TIME_KEYS,
    *_LATE_KEYS,
)
_PLACE_KEYS = ("row", "variable", "factor", "add", "bound")

MAX_FEATURES = 5_000
MAX_FEATURES_WITH_TIME = 200
"""With `time`, several forecasters are fitted, and fitted again as the history grows."""

TaskSource = str | Path | Mapping[str, Any]


@dataclass
class Task:
    """`known` and `unknown` give the places of each column. With a Python problem, its columns in order."""

    name: str
    """What messages call it."""
    given: dict[str, Any]
    """Its keys, with absolute paths and a model object as plain data, so that it can be read again from anywhere."""
    model: LinearModel | CustomProblem
    table: Path | None
    features: list[str]
    categories: list[str]
    known: dict[str, list[Place]]
    unknown: dict[str, list[Place]]
    later: SecondStage
    chronological: bool
    measure: Measure
    timing: Timing | None
    state: dict[str, State]

    @property
    def columns(self) -> list[str]:
        """All that a history must have."""
        timed = [*self.timing.keys, *self.timing.censored.values()] if self.timing else []
        return [*timed, *self.features, *self.known, *self.unknown]

    @cached_property
    def names(self) -> ModelNames:
        assert isinstance(self.model, LinearModel)
        return ModelNames(self.model)

    @property
    def dialect(self) -> Dialect:
        return dialect_of(self.given)._replace(wide=self.timing.wide(list(self.unknown)) if self.timing else None)

    def read(self, source: Any) -> Table:
        """A history, from a path or a DataFrame."""
        return read_table(source, self.columns, self.dialect)

    def problem_with(self, known: Placements, unknown: Placements) -> Problem:
        """The problem with these parameters: the task's own columns or, with time, one for each step and index."""
        if isinstance(self.model, CustomProblem):
            return self.model
        with naming(self.name):
            return parametrise(self.model, known, unknown, self.later)


@contextmanager
def naming(task: str) -> Iterator[None]:
    """Start each complaint with the task's name."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{task}: {error}") from error


@uncollected()
def read_task(source: TaskSource) -> Task:
    """Paths start from the folder of a task file, and from the working folder in a dict."""
    if isinstance(source, Mapping):
        name, given, folder = "the task", source, Path()
    elif isinstance(source, str | Path):
        name, given, folder = str(source), read_mapping(source, as_text=True), Path(source).parent
    else:
        raise InputError(f"A task must be the path of a YAML file, or a dict, not {type(source).__name__}.")
    with naming(name):
        return _task(name, folded("the task", given, _KEYS), folder)


def own_table(task: Task) -> Table:
    """The table that a task names."""
    if task.table is None:
        raise InputError(f"{task.name}: `table` is missing. It names the file of the history.")
    return task.read(task.table)


def dialect_of(given: Mapping[str, Any]) -> Dialect:
    """What a task's keys say about how its tables are written."""
    return Dialect(entries.cells("missing", given.get("missing")), entries.names("sheet", given.get("sheet")))


def _model(source: Any, folder: Path) -> tuple[LinearModel, str | dict[str, Any]]:
    """The model, and what stands for it among the task's plain keys."""
    if source is None or isinstance(source, str | PathLike):
        path = folder / entries.text("model", source)
        return read_model(path), str(path.absolute())
    if isinstance(source, dict) and source.keys() == set(LinearModel._fields):
        try:
            return LinearModel.from_data(source), source
        except (TypeError, ValueError) as error:
            raise InputError("`model` is damaged. Give an LP or MPS file, a Pyomo model or a PuLP problem.") from error
    model = read_object(source)
    return model, model.to_data()


def _task(name: str, given: dict[str, Any], folder: Path) -> Task:
    if ("model" in given) == ("problem" in given):
        raise InputError("give either `model`, an LP or MPS file, or `problem`, the import path of a class.")
    table = folder / entries.text("table", given["table"]) if "table" in given else None
    given = given | {key: entries.plain(value) for key, value in given.items() if key != "model"}
    if table:
        given["table"] = str(table.absolute())
    dialect_of(given)
    known, unknown = (entries.mapping(key, given.get(key)) for key in ("known", "unknown"))
    model: LinearModel | CustomProblem
    if "model" in given:
        if not unknown:
            raise InputError("`unknown` must name at least one column to predict, such as `demand: {row: order}`.")
        known, unknown = ({key: _places(key, value) for key, value in part.items()} for part in (known, unknown))
        columns = list(known), list(unknown)
        model, given["model"] = _model(given["model"], folder)
        later = _second_stage(given, model)
        # A place with `{step}` or its like waits for the table.
        in_model = ModelNames(model)
        for places in (*known.values(), *unknown.values()):
            places[:] = [place if fields_of(place) else in_model.filled(place, {}) for place in places]
    else:
        if linear_only := [key for key in (*_LATE_KEYS, "period", "index", "state", "failure") if given.get(key)]:
            raise InputError(f"`{linear_only[0]}` needs a `model` file, and does not work with a `problem` class.")
        model, later = import_class(entries.text("problem", given["problem"]), CustomProblem)(), SecondStage()
        columns = _block_columns("known", known, model.known), _block_columns("unknown", unknown, model.unknown)
        known, unknown = ({column: list[Place]() for column in part} for part in columns)
    state = read_state(given.get("state"), _places)
    timing = _timing(given, state, columns[1], later)
    categories, features = (entries.names(key, given.get(key)) for key in ("categories", "features"))
    listed = set(map(fold, features))
    features += [column for column in categories if fold(column) not in listed]
    if len(features) > (limit := MAX_FEATURES_WITH_TIME if timing else MAX_FEATURES):
        raise InputError(
            f"`features` names {len(features):,} columns, and the limit for a task {'with' if timing else 'without'} "
            f"`time` is {limit:,}. Keep those that matter most."
        )
    if not features and not timing:
        raise InputError("`features` must name at least one column to predict from, unless there is a `time`.")
    _check_roles(features, *columns, timing)
    taken = set(map(fold, [*features, *columns[0], *columns[1], *(timing.keys if timing else [])]))
    if both := [column for name, each in state.items() for column in each.columns(name) if fold(column) in taken]:
        raise InputError(f"{both[0]!r} is a state, so it cannot be a column of the history too.")
    split = entries.choice("split", given.get("split", "random"), ("random", "chronological"))
    by_rows = entries.choice("measure", given.get("measure", "instances"), ("instances", "rows")) == "rows"
    return Task(
        name=name,
        given=given,
        model=model,
        table=table,
        features=features,
        categories=categories,
        known=known,
        unknown=unknown,
        later=later,
        chronological=split == "chronological",
        measure="rows" if by_rows else "instances",
        timing=timing,
        state=state,
    )


def _timing(given: dict[str, Any], state: dict[str, State], unknown: list[str], later: SecondStage) -> Timing | None:
    if "time" not in given:
        if stray := [key for key in _TIME_KEYS if key in given]:
            raise InputError(f"`{stray[0]}` needs `time`, the name of a column of dates or time stamps.")
        return None
    censored = entries.mapping("censored", given.get("censored"))
    patterns = entries.names("failure", given.get("failure"))
    time = entries.names("time", given["time"])
    if len(time) not in (1, 2):
        raise InputError(f"`time` must name one column, or two as in `time: [date, hour]`, not {given['time']!r}.")
    recourse = dict.fromkeys(later.recourse)
    timing = Timing(
        time=time[0],
        hour=time[1] if len(time) == 2 else None,
        stamps=entries.choice("stamps", given["stamps"], ("start", "end")) if "stamps" in given else None,
        timezone=zone_name(entries.text("timezone", given["timezone"])) if "timezone" in given else None,
        week_starts=entries.choice("week_starts", given.get("week_starts", "monday"), WEEKDAYS),
        absent=entries.choice("absent", given["absent"], ("zero", "missing")) if "absent" in given else None,
        period=entries.choice("period", given["period"], ("day", "week")) if given.get("period") else None,
        index=entries.names("index", given.get("index")),
        group=entries.names("group", given.get("group")),
        lead=entries.count("lead", given.get("lead", 1)),
        refit_every=entries.count("refit_every", given.get("refit_every", 28)),
        horizon=read_horizon(given.get("horizon"), state),
        measured=[
            among_unknowns("measured", name, unknown) for name in entries.names("measured", given.get("measured"))
        ],
        failure=[name for each in patterns for name in matching("failure", each, "recourse variable", recourse)],
        censored={
            among_unknowns("censored", name, unknown): entries.text(name, flag) for name, flag in censored.items()
        },
        holidays=require_region(given["holidays"]) if "holidays" in given else None,
    )
    if timing.lead > 1 and (state or timing.measured):
        raise InputError(
            f"`lead` cannot be above 1 with `{'state' if state else 'measured'}`, which reveals the latest outcome. "
            "If a decision takes effect only later, make it a state with a `delay`."
        )
    return timing


def _check_roles(features: list[str], known: list[str], unknown: list[str], timing: Timing | None) -> None:
    roles = {"a feature": features, "known": known, "a time, group or index": timing.keys if timing else []}
    for role, names in (roles | {"unknown": unknown}).items():
        counts = Counter(map(fold, names))
        if repeated := [name for name in names if counts[fold(name)] > 1]:
            raise InputError(f"the column {repeated[0]!r} is listed twice as {role}.")
        if role != "unknown" and (leaked := [name for name in unknown if fold(name) in counts]):
            raise InputError(f"{leaked[0]!r} is unknown at decision time, so it cannot also be {role}.")
    if timing and fold(timing.time) in map(fold, features):
        raise InputError(
            f"{timing.time!r} is the `time`, whose calendar features are made for you. List it only there."
        )


def _places(name: str, given: Any) -> list[Place]:
    """One column may fill several places."""
    places = []
    for number, entry in enumerate(given if isinstance(given, list | tuple) and given else [given]):
        fields = folded(f"the place of {name!r}", entry, _PLACE_KEYS) if isinstance(entry, Mapping) else {}
        row, variable = (entries.text(key, fields[key]) if key in fields else None for key in ("row", "variable"))
        if not row and not variable:
            raise InputError(f"{name!r} needs a place such as {{row: R}} or {{row: R, variable: V}}, not {entry!r}.")
        if "bound" in fields and (row or not variable):
            raise InputError(
                f"{name!r}: a `bound` needs a `variable` and no `row`, as in {{variable: V, bound: upper}}."
            )
        place = Place(
            row,
            variable,
            factor=entries.number("factor", fields.get("factor", 1)),
            add=entries.truth("add", fields["add"]) if "add" in fields else None,
            bound=entries.choice("bound", fields["bound"], ("upper", "lower")) if "bound" in fields else None,
            factor_stated="factor" in fields,
            source=(name, number),
        )
        places.append(place)
    return places


def _second_stage(given: dict[str, Any], model: LinearModel) -> SecondStage:
    rows = dict.fromkeys(row.name for row in model.rows)
    variables = dict.fromkeys(model.variables)
    prices: list[dict[str, float]] = []
    for key in ("shortfall", "surplus"):
        prices.append({})
        stated = entries.mapping(key, given.get(key))
        # Where several patterns match a row, the most exact one comes last and wins.
        for pattern in sorted(stated, key=exactness):
            if (price := entries.number(f"{key}: {pattern}", stated[pattern])) < 0:
                raise InputError(f"`{key}: {pattern}` is a cost, so it must be at least 0, not {stated[pattern]!r}.")
            prices[-1] |= dict.fromkeys(matching(key, pattern, "row", rows), price)
    patterns = entries.names("recourse", given.get("recourse"))
    recourse = [name for pattern in patterns for name in matching("recourse", pattern, "variable", variables)]
    return SecondStage(prices[0], prices[1], recourse)


def _block_columns(role: str, given: dict[str, Any], blocks: Blocks) -> list[str]:
    """A block's columns are those listed for it, or else numbered after it, as in `variance_1`."""
    check_keys(f"`{role}` lists the class's blocks", given, blocks)
    columns = []
    for name, shape in blocks.items():
        listed = entries.names(name, given[name]) if name in given else block_names({name: shape})
        if len(listed) != math.prod(shape):
            raise InputError(f"the block {name!r} needs {math.prod(shape)} columns, not {len(listed)}.")
        columns += listed
    return columns
