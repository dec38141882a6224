"""The parts of a back-test's page on its groups, on one group's state over time, and on the tuning of the dials."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from datamodules.series.layout import key_of
from odece.policies.plans import own_variables
from surefoot.backtests.scores import OURS, Scores
from surefoot.backtests.summary import amount, share
from surefoot.reports.page import Section, Table, new_figure
from surefoot_base.errors import InputError

_MOST_GROUPS, _MOST_LINES, _MOST_PERIODS = 8, 6, 168


def chosen_group(scores: Scores, cells: Any) -> int:
    """The number of the group with these cells or, with none, of the one that lost most against foresight."""
    if cells is None:
        return int(_by_group(scores).index[0])
    names, groups = scores.layout.timing.group, scores.history.rows.groups
    if not isinstance(cells, list | tuple):
        cells = str(cells).split(",") if len(names) > 1 else [cells]
    key = key_of([str(cell).strip() for cell in cells])
    if key not in groups or groups.index(key) not in scores.turn.group:
        example = ",".join(scores.history.label(scores.turn.group[0]))
        raise InputError(f"No group {','.join(key)!r} was decided." + f" Name one as in {example!r}." * bool(names))
    return groups.index(key)


def name_of(scores: Scores, group: int) -> str:
    return ", ".join(map(" ".join, zip(scores.layout.timing.group, scores.history.label(group), strict=True)))


def _by_group(scores: Scores) -> pd.DataFrame:
    """The groups that lost most come first."""
    cost = np.where(scores.compared, scores.played[OURS].settled.cost, np.nan)
    frame = pd.DataFrame({"cost": cost, "lost": cost - scores.optima, "failed": scores.failures[OURS]})
    totals = frame.groupby(scores.turn.group).agg({"cost": "mean", "lost": "sum", "failed": "mean"})
    return totals.sort_values("lost", ascending=False, kind="stable")


def worst_groups(scores: Scores) -> Section:
    totals = _by_group(scores)
    listed = totals[:_MOST_GROUPS]
    if scores.has_risk:
        failing = totals.sort_values("failed", ascending=False, kind="stable")[: _MOST_GROUPS // 2]
        listed = totals[totals.index.isin([*failing.index, *listed.index[: _MOST_GROUPS // 2]])]
    header = ["Group", "Lost against foresight, in all", "Mean objective", *["Failed"] * scores.has_risk]
    rows = [
        [name_of(scores, group), amount(lost), amount(scores.sense * cost), share(failed)][: len(header)]
        for group, cost, lost, failed in listed.itertuples()
    ]
    text = f"Of {len(totals)} groups, these lost most against foresight{', or failed most often' * scores.has_risk}."
    return Section("The groups that did worst", [text, Table(header, rows)])


def state_over_time(scores: Scores, group: int) -> Section:
    """Of many series, such as one for each product, the largest are shown."""
    ours, layout = scores.played[OURS], scores.layout
    own = np.flatnonzero(scores.turn.group == group)[-_MOST_PERIODS:]
    variables = own_variables(scores.problem)
    early = np.setdiff1d(np.arange(len(variables)), scores.tracker.planner.recourse)
    entering = [each.slots[0] for each in layout.carried]
    panels = {
        "State": ([layout.state[slot].name for slot in entering], ours.state[own][:, entering]),
        "Plan": ([variables[column] for column in early], ours.plan.x[own][:, early]),
        "What happened": ([each.name for each in layout.unknown], scores.turn.truth[own]),
    }
    figure, rows = new_figure(len(panels), size=(9, 6.5), sharex=True)
    for axes, (title, (names, values)) in zip(rows, panels.items(), strict=True):
        for line in np.sort(np.argsort(-np.nansum(np.abs(values), 0), kind="stable")[:_MOST_LINES]):
            (drawn,) = axes.step(scores.times[own], values[:, line], where="post", label=names[line][:30])
            if title == "What happened" and not layout.measured[line]:
                forecast = scores.turn.prospect.mean[own, 0, line]
                axes.step(scores.times[own], forecast, ":", where="post", color=drawn.get_color())
        axes.set_ylabel(title)
        with_dates(axes)
    text = "The state is that at the beginning of each period. A dotted line is a forecast."
    return Section(": ".join(filter(None, ["The state over time", name_of(scores, group)])), [text, figure])


def tuning(scores: Scores) -> Section:
    tuned = scores.tracker.tuning
    header = ["Shift", "Stretch", "Mean objective", *["Margin", "Failed"] * scores.has_risk]
    points = sorted(tuned.curve, key=lambda point: (point["margin"], point["stretch"], point["shift"]))
    rows = [
        [
            f"{each['shift']:.1f}",
            f"{each['stretch']:.2f}",
            amount(scores.sense * each["cost"]),
            f"{each['margin']:.2f}",
            share(each["failed"]),
        ][: len(header)]
        for each in points
    ]
    text = (
        "Before the start, the policy was played on its latest periods with each of these settings. A shift moves all "
        "paths of the unknowns by that many deviations, and a stretch widens them. It took a shift of "
        f"{tuned.dials.shift:.1f} and a stretch of {tuned.dials.stretch:.2f}, for a gain of {share(tuned.gain)} on "
        "those periods. Since they chose the setting, the gain on later ones is likely to be smaller."
    )
    return Section("Tuning by simulation", [text, Table(header, rows)])


def with_dates(axes: Any) -> None:
    axes.xaxis.set_major_locator(locator := AutoDateLocator())
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    axes.legend()
