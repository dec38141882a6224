"""The task file, which ties a table's columns to a model."""

import math
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from datamodules.decisions import block_names
from datamodules.readers.mappings import check_keys, read_mapping
from datamodules.readers.table import fold
from solvers.problems import CustomProblem, Problem
from solvers.problems.base import Blocks
from solvers.problems.model_files import parse_model
from solvers.problems.placement import Place, parametrise
from surefoot_base.classes import import_class
from surefoot_base.errors import InputError
from surefoot_base.files import read_text

_KEYS = ("model", "problem", "table", "features", "categories", "unknown", "known", "split")


class Task(NamedTuple):
    """`known` and `unknown` are the columns of the problem's parameters, in its order."""

    problem: Problem
    table: Path
    features: list[str]
    categories: list[str]
    known: list[str]
    unknown: list[str]
    chronological: bool


def read_task(path: Path) -> Task:
    given = read_mapping(path, as_text=True)
    try:
        return _task(_folded("the task", given, _KEYS), path.parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _task(given: dict[str, Any], folder: Path) -> Task:
    if ("model" in given) == ("problem" in given):
        raise InputError("give either `model`, an LP or MPS file, or `problem`, the import path of a class.")
    known, unknown = (_mapping(key, given.get(key) or {}) for key in ("known", "unknown"))
    problem: Problem
    if "model" in given:
        if not unknown:
            raise InputError("`unknown` must name at least one column to predict, such as `demand: {row: order}`.")
        file = folder / _text("model", given["model"])
        places = ({name: _places(name, value) for name, value in part.items()} for part in (known, unknown))
        _check_roles([], list(known), list(unknown))
        problem = parametrise(parse_model(read_text(file), file), *places)
        columns = list(known), list(unknown)
    else:
        problem = import_class(_text("problem", given["problem"]), CustomProblem)()
        columns = _block_columns("known", known, problem.known), _block_columns("unknown", unknown, problem.unknown)
    categories = _names("categories", given.get("categories") or [])
    features = _names("features", given.get("features") or [])
    features += [name for name in categories if fold(name) not in map(fold, features)]
    if not features:
        raise InputError("`features` must name at least one column to predict from.")
    _check_roles(features, *columns)
    split = fold(_text("split", given.get("split", "random")))
    if split not in ("random", "chronological"):
        raise InputError(f"`split` must be random or chronological, not {given['split']!r}.")
    table = folder / _text("table", given.get("table"))
    return Task(problem, table, features, categories, *columns, split == "chronological")


def _check_roles(features: list[str], known: list[str], unknown: list[str]) -> None:
    for role, names in {"a feature": features, "known": known, "unknown": unknown}.items():
        counts = Counter(map(fold, names))
        if repeated := [name for name in names if counts[fold(name)] > 1]:
            raise InputError(f"the column {repeated[0]!r} is listed twice as {role}.")
        if role != "unknown" and (leaked := [name for name in unknown if fold(name) in counts]):
            raise InputError(f"{leaked[0]!r} is unknown at decision time, so it cannot also be {role}.")


def _places(name: str, given: Any) -> list[Place]:
    """One column may fill several places."""
    places = []
    for entry in given if isinstance(given, list) and given else [given]:
        if not isinstance(entry, dict) or not entry:
            raise InputError(f"{name!r} needs a place such as {{row: R}} or {{row: R, variable: V}}, not {entry!r}.")
        fields = _folded(f"the place of {name!r}", entry, Place._fields)
        places.append(Place(**{key: _text(key, value) for key, value in fields.items()}))
    return places


def _block_columns(role: str, given: dict[str, Any], blocks: Blocks) -> list[str]:
    """A block's columns are those listed for it, or else numbered after it, as in `variance_1`."""
    check_keys(f"`{role}` lists the class's blocks", given, blocks)
    columns = []
    for name, shape in blocks.items():
        listed = _names(name, given[name]) if name in given else block_names({name: shape})
        if len(listed) != math.prod(shape):
            raise InputError(f"the block {name!r} needs {math.prod(shape)} columns, not {len(listed)}.")
        columns += listed
    return columns


def _folded(where: str, given: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    folded = {fold(key): value for key, value in given.items()}
    if len(folded) < len(given):
        raise InputError(f"{where} gives a key twice, in different letter case.")
    check_keys(where, folded, keys)
    return folded


def _mapping(key: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"`{key}` must have a line `name: ...` for each entry, not {value!r}.")
    return value


def _names(key: str, value: Any) -> list[str]:
    return [_text(key, name) for name in (value if isinstance(value, list) else [value])]


def _text(key: str, value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise InputError(f"`{key}` is missing." if not value else f"`{key}` must be a name, not {value!r}.")
    return value
