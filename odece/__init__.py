"""Learning the parameters of constraints, so that decisions are feasible and good."""

from odece.baselines.mse import MSE
from odece.callback import SolverCallback
from odece.method import Odece
from odece.metrics import Infeasibility, NoSolution, Outcome, Regret
from odece.module import DecisionModule

__all__ = ["MSE", "DecisionModule", "Infeasibility", "NoSolution", "Odece", "Outcome", "Regret", "SolverCallback"]
