"""Instances of a decision problem, and what a model must know of them. None of this needs Lightning."""

import hashlib
import itertools
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from datamodules.columns import Columns, complete_rows, parameters
from datamodules.readers.table import Table
from datamodules.series.layout import Layout
from solvers.problems.base import Problem, restore

Split = Literal["train", "validation", "calibration", "test"]
SPLITS: tuple[Split, ...] = ("train", "validation", "calibration", "test")
Measure = Literal["instances", "rows"]
"""What the risk is a share of: instances with any broken row, or uncertain rows that break."""


class Instances(NamedTuple):
    """Problems whose true parameters are known, before they are solved."""

    features: np.ndarray
    known: np.ndarray
    unknown: np.ndarray


class Batch(NamedTuple):
    """Labelled instances. All but the features are float64."""

    features: Tensor
    """(B, F), or (B, U, F) where each unknown has features of its own"""
    known: Tensor
    """(B, K)"""
    unknown: Tensor
    """(B, U) the truth"""
    solution: Tensor
    """(B, N) a true optimum"""
    objective: Tensor
    """(B,) its value, as minimised"""

    def take(self, places: Any) -> "Batch":
        if isinstance(places, np.ndarray) and self.known.is_cpu:
            # NumPy picks a training batch in a fifth of torch's time.
            return Batch(*(torch.from_numpy(part.numpy()[places]) for part in self))
        return Batch(*(part[places] for part in self))

    def marks(self) -> Tensor:
        """(B,) a hash of each instance."""
        rows = torch.cat([self.features.flatten(1), self.known, self.unknown], 1).numpy()
        digests = b"".join(hashlib.blake2b(row.tobytes(), digest_size=8).digest() for row in rows)
        return torch.from_numpy(np.frombuffer(digests, "<i8").copy())


def unsolved(problem: Problem, instances: Instances) -> Batch:
    """A batch for work that needs no true optima. Its solutions and objectives are NaN."""
    count = len(instances.known)
    blanks = np.full((count, len(problem.variables)), np.nan), np.full(count, np.nan)
    given = (np.ascontiguousarray(part, np.float64) for part in (instances.known, instances.unknown))
    return Batch(*map(torch.from_numpy, (np.asarray(instances.features, np.float32), *given, *blanks)))


class Schema(NamedTuple):
    """What a model must know of its data, and keeps in its checkpoint."""

    problem: Problem
    feature_shape: tuple[int, ...]
    columns: Columns | None
    """How a table's rows become instances, where each row is one."""
    notice: str | None = None
    """What every output must say of the data."""
    measure: Measure = "instances"
    layout: Layout | None = None
    """How a table's rows become instances, in a task with time."""

    def to_data(self) -> dict[str, Any]:
        return {
            "problem": self.problem.to_data(),
            "feature_shape": list(self.feature_shape),
            "columns": self.columns.to_data() if self.columns else None,
            "notice": self.notice,
            "measure": self.measure,
            "layout": self.layout.to_data() if self.layout else None,
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Schema":
        columns = Columns.from_data(data["columns"]) if data["columns"] else None
        layout = Layout.from_data(data["layout"]) if data["layout"] else None
        shape = tuple(data["feature_shape"])
        return cls(restore(data["problem"]), shape, columns, data["notice"], data["measure"], layout)

    def matches(self, other: "Schema") -> bool:
        """Whether a model of one can work on the other. The ranges of the columns serve only for warnings."""
        mine, theirs = (each.to_data() | {"columns": each.columns} for each in (self, other))
        return mine == theirs


def table_instances(table: Table, columns: Columns) -> Instances:
    """The instances of a table with the true parameters. A row that lacks any of those is left out."""
    rows = complete_rows(table, [*columns.known, *columns.unknown])
    parts = columns.encode(table), parameters(table, columns.known), parameters(table, columns.unknown)
    return Instances(*(part[rows] for part in parts))


def block_names(blocks: Any) -> list[str]:
    """A column name for each parameter, such as `weight_2_17`."""
    return [
        "_".join([name, *map(str, place)])
        for name, shape in blocks.items()
        for place in itertools.product(*(range(1, size + 1) for size in shape))
    ]
