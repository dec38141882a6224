"""Decisions from a checkpoint alone."""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike

from datamodules.columns import Columns, parameters
from datamodules.readers.table import read_table
from odece.calibration import Certificate
from odece.callback import SolverCallback
from odece.module import DecisionModule
from solvers.linear import require_finite
from solvers.problems.base import width
from surefoot_base.checkpoints import read_checkpoint, rebuild
from surefoot_base.errors import InputError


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
    """A trained model with its safety margin. `load` makes one."""

    def __init__(self, module: DecisionModule) -> None:
        self.module = module

    @property
    def certificate(self) -> Certificate | None:
        """What calibration certified, if it was run."""
        return self.module.certificate

    @property
    def columns(self) -> Columns:
        if self.module.schema.columns is None:
            raise InputError(
                "Each unknown of this model has features of its own, which a table cannot hold. "
                "In Python, pass arrays to odece.load(...).decide_arrays."
            )
        return self.module.schema.columns

    def decide(self, path: str | Path) -> Decisions:
        """Decide each row of a table that has the feature columns and the known ones. Others are ignored."""
        table = read_table(path, self.columns.inputs)
        table.require(self.columns.inputs)
        if not len(table):
            raise InputError(f"{path}: there are no rows under the header.")
        gaps = np.flatnonzero(np.diff(table.lines) > 1)
        if len(gaps) and not self.columns.known:
            # With no known column, a row of missing features cannot be told from a blank one.
            line = table.lines[gaps[0]] + 1
            warnings.warn(
                f"{path}, line {line}: blank rows get no decision. For a missing feature, write NA.", stacklevel=2
            )
        return self.decide_arrays(self.columns.encode(table), parameters(table, self.columns.known))

    def decide_arrays(self, features: ArrayLike, known: ArrayLike | None = None) -> Decisions:
        """Decide from `features` (B, ...) as the predictor takes them, and `known` (B, K) in the problem's order."""
        module, problem = self.module, self.module.problem
        inputs = np.array(features, np.float32, ndmin=1)
        given = np.zeros((len(inputs), 0)) if known is None else np.array(known, np.float64)
        arrays: dict[str, np.ndarray] = {"features": inputs, "known": given}
        shapes = module.schema.feature_shape, (width(problem.known),)
        for (name, array), shape in zip(arrays.items(), shapes, strict=True):
            if array.shape != (len(inputs), *shape):
                raise InputError(f"{name} must have the shape {(len(inputs), *shape)}, not {array.shape}.")
            require_finite(name, array)
        cautious = module.margin(module.forecast(torch.from_numpy(inputs)))
        solutions = module.solver.solutions(problem, torch.from_numpy(given).to(module.device), cautious)
        objective = 0.0 - solutions.objective if problem.maximise else solutions.objective
        return Decisions(problem.variables, solutions.x, objective, solutions.status)


def load(path: str | Path, time_limit: float | None = None, threads: int | None = None) -> Decider:
    """The model of any method's checkpoint. A user's own classes are imported, so load only what you trust.

    The `time_limit` on each SCIP solve is by default that of the run.
    """
    module = rebuild(read_checkpoint(path, "odece"), DecisionModule, path).eval()
    limit = module.source.get("time_limit") if time_limit is None else time_limit
    module.solver = SolverCallback(threads=threads, time_limit=limit)
    return Decider(module)
