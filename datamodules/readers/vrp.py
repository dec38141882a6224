"""VRPLIB's instances with capacities and windows. `vrplib` parses them, and this checks what it does not."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from vrplib.parse import parse_vrplib

from datamodules.readers.numbers import quoted
from datamodules.readers.tsplib import refuse_flattening
from solvers.fleet.vehicles import Fleet
from solvers.tsp.distances import MAX_MAGNITUDE, MAX_NODES
from solvers.tsp.instance import Instance, Times
from surefoot_base.errors import InputError
from surefoot_base.files import read_text

TYPES = ("CVRP", "ACVRP", "DCVRP", "VRP", "VRPTW", "CVRPTW")
RULES = {"EUC_2D": "EUC_2D", "CEIL_2D": "CEIL_2D", "FLOOR_2D": "FLOOR_2D", "EXACT_2D": "euclidean", "EXPLICIT": None}
_KEYS = {"type", "dimension", "vehicles", "capacity", "distance", "vehicles_max_duration", "vehicles_fixed_cost"}
_KEYS |= {"edge_weight_type", "edge_weight_format", "node_coord_type", "display_data_type", "display_data"}
_KEYS |= {"node_coord", "edge_weight", "demand", "time_window", "service_time", "depot"}
_REMARK = re.compile(r"\s*(NAME|COMMENT)\s*:\s*(.*)", re.IGNORECASE)


def read_vrp(path: str | Path) -> Instance:
    """The instance of a `.vrp` file, with its fleet.

    Distances follow the published best plans: `EUC_2D` is rounded, or with windows cut to one decimal.
    """
    file = _File(path)
    count = file.count
    rule = RULES[file.choice("edge_weight_type", tuple(RULES))]
    weights = None
    points = file.numbers("node_coord", (count, 2), -MAX_MAGNITUDE) if rule or "node_coord" in file.content else None
    if rule is None:
        weights = file.numbers("edge_weight", (count, count))
        np.fill_diagonal(weights, 0)
    elif rule == "EUC_2D" and "time_window" in file.content:
        rule = "tenths"
    elif points is not None and rule != "euclidean":
        refuse_flattening(str(path), rule, points)
    depots = np.ravel(file.content.get("depot", 0)).tolist()
    if len(depots) != 1 or depots[0] not in range(count):
        raise InputError(f"{path}: DEPOT_SECTION must list just one of the nodes. Several depots are not supported.")
    fleet = Fleet(
        int(file.number("vehicles", count)),
        file.number("capacity", 0) or None,
        max_duration=min(file.number("distance", np.inf), file.number("vehicles_max_duration", np.inf)),
        fixed_cost=file.number("vehicles_fixed_cost", 0),
    )
    demands = file.numbers("demand", (count,)) if "demand" in file.content else None
    instance = Instance(
        file.name, list(range(1, count + 1)), points, rule or "euclidean", weights, start=int(depots[0])
    )
    return replace(instance, demands=demands, times=_times(file), fleet=fleet)


def _times(file: "_File") -> Times | None:
    if "time_window" not in file.content and "service_time" not in file.content:
        return None
    windows = np.tile([0, np.inf], (file.count, 1))
    if "time_window" in file.content:
        windows = file.numbers("time_window", (file.count, 2))
    for node in np.flatnonzero(windows[:, 0] > windows[:, 1]):
        raise InputError(f"{file.path}, TIME_WINDOW_SECTION: the window of node {node + 1} closes before it opens.")
    if isinstance(file.content.get("service_time"), np.ndarray | list):
        return Times(windows[:, 0], windows[:, 1], file.numbers("service_time", (file.count,)))
    return Times(windows[:, 0], windows[:, 1], np.full(file.count, file.number("service_time", 0)))


class _File:
    """What `vrplib` found, by its lower-case keys."""

    def __init__(self, path: str | Path) -> None:
        self.path = path
        self.name = Path(path).stem
        lines = read_text(path).split("\n")
        for number, line in enumerate(lines):
            # `vrplib` would end the file at a remark that holds the letters EOF.
            if (remark := _REMARK.match(line)) and remark[1].upper() == "NAME":
                self.name = remark[2].strip() or self.name
            lines[number] = "" if remark else line.upper()
        self._check_lines(lines)
        try:
            self.content: dict[str, Any] = parse_vrplib("\n".join(lines), compute_edge_weights=False)
        except (ValueError, RuntimeError, TypeError, IndexError) as error:
            raise InputError(f"{path}: cannot be read as a VRPLIB file: {str(error)[:200]}") from error
        for key in sorted(self.content.keys() - _KEYS):
            raise InputError(f"{path}: {quoted(key.upper())} is not supported, and a plan would not keep to it.")
        if "type" in self.content:
            self.choice("type", TYPES)
        self.count = int(self.number("dimension", 0))
        if not self.count:
            raise InputError(f"{path}: there is no DIMENSION.")

    def choice(self, key: str, known: tuple[str, ...]) -> str:
        word = str(self.content.get(key, ""))
        if word not in known:
            raise InputError(
                f"{self.path}: {key.upper()} {quoted(word)} is not supported. It can be {', '.join(known)}."
            )
        return word

    def number(self, key: str, default: float) -> float:
        if key not in self.content:
            return default
        value = self.content[key]
        if not isinstance(value, int | float) or not 0 <= value <= MAX_MAGNITUDE:
            raise InputError(f"{self.path}: {key.upper()} must be one number of at least 0, not {quoted(str(value))}.")
        return float(value)

    def numbers(self, key: str, shape: tuple[int, ...], least: float = 0) -> np.ndarray:
        where = f"{self.path}, {key.upper()}_SECTION"
        if key not in self.content:
            raise InputError(f"{self.path}: there is no {key.upper()}_SECTION.")
        try:
            values = np.array(self.content[key], np.float64)
        except ValueError as error:
            raise InputError(f"{where}: each line must have the same count of numbers, and nothing else.") from error
        if values.size != np.prod(shape):
            raise InputError(
                f"{where}: DIMENSION is {self.count}, so {np.prod(shape)} values are needed, not {values.size}."
            )
        for value in values[~((least <= values) & (values <= MAX_MAGNITUDE))]:
            raise InputError(f"{where}: {value:g} is not between {least:g} and {MAX_MAGNITUDE:g}.")
        return values.reshape(shape)

    def _check_lines(self, lines: list[str]) -> None:
        """`vrplib` drops the nodes' ids unread, so they must count from 1. It also has no limit on the size."""
        expected = None
        for number, line in enumerate(lines, 1):
            where = f"{self.path}, line {number}"
            first, *_ = line.split(maxsplit=1) or ["#"]
            if first.startswith("DIMENSION") and float("0" + "".join(re.findall(r"\d+", line)[:1])) > MAX_NODES:
                raise InputError(f"{where}: {quoted(line.strip())} is past the limit of {MAX_NODES} nodes.")
            if "_SECTION" in first or first == "EOF":
                expected = None if first.startswith(("EDGE_WEIGHT", "DEPOT", "EOF")) else 1
            elif expected and not first.startswith("#") and ":" not in line:
                if first != str(expected):
                    raise InputError(
                        f"{where}: node {expected} should come here, not {quoted(first)}. Ids count from 1."
                    )
                expected += 1
