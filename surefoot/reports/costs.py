"""The tables of the synthetic tasks with unknown costs."""

from collections.abc import Sequence

from surefoot.reports.document import NONE, Cell, Number, table_section
from surefoot.reports.page import Section
from surefoot.reports.records import Record
from surefoot.reports.results import budget, what_varies
from surefoot.reports.tasks import Task

_REGRET = (
    "Test means ± deviations over seeds. Normalised regret is all that the decisions lose in true costs, as a share of "
    "all the optima."
)
_RISK = (
    " It covers the feasible decisions, where the test curve crosses the risk as the margin varies. Infeasibility is "
    "at the model's own margin."
)


def cost_table(task: Task) -> Section:
    """Where constraints hold unknowns too, the methods are compared at a stated risk."""
    if any("risk" in run.result or run.result["infeasibility"] for run in task.runs):
        note, cells = _REGRET + _RISK, _at_risk
        titles = ["Risk", "Normalised regret at that risk", "Infeasibility", "Seeds certified"]
    else:
        note, cells, titles = _REGRET, _without_risk, ["Normalised regret"]
    rows = [[method, *cells(runs), str(len(runs)), budget(runs)] for method, runs in task.methods.items()]
    header = ["Method", *titles, "Seeds", "Budget"]
    return table_section(f"Unknown costs: {task.title}", note + what_varies(task), header, rows)


def _without_risk(runs: Sequence[Record]) -> list[Cell]:
    return [Number.mean([run.result["normalised_regret"] for run in runs], ".4f")]


def _at_risk(runs: Sequence[Record]) -> list[Cell]:
    infeasibility = Number.mean([run.result["infeasibility"] for run in runs])
    if "risk" not in runs[0].result:
        return [NONE, NONE, infeasibility, NONE]
    regret = Number.mean([run.result["matched_regret"] for run in runs], ".4f")
    certified = f"{sum(run.result['certified'] for run in runs)} of {len(runs)}"
    return [f"{100 * runs[0].result['risk']:g}%", regret, infeasibility, certified]
