"""Weighs the network against weekday counts, by how each would have done on the latest days.

The network follows a change of customers at once. Where planners repeat each weekday's routes, plain counts are as good
or better. Which of the two times it is shows in their recent record.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import expit

from datamodules.routes.log import Day, Job, Log
from dtsp.habits.baselines import weekday_counts
from dtsp.habits.planning import share_missed

RECENT_DAYS = 14
RECENT_PAIRS = 250_000
"""Fewer days count if theirs are more pairs of stops than this, since each takes time."""
HALF_LIFE = 12
SAME_WEEKDAY = 5
"""A day of the same weekday counts this many times."""
CLEAR_LEAD = 0.001
"""A lead of a few times this share of the legs gets nearly all the weight. An even mix is worse than the better one."""


def weighed_chances(network: Callable[[Job], np.ndarray], log: Log, job: Job) -> np.ndarray:
    """(N, N) the `network`'s chances for the job's legs, mixed with weekday counts. No day from the job's on counts."""
    past = log.before(job.date)
    days = past.days[1:][::-1][:RECENT_DAYS]
    days = days[: int(np.searchsorted(np.cumsum([len(day.stops) ** 2 for day in days]), RECENT_PAIRS, "right"))]
    if not days:
        return network(job)
    # By how much the counts missed fewer legs than the network did.
    leads = [_missed(day, network(log.job(day))) - _missed(day, weekday_counts(log, log.job(day))) for day in days]
    ages = np.array([(job.date - day.date).astype(int) for day in days])
    weights = 0.5 ** ((ages - ages.min()) / HALF_LIFE) * np.where(ages % 7 == 0, SAME_WEEKDAY, 1)
    share = expit(np.average(leads, weights=weights) / CLEAR_LEAD)
    return (1 - share) * network(job) + share * weekday_counts(log, job)


def _missed(day: Day, chances: np.ndarray) -> float:
    """The share of a day's legs that are missed by the likeliest assignment of a successor to each stop.

    That stands in for a plan, and takes far less time. The depot takes part once for each vehicle.
    """
    stops = np.append(np.zeros(min(day.fleet.vehicles, len(chances)), int), np.arange(1, len(chances)))
    worth = np.sqrt(chances)[np.ix_(stops, stops)]
    worth[stops[:, None] == stops] = -len(stops)
    origins, targets = linear_sum_assignment(worth, maximize=True)
    return share_missed(day, day.stops[np.column_stack([stops[origins], stops[targets]])])
