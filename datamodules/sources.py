"""The data that a checkpoint names as its source, made again."""

from typing import Any

from datamodules.splits import Splits
from datamodules.table.rows import DATA_MODULE, RowHistory
from datamodules.table.task import own_table, read_task
from solvers.solutions import Settings
from surefoot_base.classes import import_class, trusting
from surefoot_base.errors import InputError


@trusting()
def data_from(source: dict[str, Any], settings: Settings) -> Splits:
    """The splits whose `source()` gave this. They are refused if they are no longer the same."""
    arguments = source["arguments"]
    if source["class"] == DATA_MODULE and arguments["task"] is not None:
        # That spares the import of Lightning, which takes seconds.
        task = read_task(arguments["task"])
        data: Splits = RowHistory(task, own_table(task), arguments)
    else:
        data = import_class(source["class"], Splits)(**arguments)
    data.settings = settings
    if data.signature() != source["signature"]:
        raise InputError("The data has changed since training, so its splits are no longer the same.")
    return data
