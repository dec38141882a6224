"""Where shards come from: random instances with a heuristic's tours, or a user's files."""

import hashlib
from collections.abc import Sequence
from functools import partial
from typing import Literal, get_args

import numpy as np
from tqdm import tqdm

from datamodules.cache import fingerprint
from datamodules.readers.lines import parse_line
from datamodules.tsp.layouts import LAYOUTS, Layout, draw_points
from datamodules.tsp.shards import SHARD_ROWS, has_tour, open_shard, records_of, shard_folder
from datamodules.tsp.tour_files import tour_lines
from solvers.threads import thread_count
from solvers.tsp.distances import into_unit_square
from solvers.tsp.heuristics import from_first_node, heuristic_tours
from surefoot_base.errors import InputError

MAX_TRAINING_NODES = 1_000
SPLITS = ("train", "val", "test")
Teacher = Literal["nn", "ni", "fi", "sa", "ils", "random"]
"""What makes the tours to learn from: a heuristic, or a random order, which is the control for what they teach."""
TEACHERS: tuple[Teacher, ...] = get_args(Teacher)


def progress(description: str, total: int | None) -> tqdm:
    """A bar that appears only if there is a wait."""
    return tqdm(desc=description, total=total, unit=" instances", delay=2, mininterval=1, smoothing=0.05)


def random_shards(
    split: str,
    rows: int,
    nodes: int,
    heuristic: Teacher,
    layout: Layout,
    seed: int,
    cache: str | None,
    threads: int | None,
) -> list[np.ndarray]:
    """Instances in the unit square. They do not depend on the heuristic, so heuristics share them."""
    kind = (LAYOUTS.index(layout),) if layout != "uniform" else ()
    folder = shard_folder(f"{nodes}-{heuristic}-seed{seed}-{split}" + f"-{layout}" * len(kind), cache)
    shards = []
    with progress(f"{heuristic.upper()} tours ({split})", rows) as bar:
        for number, start in enumerate(range(0, rows, SHARD_ROWS)):
            size = min(SHARD_ROWS, rows - start)
            entropy = np.random.SeedSequence(seed, spawn_key=(nodes, SPLITS.index(split), number, *kind))
            label = partial(_label, heuristic, int(entropy.spawn(1)[0].generate_state(1, np.uint64)[0]), threads, bar)
            shards.append(open_shard(folder, number, size, partial(_random, layout, entropy, size, nodes), label))
            bar.update(start + size - bar.n)
    return shards


def relabelled_shards(
    shards: list[np.ndarray], heuristic: Teacher, seed: int, cache: str | None, threads: int | None
) -> list[np.ndarray]:
    """The same instances, with a heuristic's tours in the place of their own."""
    folder = shard_folder(f"{heuristic}-seed{seed}-{fingerprint([shard['points'] for shard in shards])}", cache)
    with progress(f"{heuristic.upper()} tours", sum(map(len, shards))) as bar:
        return [
            open_shard(
                folder,
                number,
                len(shard),
                partial(records_of, shard["points"]),
                partial(_label, heuristic, seed + number * SHARD_ROWS, threads, bar),
            )
            for number, shard in enumerate(shards)
        ]


def file_shards(
    path: str, sizes: Sequence[int], cache: str | None, tours_needed: bool = True
) -> dict[int, list[np.ndarray]]:
    """A file's tours by size, each instance moved into the unit square. With no `sizes`, any are taken.

    The cache follows the file's content. Unless `tours_needed`, the file may have none, and the shards then have zeros.
    """
    shards: dict[int, list[np.ndarray]] = {}
    waiting: dict[int, list[tuple[str, str]]] = {}

    def store(nodes: int) -> None:
        chunk = waiting.pop(nodes)
        digest = hashlib.sha256("\n".join(text for _, text in chunk).encode()).hexdigest()[:24]
        folder = shard_folder(f"{nodes}-file-{digest}", cache)
        shard = open_shard(folder, 0, len(chunk), partial(_parsed, chunk))
        # A mapped shard holds a file open, and a file may have hundreds of sizes.
        shards.setdefault(nodes, []).append(shard if len(chunk) == SHARD_ROWS else shard.copy())
        bar.update(len(chunk))

    with progress(f"Reading {path}", None) as bar:
        for where, text in tour_lines(path, tours_needed):
            nodes = len(text.lower().partition("output")[0].split()) // 2
            if not (nodes in sizes if sizes else 2 <= nodes <= MAX_TRAINING_NODES):
                parse_line(text, where)
                allowed = f"data.nodes is {', '.join(map(str, sizes))}. Set it, or let it be null for any size"
                limits = f"training takes from 2 to {MAX_TRAINING_NODES}"
                raise InputError(f"{where}: {nodes} nodes, but {allowed if sizes else limits}.")
            waiting.setdefault(nodes, []).append((where, text))
            if len(waiting[nodes]) == SHARD_ROWS:
                store(nodes)
        for nodes in list(waiting):
            store(nodes)
    return dict(sorted(shards.items()))


def _random(layout: Layout, entropy: np.random.SeedSequence, rows: int, nodes: int) -> np.ndarray:
    return records_of(draw_points(layout, rows, nodes, np.random.default_rng(entropy)))


def _label(heuristic: Teacher, seed: int, threads: int | None, bar: tqdm, records: np.ndarray) -> None:
    # Small enough that an interruption of annealing loses a few seconds.
    rows = 64 * thread_count(threads)
    for start in range(0, len(records), rows):
        block = records[start : start + rows]
        if not has_tour(block):
            block["tour"] = _tours(block["points"], heuristic, seed + start, threads)
        bar.update(len(block))


def _tours(points: np.ndarray, teacher: Teacher, seed: int, threads: int | None) -> np.ndarray:
    """Instance i has the seed `seed + i`, so that its tour does not depend on the threads."""
    if teacher != "random":
        return heuristic_tours(points, teacher, seed, threads)
    count, nodes = points.shape[:2]
    return from_first_node(np.stack([np.random.default_rng(seed + row).permutation(nodes) for row in range(count)]))


def _parsed(lines: list[tuple[str, str]]) -> np.ndarray:
    instances, tours = [], []
    for where, text in lines:
        points, tour = parse_line(text, where)
        instances.append(points)
        tours.append(np.zeros(len(points), dtype=int) if tour is None else from_first_node(tour))
    return records_of(into_unit_square(np.stack(instances)), np.stack(tours))
