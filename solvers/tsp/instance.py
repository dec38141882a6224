"""One routing problem, as a file states it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from solvers.tsp.distances import EARTH_RADIUS_KM, RULES, distance_matrix, geo_degrees, is_symmetric
from surefoot_base.errors import InputError, require


@dataclass(frozen=True, eq=False)
class Instance:
    """Stops, the cost of each leg between them, and where a route starts and ends.

    A tour is an array of positions in `ids`, counted from 0. It does not repeat its first stop.

    Attributes:
        name: What the file calls the instance.
        ids: What the file calls each node.
        points: Coordinates (N, 2). Beside `weights` they only serve for drawing, and may be missing.
        rule: How coordinates give distances: a key of `solvers.tsp.distances.RULES`.
        weights: Costs (N, N) from row to column, where the file lists them. They may differ by direction.
        fixed_edges: Pairs of positions that a tour must join, in that order if costs differ by direction.
        start: The position of the depot.
        end: The position of the last stop, if the route does not return to its start.
        open: Whether the route may finish anywhere.
        demands: What (N,) each stop takes of a vehicle's capacity.
    """

    name: str
    ids: Sequence[int | str]
    points: np.ndarray | None = None
    rule: str = "euclidean"
    weights: np.ndarray | None = None
    fixed_edges: Sequence[tuple[int, int]] = ()
    start: int = 0
    end: int | None = None
    open: bool = False
    demands: np.ndarray | None = None

    def __post_init__(self) -> None:
        require(0 <= self.start < max(len(self), 1), "start", self.start, f"a position below {len(self)}")
        other = self.end is None or (0 <= self.end < len(self) and self.end != self.start)
        require(other, "end", self.end, f"a position below {len(self)}, other than the start")
        require(not self.open or self.end is None, "end", self.end, "left out when the route is open")

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def closed(self) -> bool:
        """Whether a route returns to its start."""
        return self.end is None and not self.open

    @cached_property
    def directed(self) -> bool:
        """Whether some leg costs more one way than the other."""
        return self.weights is not None and not is_symmetric(self.weights)

    def distances(self) -> np.ndarray:
        """The table (N, N), by the instance's own rule."""
        return self.weights if self.weights is not None else distance_matrix(self._coordinates(), self.rule)

    def visits(self, tour: np.ndarray) -> np.ndarray:
        """The stops in driving order, with the return to the start if there is one."""
        return np.append(tour, tour[0]) if self.closed and len(tour) > 1 else np.asarray(tour)

    def legs(self, tour: np.ndarray) -> np.ndarray:
        """The cost of each leg between the `visits`, in the instance's own units."""
        visits = self.visits(tour)
        if self.weights is not None:
            return self.weights[visits[:-1], visits[1:]]
        points = np.asarray(self._coordinates(), np.float64)[visits]
        return RULES[self.rule](points[:-1], points[1:])

    def length(self, tour: np.ndarray) -> float:
        """The sum of the legs of a tour, or of one vehicle's route."""
        return float(self.legs(tour).sum())

    def among(self, positions: Sequence[int]) -> "Instance":
        """A closed tour's problem for some of the stops, from the first of them."""
        chosen = list(positions)
        return replace(
            Instance(self.name, [self.ids[position] for position in chosen], rule=self.rule),
            points=None if self.points is None else self.points[chosen],
            weights=None if self.weights is None else self.weights[np.ix_(chosen, chosen)],
            demands=None if self.demands is None else self.demands[chosen],
        )

    def plane(self) -> np.ndarray:
        """The nodes (N, 2) on a flat map. Places on the globe become kilometres east and north of their centre."""
        points = self._coordinates()
        if self.rule not in ("GEO", "great_circle"):
            return points
        latitude, longitude = np.radians(geo_degrees(points) if self.rule == "GEO" else points).T
        unit = np.stack([np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)])
        x, y, z = unit.mean(1)
        up, along = np.arctan2(z, np.hypot(x, y)), longitude - np.arctan2(y, x)
        # The azimuthal equidistant projection, which has no seam at the date line.
        east = np.cos(latitude) * np.sin(along)
        north = np.cos(up) * np.sin(latitude) - np.sin(up) * np.cos(latitude) * np.cos(along)
        ahead = np.sin(up) * np.sin(latitude) + np.cos(up) * np.cos(latitude) * np.cos(along)
        angle, bearing = np.arctan2(np.hypot(east, north), ahead), np.arctan2(east, north)
        return EARTH_RADIUS_KM * np.stack([angle * np.sin(bearing), angle * np.cos(bearing)], axis=1)

    def _coordinates(self) -> np.ndarray:
        if self.points is None:
            raise InputError(f"{self.name} has no coordinates.")
        return self.points
