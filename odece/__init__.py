"""Learning the parameters of constraints, so that decisions are feasible and good."""

from odece.baselines.comboptnet import CombOptNet
from odece.baselines.mse import MSE
from odece.baselines.sfl import SFL
from odece.baselines.two_stage import TwoStageIntOpt
from odece.callback import SolverCallback
from odece.certifying import calibrate
from odece.deciding import load
from odece.method import Odece
from odece.metrics import Infeasibility, NoSolution, Outcome, Regret
from odece.module import DecisionModule
from odece.recipe import Recipe

__all__ = [
    "MSE",
    "SFL",
    "CombOptNet",
    "DecisionModule",
    "Infeasibility",
    "NoSolution",
    "Odece",
    "Outcome",
    "Recipe",
    "Regret",
    "SolverCallback",
    "TwoStageIntOpt",
    "calibrate",
    "load",
]
