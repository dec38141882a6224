"""A user's instances with their tours: a file in the line format, a TSPLIB file, or a folder of TSPLIB files."""

from collections.abc import Iterator
from pathlib import Path

from datamodules.readers.instances import read_instances, read_tour
from datamodules.readers.lines import instance_lines
from surefoot_base.errors import InputError

_TOUR_SUFFIXES = (".opt.tour", ".tour")


def tour_lines(path: str) -> Iterator[tuple[str, str]]:
    """The place of each instance, and its text in the line format."""
    given = Path(path)
    if not given.is_dir() and not _is_tsplib(given):
        yield from instance_lines(path)
        return
    folder = given if given.is_dir() else given.parent
    problems = sorted(filter(_is_tsplib, folder.iterdir())) if given.is_dir() else [given]
    if not problems:
        raise InputError(f"{path}: the folder holds no .tsp file.")
    tours = {file.name.lower(): file for file in folder.glob("*")}
    for problem in problems:
        yield str(problem), _as_line(problem, tours)


def _is_tsplib(path: Path) -> bool:
    return path.suffix.lower() == ".tsp" and not path.name.startswith(".")


def _as_line(problem: Path, tours: dict[str, Path]) -> str:
    (instance,) = read_instances(problem)
    if instance.weights is not None:
        raise InputError(f"{problem}: its distances are a table, and the networks learn from coordinates.")
    if instance.fixed_edges:
        raise InputError(f"{problem}: it has fixed edges, which the networks cannot see.")
    names = [problem.stem + suffix for suffix in _TOUR_SUFFIXES]
    found = [tours[name.lower()] for name in names if name.lower() in tours]
    if len(found) != 1:
        cause = "two tours, " + " and ".join(names) if found else "no tour, " + " or ".join(names)
        raise InputError(f"{problem}: beside it there {'are' if found else 'is'} {cause}. It needs exactly one.")
    tour = read_tour(found[0], instance) + 1
    return " ".join(map(str, [*instance.plane().ravel().tolist(), "output", *tour.tolist()]))
