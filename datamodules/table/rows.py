"""The history of a task without time, in which each row of the table is one instance."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from datamodules.cache import fingerprint
from datamodules.columns import Categorical, Columns, Numeric, complete_rows, is_numeric
from datamodules.instances import SPLITS, Instances, Schema, Split, table_instances
from datamodules.outliers import usual_range, wild_rows
from datamodules.readers.table import Table
from datamodules.splits import Splits
from datamodules.table.doubts import refuse_doubts
from datamodules.table.task import Task
from surefoot_base.errors import InputError

DATA_MODULE = "datamodules.table.datamodule.TableDataModule"
DEFAULTS: dict[str, Any] = {"validation": 0.1, "calibration": 0.15, "test": 0.15, "drop_outliers": True, "cache": None}
FEWEST_ROWS = 20
_USUAL_BLANKS = 20
"""From this many blanks in a feature, the forecaster can learn what a blank means."""


class RowHistory(Splits):
    """The splits of a `TableDataModule` with these `arguments`, made without Lightning."""

    def __init__(self, task: Task, table: Table, arguments: Mapping[str, Any]) -> None:
        path = str(Path(task.name).absolute()) if Path(task.name).is_file() else None
        self.arguments = arguments = DEFAULTS | dict(arguments) | {"task": path}
        super().__init__(arguments["cache"])
        held_out = [arguments[split] for split in SPLITS[1:]]
        problem = task.problem_with(task.known, task.unknown)
        table.require(task.columns)
        self.task = task
        self.chronological = task.chronological
        complete = complete_rows(table, [*task.known, *task.unknown])
        seed = None if task.chronological else arguments["seed"]
        self._rows = _split(table, len(complete), [1 - sum(held_out), *held_out[:2]], seed)
        """Each split's places among the complete rows."""
        numeric = [name for name in task.features if is_numeric(table, name, task.categories)]
        if arguments["drop_outliers"]:
            effect = "Its row stays out of training and validation."
            wild = wild_rows(table, [*numeric, *task.unknown], complete, effect)
            for split in ("train", "validation"):
                if len(tame := self._rows[split][~wild[self._rows[split]]]) >= 2:
                    self._rows[split] = tame
        train = complete[self._rows["train"]]
        features = [(Numeric if name in numeric else Categorical).learn(table, name, train) for name in task.features]
        ranges = {name: usual_range(table.numbers(name, allow_missing=True)) for name in [*numeric, *task.known]}
        seldom_blank = [each.name for each in features if each.blanks(table)[train].sum() < _USUAL_BLANKS]
        columns = Columns(features, list(task.known), list(task.unknown), ranges, seldom_blank)
        self.schema = Schema(problem, (columns.width,), columns, measure=task.measure)
        self._whole = whole = table_instances(table, columns)
        values = dict(zip([*task.known, *task.unknown], np.hstack([whole.known, whole.unknown]).T, strict=True))
        refuse_doubts(task, table, task.known, task.unknown, values)
        self.content = fingerprint(problem.to_data(), columns.inputs, whole.known, whole.unknown)

    def describe(self) -> Schema:
        return self.schema

    def instances(self, split: Split) -> Instances:
        return Instances(*(part[self._rows[split]] for part in self._whole))

    def source(self) -> dict[str, Any]:
        return super().source() | {"class": DATA_MODULE, "arguments": self.arguments, "task": self.task.given}

    def in_order(self) -> Instances | None:
        if self.chronological:
            # The forecaster errs less on the first rows, but only because it was trained on them.
            return Instances(*(part[self._rows["train"][-1] + 1 :] for part in self._whole))
        return None if "split" in self.task.given else self._whole


def _split(table: Table, count: int, shares: Sequence[float], seed: int | None) -> dict[Split, np.ndarray]:
    """The test split has what the others' `shares` leave. With no seed, the splits follow the order of the rows."""
    if count < FEWEST_ROWS:
        raise InputError(f"{table.path}: has {count} rows with outcomes, and training needs at least {FEWEST_ROWS}.")
    order = np.arange(count) if seed is None else np.random.default_rng(seed).permutation(count)
    parts = np.split(order, (np.cumsum(shares) * count).round().astype(int))
    rows = dict(zip(SPLITS, map(np.sort, parts), strict=True))
    for split, places in rows.items():
        if split != "calibration" and len(places) < 2:
            raise InputError(f"{table.path}: {len(places)} of its {count} rows are too few for the {split} split.")
    return rows
