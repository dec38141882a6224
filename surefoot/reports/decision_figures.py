"""The figures of decision problems: the Odece paper's trade-off, and its learning curves."""

import itertools
import math
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullFormatter, ScalarFormatter

from surefoot.reports.page import Section, new_figure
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
_OTHER_STYLES = [("tab:pink", "X"), ("tab:cyan", "h"), ("tab:olive", "<"), ("tab:gray", ">"), ("gold", "p")]
_BASELINES = ("CombOptNet", "SFL", "TwoStageIntOpt")
_PLAIN_ODECE = re.compile(r"Odece\(([\d.]+)\)")

Styles = Mapping[str, tuple[str, str]]


def styles_of(tasks: Sequence[Task]) -> Styles:
    """A colour and a marker for each family of methods in the tasks, a user's own included."""
    others = itertools.cycle(_OTHER_STYLES)
    names = [name for task in tasks for name in (*task.methods, *(task.published.figures if task.published else ()))]
    families = dict.fromkeys(map(family, names))
    return {name: _STYLES.get(name) or next(others) for name in families}


def trade_off(tasks: Sequence[Task], styles: Styles) -> Section:
    columns = min(len(tasks), 3 if len(tasks) > 4 else 2)
    rows = -(-len(tasks) // columns)
    figure, panels = new_figure(rows, columns, (max(4.3 * columns, 7), 3.5 * rows + 0.6), squeeze=False)
    figure.set_label("trade-off")
    for spare in panels.flat[len(tasks) :]:
        spare.remove()
    for axes, task in zip(panels.flat, tasks, strict=False):
        published = task.published.figures if task.published else {}
        theirs = {name: (infeasibility[0], regret[0]) for name, (infeasibility, regret) in published.items()}
        _scatter(axes, theirs, styles, ours=False)
        ours = {name: tuple(by_seed(runs, FIGURES).mean()) for name, runs in task.methods.items()}
        _scatter(axes, ours, styles, ours=True)
        axes.set(xlabel="Infeasibility", ylabel="Regret", xlim=(-0.03, 1.03))
        axes.set_title(textwrap.fill(task.title, 50), fontsize=10)
        # One wild baseline must not flatten the rest.
        points = [*ours.items(), *theirs.items()]
        tame = [regret for name, (_, regret) in points if family(name) not in _BASELINES and regret > 0]
        axes.set_ylim(0, min(axes.get_ylim()[1], 2.5 * max(tame, default=math.inf)))
    keys = [Line2D([], [], color=colour, marker=marker, ls="", label=name) for name, (colour, marker) in styles.items()]
    title = "Infeasibility against regret"
    if any(task.published for task in tasks):
        title = "Odece, Figure 1: infeasibility against regret"
        keys.append(Line2D([], [], color="grey", marker="o", mfc="none", ls=":", label="hollow: the paper's"))
    figure.legend(handles=keys, loc="outside lower center", ncols=4 if columns < 3 else 8, frameon=False)
    note = (
        "Test means over seeds; lower left is better. Odece's points carry their alpha where there is room, and a "
        "method has a point for each of its rows in the tables. Points with no feasible decision, or far above the "
        "rest, are left out."
    )
    return Section(title, [note, figure])


def learning_curves(task: Task, styles: Styles, label: str) -> Iterator[Section]:
    figure, panels = new_figure(1, 2, (11, 3.8))
    figure.set_label(label)
    for name, runs in task.methods.items():
        histories = [run.result.get("history") or [] for run in runs]
        if not (histories and all(histories)) or family(name) == "Recipe" or "with a margin" in name:
            continue
        alpha = _PLAIN_ODECE.fullmatch(name)
        colour: Any = colormaps["viridis"](float(alpha[1])) if alpha else styles[family(name)][0]
        if "[" in name:
            # The variants of one method must differ in colour, so they take the next of the cycle.
            colour = None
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
        panels[1].yaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    figure.legend(handles=panels[0].lines[:20], loc="outside right center", fontsize=8, frameon=False)
    figure.suptitle(task.title, fontsize=10)
    first = 2 * task.published.table if task.published else None
    title = f"Odece, Figures {first} and {first + 1}" if first else "Learning curves"
    yield Section(f"{title}: {task.title}", ["Validation means over seeds, after each epoch.", figure])


def _scatter(axes: Axes, points: Mapping[str, tuple[float, float]], styles: Styles, ours: bool) -> None:
    path = {match[1]: point for name, point in points.items() if (match := _PLAIN_ODECE.fullmatch(name))}
    if path:
        axes.plot(*zip(*path.values(), strict=True), "-" if ours else ":", color="tab:blue", linewidth=1)
    last = math.inf, math.inf
    for alpha, point in path.items() if ours else ():
        if abs(point[0] - last[0]) > 0.08 or abs(point[1] - last[1]) > 0.15 * last[1]:
            axes.annotate(alpha, last := point, xytext=(5, 2), textcoords="offset points", fontsize=7, color="tab:blue")
    for name, point in points.items():
        colour, marker = styles[family(name)]
        axes.plot(*point, marker, color=colour, mfc=colour if ours else "none", markersize=9 if marker == "*" else 6)


def _mean_history(histories: Sequence[list[dict[str, float | None]]]) -> pd.DataFrame:
    """The means over seeds at each validation, as far as the shortest run goes."""
    columns, length = ["epoch", *(f"val/{figure}" for figure in FIGURES)], min(map(len, histories))
    entries = pd.concat(pd.DataFrame(history[:length], columns=columns).astype(float) for history in histories)
    return entries.groupby(level=0).mean()
