"""The line format: an instance a line, as `x1 y1 x2 y2 ...`, then `output t1 ... t1` where a tour is known."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from datamodules.readers.numbers import parse_numbers, parse_whole
from solvers.tsp import Instance
from solvers.tsp.distances import MAX_NODES
from surefoot_base.errors import InputError
from surefoot_base.files import text_lines


def read_lines(path: str | Path) -> list[Instance]:
    """The instances of a file, each named for its place in it, from 1. Their sizes may differ."""
    instances = []
    for number, (where, text) in enumerate(instance_lines(path), 1):
        points, _ = parse_line(text, where)
        instances.append(Instance(str(number), range(1, len(points) + 1), points))
    return instances


def instance_lines(path: str | Path) -> Iterator[tuple[str, str]]:
    """The place and the text of each line but blank ones and `#` comments. Training files are too large to hold."""
    found = False
    for number, line in enumerate(text_lines(path), 1):
        if (text := line.strip()) and not text.startswith("#"):
            found = True
            yield f"{path}, line {number}", text
    if not found:
        raise InputError(f"{path}: the file holds no instance.")


def parse_line(text: str, where: str) -> tuple[np.ndarray, np.ndarray | None]:
    """The points (N, 2), and the tour (N,) counted from 0 if the line has one."""
    coordinates, marked, stops = text.lower().partition("output")
    values = parse_numbers(coordinates.split(), where)
    if len(values) == 0 or len(values) % 2:
        raise InputError(f"{where}: {len(values)} coordinates, but each node needs an x and a y.")
    count = len(values) // 2
    if count > MAX_NODES:
        raise InputError(f"{where}: {count} nodes are past the limit of {MAX_NODES}.")
    return values.reshape(count, 2), _parse_tour(stops.split(), count, where) if marked else None


def _parse_tour(words: list[str], count: int, where: str) -> np.ndarray:
    stops = [int(word) if word.isdecimal() and len(word) < 9 else parse_whole(word, where) for word in words]
    if len(stops) > 1 and stops[0] == stops[-1]:
        stops.pop()
    return tour_positions([(where, stop) for stop in stops], range(1, count + 1), where)


def tour_positions(stops: list[tuple[str, int]], ids: Sequence[int | str], where: str) -> np.ndarray:
    """The positions (N,) in `ids` of a tour's stops, each given with its place in the file. It must visit each once."""
    unvisited = {node: position for position, node in enumerate(ids)}
    tour = []
    for place, stop in stops:
        if stop not in unvisited:
            cause = " twice" if stop in ids else f", but the {len(ids)} nodes run from {ids[0]} to {ids[-1]}"
            raise InputError(f"{place}: the tour visits node {stop}{cause}.")
        tour.append(unvisited.pop(stop))
    if unvisited:
        missed = next(iter(unvisited))
        raise InputError(f"{where}: the tour visits {len(tour)} of the {len(ids)} nodes, and misses node {missed}.")
    return np.array(tour)
