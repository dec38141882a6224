"""The Decision Transformer for the travelling salesman problem."""

from dtsp.base import TourNetwork
from dtsp.module import DecisionTransformer
from dtsp.routing import load_model
from dtsp.self_teaching import SelfTaughtTours

__all__ = ["DecisionTransformer", "SelfTaughtTours", "TourNetwork", "load_model"]
