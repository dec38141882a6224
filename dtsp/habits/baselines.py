"""What a planner could do without learning. Each gives every leg of a job a score (N, N) between 0 and 1."""

import numpy as np

from datamodules.routes.features import recall
from datamodules.routes.log import Job, Log

HALF_LIFE = 4
"""After so many days, a day counts half in the weekday counts."""


def last_week(log: Log, job: Job) -> np.ndarray:
    """1 for the legs of the latest day of the same weekday, or else of the latest day. Distance settles the rest."""
    past = recall(log, job)
    latest = np.lexsort([-past.ages, past.ages % 7 == 0])[-1]
    return past.legs[[latest]].toarray().reshape(len(job.instance), -1)


def weekday_counts(log: Log, job: Job) -> np.ndarray:
    """How often each leg was driven on this weekday, as a share of those days. Recent ones count more."""
    past = recall(log, job)
    alike = past.ages % 7 == 0
    weights = 0.5 ** ((past.ages - past.ages.min()) / HALF_LIFE) * (alike if alike.any() else 1)
    return (weights @ past.legs).reshape(len(job.instance), -1) / weights.sum()
