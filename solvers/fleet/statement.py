"""States a day in PyVRP's whole numbers.

Costs, times and loads each get their own scale. Times and loads are rounded to the safe side, so what PyVRP calls
feasible is feasible in the user's units too.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyvrp

from solvers.fleet.plan import shift
from solvers.fleet.vehicles import Fleet
from solvers.tsp.instance import Instance

MAX_PENALTY = 1e6
"""The most that a whole unit of lateness or overload may cost. More could overflow PyVRP's 64 bits."""

_DEAREST_LEG = 10**8
_CLOSED_ROAD = 10**12
_LARGEST_AMOUNT = 10**9
_NEVER = 2**62

Routes = list[tuple[int, tuple[int, ...]]]
"""For each vehicle that goes out, the number of its fleet, and its stops as positions in the statement's `stops`."""


class Statement:
    """A day as PyVRP sees it. Its location 0 is the depot, and location k + 1 is `stops[k]`.

    Args:
        instance: The day.
        fleets: The vehicles.
        stops: The positions of the stops to serve.
        distances: The instance's table (N, N), which also gives the driving times.
        costs: The table (N, N) to minimise.
        all_out: Reward each vehicle that goes out.
    """

    def __init__(
        self,
        instance: Instance,
        fleets: Sequence[Fleet],
        stops: Sequence[int],
        distances: np.ndarray,
        costs: np.ndarray,
        all_out: bool,
    ) -> None:
        self.instance = instance
        self.fleets = fleets
        self.stops = np.array(stops)
        self._drives = self._among_stops(distances)
        self._closed = self._drives >= instance.no_road
        self._state_costs(self._among_stops(costs), all_out)
        self._state_times()
        amounts = instance.amounts[:, self.stops]
        # No vehicle needs more room than all loads take.
        rooms = np.minimum([fleet.room for fleet in fleets], 2 * amounts.sum())
        load_scale = _scale(rooms.max())
        self._amounts = _up(amounts * load_scale)
        self._rooms = _down(rooms * load_scale)

    def data(self, optional: bool = False, padding: float = 1.0) -> pyvrp.ProblemData:
        """The problem for PyVRP.

        Args:
            optional: Whether stops may be left out, each at a cost above that of serving it.
            padding: Driving times are multiplied by this.
        """
        earliest, latest, service = (values[self.stops] for values in self.instance.hours)
        windows = self._windows(earliest, latest)
        services = _up(np.minimum(service, 2 * self._horizon) * self._time_scale).tolist()
        clients = [
            pyvrp.Client(place, [demand], [pickup], duration, opens, closes, 0, self.prize * optional, not optional)
            for place, (demand, pickup, duration, (opens, closes)) in enumerate(
                zip(*self._amounts.tolist(), services, windows, strict=True), 1
            )
        ]
        shifts = self._windows(*self._shifts)
        kinds = [
            pyvrp.VehicleType(min(fleet.vehicles, len(clients)), [room], 0, 0, fixed_cost, *hours)
            for fleet, room, fixed_cost, hours in zip(
                self.fleets, self._rooms.tolist(), self._fixed_costs, shifts, strict=True
            )
        ]
        durations: Any = _up(np.minimum(self._drives * padding, 2 * self._horizon) * self._time_scale)
        locations = [pyvrp.Location(0, 0)] * len(durations)
        return pyvrp.ProblemData(locations, clients, [pyvrp.Depot(0)], kinds, [self._costs], [durations])

    def penalties(self) -> tuple[float, float]:
        """Prices for a unit of overload and of lateness at which a typical stop's worth costs a few typical legs."""
        load = self.typical_cost / max(self._amounts.max(0).mean(), 1)
        return min(10 * load, MAX_PENALTY), min(10 * self.cost_of_time, MAX_PENALTY)

    def route(self, visits: Sequence[int]) -> np.ndarray:
        """A route of PyVRP's as positions in the instance, from its start."""
        finish = [] if self.instance.end is None else [self.instance.end]
        return np.array([self.instance.start, *self.stops[list(visits)], *finish])

    def _among_stops(self, table: np.ndarray) -> np.ndarray:
        """PyVRP's routes are closed, so the way back to its depot stands for the way to the finish."""
        instance = self.instance
        places = [instance.start, *self.stops]
        among = table[np.ix_(places, places)].astype(np.float64, copy=False)
        if not instance.closed:
            among[1:, 0] = 0 if instance.end is None else table[self.stops, instance.end]
        return among

    def _state_costs(self, table: np.ndarray, all_out: bool) -> None:
        # Each stop is entered once and left once, so adding a constant to either changes all plans alike.
        lowest = min(table.min(), 0)
        table[:, 1:] -= lowest
        table[1:] -= lowest
        np.fill_diagonal(table, 0)
        typical = _typical(table, self._closed)
        fixed_costs = np.array([fleet.fixed_cost for fleet in self.fleets])
        # A few absurd costs must not use up the digits that the others need.
        dearest = max(min(table.max(where=~self._closed, initial=typical), 1e4 * typical), fixed_costs.max() / 100)
        scale = _DEAREST_LEG / dearest
        costs: Any = np.minimum(table * scale + 0.5, _CLOSED_ROAD).astype(np.int64)
        if all_out:
            # One more route means one leg fewer between stops. This surcharge outweighs the legs that it needs instead.
            costs[1:, 1:] += min(costs[0].max(), _DEAREST_LEG) + min(costs[:, 0].max(), _DEAREST_LEG) + 1
            np.fill_diagonal(costs, 0)
        costs[self._closed] = _CLOSED_ROAD
        self._costs = costs
        self.typical_cost = typical * scale
        """What a short leg costs."""
        self._fixed_costs = (fixed_costs * scale).round().astype(np.int64).tolist()
        self.prize: int = 20 * _DEAREST_LEG + 2 * max(self._fixed_costs)
        """What it costs to leave a stop out."""

    def _state_times(self) -> None:
        instance = self.instance
        earliest, latest, service = instance.hours
        self._shifts = np.array([shift(instance, fleet) for fleet in self.fleets]).T
        if instance.end is not None:
            self._shifts[1] = np.minimum(self._shifts[1] - service[instance.end], latest[instance.end])
        self._origin = self._shifts[0].min()
        typical_drive = _typical(self._drives, self._closed)
        # A deadline that even a very slow route would meet is none, so a code such as 1e9 costs no precision.
        last_opening = max(earliest.max(), self._shifts[0].max())
        longest_drives = self._drives.max(1, where=~self._closed, initial=0)
        slowest = last_opening + service.sum() + 100 * longest_drives.sum()
        deadlines = np.append(latest[self.stops], self._shifts[1])
        deadlines = deadlines[deadlines <= slowest]
        self._last_deadline = deadlines.max(initial=-np.inf)
        self._horizon = max(self._last_deadline, last_opening) - self._origin + typical_drive
        self._time_scale = _scale(self._horizon) if len(deadlines) else 0.0
        self.cost_of_time = self.typical_cost / max(typical_drive * self._time_scale, 1)
        """How many of PyVRP's units of cost go with one of its units of time."""

    def _windows(self, earliest: np.ndarray, latest: np.ndarray) -> list[tuple[int, int]]:
        opens = _up((earliest - self._origin).clip(0) * self._time_scale)
        closes = _down((latest - self._origin).clip(0, self._horizon) * self._time_scale)
        closes = np.where(latest > self._last_deadline, _NEVER, closes.clip(opens))
        return list(zip(opens.tolist(), closes.tolist(), strict=True))


def _typical(table: np.ndarray, closed: np.ndarray) -> float:
    """The size of a short leg, from a sample of the rows. Rounding noise around zero is no leg."""
    rows = slice(None, None, max(1, len(table) // 100))
    legs = table[rows][(table[rows] > 0) & ~closed[rows]]
    if not len(legs):
        return 1.0
    return float(np.quantile(legs[legs > 1e-9 * np.quantile(legs, 0.25)], 0.1))


def _scale(largest: float) -> float:
    """A factor that makes `largest` large. Decimals, thirds and sixtieths become whole, so exact fits stay exact."""
    return 252 * 10.0 ** np.floor(np.log10(_LARGEST_AMOUNT / 252 / largest)) if largest > 0 else 1.0


def _up(values: np.ndarray) -> np.ndarray:
    return np.ceil(values * (1 - 1e-13)).astype(np.int64)


def _down(values: np.ndarray) -> np.ndarray:
    return np.floor(values * (1 + 1e-13)).astype(np.int64)
