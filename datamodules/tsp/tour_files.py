"""A user's instances with their tours: a file in the line format, a TSPLIB file, or a folder of TSPLIB files."""

from collections.abc import Iterator
from pathlib import Path

from datamodules.readers.instances import read_instances, read_tour
from datamodules.readers.lines import instance_lines, parse_line
from surefoot_base.errors import InputError

_TOUR_SUFFIXES = (".opt.tour", ".tour")


def tour_lines(path: str, tours_needed: bool = True) -> Iterator[tuple[str, str]]:
    """The place of each instance, and its text in the line format. Either all have a tour, or none has."""
    given = Path(path)
    if not given.is_dir() and not _is_tsplib(given):
        yield from _all_or_none(instance_lines(path), tours_needed)
        return
    folder = given if given.is_dir() else given.parent
    problems = sorted(filter(_is_tsplib, folder.iterdir())) if given.is_dir() else [given]
    if not problems:
        raise InputError(f"{path}: the folder holds no .tsp file.")
    tours = {file.name.lower(): file for file in folder.glob("*")}
    with_tours = tours_needed or any(_tours_beside(problem, tours) for problem in problems)
    for problem in problems:
        yield str(problem), _as_line(problem, tours, with_tours)


def _all_or_none(lines: Iterator[tuple[str, str]], tours_needed: bool) -> Iterator[tuple[str, str]]:
    first_without = None
    for where, text in lines:
        if "output" in text.lower():
            tours_needed = True
        elif first_without is None:
            parse_line(text, where)
            first_without = where
        if tours_needed and first_without:
            raise InputError(
                f"{first_without}: there is no tour. End the line with `output` and the nodes in order, from 1."
            )
        yield where, text


def _tours_beside(problem: Path, tours: dict[str, Path]) -> list[Path]:
    names = [(problem.stem + suffix).lower() for suffix in _TOUR_SUFFIXES]
    return [tours[name] for name in names if name in tours]


def _is_tsplib(path: Path) -> bool:
    return path.suffix.lower() == ".tsp" and not path.name.startswith(".")


def _as_line(problem: Path, tours: dict[str, Path], with_tour: bool) -> str:
    (instance,) = read_instances(problem)
    if instance.weights is not None:
        raise InputError(f"{problem}: its distances are a table, and the networks learn from coordinates.")
    if instance.fixed_edges:
        raise InputError(f"{problem}: it has fixed edges, which the networks cannot see.")
    coordinates = " ".join(map(str, instance.plane().ravel().tolist()))
    if not with_tour:
        return coordinates
    found = _tours_beside(problem, tours)
    if len(found) != 1:
        names = [problem.stem + suffix for suffix in _TOUR_SUFFIXES]
        cause = "two tours, " + " and ".join(names) if found else "no tour, " + " or ".join(names)
        raise InputError(f"{problem}: beside it there {'are' if found else 'is'} {cause}. It needs exactly one.")
    tour = read_tour(found[0], instance) + 1
    return " ".join(map(str, [coordinates, "output", *tour.tolist()]))
