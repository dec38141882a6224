"""A linear model as a file states it, and the draft that a reader fills in."""

import math
from pathlib import Path
from typing import NamedTuple, NoReturn

from solvers.programs import INFINITE, Domain
from surefoot_base.errors import InputError, suggestion


class Row(NamedTuple):
    """`low <= sum(entries[j] * x[j]) <= high`"""

    name: str
    entries: dict[int, float]
    low: float
    high: float


class LinearModel(NamedTuple):
    """A model as its file states it, with the variables in the file's order."""

    variables: list[str]
    domain: Domain
    rows: list[Row]
    objective_name: str | None
    costs: dict[int, float]
    offset: float
    maximise: bool


class Draft:
    """What has been read so far. A reader keeps `line` up to date, for the messages."""

    def __init__(self, path: Path) -> None:
        self.path, self.line = path, 1
        self.places: dict[str, int] = {}
        self.lower: list[float] = []
        self.upper: list[float] = []
        self.integer: list[bool] = []
        self.rows: list[Row] = []
        self.objective_name: str | None = None
        self.costs: dict[int, float] = {}
        self.offset, self.maximise = 0.0, False
        self.warnings: list[str] = []

    def fail(self, cause: str) -> NoReturn:
        raise InputError(f"{self.path}, line {self.line}: {cause}")

    def refuse_nonlinear(self, what: str) -> NoReturn:
        self.fail(f"{what} is not linear. State it with binaries and linear rows, or state the problem in Python.")

    def variable(self, name: str) -> int:
        """The place of a variable, which is added, from 0 to infinity, if it is new."""
        if name not in self.places:
            self.places[name] = len(self.places)
            self.lower.append(0.0)
            self.upper.append(math.inf)
            self.integer.append(False)
        return self.places[name]

    def existing(self, name: str) -> int:
        if name not in self.places:
            self.fail(f"{name[:80]!r} is no variable of the objective or the rows.{suggestion(name, self.places)}")
        return self.places[name]

    def add(self, entries: dict[int, float], variable: str, value: float) -> None:
        """A variable may occur several times in a row."""
        if not abs(value) < INFINITE:
            self.fail(f"the coefficient of {variable!r} is {value}, and must be a finite number below 1e20.")
        place = self.variable(variable)
        if value:
            entries[place] = entries.get(place, 0.0) + value

    def finish(self) -> LinearModel:
        if not self.places:
            raise InputError(f"{self.path}: the model has no variables.")
        lower, upper = [_side(value) for value in self.lower], [_side(value) for value in self.upper]
        rows = [row._replace(low=_side(row.low), high=_side(row.high)) for row in self.rows]
        limits = [*zip(self.places, lower, upper, strict=True), *((row.name, row.low, row.high) for row in rows)]
        for name, low, high in limits:
            if low > high or low == math.inf or high == -math.inf:
                raise InputError(f"{self.path}: {name!r} cannot be both at least {low:g} and at most {high:g}.")
        costs = {place: cost for place, cost in sorted(self.costs.items()) if cost}
        # Modelling tools write a missing objective as one fixed variable.
        if all(lower[place] == upper[place] for place in costs):
            self.warnings.append("the model has no objective, so any plan will do unless the task gives costs.")
        domain = Domain.of(lower, upper, self.integer)
        return LinearModel(list(self.places), domain, rows, self.objective_name, costs, self.offset, self.maximise)


def _side(value: float) -> float:
    return math.copysign(math.inf, value) if abs(value) >= INFINITE else value
