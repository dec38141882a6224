"""The DataModule of a task."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from datamodules.decisions import DecisionDataModule
from datamodules.instances import Instances, Schema, Split
from datamodules.readers.table import Table
from datamodules.table.periods import PeriodHistory
from datamodules.table.rows import RowHistory, shares_of
from datamodules.table.task import Task, own_table, read_task
from surefoot_base.errors import InputError, require


class TableDataModule(DecisionDataModule):
    """Your own model, with a table of its history.

    Args:
        task: The task file.
        validation: The share of rows that choose the kept model. A task with time sets its own.
        calibration: The share held out for `surefoot calibrate`. A task with time needs none.
        test: The share to test on. The rest train.
        drop_outliers: Keep rows with a wild value out of training and validation, in a task without time.
    """

    def __init__(
        self,
        task: str | Path | None = None,
        validation: float = 0.1,
        calibration: float = 0.15,
        test: float = 0.15,
        drop_outliers: bool = True,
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
        self.path, self.shares, self.test = path, shares_of(validation, calibration, test), test
        self.drop_outliers = drop_outliers
        self._table: Table | None = None
        self._start: np.datetime64 | None = None

    @classmethod
    def of(cls, task: Task, table: Table, seed: int, start: np.datetime64 | None = None) -> "TableDataModule":
        """For a task and a table that are already read. With a `start`, only what was known by then is used."""
        data = cls(task.name, seed=seed)
        data.task, data._table, data._start = task, table, start
        if not Path(task.name).is_file():
            data.hparams["task"] = None
        return data

    @cached_property
    def task(self) -> Task:
        return read_task(self.path)

    @cached_property
    def history(self) -> RowHistory | PeriodHistory:
        """The table's text is let go once it is encoded."""
        table, self._table = own_table(self.task) if self._table is None else self._table, None
        if self.task.timing:
            return PeriodHistory(self.task, table, self.test, self._start)
        return RowHistory(self.task, table, self.shares, self.seed, self.drop_outliers)

    def describe(self) -> Schema:
        return self.history.schema

    def instances(self, split: Split) -> Instances:
        return self.history.instances(split)

    def source(self) -> dict[str, Any]:
        return super().source() | {"task": self.task.given}

    def signature(self) -> str:
        return self.history.content if self.task.timing else super().signature()

    def origin(self) -> dict[str, str]:
        return {"content": self.history.content[:8]}
