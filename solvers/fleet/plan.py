"""A plan for one instance. It works out its own schedule and feasibility, in the user's units and with no solver."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from solvers.fleet.vehicles import Fleet
from solvers.tsp.instance import Instance
from surefoot_base.errors import InputError

TOLERANCE = 1e-11
"""A time or a load may pass its limit by this share, which is the noise of adding decimals."""


class Unservable(InputError):
    """Not all stops can be served."""


def exceeds(values: np.ndarray | float, limits: np.ndarray | float) -> np.ndarray:
    """Where values lie above their limits by more than noise."""
    return np.greater(values, limits + TOLERANCE * np.abs(limits))


def shift(instance: Instance, fleet: Fleet) -> tuple[float, float]:
    """When these vehicles leave the depot, and when they must have finished."""
    opens, closes = instance.hours.earliest[instance.start], instance.hours.latest[instance.start]
    leaves = max(opens, fleet.earliest)
    if leaves == -np.inf:
        leaves = instance.first_departure
    return float(leaves), float(min(closes, fleet.latest, leaves + fleet.max_duration))


class Timetable(NamedTuple):
    """What a route's times depend on. Each array has an entry for each of its V visits, the depot first."""

    drives: np.ndarray
    """The driving time to each visit"""
    earliest: np.ndarray
    """The first entry is when the vehicle leaves"""
    latest: np.ndarray
    """The last entry also keeps to the end of the shift"""
    service: np.ndarray

    def arrivals(self) -> np.ndarray:
        """When the vehicle gets to each visit, before any waiting."""
        unhindered = np.cumsum(self.drives + np.append(0.0, self.service[:-1]))
        # A vehicle's delay on a drive without waiting is the most that any window so far has held it up.
        held_up = np.maximum.accumulate(self.earliest - unhindered)
        return unhindered + np.append(held_up[0], held_up[:-1])


def timetable(instance: Instance, route: np.ndarray, fleet: Fleet) -> Timetable:
    """The timetable of a route, given as positions from the instance's start."""
    visits = instance.visits(route)
    earliest, latest, service = (values[visits] for values in instance.hours)
    earliest[0], finish = shift(instance, fleet)
    service[0] = 0
    if instance.closed:
        service[-1] = 0
    latest[-1] = min(latest[-1], finish - service[-1])
    return Timetable(np.append(0.0, instance.legs(route)), earliest, latest, service)


def loads(instance: Instance, route: np.ndarray) -> np.ndarray:
    """What the vehicle carries as it leaves the depot, and after each stop of the route."""
    delivered, collected = instance.amounts[:, route[1:]]
    return delivered.sum() + np.append(0.0, np.cumsum(collected - delivered))


@dataclass(frozen=True, eq=False)
class Plan:
    """The routes of one instance.

    Attributes:
        instance: The stops.
        routes: Each vehicle's stops, as positions in the instance's `ids`, from its start.
        fleets: The kind of vehicle that drives each route. It is None for a plain tour, which has no limits.
        dropped: The position of each stop that is left out, with the reason.
        late_chances: For each route, the chance of being late at each of its visits, if delays were given.
        optimal: Whether the plan is proved to be the shortest.
    """

    instance: Instance
    routes: Sequence[np.ndarray]
    fleets: Sequence[Fleet] | None = None
    dropped: Mapping[int, str] = field(default_factory=dict)
    late_chances: Sequence[np.ndarray] | None = None
    optimal: bool = False

    @property
    def length(self) -> float:
        """The sum of all legs' costs."""
        return float(sum(map(self.instance.length, self.routes)))

    @property
    def fixed_cost(self) -> float:
        """What it costs to send out the vehicles."""
        return sum(fleet.fixed_cost for fleet in self.fleets or ())

    @property
    def timed(self) -> bool:
        """Whether the plan has a schedule."""
        return self.instance.times is not None or any(fleet.timed for fleet in self.fleets or ())

    def fleet(self, number: int) -> Fleet:
        """The kind of vehicle on a route."""
        return Fleet(1) if self.fleets is None else self.fleets[number]

    def timetable(self, number: int) -> Timetable:
        return timetable(self.instance, self.routes[number], self.fleet(number))

    def faults(self) -> list[str]:
        """Each limit that a route breaks, in words. The plan is feasible if there is none."""
        instance = self.instance
        faults = []
        for number, route in enumerate(self.routes):
            names = [instance.ids[stop] for stop in instance.visits(route)]
            times = self.timetable(number)
            late = exceeds(np.maximum(times.arrivals(), times.earliest), times.latest)
            overloaded = exceeds(loads(instance, route), self.fleet(number).room)
            closed = times.drives >= instance.no_road
            faults += [f"it is late at {names[visit]!r}" for visit in np.flatnonzero(late)]
            faults += [f"it is overloaded after {names[visit]!r}" for visit in np.flatnonzero(overloaded)]
            faults += [f"there is no road from {names[at - 1]!r} to {names[at]!r}" for at in np.flatnonzero(closed)]
        return faults

    def checked(self) -> "Plan":
        """This plan, if it is feasible. None is given out on a solver's word alone."""
        if faults := self.faults():
            raise Unservable(f"{self.instance.name}: no feasible plan was found. In the best one, {faults[0]}.")
        return self
