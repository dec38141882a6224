"""Pictures of tours, for `route --plot` and TensorBoard."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

MAX_LABELS = 60


class Panel(NamedTuple):
    """A closed `tour` (N,) through `points` (N, 2), with a label for each point or none."""

    title: str
    points: np.ndarray
    tour: np.ndarray
    labels: Sequence[str] = ()


def draw_tours(panels: Sequence[Panel], columns: int) -> Figure:
    """A grid of tours, with a square at each start. Titles and labels are drawn as they are, never as formulas."""
    rows, side = -(-len(panels) // columns), 7 if len(panels) == 1 else 3
    figure = Figure(figsize=(side * columns, side * rows), layout="constrained")
    for number, (title, points, tour, labels) in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, number)
        axes.plot(*points[np.append(tour, tour[0])].T, "o-", linewidth=1, markersize=4 if len(tour) <= 200 else 1.5)
        axes.plot(*points[tour[0]], "s", color="tab:red")
        if len(labels) <= MAX_LABELS:
            for label, point in zip(labels, points, strict=False):
                axes.annotate(label, point, (3, 3), textcoords="offset points", fontsize=7, parse_math=False)
        axes.set_title(title, fontsize=10, parse_math=False)
        axes.set_aspect("equal", adjustable="datalim")
        axes.set(xticks=[], yticks=[])
    return figure
