"""Tours for instances, by any method. Only the model brings in torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from tqdm import tqdm

from solvers.threads import spread, thread_count
from solvers.tsp import Instance, optimal_tour
from solvers.tsp.distances import MAX_NODES
from solvers.tsp.exact import MAX_EXACT_NODES
from solvers.tsp.heuristics import from_first_node, heuristic_candidates
from solvers.tsp.local_search import cycle_length, improve
from surefoot_base.errors import InputError, require

__all__ = ["find_tours"]

Method = Literal["model", "nn", "ni", "fi", "sa", "ils", "exact"]
MAX_MODEL_NODES = 2_000
MAX_CANDIDATES = 10_000


def find_tours(
    instances: Sequence[Instance],
    method: Method = "model",
    *,
    ckpt_path: str | Path | None = None,
    candidates: int | None = None,
    polish: bool | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> list[np.ndarray]:
    """A tour (N,) for each instance, as positions in its `ids`, from the first. The options are those of `route`."""
    require(method in get_args(Method), "method", method, f"one of {', '.join(get_args(Method))}")
    require(seed >= 0, "seed", seed, "at least 0")
    require(
        candidates is None or 1 <= candidates <= MAX_CANDIDATES, "candidates", candidates, f"from 1 to {MAX_CANDIDATES}"
    )
    threads = thread_count(threads)
    if method != "model" and ckpt_path is not None:
        raise InputError(f"--ckpt_path goes with --method model, not with --method {method}.")
    for instance in instances:
        _check_fits(instance, method)
    tours: dict[int, np.ndarray] = {}

    def keep_best(number: int, distances: np.ndarray, found: np.ndarray) -> None:
        if method == "model" if polish is None else polish and method != "exact":
            found = improve(distances, found)
        tours[number] = from_first_node(min(found, key=lambda tour: cycle_length(distances, tour)))
        bar.update()

    def work(number: int, _: int) -> None:
        distances = instances[number].distances()
        if method == "exact":
            keep_best(number, distances, optimal_tour(distances, instances[number].fixed_edges)[None])
        elif method != "model":
            keep_best(number, distances, heuristic_candidates(distances, method, candidates or 1, seed + number))

    with tqdm(total=len(instances), unit=" tours", delay=2, leave=False, disable=None) as bar:
        if method == "model":
            from dtsp.routing import load_model, model_candidates

            maps = [instance.plane() for instance in instances]
            for number, found in model_candidates(load_model(ckpt_path), maps, candidates, seed):
                keep_best(number, instances[number].distances(), found)
        else:
            spread(work, len(instances), threads)
    return [tours[number] for number in range(len(instances))]


def _check_fits(instance: Instance, method: Method) -> None:
    name = f"Instance {instance.name!r}"
    limit = {"model": MAX_MODEL_NODES, "exact": MAX_EXACT_NODES}.get(method, MAX_NODES)
    if len(instance) > limit:
        raise InputError(
            f"{name} has {len(instance)} nodes, and --method {method} takes up to {limit}. "
            f"The heuristics, such as --method ils, take up to {MAX_NODES}."
        )
    if instance.fixed_edges and method != "exact":
        raise InputError(f"{name} has a FIXED_EDGES_SECTION, which only --method exact honours.")
    if method == "model" and instance.weights is not None:
        raise InputError(
            f"{name} is a table of distances, and the model needs coordinates. Use --method ils, exact or the like."
        )
