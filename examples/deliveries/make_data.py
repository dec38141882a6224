"""Writes this example's tables, which are synthetic: `python examples/deliveries/make_data.py`.

A bakery's vans serve 16 customers. Its planner knows three things that the table of minutes does not: the river along
y = 0 is crossed only on leaving or coming home, the school and the clinic want their bread first, and on Fridays the
market's road is shut until late, so it comes last. `windows.csv` and `vans.csv` are invented, and not written here.
"""

from pathlib import Path

import numpy as np

from solvers.fleet.plan import Unservable
from solvers.fleet.planning import Terms, fleet_plan
from solvers.fleet.vehicles import Fleet
from solvers.tsp import Instance, distance_matrix
from surefoot_base.spreadsheets import write_csv

HERE = Path(__file__).parent
PLACES = {
    "Bakery": (0.0, 0.0),
    "Arena": (-6.8, 1.1),
    "Bistro": (-3.9, 4.6),
    "Cafe": (-1.2, 2.4),
    "Clinic": (4.9, -4.8),
    "Deli": (2.3, 5.7),
    "Diner": (6.6, 0.9),
    "Garage": (7.2, -1.3),
    "Grocer": (3.1, 1.6),
    "Hostel": (-7.4, -1.5),
    "Hotel": (-4.3, -5.2),
    "Kiosk": (-3.4, -1.2),
    "Market": (-0.7, -6.1),
    "Museum": (2.0, -2.6),
    "School": (-1.0, 6.5),
    "Station": (5.8, 4.4),
    "Theatre": (-4.4, 1.3),
}
NAMES, POINTS = list(PLACES), np.array(list(PLACES.values()))
FLEET = Fleet(3, 24)


def road_minutes(rng: np.random.Generator) -> np.ndarray:
    """One-way streets and hills make each direction differ."""
    return (distance_matrix(POINTS) * rng.uniform(2.0, 2.6, (len(NAMES),) * 2)).round()


def planners_costs(minutes: np.ndarray, friday: bool) -> np.ndarray:
    costs = minutes + 25 * (np.outer(POINTS[:, 1], POINTS[:, 1]) < 0)
    costs[1:, [NAMES.index("School"), NAMES.index("Clinic")]] += 30
    costs[NAMES.index("Market"), 1:] += 30 * friday
    return costs


def planned_day(minutes: np.ndarray, friday: bool, rng: np.random.Generator) -> tuple[Instance, list[np.ndarray]]:
    """A day's orders, and the planner's routes for them. Planners are not quite consistent."""
    while True:
        stops = np.flatnonzero((rng.random(len(NAMES)) < 0.85) | (np.arange(len(NAMES)) == 0))
        crates = np.append(0, rng.integers(2, 7, len(NAMES) - 1))
        costs = planners_costs(minutes, friday) * rng.lognormal(0, 0.05, minutes.shape)
        np.fill_diagonal(costs, 0)
        day = Instance("day", NAMES, weights=costs, demands=crates).among(stops.tolist())
        try:
            return day, list(fleet_plan(day, Terms([FLEET], iterations=300), all_out=True).routes)
        except Unservable:
            continue


def write_delays() -> None:
    """Six weeks of legs. A day's traffic slows or quickens all of its legs, and each leg has luck of its own."""
    rng = np.random.default_rng(1)
    dates = np.busday_offset("2025-03-24", np.arange(30)).repeat(18)
    planned = rng.integers(4, 20, len(dates))
    actual = planned * rng.lognormal(0, 0.1, 30).repeat(18) * rng.lognormal(0, 0.25, len(dates))
    write_csv(HERE / "delays.csv", ["date", "planned", "actual"], zip(dates, planned, actual.round(1), strict=True))


def main() -> None:
    write_delays()
    rng = np.random.default_rng(0)
    minutes = road_minutes(rng)
    write_csv(HERE / "stops.csv", ["name", "x", "y"], [(name, *point) for name, point in PLACES.items()])
    write_csv(HERE / "minutes.csv", ["from", *NAMES], zip(NAMES, *minutes.astype(int).T, strict=True))
    dates, visits, orders = np.busday_offset("2025-03-03", np.arange(46)), [], []
    for date in dates:
        day, routes = planned_day(minutes, date.item().weekday() == 4, rng)
        visits += [(date, f"van {van}", day.ids[stop]) for van, route in enumerate(routes, 1) for stop in route[1:]]
        orders += [(date, name, crates) for name, crates in zip(day.ids[1:], day.demands[1:], strict=True)]
    header, last_week, today = ["date", "route", "stop"], dates[40], dates[45]
    write_csv(HERE / "log.csv", header, [row for row in visits if row[0] < last_week])
    write_csv(HERE / "last_week.csv", header, [row for row in visits if last_week <= row[0] < today])
    write_csv(HERE / "orders.csv", ["date", "stop", "demand"], [row for row in orders if row[0] < today])
    write_csv(HERE / "today.csv", ["stop", "demand"], [row[1:] for row in orders if row[0] == today])
    write_csv(HERE / "fleet.csv", ["date", "vehicles", "capacity"], [(date, *FLEET[:2]) for date in dates[:-1]])


if __name__ == "__main__":
    main()
