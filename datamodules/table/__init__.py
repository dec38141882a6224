"""A user's own problem: a task file, its model and its table of history."""

from typing import TYPE_CHECKING

from surefoot_base.lazy import lazy_names

if TYPE_CHECKING:
    from datamodules.table.datamodule import TableDataModule

__all__ = ["TableDataModule"]
__getattr__ = lazy_names(__name__, {"TableDataModule": "datamodule"})
