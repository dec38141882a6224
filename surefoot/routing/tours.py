"""One vehicle's shortest tour, by any method. Only the model brings in torch."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from solvers.effort import Progress
from solvers.fleet.obstacles import refuse_cut_off_stops
from solvers.fleet.plan import Plan
from solvers.threads import spread, thread_count
from solvers.tsp import Instance
from solvers.tsp.bound import affordable_steps, lower_bound
from solvers.tsp.distances import MAX_NODES
from solvers.tsp.exact import MAX_EXACT_NODES
from solvers.tsp.heuristics import Heuristic, heuristic_candidates
from solvers.tsp.local_search import cycle_length, improve
from solvers.tsp.tours import exact_route, from_start, searched_route
from surefoot_base.errors import InputError, require

METHODS = ("auto", "model", "nn", "ni", "fi", "sa", "ils", "exact")
MAX_MODEL_NODES = 2_000
MAX_CANDIDATES = 10_000
BOUND_SHARE = 0.1
"""The lower bound gets about this share of the time that the search took."""
BOUND_OVERTIME = 0.02
"""It may pass a time limit by about this share."""


class TourOptions(NamedTuple):
    """The options of `route` that concern only plain tours."""

    method: str | None = None
    ckpt_path: str | Path | None = None
    candidates: int | None = None
    polish: bool | None = None
    device: str = "cpu"
    threads: int | None = None

    @property
    def chosen(self) -> str:
        """The method. A checkpoint can be meant only for the model."""
        return self.method or ("auto" if self.ckpt_path is None else "model")

    def refuse_beside(self, other: str) -> None:
        """Refuse these options for a plan that is no plain tour, since they would do nothing."""
        given = {
            "--method": self.method not in (None, "auto"),
            "--ckpt_path without --date": self.ckpt_path is not None,
            "--candidates": self.candidates is not None,
            "--polish": self.polish is not None,
            "--device": self.device != "cpu",
        }
        for option in filter(given.__getitem__, given):
            raise InputError(f"{option} is for the plain tour of one vehicle, and does not go with {other}.")

    def check_model(self) -> None:
        """This comes before the stops are read, since a list of them means nothing without its model of habits."""
        if self.ckpt_path is not None and self.chosen == "model":
            from surefoot_base.checkpoints import read_checkpoint

            if read_checkpoint(self.ckpt_path)["surefoot"]["family"] == "habits":
                raise InputError(
                    f"{self.ckpt_path}: holds planners' habits, which depend on the day. Give it as --date."
                )


def tour_plans(
    instances: Sequence[Instance], options: TourOptions, seed: int, time_limit: float | None, progress: Progress
) -> list[Plan]:
    """A plan of one tour for each instance."""
    _check_options(options, time_limit)
    method = options.chosen
    for instance in instances:
        _check_fits(instance, method)
        refuse_cut_off_stops(instance)
    found: dict[int, Plan] = {}

    def best_of(instance: Instance, distances: np.ndarray, tours: np.ndarray) -> np.ndarray:
        if method == "model" if options.polish is None else options.polish:
            tours = improve(distances, tours)
        return from_start(instance, min(tours, key=lambda tour: cycle_length(distances, tour)))

    def keep(number: int, tour: np.ndarray, optimal: bool = False) -> None:
        found[number] = Plan(instances[number], [tour], optimal=optimal).checked()
        progress(len(found) / len(instances))

    def work(number: int, _: int) -> None:
        instance, count = instances[number], options.candidates or 1
        if method == "exact":
            tour, optimal = exact_route(instance, time_limit)
            if not optimal:
                warnings.warn(f"{instance.name}: the proof did not end in {time_limit:g} s.", stacklevel=2)
            keep(number, tour, optimal)
        elif method == "auto" or (method == "ils" and (time_limit or _beyond_heuristics(instance))):
            share = time_limit and time_limit / count
            within = progress if len(instances) == count == 1 else None
            tries = [searched_route(instance, seed + number * count + each, share, within) for each in range(count)]
            keep(number, *min(tries, key=lambda attempt: instance.length(attempt[0])))
        else:
            distances = instance.distances()
            tours = heuristic_candidates(distances, cast(Heuristic, method), count, seed + number)
            keep(number, best_of(instance, distances, tours))

    if method == "model":
        from dtsp.routing import load_model, model_candidates

        model = load_model(options.ckpt_path, options.device)
        maps = [instance.plane() for instance in instances]
        for number, tours in model_candidates(model, maps, options.candidates, seed):
            keep(number, best_of(instances[number], instances[number].distances(), tours))
    else:
        spread(work, len(instances), thread_count(options.threads))
    return [found[number] for number in range(len(instances))]


def quick_bound(instance: Instance, length: float, searched: float, time_limit: float | None) -> float:
    """No tour is shorter than this. It is -inf where a useful bound would take long beside the seconds `searched`."""
    seconds = BOUND_SHARE * searched
    if time_limit is not None:
        seconds = min(seconds, (1 + BOUND_OVERTIME) * time_limit - searched)
    if not affordable_steps(len(instance), seconds) or _beyond_heuristics(instance):
        return -np.inf
    return lower_bound(instance.distances(), length, seconds)


def check_effort(seed: int, time_limit: float | None) -> None:
    require(seed >= 0, "seed", seed, "at least 0")
    require(time_limit is None or 0 < time_limit < np.inf, "time_limit", time_limit, "a positive number of seconds")


def _check_options(options: TourOptions, time_limit: float | None) -> None:
    method, candidates = options.chosen, options.candidates
    require(method in METHODS, "method", method, f"one of {', '.join(METHODS)}")
    require(
        candidates is None or 1 <= candidates <= MAX_CANDIDATES, "candidates", candidates, f"from 1 to {MAX_CANDIDATES}"
    )
    if method != "model" and (options.ckpt_path is not None or options.device != "cpu"):
        option = "--device" if options.ckpt_path is None else "--ckpt_path"
        raise InputError(f"{option} goes with --method model, not with --method {method}.")
    if time_limit is not None and method not in ("auto", "ils", "exact"):
        raise InputError(f"--time_limit goes with --method auto, ils or exact, not with --method {method}.")


def _check_fits(instance: Instance, method: str) -> None:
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
    if instance.no_road < np.inf:
        return "closed roads"
    if instance.directed:
        return "costs that differ by direction"
    return None if instance.closed else "a route that does not return to its start"
