"""The LightningModule that holds a `DecisionModel`, and offers its parts to a method's loss under short names."""

from torch import Tensor

from datamodules.decisions import DecisionDataModule
from datamodules.instances import Batch, Schema
from odece.decisions.outcomes import Solved
from odece.decisions.solver import Solver
from odece.forecasting.estimators import EstimatorPredictor
from odece.forecasting.predictors import Forecast
from odece.policies.model import DecisionModel
from odece.risk.certificate import Certificate
from odece.risk.tradeoff import TradeOff
from odece.training.solver_callback import SolverCallback
from solvers.problems import LinearProblem, Problem
from surefoot_base.errors import InputError
from surefoot_base.trainable import Trainable


class ModelHolder(Trainable):
    """Nothing is worked out here: each name leads to the model, or says what a method needs of its problem."""

    model: DecisionModel
    penalty: float | None
    needs_linear = False
    """Whether the method reads the problem's matrices."""
    learns_costs, learns_priced_rows, takes_estimators = True, True, False
    """Whether the method copes with unknown costs, with priced rows or recourse, and with an estimator."""

    def __init__(self) -> None:
        super().__init__()
        self._solver: Solver = SolverCallback()

    def require_suitable(self, schema: Schema) -> None:
        if (self.needs_linear or self.penalty is not None) and not isinstance(schema.problem, LinearProblem):
            who = type(self).__name__ if self.needs_linear else "penalty"
            raise InputError(f"{who} needs a linear problem, with no `shortfall`, `surplus` or `recourse`.")
        if self.penalty is not None and schema.problem.unknown_costs:
            raise InputError("penalty needs a problem whose costs are known.")

    def require_trainable(self) -> None:
        """Refuse a task on which this method would leave some unknowns untrained, in silence."""
        name, problem = type(self).__name__, self.problem
        if self.trainer.strategy.root_device.type == "mps":
            raise InputError("Decisions are judged in float64, which Apple's GPUs lack. Use the accelerator 'cpu'.")
        if isinstance(self.model.predictor, EstimatorPredictor) and not self.takes_estimators:
            raise InputError(f"{name} trains a network. A scikit-learn forecaster needs odece.Recipe.")
        if self.model.rule.planner.needs_scenarios and not self.learns_priced_rows:
            raise InputError(f"{name} cannot learn rows with a `shortfall`, `surplus` or `recourse`. Use odece.Recipe.")
        if problem.unknown_costs and not self.learns_costs:
            raise InputError(f"{name} cannot learn unknown costs. Use odece.Recipe or odece.SPOPlus.")

    @property
    def data(self) -> DecisionDataModule:
        data = getattr(self.trainer, "datamodule", None)
        if not isinstance(data, DecisionDataModule):
            raise InputError(
                f"{type(self).__name__} needs a DataModule of decision problems, not {type(data).__name__}."
            )
        return data

    @property
    def solver(self) -> Solver:
        return self._solver

    @solver.setter
    def solver(self, solver: Solver) -> None:
        self._solver = solver
        if hasattr(self, "model"):
            self.model.rule.planner.solver = solver

    @property
    def schema(self) -> Schema:
        return self.model.schema

    @property
    def problem(self) -> Problem:
        return self.model.problem

    @property
    def linear(self) -> LinearProblem:
        """The problem, for a method that `needs_linear`."""
        assert isinstance(self.problem, LinearProblem)
        return self.problem

    @property
    def certificate(self) -> Certificate | None:
        return self.model.certificate if hasattr(self, "model") else None

    @property
    def finished(self) -> bool:
        return hasattr(self, "model") and self.model.finished

    @property
    def source(self) -> dict[str, object]:
        return self.model.source if hasattr(self, "model") else {}

    @property
    def seen(self) -> Tensor:
        return self.model.seen

    def forward(self, features: Tensor) -> Forecast:
        return self.model.predictor(features)

    def forecast(self, features: Tensor) -> Forecast:
        return self.model.forecast(features)

    def solve(self, forecast: Forecast, known: Tensor, margin: float | None = None) -> Solved:
        """The predicted solutions, at the model's own margin unless another is given."""
        return self.model.rule.solve(forecast, known, margin)

    def trade_off(self, instances: Batch) -> TradeOff:
        return self.model.trade_off(instances)

    def measure_margin(self, train: Batch, validation: Batch) -> None:
        self.model.measure_margin(train, validation)

    def prepare_margin(self, train: Batch, validation: Batch) -> TradeOff:
        return self.model.prepare_margin(train, validation)

    def calibrate(self, curve: TradeOff, max_infeasibility: float, confidence: float) -> Certificate:
        return self.model.calibrate(curve, max_infeasibility, confidence)
