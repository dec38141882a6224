"""Decisions as the columns of a table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from datamodules.readers.table import PARQUET_SUFFIXES
from datamodules.readers.workbooks import WORKBOOK_SUFFIXES
from datamodules.series.clock import iso
from solvers.problems import Problem
from solvers.problems.two_stage import TwoStageProblem
from surefoot_base.errors import InputError
from surefoot_base.spreadsheets import write_csv

RELAXED = "relaxed"
"""The status of the safest plan that exists, where the margin left none."""


def own_variables(problem: Problem) -> list[str]:
    """The user's variables, without the slacks that we add for a `shortfall` or `surplus`."""
    return problem.variables[: len(problem.variables) - (problem.added if isinstance(problem, TwoStageProblem) else 0)]


@dataclass
class Plans:
    """One row for each instance. `rows` holds, for each, the first of its rows in the table that was decided."""

    columns: dict[str, np.ndarray]
    rows: np.ndarray

    @classmethod
    def of(
        cls,
        problem: Problem,
        rows: np.ndarray,
        keys: Mapping[str, np.ndarray],
        status: np.ndarray,
        objective: np.ndarray,
        x: np.ndarray,
        explanation: Sequence[tuple[str, np.ndarray]] = (),
    ) -> "Plans":
        """`keys` are the time and group columns, if any, and `objective` is as minimised."""
        numbers = [("objective", 0.0 - objective if problem.maximise else objective)]
        numbers += [*zip(own_variables(problem), x.T, strict=False), *explanation]
        columns = [*keys.items(), ("status", status), *((name, _rounded(values)) for name, values in numbers)]
        name, count = Counter(name for name, _ in columns).most_common(1)[0]
        if count > 1:
            raise InputError(f"The model's variable {name!r} has the name of an output column. Rename it.")
        return cls(dict(columns), rows)

    def write(self, path: str | Path) -> None:
        if Path(path).suffix.lower() in (*WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES):
            raise InputError(f"{path}: plans are written as CSV, which spreadsheets open. End the name in .csv.")
        cells = [iso(each) if each.dtype.kind == "M" else map(_cell, each.tolist()) for each in self.columns.values()]
        write_csv(path, list(self.columns), zip(*cells, strict=True))


def explained(
    problem: Problem, names: Sequence[str], forecasts: np.ndarray, margins: np.ndarray
) -> list[tuple[str, np.ndarray]]:
    """A column for each unknown's forecast, and for the room that the margin leaves in each hard row."""
    titles = [*(f"forecast_{name}" for name in names), *(f"margin_{row}" for row in problem.rows)]
    return list(zip(titles, np.hstack([forecasts, margins]).T, strict=True))


def _rounded(values: np.ndarray) -> np.ndarray:
    """Twelve digits hide the solver's rounding noise, and lie far inside its tolerance."""
    return np.array([value if value.is_integer() else float(f"{value:.12g}") for value in values.tolist()]) + 0.0


def _cell(value: object) -> object:
    if not isinstance(value, float):
        return value
    if np.isnan(value):
        return None
    return int(value) if value.is_integer() else value
