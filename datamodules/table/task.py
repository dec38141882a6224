"""The task, which ties a table's columns to a model. It is a YAML file, or a dict of the same keys."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from datamodules.instances import Measure, block_names
from datamodules.readers.mappings import check_keys, read_mapping
from datamodules.readers.table import Table, fold, read_table
from datamodules.series.holidays import require_region
from datamodules.series.layout import Timing
from datamodules.table import entries
from datamodules.table.carrying import State, among_unknowns, read_horizon, read_state
from solvers.problems import CustomProblem, Problem
from solvers.problems.base import Blocks
from solvers.problems.model_files import LinearModel, read_model
from solvers.problems.placement import Place, Placements, SecondStage, parametrise
from surefoot_base.classes import import_class
from surefoot_base.errors import InputError, suggestion

_TIME_KEYS = (
    *("period", "index", "group", "lead", "refit_every"),
    *("state", "horizon", "measured", "failure", "censored", "holidays"),
)
_LATE_KEYS = ("shortfall", "surplus", "recourse")
_KEYS = (
    *("model", "problem", "table", "features", "categories", "unknown", "known", "split", "measure", "time"),
    *_TIME_KEYS,
    *_LATE_KEYS,
)

TaskSource = str | Path | Mapping[str, Any]


@dataclass
class Task:
    """`known` and `unknown` give the places of each column. With a Python problem, its columns in order."""

    name: str
    """What messages call it."""
    given: dict[str, Any]
    """Its keys, with absolute paths, so that it can be read again from anywhere."""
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


def read_task(source: TaskSource) -> Task:
    """Paths start from the folder of a task file, and from the working folder in a dict."""
    if isinstance(source, Mapping):
        name, given, folder = "the task", source, Path()
    elif isinstance(source, str | Path):
        name, given, folder = str(source), read_mapping(source, as_text=True), Path(source).parent
    else:
        raise InputError(f"A task must be the path of a YAML file, or a dict, not {type(source).__name__}.")
    with naming(name):
        return _task(name, entries.folded("the task", given, _KEYS), folder)


def own_table(task: Task) -> Table:
    """The table that a task names."""
    if task.table is None:
        raise InputError(f"{task.name}: `table` is missing. It names the file of the history.")
    return read_table(task.table, task.columns)


def _task(name: str, given: dict[str, Any], folder: Path) -> Task:
    if ("model" in given) == ("problem" in given):
        raise InputError("give either `model`, an LP or MPS file, or `problem`, the import path of a class.")
    paths = {key: folder / entries.text(key, given[key]) for key in ("model", "table") if key in given}
    known, unknown = (entries.mapping(key, given.get(key)) for key in ("known", "unknown"))
    model: LinearModel | CustomProblem
    if "model" in given:
        if not unknown:
            raise InputError("`unknown` must name at least one column to predict, such as `demand: {row: order}`.")
        known, unknown = ({key: _places(key, value) for key, value in part.items()} for part in (known, unknown))
        columns, model = (list(known), list(unknown)), read_model(paths["model"])
        later = _second_stage(given, model)
    else:
        if linear_only := [key for key in (*_LATE_KEYS, "period", "index", "state", "failure") if given.get(key)]:
            raise InputError(f"`{linear_only[0]}` needs a `model` file, and does not work with a `problem` class.")
        model, later = import_class(entries.text("problem", given["problem"]), CustomProblem)(), SecondStage()
        columns = _block_columns("known", known, model.known), _block_columns("unknown", unknown, model.unknown)
        known, unknown = ({column: list[Place]() for column in part} for part in columns)
    state = read_state(given.get("state"), _places)
    timing = _timing(given, state, columns[1], later)
    categories, features = (entries.names(key, given.get(key)) for key in ("categories", "features"))
    features += [column for column in categories if fold(column) not in map(fold, features)]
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
        given=given | {key: str(path.absolute()) for key, path in paths.items()},
        model=model,
        table=paths.get("table"),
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
    timing = Timing(
        time=entries.text("time", given["time"]),
        period=entries.choice("period", given["period"], ("day", "week")) if given.get("period") else None,
        index=entries.names("index", given.get("index")),
        group=entries.names("group", given.get("group")),
        lead=entries.count("lead", given.get("lead", 1)),
        refit_every=entries.count("refit_every", given.get("refit_every", 28)),
        horizon=read_horizon(given.get("horizon"), state),
        measured=[
            among_unknowns("measured", name, unknown) for name in entries.names("measured", given.get("measured"))
        ],
        failure=[name for each in patterns for name in _matching("failure", each, "recourse variable", later.recourse)],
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
    for entry in given if isinstance(given, list | tuple) and given else [given]:
        fields = entries.folded(f"the place of {name!r}", entry, Place._fields) if isinstance(entry, Mapping) else {}
        factor = entries.number("factor", fields.pop("factor", 1))
        if not fields:
            raise InputError(f"{name!r} needs a place such as {{row: R}} or {{row: R, variable: V}}, not {entry!r}.")
        places.append(Place(**{key: entries.text(key, value) for key, value in fields.items()}, factor=factor))
    return places


def _second_stage(given: dict[str, Any], model: LinearModel) -> SecondStage:
    prices: list[dict[str, float]] = []
    for key in ("shortfall", "surplus"):
        prices.append({})
        # Where several patterns match a row, the one with the most fixed letters comes last and wins.
        for pattern, value in sorted(entries.mapping(key, given.get(key)).items(), key=lambda item: _fixed(item[0])):
            if (price := entries.number(f"{key}: {pattern}", value)) < 0:
                raise InputError(f"`{key}: {pattern}` is a cost, so it must be at least 0, not {value!r}.")
            prices[-1] |= dict.fromkeys(_matching(key, pattern, "row", [row.name for row in model.rows]), price)
    patterns = entries.names("recourse", given.get("recourse"))
    recourse = [name for pattern in patterns for name in _matching("recourse", pattern, "variable", model.variables)]
    return SecondStage(prices[0], prices[1], recourse)


_WILDCARD = re.compile(r"\*|\{\w+\}")


def _fixed(pattern: str) -> tuple[int, bool]:
    return len(_WILDCARD.sub("", pattern)), not _WILDCARD.search(pattern)


def _matching(key: str, pattern: str, noun: str, names: Sequence[str]) -> list[str]:
    """The names that a pattern stands for. Only `*` and `{step}` or its like are special, since names hold brackets."""
    expression = re.compile(".*".join(map(re.escape, _WILDCARD.split(pattern))))
    if not (found := [name for name in names if expression.fullmatch(name)]):
        raise InputError(f"`{key}`: the model has no {noun} {pattern!r}.{suggestion(pattern, names)}")
    return found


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
