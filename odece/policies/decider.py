"""Tables in, decisions out."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike

from datamodules.columns import Columns
from datamodules.readers.table import Table, read_table
from odece.decisions.planner import Outlook
from odece.policies.blanks import outlook_with_blanks
from odece.policies.model import DecisionModel
from odece.policies.plans import Plans, explained, own_variables, statuses
from odece.risk.certificate import Certificate
from solvers.linear import require_finite
from solvers.problems import Problem
from solvers.problems.base import width
from solvers.solutions import Solutions
from surefoot_base.checkpoints import write_checkpoint
from surefoot_base.errors import InputError, require

_TRAINING_STATE = ("optimizer_states", "lr_schedulers", "callbacks", "candidates")


class Decisions(NamedTuple):
    """One for each instance, in order. `x` and `objective` are NaN where the predicted problem has no solution."""

    variables: list[str]
    x: np.ndarray
    """(B, N)"""
    objective: np.ndarray
    """(B,) in the model's own sense, so a maximised one keeps its sign"""
    status: np.ndarray
    """(B,) the values of `solvers.Status`"""


class Decider:
    """A trained model with its safety margin, and the checkpoint that it came from. `odece.load` makes one."""

    def __init__(self, model: DecisionModel, checkpoint: dict[str, Any], name: str) -> None:
        self.model, self.checkpoint, self.name = model, checkpoint, name

    @property
    def certificate(self) -> Certificate | None:
        """What calibration certified, if it was run and nothing has refuted it."""
        return self.model.certificate

    @property
    def source(self) -> dict[str, Any]:
        return self.model.source

    @source.setter
    def source(self, source: dict[str, Any]) -> None:
        self.model.source = source

    @property
    def template(self) -> Any:
        return self.model.template

    @property
    def variables(self) -> list[str]:
        return own_variables(self.model.problem)

    @property
    def columns(self) -> Columns:
        if self.model.schema.columns is None:
            raise InputError(
                "Each unknown of this model has features of its own, which a table cannot hold. "
                "In Python, pass arrays to odece.load(...).decide_arrays."
            )
        return self.model.schema.columns

    def promise(self) -> str:
        """A few sentences on what the model's risk is known to be, and how far to trust a plan's objective."""
        rough = "\nIts costs were trained to rank plans, so a plan's objective is only a rough forecast."
        return self._risk_promise() + (rough if self.model.costs_only_rank else "")

    def _risk_promise(self) -> str:
        return self.model.safety.promise()

    def read(self, source: Any) -> Table:
        """The table in a file or a DataFrame."""
        return read_table(source, self.columns.inputs)

    def plans(self, table: Table, fallback: bool = False, explain: bool = False, risk: float | None = None) -> Plans:
        """Decide each row of a table that has the feature columns and the known ones. Others are ignored.

        Another `risk` gets a margin that is estimated from held-out errors, and leaves the policy as it is.
        """
        require(risk is None or 0 < risk < 1, "risk", risk, "between 0 and 1, such as 0.05")
        model, inputs = self.model, self._inputs(table)
        problem, planner = model.problem, model.rule.planner
        solutions = Solutions.blank(len(table), len(problem.variables))
        relaxed = np.zeros(len(table), bool)
        forecasts, margins = np.zeros((len(table), width(problem.unknown))), np.zeros((len(table), len(problem.rows)))
        patterns, pattern_of_row = np.unique(np.isnan(inputs), axis=0, return_inverse=True)
        for number, blank in enumerate(patterns):
            rows = np.flatnonzero(pattern_of_row == number)
            if blank.any():
                model.kept_samples(f"{table.where(rows[0])}: a value that is missing or set aside")
                outlook = outlook_with_blanks(inputs[rows], model.forecast, model.safety, risk)
            else:
                outlook = self._outlook(*np.hsplit(inputs[rows], [self.columns.width]), risk)
            part, relaxed[rows] = planner.with_fallback(outlook) if fallback else (planner.solutions(outlook), False)
            solutions.fill(rows, part)
            if explain:
                x, known, (unknown, tightening) = torch.from_numpy(part.x), outlook.known, outlook.cautious
                forecasts[rows] = outlook.mean.numpy()
                margins[rows] = (problem.g(x, known, unknown) - problem.g(x, known, outlook.mean) + tightening).numpy()
        explanation = explained(problem, self.columns.unknown, forecasts, margins) if explain else []
        results = statuses(solutions, relaxed), solutions.objective, solutions.x
        return Plans.of(problem, np.arange(len(table)), {}, *results, explanation)

    def with_problem(self, problem: Problem) -> "Decider":
        return Decider(self.model.with_problem(problem), self.checkpoint, self.name)

    def __str__(self) -> str:
        forecaster = self.checkpoint["hyper_parameters"]["predictor"].rpartition(".")[2].replace("auto", "mlp")
        sizes = f"{len(self.variables)} variables and {len(self.model.problem.rows)} uncertain rows that must hold"
        return f"Policy for a model of {sizes}.\nIt forecasts by {forecaster}.\n{self.promise()}"

    def decide_arrays(self, features: ArrayLike, known: ArrayLike | None = None) -> Decisions:
        """Decide from `features` (B, ...) as the predictor takes them, and `known` (B, K) in the problem's order.

        For a model of a table these are **encoded** features, not the table's values: numbers are standardised, and
        categories are indicators. For raw values use `surefoot.load(path).decide(frame)`, which is a `Policy`.
        """
        problem = self.model.problem
        solutions = self.model.rule.planner.solutions(self._outlook(features, known))
        objective = 0.0 - solutions.objective if problem.maximise else solutions.objective
        return Decisions(self.variables, solutions.x[:, : len(self.variables)], objective, solutions.status)

    def update(self, source: Any) -> str:
        raise InputError(
            f"{self.name}: only a model of a task with `time` takes in outcomes. For this one, calibrate on the new "
            "rows or train again."
        )

    def save(self, path: str | Path) -> None:
        write_checkpoint(path, self.to_checkpoint())

    def to_checkpoint(self) -> dict[str, Any]:
        """The model as it is now, without what only resuming would need."""
        parts = {"predictor": self.model.predictor, "margin": self.model.rule.margin}
        weights = {f"{name}.{key}": value for name, part in parts.items() for key, value in part.state_dict().items()}
        saved = {key: value for key, value in self.checkpoint.items() if key not in _TRAINING_STATE}
        return saved | {"state_dict": saved["state_dict"] | weights, "odece": self.model.to_data()}

    def _inputs(self, table: Table) -> np.ndarray:
        table.require(self.columns.inputs)
        if not len(table):
            raise InputError(f"{table.path}: there are no rows under the header.")
        gaps = np.flatnonzero(np.diff(table.lines) > 1)
        if len(gaps) and not self.columns.known:
            # With no known column, a row of missing features cannot be told from a blank one.
            line = table.lines[gaps[0]] + 1
            warnings.warn(
                f"{table.path}, line {line}: blank rows get no decision. For a missing feature, write NA.", stacklevel=2
            )
        return self.columns.screened(table)

    def _outlook(self, features: ArrayLike, known: ArrayLike | None, risk: float | None = None) -> Outlook:
        model, inputs = self.model, np.array(features, np.float32, ndmin=1)
        given = np.zeros((len(inputs), 0)) if known is None else np.array(known, np.float64)
        arrays: dict[str, np.ndarray] = {"features": inputs, "known": given}
        shapes = model.schema.feature_shape, (width(model.problem.known),)
        for (name, array), shape in zip(arrays.items(), shapes, strict=True):
            if array.shape != (len(inputs), *shape):
                hint = " They must be encoded; surefoot.Policy takes raw values." if name == "features" else ""
                raise InputError(f"{name} must have the shape {(len(inputs), *shape)}, not {array.shape}.{hint}")
            require_finite(name, array)
        forecast = model.forecast(torch.from_numpy(inputs))
        return model.safety.rule_for(risk).outlook(forecast, torch.from_numpy(given).to(forecast.mean.device))
