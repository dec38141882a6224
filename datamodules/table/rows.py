"""The history of a task without time, in which each row of the table is one instance."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from datamodules.cache import fingerprint
from datamodules.columns import Categorical, Columns, Numeric, is_numeric
from datamodules.instances import SPLITS, Instances, Schema, Split, table_instances
from datamodules.outliers import usual_range, wild_rows
from datamodules.readers.table import Table
from datamodules.splits import Splits
from datamodules.table.doubts import warn_of_doubts
from datamodules.table.task import Task, own_table, read_task
from surefoot_base.errors import InputError

FEWEST_ROWS = 20
_USUAL_BLANKS = 20
"""From this many blanks in a feature, the forecaster can learn what a blank means."""


class RowHistory(Splits):
    """`shares` are those of the train, validation and calibration splits. The rest is the test split."""

    def __init__(self, task: Task, table: Table, shares: Sequence[float], seed: int, drop_outliers: bool) -> None:
        super().__init__()
        problem = task.problem_with(task.known, task.unknown)
        table.require(task.columns)
        self.task = task
        self.chronological = task.chronological
        self._rows = _split(table, shares, None if task.chronological else seed)
        numeric = [name for name in task.features if is_numeric(table, name, task.categories)]
        if drop_outliers:
            effect = "Its row stays out of training and validation."
            wild = wild_rows(table, [*numeric, *task.unknown], np.arange(len(table)), effect)
            for split in ("train", "validation"):
                if len(tame := self._rows[split][~wild[self._rows[split]]]) >= 2:
                    self._rows[split] = tame
        features = [
            (Numeric if name in numeric else Categorical).learn(table, name, self._rows["train"])
            for name in task.features
        ]
        ranges = {name: usual_range(table.numbers(name, allow_missing=True)) for name in [*numeric, *task.known]}
        seldom_blank = [each.name for each in features if each.blanks(table)[self._rows["train"]].sum() < _USUAL_BLANKS]
        columns = Columns(features, list(task.known), list(task.unknown), ranges, seldom_blank)
        self.schema = Schema(problem, (columns.width,), columns, measure=task.measure)
        self._whole = whole = table_instances(table, columns)
        values = dict(zip([*task.known, *task.unknown], np.hstack([whole.known, whole.unknown]).T, strict=True))
        warn_of_doubts(task, task.known, task.unknown, values)
        self.content = fingerprint(problem.to_data(), columns.inputs, whole.known, whole.unknown)

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> "RowHistory":
        """The splits of a `TableDataModule` with these arguments, made without Lightning."""
        task = read_task(arguments["task"])
        shares = shares_of(arguments["validation"], arguments["calibration"], arguments["test"])
        history = cls(task, own_table(task), shares, arguments["seed"], arguments["drop_outliers"])
        history.cache = arguments["cache"]
        return history

    def describe(self) -> Schema:
        return self.schema

    def instances(self, split: Split) -> Instances:
        return Instances(*(part[self._rows[split]] for part in self._whole))

    def in_order(self) -> Instances | None:
        if self.chronological:
            # The forecaster errs less on the first rows, but only because it was trained on them.
            return Instances(*(part[self._rows["train"][-1] + 1 :] for part in self._whole))
        return None if "split" in self.task.given else self._whole


def shares_of(validation: float, calibration: float, test: float) -> tuple[float, float, float]:
    return 1 - (validation + calibration + test), validation, calibration


def _split(table: Table, shares: Sequence[float], seed: int | None) -> dict[Split, np.ndarray]:
    """With no seed, the splits follow the order of the rows."""
    count = len(table)
    if count < FEWEST_ROWS:
        raise InputError(f"{table.path}: has {count} rows, and training needs at least {FEWEST_ROWS}.")
    order = np.arange(count) if seed is None else np.random.default_rng(seed).permutation(count)
    parts = np.split(order, (np.cumsum(shares) * count).round().astype(int))
    rows = dict(zip(SPLITS, map(np.sort, parts), strict=True))
    for split, places in rows.items():
        if split != "calibration" and len(places) < 2:
            raise InputError(f"{table.path}: {len(places)} of its {count} rows are too few for the {split} split.")
    return rows
