"""The tables of decision problems: the Odece paper's 1 to 6, and regret at a stated risk."""

import math
import warnings
from collections.abc import Iterator, Sequence

import pandas as pd
from scipy.stats import ttest_rel

from surefoot.reports.costs import cost_table
from surefoot.reports.decision_figures import learning_curves, trade_off
from surefoot.reports.document import NONE, NOT_RUN, Cell, Number, Part, Table
from surefoot.reports.records import Record, by_seed
from surefoot.reports.tasks import COST_TASKS, FIGURES, Task, sort_into_tasks


def decision_parts(records: Sequence[Record]) -> Iterator[Part]:
    tasks = sort_into_tasks([record for record in records if record.kind("data") not in COST_TASKS])
    run = [task for task in tasks if any(task.methods.values())]
    if run:
        yield trade_off(run)
    for task in tasks:
        yield _results(task)
        if any("risk" in runs[0].result for runs in task.methods.values() if runs):
            yield _at_risk(task)
    yield from (_t_tests(task) for task in tasks if task.published)
    for number, task in enumerate(run, 1):
        yield from learning_curves(task, f"curves-{number}.png")
    yield from map(cost_table, sort_into_tasks([record for record in records if record.kind("data") in COST_TASKS]))


def _mean(runs: Sequence[Record], figure: str, style: str = ".3f") -> Cell:
    return NONE if runs and figure not in runs[0].result else Number.mean([run.result[figure] for run in runs], style)


def _results(task: Task) -> Table:
    rows = []
    for method, runs in task.methods.items():
        theirs = task.published.figures.get(method) if task.published else None
        row: list[Cell] = [method]
        for place, figure in enumerate(FIGURES):
            row += [_mean(runs, figure), *([Number(*theirs[place]) if theirs else NONE] if task.published else [])]
        budget = (
            f"{max(run.result['steps'] for run in runs)} steps, {runs[0].result['instances']} tests" if runs else NONE
        )
        rows.append([*row, _mean(runs, "no_solution"), _mean(runs, "post_hoc_regret"), str(len(runs)), budget])
    figures = ["Infeasibility", "Paper's infeasibility", "Regret", "Paper's regret"][:: 1 if task.published else 2]
    title = f"Odece, Table {task.published.table}: {task.title}" if task.published else f"Results: {task.title}"
    note = "Test means ± deviations over seeds. Regret covers the feasible decisions only."
    return Table(title, note, ["Method", *figures, "No solution", "Post-hoc regret", "Seeds", "Budget"], rows)


def _at_risk(task: Task) -> Table:
    rows = [
        [
            method,
            f"{100 * runs[0].result['risk']:g}%",
            _mean(runs, "matched_regret", ".4f"),
            _mean(runs, "margin", ".2f"),
            f"{sum(run.result['certified'] for run in runs)} of {len(runs)}",
        ]
        for method, runs in task.methods.items()
        if runs and "risk" in runs[0].result
    ]
    note = (
        "The regret where the test curve crosses the risk, as the margin varies. The table above has each model at its "
        "own margin, which is certified on the calibration split where it can be, and else set on validation data."
    )
    header = ["Method", "Risk", "Regret at that risk", "Own margin", "Seeds certified"]
    return Table(f"At a stated risk: {task.title}", note, header, rows)


def _t_tests(task: Task) -> Table:
    assert task.published is not None
    baseline, rows = by_seed(task.methods.get("MSE", []), FIGURES), []
    for alpha, theirs in task.published.p_values.items():
        odece = by_seed(task.methods.get(f"Odece({alpha})", []), FIGURES)
        pairs = odece.join(baseline, how="inner", lsuffix="_odece", rsuffix="_mse")
        ours = [_p_value(pairs, figure) for figure in FIGURES]
        rows.append([f"{alpha}", ours[0], theirs[0], ours[1], theirs[1], str(len(pairs))])
    note = "Paired by seed and one-sided: a small p-value says that Odece's figure is below that of MSE."
    header = ["Alpha", "p, infeasibility", "Paper's p, infeasibility", "p, regret", "Paper's p, regret", "Seeds"]
    return Table(f"Odece, Table {task.published.table + 3}: t-tests, {task.title}", note, header, rows)


def _p_value(pairs: pd.DataFrame, figure: str) -> Cell:
    """`pairs` has a row for each seed that both methods ran."""
    defined = pairs[[f"{figure}_mse", f"{figure}_odece"]].dropna()
    if len(defined) < 2:
        return "too few seeds" if len(pairs) else NOT_RUN
    with warnings.catch_warnings(action="ignore"):
        p = float(ttest_rel(*defined.to_numpy().T, alternative="greater").pvalue)
    remark = f"{len(defined)} seeds" if len(defined) < len(pairs) else ""
    return "undefined" if math.isnan(p) else Number(p, None, ".3f" if p >= 1e-3 else ".1e", remark)
