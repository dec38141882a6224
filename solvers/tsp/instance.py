"""One routing problem, as a file states it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from solvers.fleet.vehicles import Fleet
from solvers.tsp.distances import EARTH_RADIUS_KM, RULES, distance_matrix, geo_degrees, is_symmetric
from surefoot_base.errors import InputError, require


class Times(NamedTuple):
    """When each of N stops may be served, in the unit of the legs' costs. The depot's window is the shift."""

    earliest: np.ndarray
    """(N,) service starts no sooner, or -inf"""
    latest: np.ndarray
    """(N,) service starts no later, or inf"""
    service: np.ndarray
    """(N,) how long it takes"""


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
        pickups: What (N,) is loaded at each stop and brought back.
        times: The stops' windows and service times, if any has one.
        hour: How many units of cost make an hour, if times are times of day.
        pace: The time that a kilometre takes, if the costs are driving times between coordinates.
        no_road: A cost among the `weights` from which on a leg cannot be driven.
        fleet: The vehicles that the file itself states.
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
    pickups: np.ndarray | None = None
    times: Times | None = None
    hour: float | None = None
    pace: float | None = None
    no_road: float = np.inf
    fleet: Fleet | None = None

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

    @property
    def on_globe(self) -> bool:
        """Whether the points are latitudes and longitudes."""
        return self.rule in ("GEO", "great_circle")

    @cached_property
    def directed(self) -> bool:
        """Whether some leg costs more one way than the other."""
        return self.weights is not None and not is_symmetric(self.weights)

    @property
    def customers(self) -> list[int]:
        """The positions of all stops but the start and the end."""
        return [stop for stop in range(len(self)) if stop not in (self.start, self.end)]

    @cached_property
    def amounts(self) -> np.ndarray:
        """The demands and the pickups (2, N), with 0 where there is none."""
        stated = [np.zeros(len(self)) if values is None else values for values in (self.demands, self.pickups)]
        return np.nan_to_num(np.array(stated, np.float64))

    @cached_property
    def hours(self) -> Times:
        """The `times`, or else windows that are always open."""
        return self.times or Times(np.full(len(self), -np.inf), np.full(len(self), np.inf), np.zeros(len(self)))

    @cached_property
    def first_departure(self) -> float:
        """When vehicles leave if no shift says so: at 0, or with times of day in time for the first window."""
        opening = [stop for stop in self.customers if np.isfinite(self.hours.earliest[stop])]
        if self.hour is None:
            return 0.0
        if not opening:
            raise InputError(f"{self.name}: it is not said when vehicles leave. Give the depot an `earliest` time.")
        minute = self.hour / 60
        departures = self.hours.earliest[opening] - self.distances()[self.start, opening]
        return max(float(np.floor(departures.min() / minute) * minute), 0.0)

    def shown_time(self, time: float) -> str:
        """A time as the user wrote theirs. A time of day has seconds only if they are the unit."""
        if self.hour is None or not np.isfinite(time):
            return f"{time:.10g}"
        if self.hour == 3600:
            minutes, seconds = divmod(round(time), 60)
            return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
        minutes = round(time / self.hour * 60)
        return f"{minutes // 60:02}:{minutes % 60:02}"

    def distances(self) -> np.ndarray:
        """The table (N, N), by the instance's own rule."""
        if self.weights is not None:
            return self.weights
        table = distance_matrix(self._coordinates(), self.rule)
        if self.pace is not None:
            table *= self.pace
        return table

    def visits(self, tour: np.ndarray) -> np.ndarray:
        """The stops in driving order, with the return to the start if there is one."""
        return np.append(tour, tour[0]) if self.closed and len(tour) > 1 else np.asarray(tour)

    def legs(self, tour: np.ndarray) -> np.ndarray:
        """The cost of each leg between the `visits`, in the instance's own units."""
        visits = self.visits(tour)
        if self.weights is not None:
            return self.weights[visits[:-1], visits[1:]]
        points = np.asarray(self._coordinates(), np.float64)[visits]
        return RULES[self.rule](points[:-1], points[1:]) * (self.pace or 1)

    def length(self, tour: np.ndarray) -> float:
        """The sum of the legs of a tour, or of one vehicle's route."""
        return float(self.legs(tour).sum())

    def among(self, positions: Sequence[int]) -> "Instance":
        """A closed tour's problem for some of the stops, from the first of them."""
        chosen = list(positions)
        return replace(
            Instance(self.name, [self.ids[position] for position in chosen], rule=self.rule),
            hour=self.hour,
            pace=self.pace,
            no_road=self.no_road,
            points=None if self.points is None else self.points[chosen],
            weights=None if self.weights is None else self.weights[np.ix_(chosen, chosen)],
            demands=None if self.demands is None else self.demands[chosen],
            pickups=None if self.pickups is None else self.pickups[chosen],
            times=None if self.times is None else Times(*(values[chosen] for values in self.times)),
        )

    def space(self) -> np.ndarray:
        """The nodes (N, 3) in space, where a straight line between near ones is in proportion to their distance."""
        points = np.asarray(self._coordinates(), np.float64)
        if not self.on_globe:
            return np.pad(points, ((0, 0), (0, 1)))
        latitude, longitude = np.radians(geo_degrees(points) if self.rule == "GEO" else points).T
        around = np.cos(latitude)
        return np.column_stack([around * np.cos(longitude), around * np.sin(longitude), np.sin(latitude)])

    def plane(self) -> np.ndarray:
        """The nodes (N, 2) on a flat map. Places on the globe become kilometres east and north of their centre."""
        points = self._coordinates()
        if not self.on_globe:
            return points
        latitude, longitude = np.radians(geo_degrees(points) if self.rule == "GEO" else points).T
        x, y, z = self.space().mean(0)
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
