"""The one object that a practitioner holds: tables in, a table of plans out."""

import copy
from collections.abc import Iterable
from contextlib import nullcontext
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from datamodules.readers.frames import as_pandas
from datamodules.readers.names import fold
from datamodules.readers.table import Table
from datamodules.table.layouts import problem_of
from datamodules.table.task import Task, TaskSource, own_table, read_task
from odece.forecasting.forecaster import Forecaster
from odece.policies import loading
from odece.policies.plans import Plans
from odece.policies.timed import TimedPolicy
from odece.policies.untimed import UntimedPolicy
from odece.risk.certificate import Certificate
from odece.risk.certified import DEFAULT_RISK
from solvers.solutions import Settings
from surefoot_base.checkpoints import files_named_by, plain
from surefoot_base.classes import trusted_modules, trusting
from surefoot_base.errors import InputError, require
from surefoot_base.files import refuse_overwriting

TableSource: TypeAlias = pd.DataFrame | str | Path


class Policy:
    """Learns from a task's history, and then gives a plan for each new instance.

    Args:
        task: The path of a task file, or a dict of the same keys.
        risk: The share of plans that may fail. Ignored if none can.
        confidence: With which a task without time gets its risk certified. None skips the certificate.
        forecaster: `linear`, `mlp`, `trees`, any scikit-learn regressor or `nn.Module` or, for a task with time,
            `chronos` or a `Forecaster`. By default we choose.
        seed: Fixes the splits and the training.
    """

    def __init__(
        self,
        task: TaskSource,
        risk: float | None = DEFAULT_RISK,
        confidence: float | None = 0.95,
        forecaster: Any = None,
        seed: int = 11,
    ) -> None:
        self.risk = DEFAULT_RISK if risk is None else risk
        require(_is_share(self.risk), "risk", risk, "between 0 and 1, such as 0.05")
        require(confidence is None or _is_share(confidence), "confidence", confidence, "between 0 and 1, such as 0.95")
        self.confidence = confidence
        self.forecaster = forecaster
        self.seed = seed
        self._source: TaskSource | None = task
        self._predictor_args: dict[str, Any] | None = None
        self._fit: UntimedPolicy | TimedPolicy | None = None
        self._trusted: tuple[str, ...] | None = None
        """For a policy that was loaded, the modules that its caller trusts."""
        self._read: list[Any] = []
        self._task = read_task(task)
        is_chronos = isinstance(forecaster, str) and forecaster.partition(":")[0] == "chronos"
        if self._task.timing is None and (is_chronos or isinstance(forecaster, Forecaster)):
            raise InputError(f"{self._task.name}: the forecaster {forecaster} needs a task with `time`.")

    def fit(self, history: TableSource | None = None) -> "Policy":
        """Learn from a DataFrame or a file of raw values, by default the task's own table. Returns the policy."""
        self._fit = self._fitted(self._task, self._history(history))
        if isinstance(history, str | Path):
            self._read = [*self._read, history]
        self._read = sorted({str(Path(path).absolute()) for path in self._files()})
        self._fit.source = self._fit.source | {"files": self._read}
        return self

    def decide(
        self, new: TableSource, fallback: bool = True, explain: bool = False, risk: float | None = None
    ) -> pd.DataFrame:
        """A row for each instance: `status`, `objective` and each variable, after the time and groups if any.

        Where each row of a DataFrame is one instance, the result keeps its index.

        Args:
            new: The features and the known columns, as raw values, and any state and measured outcomes.
            fallback: Where the margin leaves no plan, give the safest one that exists, with the status `relaxed`.
            explain: Add each unknown's forecast, and each uncertain row's margin.
            risk: Show what another risk would give. Such a plan is not remembered, and its risk is not tracked.
        """
        return as_frame(self._plans(new, fallback, explain, risk), new)

    def update(self, observed: TableSource, plans: TableSource | None = None) -> "Policy":
        """Take in rows like the history's, in a task with time. It scores the plans, and refits when that is due.

        Args:
            observed: Features and outcomes. A row that was given before is replaced.
            plans: The plans that were used, if they are not the last that `decide` gave.
        """
        self._update(observed, plans)
        return self

    def with_model(self, model: Any) -> "Policy":
        """A new policy for another model of the same task, with all that this one has learned."""
        fitted, policy = self._require_fitted(), copy.copy(self)
        source = fitted.source.get("task") or self._task.given
        if "model" not in source:
            raise InputError("`with_model` needs a task with a `model`, and this one has a `problem` class.")
        policy._task = task = read_task(source | {"model": model})
        if isinstance(fitted, TimedPolicy):
            problem = problem_of(task, fitted.layout)
        else:
            problem = task.problem_with(task.known, task.unknown)
        policy._fit, policy._source = fitted.with_problem(problem), task.given
        policy._fit.source = fitted.source | {"task": plain(task.given)}
        return policy

    def save(self, path: str | Path) -> None:
        """Write a checkpoint, which `surefoot.load` and the command line both take."""
        fitted = self._require_fitted()
        refuse_overwriting(path, *self._files(), checkpoint=True)
        if not isinstance(self.forecaster, str | None):
            loading.require_loadable(fitted)
        with self._trusting():
            fitted.save(path)

    @property
    def record(self) -> pd.DataFrame:
        """A row for each instance that was scored: its time and groups, `failed` from 0 to 1, and `realised`."""
        return self._require_timed("keeps a record").record

    @property
    def certificate(self) -> Certificate | None:
        """What was certified, or None: before `fit`, with too few rows, and where the risk is tracked."""
        return self._fit.certificate if self._fit else None

    def __repr__(self) -> str:
        if self._fit is None:
            return f"Policy for {self._task.name}, with a risk of {100 * self.risk:g}%. It is not fitted yet."
        return str(self._fit)

    @cached_property
    def _task(self) -> Task:
        """A loaded policy reads its task again only to fit anew."""
        if self._source is None:
            raise InputError("This policy was not trained from a task, so it cannot be fitted again.")
        with self._trusting():
            return read_task(self._source)

    def _trusting(self) -> Any:
        return nullcontext() if self._trusted is None else trusting(self._trusted)

    def _history(self, history: TableSource | None) -> Table:
        return own_table(self._task) if history is None else self._task.read(history)

    def _fitted(self, task: Task, table: Table, start: np.datetime64 | None = None) -> UntimedPolicy | TimedPolicy:
        with self._trusting():
            if task.timing is not None:
                forecaster = "auto" if self.forecaster is None else self.forecaster
                fitted = TimedPolicy.fit(task, table, self.risk, forecaster, self._predictor_args, Settings(), start)
                fitted.checkpoint |= loading.checkpoint_for(self.risk, forecaster, self._predictor_args)
                return fitted
            # Loading and deciding do without this import.
            from surefoot.fitting import fit_recipe

            return fit_recipe(task, table, self.forecaster, self.seed, self.risk, self.confidence, self._predictor_args)

    def _plans(self, new: TableSource, fallback: bool, explain: bool, risk: float | None) -> Plans:
        require(risk is None or _is_share(risk), "risk", risk, "between 0 and 1, such as 0.01")
        fitted = self._require_fitted()
        with self._trusting():
            return fitted.plans(fitted.read(new), fallback, explain, risk)

    def _update(self, observed: TableSource, plans: TableSource | None) -> str:
        with self._trusting():
            return self._require_timed("takes in outcomes").update(observed, plans)

    def _files(self) -> list[Any]:
        """Those that the policy was made from. No output may replace them."""
        given = self._task.given if "_task" in vars(self) else {}
        named = [self._source, given.get("model"), given.get("table"), *self._read]
        return [each for each in named if isinstance(each, str | Path)]

    def _require_fitted(self) -> UntimedPolicy | TimedPolicy:
        if self._fit is None:
            raise InputError("The policy is not fitted yet. Call `fit` first.")
        return self._fit

    def _require_timed(self, does: str) -> TimedPolicy:
        if not isinstance(fitted := self._require_fitted(), TimedPolicy):
            raise InputError(
                f"{fitted.name}: only a policy for a task with `time` {does}. For this one, calibrate on the new rows "
                "or fit again."
            )
        return fitted


