"""`surefoot route`."""

import time
from pathlib import Path
from typing import cast


def route(
    input: str,
    output: str,
    method: str = "model",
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
        method: model; nn (nearest neighbour); ni or fi (nearest or farthest insertion); sa (simulated annealing);
            ils (iterated local search); or exact.
        ckpt_path: The model's checkpoint. By default, the shipped one.
        candidates: Keep the best of this many tours. By default one for a heuristic, and up to 64 for a model.
        polish: Improve each candidate by 2-opt and Or-opt. By default, only a model's.
        plot: Also draw the tours, up to nine, in this .png, .svg or .pdf file.
        seed: Seeds the random heuristics, and sampled candidates.
        threads: How many instances the heuristics and the exact solver take at once. By default, one for each core.
    """
    from datamodules.readers.instances import read_instances
    from surefoot.cli.route_output import check_outputs, plot_tours, summary, write_tours
    from surefoot.routing import Method, find_tours

    instances = read_instances(input)
    check_outputs(Path(input), instances, Path(output), Path(plot) if plot else None)
    began, chosen = time.perf_counter(), cast(Method, method)
    tours = find_tours(
        instances, chosen, ckpt_path=ckpt_path, candidates=candidates, polish=polish, seed=seed, threads=threads
    )
    seconds = time.perf_counter() - began
    write_tours(Path(output), instances, tours)
    if plot:
        plot_tours(Path(plot), instances, tours)
    written = f"{output} and {plot}" if plot else output
    print(f"{summary(instances, tours, method == 'exact', threads)}, by {method} in {seconds:.2f} s. Wrote {written}.")
