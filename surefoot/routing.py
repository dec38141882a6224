"""Routes for instances, by any method. Only the model brings in torch."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple, cast, get_args

import numpy as np
from tqdm import tqdm

from solvers.threads import spread, thread_count
from solvers.tsp import Instance
from solvers.tsp.bound import affordable_steps, lower_bound
from solvers.tsp.distances import MAX_NODES
from solvers.tsp.exact import MAX_EXACT_NODES
from solvers.tsp.heuristics import Heuristic, heuristic_candidates
from solvers.tsp.local_search import cycle_length, improve
from solvers.tsp.tours import exact_route, from_start, searched_route
from surefoot_base.errors import InputError, require

__all__ = ["find_routes", "find_tours"]

Method = Literal["auto", "model", "nn", "ni", "fi", "sa", "ils", "exact"]
MAX_MODEL_NODES = 2_000
MAX_CANDIDATES = 10_000
BOUND_SHARE = 0.1
"""The lower bound gets about this share of the time that the search took."""


class Found(NamedTuple):
    tour: np.ndarray
    optimal: bool = False
    """Whether it is proved to be the shortest."""


def find_tours(
    instances: Sequence[Instance],
    method: Method = "model",
    *,
    ckpt_path: str | Path | None = None,
    candidates: int | None = None,
    polish: bool | None = None,
    seed: int = 0,
    threads: int | None = None,
    time_limit: float | None = None,
    device: str = "cpu",
) -> list[np.ndarray]:
    """A tour (N,) for each instance, as positions in its `ids`, from its start. The options are those of `route`.

    The method `auto` finds the shortest tours.
    """
    found = search_tours(instances, method, ckpt_path, candidates, polish, seed, threads, time_limit, device)
    return [each.tour for each in found]


def find_routes(
    instance: Instance, vehicles: int, capacity: float | None = None, *, seed: int = 0, time_limit: float | None = None
) -> list[np.ndarray]:
    """At most `vehicles` routes that serve the instance's `demands`, each as positions in its `ids`, from its start."""
    from solvers.fleet import Fleet, fleet_routes

    check_effort(seed, time_limit)
    return fleet_routes(instance, Fleet(vehicles, capacity), seed=seed, time_limit=time_limit)


def search_tours(
    instances: Sequence[Instance],
    method: Method,
    ckpt_path: str | Path | None,
    candidates: int | None,
    polish: bool | None,
    seed: int,
    threads: int | None,
    time_limit: float | None,
    device: str,
) -> list[Found]:
    """As `find_tours`, with what is known of each tour."""
    _check_options(method, ckpt_path, candidates, time_limit, device)
    check_effort(seed, time_limit)
    threads = thread_count(threads)
    for instance in instances:
        _check_fits(instance, method)
    found: dict[int, Found] = {}

    def best_of(instance: Instance, distances: np.ndarray, tours: np.ndarray) -> np.ndarray:
        if method == "model" if polish is None else polish:
            tours = improve(distances, tours)
        return from_start(instance, min(tours, key=lambda tour: cycle_length(distances, tour)))

    def work(number: int, _: int) -> None:
        instance, count = instances[number], candidates or 1
        if method == "exact":
            tour, optimal = exact_route(instance, time_limit)
            if not optimal:
                warnings.warn(f"{instance.name}: the proof did not end in {time_limit:g} s.", stacklevel=2)
        elif method == "auto" or (method == "ils" and (time_limit or _beyond_heuristics(instance))):
            share = time_limit and time_limit / count
            tries = [searched_route(instance, seed + number * count + each, share) for each in range(count)]
            tour, optimal = min(tries, key=lambda attempt: instance.length(attempt[0]))
        else:
            distances = instance.distances()
            tours = heuristic_candidates(distances, cast(Heuristic, method), count, seed + number)
            tour, optimal = best_of(instance, distances, tours), False
        found[number] = Found(tour, optimal)
        bar.update()

    with tqdm(total=len(instances), unit=" tours", delay=2, leave=False, disable=None) as bar:
        if method == "model":
            from dtsp.routing import load_model, model_candidates

            maps = [instance.plane() for instance in instances]
            for number, tours in model_candidates(load_model(ckpt_path, device), maps, candidates, seed):
                found[number] = Found(best_of(instances[number], instances[number].distances(), tours))
                bar.update()
        else:
            spread(work, len(instances), threads)
    return [found[number] for number in range(len(instances))]


def quick_bound(instance: Instance, length: float, seconds: float) -> float:
    """No tour is shorter than this. It is -inf where a useful bound would take long beside a search of `seconds`."""
    if _beyond_heuristics(instance) or not affordable_steps(len(instance), BOUND_SHARE * seconds):
        return -np.inf
    return lower_bound(instance.distances(), length, BOUND_SHARE * seconds)


def check_effort(seed: int, time_limit: float | None) -> None:
    require(seed >= 0, "seed", seed, "at least 0")
    require(time_limit is None or 0 < time_limit < np.inf, "time_limit", time_limit, "a positive number of seconds")


def _check_options(
    method: Method, ckpt_path: str | Path | None, candidates: int | None, time_limit: float | None, device: str
) -> None:
    require(method in get_args(Method), "method", method, f"one of {', '.join(get_args(Method))}")
    require(
        candidates is None or 1 <= candidates <= MAX_CANDIDATES, "candidates", candidates, f"from 1 to {MAX_CANDIDATES}"
    )
    if method != "model" and (ckpt_path is not None or device != "cpu"):
        option = "--device" if ckpt_path is None else "--ckpt_path"
        raise InputError(f"{option} goes with --method model, not with --method {method}.")
    if time_limit is not None and method not in ("auto", "ils", "exact"):
        raise InputError(f"--time_limit goes with --method auto, ils or exact, not with --method {method}.")


def _check_fits(instance: Instance, method: Method) -> None:
    name = f"Instance {instance.name!r}"
    limit = {"model": MAX_MODEL_NODES, "exact": MAX_EXACT_NODES - instance.open}.get(method, MAX_NODES)
    if len(instance) > limit:
        raise InputError(
            f"{name} has {len(instance)} nodes, and --method {method} takes up to {limit}. "
            f"--method auto takes up to {MAX_NODES}."
        )
    if method == "model" and instance.weights is not None:
        raise InputError(
            f"{name} is a table of distances, and the model needs coordinates. Use --method auto or exact."
        )
    if method not in ("auto", "ils", "exact") and (need := _beyond_heuristics(instance)):
        raise InputError(f"{name} has {need}, which --method {method} cannot honour. Use --method auto or exact.")


def _beyond_heuristics(instance: Instance) -> str | None:
    """What the paper's methods and the bound cannot take: they know only closed tours on symmetric distances."""
    if instance.fixed_edges:
        return "a FIXED_EDGES_SECTION"
    if instance.directed:
        return "costs that differ by direction"
    return None if instance.closed else "a route that does not return to its start"
