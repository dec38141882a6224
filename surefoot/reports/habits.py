"""The figures and the page of a routing back-test."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, DayLocator
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from dtsp.habits.backtest import FAMILIARITIES, Outcome, Replay
from solvers.tsp import Instance
from solvers.tsp.drawing import MAX_LABELS, draw_arrows, sketched_points
from surefoot.reports.page import COLOURS, Section, Table, new_figure, write_page

BASELINES = {"shortest": "The shortest plan", "last_week": "Last week's plan", "weekday_counts": "Weekday counts"}
_STYLES = dict(zip(BASELINES, zip(COLOURS[1:], "sD^", strict=False), strict=True))


def backtest_figures(replays: Sequence[Replay]) -> dict[str, Any]:
    """Means over the days, as plain data."""
    plans = [each.plan for each in replays]
    return {
        "days": len(replays),
        **_means(plans),
        "logged_length": fmean(each.logged.length for each in replays),
        "logged_routes": fmean(each.logged.routes for each in replays),
        "overloaded_days": sum(not plan.fits for plan in plans),
        "baselines": {name: _means([each.baselines[name] for each in replays]) for name in BASELINES},
        "curve": [{"familiarity": share} | _means([each.curve[share] for each in replays]) for share in FAMILIARITIES],
        "by_day": [
            {"date": str(each.day.date), "legs_missed": each.plan.missed, "length": each.plan.length}
            | {f"{name}_legs_missed": outcome.missed for name, outcome in each.baselines.items()}
            for each in replays
        ],
    }


def _means(outcomes: Sequence[Outcome]) -> dict[str, float]:
    return {
        "legs_missed": fmean(outcome.missed for outcome in outcomes),
        "mean_length": fmean(outcome.length for outcome in outcomes),
        "mean_routes": fmean(outcome.routes for outcome in outcomes),
    }


def comparison(figures: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """The header and the rows of a table that sets habits beside the baselines and the log."""
    logged = {"legs_missed": 0, "mean_length": figures["logged_length"], "mean_routes": figures["logged_routes"]}
    baselines = {title: figures["baselines"][name] for name, title in BASELINES.items()}
    return _rows("Plan", {"Habits": figures} | baselines | {"The planners' log": logged})


def write_habits_report(
    path: Path, task: str, places: Instance, replays: Sequence[Replay], figures: dict[str, Any]
) -> None:
    best = min(BASELINES, key=lambda name: figures["baselines"][name]["legs_missed"])
    first, last = replays[0].day.date, replays[-1].day.date
    days = f"One day, {first}, was" if first == last else f"{len(replays)} days from {first} to {last} were each"
    opening = [
        f"{days} planned from the log before that day. "
        f"Plans by habit missed {figures['legs_missed']:.1%} of the legs that the planners chose. "
        f"The best baseline, {BASELINES[best].lower()}, missed {figures['baselines'][best]['legs_missed']:.1%}."
    ]
    if figures["overloaded_days"]:
        opening.append(
            f"On {figures['overloaded_days']} days the orders did not fit, and the plans exceed the capacity."
        )
    typical = sorted(replays, key=lambda each: each.plan.missed)[len(replays) // 2]
    sections = [
        Section(
            "Beside the baselines",
            [
                "A leg is the drive from one stop to the next. It is missed if the log has it but not the plan, in "
                "that direction. Last week's plan keeps what it can of the latest day of the same weekday. Weekday "
                "counts favour the legs most driven on that weekday lately.",
                Table(*comparison(figures)),
            ],
        ),
        Section(
            "From familiar to short",
            [
                "Choose a point, and give its number to route as --familiarity. Lower and further left is better.",
                _curve(figures),
                Table(*_rows("Familiarity", {f"{point['familiarity']:g}": point for point in figures["curve"]})),
            ],
        ),
        Section("Day by day", [_daily(replays, best)]),
        Section(
            f"A typical day: {typical.day.date}",
            [
                f"The plan missed {typical.plan.missed:.0%} of this day's legs, which is the median. The square is the "
                "depot. Orange legs are on one side only."
                + (" The map is sketched from the costs, and is not to scale." if places.points is None else ""),
                _maps(places, typical),
            ],
        ),
    ]
    write_page(path, f"Back-test of {task}", sections, opening)


def _rows(title: str, rows: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    cells = [
        [name, f"{row['legs_missed']:.1%}", _length(row["mean_length"]), f"{row['mean_routes']:.1f}"]
        for name, row in rows.items()
    ]
    return [title, "Legs missed", "Length a day", "Routes a day"], cells


def _length(length: float) -> str:
    return f"{length:,.1f}" if length >= 100 else f"{length:.4g}"


def _curve(figures: dict[str, Any]) -> Figure:
    figure, axes = new_figure(size=(9, 4))
    points = [(point["mean_length"], point["legs_missed"]) for point in figures["curve"]]
    axes.plot(*zip(*points, strict=True), "o-", label="Habits, by familiarity", zorder=3)
    for share, point in zip(FAMILIARITIES, points, strict=True):
        axes.annotate(f"{share:g}", point, (-6, -11), textcoords="offset points", ha="right", color=COLOURS[0])
    for name, (colour, marker) in _STYLES.items():
        point = figures["baselines"][name]
        axes.plot(point["mean_length"], point["legs_missed"], marker, color=colour, markersize=9, label=BASELINES[name])
    axes.axvline(figures["logged_length"], color=COLOURS[5], linestyle=":", label="The planners' length")
    axes.set(xlabel="Length a day", ylabel="Legs missed", ylim=(0, None))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def _daily(replays: Sequence[Replay], baseline: str) -> Figure:
    figure, axes = new_figure()
    dates = [each.day.date for each in replays]
    axes.plot(dates, [each.plan.missed for each in replays], "o-", markersize=3, label="Habits", zorder=3)
    missed = [each.baselines[baseline].missed for each in replays]
    axes.plot(dates, missed, "o-", markersize=2, linewidth=0.8, color=_STYLES[baseline][0], label=BASELINES[baseline])
    axes.set(ylabel="Legs missed", ylim=(0, None))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    if len(dates) == 1:  # matplotlib would widen a single date to four years.
        axes.set(xlim=dates[0] + np.array([-1, 1], "timedelta64[D]"))
    # Left to itself, matplotlib marks the hours of a short back-test.
    ticks = DayLocator() if dates[-1] - dates[0] < np.timedelta64(10, "D") else AutoDateLocator()
    axes.xaxis.set(major_locator=ticks, major_formatter=ConciseDateFormatter(ticks))
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure


def _maps(places: Instance, replay: Replay) -> Figure:
    """The logged legs beside the planned ones."""
    sides = {"Logged": replay.logged, "Planned": replay.plan}
    stops = np.unique([*replay.logged.legs.flat, *replay.plan.legs.flat])
    shown, points = places.among(stops.tolist()), np.zeros((len(places), 2))
    points[stops] = sketched_points(shown.distances()) if shown.points is None else shown.plane()
    shared = set(map(tuple, replay.logged.legs.tolist())) & set(map(tuple, replay.plan.legs.tolist()))
    figure, panels = new_figure(1, 2, size=(9, 5))
    for axes, (title, outcome) in zip(panels, sides.items(), strict=True):
        for a, b in outcome.legs.tolist():
            colour = COLOURS[0] if (a, b) in shared else COLOURS[1]
            axes.plot(*points[[a, b]].T, color=colour, linewidth=0.8 if (a, b) in shared else 1.6)
            draw_arrows(axes, points[[a]], points[[b]], colour)
        axes.plot(*points[stops].T, "o", color=COLOURS[5], markersize=3)
        axes.plot(*points[places.start], "s", color=COLOURS[3])
        for stop in stops if len(stops) <= MAX_LABELS else ():
            axes.annotate(str(places.ids[stop]), points[stop], (3, 3), textcoords="offset points", fontsize=6)
        axes.set(title=f"{title}: length {_length(outcome.length)}", aspect="equal")
        axes.set_axis_off()
    return figure
