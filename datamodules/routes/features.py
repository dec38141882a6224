"""What the past and the map tell about each leg of a day.

Most features are a leg's frequency among the past days that had both of its stops. Each has its own weights for those
days: by age, by weekday, or by likeness to the day at hand. The network learns which to trust.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from datamodules.readers.stop_names import StopIndex
from datamodules.routes.log import Job, Log

LOOK_BACK = 400
"""The most logged days that count."""
HALF_LIVES = (1.5, 10, 60)
"""After so many days, a day counts half."""
WEEKDAY_HALF_LIVES = (3, 12, 60)
SHARPNESSES = (15, 50)
"""How fast a day's weight falls as it is less like the day at hand."""
MOST_SKIPPED = 4
MAP_FEATURES, COUNTS, WEIGHTINGS = 12, 5, 10
FEATURES = MAP_FEATURES + COUNTS * WEIGHTINGS
"""First those of the map, and then each count under each weighting of the past days."""
NEARNESS = 0
"""The feature that is minus the logarithm of a leg's rank by distance."""


class Past(NamedTuple):
    """The H days before a job, as far as they concern its N stops."""

    ages: np.ndarray
    """(H,) in days"""
    present: np.ndarray
    """(H, N) 1 where the day had the stop"""
    demands: np.ndarray
    """(H, N)"""
    sizes: np.ndarray
    """(H, 3) the day's count of stops, its whole demand and its vehicles"""
    legs: sparse.csr_array
    """(H, N N) 1 where the leg was driven"""
    shortcuts: sparse.csr_array
    """(H, N N) the legs that are left when the stops that the job lacks are skipped"""
    together: sparse.csr_array
    """(H, N N) 1 where the two stops were on one route"""


def recall(log: Log, job: Job, hidden: np.ndarray | None = None) -> Past:
    """The job's stops in the days before it. Those of the mask `hidden` (N,) count as never seen."""
    days, count, index = log.before(job.date).days[-LOOK_BACK:], len(job.instance), StopIndex(log.places.ids)
    # Each of the log's places has its position in the job, or -1.
    local = np.full(len(log.places), -1)
    for position, name in enumerate(job.instance.ids):
        if (place := index.find(name)) is not None and (hidden is None or not hidden[position]):
            local[place] = position
    # The last column takes the stops that the job lacks.
    present, demands = np.zeros((2, len(days), count + 1))
    for number, day in enumerate(days):
        present[number, local[day.legs]], demands[number, local[day.stops]] = 1, day.demands
    when = np.repeat(np.arange(len(days)), [len(day.legs) for day in days])
    origins, targets = np.concatenate([np.empty((0, 2), np.int64), *(day.legs for day in days)]).T
    successors, onward = np.full((len(days), len(local)), log.places.start), targets
    successors[when, origins] = targets
    for _ in range(MOST_SKIPPED):
        onward = np.where(local[onward] < 0, successors[when, onward], onward)

    def table(when: np.ndarray, origins: np.ndarray, targets: np.ndarray) -> sparse.csr_array:
        a, b = local[origins], local[targets]
        kept = (a >= 0) & (b >= 0) & (a != b)
        entries = np.ones(kept.sum()), (when[kept], (a * count + b)[kept])
        return sparse.csr_array(entries, shape=(len(days), count * count)).sign()

    return Past(
        np.array([(job.date - day.date).astype(int) for day in days], np.float64),
        present[:, :count],
        demands[:, :count],
        np.array([(len(day.stops), day.demands.sum(), day.fleet.vehicles) for day in days]).reshape(-1, 3),
        table(when, origins, targets),
        table(when, origins, onward),
        table(*_companions(when, origins, targets, log.places.start, len(local))),
    )


