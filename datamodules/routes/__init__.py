"""Planners' logs: the routes that were driven on each day, and what they tell about each leg."""

from datamodules.routes.datamodule import RouteLogDataModule

__all__ = ["RouteLogDataModule"]
