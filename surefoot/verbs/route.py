"""`surefoot route`."""

import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from datamodules.readers.instances import read_instances
from solvers.threads import spread
from solvers.tsp import Instance
from solvers.tsp.bound import lower_bound
from surefoot.routing import Method, find_tours
from surefoot.routing_output import check_outputs, plot_tours, shown_length, write_tours


def route(
    input: str,
    output: str,
    method: Method = "model",
    ckpt_path: str | None = None,
    candidates: int | None = None,
    polish: bool | None = None,
    plot: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> None:
    """Find tours for a TSPLIB, CSV or one-instance-a-line file.

    Args:
        input: The file of instances.
        output: Where the tours go: .json, .tour (TSPLIB's format) or .txt (the line format).
        method: A trained model, nearest neighbour, nearest or farthest insertion, simulated annealing, iterated local
            search, or exact.
        ckpt_path: The model's checkpoint. By default, the shipped one.
        candidates: Keep the best of this many tours. By default one for a heuristic, and up to 64 for a model.
        polish: Improve each candidate by 2-opt and Or-opt. By default, only a model's.
        plot: Also draw the tours, up to nine, in this .png, .svg or .pdf file.
        seed: Seeds the random heuristics, and sampled candidates.
        threads: How many instances the heuristics and the exact solver take at once. By default, one for each core.
    """
    instances = read_instances(input)
    check_outputs(Path(input), instances, Path(output), Path(plot) if plot else None)
    began = time.perf_counter()
    tours = find_tours(
        instances, method, ckpt_path=ckpt_path, candidates=candidates, polish=polish, seed=seed, threads=threads
    )
    seconds = time.perf_counter() - began
    write_tours(Path(output), instances, tours)
    if plot:
        plot_tours(Path(plot), instances, tours)
    lengths = [instance.length(tour) for instance, tour in zip(instances, tours, strict=True)]
    length, gap = shown_length(fmean(lengths)), "optimal" if method == "exact" else _gap(instances, lengths, threads)
    first = instances[0]
    found = f"{first.name}: {len(first)} nodes," if len(instances) == 1 else f"{len(instances)} instances, mean"
    unit = " km" if first.rule in ("GEO", "great_circle") else ""
    written = f"{output} and {plot}" if plot else output
    print(f"{found} length {length}{unit}, {gap}, by {method} in {seconds:.2f} s. Wrote {written}.")


def _gap(instances: Sequence[Instance], lengths: Sequence[float], threads: int | None) -> str:
    bounds = np.array(lengths)

    def work(number: int, _: int) -> None:
        bounds[number] = lower_bound(instances[number].distances(), lengths[number])

    spread(work, len(instances), threads)
    gaps = np.divide(lengths - bounds, np.abs(bounds), out=np.zeros_like(bounds), where=bounds != 0)
    return f"{gaps.mean():.2%} above the lower bound"