def _companions(
    when: np.ndarray, origins: np.ndarray, targets: np.ndarray, depot: int, places: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The day and the two places of each pair that legs join without passing the depot."""
    inner = (origins != depot) & (targets != depot)
    visits, ends = np.unique(when[inner] * places + np.stack([origins[inner], targets[inner]]), return_inverse=True)
    size = max(len(visits), 1)
    _, routes = connected_components(sparse.coo_array((np.ones(inner.sum()), ends.reshape(2, -1)), shape=(size, size)))
    members = sparse.csr_array((np.ones(len(visits)), (np.arange(len(visits)), routes[: len(visits)])), (size, size))
    a, b = (members @ members.T).nonzero()
    return visits[a] // places, visits[a] % places, visits[b] % places


def leg_features(log: Log, job: Job, hidden: np.ndarray | None = None) -> np.ndarray:
    """(N, N, FEATURES) in float32, from row to column. They use no day of the log from the job's on."""
    past, count = recall(log, job, hidden), len(job.instance)
    demands = np.zeros(count) if job.instance.demands is None else np.nan_to_num(job.instance.demands)
    weights = _day_weights(past, demands, job.fleet.vehicles)
    # (K, N, N) the weight of the days that had both stops. The small prior keeps stale evidence from looking sure.
    both = (weights[:, None] * past.present.T) @ past.present
    legs, shortcuts, together = (
        (weights @ table).reshape(-1, count, count) / (both + 0.01)
        for table in (past.legs, past.shortcuts, past.together)
    )
    planes = [*_map_features(job, demands), *legs, *legs.swapaxes(1, 2), *shortcuts, *together, *both]
    # Rounding clears the tiniest numbers, on which a CPU's arithmetic is many times slower.
    return np.stack(np.broadcast_arrays(*planes), -1, dtype=np.float32).round(5)


def _day_weights(past: Past, demands: np.ndarray, vehicles: int) -> np.ndarray:
    """(K, H) each row adds up to 1, unless no day counts in it."""
    stops, loads, fleets = past.sizes.T
    shared = past.present.sum(1)
    same_stops = shared / np.maximum(stops + len(demands) - shared, 1)
    overlap = np.minimum(past.demands, demands).sum(1)
    same_demands = overlap / np.maximum(loads + demands.sum() - overlap, 1e-300) if demands.any() else same_stops
    likeness = (same_stops + same_demands) / 2 - 0.2 * np.abs(fleets - vehicles) / np.maximum(fleets, vehicles)
    other_weekday = np.where(past.ages % 7 == 0, 0, -np.inf)
    logs = [-np.log(2) * past.ages / days for days in HALF_LIVES]
    logs += [other_weekday - np.log(2) * past.ages / days for days in WEEKDAY_HALF_LIVES]
    logs += [sharpness * likeness - past.ages / 30 for sharpness in SHARPNESSES]
    logs += [30 * likeness - past.ages / 15 + 2 * (past.ages % 7 == 0), 30 * same_stops - past.ages / 100]
    weights = np.exp(np.array(logs) - np.max(logs, axis=1, keepdims=True, initial=-1e9))
    return weights / np.maximum(weights.sum(1, keepdims=True), 1)


def _map_features(job: Job, demands: np.ndarray) -> list[np.ndarray]:
    """What needs no past, and so also serves a stop that was never seen. None depends on the units."""
    distances, count, depot = job.instance.distances(), len(job.instance), job.instance.start
    scaled = np.clip(distances / (np.median(distances[distances > 0]) if (distances > 0).any() else 1), 0, 10)
    others = distances + np.diag(np.full(count, np.inf))
    ranks = [1 + np.array([np.searchsorted(np.sort(row), row) for row in rows]) for rows in (others, others.T)]
    is_depot, home, out = np.arange(count) == depot, scaled[:, depot, None], scaled[depot]
    loads = demands / (job.fleet.capacity or demands.sum() / job.fleet.vehicles or 1)
    return [
        -np.log(ranks[0]),
        -np.log(ranks[1].T),
        np.log(scaled + 0.05),
        np.log1p(home),
        np.log1p(out),
        (home + out - scaled).clip(-3, 3),  # Clarke and Wright's saving
        is_depot[:, None],
        is_depot,
        loads[:, None].clip(0, 2),
        loads.clip(0, 2),
        loads[:, None] + loads > 1,
        np.array(min(job.fleet.vehicles / count, 1)),
    ]