def load(
    path: str | Path, trust: Iterable[str] | None = None, time_limit: float | None = None, threads: int | None = None
) -> Policy:
    """The policy in any checkpoint of decisions.

    Args:
        path: The checkpoint. Plans that the `decide` command issued from it are taken up too.
        trust: Modules that it may import, besides ours, our dependencies' and those that are imported already.
        time_limit: Seconds that the solver may spend on an instance. By default, as in training.
        threads: By default, one for each core.
    """
    policy = Policy.__new__(Policy)
    with trusting(trust):
        policy._trusted, fitted = trusted_modules(), loading.load(path, time_limit, threads)
    settings, source, certificate = fitted.checkpoint["hyper_parameters"], fitted.source, fitted.certificate
    policy.risk = certificate.risk if certificate else settings.get("risk") or DEFAULT_RISK
    policy.confidence = certificate.confidence if certificate else settings.get("confidence") or 0.95
    policy.forecaster = settings["predictor"] if fitted.template is None else fitted.template
    policy._predictor_args = settings["predictor_args"]
    arguments = source.get("arguments", {})
    policy.seed = arguments.get("seed", 11)
    policy._source = source.get("task") or arguments.get("task")
    policy._read = list(files_named_by(fitted.checkpoint))
    policy._fit = fitted
    return policy


def as_frame(plans: Plans, source: Any) -> pd.DataFrame:
    """Plans for the table in `source`. If that is a DataFrame, groups keep their own values, and not their text."""
    frame = pd.DataFrame(plans.columns)
    if isinstance(source, str | PathLike | None):
        return frame
    source = as_pandas(source)
    own = {fold(str(name)): source.index.get_level_values(name) for name in source.index.names if name is not None}
    own |= {fold(str(name)): values for name, values in source.items()}
    for name in frame.columns[1 : list(frame.columns).index("status")]:
        # pandas cannot pick rows from Arrow's `string_view`, and the text that the plans hold is the same.
        if "string_view" not in str(own[fold(name)].dtype):
            frame[name] = own[fold(name)].array[plans.rows]
    # An index that repeats one of the result's columns would make that name ambiguous.
    if len(plans.rows) == len(source):
        frame.index = source.index[plans.rows]
        frame.index.names = [None if name in frame.columns else name for name in frame.index.names]
    return frame


def _is_share(value: object) -> bool:
    return isinstance(value, int | float | np.floating) and 0 < float(value) < 1
