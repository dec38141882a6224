"""Shards: `.npy` files of records, each an instance's `points` and its `tour`, that are mapped and never loaded whole.

A folder's name carries the format version. A finished shard is `<number>-<rows>-<CRC-32>.npy`; one that is still being
labelled ends in `.partial.npy`, and has zeros for the tours to come.
"""

import warnings
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from filelock import FileLock

from datamodules.cache import cache_folder
from surefoot_base.files import replacing

FORMAT_VERSION = 1
SHARD_ROWS = 16_384
"""Each mapped shard holds a file open, and systems allow as few as 256."""


def shard_folder(name: str, cache: str | None) -> Path:
    """Where the shards of one data set live."""
    return cache_folder(cache_folder(cache) / f"tsp-v{FORMAT_VERSION}-{name}")


def records_of(points: np.ndarray, tours: np.ndarray | int = 0) -> np.ndarray:
    """Records (B,) of `points` (B, N, 2) and `tours` (B, N)."""
    nodes = points.shape[1]
    records = np.empty(len(points), dtype=[("points", "<f4", (nodes, 2)), ("tour", "<u2", (nodes,))])
    records["points"], records["tour"] = points, tours
    return records


def has_tour(records: np.ndarray) -> bool:
    """Whether each record's tour visits each node once."""
    return bool((np.sort(records["tour"]) == np.arange(records["tour"].shape[1])).all())


def open_shard(
    folder: Path,
    number: int,
    rows: int,
    make: Callable[[], np.ndarray],
    label: Callable[[np.ndarray], None] | None = None,
) -> np.ndarray:
    """Map a shard. If it is missing or damaged, one process builds it while any others wait.

    `make` gives the records, and `label` fills in the tours that they lack, in place. The file keeps those tours
    through an interruption.
    """
    stem = f"{number:05d}-{rows}"
    with FileLock(folder / f"{stem}.lock"):
        for path in folder.glob(f"{stem}-*.npy"):
            if path.stem == f"{stem}-{_checksum(path)}":
                return np.asarray(np.load(path, mmap_mode="r"))
            warnings.warn(f"{path} is damaged, so it is being rebuilt.", stacklevel=2)
            path.unlink()
        partial, records = folder / f"{stem}.partial.npy", make()
        if not _continues(partial, records):
            with replacing(partial) as temporary:
                np.save(temporary, records)
        if label:
            _label_in_place(partial, label)
        return np.asarray(np.load(partial.replace(folder / f"{stem}-{_checksum(partial)}.npy"), mmap_mode="r"))


def _label_in_place(path: Path, label: Callable[[np.ndarray], None]) -> None:
    records = np.load(path, mmap_mode="r+")
    label(np.asarray(records))
    records.flush()


def _continues(partial: Path, records: np.ndarray) -> bool:
    """Whether an interrupted run left a readable start on these instances."""
    try:
        started = np.load(partial, mmap_mode="r")
    except (OSError, ValueError, EOFError):
        return False
    return started.dtype == records.dtype and np.array_equal(started["points"], records["points"])


def _checksum(path: Path) -> str:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return f"{checksum:08x}"
