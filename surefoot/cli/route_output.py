"""What `route` puts out: plans in a format chosen by suffix, a picture and a summary."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from solvers.tsp import Instance
from surefoot.routing import quick_bound
from surefoot_base.errors import InputError
from surefoot_base.files import PLOT_SUFFIXES, refuse_overwriting, replacing, write_text
from surefoot_base.spreadsheets import write_csv

PLAN_SUFFIXES = (".json", ".csv", ".tour", ".txt")
PLOTTED = 9


class Plan(NamedTuple):
    """An instance's routes, each as positions in its ids. Without a fleet there is just one, the tour."""

    instance: Instance
    routes: Sequence[np.ndarray]
    fleet: bool = False
    optimal: bool = False
    """Whether it is proved to be the shortest."""

    @property
    def length(self) -> float:
        return float(sum(map(self.instance.length, self.routes)))


def check_outputs(
    sources: Sequence[str | None], instances: Sequence[Instance], fleet: bool, output: Path, plot: Path | None
) -> None:
    """Refuse now what could not be written once the routes are found. The first source is the file of stops."""
    source, suffix = sources[0], output.suffix.lower()
    for path, suffixes in [(output, PLAN_SUFFIXES)] + ([(plot, PLOT_SUFFIXES)] if plot else []):
        if path.suffix.lower() not in suffixes:
            raise InputError(f"{path}: the suffix must be one of {', '.join(suffixes)}, not {path.suffix!r}.")
        refuse_overwriting(path, *sources)
    if suffix in (".tour", ".txt") and (fleet or not instances[0].closed):
        raise InputError(f"{output}: a {suffix} file holds only closed tours of one vehicle. Use .json or .csv.")
    if suffix == ".tour" and len(instances) > 1:
        raise InputError(
            f"{output}: a .tour file holds one tour, and {source} has {len(instances)} instances. Use .json."
        )
    if suffix == ".txt" and any(each.weights is not None or each.rule != "euclidean" for each in instances):
        raise InputError(f"{output}: the line format cannot state the distance rule of {source}. Use .json or .tour.")
    if plot and any(instance.points is None for instance in instances):
        raise InputError(f"{source}: has only distances, so --plot has no coordinates to draw.")


def write_plans(path: Path, plans: Sequence[Plan]) -> None:
    """Write JSON, a row for each visit, TSPLIB's tour format or the line format."""
    suffix = path.suffix.lower()
    if suffix == ".csv":
        write_csv(path, ["route", "position", "stop", "leg", "total"], _visits(plans))
        return
    entries = list(map({".json": _json, ".tour": _tsplib, ".txt": _line}[suffix], plans))
    write_text(path, "[\n" + ",\n".join(entries) + "\n]\n" if suffix == ".json" else "\n".join(entries) + "\n")


def plot_plans(path: Path, plans: Sequence[Plan]) -> None:
    """Draw the first few plans."""
    # matplotlib takes as long to import as a heuristic's whole run.
    from solvers.tsp.drawing import Panel, draw_tours

    panels = [
        Panel(
            f"{plan.instance.name}: length {shown_length(plan.length)}",
            plan.instance.plane(),
            np.array([plan.instance.start]),
            [str(node) for node in plan.instance.ids] if len(plans) == 1 else [],
            [plan.instance.visits(route) for route in plan.routes],
        )
        for plan in plans[:PLOTTED]
    ]
    with replacing(path) as temporary:
        draw_tours(panels, columns=min(len(panels), 3)).savefig(temporary, dpi=120)


def summary(plans: Sequence[Plan]) -> str:
    """The size of the plans, and their mean length."""
    first = plans[0].instance
    routes = f" in {(count := len(plans[0].routes))} route{'s' * (count != 1)}" if plans[0].fleet else ""
    found = f"{first.name}: {len(first)} nodes{routes}," if len(plans) == 1 else f"{len(plans)} instances, mean"
    unit = " km" if first.weights is None and first.rule in ("GEO", "great_circle") else ""
    return f"{found} length {shown_length(fmean(plan.length for plan in plans))}{unit}"


def quality(plans: Sequence[Plan], seconds: float) -> str:
    """What is known of the optimum, after a search of `seconds`. A bound is given as a range, since it is no gap."""
    if all(plan.optimal for plan in plans):
        return ", optimal"
    if len(plans) > 1 or plans[0].fleet:
        return ""
    length = plans[0].length
    bound = quick_bound(plans[0].instance, length, seconds)
    if bound >= length - 1e-9 * abs(length):
        return ", optimal"
    return f" (the optimum lies between {shown_length(bound)} and this)" if np.isfinite(bound) else ""


def shown_length(length: float) -> str:
    """A length for people: whole numbers in full, others to seven digits."""
    return f"{length:.0f}" if length.is_integer() or length >= 1e7 else f"{length:.7g}"


def _plain(length: float) -> int | float:
    return int(length) if length.is_integer() else length


def _visits(plans: Sequence[Plan]) -> Iterator[list[object]]:
    """Routes are numbered through the file. A closed route's last row is its return, so `total` ends at its length."""
    routes = [(plan.instance, route) for plan in plans for route in plan.routes]
    for number, (instance, route) in enumerate(routes, 1):
        legs = np.append(0.0, instance.legs(route))
        for position, (stop, *costs) in enumerate(zip(instance.visits(route), legs, legs.cumsum(), strict=True), 1):
            # Twelve digits drop the noise of adding decimals.
            yield [number, position, instance.ids[stop], *(_plain(float(f"{cost:.12g}")) for cost in costs)]


def _json(plan: Plan) -> str:
    routes = [[plan.instance.ids[position] for position in route.tolist()] for route in plan.routes]
    entry = {"name": plan.instance.name, "length": _plain(plan.length)}
    return json.dumps(entry | ({"routes": routes} if plan.fleet else {"tour": routes[0]}), ensure_ascii=False)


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
