"""Where shards come from: uniform instances with a heuristic's tours, or a user's file in the line format."""

import hashlib
from functools import partial
from itertools import islice

import numpy as np
from tqdm import tqdm

from datamodules.cache import fingerprint
from datamodules.readers.lines import instance_lines, parse_line
from datamodules.tsp.shards import SHARD_ROWS, has_tour, open_shard, records_of, shard_folder
from solvers.errors import InputError
from solvers.threads import thread_count
from solvers.tsp.distances import into_unit_square
from solvers.tsp.heuristics import Heuristic, from_first_node, heuristic_tours

SPLITS = ("train", "val", "test")


def progress(description: str, total: int | None) -> tqdm:
    """A bar that appears only if there is a wait."""
    return tqdm(desc=description, total=total, unit=" instances", delay=2, mininterval=1, smoothing=0.05)


def uniform_shards(
    split: str, rows: int, nodes: int, heuristic: Heuristic, seed: int, cache: str | None, threads: int | None
) -> list[np.ndarray]:
    """Instances in the unit square. They depend on the split, the size and the seed, so heuristics share them."""
    folder = shard_folder(f"{nodes}-{heuristic}-seed{seed}-{split}", cache)
    shards = []
    with progress(f"{heuristic.upper()} tours ({split})", rows) as bar:
        for number, start in enumerate(range(0, rows, SHARD_ROWS)):
            size = min(SHARD_ROWS, rows - start)
            entropy = np.random.SeedSequence(seed, spawn_key=(nodes, SPLITS.index(split), number))
            label = partial(_label, heuristic, int(entropy.spawn(1)[0].generate_state(1, np.uint64)[0]), threads, bar)
            shards.append(open_shard(folder, number, size, partial(_uniform, entropy, size, nodes), label))
            bar.update(start + size - bar.n)
    return shards


def relabelled_shards(
    shards: list[np.ndarray], heuristic: Heuristic, seed: int, cache: str | None, threads: int | None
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


def file_shards(path: str, nodes: int, cache: str | None) -> list[np.ndarray]:
    """A file's instances, each moved into the unit square, and its tours. The cache follows the file's content."""
    shards: list[np.ndarray] = []
    lines = instance_lines(path)
    with progress(f"Reading {path}", None) as bar:
        while chunk := list(islice(lines, SHARD_ROWS)):
            digest = hashlib.sha256("\n".join(text for _, text in chunk).encode()).hexdigest()[:24]
            folder = shard_folder(f"{nodes}-file-{digest}", cache)
            shards.append(open_shard(folder, 0, len(chunk), partial(_parsed, chunk, nodes)))
            bar.update(len(chunk))
    return shards


def _uniform(entropy: np.random.SeedSequence, rows: int, nodes: int) -> np.ndarray:
    return records_of(np.random.default_rng(entropy).random((rows, nodes, 2), dtype=np.float32))


def _label(heuristic: Heuristic, seed: int, threads: int | None, bar: tqdm, records: np.ndarray) -> None:
    # Small enough that an interruption of annealing loses a few seconds.
    rows = 64 * thread_count(threads)
    for start in range(0, len(records), rows):
        block = records[start : start + rows]
        if not has_tour(block):
            block["tour"] = heuristic_tours(block["points"], heuristic, seed + start, threads)
        bar.update(len(block))


def _parsed(lines: list[tuple[str, str]], nodes: int) -> np.ndarray:
    instances, tours = [], []
    for where, text in lines:
        points, tour = parse_line(text, where)
        if len(points) != nodes:
            raise InputError(
                f"{where}: {len(points)} nodes, but data.nodes is {nodes}. "
                "All lines must have one size, and --data.nodes must give it."
            )
        if tour is None:
            raise InputError(f"{where}: there is no tour. End the line with `output` and the nodes in order, from 1.")
        instances.append(points)
        tours.append(from_first_node(tour))
    return records_of(into_unit_square(np.stack(instances)), np.stack(tours))
