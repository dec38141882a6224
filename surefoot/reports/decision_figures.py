"""The figures of decision problems: the Odece paper's trade-off, and its learning curves."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from surefoot.reports.document import Picture
from surefoot.reports.records import by_seed
from surefoot.reports.tasks import FIGURES, Task, family

_STYLES = {
    "Odece": ("tab:blue", "o"),
    "MSE": ("black", "s"),
    "CombOptNet": ("tab:orange", "^"),
    "SFL": ("tab:purple", "v"),
    "TwoStageIntOpt": ("tab:brown", "D"),
    "Regression": ("tab:green", "P"),
    "Recipe": ("tab:red", "*"),
}
_OTHER = ("grey", "X")
_PLAIN_ODECE = re.compile(r"Odece\(([\d.]+)\)")


def trade_off(tasks: Sequence[Task]) -> Picture:
    columns = min(len(tasks), 3 if len(tasks) > 4 else 2)
    rows = -(-len(tasks) // columns)
    figure = Figure(figsize=(max(4.3 * columns, 7), 3.5 * rows + 0.6), layout="constrained")
    for place, task in enumerate(tasks, 1):
        axes = figure.add_subplot(rows, columns, place)
        if task.published:
            _scatter(
                axes, {name: (first[0], second[0]) for name, (first, second) in task.published.figures.items()}, False
            )
        ours = {name: tuple(by_seed(runs, FIGURES).mean()) for name, runs in task.methods.items()}
        _scatter(axes, ours, True)
        axes.set(xlabel="Infeasibility", ylabel="Regret", xlim=(-0.03, 1.03))
        axes.set_title(task.title, fontsize=10, parse_math=False)
        # One wild baseline must not flatten the rest.
        tame = [
            regret
            for name, (_, regret) in ours.items()
            if family(name) in ("Odece", "MSE", "Regression") and regret > 0
        ]
        axes.set_ylim(0, min(axes.get_ylim()[1], 2.5 * max(tame, default=math.inf)))
    drawn = {family(name) for task in tasks for name in task.methods}
    keys = [Line2D([], [], color=c, marker=m, ls="", label=name) for name, (c, m) in _STYLES.items() if name in drawn]
    if any(task.published for task in tasks):
        keys.append(Line2D([], [], color="grey", marker="o", mfc="none", ls=":", label="hollow: the paper's"))
    figure.legend(handles=keys, loc="outside lower center", ncols=4 if columns < 3 else 8, frameon=False)
    note = (
        "Test means over seeds; lower left is better. Odece's points carry their alpha where there is room, and a "
        "method has a point for each of its rows in the tables. Points with no feasible decision, or far above the "
        "rest, are left out."
    )
    return Picture("Odece, Figure 1: infeasibility against regret", note, "trade-off.png", figure)


def learning_curves(task: Task, file: str) -> Iterator[Picture]:
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    panels = figure.subplots(1, 2)
    for name, runs in task.methods.items():
        histories = [run.result["history"] for run in runs]
        if not (histories and all(histories)) or family(name) == "Recipe" or "with a margin" in name:
            continue
        alpha = _PLAIN_ODECE.match(name)
        colour = colormaps["viridis"](float(alpha[1])) if alpha else _STYLES.get(family(name), _OTHER)[0]
        means = _mean_history(histories)
        line = "-" if alpha else ":" if "," in name else "--"
        for axes, metric in zip(panels, FIGURES, strict=True):
            marker = "." if len(means) < 5 else ""
            axes.plot(means["epoch"] + 1, means[f"val/{metric}"], line, color=colour, marker=marker, label=name)
            axes.set(xlabel="Epoch", ylabel=f"Validation {metric}")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if not panels[0].lines:
        return
    if panels[1].get_ylim()[1] > 2:
        panels[1].set_yscale("log")
    legend = figure.legend(handles=panels[0].lines[:20], loc="outside right center", fontsize=8, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    figure.suptitle(task.title, fontsize=10, parse_math=False)
    first = 2 * task.published.table if task.published else None
    title = f"Odece, Figures {first} and {first + 1}" if first else "Learning curves"
    yield Picture(f"{title}: {task.title}", "Validation means over seeds, after each epoch.", file, figure)


def _scatter(axes: Axes, points: Mapping[str, tuple[float, float]], ours: bool) -> None:
    path = {match[1]: point for name, point in points.items() if (match := _PLAIN_ODECE.fullmatch(name))}
    if path:
        axes.plot(*zip(*path.values(), strict=True), "-" if ours else ":", color="tab:blue", linewidth=1)
    last = math.inf, math.inf
    for alpha, point in path.items() if ours else ():
        if abs(point[0] - last[0]) > 0.08 or abs(point[1] - last[1]) > 0.15 * last[1]:
            axes.annotate(alpha, last := point, xytext=(5, 2), textcoords="offset points", fontsize=7, color="tab:blue")
    for name, point in points.items():
        colour, marker = _STYLES.get(family(name), _OTHER)
        axes.plot(*point, marker, color=colour, mfc=colour if ours else "none", markersize=9 if marker == "*" else 6)


def _mean_history(histories: Sequence[list[dict[str, float | None]]]) -> pd.DataFrame:
    """The means over seeds at each validation, as far as the shortest run goes."""
    columns, length = ["epoch", *(f"val/{figure}" for figure in FIGURES)], min(map(len, histories))
    entries = pd.concat(pd.DataFrame(history[:length], columns=columns).astype(float) for history in histories)
    return entries.groupby(level=0).mean()
