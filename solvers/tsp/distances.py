"""Distance rules: plain Euclidean, great-circle kilometres, and the rounded ones of TSPLIB and VRPLIB."""

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np

from surefoot_base.errors import require

MAX_NODES = 10_000
"""A full table of distances takes 800 MB at this size."""
MAX_MAGNITUDE = 1e15
"""Coordinates and distances past this size lose whole units in float64."""
EARTH_RADIUS_KM = 6371.0088


def _squared(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a[..., 0] - b[..., 0]) ** 2 + (a[..., 1] - b[..., 1]) ** 2


def _great_circle(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = np.radians(a), np.radians(b)
    half = np.sin((a - b) / 2) ** 2
    haversine = half[..., 0] + np.cos(a[..., 0]) * np.cos(b[..., 0]) * half[..., 1]
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(haversine.clip(0, 1)))


def geo_degrees(points: np.ndarray) -> np.ndarray:
    """Decimal degrees from TSPLIB's DDD.MM."""
    return np.trunc(points) + (points - np.trunc(points)) * 5 / 3


def _geo(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    # The published optima depend on TSPLIB's own short value of pi and its radius.
    a, b = 3.141592 * geo_degrees(a) / 180, 3.141592 * geo_degrees(b) / 180
    q1, q2, q3 = np.cos(a[..., 1] - b[..., 1]), np.cos(a[..., 0] - b[..., 0]), np.cos(a[..., 0] + b[..., 0])
    return np.floor(6378.388 * np.arccos((((1 + q1) * q2 - (1 - q1) * q3) / 2).clip(-1, 1)) + 1)


RULES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "euclidean": lambda a, b: np.sqrt(_squared(a, b)),
    "great_circle": _great_circle,
    "EUC_2D": lambda a, b: np.floor(np.sqrt(_squared(a, b)) + 0.5),
    "CEIL_2D": lambda a, b: np.ceil(np.sqrt(_squared(a, b))),
    "FLOOR_2D": lambda a, b: np.floor(np.sqrt(_squared(a, b))),
    "tenths": lambda a, b: np.floor(np.sqrt(100 * _squared(a, b))) / 10,
    "ATT": lambda a, b: np.ceil(np.sqrt(_squared(a, b) / 10)),
    "GEO": _geo,
}
"""Each maps two arrays of points (..., 2) to distances (...). On the globe a point is (latitude, longitude)."""


def distance_matrix(points: np.ndarray, rule: str = "euclidean") -> np.ndarray:
    """The distances (N, N) between `points` (N, 2), in float64."""
    require(rule in RULES, "rule", rule, f"one of {', '.join(RULES)}")
    require(len(points) <= MAX_NODES, "the number of nodes", len(points), f"at most {MAX_NODES}")
    points = np.asarray(points, dtype=np.float64)
    distances = np.empty((len(points), len(points)))
    # A few rows at a time keep the temporaries small.
    for start in range(0, len(points), 256):
        distances[start : start + 256] = RULES[rule](points[start : start + 256, None], points)
    np.fill_diagonal(distances, 0)
    return distances


def tour_lengths(points: np.ndarray, tours: np.ndarray, rule: str = "euclidean") -> np.ndarray:
    """Equation 1: the lengths (...) of closed `tours` (..., N) through `points` (..., N, 2), in float64."""
    stops = np.take_along_axis(np.asarray(points, dtype=np.float64), tours[..., None], axis=-2)
    return RULES[rule](stops, np.roll(stops, -1, axis=-2)).sum(-1)


def checked_distances(distances: np.ndarray, directed: bool = False) -> np.ndarray:
    """A table as the kernels need it. They check no index, so a NaN or a wrong shape must not reach them."""
    table = np.ascontiguousarray(distances, dtype=np.float64)
    square = table.ndim == 2 and table.shape[0] == table.shape[1] > 0
    require(square, "the shape of distances", table.shape, "(N, N) with N at least 1")
    largest = float(max(table.max(), -table.min()))
    require(np.isfinite(largest), "every distance", largest, "finite")
    require(directed or is_symmetric(table), "distances", "directed", "symmetric")
    require(not table.diagonal().any(), "the distance from a node to itself", float(abs(table.diagonal()).max()), "0")
    return table


def is_symmetric(distances: np.ndarray) -> bool:
    # Square blocks stay in the processor's cache, which a whole large table's transpose does not.
    blocks = [slice(start, start + 256) for start in range(0, len(distances), 256)]
    return all(np.array_equal(distances[a, b], distances[b, a].T) for a, b in combinations_with_replacement(blocks, 2))


def into_unit_square(points: np.ndarray) -> np.ndarray:
    """Move and scale each instance of `points` (..., N, 2) into the unit square, with one scale for both axes.

    An instance that lies there already, and spans at least half of it, is left as it is.
    """
    low, high = points.min(-2, keepdims=True), points.max(-2, keepdims=True)
    span = (high - low).max(-1, keepdims=True)
    fits = (low.min(-1, keepdims=True) >= 0) & (high.max(-1, keepdims=True) <= 1) & (span >= 0.5)
    return np.where(fits, points, (points - low) / np.where(span > 0, span, 1))
