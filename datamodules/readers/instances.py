"""Any file of routing instances."""

import re
from pathlib import Path

from datamodules.readers.coordinates import LATITUDES, read_coordinates
from datamodules.readers.lines import read_lines
from datamodules.readers.matrices import find_matrix
from datamodules.readers.points import find_points
from datamodules.readers.rows import Rows
from datamodules.readers.table import HEADER_WITHIN
from datamodules.readers.tsplib import read_tour, read_tsplib
from solvers.tsp import Instance

__all__ = ["read_instances", "read_tour"]

TSPLIB_SUFFIXES = (".tsp", ".atsp")

_TSPLIB = re.compile(r"\s*((DIMENSION|EDGE_WEIGHT_TYPE)\s*[:=]|\w+_SECTION\b)", re.IGNORECASE)
_HEADER = re.compile(rf"(?=.*[,;\t|]).*\b(x|{'|'.join(LATITUDES)})\b", re.IGNORECASE)


def read_instances(path: str | Path) -> list[Instance]:
    """The instances of a TSPLIB file, a table of costs or of coordinates, a list of points or the line format.

    The suffix tells which it is, or else the file's shape does.
    """
    rows = Rows(path)
    if is_tsplib(rows):
        return [read_tsplib(path)]
    if instance := find_matrix(rows) or find_points(rows):
        return [instance]
    if rows.tabular or any(_HEADER.match(text) for _, text in rows.lines[:HEADER_WITHIN]):
        return [read_coordinates(path)]
    return read_lines(path)


def is_tsplib(rows: Rows) -> bool:
    top = rows.lines[:HEADER_WITHIN]
    return rows.path.suffix.lower() in TSPLIB_SUFFIXES or any(_TSPLIB.match(text) for _, text in top)
