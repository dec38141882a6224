"""Tours for instances, by any method. Only the model brings in torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from tqdm import tqdm

from solvers.errors import InputError, require
from solvers.threads import spread
from solvers.tsp import Instance, heuristic_tour, optimal_tour
from solvers.tsp.distances import MAX_NODES
from solvers.tsp.exact import MAX_EXACT_NODES

__all__ = ["find_tours"]

Method = Literal["model", "nn", "ni", "fi", "sa", "exact"]
MAX_MODEL_NODES = 2_000
_WITHOUT_MODEL = "--method nn, ni, fi, sa or exact"


def find_tours(
    instances: Sequence[Instance],
    method: Method = "model",
    *,
    ckpt_path: str | Path | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> list[np.ndarray]:
    """A tour (N,) for each instance, as positions in its `ids`, from the first. Annealing seeds the i-th `seed + i`."""
    require(method in get_args(Method), "method", method, f"one of {', '.join(get_args(Method))}")
    require(seed >= 0, "seed", seed, "at least 0")
    if method != "model" and ckpt_path is not None:
        raise InputError(f"--ckpt_path goes with --method model, not with --method {method}.")
    for instance in instances:
        _check_fits(instance, method)
    if method == "model":
        return _model_tours(instances, ckpt_path)
    tours: dict[int, np.ndarray] = {}

    def work(number: int, _: int) -> None:
        distances = instances[number].distances()
        if method == "exact":
            tours[number] = optimal_tour(distances, instances[number].fixed_edges)
        else:
            tours[number] = heuristic_tour(distances, method, seed + number)
        bar.update()

    with tqdm(total=len(instances), unit=" tours", delay=2, leave=False, disable=None) as bar:
        spread(work, len(instances), threads)
    return [tours[number] for number in range(len(instances))]


def _check_fits(instance: Instance, method: Method) -> None:
    name = f"Instance {instance.name!r}"
    limit = {"model": MAX_MODEL_NODES, "exact": MAX_EXACT_NODES}.get(method, MAX_NODES)
    if len(instance) > limit:
        raise InputError(
            f"{name} has {len(instance)} nodes, and --method {method} takes up to {limit}. "
            f"The heuristics, such as --method fi, take up to {MAX_NODES}."
        )
    if instance.fixed_edges and method != "exact":
        raise InputError(f"{name} has a FIXED_EDGES_SECTION, which only --method exact honours.")
    if method == "model" and instance.weights is not None:
        raise InputError(f"{name} is a table of distances, and the model needs coordinates. Use {_WITHOUT_MODEL}.")


def _model_tours(instances: Sequence[Instance], ckpt_path: str | Path | None) -> list[np.ndarray]:
    if ckpt_path is None:
        raise InputError(f"--method model needs --ckpt_path, a model from `lightning fit`. Or use {_WITHOUT_MODEL}.")
    from dtsp.routing import load_model, model_tours

    return model_tours(load_model(ckpt_path), [instance.plane() for instance in instances])
