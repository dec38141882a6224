"""The history of a task with time, in which the rows of one period and group make an instance."""

import numpy as np

from datamodules.cache import fingerprint
from datamodules.instances import Instances, Split
from datamodules.readers.table import Table
from datamodules.table.layouts import read_history, require_enough
from datamodules.table.task import Task
from surefoot_base.errors import InputError

_MOST_INSTANCES = {"train": 1024, "validation": 512}
"""Decision-focused training takes only this many of the latest instances. Forecasters learn from all."""


class PeriodHistory:
    """The last `test` share of the periods is decided as in daily use. Before it, the last quarter validates.

    With a `start`, the history holds only what was known when the first period from that time on was decided. An
    instance's features are its place in the panel: its group, and its period counted from the first.
    """

    def __init__(self, task: Task, table: Table, test: float, start: np.datetime64 | None = None) -> None:
        assert task.timing is not None
        self.schema, self.panel = read_history(task, table, start)
        timing, layout = task.timing, self.schema.layout
        assert layout is not None
        self._known, self._unknown = layout.known_of(self.panel), layout.unknown_of(self.panel)
        self.content = fingerprint(self.schema.problem.to_data(), self.panel.first, self.panel.values)

        # By period, and within one by group.
        places = np.argwhere(~np.isnan(self._unknown).any(2).T)[:, ::-1]
        periods = np.unique(places[:, 1])
        require_enough(table, len(periods), start)
        untested = min(round((1 - test) * len(periods)), len(periods) - timing.lead)
        require_enough(table, 2 * untested, start)
        self.last_untested = self.panel.first + int(periods[untested - 1])
        ends = np.searchsorted(places[:, 1], [periods[3 * untested // 4], periods[untested]])
        self._places = dict(zip(("train", "validation", "test"), np.split(places, ends), strict=True))
        # With a longer lead, the first test periods would be decided before the last training outcomes were known.
        tested = self._places["test"]
        self._places["test"] = tested[tested[:, 1] >= periods[untested - 1] + timing.lead]

    def instances(self, split: Split) -> Instances:
        if split == "calibration":
            raise InputError("A task with time has no calibration split, since its risk is tracked.")
        places = self._places[split][-_MOST_INSTANCES.get(split, 0) :]
        return Instances(places.copy(), self._known[tuple(places.T)], self._unknown[tuple(places.T)])
