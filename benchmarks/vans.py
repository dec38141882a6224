"""Plans with windows and delays: `python -m benchmarks.vans FOLDER [best] [risk] [town] [limits] [--seed=N]`.

The folder holds `vans/`, with RC208, X-n101-k25 and RC2_10_5 as `.vrp` and `.sol` files, and a log `delays.csv`.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyvrp
import vrplib
from pyvrp.stop import MaxRuntime

from benchmarks.measuring import print_header, print_row
from datamodules.readers.fleets import read_delays
from datamodules.readers.vrp import read_vrp
from solvers.fleet.delays import Delays
from solvers.fleet.plan import Plan
from solvers.fleet.planning import Terms, fleet_plan
from solvers.fleet.vehicles import Fleet
from solvers.tsp.distances import distance_matrix
from solvers.tsp.instance import Instance, Times
from surefoot import route

SECONDS = 30
RISK = 0.05
PADDINGS = (1.0, 1.3, 1.35, 1.4, 1.45, 1.5)
TOWN_PADDINGS = (1.0, 1.4, 1.5, 1.6, 1.7, 1.8)
TOWN_ITERATIONS = 12_000


def best_known(folder: Path, name: str) -> float:
    return vrplib.read_solution(folder / f"{name}.sol")["cost"]


def beside_the_best(folder: Path, seed: int) -> None:
    print_header(f"Above the best known, in {SECONDS} s", "Ours", "Plain PyVRP")
    for name in ("RC208", "X-n101-k25", "RC2_10_5"):
        best = best_known(folder, name)
        ours = route(folder / f"{name}.vrp", time_limit=SECONDS, seed=seed).length
        plain = ""
        if name == "RC2_10_5":
            data = pyvrp.read(folder / f"{name}.vrp", "dimacs")
            plain = f"{pyvrp.solve(data, MaxRuntime(SECONDS), seed, collect_stats=False).cost() / 10 / best - 1:.2%}"
        print_row(name, f"{ours / best - 1:z.2%}", plain)


def worst_late_share(plan: Plan, delays: Delays, days: int = 50_000) -> float:
    """The share of days on which the worst visit is late. Each leg's ratio is drawn from one logged day's."""
    random = np.random.default_rng(0)
    late = 0.0
    for number in range(len(plan.routes)):
        times = plan.timetable(number)
        clock = np.full((len(delays.days), days // len(delays.days)), times.earliest[0])
        for drive, earliest, latest, service in zip(*times, strict=True):
            clock += drive * np.array([random.choice(ratios, clock.shape[1]) for ratios in delays.days])
            late = max(late, (clock > latest).mean())
            clock = np.maximum(clock, earliest) + service
    return late


def beside_even_padding(
    folder: Path, instance: Instance, whole: Terms, paddings: dict[float, Terms], best: float | None
) -> None:
    """Plan on the first half of the log's days, and drive on the second. Each padding comes with its effort."""
    days = read_delays(folder / "delays.csv").days
    halves = Delays(days[: len(days) // 2]), Delays(days[len(days) // 2 :])
    distances = instance.distances()
    plans = {
        f"Padded by {padding:g}": fleet_plan(replace(instance, weights=padding * distances), each, costs=distances)
        for padding, each in paddings.items()
    }
    plans[f"Risk {RISK:.0%}"] = fleet_plan(instance, whole._replace(delays=halves[0], risk=RISK))
    print_header(instance.name, "Length", "Above the best", "Worst stop, first half", "Second half")
    plans = {title: replace(plan, instance=instance) for title, plan in plans.items()}
    best = best or min(plan.length for plan in plans.values())
    for title, plan in plans.items():
        shares = (f"{worst_late_share(plan, half):.1%}" for half in halves)
        print_row(title, f"{plan.length:.1f}", f"{plan.length / best - 1:z.1%}", *shares)


def risk(folder: Path, seed: int) -> None:
    instance = read_vrp(folder / "RC208.vrp")
    terms = Terms([instance.fleet], seed=seed, time_limit=2 * SECONDS)
    each = terms._replace(time_limit=2 * SECONDS / len(PADDINGS))
    beside_even_padding(folder, instance, terms, dict.fromkeys(PADDINGS, each), best_known(folder, "RC208"))


def invented_town() -> Instance:
    """A day of 200 stops in nine districts, with a depot outside and windows of 1 to 6 hours."""
    random = np.random.default_rng(1)
    points = random.uniform(0, 45, (9, 2))[random.integers(9, size=201)] + random.normal(0, 3, (201, 2))
    points[0] = -10, 20
    minutes = 1.5 * distance_matrix(points) ** 0.9 * random.uniform(1, 1.2, (201, 201))
    earliest = np.append(0.0, 120 + 60 * random.integers(0, 6, 200))
    latest = earliest + np.append(800, random.choice([60, 120, 120, 240, 360], 200))
    times = Times(earliest, latest, random.uniform(5, 15, 201))
    demands = np.append(0.0, random.integers(3, 12, 200))
    return Instance("An invented town", range(201), weights=minutes, demands=demands, times=times)


def town(folder: Path, seed: int) -> None:
    terms = Terms([Fleet(30, 180)], seed=seed, iterations=TOWN_ITERATIONS)
    each = terms._replace(iterations=TOWN_ITERATIONS // 3)
    beside_even_padding(folder, invented_town(), terms, dict.fromkeys(TOWN_PADDINGS, each), None)


def limits(folder: Path, seed: int) -> None:
    """The seconds are those of the whole call, less the reading."""
    random = np.random.default_rng(0)
    points = pd.DataFrame(random.random((10_000, 2)), columns=["x", "y"])
    towns = 100 * random.random((5, 2))[np.arange(200) % 5] + random.normal(0, 0.1, (200, 2))
    orders = pd.DataFrame(towns, columns=["x", "y"]).assign(demand=np.append(0, random.integers(1, 9, 199)))
    loaded = points[:2_000].assign(demand=np.append(0, np.ones(1_999)))
    cases = {
        "A tour of 10,000 stops": (points, 2, {}),
        "The same, open": (points, 2, {"open": True}),
        "`exact`, 500 stops": (points[:500], 2, {"method": "exact"}),
        "Five tight towns, five full vans": (orders, 1.5, {"vehicles": 5, "capacity": orders.demand.sum() / 4.95}),
        "2,000 stops, 50 vans": (loaded, 2, {"vehicles": 50, "capacity": 50}),
        "RC208 with delays": (folder / "RC208.vrp", 2, {"delays": folder / "delays.csv"}),
    }
    for method in ("auto", "exact"):
        route(points[:30], method=method)  # This compiles the kernels.
    print_header("Search", "Limit, s", "Took, s")
    for title, (stops, seconds, options) in cases.items():
        print_row(title, seconds, f"{route(stops, time_limit=seconds, seed=seed, **options).seconds:.2f}")


PARTS = {"best": beside_the_best, "risk": risk, "town": town, "limits": limits}


def main(folder: str, *words: str) -> None:
    seed = next((int(word.removeprefix("--seed=")) for word in words if word.startswith("--seed=")), 0)
    for part in [word for word in words if word in PARTS] or PARTS:
        PARTS[part](Path(folder, "vans"), seed)
    print(f"\n{time.process_time():.0f} CPU seconds.")


if __name__ == "__main__":
    main(*sys.argv[1:])
