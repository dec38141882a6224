"""Solves that may take long: each has a clock, and runs in the background so that Ctrl-C can stop it."""

import math
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

from solvers.solutions import Settings
from solvers.threads import thread_count


class Clock:
    """The time that one instance has left."""

    def __init__(self, seconds: float | None = None) -> None:
        self._end = math.inf if seconds is None else time.monotonic() + seconds
        self.interrupt: Callable[[], object] = lambda: None
        """A solver that does not watch the clock puts here the way to stop it."""

    @property
    def left(self) -> float:
        return max(self._end - time.monotonic(), 0.0)

    def spend(self, seconds: float) -> None:
        self._end -= seconds

    def stop(self) -> None:
        self._end = -math.inf
        self.interrupt()


def run_each(work: Callable[[int, Clock], object], count: int, settings: Settings) -> None:
    """Call `work(k, clock)` for each instance. An error or Ctrl-C stops the running solves, and ends the batch."""
    instances = list(range(count))
    pending, clocks = iter(instances), [Clock() for _ in range(min(thread_count(settings.threads), count))]

    def drain(worker: int) -> None:
        for k in pending:
            clocks[worker] = Clock(settings.time_limit)
            work(k, clocks[worker])

    workers = [_pool(os.getpid()).submit(drain, worker) for worker in range(len(clocks))]
    try:
        # On Windows, Ctrl-C does not end a wait that has no timeout.
        while not all(worker.done() for worker in workers):
            for worker in wait(workers, 0.2, "FIRST_EXCEPTION").done:
                worker.result()
        for worker in workers:
            worker.result()
    finally:
        instances.clear()
        while not all(worker.done() for worker in workers):
            for clock in clocks:
                clock.stop()
            wait(workers, 0.001)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Threads that live on, each with the solvers that it has set up. A forked process needs its own."""
    return ThreadPoolExecutor(1024, f"solver-{process}")
