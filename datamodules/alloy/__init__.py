"""The brass alloy problem's data."""

from datamodules.alloy.datamodule import BrassAlloy

__all__ = ["BrassAlloy"]
