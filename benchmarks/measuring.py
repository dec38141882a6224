"""Timing, and training runs in processes of their own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple


def fastest(work: Callable[[], object], repeats: int = 3) -> float:
    """The least seconds of several calls, so that compilation and other processes count for little."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return min(seconds)


class Fit(NamedTuple):
    seconds: float
    """From the start of the process to its end."""
    megabytes: float
    """The peak resident memory, as Linux counts it."""
    result: dict[str, Any]
    folder: Path


def fit(scratch: Path, *options: object) -> Fit:
    """Run `lightning fit`, with its cache and its run folder under `scratch`."""
    root = Path(tempfile.mkdtemp(dir=scratch))
    command = [sys.executable, "-m", "surefoot", "fit", *map(str, options), f"--trainer.default_root_dir={root}"]
    began = time.perf_counter()
    with (root / "log.txt").open("w") as log:
        settings = os.environ | {"SUREFOOT_CACHE": str(scratch / "cache")}
        process = subprocess.Popen(command, env=settings, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    seconds, folder = time.perf_counter() - began, root / "version_0"
    if status:
        raise RuntimeError((root / "log.txt").read_text())
    return Fit(seconds, usage.ru_maxrss / 1024, json.loads((folder / "result.json").read_text()), folder)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))
