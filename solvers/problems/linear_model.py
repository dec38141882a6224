"""A linear model as a file or an object states it, and the draft that a reader fills in."""

import math
import re
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from solvers.programs import INFINITE, Domain
from surefoot_base.errors import InputError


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
    unsided: frozenset[str] = frozenset()
    """The rows of which the source does not tell which side was written on the right."""

    def to_data(self) -> dict[str, Any]:
        """Plain data, from which `from_data` makes the same model."""
        return self._asdict() | {
            "domain": [part.tolist() for part in self.domain],
            "rows": [[row.name, list(row.entries), list(row.entries.values()), row.low, row.high] for row in self.rows],
            "costs": [list(self.costs), list(self.costs.values())],
            "unsided": sorted(self.unsided),
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "LinearModel":
        rows = [
            Row(name, dict(zip(columns, values, strict=True)), low, high)
            for name, columns, values, low, high in data["rows"]
        ]
        parts: dict[str, Any] = {
            "domain": Domain.of(*data["domain"]),
            "rows": rows,
            "costs": dict(zip(*data["costs"], strict=True)),
            "unsided": frozenset(data["unsided"]),
        }
        return cls(**data | parts)


class Draft:
    """What has been read so far. A reader of a file keeps `line` up to date, for the messages."""

    def __init__(self, path: Path | str) -> None:
        self.path = path
        self.line = 0
        self.places: dict[str, int] = {}
        self.lower: list[float] = []
        self.upper: list[float] = []
        self.integer: list[bool] = []
        self.rows: list[Row] = []
        self.objective_name: str | None = None
        self.costs: dict[int, float] = {}
        self.offset, self.maximise = 0.0, False
        self._declared: set[str] = set()
        self._unused: dict[str, int] = {}
        """The line of each variable that is declared, though neither the objective nor a row has it."""

    def fail(self, cause: str) -> NoReturn:
        raise InputError(f"{self.path}, line {self.line}: {cause}" if self.line else f"{self.path}: {cause}")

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

    def declared(self, name: str) -> int:
        """The place of a variable that is given a kind or a bound."""
        self._declared.add(name)
        if name not in self.places:
            self._unused[name] = self.line
        return self.variable(name)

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
        self._refuse_misspelt()
        lower, upper = [_side(value) for value in self.lower], [_side(value) for value in self.upper]
        rows = [row._replace(low=_side(row.low), high=_side(row.high)) for row in self.rows]
        limits = [*zip(self.places, lower, upper, strict=True), *((row.name, row.low, row.high) for row in rows)]
        for name, low, high in limits:
            if not low <= high or low == math.inf or high == -math.inf:
                raise InputError(f"{self.path}: {name!r} cannot be both at least {low:g} and at most {high:g}.")
        costs = {place: cost for place, cost in sorted(self.costs.items()) if cost}
        domain = Domain.of(lower, upper, self.integer)
        return LinearModel(list(self.places), domain, rows, self.objective_name, costs, self.offset, self.maximise)

    def _refuse_misspelt(self) -> None:
        """Tools declare variables that nothing uses. But one that is a letter off an undeclared variable is a slip."""
        if not self._unused:
            return
        undeclared = {key: name for name in self.places if name not in self._declared for key in _near(name)}
        for name, line in self._unused.items():
            self.line = line
            for meant in filter(None, map(undeclared.get, _near(name))):
                if name.casefold() == meant.casefold() or re.sub(r"\d", "", name) != re.sub(r"\d", "", meant):
                    self.fail(f"{name[:80]!r} is no variable of the objective or the rows. Did you mean {meant!r}?")


def _near(name: str) -> list[str]:
    """A name in lower case and, unless it is very short, without each of its letters in turn."""
    name = name.casefold()[:80]
    return [name, *(name[:place] + name[place + 1 :] for place in range(len(name)) if len(name) > 3)]


def _side(value: float) -> float:
    return math.copysign(math.inf, value) if abs(value) >= INFINITE else value
