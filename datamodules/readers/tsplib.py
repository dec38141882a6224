"""TSPLIB's instances, symmetric or not, and its tours."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from datamodules.readers.lines import tour_positions
from datamodules.readers.numbers import parse_numbers, parse_whole, quoted
from datamodules.readers.tsplib_sections import Sections, read_sections
from solvers.tsp import Instance
from solvers.tsp.distances import MAX_NODES
from surefoot_base.errors import InputError

WEIGHT_TYPES = ("EUC_2D", "EXACT_2D", "CEIL_2D", "ATT", "GEO", "EXPLICIT")
FLATTENED_BELOW = 2
"""Rounding distorts a map whose neighbouring points are closer than this."""
# Whether each layout runs along the rows of the upper triangle, and whether it has the diagonal. The columns of one
# triangle are the rows of the other.
TRIANGLES = {
    "UPPER_ROW": (True, False),
    "LOWER_ROW": (False, False),
    "UPPER_DIAG_ROW": (True, True),
    "LOWER_DIAG_ROW": (False, True),
    "UPPER_COL": (False, False),
    "LOWER_COL": (True, False),
    "UPPER_DIAG_COL": (False, True),
    "LOWER_DIAG_COL": (True, True),
}


def read_tsplib(path: str | Path) -> Instance:
    """The instance of a `.tsp` or `.atsp` file."""
    sections = read_sections(path)
    kind = sections.choice("TYPE", ("TSP", "ATSP")) if "TYPE" in sections.entries else None
    rule = sections.choice("EDGE_WEIGHT_TYPE", WEIGHT_TYPES)
    count = _dimension(sections)
    name = (sections.entries["NAME"].text if "NAME" in sections.entries else "") or Path(path).stem
    if rule != "EXPLICIT":
        ids, points = _nodes(sections, "NODE_COORD_SECTION", count)
        if rule in ("EUC_2D", "CEIL_2D"):
            refuse_flattening(sections.entry("EDGE_WEIGHT_TYPE").where, rule, points)
        rule = "euclidean" if rule == "EXACT_2D" else rule
        return Instance(name, ids, points, rule, fixed_edges=_fixed_edges(sections, ids))
    weights, ids, shown = _weights(sections, count, kind == "TSP"), list(range(1, count + 1)), None
    for section in ("NODE_COORD_SECTION", "DISPLAY_DATA_SECTION"):
        if section in sections.bodies:
            # The table's rows follow the ids, however the coordinates are listed.
            listed, points = _nodes(sections, section, count)
            ids, shown = sorted(listed), points[np.argsort(listed)]
    return Instance(name, ids, shown, weights=weights, fixed_edges=_fixed_edges(sections, ids))


def read_tour(path: str | Path, instance: Instance) -> np.ndarray:
    """The tour (N,) of a `.tour` file, as positions in `instance.ids`."""
    sections = read_sections(path)
    if "DIMENSION" in sections.entries and (count := _dimension(sections)) != len(instance):
        where = sections.entry("DIMENSION").where
        raise InputError(f"{where}: DIMENSION is {count}, but {instance.name} has {len(instance)} nodes.")
    return tour_positions(_listed(sections, "TOUR_SECTION"), instance.ids, sections.entry("TOUR_SECTION").where)


def _dimension(sections: Sections) -> int:
    where, text = sections.entry("DIMENSION")
    count = parse_whole(text, where)
    if not 1 <= count <= MAX_NODES:
        raise InputError(f"{where}: DIMENSION is {count}, but it must be from 1 to {MAX_NODES}.")
    return count


def _nodes(sections: Sections, section: str, count: int) -> tuple[list[int], np.ndarray]:
    points: dict[int, np.ndarray] = {}
    for where, text in sections.body(section):
        first, *rest = text.split()
        node, point = parse_whole(first, where), parse_numbers(rest, where)
        if len(point) != 2:
            raise InputError(f"{where}: {quoted(text)} has {len(point)} coordinates after its id, and a node needs 2.")
        if node in points:
            raise InputError(f"{where}: node {node} is listed a second time.")
        points[node] = point
    if len(points) != count:
        where = sections.entry("DIMENSION").where
        raise InputError(f"{where}: DIMENSION is {count}, but {section} lists {len(points)} nodes.")
    return list(points), np.stack(list(points.values()))


def refuse_flattening(where: str, rule: str, points: np.ndarray) -> None:
    """These rules round each distance to a whole number, which leaves nothing of a map as small as the unit square."""
    spacing = np.ptp(points, axis=0).max() / np.sqrt(len(points))
    if 0 < spacing < FLATTENED_BELOW and not np.array_equal(points, points.round()):
        raise InputError(
            f"{where}: {rule} rounds each distance to a whole number, and these points are only about {spacing:.2g} "
            "apart, so long and short tours would measure alike. Write EXACT_2D in its place, or scale the points up."
        )


def _weights(sections: Sections, count: int, symmetric: bool) -> np.ndarray:
    layout = sections.choice("EDGE_WEIGHT_FORMAT", ("FULL_MATRIX", *TRIANGLES))
    lines = sections.body("EDGE_WEIGHT_SECTION")
    rows = [parse_numbers(text.split(), where) for where, text in lines]
    values = np.concatenate([np.empty(0), *rows])
    upper, diagonal = TRIANGLES.get(layout, (False, False))
    needed = count * count if layout == "FULL_MATRIX" else count * (count + (1 if diagonal else -1)) // 2
    if len(values) != needed:
        raise InputError(
            f"{sections.entry('DIMENSION').where}: DIMENSION is {count}, so {layout} needs {needed} weights, "
            f"but EDGE_WEIGHT_SECTION lists {len(values)}."
        )
    if layout == "FULL_MATRIX":
        weights = values.reshape(count, count)
        if symmetric and (uneven := np.tril(weights != weights.T)).any():
            a, b = divmod(int(uneven.argmax()), count)
            where = lines[np.searchsorted(np.cumsum([len(row) for row in rows]), a * count + b, side="right")].where
            raise InputError(
                f"{where}: the weight from node {a + 1} to node {b + 1} is {weights[a, b]:g}, but back it is "
                f"{weights[b, a]:g}. For costs that differ by direction, write TYPE: ATSP."
            )
    else:
        lower = np.tri(count, k=0 if diagonal else -1, dtype=bool)
        weights, listed = np.zeros((count, count)), lower.T if upper else lower
        weights[listed] = weights.T[listed] = values
    np.fill_diagonal(weights, 0)
    return weights


def _fixed_edges(sections: Sections, ids: Sequence[int]) -> list[tuple[int, int]]:
    if "FIXED_EDGES_SECTION" not in sections.bodies:
        return []
    ends, positions = _listed(sections, "FIXED_EDGES_SECTION"), {node: place for place, node in enumerate(ids)}
    for where, node in ends:
        if node not in positions:
            raise InputError(f"{where}: a fixed edge ends at node {node}, which does not exist.")
    edges = []
    # An end that is left over is paired with itself.
    for (where, a), (_, b) in zip(ends[::2], ends[1::2] + ends[-1:], strict=False):
        if a == b:
            raise InputError(f"{where}: the fixed edge at node {a} needs another node at its other end.")
        edges.append((positions[a], positions[b]))
    return edges


def _listed(sections: Sections, section: str) -> list[tuple[str, int]]:
    """The ids of a section, each with its place, without the -1 that ends it."""
    ids = [(where, parse_whole(word, where)) for where, word in sections.words(section)]
    while ids and ids[-1][1] == -1:
        ids.pop()
    return ids
