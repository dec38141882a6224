"""Problems with unknown parameters in their constraints."""

from solvers.problems.base import Problem
from solvers.problems.custom import CustomProblem
from solvers.problems.custom_linear import CustomLinearProblem
from solvers.problems.linear import LinearProblem
from solvers.problems.portfolio import Portfolio

__all__ = ["CustomLinearProblem", "CustomProblem", "LinearProblem", "Portfolio", "Problem"]
