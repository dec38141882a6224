"""The table of one problem: a row for each method, and a column for each figure that its runs have."""

from collections.abc import Sequence
from typing import Any

from surefoot.reports.document import NONE, Cell, Number, table_section
from surefoot.reports.page import Section
from surefoot.reports.records import Record, varying
from surefoot.reports.tasks import FIGURES, Task

_COLUMNS = {
    "risk": ("Risk", "g"),
    "infeasibility": ("Infeasibility", ".3f"),
    "regret": ("Regret", ".3f"),
    "no_solution": ("No solution", ".3f"),
    "post_hoc_regret": ("Post-hoc regret", ".3f"),
    "normalised_regret": ("Normalised regret", ".4f"),
    "mean_objective": ("Mean objective", ".6g"),
    "mean_optimum": ("Mean optimum", ".6g"),
    "forecaster": ("Forecaster", ""),
    "gain_percent": ("Gain on the data's tours, %", ".2f"),
    "gap_percent": ("Gap, %", ".2f"),
    "heuristic_gap_percent": ("The data's gap, %", ".2f"),
    "length": ("Length", ".4g"),
    "heuristic_length": ("The data's length", ".4g"),
}
"""The title and the style of each figure that our models of decisions and of tours give."""
_CLOCKED = ("seconds", "total_seconds", "predict_seconds")
_OF_THE_RUN = ("version", "steps", "kept_step", "instances")


def plain_figures(record: Record) -> dict[str, Any]:
    """The single numbers and texts of a result, less the clock's, so that the same runs give the same report."""
    return {
        name: value
        for name, value in record.result.items()
        if not isinstance(value, dict | list) and name not in (*_CLOCKED, "version")
    }


def results_table(task: Task) -> Section:
    """Where the problem is the Odece paper's, its figures stand beside ours."""
    names = list(dict.fromkeys(name for run in task.runs for name in plain_figures(run)))
    columns = {name: column for name, column in _COLUMNS.items() if name in names}
    if "matched_regret" in names:
        # The table of regret at a stated risk follows, and has the risk.
        del columns["risk"]
    if not {"regret", "gap_percent"} & set(columns):
        columns |= {name: (name, ".4g") for name in names if name not in (*columns, *_OF_THE_RUN)}
    published = task.published.figures if task.published else {}
    cells: dict[str, list[Cell]] = {"Method": list(task.methods)}
    runs = task.methods.values()
    for figure, (title, style) in columns.items():
        cells[title] = [mean_of(each, figure, style) for each in runs]
        if published and figure in FIGURES:
            theirs = (published.get(method) for method in task.methods)
            cells[f"Paper's {figure}"] = [Number(*row[FIGURES.index(figure)]) if row else NONE for row in theirs]
    cells["Seeds"] = [str(len(each)) for each in runs]
    cells["Budget"] = [budget(each) for each in runs]
    heading = f"Odece, Table {task.published.table}" if task.published else "Results"
    note = "Test means ± deviations over seeds."
    if "regret" in columns:
        note += " Regret covers the feasible decisions only."
    rows = list(zip(*cells.values(), strict=True))
    return table_section(f"{heading}: {task.title}", note + what_varies(task), list(cells), rows)


def mean_of(runs: Sequence[Record], figure: str, style: str) -> Cell:
    """A figure's mean over seeds or, if it is a text, each of its values."""
    if figure not in runs[0].result:
        return NONE
    values = [run.result.get(figure) for run in runs]
    if any(isinstance(value, str) for value in values):
        return "; ".join(dict.fromkeys(map(str, values)))
    return Number.mean(values[:1] if figure == "risk" else values, style)


def budget(runs: Sequence[Record]) -> str:
    steps = f"{max(run.result.get('steps', 0) for run in runs)} steps"
    return f"{steps}, {runs[0].result['instances']} tests" if "instances" in runs[0].result else steps


def what_varies(task: Task) -> str:
    """A sentence for a table's note that lists the settings in which its runs differ, or nothing."""
    differing = varying(run.settings for run in task.runs)
    differing.pop("model.class_path", None)
    listed = "; ".join(f"{name} ({', '.join(values)})" for name, values in differing.items())
    return f" Settings that vary: {listed}." if listed else ""
