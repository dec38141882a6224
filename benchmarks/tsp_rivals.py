"""The default search beside LKH and PyVRP, at equal time: `python -m benchmarks.tsp_rivals FOLDER`.

The folder holds `atsp/` and `tsplib/`, each with its `optima.txt`. LKH needs the package `elkai`, which is not free
for commercial use and so is never a dependency. Use an idle machine, since the limits are on the clock.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pyvrp
from pyvrp.stop import MaxRuntime

from benchmarks.measuring import print_header, print_row
from benchmarks.tsp_exact import published_optima
from datamodules.readers.instances import read_instances
from solvers.tsp import Instance
from surefoot.routing import find_tours

SEEDS = 5


def by_auto(instance: Instance, seconds: float | None, seed: int = 0) -> np.ndarray:
    return find_tours([instance], "auto", time_limit=seconds, seed=seed)[0]


def by_lkh(instance: Instance, seconds: float) -> np.ndarray:
    """One run with LKH's defaults, for as many trials as fit. Its own limit leaves out its preparation."""
    from elkai import _elkai

    rows = "\n".join(" ".join(map(str, row)) for row in instance.distances().astype(int).tolist())
    problem = (
        f"TYPE : {'ATSP' if instance.directed else 'TSP'}\nDIMENSION : {len(instance)}\nEDGE_WEIGHT_TYPE : EXPLICIT\n"
        f"EDGE_WEIGHT_FORMAT : FULL_MATRIX\nEDGE_WEIGHT_SECTION\n{rows}\n"
    )
    settings = f"RUNS = 1\nMAX_TRIALS = 100000000\nTIME_LIMIT = {seconds}\nPROBLEM_FILE = :stdin:\n"
    return np.array(_elkai.solve_problem(settings, problem)) - 1


def by_pyvrp(instance: Instance, seconds: float) -> np.ndarray:
    costs = instance.distances().astype(np.int64)
    places, clients = [pyvrp.Location(0, 0) for _ in costs], [pyvrp.Client(place) for place in range(1, len(costs))]
    data = pyvrp.ProblemData(places, clients, [pyvrp.Depot(0)], [pyvrp.VehicleType(1)], [costs], [0 * costs])
    (route,) = pyvrp.solve(data, MaxRuntime(seconds), collect_stats=False).best.routes()
    return np.array([0, *(visit.idx + 1 for visit in route if visit.is_client())])


def measure(route, instance: Instance, optimum: int, *options) -> tuple[float, float]:
    """The gap in percent, and the seconds."""
    began = time.perf_counter()
    tour = route(instance, *options)
    seconds = time.perf_counter() - began
    assert sorted(tour) == list(range(len(instance)))
    return 100 * (instance.length(tour) / optimum - 1), seconds


def main(folder: str) -> None:
    cases = [(f"atsp/{name}.atsp", best, None) for name, best in published_optima(Path(folder, "atsp")).items()]
    cases += [("tsplib/pr1002.tsp", published_optima(Path(folder, "tsplib"))["pr1002"], limit) for limit in (None, 10)]
    by_auto(read_instances(Path(folder, cases[0][0]))[0], None)
    print_header("Instance", "`auto`", "LKH", "PyVRP")
    for file, optimum, limit in cases:
        (instance,) = read_instances(Path(folder, file))
        ours = np.mean([measure(by_auto, instance, optimum, limit, seed) for seed in range(1 if limit else SEEDS)], 0)
        results = [ours, *(measure(rival, instance, optimum, ours[1]) for rival in (by_lkh, by_pyvrp))]
        title = Path(file).stem + (f", `--time_limit {limit}`" if limit else "")
        print_row(title, *(f"{gap:.2f}%, {seconds:.2f}" for gap, seconds in results))


if __name__ == "__main__":
    main(*sys.argv[1:])
