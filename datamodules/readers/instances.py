"""Any file of routing instances."""

import re
from itertools import islice
from pathlib import Path

from datamodules.readers.coordinates import LATITUDES, read_coordinates
from datamodules.readers.lines import instance_lines, read_lines
from datamodules.readers.table import HEADER_WITHIN
from datamodules.readers.tsplib import read_tour, read_tsplib
from solvers.tsp import Instance

__all__ = ["read_instances", "read_tour"]

_TSPLIB = re.compile(r"(DIMENSION|EDGE_WEIGHT_TYPE)\s*[:=]|\w+_SECTION\b", re.IGNORECASE)
_HEADER = re.compile(rf"(?=.*[,;\t|]).*\b(x|{'|'.join(LATITUDES)})\b", re.IGNORECASE)


def read_instances(path: str | Path) -> list[Instance]:
    """The instances of a TSPLIB file, a table of coordinates or a file in the line format.

    The suffix tells which it is, or else the first lines do.
    """
    top = [text for _, text in islice(instance_lines(path), HEADER_WITHIN)]
    suffix = Path(path).suffix.lower()
    if suffix == ".tsp" or any(map(_TSPLIB.match, top)):
        return [read_tsplib(path)]
    if suffix in (".csv", ".tsv") or any(map(_HEADER.match, top)):
        return [read_coordinates(path)]
    return read_lines(path)
