"""The Decision Transformer for the travelling salesman problem."""

from dtsp.module import DecisionTransformer
from dtsp.routing import load_model

__all__ = ["DecisionTransformer", "load_model"]
