"""Stops whose coordinates look wrong: 0, 0 from a failed address search, or a place far from all the others."""

import warnings
from collections.abc import Callable

import numpy as np

from solvers.tsp import Instance
from solvers.tsp.distances import RULES

OPEN_SEA_KM = 500
"""No land is this near to latitude and longitude 0, 0."""
FAR_KM = 100
"""A stop within this distance of the middle is never a stray."""
TIMES_FARTHER = {"great_circle": 10, "euclidean": 50}
"""How many times farther from the middle a stray is than all the rest. A flat map has no unit, so it takes more."""
MOST_NAMED = 5


def warn_of_strays(instance: Instance, where: Callable[[int], str]) -> None:
    """`where` gives the place in the file of the stop at a position."""
    points, rule = instance.points, instance.rule
    if points is None or rule not in TIMES_FARTHER:
        return

    def warn(strays: np.ndarray, fault: str) -> None:
        first, *others = strays.tolist()
        named = "; ".join(f"{instance.ids[stop]!r} ({where(stop)})" for stop in others[: MOST_NAMED - 1])
        more = f"; and {len(strays) - MOST_NAMED} more" if len(strays) > MOST_NAMED else ""
        warnings.warn(
            f"{where(first)}: the stop {instance.ids[first]!r} {fault}. Check its coordinates."
            + (f" Likewise {named}{more}." if others else ""),
            stacklevel=3,
        )

    sound, globe = np.arange(len(points)), rule == "great_circle"
    if globe and (zero := ~points.any(axis=1)).any() and (RULES[rule](points[~zero], np.zeros(2)) > OPEN_SEA_KM).all():
        warn(sound[zero], "is at latitude and longitude 0, 0, in the open sea, as when an address was not found")
        sound = sound[~zero]
    far, distances = _far_ones(points[sound], rule)
    if len(far):
        distance = f"{distances[0]:,.0f} km" if globe else f"{distances[0]:g}"
        warn(sound[far], f"is far from the others, {distance} from their middle")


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
