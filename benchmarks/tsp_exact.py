"""The exact solver against published optima: `python -m benchmarks.tsp_exact FOLDER`.

The folder holds `tsplib/` and `atsp/`, each with its `optima.txt`, and `tsp_uniform/tsp50.txt`.
"""

import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.measuring import print_header, print_row
from benchmarks.tsp_original import solved_instances
from datamodules.readers.instances import read_instances
from solvers.tsp import distance_matrix, optimal_tour, tour_lengths


def published_optima(folder: Path) -> dict[str, int]:
    """The lengths in `optima.txt`, by instance."""
    return {line.split()[0]: int(line.split()[2]) for line in (folder / "optima.txt").read_text().splitlines()}


def main(folder: str) -> None:
    optimal_tour(distance_matrix(np.random.default_rng(0).random((10, 2))))
    print_header("Instance", "Found", "Published", "CPU seconds")
    for part, suffix in (("atsp", "atsp"), ("tsplib", "tsp")):
        for name, optimum in published_optima(Path(folder, part)).items():
            (instance,) = read_instances(Path(folder, part, f"{name}.{suffix}"))
            if len(instance) <= 105 or instance.directed:
                began = time.process_time()
                length = instance.length(optimal_tour(instance.distances()))
                print_row(name, f"{length:.0f}", optimum, f"{time.process_time() - began:.2f}")
    points, optima = solved_instances(Path(folder, "tsp_uniform", "tsp50.txt"), 100)
    began = time.process_time()
    lengths = tour_lengths(points, np.stack([optimal_tour(distance_matrix(each)) for each in points]))
    seconds = (time.process_time() - began) / len(points)
    print_row("tsp50.txt, mean of the first 100", f"{lengths.mean():.6f}", f"{optima.mean():.6f}", f"{seconds:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
