"""The page of a back-test of decisions."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from datamodules.series.clock import iso
from odece.policies.plans import own_variables
from solvers.problems.derived import unknown_only_in_sides
from solvers.problems.two_stage import TwoStageProblem, linear_core
from surefoot.backtests.scores import OURS, Scores
from surefoot.backtests.summary import amount, comparison, scope, share, titles
from surefoot.reports.backtest_groups import name_of, state_over_time, tuning, with_dates, worst_groups
from surefoot.reports.page import Section, Table, new_figure, write_page

_MOST_LISTED = 12
_MOST_VARIABLES = 8
_MOST_TICKS = 24
_STEPPED = re.compile(r"(.*?)[_\[(]?(\d+)[\])]?")


def write_report(path: Path, scores: Scores, figures: dict[str, Any], group: int) -> None:
    """`group` is the number of the one that is followed."""
    sections = [_costs(scores, figures)]
    if scores.layout.carried:
        sections += [_mean_variables(scores, figures), state_over_time(scores, group)]
    if scores.layout.carried and scores.tracker.tuning.curve:
        sections.append(tuning(scores))
    if figures["censored"]:
        sections.append(_censoring(scores, figures))
    if scores.has_risk:
        sections.append(_risk(scores, figures))
    if scores.problem.rows:
        sections.append(_by_row("Failures by row", scores.problem.rows, scores.breaches()))
    if scores.has_shortfalls:
        sections.append(_by_row("Shortfalls by row", *scores.late_rows(OURS, scores.believed)[:2]))
    if scores.quantiles:
        sections.append(_quantiles(scores))
    if len(np.unique(scores.turn.group)) > 1:
        sections.append(worst_groups(scores))
    if not scores.layout.carried:
        sections.append(_one_plan(scores, group))
    opening = [
        scope(figures),
        "Each plan was made with only what was known at the time. "
        f"The forecaster is {figures['forecaster']}, refitted every {scores.layout.timing.refit_every} periods.",
    ]
    write_page(path, "Back-test", sections, opening)


def _costs(scores: Scores, figures: dict[str, Any]) -> Section:
    figure, axes = new_figure()
    for name, played in scores.played.items():
        lost = (
            pd.Series((played.settled.cost - scores.optima)[scores.compared])
            .groupby(scores.times[scores.compared])
            .sum()
        )
        axes.plot(lost.index, lost.cumsum(), label=titles(figures)[name], linewidth=2.2 if name == OURS else 1.2)
    axes.set_ylabel("Lost against foresight, in all")
    axes.yaxis.set_major_formatter("{x:,.10g}")
    with_dates(axes)
    text = "Objectives are as they turned out. Perfect foresight is the best plan, had the outcomes been known."
    if scores.layout.carried:
        text += f" Each policy carries its own state, and looks {figures['horizon']} periods ahead, as does foresight."
    if scores.has_risk:
        text += " A plan that fails is charged only its own cost, so compare costs only at like rates of failure."
    else:
        changes = (scores.played["ridge_fitted_once"].settled.cost - scores.played[OURS].settled.cost)[scores.compared]
        saved = float(np.nansum(changes))
        text += f" In all, Surefoot did {amount(abs(saved))} {'better' if saved >= 0 else 'worse'} than ridge."
    return Section("Cost", [text, Table(*comparison(figures)), figure])


def _mean_variables(scores: Scores, figures: dict[str, Any]) -> Section:
    """Variables whose names differ only after their first word, as those of several products do, are added up."""
    names = own_variables(scores.problem)
    is_many = len(names) > _MOST_VARIABLES
    kinds = [re.sub(r"(?<=.)[_\[(].*", "_*", name) for name in names] if is_many else names
    policies = {title: scores.played[name] for name, title in titles(figures).items()}
    means = pd.DataFrame(
        {
            title: pd.DataFrame(played.settled.x[scores.compared, : len(names)]).mean().groupby(kinds, sort=False).sum()
            for title, played in (policies | {"Perfect foresight": scores.foresight}).items()
        }
    )[:_MOST_VARIABLES]
    rows = [[title, *map(amount, values)] for title, values in means.items()]
    text = "Each variable's mean in an instance, as it turned out." + " A * stands for the sum of several." * is_many
    return Section("What the policies did", [text, Table(["Policy", *means.index], rows)])


def _censoring(scores: Scores, figures: dict[str, Any]) -> Section:
    flags = scores.is_censored
    estimated = flags & ~np.isnan(scores.believed)
    logged, believed = scores.turn.truth[estimated].sum(), scores.believed[estimated].sum()
    extent = (
        f"{figures['censored']} outcomes, or {share(flags.mean())}, are only lower bounds. "
        f"{estimated.sum()} of them have an estimate: {amount(believed)} in all, where the log has {amount(logged)}. "
        "An estimate rests on the forecast's errors, and nothing in the log can check it."
    )
    effect = (
        "The mean objective takes these outcomes as logged. That hides shortfalls, and flatters a policy that plans "
        "for little, and perfect foresight too. The estimated objective settles the same plans, from the same states, "
        "on the estimates. Failures and quantiles are judged on the estimates."
    )
    return Section("What this back-test cannot know", [extent, effect])


def _risk(scores: Scores, figures: dict[str, Any]) -> Section:
    figure, axes = new_figure()
    for name, colour in ((OURS, "C0"), ("ridge_fitted_once", "C2")):
        rates = scores.failure_rates(name)
        axes.plot(rates.index, rates, colour, label=titles(figures)[name], linewidth=2.2 if name == OURS else 1.2)
    axes.axhline(figures["risk"], color="black", linestyle="--", linewidth=1, label="Target")
    axes.set(ylabel=f"Failures in the last {scores.window} periods", ylim=(0, None))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    with_dates(axes)
    text = (
        f"The target was {share(figures['risk'])}, and {share(figures['infeasibility'])} failed. The margin widens "
        "after each failure and narrows after each success, so the rate meets the target in the long run. That is no "
        "certificate: any one stretch may do worse."
    )
    return Section("Risk over time", [text, figure])


def _quantiles(scores: Scores) -> Section:
    rows = [[share(float(level)), share(held)] for level, held in scores.quantiles.items()]
    text = "If the spreads are right, each stated quantile has just its own share of the outcomes below it."
    if not scores.tracker.planner.needs_paths:
        text += " They are those of a normal distribution with each row's spread. The margin does not rely on them."
    elif scores.layout.measured.any():
        text += " A measured unknown is judged by its forecast from one period before."
    return Section("Did the quantiles hold?", [text, Table(["Stated quantile", "Outcomes below it"], rows)])


def _by_row(title: str, names: list[str], breaches: np.ndarray) -> Section:
    counts = (breaches > 1e-9).sum(0)
    worst = [row for row in np.argsort(-counts, kind="stable")[:_MOST_LISTED] if counts[row]]
    if not worst:
        return Section(title, ["No row was ever broken."])
    rows = [
        [
            names[row],
            counts[row],
            share(counts[row] / len(breaches)),
            amount(sizes.sum() / counts[row]),
            amount(sizes.max()),
        ]
        for row, sizes in zip(worst, breaches.T[worst], strict=True)
    ]
    text = f"{(counts > 0).sum()} of {len(names)} rows were broken at some time. Sizes are in each row's own units."
    return Section(title, [text, Table(["Row", "Times", "Share", "Mean size", "Largest"], rows)])


def _one_plan(scores: Scores, group: int) -> Section:
    """The group's last instance that has a plan and its outcomes."""
    ours = scores.played[OURS]
    at = int(np.flatnonzero(~np.isnan(ours.plan.x[:, 0]) & ours.scored & (scores.turn.group == group)).max(initial=0))
    whose = f", {name_of(scores, scores.turn.group[at])}" if scores.layout.timing.group else ""
    names, x = own_variables(scores.problem), ours.plan.x[at]
    figure, axes = new_figure()
    labels, lines = _against_outcome(scores, at)
    for (label, values), marker in zip(lines.items(), "os^", strict=False):
        axes.plot(values, marker=marker, linestyle="-" if len(labels) > _MOST_LISTED else "", label=label)
    ticks = np.arange(0, len(labels), -(-len(labels) // _MOST_TICKS))
    axes.set_xticks(ticks, [labels[tick][:30] for tick in ticks], rotation=45, ha="right")
    axes.legend()
    return Section(f"One plan: {iso(scores.times[[at]])[0]}{whose}", [figure, _variables(names, x[: len(names)])])


def _against_outcome(scores: Scores, at: int) -> tuple[list[str], dict[str, np.ndarray]]:
    """Each row's two sides, where its unknowns are all on the right. Otherwise, the unknowns themselves."""
    core, turn = linear_core(scores.problem), scores.turn
    if core is None or not core.rows or not unknown_only_in_sides(core):
        names = [parameter.name for parameter in scores.layout.unknown]
        return names, {"What happened": turn.truth[at], "Forecast": turn.prospect.mean[at, 0]}
    x, known, truth, forecast = (
        torch.tensor(part[[at]])
        for part in (scores.played[OURS].plan.x, turn.prospect.known[:, 0], turn.truth, turn.prospect.mean[:, 0])
    )
    if isinstance(scores.problem, TwoStageProblem):
        x[:, scores.problem.recourse.tolist()] = 0
    happened, expected = (core.g(torch.zeros_like(x), known, each)[0].numpy() for each in (truth, forecast))
    planned, sign = happened - core.g(x, known, truth)[0].numpy(), np.where(expected < 0, -1, 1)
    return core.rows, {"What happened": sign * happened, "Forecast": sign * expected, "Planned for": sign * planned}


def _variables(names: list[str], x: np.ndarray) -> Figure | Table:
    """Many variables that are numbered by step get a line for each family. Otherwise the largest are listed."""
    families: dict[str, dict[int, float]] = {}
    for name, value in zip(names, x, strict=True):
        if match := _STEPPED.fullmatch(name):
            families.setdefault(match[1], {})[int(match[2])] = value
    if len(names) <= _MOST_LISTED or not 0 < len(families) <= len(names) // 6:
        largest = sorted(np.argsort(-np.abs(x), kind="stable")[:_MOST_LISTED])
        return Table(["Variable", "Planned"], [[names[place], amount(x[place])] for place in largest])
    figure, axes = new_figure()
    shown = sorted(families.items(), key=lambda item: -np.abs(list(item[1].values())).sum())[:8]
    lines = [axes.step(*zip(*sorted(values.items()), strict=True), where="mid")[0] for _, values in shown]
    axes.set(xlabel="Step", ylabel="Planned")
    figure.legend(lines, [name for name, _ in shown], loc="outside right upper")
    return figure
