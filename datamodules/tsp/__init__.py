"""Instances with their tours, for training the Decision Transformer."""

from datamodules.tsp.module import TSPDataModule
from datamodules.tsp.split import TourBatch

__all__ = ["TSPDataModule", "TourBatch"]
