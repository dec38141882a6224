"""Plans each logged day knowing only the days before it, by habits and by the baselines."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from datamodules.routes.log import Day, Log
from dtsp.habits.baselines import last_week, weekday_counts
from dtsp.habits.fitting import fitted, updated
from dtsp.habits.planning import logged_day_routes, planned_legs, share_missed

FAMILIARITIES = (0.0, 0.25, 0.5, 0.75, 1.0)


class Outcome(NamedTuple):
    """One plan beside the logged day."""

    legs: np.ndarray
    """(L, 2) in driving order, as positions among the log's places"""
    missed: float
    length: float
    routes: int
    fits: bool
    """Whether the plan keeps to the day's capacity"""


class Replay(NamedTuple):
    day: Day
    logged: Outcome
    curve: dict[float, Outcome]
    """The plan at each familiarity"""
    baselines: dict[str, Outcome]

    @property
    def plan(self) -> Outcome:
        return self.curve[1.0]


def replay(log: Log, start: np.datetime64, refit_every: int) -> Iterator[Replay]:
    """Each day from `start` on, before which the log has at least one. The model takes in days as `update` does."""
    model, distances = fitted(log.before(start), refit_every), log.places.distances()

    def outcome(day: Day, legs: np.ndarray, fits: bool = True) -> Outcome:
        length, routes = distances[*legs.T].sum(), (legs[:, 0] == log.places.start).sum()
        return Outcome(legs, share_missed(day, legs), float(length), int(routes), fits)

    def planned(day: Day, chances: np.ndarray, familiarity: float = 1.0) -> Outcome:
        routes, fits = logged_day_routes(log.job(day), chances, familiarity)
        return outcome(day, planned_legs(day, routes), fits)

    for day in log.days[len(log.before(start).days) :]:
        past, job = log.before(day.date), log.job(day)
        model = updated(model, past)
        chances = model.chances(job)
        curve = {familiarity: planned(day, chances, familiarity) for familiarity in FAMILIARITIES}
        baselines = {rule.__name__: planned(day, rule(past, job)) for rule in (last_week, weekday_counts)}
        yield Replay(day, outcome(day, day.legs), curve, {"shortest": curve[0.0]} | baselines)
