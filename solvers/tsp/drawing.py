"""Pictures of tours, for `route --plot` and TensorBoard."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

MAX_LABELS = 60


class Panel(NamedTuple):
    """A closed `tour` (N,) through `points` (N, 2), with a label for each point or none."""

    title: str
    points: np.ndarray
    tour: np.ndarray
    labels: Sequence[str] = ()
    paths: Sequence[np.ndarray] = ()
    """Drawn in place of the closed tour, each in its own colour and with arrows: the stops as they are visited."""
    skipped: Sequence[int] = ()
    """The points that are left out, which get a cross."""


def draw_tours(panels: Sequence[Panel], columns: int) -> Figure:
    """A grid of tours."""
    rows, side = -(-len(panels) // columns), 7 if len(panels) == 1 else 3
    figure = Figure(figsize=(side * columns, side * rows), layout="constrained")
    for number, panel in enumerate(panels, 1):
        draw_panel(figure.add_subplot(rows, columns, number), panel)
    return figure


def draw_panel(axes: Axes, panel: Panel) -> None:
    """A square marks the start. Titles and labels are drawn as they are, never as formulas."""
    title, points, tour, labels, paths, skipped = panel
    for path in paths or [np.append(tour, tour[0])]:
        (line,) = axes.plot(*points[path].T, "o-", linewidth=1, markersize=4 if len(points) <= 200 else 1.5)
        if paths and len(points) <= MAX_LABELS:
            draw_arrows(axes, points[path[:-1]], points[path[1:]], line.get_color())
    axes.plot(*points[tour[0]], "s", color="tab:red")
    axes.plot(*points[list(skipped)].T, "x", color="black")
    if len(labels) <= MAX_LABELS:
        for label, point in zip(labels, points, strict=False):
            axes.annotate(label, point, (3, 3), textcoords="offset points", fontsize=7, parse_math=False)
    axes.set_title(title, fontsize=10, parse_math=False)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xticks=[], yticks=[])


def draw_arrows(axes: Axes, origins: np.ndarray, targets: np.ndarray, colour: ColorType) -> None:
    """An arrowhead halfway along each leg from `origins` (L, 2) to `targets` (L, 2)."""
    style = {"arrowstyle": "-|>", "color": colour, "linewidth": 0, "shrinkA": 0, "shrinkB": 0, "mutation_scale": 12}
    for origin, target in zip(origins, targets, strict=True):
        axes.annotate("", 0.45 * origin + 0.55 * target, origin, arrowprops=style)


def sketched_points(costs: np.ndarray) -> np.ndarray:
    """Points (N, 2) for stops without coordinates, by classical scaling of `costs` (N, N).

    Only the order of the costs counts, which spreads out a crowded town and draws far stops in.
    """
    either_way = np.minimum(costs, costs.T)
    squares = (np.searchsorted(np.sort(either_way, axis=None), either_way) / costs.size) ** 2
    values, vectors = np.linalg.eigh((squares.mean(0) + squares.mean(1)[:, None] - squares - squares.mean()) / 2)
    return vectors[:, :-3:-1] * np.sqrt(values[:-3:-1].clip(0))
