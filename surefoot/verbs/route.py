"""`surefoot route`."""

import time
from pathlib import Path
from statistics import fmean

from datamodules.readers.instances import read_instances
from surefoot.routing import Method, find_tours
from surefoot.routing_output import check_outputs, plot_tours, shown_length, write_tours


def route(
    input: str,
    output: str,
    method: Method = "model",
    ckpt_path: str | None = None,
    plot: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> None:
    """Find tours for a TSPLIB, CSV or one-instance-a-line file.

    Args:
        input: The file of instances.
        output: Where the tours go: .json, .tour (TSPLIB's format) or .txt (the line format).
        method: A trained model, nearest neighbour, nearest or farthest insertion, simulated annealing, or exact.
        ckpt_path: The model's checkpoint.
        plot: Also draw the tours, up to nine, in this .png, .svg or .pdf file.
        seed: Seeds simulated annealing.
        threads: How many instances the heuristics and the exact solver take at once. By default, one for each core.
    """
    instances = read_instances(input)
    check_outputs(Path(input), instances, Path(output), Path(plot) if plot else None)
    began = time.perf_counter()
    tours = find_tours(instances, method, ckpt_path=ckpt_path, seed=seed, threads=threads)
    seconds = time.perf_counter() - began
    write_tours(Path(output), instances, tours)
    if plot:
        plot_tours(Path(plot), instances, tours)
    length = shown_length(fmean(instance.length(tour) for instance, tour in zip(instances, tours, strict=True)))
    first = instances[0]
    found = f"{first.name}: {len(first)} nodes," if len(instances) == 1 else f"{len(instances)} instances, mean"
    unit = " km" if first.rule in ("GEO", "great_circle") else ""
    written = f"{output} and {plot}" if plot else output
    print(f"{found} length {length}{unit}, by {method} in {seconds:.2f} s. Wrote {written}.")
