"""How the rows of a long table become instances, and its columns become a problem's parameters."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from datamodules.columns import Categorical
from datamodules.readers.names import fold
from datamodules.readers.table import Dialect, Table, read_table
from datamodules.series.clock import Clock
from datamodules.series.panel import Panel
from datamodules.series.stamps import Stamping, read_times


@dataclass
class Timing:
    """A task's keys of the same names."""

    time: str
    period: str | None
    index: list[str]
    group: list[str]
    lead: int
    refit_every: int
    horizon: int | None = None
    measured: list[str] = field(default_factory=list)
    failure: list[str] = field(default_factory=list)
    """The exact names of the variables."""
    censored: dict[str, str] = field(default_factory=dict)
    holidays: str | None = None
    hour: str | None = None
    """The column of the time of day, where `time` holds only the date."""
    stamps: str | None = None
    timezone: str | None = None
    week_starts: str = "monday"
    absent: str | None = None

    @property
    def keys(self) -> list[str]:
        """The columns that tell all rows apart."""
        return [self.time, *filter(None, [self.hour]), *self.group, *self.index]

    def wide(self, unknown: Sequence[str]) -> tuple[str, str] | None:
        """The two columns that a table may replace by one for each date."""
        return (self.time, unknown[0]) if len(unknown) == 1 else None


@dataclass
class Parameter:
    """One number of an instance, such as the load in one hour."""

    name: str
    column: int
    """Its place among the known columns, or among the unknown ones."""
    cells: list[int]
    """The cells that hold it: several if its place in the model does not name the step or the index."""


@dataclass
class Carried:
    """One number that carries over from period to period, such as the stock of one product."""

    slots: list[int]
    """Its places in the layout's `state`, one for each period of its delay. The first enters the model."""
    next: str
    """The variable whose value goes into the last slot."""


@dataclass
class Layout:
    """An instance has a cell for each of the clock's steps and, within a step, for each level of the index.

    A cell's values are the numeric features, the indicators of the categorical ones, the known and the unknown columns.
    """

    timing: Timing
    clock: Clock
    day_first: bool | None
    """How the history writes its dates, which tomorrow's few rows may not show."""
    levels: list[list[str]]
    numeric: list[str]
    categorical: list[Categorical]
    known_columns: list[str]
    unknown_columns: list[str]
    known: list[Parameter]
    unknown: list[Parameter]
    ranges: dict[str, list[float]]
    """The least and the most that the history had of each numeric input."""
    state_columns: list[str] = field(default_factory=list)
    state: list[Parameter] = field(default_factory=list)
    carried: list[Carried] = field(default_factory=list)
    """The problem takes these as known parameters, after those in `known`."""
    numbered: list[str] = field(default_factory=list, compare=False)
    """The group, index and category columns that the user holds as numbers."""
    stamping: Stamping = field(default_factory=Stamping, compare=False)
    missing: list[str] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)
    """The task's `missing` and `sheet`."""

    def read(self, source: Any) -> Table:
        """A table of rows to decide or to take in, which is written as the history was."""
        names = [*self.inputs, *self.unknown_columns, *self.timing.censored.values(), *self.state_columns]
        dialect = Dialect(self.missing, self.sheets, self.timing.wide(self.unknown_columns), daily=True)
        return read_table(source, names, dialect)

    def times(self, table: Table) -> np.ndarray:
        """When each row's step begins, in local time."""
        return read_times(self.timing, table, self.day_first, self.stamping)[0]

    @property
    def inputs(self) -> list[str]:
        """The columns that a decision needs."""
        return [*self.timing.keys, *self.numeric, *(each.name for each in self.categorical), *self.known_columns]

    @property
    def steps(self) -> int:
        return len(self.clock.offsets)

    @property
    def feature_count(self) -> int:
        return len(self.numeric) + sum(each.width for each in self.categorical)

    @property
    def first_unknown(self) -> int:
        """Where the unknown columns start among a cell's values."""
        return self.feature_count + len(self.known_columns)

    @property
    def measured(self) -> np.ndarray:
        """(U,) the unknowns that are known for the period being decided."""
        return np.isin(self.unknown_columns, self.timing.measured)[[each.column for each in self.unknown]]

    def pick(self, columns: np.ndarray, parameters: Sequence[Parameter]) -> np.ndarray:
        """(..., parameters) from the known or the unknown `columns` (..., C, columns)."""
        return columns[..., [each.cells[0] for each in parameters], [each.column for each in parameters]]

    def unknown_of(self, panel: Panel) -> np.ndarray:
        """(G, P, U) the outcomes, with NaN for those that are missing."""
        return self.pick(panel.values[..., self.first_unknown :], self.unknown)

    def to_data(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Layout":
        parts: dict[str, Any] = {"timing": Timing(**data["timing"]), "clock": Clock(**data["clock"])}
        parts["categorical"] = [Categorical(**each) for each in data["categorical"]]
        parts |= {role: [Parameter(**each) for each in data.get(role, [])] for role in ("known", "unknown", "state")}
        parts["carried"] = [Carried(**each) for each in data.get("carried", [])]
        parts["stamping"] = Stamping(**data.get("stamping", {}))
        return cls(**data | parts)


def key_of(cells: Sequence[str]) -> tuple[str, ...]:
    """The form in which the names of groups and levels are compared. Spreadsheets turn 007 into 7, and 7 into 7.0."""
    whole = [cell.removesuffix(".0") for cell in cells]
    return tuple(str(int(name)) if name.isdecimal() else fold(cell) for name, cell in zip(whole, cells, strict=True))
