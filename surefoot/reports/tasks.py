"""Sorts runs by their problem and their method, and says which problems are the Odece paper's."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from surefoot.cli.run_files import spelt
from surefoot.reports import decisions_paper as paper
from surefoot.reports.records import Record, grouped, one_for_each_seed, variants, varying

FIGURES = ("infeasibility", "regret")
"""What the paper reports of each method."""

COST_TASKS = {
    "ShortestPath": "shortest path",
    "KnapsackValues": "knapsack values",
    "KnapsackValuesAndWeights": "knapsack values and weights",
}
"""The synthetic tasks with unknown costs, by DataModule. They have a section of their own."""

_NAMES = COST_TASKS | {
    "KnapsackWeights": "knapsack weights",
    "KnapsackCapacities": "knapsack capacities",
    "BrassAlloy": "brass alloy",
    "TSPDataModule": "tours",
}
_KNAPSACK = {"generator": "experiments", "items": 50, "rows": 3, "features": 10, "degree": 6, "noise": 0.25}
_USUAL: dict[str, dict[str, Any]] = {
    "KnapsackWeights": _KNAPSACK,
    "KnapsackCapacities": _KNAPSACK | {"break_link": False},
    "BrassAlloy": {"integer": True},
    "TSPDataModule": {"nodes": None, "layout": "uniform", "file": None, "test_file": None},
    **{kind: {"degree": None} for kind in COST_TASKS},
}
"""The settings that a problem's name gives whenever they have another value than this, which is the paper's."""
_IN_WORDS = {
    "break_link true": "link broken",
    "generator text": "the text's generator",
    "integer false": "continuous",
}
_OF_TRAINING = (
    *("train", "validation", "calibration", "test", "batch_size", "eval_batch_size", "drop_outliers", "held_out"),
    *("train_instances", "val_instances", "test_instances", "val_optima", "test_optima", "optimal_test_tours"),
    *("heuristic", "more_tours"),
)
"""The data's settings that say what a model learns from and how much is measured. All others make the problem."""
_ORDER = (
    *("MSE", "CombOptNet", "SFL", "TwoStageIntOpt", "Odece"),
    *("SPOPlus", "PerturbedFenchelYoung", "Regression", "Recipe"),
)


class Published(NamedTuple):
    table: int
    figures: Mapping[str, Sequence[tuple[float, float]]]
    p_values: Mapping[float, tuple[str, str]]


_PUBLISHED = {
    "knapsack weights": Published(1, paper.WEIGHTS, paper.WEIGHTS_P),
    "knapsack capacities": Published(2, paper.CAPACITY, paper.CAPACITY_P),
    "knapsack capacities, link broken": Published(2, paper.CAPACITY, paper.CAPACITY_P),
    "brass alloy": Published(3, paper.ALLOY, paper.ALLOY_P),
}
"""By the name of the problem. One that differs from the paper's has the difference in its name, and so is not here."""


class Task(NamedTuple):
    """One problem, with the runs of each method in the order of the tables."""

    title: str
    methods: dict[str, list[Record]]
    published: Published | None

    @property
    def runs(self) -> list[Record]:
        return [run for runs in self.methods.values() for run in runs]


def sort_into_tasks(records: Sequence[Record]) -> list[Task]:
    """The problems that were run, the paper's first."""
    tasks = []
    for name, similar in grouped(records, _problem_name).items():
        differing = list(varying(map(_problem, similar)))
        for title, runs in grouped(similar, partial(_with_settings, name, settings=differing)).items():
            tasks.append(Task(title, _methods(runs), _PUBLISHED.get(name)))
    return sorted(tasks, key=lambda task: (task.published is None, task.published and task.published.table, task.title))


def family(method: str) -> str:
    """`Odece` for `Odece(0.5), fair`."""
    return method.partition("(")[0].partition(",")[0].partition(" ")[0]


def _method_order(method: str) -> tuple[int, str]:
    """A key that sorts our methods as the paper does, and a user's after them."""
    return _ORDER.index(family(method)) if family(method) in _ORDER else len(_ORDER), method


def _problem(record: Record) -> dict[str, Any]:
    """The settings of the data that make the problem what it is."""
    data = {name.removeprefix("data."): value for name, value in record.settings.items() if name.startswith("data.")}
    return {name: value for name, value in data.items() if name not in _OF_TRAINING}


def _problem_name(record: Record) -> str:
    kind = record.kind("data")
    problem = _problem(record)
    unusual = [name for name, usual in _USUAL.get(kind, {}).items() if problem.get(name, usual) != usual]
    name = _with_settings(str(problem.get("task") or _NAMES.get(kind, kind)), record, unusual)
    return f"{name} (stand-in data)" if kind == "BrassAlloy" and "notice" in record.result else name


def _with_settings(name: str, record: Record, settings: Sequence[str]) -> str:
    remarks = (f"{setting} {spelt(record.settings.get(f'data.{setting}'))}" for setting in settings)
    return ", ".join([name, *(_IN_WORDS.get(remark, remark) for remark in remarks)])


def _methods(records: Sequence[Record]) -> dict[str, list[Record]]:
    methods = {}
    for name, group in grouped(records, _method_name).items():
        for difference, runs in variants(group).items():
            methods[f"{name} [{difference}]" if difference else name] = one_for_each_seed(runs)
    return {name: methods[name] for name in sorted(methods, key=_method_order)}


def _method_name(record: Record) -> str:
    name = record.kind("model")
    if name == "Odece":
        name += f"({record.settings['model.alpha']:g})"
    elif name == "TwoStageIntOpt":
        name += f"(p={record.settings['model.penalty']:g})"
    elif name == "Recipe" and record.result.get("steps") == 0 and "forecaster" not in record.result:
        name = "Regression"
    # With a margin, a method's figures are no longer those that the paper gives.
    margin = "with a margin" if "risk" in record.result and record.kind("model") != "Recipe" else ""
    return ", ".join(filter(None, [name, margin, record.label]))
