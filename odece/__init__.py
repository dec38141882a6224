"""Learning a problem's unknown parameters, so that decisions are feasible and good.

The names load on first use, since loading a model and deciding need no Lightning.
"""

from typing import TYPE_CHECKING

from surefoot_base.lazy import lazy_names

if TYPE_CHECKING:
    from odece.decisions.outcomes import Outcome
    from odece.policies.calibration import calibrate
    from odece.policies.loading import load
    from odece.training.baselines.comboptnet import CombOptNet
    from odece.training.baselines.mse import MSE
    from odece.training.baselines.sfl import SFL
    from odece.training.baselines.two_stage import TwoStageIntOpt
    from odece.training.cost_methods import PerturbedFenchelYoung, SPOPlus
    from odece.training.metrics import Infeasibility, NoSolution, Regret
    from odece.training.module import DecisionModule
    from odece.training.odece import Odece
    from odece.training.recipe import Recipe
    from odece.training.solver_callback import SolverCallback

__all__ = [
    "MSE",
    "SFL",
    "CombOptNet",
    "DecisionModule",
    "Infeasibility",
    "NoSolution",
    "Odece",
    "Outcome",
    "PerturbedFenchelYoung",
    "Recipe",
    "Regret",
    "SPOPlus",
    "SolverCallback",
    "TwoStageIntOpt",
    "calibrate",
    "load",
]
__getattr__ = lazy_names(
    __name__,
    {
        "Outcome": "decisions.outcomes",
        "calibrate": "policies.calibration",
        "load": "policies.loading",
        "CombOptNet": "training.baselines.comboptnet",
        "MSE": "training.baselines.mse",
        "SFL": "training.baselines.sfl",
        "TwoStageIntOpt": "training.baselines.two_stage",
        "PerturbedFenchelYoung": "training.cost_methods",
        "SPOPlus": "training.cost_methods",
        "Infeasibility": "training.metrics",
        "NoSolution": "training.metrics",
        "Regret": "training.metrics",
        "DecisionModule": "training.module",
        "Odece": "training.odece",
        "Recipe": "training.recipe",
        "SolverCallback": "training.solver_callback",
    },
)
