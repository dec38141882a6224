"""The DataModule of a task file."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from datamodules.cache import fingerprint
from datamodules.columns import Categorical, Columns, Numeric
from datamodules.decisions import SPLITS, DecisionDataModule, Instances, Schema, Split, table_instances
from datamodules.readers.table import Table, fold, read_table
from datamodules.table.task import Task, read_task
from surefoot_base.errors import InputError, require

FEWEST_ROWS = 20


class TableDataModule(DecisionDataModule):
    """Your own model, with a table that has one row for each past instance.

    Args:
        task: The task file.
        validation: The share of rows that choose the kept model.
        calibration: The share held out for `surefoot calibrate`.
        test: The share to test on. The rest train.
    """

    def __init__(
        self,
        task: str | Path | None = None,
        validation: float = 0.1,
        calibration: float = 0.15,
        test: float = 0.15,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        if (path := self.remember_path("task", task)) is None:
            raise InputError("There is no task file. Give one with --data.task TASK.yaml.")
        for name, share in {"validation": validation, "test": test}.items():
            require(0 < share < 1, name, share, "a share between 0 and 1")
        require(0 <= calibration < 1, "calibration", calibration, "a share of at least 0 and below 1")
        held = validation + calibration + test
        require(held < 1, "validation + calibration + test", held, "below 1, to leave rows for training")
        self.path, self.shares = path, (1 - held, validation, calibration)

    @cached_property
    def task(self) -> Task:
        return read_task(self.path)

    @cached_property
    def _history(self) -> tuple[Columns, Instances, dict[Split, np.ndarray]]:
        """The table's text is let go once it is encoded."""
        task = self.task
        table = read_table(task.table, [*task.features, *task.known, *task.unknown])
        table.require([*task.features, *task.known, *task.unknown])
        rows = self._rows(table)
        columns = Columns(
            [self._feature(table, name, rows["train"]) for name in task.features], task.known, task.unknown
        )
        return columns, table_instances(table, columns), rows

    def describe(self) -> Schema:
        columns = self._history[0]
        return Schema(self.task.problem, (columns.width,), columns)

    def instances(self, split: Split) -> Instances:
        _, whole, rows = self._history
        return Instances(*(part[rows[split]] for part in whole))

    def origin(self) -> dict[str, str]:
        columns, whole, _ = self._history
        return {"content": fingerprint(self.task.problem.to_data(), columns.inputs, whole.known, whole.unknown)[:8]}

    def _rows(self, table: Table) -> dict[Split, np.ndarray]:
        count = len(table)
        if count < FEWEST_ROWS:
            raise InputError(f"{table.path}: has {count} rows, and training needs at least {FEWEST_ROWS}.")
        order = np.arange(count) if self.task.chronological else np.random.default_rng(self.seed).permutation(count)
        parts = np.split(order, (np.cumsum(self.shares) * count).round().astype(int))
        rows = dict(zip(SPLITS, map(np.sort, parts), strict=True))
        for split, places in rows.items():
            if split != "calibration" and len(places) < 2:
                raise InputError(f"{table.path}: {len(places)} of its {count} rows are too few for the {split} split.")
        return rows

    def _feature(self, table: Table, name: str, train: np.ndarray) -> Numeric | Categorical:
        """A column of mostly numbers is numeric, so that a slip in it is reported and not taken as a category."""
        numeric = fold(name) not in map(fold, self.task.categories) and table.numeric_share(name) > 0.5
        return (Numeric if numeric else Categorical).learn(table, name, train)
