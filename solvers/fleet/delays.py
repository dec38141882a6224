"""Simulated days of traffic, drawn from a log of how long legs really took."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from solvers.fleet.plan import Timetable, exceeds

LATE_DAYS = 1_000
"""So many days are simulated that a stop right at the risk is late on about this many, within the next two limits."""
FEWEST_DAYS = 10_000
MOST_DAYS = 100_000
GLANCE = 16
"""A first look at a route takes one in this many of the days. It settles most routes."""

_SLACK = 1e-6
"""Simulated times have single precision, so they may pass a deadline by this share of the route's time."""


class Delays(NamedTuple):
    """A log of legs. For each logged day it has the ratios of the legs' actual times to their planned ones."""

    days: Sequence[np.ndarray]

    def quantile(self, share: float) -> float:
        """The ratio that this share of the simulated legs stay below."""
        ratios = np.concatenate(self.days)
        weights = np.concatenate([np.full(len(day), 1 / len(day)) for day in self.days])
        return float(np.quantile(ratios, share, weights=weights, method="inverted_cdf"))


class Traffic:
    """A fixed sample of simulated days.

    Each picks a logged day, and then each leg's ratio from that day's. So its legs share what that day's shared, such
    as rain. A short log has not seen all kinds of day, so each is also a little slower or quicker as a whole.
    """

    def __init__(self, delays: Delays, count: int, random: np.random.Generator) -> None:
        self.count = count
        self._random = random
        self._ratios = np.concatenate(delays.days).astype(np.float32)
        sizes = np.array([len(day) for day in delays.days])
        picked = np.resize(random.permutation(len(sizes)), count)
        self._sizes = sizes[picked]
        self._starts = (np.cumsum(sizes) - sizes)[picked]
        # By Student's law, a new day varies more than n logged ones do, by about 4 / n of their variance.
        levels = np.log([day.mean() for day in delays.days])
        doubt = levels.std() * np.sqrt(4 / len(levels))
        self._levels = np.exp(random.normal(0, doubt, count)).astype(np.float32)
        self._legs: list[np.ndarray] = []

    def late_chances(self, times: Timetable, days: int | None = None) -> np.ndarray:
        """The share of the days, or of the first `days`, on which a route is late at each of its visits."""
        days = days or self.count
        leaves = times.earliest[0]
        drives, service = times.drives.tolist(), times.service.tolist()
        earliest = (times.earliest - leaves).tolist()
        latest = ((times.latest - leaves) * (1 + _SLACK)).tolist()
        clock = np.zeros(days, np.float32)
        late = np.zeros(len(drives))
        for visit in range(1, len(drives)):
            clock += self._leg(visit - 1)[:days] * drives[visit]
            late[visit] = np.count_nonzero(clock > latest[visit])
            if earliest[visit] > 0:
                np.maximum(clock, earliest[visit], out=clock)
            clock += service[visit]
        return late / days

    def _leg(self, number: int) -> np.ndarray:
        """The ratio of a route's leg of that number, on each day. All routes use the same, so they compare fairly."""
        while len(self._legs) <= number:
            rows = self._starts + (self._random.random(self.count) * self._sizes).astype(np.int64)
            self._legs.append(self._ratios[rows] * self._levels)
        return self._legs[number]


class Judge:
    """Tells from simulated days whether a route holds at a risk, and reports on the final plan from other days."""

    def __init__(self, delays: Delays, risk: float, seed: int) -> None:
        self.delays = delays
        self.risk = risk
        days = int(np.clip(LATE_DAYS / risk, FEWEST_DAYS, MOST_DAYS))
        self._choosing = Traffic(delays, days, np.random.default_rng([seed, 0]))
        self._reporting = Traffic(delays, days, np.random.default_rng([seed, 1]))
        self._error = np.sqrt(risk * (1 - risk) / days)
        self.limit = risk - 3 * np.sqrt(2) * self._error
        """The most that a chance may be on the days that choose. A search finds the routes that were lucky on those, so
        this is below the risk by three standard errors of the difference between the two samples."""

    def chances(self, times: Timetable) -> np.ndarray:
        """Each visit's chance of being late, on the days that choose. One that is late even as planned has 1."""
        chances = self._choosing.late_chances(times, self._choosing.count // GLANCE)
        if abs(chances.max() - self.limit) < 3 * self._error * np.sqrt(GLANCE):
            chances = self._choosing.late_chances(times)
        chances[exceeds(np.maximum(times.arrivals(), times.earliest), times.latest)] = 1
        return chances

    def report(self, times: Timetable) -> np.ndarray:
        """Each visit's chance of being late, on days that had no part in choosing the plan."""
        return self._reporting.late_chances(times)
