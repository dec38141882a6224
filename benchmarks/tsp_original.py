"""The "Original" rows of the paper's Table 1: `python -m benchmarks.tsp_original FOLDER`.

The folder holds `tsp20.txt`, `tsp50.txt` and `tsp100.txt` in the line format, with optimal tours.
"""

import sys
from itertools import islice
from pathlib import Path

import numpy as np

from datamodules.readers.lines import instance_lines, parse_line
from solvers.tsp import heuristic_tours, tour_lengths

PAPER = {
    "nn": {20: (17.24, 10.24), 50: (22.73, 8.21), 100: (24.81, 6.47)},
    "ni": {20: (13.24, 6.99), 50: (19.12, 4.78), 100: (21.77, 3.43)},
    "fi": {20: (2.36, 2.91), 50: (5.62, 3.12), 100: (7.62, 2.55)},
    "sa": {20: (1.51, 2.79), 50: (4.41, 3.16), 100: (12.36, 3.66)},
}
"""The mean gap in percent, and its standard deviation."""


def solved_instances(path: Path, most: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The points (B, N, 2) of a file's first instances, and the lengths (B,) of its tours."""
    lines = (parse_line(text, where) for where, text in islice(instance_lines(path), most))
    points, tours = map(np.stack, zip(*lines, strict=True))
    return points, tour_lengths(points, tours)


def compare(folder: Path, method: str, nodes: int, most: int | None = None) -> tuple[float, float]:
    """Our mean gap in percent, and how many of its standard errors it lies above the paper's."""
    points, optima = solved_instances(folder / f"tsp{nodes}.txt", most)
    gap = 100 * (tour_lengths(points, heuristic_tours(points, method)) / optima - 1).mean()
    published, deviation = PAPER[method][nodes]
    return gap, (gap - published) / (deviation / len(points) ** 0.5)


def main(folder: str) -> None:
    print("| Heuristic | N | Gap % | Paper | Difference in standard errors |\n|---|---|---|---|---|")
    for method, sizes in PAPER.items():
        for nodes, (published, _) in sizes.items():
            gap, errors = compare(Path(folder), method, nodes)
            print(f"| {method.upper()} | {nodes} | {gap:.2f} | {published:.2f} | {errors:+.1f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
