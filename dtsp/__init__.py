"""The Decision Transformer for the travelling salesman problem."""

from dtsp.base import TourNetwork
from dtsp.module import DecisionTransformer
from dtsp.routing import load_model

__all__ = ["DecisionTransformer", "TourNetwork", "load_model"]
