"""Sorts the runs of decision problems by task and method."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from surefoot.reports import decisions_paper as paper
from surefoot.reports.records import Record, grouped, one_for_each_seed, variants

FIGURES = ("infeasibility", "regret")
"""What the paper reports of each method."""

COST_TASKS = {
    "ShortestPath": "shortest path",
    "KnapsackValues": "knapsack values",
    "KnapsackValuesAndWeights": "knapsack values and weights",
}
"""The synthetic tasks with unknown costs, by DataModule. They have a section of their own."""

_ORDER = (
    *("MSE", "CombOptNet", "SFL", "TwoStageIntOpt", "Odece"),
    *("SPOPlus", "PerturbedFenchelYoung", "Regression", "Recipe"),
)


class Published(NamedTuple):
    table: int
    figures: Mapping[str, Sequence[tuple[float, float]]]
    p_values: Mapping[float, tuple[str, str]]


PUBLISHED = {
    "knapsack weights": Published(1, paper.WEIGHTS, paper.WEIGHTS_P),
    "knapsack capacities": Published(2, paper.CAPACITY, paper.CAPACITY_P),
    "knapsack capacities, link broken": Published(2, paper.CAPACITY, paper.CAPACITY_P),
    "brass alloy": Published(3, paper.ALLOY, paper.ALLOY_P),
}


class Task(NamedTuple):
    name: str
    methods: dict[str, list[Record]]
    """In the order of the tables. A method of the paper that was not run has no records."""
    published: Published | None
    stand_in: bool

    @property
    def title(self) -> str:
        return self.name + (" (stand-in data)" if self.stand_in else "")


def sort_into_tasks(records: Sequence[Record]) -> list[Task]:
    """If any of the paper's tasks was run, all of them are listed."""
    found = grouped(records, lambda record: (_task_name(record), "notice" in record.result))
    if (names := {name for name, _ in found}) & set(PUBLISHED):
        found |= {(name, False): [] for name in PUBLISHED if name not in names}
    places = {name: place for place, name in enumerate(PUBLISHED)}
    keys = sorted(found, key=lambda key: (places.get(key[0], len(places)), key))
    return [
        Task(name, _methods(found[name, flag], PUBLISHED.get(name)), PUBLISHED.get(name), flag) for name, flag in keys
    ]


def family(method: str) -> str:
    """`Odece` for `Odece(0.5), fair`."""
    return method.partition("(")[0].partition(",")[0].partition(" ")[0]


def _task_name(record: Record) -> str:
    settings = record.settings
    if record.kind("data") in COST_TASKS:
        return f"{COST_TASKS[record.kind('data')]}, degree {settings['data.degree']}"
    names = {
        "KnapsackWeights": "knapsack weights",
        "KnapsackCapacities": "knapsack capacities",
        "BrassAlloy": "brass alloy",
    }
    remarks = {
        "link broken": settings.get("data.break_link"),
        "the text's generator": settings.get("data.generator") == "text",
        "continuous": settings.get("data.integer") is False,
    }
    name = settings.get("data.task") or names.get(record.kind("data"), record.kind("data"))
    return ", ".join([str(name), *(remark for remark, holds in remarks.items() if holds)])


def _methods(records: Sequence[Record], published: Published | None) -> dict[str, list[Record]]:
    methods: dict[str, list[Record]] = {name: [] for name in (published.figures if published else ())}
    for name, group in grouped(records, _method_name).items():
        methods.pop(name, None)
        for difference, runs in variants(group).items():
            methods[f"{name} [{difference}]" if difference else name] = one_for_each_seed(runs)
    places = {name: place for place, name in enumerate(_ORDER)}
    return dict(sorted(methods.items(), key=lambda item: (places.get(family(item[0]), len(places)), item[0])))


def _method_name(record: Record) -> str:
    name, settings = record.kind("model"), record.settings
    if name == "Odece":
        name += f"({settings['model.alpha']:g})"
    elif name == "TwoStageIntOpt":
        name += f"(p={settings['model.penalty']:g})"
    elif name == "Recipe" and record.result["steps"] == 0:
        name = "Regression"
    # With a margin, a method's figures are no longer those that the paper gives.
    margin = "with a margin" if "risk" in record.result and record.kind("model") != "Recipe" else ""
    return ", ".join(filter(None, [name, margin, record.label]))
