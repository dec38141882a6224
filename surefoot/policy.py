"""The one object that a practitioner holds: tables in, a table of plans out."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from datamodules.readers.table import Table, fold, read_table
from datamodules.table.task import Task, TaskSource, own_table, read_task
from odece.policies import loading
from odece.policies.decider import Decider
from odece.policies.plans import Plans
from odece.policies.timed_decider import TimedDecider
from odece.policies.timed_model import DEFAULT_RISK
from odece.risk.certificate import Certificate
from surefoot_base.errors import InputError, require

if TYPE_CHECKING:
    from torch import nn

TableSource: TypeAlias = pd.DataFrame | str | Path


class Policy:
    """Learns from a task's history, and then gives a plan for each new instance.

    Args:
        task: The path of a task file, or a dict of the same keys.
        risk: The share of plans that may break a constraint. It is idle where nothing can break.
        confidence: With which a task without time gets its risk certified. None skips the certificate.
        forecaster: Any scikit-learn regressor or `nn.Module`, or `linear`, `mlp` or `trees`. By default we choose.
        seed: Fixes the splits and the training.
    """

    def __init__(
        self,
        task: TaskSource,
        risk: float | None = DEFAULT_RISK,
        confidence: float | None = 0.95,
        forecaster: "nn.Module | Any" = None,
        seed: int = 11,
    ) -> None:
        self.risk = DEFAULT_RISK if risk is None else risk
        require(_is_share(self.risk), "risk", risk, "between 0 and 1, such as 0.05")
        require(confidence is None or _is_share(confidence), "confidence", confidence, "between 0 and 1, such as 0.95")
        self.confidence, self.forecaster, self.seed = confidence, forecaster, seed
        self._source: TaskSource | None = task
        self._predictor_args: dict[str, Any] | None = None
        self._decider: Decider | None = None
        self._task = read_task(task)

    def fit(self, history: TableSource | None = None) -> "Policy":
        """Learn from a DataFrame or a file of raw values, by default the task's own table. Returns the policy."""
        self._decider = self._fitted(self._task, self._history(history))
        return self

    def decide(self, new: TableSource, fallback: bool = True, explain: bool = False) -> pd.DataFrame:
        """A row for each instance: `status`, `objective` and each variable, after the time and groups if any.

        Where each row of a DataFrame is one instance, the result keeps its index.

        Args:
            new: The features and the known columns, as raw values.
            fallback: Where the margin leaves no plan, give the safest one that exists, with the status `relaxed`.
            explain: Add each unknown's forecast, and each uncertain row's margin.
        """
        decider = self._require_fitted()
        return as_frame(decider.plans(decider.read(new), fallback, explain), new)

    def update(self, observed: TableSource) -> "Policy":
        """Take in rows like the history's, in a task with time. It moves the margin, and refits when that is due."""
        self._require_fitted().update(observed)
        return self

    def save(self, path: str | Path) -> None:
        """Write a checkpoint, which `surefoot.load` and the command line both take."""
        decider = self._require_fitted()
        if not isinstance(self.forecaster, str | None):
            loading.require_loadable(decider)
        decider.save(path)

    @property
    def certificate(self) -> Certificate | None:
        """What was certified, or None: before `fit`, with too few rows, once refuted, and where the risk is tracked."""
        return self._decider.certificate if self._decider else None

    def __repr__(self) -> str:
        if self._decider is None:
            return f"Policy for {self._task.name}, with a risk of {100 * self.risk:g}%. It is not fitted yet."
        decider, problem = self._decider, self._decider.model.problem
        if isinstance(decider, TimedDecider):
            forecaster = f"{decider.tracker.description}, and knows outcomes up to {decider.latest_outcome()}"
        else:
            forecaster = decider.checkpoint["hyper_parameters"]["predictor"].rpartition(".")[2].replace("auto", "mlp")
        sizes = f"{len(decider.variables)} variables and {len(problem.rows)} uncertain rows that must hold"
        return f"Policy for a model of {sizes}.\nIt forecasts by {forecaster}.\n{decider.promise()}"

    @cached_property
    def _task(self) -> Task:
        """A loaded policy reads its task again only to fit anew."""
        if self._source is None:
            raise InputError("This policy was not trained from a task, so it cannot be fitted again.")
        return read_task(self._source)

    def _history(self, history: TableSource | None) -> Table:
        return own_table(self._task) if history is None else read_table(history, self._task.columns)

    def _fitted(self, task: Task, table: Table, start: np.datetime64 | None = None) -> Decider:
        # Only fitting needs Lightning, which takes seconds to import.
        from surefoot.fitting import fit_recipe

        settings = {"risk": self.risk, "confidence": self.confidence, "predictor_args": self._predictor_args}
        return fit_recipe(task, table, self.forecaster, self.seed, start, **settings)

    def _require_fitted(self) -> Decider:
        if self._decider is None:
            raise InputError("The policy is not fitted yet. Call `fit` first.")
        return self._decider


def load(path: str | Path) -> Policy:
    """The policy in any checkpoint of decisions. It may name classes to import, so load only what you trust."""
    policy, decider = Policy.__new__(Policy), loading.load(path)
    settings, source, certificate = decider.checkpoint["hyper_parameters"], decider.model.source, decider.certificate
    policy.risk = certificate.risk if certificate else settings.get("risk") or DEFAULT_RISK
    policy.confidence = certificate.confidence if certificate else settings.get("confidence") or 0.95
    policy.forecaster, policy._predictor_args = decider.model.template, settings["predictor_args"]
    if policy.forecaster is None:
        policy.forecaster = settings["predictor"]
    arguments = source.get("arguments", {})
    policy.seed, policy._source = arguments.get("seed", 11), source.get("task") or arguments.get("task")
    policy._decider = decider
    return policy


def as_frame(plans: Plans, source: Any) -> pd.DataFrame:
    """Plans for the table in `source`. If that is a DataFrame, groups keep their own values, and not their text."""
    frame = pd.DataFrame(plans.columns)
    if not isinstance(source, pd.DataFrame):
        return frame
    own = {fold(str(name)): source.index.get_level_values(name) for name in source.index.names if name is not None}
    own |= {fold(str(name)): values for name, values in source.items()}
    for name in frame.columns[1 : list(frame.columns).index("status")]:
        frame[name] = own[fold(name)].array[plans.rows]
    # An index that repeats one of the result's columns would make that name ambiguous.
    if len(plans.rows) == len(source):
        frame.index = source.index[plans.rows]
        frame.index.names = [None if name in frame.columns else name for name in frame.index.names]
    return frame


def _is_share(value: object) -> bool:
    return isinstance(value, int | float | np.floating) and 0 < float(value) < 1
