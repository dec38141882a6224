"""Stops whose coordinates look wrong: 0, 0 from a failed address search, or a place far from all the others."""

import warnings
from collections.abc import Callable

import numpy as np

from solvers.tsp import Instance
from solvers.tsp.distances import RULES
from surefoot_base.errors import InputError

OPEN_SEA_KM = 500
"""No land is this near to latitude and longitude 0, 0."""
FAR_KM = 100
"""A stop within this distance of the middle is never a stray."""
TIMES_FARTHER = {"great_circle": 10, "euclidean": 50}
"""How many times farther from the middle a stray is than all the rest. A flat map has no unit, so it takes more."""
ABSURD_KM = 1_000
"""A stray that is farther than this is refused. It comes of a lost sign, or of swapped columns."""
FAR_DEPOT = 10_000
"""On a flat map the first stop may be a depot at the origin, up to this far from the others."""
MOST_NAMED = 3


def check_strays(instance: Instance, where: Callable[[int], str]) -> None:
    """Refuse a stop that cannot be where it is said to be. `where` gives the place in the file of a position."""
    points, rule = instance.points, instance.rule
    if points is None or rule not in TIMES_FARTHER:
        return

    def named(strays: np.ndarray, fault: str) -> str:
        first, *others = strays.tolist()
        listed = "; ".join(f"{instance.ids[stop]!r} ({where(stop)})" for stop in others[: MOST_NAMED - 1])
        more = f"; and {len(strays) - MOST_NAMED} more" if len(strays) > MOST_NAMED else ""
        likewise = f" Likewise {listed}{more}." if others else ""
        return f"{where(first)}: the stop {instance.ids[first]!r} {fault}. Check its coordinates.{likewise}"

    globe = rule == "great_circle"
    zero = np.count_nonzero(points, axis=1) == 0
    if globe and zero.any() and (RULES[rule](points[~zero], np.zeros(2)) > OPEN_SEA_KM).all():
        fault = "is at latitude and longitude 0, 0, in the open sea, as when an address was not found"
        raise InputError(named(np.flatnonzero(zero), fault))
    if not globe and zero.any() and (~zero).sum() > 2:
        # Several addresses may have failed, so one of them stands for all.
        far, distances = _far_ones(np.vstack([np.zeros(2), points[~zero]]), rule)
        is_depot = zero[0] and zero.sum() == 1 and distances.max(initial=0) < FAR_DEPOT
        if 0 in far and not is_depot:
            fault = "is at 0, 0, far from all others, as when an address was not found"
            raise InputError(named(np.flatnonzero(zero), fault))
    far, distances = _far_ones(points, rule)
    if not len(far):
        return
    distance = f"{distances[0]:,.0f} km" if globe else f"{distances[0]:g}"
    message = named(far, f"is far from the others, {distance} from their middle")
    if globe and distances.max() > ABSURD_KM:
        raise InputError(f"{message} If they are right, give the costs as --matrix.")
    warnings.warn(f"{message} It is visited where it is said to be.", stacklevel=2)


def _far_ones(points: np.ndarray, rule: str) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the few points beyond a wide gap, and their distances from the middle.

    They are at most two, or a tenth of all. More are a second town. At least three points must remain.
    """
    count = len(points)
    fewest_near = max(3, count - max(2, count // 10))
    if count > fewest_near:
        # A median that is one of the values stays among the stops, also where they lie across the date line.
        distances = RULES[rule](points, np.quantile(points, 0.5, axis=0, method="lower"))
        ranked, least = np.sort(distances), FAR_KM if rule == "great_circle" else 0
        for near in range(fewest_near, count):
            if ranked[near - 1] > 0 and ranked[near] > max(least, TIMES_FARTHER[rule] * ranked[near - 1]):
                far = np.flatnonzero(distances >= ranked[near])
                return far, distances[far]
    return np.empty(0, dtype=int), np.empty(0)
