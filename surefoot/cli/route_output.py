"""What `route` puts out: tours in a format chosen by suffix, a picture and a summary."""

import json
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from solvers.threads import spread
from solvers.tsp import Instance
from solvers.tsp.bound import lower_bound
from surefoot_base.errors import InputError
from surefoot_base.files import PLOT_SUFFIXES, refuse_overwriting, replacing, write_text

TOUR_SUFFIXES = (".json", ".tour", ".txt")
PLOTTED = 9


def check_outputs(source: Path, instances: Sequence[Instance], output: Path, plot: Path | None) -> None:
    """Refuse now what could not be written once the tours are found."""
    for path, suffixes in [(output, TOUR_SUFFIXES)] + ([(plot, PLOT_SUFFIXES)] if plot else []):
        if path.suffix.lower() not in suffixes:
            raise InputError(f"{path}: the suffix must be one of {', '.join(suffixes)}, not {path.suffix!r}.")
        refuse_overwriting(path, source)
    if output.suffix.lower() == ".tour" and len(instances) > 1:
        raise InputError(
            f"{output}: a .tour file holds one tour, and {source} has {len(instances)} instances. Use .json."
        )
    if output.suffix.lower() == ".txt" and any(
        each.weights is not None or each.rule != "euclidean" for each in instances
    ):
        raise InputError(f"{output}: the line format cannot state the distance rule of {source}. Use .json or .tour.")
    if plot and any(instance.points is None for instance in instances):
        raise InputError(f"{source}: has only distances, so --plot has no coordinates to draw.")


def write_tours(path: Path, instances: Sequence[Instance], tours: Sequence[np.ndarray]) -> None:
    """Write JSON, TSPLIB's tour format or the line format."""
    suffix = path.suffix.lower()
    entries = list(map({".json": _json, ".tour": _tsplib, ".txt": _line}[suffix], instances, tours))
    write_text(path, "[\n" + ",\n".join(entries) + "\n]\n" if suffix == ".json" else "\n".join(entries) + "\n")


def plot_tours(path: Path, instances: Sequence[Instance], tours: Sequence[np.ndarray]) -> None:
    """Draw the first few tours."""
    # matplotlib takes as long to import as a heuristic's whole run.
    from solvers.tsp.drawing import Panel, draw_tours

    panels = [
        Panel(
            f"{instance.name}: length {shown_length(instance.length(tour))}",
            instance.plane(),
            tour,
            [str(node) for node in instance.ids] if len(instances) == 1 else [],
        )
        for instance, tour in zip(instances[:PLOTTED], tours, strict=False)
    ]
    with replacing(path) as temporary:
        draw_tours(panels, columns=min(len(panels), 3)).savefig(temporary, dpi=120)


def summary(instances: Sequence[Instance], tours: Sequence[np.ndarray], optimal: bool, threads: int | None) -> str:
    """The tours' mean length, and how good it is."""
    lengths = [instance.length(tour) for instance, tour in zip(instances, tours, strict=True)]
    first, gap = instances[0], "optimal" if optimal else _gap(instances, lengths, threads)
    found = f"{first.name}: {len(first)} nodes," if len(instances) == 1 else f"{len(instances)} instances, mean"
    unit = " km" if first.rule in ("GEO", "great_circle") else ""
    return f"{found} length {shown_length(fmean(lengths))}{unit}, {gap}"


def _gap(instances: Sequence[Instance], lengths: Sequence[float], threads: int | None) -> str:
    bounds = np.array(lengths)

    def work(number: int, _: int) -> None:
        bounds[number] = lower_bound(instances[number].distances(), lengths[number])

    spread(work, len(instances), threads)
    gaps = np.divide(lengths - bounds, np.abs(bounds), out=np.zeros_like(bounds), where=bounds != 0)
    return f"{gaps.mean():.2%} above the lower bound"


def shown_length(length: float) -> str:
    """A length for people: whole numbers in full, others to seven digits."""
    return f"{length:.0f}" if length.is_integer() or length >= 1e7 else f"{length:.7g}"


def _json(instance: Instance, tour: np.ndarray) -> str:
    length = instance.length(tour)
    stops = [instance.ids[position] for position in tour.tolist()]
    entry = {"name": instance.name, "length": int(length) if length.is_integer() else length, "tour": stops}
    return json.dumps(entry, ensure_ascii=False)


def _tsplib(instance: Instance, tour: np.ndarray) -> str:
    # The format has no room for names, so named places go by their row.
    ids = instance.ids if isinstance(instance.ids[0], int) else range(1, len(instance) + 1)
    header = [
        f"NAME : {instance.name}.tour",
        f"COMMENT : Length {shown_length(instance.length(tour))}",
        "TYPE : TOUR",
        f"DIMENSION : {len(instance)}",
    ]
    return "\n".join([*header, "TOUR_SECTION", *(str(ids[position]) for position in tour.tolist()), "-1", "EOF"])


def _line(instance: Instance, tour: np.ndarray) -> str:
    return " ".join(map(str, [*instance.plane().ravel().tolist(), "output", *(tour + 1).tolist(), tour[0] + 1]))
