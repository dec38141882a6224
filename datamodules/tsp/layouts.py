"""Random instances in the unit square: uniform, or with the clusters and grids of real maps and boards."""

from typing import Literal, get_args

import numpy as np

from solvers.tsp.distances import into_unit_square

Layout = Literal["uniform", "clustered", "grid"]
LAYOUTS: tuple[Layout, ...] = get_args(Layout)


def draw_points(layout: Layout, rows: int, nodes: int, rng: np.random.Generator) -> np.ndarray:
    """(rows, nodes, 2)"""
    if layout == "uniform":
        return rng.random((rows, nodes, 2), dtype=np.float32)
    one = _clustered if layout == "clustered" else _grid
    return into_unit_square(np.stack([one(nodes, rng) for _ in range(rows)]))


def _clustered(nodes: int, rng: np.random.Generator) -> np.ndarray:
    """Towns of unequal size and reach, with some places between them."""
    towns = rng.integers(2, 4 + nodes // 12)
    home = rng.choice(towns, nodes, p=rng.dirichlet(np.full(towns, 2.0)))
    points = rng.random((towns, 2))[home] + rng.normal(size=(nodes, 2)) * rng.uniform(0.02, 0.12, (towns, 2))[home]
    return np.where(rng.random((nodes, 1)) < rng.uniform(0, 0.3), rng.random((nodes, 2)), points)


def _grid(nodes: int, rng: np.random.Generator) -> np.ndarray:
    """Some cells of a lattice, mostly along favoured rows and columns."""
    cells, shape = nodes * rng.uniform(1.2, 8), rng.uniform(1, 3)
    across, down = int(np.ceil((cells * shape) ** 0.5)), int(np.ceil((cells / shape) ** 0.5))
    lines = np.maximum(rng.random((across, 1)) * rng.random(), rng.random(down) * rng.random())
    chosen = rng.permutation(np.argsort(-(2 * lines + rng.random(lines.shape)).ravel())[:nodes])
    return np.stack(np.divmod(chosen, down), 1) * [1, rng.uniform(0.6, 1.6)]
