"""The files that `route` writes, in a format chosen by the suffix."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from solvers.fleet.plan import Plan
from solvers.tsp import Instance
from surefoot_base.errors import InputError
from surefoot_base.files import PLOT_SUFFIXES, write_text
from surefoot_base.spreadsheets import write_csv

PLAN_SUFFIXES = (".json", ".csv", ".tour", ".txt")


def check_outputs(
    instances: Sequence[Instance], several: bool, timed: bool, output: str | Path | None, plot: str | Path | None
) -> None:
    """Refuse now what could not be written once the routes are found.

    `several` says that a plan may be other than one tour of all stops, and `timed` that it has a schedule to draw.
    """
    for path, suffixes in ((output, PLAN_SUFFIXES), (plot, PLOT_SUFFIXES)):
        if path and Path(path).suffix.lower() not in suffixes:
            raise InputError(f"{path}: the suffix must be one of {', '.join(suffixes)}, not {Path(path).suffix!r}.")
    suffix = Path(output or "").suffix.lower()
    if suffix in (".tour", ".txt") and (several or not instances[0].closed):
        raise InputError(f"{output}: a {suffix} file holds only closed tours of one vehicle. Use .json or .csv.")
    if suffix == ".tour" and len(instances) > 1:
        raise InputError(f"{output}: a .tour file holds one tour, and there are {len(instances)} instances. Use .json.")
    if suffix == ".txt" and any(each.weights is not None or each.rule != "euclidean" for each in instances):
        raise InputError(f"{output}: the line format cannot state the input's distance rule. Use .json or .tour.")
    if plot and not timed and any(instance.points is None for instance in instances):
        raise InputError(f"{instances[0].name}: has only distances, so --plot has no coordinates to draw.")


def write_plans(path: Path, plans: Sequence[Plan], has_fleet: bool) -> None:
    """Write JSON, a row for each visit, TSPLIB's tour format or the line format."""
    suffix = path.suffix.lower()
    if suffix == ".csv":
        write_csv(path, *visit_rows(plans))
    elif suffix == ".json":
        write_text(path, "[\n" + ",\n".join(_json(plan, has_fleet) for plan in plans) + "\n]\n")
    else:
        write_text(path, "\n".join(map(_tsplib if suffix == ".tour" else _line, plans)) + "\n")


def visit_rows(plans: Sequence[Plan]) -> tuple[list[str], list[list[Any]]]:
    """The header, and a row for each visit. Routes are numbered through the file. A closed one ends at its start."""
    header = ["route", "position", "stop", "leg", "total"]
    if plans[0].timed:
        header += ["vehicle", "arrival", "wait"]
    elif any(fleet.name for fleet in plans[0].fleets or ()):
        header += ["vehicle"]
    if plans[0].late_chances is not None:
        header += ["late_chance"]
    routes = [_columns(plan, number) for plan in plans for number in range(len(plan.routes))]
    return header, [
        [number, position, *cells]
        for number, columns in enumerate(routes, 1)
        for position, cells in enumerate(zip(*(columns[title] for title in header[2:]), strict=True), 1)
    ]


def shown_length(length: float) -> str:
    """A length for people: whole numbers in full, others to seven digits."""
    return f"{length:.0f}" if length.is_integer() or length >= 1e7 else f"{length:.7g}"


def _plain(value: float) -> int | float:
    """Twelve digits drop the noise of adding decimals."""
    rounded = float(f"{value:.12g}") if abs(value) < 1e12 else float(value)
    return int(rounded) if rounded.is_integer() else rounded


def _columns(plan: Plan, number: int) -> dict[str, list[Any]]:
    """All that is known of a route's visits, by the title of its column."""
    instance, route = plan.instance, plan.routes[number]
    stops = [instance.ids[stop] for stop in instance.visits(route).tolist()]
    legs = np.append(0.0, instance.legs(route))
    columns: dict[str, list[Any]] = {
        "stop": stops,
        "leg": list(map(_plain, legs)),
        "total": list(map(_plain, legs.cumsum())),
        "vehicle": [plan.fleet(number).name or number + 1] * len(stops),
    }
    if plan.timed:
        times = plan.timetable(number)
        arrivals = times.arrivals()
        columns["arrival"] = list(map(_plain if instance.hour is None else instance.shown_time, arrivals))
        columns["wait"] = list(map(_plain, (times.earliest - arrivals).clip(0).round(9)))
    if plan.late_chances is not None:
        columns["late_chance"] = plan.late_chances[number].round(5).tolist()
    return columns


def _json(plan: Plan, has_fleet: bool) -> str:
    ids = plan.instance.ids
    routes = [[ids[position] for position in route.tolist()] for route in plan.routes]
    length = plan.length
    entry: dict[str, Any] = {"name": plan.instance.name, "length": int(length) if length.is_integer() else length}
    entry |= {"routes": routes} if has_fleet else {"tour": routes[0] if routes else [ids[plan.instance.start]]}
    details = [_columns(plan, number) for number in range(len(routes))] if plan.fleets else []
    if any(fleet.name for fleet in plan.fleets or ()):
        entry["vehicles"] = [columns["vehicle"][0] for columns in details]
    if plan.fixed_cost:
        entry["fixed_cost"] = _plain(plan.fixed_cost)
    for title in ("arrival", "wait", "late_chance"):
        if details and title in details[0]:
            entry[f"{title}s"] = [columns[title] for columns in details]
    if plan.dropped:
        entry["dropped"] = [ids[stop] for stop in plan.dropped]
    return json.dumps(entry, ensure_ascii=False)


def _tsplib(plan: Plan) -> str:
    instance, (tour,) = plan.instance, plan.routes
    # The format has no room for names, so named places go by their row.
    ids = instance.ids if isinstance(instance.ids[0], int) else range(1, len(instance) + 1)
    header = [
        f"NAME : {instance.name}.tour",
        f"COMMENT : Length {shown_length(plan.length)}",
        "TYPE : TOUR",
        f"DIMENSION : {len(instance)}",
    ]
    return "\n".join([*header, "TOUR_SECTION", *(str(ids[position]) for position in tour.tolist()), "-1", "EOF"])


def _line(plan: Plan) -> str:
    (tour,), points = plan.routes, plan.instance.plane()
    return " ".join(map(str, [*points.ravel().tolist(), "output", *(tour + 1).tolist(), tour[0] + 1]))
