"""Square tables of costs, from row to column. A first row or column of names, or both, gives the stops' ids."""

import warnings
from collections import Counter
from pathlib import Path

import numpy as np

from datamodules.readers.amounts import amount
from datamodules.readers.coordinates import names_coordinates
from datamodules.readers.names import fold
from datamodules.readers.numbers import quoted
from datamodules.readers.rows import Rows
from datamodules.readers.stop_names import stop_ids
from solvers.tsp import Instance
from solvers.tsp.distances import MAX_NODES
from surefoot_base.errors import InputError

_NO_COST = ("", "0", "-", "\N{EN DASH}", "\N{EM DASH}", "x", "na", "n/a", "nan", "inf")
"""What people write on the diagonal."""


def read_matrix(path: str | Path) -> Instance:
    """The instance of a file that must be a table of costs."""
    rows = Rows(path)
    if (instance := find_matrix(rows, certain=True)) is None:
        raise InputError(
            f"{path}: a table of costs must be square, with a row and a column for each stop. This has {len(rows)} "
            f"rows, and the last has {len(rows.cells(-1))} cells."
        )
    return instance


def find_matrix(rows: Rows, certain: bool = False) -> Instance | None:
    """The instance, if the rows have the shape of a table of costs. Unless that is `certain`, other readings count."""
    first = rows.first_of_numbers()
    if first < len(rows) - 1 and _is_header_of_numbers(rows, first):
        first += 1
    body = range(first, len(rows))
    if not body:
        return None
    count, header = len(body), rows.cells(first - 1) if first else []
    width = max(len(rows.cells(first)), len(rows.cells(-1)))
    firsts = [rows.cells(row)[0] for row in body] if header or width == count + 1 else []
    shared = set(map(fold, firsts)) & set(map(fold, header))
    if names_coordinates(header) and len(shared) < count:
        return None
    if width == count + 1 and len(header) in (count, width) and (certain or shared):
        return _named_both_ways(rows, body, firsts, header[-count:])
    if len(shared) > max(1, count / 2):
        raise InputError(f"{rows.path}: the table of costs has {count} rows, but {width - 1} columns after the names.")
    if width == count + 1 and not all(map(amount, firsts)) and _free_diagonal(rows, body, 1):
        return _instance(rows, firsts, _costs(rows, body, 1, np.arange(count)))
    if width != count or not (certain or _bare_is_matrix(rows, body)):
        return None
    names = header if len(header) == count else None
    return _instance(rows, names, _costs(rows, body, 0, np.arange(count)))


def _is_header_of_numbers(rows: Rows, first: int) -> bool:
    """Whether a row lists the numbered stops of the first column below it. A symmetric table without names does too."""
    header, count = rows.cells(first), len(rows) - first - 1
    if len(header) not in (count, count + 1) or len(rows.cells(first + 1)) != count + 1:
        return False
    names, corner = header[-count:], header[0] if len(header) > count else ""
    if sorted(names) != sorted(rows.cells(row)[0] for row in range(first + 1, len(rows))):
        return False
    if len(header) > count and corner == rows.cells(first + 1)[1]:
        return not amount(corner) and names in ([str(n + base) for n in range(count)] for base in (0, 1))
    return not amount(corner)


def _diagonal(rows: Rows, body: range, skipped: int) -> list[str]:
    return ["".join(rows.cells(row)[place : place + 1]) for place, row in enumerate(body, skipped)]


def _free_diagonal(rows: Rows, body: range, skipped: int) -> bool:
    written = {cell.casefold() if cell.strip("0.,eE+") or not cell else "0" for cell in _diagonal(rows, body, skipped)}
    return len(written) == 1 and written.pop() in _NO_COST


def _bare_is_matrix(rows: Rows, body: range) -> bool:
    """A square of numbers may also be points, or instances of the line format, which have an even count a line."""
    count = len(body)
    if count < 2 or any(len(rows.cells(row)) < count - 1 for row in body):
        return False
    if _free_diagonal(rows, body, 0):
        return True
    constant = count > 2 and len(set(_diagonal(rows, body, 0))) == 1
    if constant and count % 2 == 0 and not rows.separator:
        warnings.warn(
            f"{rows.path} is read as {count} instances, one a line. For a table of costs, write 0 on its diagonal.",
            stacklevel=2,
        )
        return False
    return constant or (count > 3 and bool(rows.separator))


def _named_both_ways(rows: Rows, body: range, names: list[str], titles: list[str]) -> Instance:
    """The columns may be in another order than the rows."""
    columns = np.arange(len(names))
    if names != titles and (keys := list(map(fold, names))) != (heads := list(map(fold, titles))):
        for row, key in zip(body, keys, strict=True):
            if key not in heads:
                raise InputError(f"{rows.where(row)}: the stop {quoted(rows.cells(row)[0])} has a row, but no column.")
        if (repeated := Counter(keys).most_common(1)[0])[1] > 1:
            raise InputError(f"{rows.path}: {repeated[0]!r} is repeated, so the columns must be in the rows' order.")
        columns = np.array([heads.index(key) for key in keys])
    return _instance(rows, names, _costs(rows, body, 1, columns))


def _costs(rows: Rows, body: range, skipped: int, columns: np.ndarray) -> np.ndarray:
    """(N, N) after `skipped` cells in each row. Stop i has the column `columns[i]`. The diagonal is not read."""
    count = len(body)
    if count > MAX_NODES:
        raise InputError(f"{rows.path}: {count} stops are past the limit of {MAX_NODES}.")
    costs = np.empty((count, count))
    for stop, row in enumerate(body):
        cells = rows.cells(row)[skipped:]
        if len(cells) > count:
            raise InputError(f"{rows.where(row)}: {len(cells)} costs, but there are {count} stops.")
        cells += [""] * (count - len(cells))
        cells[columns[stop]] = "0"
        values = rows.numbers(row, cells)
        for column in np.flatnonzero(~(values >= 0)):
            cell = quoted(cells[column]) if cells[column] else "the empty cell"
            raise InputError(
                f"{rows.where(row)}, column {column + skipped + 1}: {cell} is not a cost of at least 0. "
                "Where there is no road, write a very large one."
            )
        costs[stop] = values[columns]
    return costs


def _instance(rows: Rows, names: list[str] | None, costs: np.ndarray) -> Instance:
    first = len(rows) - len(costs)
    ids = range(1, len(costs) + 1) if names is None else stop_ids(names, lambda stop: rows.where(first + stop))
    return Instance(rows.path.stem, ids, weights=costs)
