"""The DataModule of a task."""

from functools import cached_property
from pathlib import Path
from typing import Any

from datamodules.cache import fingerprint
from datamodules.decisions import DecisionDataModule
from datamodules.instances import Instances, Schema, Split
from datamodules.readers.table import Table
from datamodules.table.layouts import read_history
from datamodules.table.rows import DEFAULTS, RowHistory
from datamodules.table.task import Task, own_table, read_task
from surefoot_base.errors import InputError, require


class TableDataModule(DecisionDataModule):
    """Your own model, with a table of its history.

    Args:
        task: The task file.
        validation: The share of rows that choose the kept policy. A task with time needs none.
        calibration: The share held out for `surefoot calibrate`. A task with time needs none.
        test: The share to test on. The rest train.
        drop_outliers: Keep rows with a wild value out of training and validation, in a task without time.
    """

    def __init__(
        self,
        task: str | Path | None = None,
        validation: float = DEFAULTS["validation"],
        calibration: float = DEFAULTS["calibration"],
        test: float = DEFAULTS["test"],
        drop_outliers: bool = DEFAULTS["drop_outliers"],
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
        self.path = path
        self.test = test

    @classmethod
    def of(cls, history: RowHistory) -> "TableDataModule":
        """For a history that is already read."""
        arguments: dict[str, Any] = history.arguments | {"task": history.task.name}
        data = cls(**arguments)
        data.hparams["task"] = history.arguments["task"]
        data.task = history.task
        data.history = history
        return data

    @cached_property
    def task(self) -> Task:
        return read_task(self.path)

    @cached_property
    def table(self) -> Table:
        """The history of a task with time, which has no splits: its policy reads the table itself."""
        return own_table(self.task)

    @cached_property
    def _timed(self) -> tuple[Schema, str]:
        """The schema of a task with time, and a digest of its content."""
        schema, panel = read_history(self.task, self.table)
        return schema, fingerprint(schema.problem.to_data(), panel.first, panel.values)

    @cached_property
    def history(self) -> RowHistory:
        return RowHistory(self.task, own_table(self.task), self.hparams)

    @property
    def chronological(self) -> bool:  # type: ignore[override]
        return self.task.chronological

    def in_order(self) -> Instances | None:
        return self.history.in_order()

    def describe(self) -> Schema:
        return self._timed[0] if self.task.timing else self.history.schema

    def instances(self, split: Split) -> Instances:
        return self.history.instances(split)

    def source(self) -> dict[str, Any]:
        return super().source() | {"task": self.task.given}

    def signature(self) -> str:
        return self._timed[1] if self.task.timing else super().signature()

    def origin(self) -> dict[str, str]:
        return {"content": (self._timed[1] if self.task.timing else self.history.content)[:8]}

    def _batches(self, split: Split, size: int) -> Any:
        """A task with time has nothing to train on, and its whole test is one step."""
        return [0] * (split == "test") if self.task.timing else super()._batches(split, size)
