"""A user's own problem: a task file, its model and its table of history."""

from datamodules.table.datamodule import TableDataModule

__all__ = ["TableDataModule"]
