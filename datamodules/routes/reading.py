"""Reads a routing task's tables into a log. Rows that make no sense are left out with a warning."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from datamodules.readers.names import fold
from datamodules.readers.problems import read_costs
from datamodules.readers.stop_names import StopIndex
from datamodules.readers.stops import read_amounts, read_places
from datamodules.readers.table import Table, read_table
from datamodules.routes.faults import Faults
from datamodules.routes.log import MAX_DAY_STOPS, Day, Log
from datamodules.routes.order import ORDER_COLUMNS, driving_order
from datamodules.routes.task import RoutingTask
from solvers.fleet.vehicles import Fleet
from solvers.tsp import Instance
from surefoot_base.errors import InputError

ROUTE_COLUMNS = ("route", "route id", "tour", "trip", "vehicle", "vehicle id", "van", "truck", "driver")
"""The first of these that a log has tells a day's routes apart."""

Legs = list[tuple[int, int]]


def read_log(task: RoutingTask, day_first: bool | None = None) -> Log:
    """The days on which legs were logged. `day_first` is the order of day and month in an earlier log."""
    reader = _Reader(task, day_first)
    legs, orders, fleets = reader.legs(), reader.orders(), reader.fleets()
    days = [reader.day(date, legs[date], orders.get(date), fleets.get(date)) for date in sorted(legs)]
    reader.faults.warn()
    if not days:
        raise InputError(f"{task.log}: has no leg between two stops of {reader.places.name}.")
    return Log(reader.places, days, reader.day_first)


def _all_places(task: RoutingTask) -> Instance:
    """All stops, starting at the depot. Beside a table of costs, coordinates serve for drawing."""
    located = None if task.stops is None else replace(read_places(task.stops), name=str(task.stops))
    places = read_costs(task.matrix) if task.matrix else located
    assert places is not None
    if task.matrix and located is not None:
        if isinstance(places.ids, range) and len(places) == len(located):
            places = replace(places, ids=located.ids)
        index = StopIndex(located.ids)
        shown = located.among([index.require(name, places.name, located.name) for name in places.ids])
        places = replace(places, points=shown.points, rule=shown.rule)
    return replace(places, start=StopIndex(places.ids).require(task.depot, f"{task.path}, `depot`", places.name))


