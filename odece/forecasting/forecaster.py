"""The base of a user's forecaster, and how the loop calls one."""

import inspect
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from datamodules.series.frames import as_table, read_forecasts
from datamodules.series.history import History
from datamodules.series.layout import Layout
from odece.forecasting.methods import Question
from odece.forecasting.stand_ins import with_stand_ins
from surefoot_base.checkpoints import plain
from surefoot_base.classes import import_class, path_of
from surefoot_base.errors import InputError

_CHECKED = 24
"""Errors at another distance are measured on this many periods."""
_FITTED_FOR = "_surefoot_fitted_for"


class Forecaster(ABC):
    """Forecasts the unknowns of a task with time, from DataFrames in the user's own columns and units.

    To be saved, the class must be importable, and keep each argument of its constructor as an attribute of that name.
    If it has the methods `to_data()` and `restore(data)`, what it learned is saved through them, as plain data.
    Otherwise `fit` runs again on the same rows after loading.
    """

    tried_periods = 200
    """When a policy is fitted, it is tried on at most this many of the latest periods, to learn its errors."""

    def take_layout(self, layout: Layout) -> None:  # noqa: B027
        """Ours learn here which column is which. It is called before each `fit`."""

    def fit(self, history: pd.DataFrame) -> Any:  # noqa: B027
        """Learn from the rows that are known. It is called at each refit."""

    @abstractmethod
    def predict(self, history: pd.DataFrame, future: pd.DataFrame) -> pd.DataFrame:
        """The rows of `future`, with a column for each unknown.

        A column `NAME_spread` may give the standard deviation of `NAME`'s error, which serves while errors are few.
        """

    def __str__(self) -> str:
        return type(self).__name__


