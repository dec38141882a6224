"""Square tables of costs, from row to column. A first row or column of names, or both, gives the stops' ids."""

from collections import Counter

import numpy as np

from datamodules.readers.amounts import amount
from datamodules.readers.cost_checks import mirrored
from datamodules.readers.grids import HEADER_WITHIN
from datamodules.readers.names import fold
from datamodules.readers.numbers import quoted
from datamodules.readers.rows import Rows
from datamodules.readers.stop_names import stop_ids
from datamodules.readers.stop_titles import names_coordinates
from solvers.tsp import Instance
from solvers.tsp.distances import MAX_NODES
from surefoot_base.errors import InputError

_NO_COST = ("", "0", "-", "\N{EN DASH}", "\N{EM DASH}", "x", "na", "n/a", "nan", "inf")
"""What people write on the diagonal."""


def find_matrix(rows: Rows, certain: bool = False) -> Instance | None:
    """The instance, if the rows have the shape of a table of costs. Unless that is `certain`, other readings count."""
    if (titles := _row_of_titles(rows)) is not None:
        body = range(titles + 1, len(rows))
        return _named_both_ways(rows, body, [rows.cells(row)[0] for row in body], rows.cells(titles)[-len(body) :])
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


def _row_of_titles(rows: Rows) -> int | None:
    """The row that repeats the first column below it, in words. It is found even if the cells between are empty."""
    for row in range(min(len(rows) - 2, HEADER_WITHIN)):
        titles, count = rows.cells(row), len(rows) - row - 1
        if len(titles) in (count, count + 1) and not any(map(amount, titles[-count:])):
            names = [rows.cells(below)[0] for below in range(row + 1, len(rows))]
            if sorted(map(fold, names)) == sorted(map(fold, titles[-count:])):
                return row
    return None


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
    widths = [len(rows.cells(row)) for row in body]
    is_triangle = widths == list(range(1, count + 1))
    if count < 2 or (min(widths) < count - 1 and not is_triangle):
        return False
    if _free_diagonal(rows, body, 0):
        return True
    constant = count > 2 and len(set(_diagonal(rows, body, 0))) == 1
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
        costs[stop] = rows.numbers(row, cells)[columns]
    costs = mirrored(costs)
    if not costs.min() >= 0:
        stop, other = divmod(int((costs >= 0).argmin()), count)
        column = columns[other] + skipped
        cell = "".join(rows.cells(body[stop])[column : column + 1])
        raise InputError(
            f"{rows.where(body[stop])}, column {column + 1}: {quoted(cell) if cell else 'the empty cell'} is not a "
            "cost of at least 0. Where there is no road, write a very large one."
        )
    return costs


def _instance(rows: Rows, names: list[str] | None, costs: np.ndarray) -> Instance:
    first = len(rows) - len(costs)
    ids = range(1, len(costs) + 1) if names is None else stop_ids(names, lambda stop: rows.where(first + stop))
    return Instance(rows.name, ids, weights=costs)
