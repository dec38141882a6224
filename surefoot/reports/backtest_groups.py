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
    times, variables = scores.times[own], np.array(own_variables(scores.problem))
    is_late = np.isin(np.arange(len(variables)), scores.tracker.planner.recourse)
    settled = ours.settled.x[own, : len(variables)]
    entering = [each.slots[0] for each in layout.carried]
    # A variable that is carried over with no delay only repeats the state.
    is_shown = ~np.isin(variables, [each.next for each in layout.carried if len(each.slots) == 1])
    panels: dict[str, tuple[list[str] | np.ndarray, np.ndarray]] = {
        "State": ([layout.state[slot].name for slot in entering], ours.state[own][:, entering]),
        "Plan": (variables[is_shown & ~is_late], settled[:, is_shown & ~is_late]),
        "What happened": ([each.name for each in layout.unknown], scores.turn.truth[own]),
        "Recourse": (variables[is_shown & is_late], settled[:, is_shown & is_late]),
    }
    panels = {title: panel for title, panel in panels.items() if len(panel[0])}
    figure, rows = new_figure(len(panels), size=(9, 1.9 * len(panels)), sharex=True)
    for axes, (title, (names, values)) in zip(rows, panels.items(), strict=True):
        for line in np.sort(np.argsort(-np.nansum(np.abs(values), 0), kind="stable")[:_MOST_LINES]):
            (drawn,) = axes.step(times, values[:, line], where="mid", label=names[line][:30])
            if title == "What happened":
                if not layout.measured[line]:
                    forecast = scores.turn.prospect.mean[own, 0, line]
                    axes.step(times, forecast, ":", where="mid", color=drawn.get_color())
                censored = scores.is_censored[own, line]
                axes.plot(times[censored], values[censored, line], "^", color=drawn.get_color())
        axes.axhline(0, color="grey", linewidth=0.5)
        axes.set_ylabel(title)
        with_dates(axes)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    text = "The state is that at the beginning of each period, and the recourse is as it turned out."
    if not layout.measured.all():
        text += " A dotted line is a forecast."
    if scores.is_censored[own].any():
        text += " A triangle marks a censored outcome, which was at least that large."
    return Section(": ".join(filter(None, ["The state over time", name_of(scores, group)])), [text, figure])


def tuning(scores: Scores) -> Section:
    tuned = scores.tracker.tuning
    header = ["Setting", "Shift", "Stretch", "Mean objective", *["Margin", "Failed"] * scores.has_risk]
    rows = [
        [
            f"{number}, taken" if all(each[name] == dial for name, dial in tuned.dials._asdict().items()) else number,
            f"{each['shift']:.1f}",
            f"{each['stretch']:.2f}",
            amount(scores.sense * each["cost"]),
            f"{each['margin']:.2f}",
            share(each["failed"]),
        ][: len(header)]
        for number, each in enumerate(tuned.curve, 1)
    ]
    method = (
        "Before the start, the policy was played on its latest periods with each of these settings of its dials. A "
        "shift moves all scenarios by that many spreads, and a stretch widens them. A cheaper setting is taken only "
        "if what it saves stands out of the noise."
    )
    result = "The scenarios stay as they were forecast, so tuning gained nothing in cost."
    if tuned.gain:
        result = (
            f"Tuning gained {share(tuned.gain)} on those periods. Since they chose the setting, the gain on later "
            "ones is likely to be smaller."
        )
    if scores.has_risk:
        result += f" The margin started at {tuned.dials.margin:.2f}, and was tracked from there."
    return Section("Tuning by simulation", [method, result, Table(header, rows)])


def with_dates(axes: Any) -> None:
    axes.xaxis.set_major_locator(locator := AutoDateLocator())
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    axes.legend()
