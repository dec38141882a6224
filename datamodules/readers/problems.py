"""The routing problems that a command states: the stops, perhaps a file of costs, a start and an end."""

from dataclasses import replace

from datamodules.readers.instances import find_costs, read_instances
from datamodules.readers.rows import Rows, Source
from datamodules.readers.stop_names import StopIndex
from datamodules.readers.stops import Reading, listed_stops, read_stop_table
from solvers.tsp import Instance
from surefoot_base.errors import InputError


def read_problems(
    path: Source,
    matrix: Source | None = None,
    depot: str | None = None,
    end: str | None = None,
    open: bool = False,
    reading: Reading | None = None,
) -> list[Instance]:
    """The instances of a file or a DataFrame, with the options of `route`."""
    reading = reading or Reading()
    if matrix is None:
        instances = read_instances(path, reading)
    else:
        instances = [listed_stops(read_stop_table(path), read_costs(matrix), {"--depot": depot, "--end": end}, reading)]
    return [with_ends(instance, depot, end, open) for instance in instances]


def read_costs(source: Source) -> Instance:
    """A table of costs, square or as pairs, or a TSPLIB file. It is named by its path, for messages."""
    rows = Rows(source)
    if (instance := find_costs(rows, certain=True)) is None:
        raise InputError(
            f"{rows.path}: a table of costs must be square, or have a row for each pair under the titles from, to and "
            f"cost. This has {len(rows)} rows, and the last has {len(rows.cells(-1))} cells."
        )
    return replace(instance, name=str(rows.path))


def with_ends(instance: Instance, depot: str | None, end: str | None, open: bool) -> Instance:
    """By default a route starts at the file's depot or first stop, and returns there."""
    if open and end is not None:
        raise InputError(f"--end {end} says where to finish, and --open true says anywhere. Give one of them.")
    if depot is None and end is None:
        return replace(instance, open=open)
    index = StopIndex(instance.ids)
    start = instance.start if depot is None else index.require(depot, "--depot", instance.name)
    last = start if end is None else index.require(end, "--end", instance.name)
    return replace(instance, start=start, end=None if last == start else last, open=open)
