"""Gap against time for each way of routing: `python -m benchmarks.tsp_search FOLDER`.

The folder holds `tsp_uniform/`. The last two rows need the package `ortools`.
"""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.measuring import print_header, print_row
from benchmarks.tsp_original import solved_instances
from dtsp.replanning import Replanner
from dtsp.returns import relaxed
from dtsp.routing import load_model
from solvers.tsp import Instance
from solvers.tsp.distances import into_unit_square
from solvers.tsp.local_search import cycle_length, improve
from solvers.tsp.replanning import NEXT, PENALTY
from surefoot.routing import find_tours


def measure(route, instances: list[Instance], optima: np.ndarray) -> str:
    """The mean gap, and the milliseconds of CPU for an instance."""
    route(instances[:1])
    began = time.process_time()
    tours = route(instances)
    seconds = time.process_time() - began
    lengths = np.array([instance.length(tour) for instance, tour in zip(instances, tours, strict=True)])
    return f"{(lengths / optima - 1).mean():z.2%}, {1e3 * seconds / len(instances):,.1f}"


def uniform_instances(folder: Path, nodes: int, most: int | None = None) -> tuple[list[Instance], np.ndarray]:
    points, optima = solved_instances(folder / "tsp_uniform" / f"tsp{nodes}.txt", most)
    return [Instance(str(number), range(nodes), each) for number, each in enumerate(points)], optima


def along_the_bound(instances: list[Instance], candidates: int, polish: bool) -> list[np.ndarray]:
    """The shipped model's strongest input without the model: take the move that the replanned bound favours."""
    steps, tours = load_model().hparams["replanning"], []
    for start in range(0, len(instances), 25):
        batch = instances[start : start + 25]
        points = torch.from_numpy(into_unit_square(np.stack([instance.points for instance in batch]))).float()
        replanner, nodes = Replanner(points, relaxed(points, edges=True), steps), points.shape[1]
        count = min(candidates, nodes)
        found = (torch.arange(count) * nodes // count)[:, None].repeat(len(batch), 1, nodes)
        unvisited = torch.ones_like(found, dtype=torch.bool)
        for step in range(nodes - 1):
            unvisited.scatter_(2, found[..., step, None], False)
            outlooks = replanner.look(found[..., step], found[..., 0], unvisited)
            # On validation instances, no weight from 0.01 to 100 did better.
            scores = outlooks[:, :, NEXT] - 0.1 * outlooks[:, :, PENALTY]
            found[..., step + 1] = scores.masked_fill(~unvisited, -torch.inf).argmax(2)
        for instance, each in zip(batch, found.numpy(), strict=True):
            distances = instance.distances()
            tours.append(min(improve(distances, each) if polish else each, key=partial(cycle_length, distances)))
    return tours


def by_ortools(instances: list[Instance], seconds: float | None) -> list[np.ndarray]:
    """Its default local search, or guided local search for some seconds."""
    from ortools.constraint_solver import pywrapcp, routing_enums_pb2

    tours = []
    for instance in instances:
        routing = pywrapcp.RoutingModel(manager := pywrapcp.RoutingIndexManager(len(instance), 1, 0))
        costs = (1e6 * instance.distances()).round().astype(int).tolist()
        routing.SetArcCostEvaluatorOfAllVehicles(routing.RegisterTransitMatrix(costs))
        settings = pywrapcp.DefaultRoutingSearchParameters()
        if seconds:
            settings.local_search_metaheuristic = routing_enums_pb2.LocalSearchMetaheuristic.GUIDED_LOCAL_SEARCH
            settings.time_limit.FromMilliseconds(int(1000 * seconds))
        solution, stops = routing.SolveWithParameters(settings), [routing.Start(0)]
        while len(stops) < len(instance):
            stops.append(solution.Value(routing.NextVar(stops[-1])))
        tours.append(np.array([manager.IndexToNode(stop) for stop in stops]))
    return tours


def table(folder: Path, count: int = 30) -> None:
    instances, optima = uniform_instances(folder, 100, count)
    print_header(f"Method, on {count} instances", "One tour", "64 candidates", "64 candidates, polished")
    many = {"The shipped model": partial(find_tours, method="model"), "Its bound, with no network": along_the_bound}
    many |= {f"`{method}`": partial(find_tours, method=method) for method in ("nn", "ni", "fi")}
    for name, route in many.items():
        efforts = [(1, False), (64, False), (64, True)]
        routes = (partial(route, candidates=candidates, polish=polish) for candidates, polish in efforts)
        print_row(name, *(measure(each, instances, optima) for each in routes))
    single = {f"`{method}`": partial(find_tours, method=method) for method in ("sa", "ils", "auto", "exact")}
    single["OR-Tools' routing, by default"] = partial(by_ortools, seconds=None)
    single["OR-Tools' guided local search, for half a second"] = partial(by_ortools, seconds=0.5)
    for name, route in single.items():
        print_row(name, measure(route, instances, optima), "", "")


if __name__ == "__main__":
    table(Path(sys.argv[1]))
