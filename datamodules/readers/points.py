"""Bare lists of points: `x y` on each line, perhaps after a name or a number."""

import numpy as np

from datamodules.readers.amounts import amount
from datamodules.readers.coordinates import refuse_degrees
from datamodules.readers.numbers import quoted
from datamodules.readers.rows import Rows
from datamodules.readers.stop_names import stop_ids
from datamodules.readers.stop_titles import names_coordinates
from datamodules.readers.strays import check_strays
from solvers.tsp import Instance
from solvers.tsp.distances import MAX_NODES
from surefoot_base.errors import InputError


def find_points(rows: Rows) -> Instance | None:
    """The instance, if the rows are such a list. A header would say what the columns are, so it is not read here."""
    first = rows.first_of_numbers()
    body, width = range(first, len(rows)), len(rows.cells(-1))
    if not body or width not in (2, 3) or (first and len(rows.cells(first - 1)) >= width and rows.separator):
        return None
    if rows.separator and any(names_coordinates(rows.cells(row)) for row in range(first)):
        return None
    listed = [rows.cells(row) for row in body]
    # The line format may hold instances of one point among others.
    if any(len(cells) > 3 for cells in listed):
        return None
    if len(body) > MAX_NODES:
        raise InputError(f"{rows.path}: {len(body)} points are past the limit of {MAX_NODES}.")
    if first == 1 and (words := rows.cells(0)) and len(words) == width:
        return None
    points = np.empty((len(body), 2))
    for point, row, cells in zip(points, body, listed, strict=True):
        if len(cells) != width:
            raise InputError(f"{rows.where(row)}: {len(cells)} cells, but the last point has {width}.")
        point[:] = rows.numbers(row, cells[-2:])
        for place in np.flatnonzero(np.isnan(point)):
            raise InputError(f"{rows.where(row)}: {quoted(cells[place - 2])} is not a finite number.")
    if width == 2:
        return _checked(Instance(rows.name, range(1, len(body) + 1), points), rows, first)
    names = [cells[0] for cells in listed]
    if all(map(amount, names)) and names not in ([str(n + base) for n in range(len(names))] for base in (0, 1)):
        raise InputError(
            f"{rows.where(first)}: three numbers a line, and the first does not count the lines. "
            "Add a header that names the columns, such as id,x,y or x,y,demand."
        )
    if first:
        raise InputError(
            f"{rows.where(first - 1)}: {quoted(rows.cells(first - 1)[0])} has no coordinates. If it is a stop, give it "
            "some. If it is a title, delete it, or add the header name,x,y below it."
        )
    ids = stop_ids(names, lambda stop: rows.where(first + stop))
    return _checked(Instance(rows.name, ids, points), rows, first)


def _checked(instance: Instance, rows: Rows, first: int) -> Instance:
    check_strays(instance, lambda stop: rows.where(first + stop))
    refuse_degrees(instance.plane(), str(rows.path))
    return instance
