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


def fastest(work: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.process_time) -> float:
    """The least CPU seconds of several calls, so that compilation and other processes count for little."""
    seconds = []
    for _ in range(repeats):
        began = clock()
        work()
        seconds.append(clock() - began)
    return min(seconds)


class Process(NamedTuple):
    seconds: float
    """From the start of the process to its end."""
    megabytes: float
    """The peak resident memory, as Linux counts it."""
    output: str
    cpu_seconds: float


def run_python(scratch: Path, *arguments: object, folder: Path | None = None) -> Process:
    """Run Python with these arguments, here or in a `folder`. Surefoot's cache lies under `scratch`."""
    settings, began = os.environ | {"SUREFOOT_CACHE": str(scratch / "cache")}, time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        command = [sys.executable, *map(str, arguments)]
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, env=settings, stdout=log, stderr=log).pid, 0)
        seconds = time.perf_counter() - began
        log.seek(0)
        output = log.read()
    if status:
        raise RuntimeError(output)
    return Process(seconds, usage.ru_maxrss / 1024, output, usage.ru_utime + usage.ru_stime)


class Fit(NamedTuple):
    seconds: float
    megabytes: float
    result: dict[str, Any]
    folder: Path


def fit(scratch: Path, *options: object) -> Fit:
    """Run `lightning fit`, with its cache and its run folder under `scratch`."""
    folder = Path(tempfile.mkdtemp(dir=scratch), "version_0")
    process = run_python(scratch, "-m", "surefoot", "fit", *options, f"--trainer.default_root_dir={folder.parent}")
    return Fit(process.seconds, process.megabytes, json.loads((folder / "result.json").read_text()), folder)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))
