"""Costs with a row for each pair of stops: from, to and cost."""

import numpy as np

from datamodules.readers.amounts import NO_NUMBER, amount
from datamodules.readers.grids import HEADER_WITHIN
from datamodules.readers.names import fold
from datamodules.readers.numbers import quoted
from datamodules.readers.rows import Rows
from datamodules.readers.stop_names import stop_ids
from datamodules.readers.stop_titles import names_coordinates, words
from solvers.tsp.distances import MAX_MAGNITUDE, MAX_NODES
from solvers.tsp.instance import Instance
from surefoot_base.errors import InputError

_ORIGINS = {"from", "origin", "source", "start", "input"}
_TARGETS = {"to", "destination", "dest", "target", "end"}
_COSTS = ("cost", "total cost", "agg cost")
"""Titles that settle which of several columns of numbers is the cost."""


def find_pairs(rows: Rows) -> Instance | None:
    """The instance, if the rows are pairs. An empty cost means that there is no road."""
    layout = _titled_layout(rows) or _bare_layout(rows)
    if layout is None:
        return None
    body, columns = layout
    cells = [rows.cells(row) for row in body]
    origins, targets, costs = ([row[column] if column < len(row) else "" for row in cells] for column in columns)
    names: dict[str, str] = {}
    for name in dict.fromkeys([*origins, *targets]):
        names.setdefault(fold(name), name)
    if "" in names:
        row = next(row for row, a, b in zip(body, origins, targets, strict=True) if not fold(a) or not fold(b))
        raise InputError(f"{rows.where(row)}: a pair needs the names of two stops.")
    count = len(names)
    if count > MAX_NODES:
        raise InputError(f"{rows.path}: {count} stops are past the limit of {MAX_NODES}.")
    positions = {key: position for position, key in enumerate(names)}
    known = {name: positions[fold(name)] for name in {*origins, *targets}}
    starts, ends = (np.array([known[name] for name in side]) for side in (origins, targets))
    values = rows.numbers(body, ["" if cell.casefold() in ("inf", "infinity") else cell for cell in costs])
    values = np.where(starts == ends, 0, np.nan_to_num(values, nan=MAX_MAGNITUDE))
    for at in np.flatnonzero(values < 0):
        raise InputError(f"{rows.where(body[at])}: {quoted(costs[at])} is not a cost of at least 0.")
    table = np.full((count, count), np.nan)
    table[starts, ends] = values
    for at in np.flatnonzero(table[starts, ends] != values):
        pair = f"from {origins[at]!r} to {targets[at]!r}"
        raise InputError(f"{rows.where(body[at])}: the pair {pair} comes again later, with another cost.")
    ids = stop_ids(list(names.values()), lambda _: str(rows.path))
    return Instance(rows.name, ids, weights=_completed(table, list(names.values()), rows))


def _completed(table: np.ndarray, names: list[str], rows: Rows) -> np.ndarray:
    """If no pair is given in both directions, each cost holds for both."""
    np.fill_diagonal(table, np.nan)
    if np.isnan(table + table.T).all():
        table = np.fmax(table, table.T)
    np.fill_diagonal(table, 0)
    if (missing := np.isnan(table)).any():
        a, b = divmod(int(missing.argmax()), len(table))
        raise InputError(
            f"{rows.path}: there is no row from {names[a]!r} to {names[b]!r}. Pairs that are lacking: {missing.sum()}. "
            "Where there is no road, list the pair with an empty cost."
        )
    return table


def _titled_layout(rows: Rows) -> tuple[range, list[int]] | None:
    """The rows below a header that names an origin and a target, and the columns of those and of the cost."""
    for row in range(min(len(rows) - 1, HEADER_WITHIN)):
        header = rows.cells(row)
        if len(header) < 3 or len(header) > HEADER_WITHIN or names_coordinates(header):
            continue
        titles = [set(words(title)) for title in header]
        origins = [column for column, title in enumerate(titles) if title & _ORIGINS and not title & _TARGETS]
        targets = [column for column, title in enumerate(titles) if title & _TARGETS and not title & _ORIGINS]
        body = range(row + 1, len(rows))
        if origins and targets and _share_names(rows, body, origins[0], targets[0]):
            others = [column for column, title in enumerate(header) if title and column not in origins + targets]
            return body, [origins[0], targets[0], _cost_column(rows, row, others)]
    return None


def _share_names(rows: Rows, body: range, origin: int, target: int) -> bool:
    """Whether some stop is in both columns, and some starts several pairs. Windows under `from` and `to` are not so."""
    step = max(1, len(body) // 100_000)
    listed = [cells for row in body[::step] if len(cells := rows.cells(row)) > max(origin, target)]
    origins, targets = ({cells[column] for cells in listed} for column in (origin, target))
    is_square = len(rows.cells(body[0])) == len(body) + 1 and origin
    return bool(origins & targets) and len(origins) < len(listed) and not is_square


def _cost_column(rows: Rows, header_row: int, others: list[int]) -> int:
    header = rows.cells(header_row)
    titled = [column for column in others if fold(header[column]) in _COSTS]
    top = [rows.cells(row) for row in range(header_row + 1, min(len(rows), header_row + HEADER_WITHIN))]
    numeric = [
        column
        for column in others
        if any(amount("".join(cells[column : column + 1])) for cells in top)
        and words(header[column]) not in (["id"], ["fid"])
    ]
    if len(found := titled or numeric) != 1:
        choice = " or ".join(repr(header[column]) for column in found[:4]) or "no column"
        raise InputError(f"{rows.where(header_row)}: the cost of a pair may be in {choice}. Title one column `cost`.")
    return found[0]


def _bare_layout(rows: Rows) -> tuple[range, list[int]] | None:
    """Three columns under any titles or none, whose rows are just as many as the pairs of the stops that they name."""
    first = next((row for row in range(min(len(rows), HEADER_WITHIN)) if _is_pair(rows.cells(row))), len(rows))
    body = range(first, len(rows))
    if len(body) < 6 or any(names_coordinates(rows.cells(row)) for row in range(first)):
        return None
    if not all(_is_pair(rows.cells(row)) for row in body[:HEADER_WITHIN]):
        return None
    pairs = {tuple(rows.cells(row)[:2]) for row in body}
    count = len({name for pair in pairs for name in pair})
    sizes = (count**2, count * (count - 1), count * (count - 1) // 2, count * (count + 1) // 2)
    return (body, [0, 1, 2]) if len(pairs) == len(body) and len(body) in sizes else None


def _is_pair(cells: list[str]) -> bool:
    return len(cells) == 3 and (amount(cells[2]) is not None or cells[2].casefold() in NO_NUMBER)
