"""How long a search may go on."""

import math
import time
from collections.abc import Callable

Progress = Callable[[float], object]
"""Is told what share of a search is done."""


def time_left(seconds: float | None, began: float) -> float | None:
    """What remains of a time limit that began at that reading of `time.perf_counter`. It is always above 0."""
    return None if seconds is None else max(seconds - (time.perf_counter() - began), 1e-9)


class Effort:
    """A number of iterations and perhaps of seconds, which all stages of a search share. The clock starts at once."""

    def __init__(self, iterations: float, seconds: float | None = None, progress: Progress | None = None) -> None:
        self._iterations = iterations
        self._seconds = seconds or math.inf
        self._progress = progress
        self._began = time.perf_counter()
        self._done = 0

    @property
    def spent(self) -> float:
        """The share that is used up, of the iterations or the seconds, whichever is larger."""
        return max(self._done / self._iterations, (time.perf_counter() - self._began) / self._seconds)

    def after(self, share: float) -> float:
        """How much will be spent after this share of what is left."""
        spent = min(self.spent, 1.0)
        return spent + share * (1 - spent)

    def goes_on(self, until: float) -> bool:
        """Count an iteration, and say whether less than the share `until` is spent."""
        self._done += 1
        spent = self.spent
        if self._progress:
            self._progress(min(spent, 1.0))
        return spent < until