class _Reader:
    def __init__(self, task: RoutingTask, day_first: bool | None) -> None:
        self.task, self.places, self.faults = task, _all_places(task), Faults()
        self.index, self.depot = StopIndex(self.places.ids), self.places.start
        self.log = read_table(task.log, ("date", "from", "to", "route", "stop", *ORDER_COLUMNS))
        self.day_first, self.order_proved = day_first, False

    def legs(self) -> dict[np.datetime64, Legs]:
        """Each day's legs, each once, from a log of either form."""
        table, found = self.log, defaultdict[np.datetime64, dict[tuple[int, int], None]](dict)
        if table.has("from") or table.has("to") or not table.has("stop"):
            listed = zip(self._dates(table), self._stops(table, "from"), self._stops(table, "to"), strict=True)
            for row, (date, a, b) in enumerate(listed):
                if a is not None and b is not None and (a == b or (a, b) in found[date]):
                    fault = "ends where it starts" if a == b else "is repeated that day"
                    self.faults.add("Such legs are left out.", f"{table.where(row)}: the leg {fault}")
                elif a is not None and b is not None:
                    found[date][a, b] = None
        else:
            for (date, _), stops in self._routes(table).items():
                found[date] |= {(a, b): None for a, b in pairwise([self.depot, *stops, self.depot]) if a != b}
        return {date: list(legs) for date, legs in found.items() if legs}

    def _routes(self, table: Table) -> dict[tuple[np.datetime64, str], list[int]]:
        """The stops of each day's routes, in driving order. The depot may be listed or not."""
        dates, stops = self._dates(table), self._stops(table, "stop")
        column = next(filter(table.has, ROUTE_COLUMNS), None)
        names = [""] * len(table) if column is None else list(map(fold, table.text(column)))
        if column is None:
            self.faults.add("Each day counts as one route.", f"{table.path}: there is no column 'route'")
        order = driving_order(table, list(zip(dates, names, strict=True)), self.day_first)
        routes = defaultdict(list)
        for row in np.argsort(order, kind="stable").tolist():
            if column is not None and not names[row]:
                self.faults.add("Rows without a route are left out.", f"{table.where(row)}: the route is empty")
            elif (stop := stops[row]) is not None:
                routes[dates[row], names[row]].append(stop)
        return routes

    def orders(self) -> dict[np.datetime64, dict[int, float]]:
        """Each day's stops, with the sum of their demands."""
        orders: dict[np.datetime64, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        if self.task.orders:
            table = read_table(self.task.orders, ("date", "stop", "demand"))
            demands = read_amounts(table)
            for row, (date, stop) in enumerate(zip(self._dates(table), self._stops(table, "stop"), strict=True)):
                if stop is not None and stop != self.depot:
                    demand = 0.0 if demands is None else demands[row]
                    if np.isnan(demand):
                        self.faults.add("They count as 0.", f"{table.where(row)}: the demand is missing")
                    orders[date][stop] += np.nan_to_num(demand)
        return orders

    def fleets(self) -> dict[np.datetime64, Fleet]:
        fleets: dict[np.datetime64, Fleet] = {}
        if self.task.fleet:
            table = read_table(self.task.fleet, ("date", "vehicles", "capacity"))
            vehicles = table.numbers("vehicles", allow_missing=True)
            capacities = table.numbers("capacity", allow_missing=True) if table.has("capacity") else vehicles * np.nan
            for row, (date, count, capacity) in enumerate(zip(self._dates(table), vehicles, capacities, strict=True)):
                if not (count >= 1 and count.is_integer()) or capacity <= 0:
                    fault = f"{table.where(row)}: a fleet needs a whole number of vehicles, and a capacity above 0"
                    self.faults.add("Such rows are left out.", fault)
                elif date in fleets:
                    self.faults.add("Each day's first row counts.", f"{table.where(row)}: {date} is listed again")
                else:
                    fleets[date] = Fleet(int(count), None if np.isnan(capacity) else float(capacity))
        return fleets

    def day(self, date: np.datetime64, legs: Legs, orders: dict[int, float] | None, fleet: Fleet | None) -> Day:
        """Stops are in the order of the places, so that a job cannot give away the order in which they were driven."""
        task, driven = self.task, np.array(legs)
        visited = set(driven.ravel().tolist()) - {self.depot}
        if task.orders and not orders:
            self.faults.add("Such days have their log's stops.", f"{task.orders}: {date} has no orders")
        if task.fleet and not fleet:
            self.faults.add("Such days have their log's count of routes.", f"{task.fleet}: {date} has no fleet")
        orders = orders or dict.fromkeys(visited, 0.0)
        fleet = fleet or Fleet(max(1, int((driven[:, 0] == self.depot).sum())))
        stops = [self.depot, *sorted(orders)]
        if len(stops) > MAX_DAY_STOPS:
            raise InputError(f"{task.log}: {date} has {len(stops)} stops, and habits take up to {MAX_DAY_STOPS} a day.")
        day = Day(date, np.array(stops), np.array([orders.get(stop, 0.0) for stop in stops]), fleet, driven)
        self._check(day, visited)
        return day

    def _check(self, day: Day, visited: set[int]) -> None:
        task, ids = self.task, self.places.ids
        vehicles, capacity = day.fleet.vehicles, day.fleet.capacity
        degrees = np.stack([np.bincount(ends, minlength=len(ids)) for ends in day.legs.T])
        if odd := [stop for stop in sorted(visited) if (degrees[:, stop] != 1).any()]:
            out, back = degrees[:, odd[0]]
            fault = f"{task.log}: on {day.date}, {ids[odd[0]]!r} has {back} in and {out} out, not one leg each way"
            self.faults.add("All those legs are learned from, though a plan visits each stop once.", fault)
        if unmatched := sorted(visited ^ set(day.stops[1:].tolist())):
            fault = "has no order, but was visited" if unmatched[0] in visited else "has an order, but was not visited"
            self.faults.add("Plans serve the orders.", f"{task.orders}: on {day.date}, {ids[unmatched[0]]!r} {fault}")
        if capacity and not day.demands.any():
            self.faults.add("The capacity is idle then.", f"{task.fleet}: {day.date} has a capacity, but no demands")
        if task.fleet and not capacity and day.demands.any():
            self.faults.add("The demands limit nothing then.", f"{task.fleet}: {day.date} has no `capacity`")
        if capacity and (day.demands.sum() > vehicles * capacity or day.demands.max() > capacity):
            fault = f"{task.fleet}: on {day.date} the orders do not fit in {vehicles} vehicles of {capacity:g}"
            self.faults.add("Those days are still learned from.", fault)

    def _dates(self, table: Table) -> np.ndarray:
        """The first table that proves an order of day and month settles it for later ones that prove none.

        Until then an earlier log's order holds, and a table that goes against it gets a warning.
        """
        own = table.day_first("date")
        times = table.times("date", own if own is not None and self.order_proved else self.day_first)
        if own is not None and not self.order_proved:
            self.order_proved = True
            if table is self.log or self.day_first is None:
                self.day_first = own
        return times.astype("datetime64[D]")

    def _stops(self, table: Table, column: str) -> list[int | None]:
        names = table.text(column)
        known = {name: self.index.find(name) for name in set(names)}
        for row, name in enumerate(names):
            if known[name] is None:
                fault = f"{table.where(row)}, column {column!r}: there is no stop {name!r} in {self.places.name}"
                self.faults.add(f"Those rows of {Path(table.path).name} are left out.", fault)
        return [known[name] for name in names]
