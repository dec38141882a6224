"""The tables of decision problems: the Odece paper's 1 to 6, and regret at a stated risk."""

import math
import warnings
from collections.abc import Iterator, Sequence

import pandas as pd
from scipy.stats import ttest_rel

from surefoot.reports.costs import cost_table
from surefoot.reports.decision_figures import learning_curves, styles_of, trade_off
from surefoot.reports.document import Cell, Number, table_section
from surefoot.reports.page import Section
from surefoot.reports.records import Record, by_seed
from surefoot.reports.results import mean_of, results_table
from surefoot.reports.tasks import COST_TASKS, FIGURES, Task, sort_into_tasks


def decision_sections(records: Sequence[Record]) -> Iterator[Section]:
    tasks = sort_into_tasks([record for record in records if record.kind("data") not in COST_TASKS])
    styles = styles_of(tasks)
    if tasks:
        yield trade_off(tasks, styles)
    for task in tasks:
        yield results_table(task)
        yield from _at_risk(task)
    for task in tasks:
        yield from _t_tests(task)
    for number, task in enumerate(tasks, 1):
        yield from learning_curves(task, styles, f"curves-{number}")
    yield from map(cost_table, sort_into_tasks([record for record in records if record.kind("data") in COST_TASKS]))


def _at_risk(task: Task) -> Iterator[Section]:
    rows = [
        [
            method,
            f"{100 * runs[0].result['risk']:g}%",
            mean_of(runs, "matched_regret", ".4f"),
            mean_of(runs, "margin", ".2f"),
            f"{sum(run.result.get('certified', False) for run in runs)} of {len(runs)}",
        ]
        for method, runs in task.methods.items()
        if "matched_regret" in runs[0].result
    ]
    note = (
        "The regret where the test curve crosses the risk, as the margin varies. The table above has each model at its "
        "own margin, which is certified on the calibration split where it can be, and else set on validation data."
    )
    header = ["Method", "Risk", "Regret at that risk", "Own margin", "Seeds certified"]
    if rows:
        yield table_section(f"At a stated risk: {task.title}", note, header, rows)


def _t_tests(task: Task) -> Iterator[Section]:
    """The paper's tests, for each of its alphas that was run beside MSE."""
    if task.published is None:
        return
    baseline = by_seed(task.methods.get("MSE", []), FIGURES)
    rows = []
    for alpha, theirs in task.published.p_values.items():
        odece = by_seed(task.methods.get(f"Odece({alpha})", []), FIGURES)
        pairs = odece.join(baseline, how="inner", lsuffix="_odece", rsuffix="_mse")
        if len(pairs):
            ours = [_p_value(pairs, figure) for figure in FIGURES]
            rows.append([f"{alpha}", ours[0], theirs[0], ours[1], theirs[1], str(len(pairs))])
    note = "Paired by seed and one-sided: a small p-value says that Odece's figure is below that of MSE."
    header = ["Alpha", "p, infeasibility", "Paper's p, infeasibility", "p, regret", "Paper's p, regret", "Seeds"]
    if rows:
        yield table_section(f"Odece, Table {task.published.table + 3}: t-tests, {task.title}", note, header, rows)


def _p_value(pairs: pd.DataFrame, figure: str) -> Cell:
    """`pairs` has a row for each seed that both methods ran."""
    defined = pairs[[f"{figure}_mse", f"{figure}_odece"]].dropna()
    if len(defined) < 2:
        return "too few seeds"
    with warnings.catch_warnings(action="ignore"):
        p = float(ttest_rel(*defined.to_numpy().T, alternative="greater").pvalue)
    remark = f"{len(defined)} seeds" if len(defined) < len(pairs) else ""
    return "undefined" if math.isnan(p) else Number(p, None, ".3f" if p >= 1e-3 else ".1e", remark)
