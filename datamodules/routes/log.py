"""A log of delivery days: what was asked on each, and which legs the planners chose."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from datamodules.readers.stop_names import StopIndex
from solvers.fleet.vehicles import Fleet
from solvers.tsp import Instance

MAX_DAY_STOPS = 500
"""Every pair of a day's stops gets features, so time and memory grow with the square."""


class Job(NamedTuple):
    """All that is known before a day is planned."""

    date: np.datetime64
    instance: Instance
    fleet: Fleet


@dataclass(frozen=True, eq=False)
class Day:
    """One day of a log. Stops are positions among the log's places."""

    date: np.datetime64
    stops: np.ndarray
    """(N,) the depot, and then the stops to serve"""
    demands: np.ndarray
    """(N,) zeros if the task has no orders"""
    fleet: Fleet
    legs: np.ndarray
    """(L, 2) from and to, each leg once. A dirty log's need not form routes, nor keep to `stops`"""


@dataclass(frozen=True, eq=False)
class Log:
    """The `places`, whose start is the depot, and the `days` in order."""

    places: Instance
    days: Sequence[Day]
    day_first: bool | None = None
    """Whether its tables wrote the day before the month, if any showed it. Later dates are read likewise."""

    def before(self, date: np.datetime64) -> "Log":
        """What is known when `date` is planned. Every use of the past goes through here."""
        return replace(self, days=[day for day in self.days if day.date < date])

    def job(self, day: Day) -> Job:
        instance = replace(self.places.among(day.stops.tolist()), name=str(day.date), demands=day.demands)
        return Job(day.date, instance, day.fleet)

    def with_days_of(self, earlier: "Log") -> "Log":
        """This log, with the days that only `earlier` has. Their stops that are no longer among the places drop out."""
        index, dates = StopIndex(self.places.ids), {day.date for day in self.days}
        moved = np.array([-1 if (place := index.find(name)) is None else place for name in earlier.places.ids])
        days = list(self.days)
        for day in earlier.days:
            stops, legs = moved[day.stops], moved[day.legs]
            legs = legs[(legs >= 0).all(1)]
            if day.date not in dates and len(legs):
                days.append(replace(day, stops=stops[stops >= 0], demands=day.demands[stops >= 0], legs=legs))
        return replace(self, days=sorted(days, key=lambda day: str(day.date)))
