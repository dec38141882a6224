"""Any file of routing instances."""

import re
from dataclasses import replace
from pathlib import Path

from datamodules.readers.cost_checks import check_costs, no_road_cost
from datamodules.readers.grids import HEADER_WITHIN
from datamodules.readers.lines import read_lines
from datamodules.readers.matrices import find_matrix
from datamodules.readers.pairs import find_pairs
from datamodules.readers.points import find_points
from datamodules.readers.rows import Rows, Source
from datamodules.readers.stop_titles import names_coordinates
from datamodules.readers.stops import Reading, located_stops, read_stop_table
from datamodules.readers.tsplib import read_tour, read_tsplib
from solvers.tsp.distances import MAX_NODES
from solvers.tsp.instance import Instance

__all__ = ["read_instances", "read_tour"]

TSPLIB_SUFFIXES = (".tsp", ".atsp")

_TSPLIB = re.compile(r"\s*((DIMENSION|EDGE_WEIGHT_TYPE)\s*[:=]|\w+_SECTION\b)", re.IGNORECASE)
_VRPLIB = re.compile(r"\s*(CAPACITY\s*:|TYPE\s*:\s*\w*VRP)", re.IGNORECASE)


def read_instances(path: Source, reading: Reading | None = None) -> list[Instance]:
    """The instances of a TSPLIB or VRPLIB file, a table of costs or of places, a list of points or the line format.

    The suffix tells which it is, or else the file's shape does.
    """
    rows = Rows(path)
    has_places = any(len(cells) > 1 and names_coordinates(cells) for cells in rows.top_cells())
    # So many rows can only be a table of places, which is quicker to read as one.
    is_long = has_places and rows.line_count > 2 * MAX_NODES + HEADER_WITHIN
    if not is_long and (instance := find_costs(rows) or find_points(rows)):
        return [instance]
    if rows.tabular or has_places:
        return [located_stops(read_stop_table(path), reading or Reading())]
    return read_lines(rows.path)


def find_costs(rows: Rows, certain: bool = False) -> Instance | None:
    """The instance of a file that states its own costs. Unless that is `certain`, it may be a list of points."""
    suffix = Path(rows.path).suffix.lower()
    if suffix == ".vrp" or any(map(_VRPLIB.match, rows.top)):
        from datamodules.readers.vrp import read_vrp

        return read_vrp(rows.path)
    if suffix in TSPLIB_SUFFIXES or any(map(_TSPLIB.match, rows.top)):
        return read_tsplib(rows.path)
    instance = find_pairs(rows) or find_matrix(rows, certain)
    if instance is None:
        return None
    check_costs(instance.distances(), instance.ids, rows.path)
    return replace(instance, no_road=no_road_cost(instance.distances()))