@dataclass(frozen=True)
class UsersMethod:
    """The `Method` of a `Forecaster`."""

    forecaster: Forecaster

    def __str__(self) -> str:
        return str(self.forecaster)

    def fit(self, history: History, learned: dict[str, Any] | None = None) -> "UsersFit":
        return UsersFit(self.forecaster, history, learned)

    def held_out(self, history: History, horizon: int) -> np.ndarray:
        """The latest periods are forecast in turn, as in daily use. At least a quarter of the history comes before."""
        layout, panel = history.layout, history.believed
        forecasts = np.full((*panel.present.shape, horizon, len(layout.unknown)), np.nan)
        periods = panel.first + np.flatnonzero(panel.present.any(0))
        periods = periods[periods >= periods[len(periods) // 4] + layout.timing.lead]
        for number, period in enumerate(periods[max(len(periods) - self.forecaster.tried_periods, 0) :].tolist()):
            if number % layout.timing.refit_every == 0:
                fitted = self.fit(history.known_for(period))
            forecasts[:, period - panel.first] = fitted.again(history, period, layout.timing.lead, horizon)
        if len(periods) and self.forecaster.tried_periods and np.isnan(forecasts).all():
            raise InputError(f"{self}.predict gave no number for any of the history's periods that it was tried on.")
        return forecasts

    def to_data(self) -> dict[str, Any]:
        kind = type(self.forecaster)
        names = [name for name, each in inspect.signature(kind).parameters.items() if each.kind < each.VAR_KEYWORD]
        if lacking := [name for name in names if not hasattr(self.forecaster, name)]:
            raise InputError(
                f"{kind.__name__} cannot be saved: it must keep its argument {lacking[0]!r} as an attribute."
            )
        if "<locals>" in kind.__qualname__:
            raise InputError(f"{kind.__name__} cannot be saved: its class must stand at the top level of a module.")
        arguments = {name: _stored(getattr(self.forecaster, name), kind, f"its argument {name!r}") for name in names}
        return {"class": path_of(kind), "arguments": arguments}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "UsersMethod":
        try:
            return cls(import_class(data["class"], Forecaster)(**data["arguments"]))
        except TypeError as error:
            raise InputError(
                f"{data['class']} no longer takes the arguments that it was saved with: {error}."
            ) from error


class UsersFit:
    """A forecaster is never copied, so it is fitted again whenever it has served another fit in between."""

    def __init__(self, forecaster: Forecaster, history: History, learned: dict[str, Any] | None) -> None:
        self.forecaster, self.history, self.learned, self._token = forecaster, history, learned, object()
        self._ready()

    def _ready(self) -> Any:
        if vars(self.forecaster).get(_FITTED_FOR) is not self._token:
            self.forecaster.take_layout(self.history.layout)
            if self.learned is None:
                self.forecaster.fit(as_table(self.history, self.history.believed))
            else:
                self.forecaster.restore(self.learned["learned"])  # type: ignore[attr-defined]
            vars(self.forecaster)[_FITTED_FOR] = self._token
        return self.forecaster

    def forecast(self, question: Question) -> tuple[np.ndarray, np.ndarray | None]:
        history, period, origin, asked, wanted = question
        layout, past = history.layout, history.believed.until(origin)
        rows = history.asked_rows(period, asked, wanted)
        # Where all unknowns are measured, the period being decided is history already.
        if skipped := int(len(layout.timing.measured) == len(layout.unknown_columns)):
            past, rows = (
                past.merged(history.asked_rows(period, asked[:, :1], wanted)),
                history.asked_rows(period + 1, asked[:, 1:], wanted),
            )
        forecasts = np.full((2, *asked.shape[:2], len(layout.unknown)), np.nan)
        if rows.present.any():
            if not past.present.any():
                raise InputError(
                    f"{layout.clock.name(period)} comes before all of the history, so it cannot be forecast."
                )
            future = as_table(history, rows, outcomes=False)
            result = self._ready().predict(as_table(history, past), future.copy())
            forecasts[:, :, skipped:] = read_forecasts(layout, rows, future, result, f"{self.forecaster}.predict")
        return forecasts[0], None if np.isnan(forecasts[1]).all() else forecasts[1]

    def again(self, history: History, period: int, distance: int, horizon: int) -> np.ndarray:
        """(G, H, U) the forecast of a period in the history, from that many periods before it."""
        wanted = history.rows.present[:, period - history.rows.first]
        asked = history.inputs(period, horizon)
        past = history.until(period - distance)
        return self.forecast(
            Question(
                past,
                period,
                period - distance,
                with_stand_ins(history.layout, past.believed, period, asked, wanted)[0],
                wanted,
            )
        )[0]

    def errors(self, distance: int) -> np.ndarray:
        """It is fitted anew to what came before those periods, or it could know their outcomes by heart."""
        rows = self.history.rows
        places = np.flatnonzero(rows.present.any(0))
        places = places[places >= min(places[len(places) // 4] + distance, places[-1])][-_CHECKED:]
        earlier = UsersFit(self.forecaster, self.history.until(rows.first + int(places[0]) - distance), None)
        forecasts = [earlier.again(self.history, rows.first + place, distance, 1) for place in places.tolist()]
        return self.history.outcomes[:, places] - np.concatenate(forecasts, 1)

    def to_data(self, horizon: int) -> dict[str, Any] | None:
        if not hasattr(self.forecaster, "to_data"):
            return None
        return {"learned": _stored(self._ready().to_data(), type(self.forecaster), "what `to_data` gave")}


def _stored(value: Any, kind: type, what: str) -> Any:
    """The value as plain data, which needs no pickle."""
    if isinstance(value, dict):
        return {plain(key): _stored(item, kind, what) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_stored(item, kind, what) for item in value]
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value
    if isinstance(value, str | int | float | np.number | np.bool_ | PurePath | None):
        return plain(value)
    raise InputError(
        f"{kind.__name__} cannot be saved: {what} holds a {type(value).__name__}. Only numbers, text, paths and arrays "
        "are saved, and lists and dicts of them."
    )
