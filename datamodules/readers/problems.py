"""The routing problems that a command states: the stops, perhaps a file of costs, a start and an end."""

from dataclasses import replace
from pathlib import Path

from datamodules.readers.instances import is_tsplib, read_instances
from datamodules.readers.matrices import read_matrix
from datamodules.readers.rows import Rows
from datamodules.readers.stop_names import StopIndex
from datamodules.readers.stops import read_stops
from datamodules.readers.tsplib import read_tsplib
from solvers.tsp import Instance
from surefoot_base.errors import InputError


def read_problems(
    path: str | Path,
    matrix: str | Path | None = None,
    depot: str | None = None,
    end: str | None = None,
    open: bool = False,
) -> list[Instance]:
    """The instances of a file, with the options of `route`."""
    instances = read_instances(path) if matrix is None else [read_stops(path, read_costs(matrix), depot, end)]
    return [with_ends(instance, depot, end, open) for instance in instances]


def read_costs(path: str | Path) -> Instance:
    """A square table of costs or a TSPLIB file, named by its path for messages."""
    return replace(read_tsplib(path) if is_tsplib(Rows(path)) else read_matrix(path), name=str(path))


def with_ends(instance: Instance, depot: str | None, end: str | None, open: bool) -> Instance:
    """By default a route starts at the first stop, and returns there."""
    if open and end is not None:
        raise InputError(f"--end {end} says where to finish, and --open true says anywhere. Give one of them.")
    if depot is None and end is None:
        return replace(instance, open=open)
    index = StopIndex(instance.ids)
    start = 0 if depot is None else index.require(depot, "--depot", instance.name)
    last = start if end is None else index.require(end, "--end", instance.name)
    return replace(instance, start=start, end=None if last == start else last, open=open)
