"""How a table's columns become features and parameters."""

import warnings
from collections.abc import Container, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from datamodules.outliers import far_outside
from datamodules.readers.cells import MISSING
from datamodules.readers.names import fold
from datamodules.readers.table import Table
from surefoot_base.errors import InputError

MAX_CATEGORIES = 500
_SET_ASIDE = "It is forecast from the rest of its row, and the margin covers that."


@dataclass
class Numeric:
    """A number, standardised. A missing one takes the mean, and sets a flag if training met any."""

    name: str
    mean: float = 0.0
    deviation: float = 1.0
    flagged: bool = False

    @classmethod
    def learn(cls, table: Table, name: str, train: np.ndarray) -> "Numeric":
        values = table.numbers(name, allow_missing=True)[train]
        present = values[~np.isnan(values)]
        if not len(present):
            raise InputError(f"{table.path}: the column {name!r} is empty in all the training rows.")
        deviation = float(present.std()) if np.ptp(present) else 0.0
        return cls(name, float(present.mean()), deviation, len(present) < len(values))

    @property
    def width(self) -> int:
        return 1 + self.flagged

    def blanks(self, table: Table) -> np.ndarray:
        return np.isnan(table.numbers(self.name, allow_missing=True))

    def unmet(self, table: Table) -> np.ndarray:
        """Whether each cell is of a kind that training never met."""
        return self.blanks(table) & (not self.flagged)

    def encode(self, table: Table) -> np.ndarray:
        values = table.numbers(self.name, allow_missing=True)
        missing = np.isnan(values)
        # Training cannot learn from a constant, so it stays without effect.
        standard = np.where(missing, 0.0, (values - self.mean) / (self.deviation or np.inf))
        return np.stack([standard, missing], 1)[:, : self.width]


@dataclass
class Categorical:
    """Text, with one indicator for each category. A category that training never met takes their mean."""

    name: str
    shares: dict[str, float]
    spellings: dict[str, str] = field(default_factory=dict, compare=False)
    """Each category as the user writes it."""

    @classmethod
    def learn(cls, table: Table, name: str, train: np.ndarray) -> "Categorical":
        categories, counts = np.unique(np.array(_categories(table, name), object)[train], return_counts=True)
        if len(categories) > MAX_CATEGORIES:
            raise InputError(
                f"{table.path}: the column {name!r} has {len(categories)} categories, such as {categories[-1]!r}, "
                f"and the limit is {MAX_CATEGORIES}. Give dates as the task's `time`, and leave out identifiers."
            )
        shares = dict(zip(categories.tolist(), (counts / len(train)).tolist(), strict=True))
        return cls(name, shares, {fold(cell): cell for cell in sorted(set(table.text(name))) if fold(cell) in shares})

    @property
    def width(self) -> int:
        return len(self.shares)

    def blanks(self, table: Table) -> np.ndarray:
        return np.array([not cell for cell in _categories(table, self.name, self.shares)], bool)

    def unmet(self, table: Table) -> np.ndarray:
        """Whether each cell is of a category that training never met."""
        return np.array([cell not in self.shares for cell in _categories(table, self.name, self.shares)], bool)

    def encode(self, table: Table) -> np.ndarray:
        numbers = {category: number for number, category in enumerate(self.shares)}
        codes = np.array([numbers.get(cell, -1) for cell in _categories(table, self.name, numbers)], int)
        return np.vstack([np.eye(self.width), list(self.shares.values())]).astype(np.float32)[codes]


def _categories(table: Table, name: str, known: Container[str] = ()) -> list[str]:
    """A missing cell is the empty category, unless the model has learned its spelling as a category of its own."""
    cells = table.text(name)
    folded = {cell: "" if cell.casefold() in MISSING and fold(cell) not in known else fold(cell) for cell in set(cells)}
    return [folded[cell] for cell in cells]


def is_numeric(table: Table, name: str, categories: Sequence[str]) -> bool:
    """A column of mostly numbers is numeric, so that a slip in it is reported and not taken as a category."""
    return fold(name) not in map(fold, categories) and table.numeric_share(name) > 0.5


@dataclass
class Columns:
    """The feature columns, and the column of each known and unknown parameter in the problem's order."""

    features: list[Numeric | Categorical]
    known: list[str]
    unknown: list[str]
    ranges: dict[str, list[float]] = field(default_factory=dict, compare=False)
    """The least and the most that the history had of each numeric input."""
    seldom_blank: list[str] = field(default_factory=list, compare=False)
    """The features that training had blank too seldom to learn what that means."""

    @property
    def width(self) -> int:
        return sum(feature.width for feature in self.features)

    @property
    def inputs(self) -> list[str]:
        """The columns that a plan needs."""
        return [feature.name for feature in self.features] + self.known

    def encode(self, table: Table) -> np.ndarray:
        """(rows, width) features."""
        return np.hstack([feature.encode(table) for feature in self.features], dtype=np.float32)

    def screened(self, table: Table) -> np.ndarray:
        """(rows, width + K) the features and the known parameters of rows to decide, with NaN for what is set aside.

        That is a blank, a category that training never met, or a feature far outside the history. A known parameter
        that is far outside is believed, since the plan must hold for it.
        """
        if not len(table):
            raise InputError(f"{table.path}: there are no rows under the header.")
        parts = []
        for feature in self.features:
            name = feature.name
            lacking = feature.unmet(table) | (feature.blanks(table) & (name in self.seldom_blank))
            _report(table, name, lacking, isinstance(feature, Categorical))
            if name in self.ranges:
                lacking |= far_outside(table, name, self.ranges[name], _SET_ASIDE)
            parts.append(np.where(lacking[:, None], np.nan, feature.encode(table)))
        for name in self.known:
            parts.append(table.numbers(name, allow_missing=True)[:, None])
            _report(table, name, np.isnan(parts[-1][:, 0]))
            if name in self.ranges:
                far_outside(table, name, self.ranges[name], "The plan is for the value as it is given.")
        return np.hstack(parts, dtype=np.float64)

    def to_data(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Columns":
        features = [Categorical(**entry) if "shares" in entry else Numeric(**entry) for entry in data["features"]]
        return replace(cls(**data), features=features)


def _report(table: Table, name: str, lacking: np.ndarray, categorical: bool = False) -> None:
    if lacking.any():
        row = int(lacking.argmax())
        cell = table.text(name)[row]
        blank = cell.casefold() in MISSING or not categorical
        fault = f"{name!r} is missing" if blank else f"the category {cell!r} of {name!r} was not met in training"
        more = f" So it is in {lacking.sum()} rows in all." if lacking.sum() > 1 else ""
        warnings.warn(f"{table.where(row)}: {fault}. {_SET_ASIDE}{more}", stacklevel=3)


def parameters(table: Table, names: Sequence[str]) -> np.ndarray:
    """(rows, names) parameters, with NaN for those that are missing."""
    return np.array([table.numbers(name, allow_missing=True) for name in names]).reshape(len(names), len(table)).T


def complete_rows(table: Table, names: Sequence[str]) -> np.ndarray:
    """The rows that have a value in all of some columns. Unless the task lists `missing` cells, all must."""
    lacking = [np.isnan(table.numbers(name, allow_missing=bool(table.missing))) for name in names]
    return np.flatnonzero(~np.any(lacking, 0))
