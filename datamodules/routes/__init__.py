"""Planners' logs: the routes that were driven on each day, and what they tell about each leg."""

from surefoot_base.lazy import lazy_names

__getattr__ = lazy_names(__name__, {"RouteLogDataModule": "datamodule"})
