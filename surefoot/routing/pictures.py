"""The picture of a plan: its map, and beside that its schedule."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator

from solvers.fleet.plan import Plan
from solvers.tsp.drawing import MAX_LABELS, Panel, draw_panel, draw_tours, sketched_points
from surefoot.routing.formats import shown_length
from surefoot_base.files import replacing

PLOTTED = 9
_WINDOW_COLOUR = "0.87"


def plot_plans(path: Path, plans: Sequence[Plan]) -> None:
    """Draw one plan with its schedule, or the maps of the first few."""
    panels = [_panel(plan, labelled=len(plans) == 1) for plan in plans[:PLOTTED]]
    if len(plans) == 1 and plans[0].timed and plans[0].routes:
        figure = Figure(figsize=(15, 8), layout="constrained")
        map_axes, schedule_axes = figure.subplots(1, 2)
        draw_panel(map_axes, panels[0])
        _draw_schedule(schedule_axes, plans[0])
    else:
        figure = draw_tours(panels, columns=min(len(panels), 3))
    with replacing(path) as temporary:
        figure.savefig(temporary, dpi=120)


def _panel(plan: Plan, labelled: bool) -> Panel:
    instance = plan.instance
    title = f"{instance.name}: length {shown_length(plan.length)}"
    if instance.points is None:
        title += ". The map is sketched from the costs"
    points = sketched_points(instance.distances()) if instance.points is None else instance.plane()
    labels = [str(name) for name in instance.ids] if labelled else []
    paths = [instance.visits(route) for route in plan.routes]
    return Panel(title, points, np.array([instance.start]), labels, paths, list(plan.dropped))


def _draw_schedule(axes: Axes, plan: Plan) -> None:
    """A row for each visit, with its window, and a line for each vehicle in the colour that the map gives it."""
    instance = plan.instance
    timetables = [plan.timetable(number) for number in range(len(plan.routes))]
    first = min(times.earliest[0] for times in timetables)
    last = max(np.maximum(times.arrivals(), times.earliest)[-1] + times.service[-1] for times in timetables)
    last += 0.05 * (last - first) or 1
    names: list[str] = []
    for number, times in enumerate(timetables):
        rows = len(names) + np.arange(len(times.drives))
        names += [str(instance.ids[stop]) for stop in instance.visits(plan.routes[number])]
        arrivals = times.arrivals()
        starts = np.maximum(arrivals, times.earliest)
        opens, closes = times.earliest.clip(first, last), times.latest.clip(first, last)
        axes.barh(rows, closes - opens, 0.8, opens, color=_WINDOW_COLOUR)
        moments = np.column_stack([arrivals, starts + times.service]).ravel()
        axes.plot(moments, rows.repeat(2), color=f"C{number}", linewidth=1)
        axes.barh(rows, times.service, 0.5, starts, color=f"C{number}")
        for row, chance in zip(rows, plan.late_chances[number] if plan.late_chances else (), strict=False):
            if chance >= 0.005 and len(instance) <= MAX_LABELS:
                axes.annotate(f" {chance:.0%} late", (closes[row - rows[0]], row), fontsize=7, va="center")
    axes.set(xlim=(first, last), ylim=(len(names) - 0.5, -0.5), yticks=[])
    if len(instance) <= MAX_LABELS:
        axes.set_yticks(range(len(names)), names, fontsize=7, parse_math=False)
    if instance.hour is not None:
        hours = (last - first) / instance.hour
        axes.xaxis.set_major_locator(MultipleLocator(instance.hour * (np.ceil(hours / 10) if hours > 3 else 0.25)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda time, _: instance.shown_time(time)))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(10))
    keys = {"Window": Patch(color=_WINDOW_COLOUR), "Service": Patch(), "Driving and waiting": Line2D([], [])}
    axes.legend(keys.values(), keys, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
