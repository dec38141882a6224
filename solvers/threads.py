"""Spreads a batch over threads.

Kernels are serial and release the GIL. numba's own `parallel=True` would reset torch's thread count and kill forked
DataLoader workers.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from surefoot_base.errors import require


def thread_count(threads: int | None = None) -> int:
    """`threads`, or else `$OMP_NUM_THREADS` as for torch, or else the number of cores that this process may use."""
    if threads is not None:
        require(threads >= 1, "threads", threads, "at least 1")
        return threads
    if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(limit) > 0:
        return int(limit)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(work: Callable[[int, int], object], count: int, threads: int | None = None, chunk: int = 1) -> None:
    """Call `work(start, stop)` on slices of `range(count)` of at most `chunk` items, each on the next free thread.

    `work` writes its results by index, so they do not depend on the threads. An error or Ctrl-C ends the batch once
    the running slices finish.
    """
    slices = [(start, min(start + chunk, count)) for start in range(0, count, chunk)]
    workers = min(thread_count(threads), len(slices))
    pending = iter(slices)

    def drain() -> None:
        try:
            for start, stop in pending:
                work(start, stop)
        finally:
            slices.clear()

    if workers <= 1:
        drain()
        return
    with ThreadPoolExecutor(workers - 1) as pool:
        others = [pool.submit(drain) for _ in range(workers - 1)]
        drain()
        for other in others:
            other.result()
