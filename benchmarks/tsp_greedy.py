"""One greedy tour from each stored model: `python -m benchmarks.tsp_greedy FOLDER > docs/records/greedy-tours.csv`.

The folder holds `tsp_uniform/` and `tsplib/`.
"""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.record import RECORDS
from benchmarks.tsp_exact import published_optima
from benchmarks.tsp_search import along_the_bound, uniform_instances
from datamodules.readers.instances import read_instances
from solvers.tsp import Instance
from surefoot.routing import find_tours

WAYS = {
    "Self-taught": partial(find_tours, ckpt_path=RECORDS / "self100.ckpt", threads=1),
    "Shipped": partial(find_tours, method="model", threads=1),
    "Its bound alone": along_the_bound,
}
TSPLIB = {
    "TSPLIB, 51 to 99": ("eil51", "berlin52", "pr76", "rat99"),
    "TSPLIB, 100 to 280": ("kroA100", "kroC100", "rd100", "eil101", "lin105", "ch130", "d198", "a280"),
    "TSPLIB, pr1002": ("pr1002",),
    "TSPLIB, dsj1000": ("dsj1000",),
}
"""The instances at hand whose distances are Euclidean, less one with fixed edges."""
Case = tuple[list[Instance], np.ndarray]
"""Instances, and the lengths that their gaps are to."""


def lengths(instances: list[Instance], tours: list[np.ndarray]) -> np.ndarray:
    return np.array([instance.length(tour) for instance, tour in zip(instances, tours, strict=True)])


def drawn(nodes: int, count: int) -> Case:
    """Uniform instances. The default search's tours stand in for the optimal ones."""
    maps = np.random.default_rng(nodes).random((count, nodes, 2))
    instances = [Instance(str(number), range(nodes), points) for number, points in enumerate(maps)]
    return instances, lengths(instances, find_tours(instances, "auto", threads=1))


def published(folder: Path, names: tuple[str, ...]) -> Case:
    optima = published_optima(folder)
    return [read_instances(folder / f"{name}.tsp")[0] for name in names], np.array([optima[name] for name in names])


def measure(way: str, instances: list[Instance], shortest: np.ndarray) -> dict[str, float]:
    """The mean gap in percent, its standard error, and the CPU seconds for an instance."""
    route = partial(WAYS[way], candidates=1, polish=False)
    route(drawn(30, 1)[0])  # This compiles the kernels.
    began = time.process_time()
    # The bound takes a batch of one size only.
    batches = [instances] if len(set(map(len, instances))) == 1 else [[instance] for instance in instances]
    tours = [tour for batch in batches for tour in route(batch)]
    seconds = (time.process_time() - began) / len(instances)
    gaps = pd.Series(100 * (lengths(instances, tours) / shortest - 1))
    return {"count": len(gaps), "gap": gaps.mean(), "error": gaps.sem(), "seconds": seconds}


def main(folder: str) -> None:
    cases = {f"Uniform, {nodes}": uniform_instances(Path(folder), nodes) for nodes in (20, 100)}
    cases["Uniform, 1,000"] = drawn(1_000, 20)
    cases |= {title: published(Path(folder, "tsplib"), names) for title, names in TSPLIB.items()}
    rows = [{"instances": title, "way": way} | measure(way, *case) for title, case in cases.items() for way in WAYS]
    pd.DataFrame(rows).round(4).to_csv(sys.stdout, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
