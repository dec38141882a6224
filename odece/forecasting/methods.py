"""What the loop asks of any way to forecast a task with time: ours, a pretrained one, or a user's."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from datamodules.series.history import History


class Question(NamedTuple):
    """The periods to forecast, and all that may be used for it."""

    history: History
    """What is known when the first of them is decided."""
    period: int
    origin: int
    """The latest period whose outcomes are to be used. It is earlier than the lead allows if outcomes are late."""
    asked: np.ndarray
    """(G, H, C, V) their features and known columns, and the first one's measured outcomes"""
    wanted: np.ndarray
    """(G,) the groups to forecast"""


class Fitted(Protocol):
    def forecast(self, question: Question) -> tuple[np.ndarray, np.ndarray | None]:
        """(G, H, U) the forecasts, with NaN for groups that are not wanted, and their spreads if it knows any."""

    def errors(self, distance: int) -> np.ndarray:
        """(G, N, U) its errors on the latest periods that it was fitted to, from that many periods before each."""

    def to_data(self, horizon: int) -> dict[str, Any] | None:
        """What it learned, as plain data. None if it must be fitted again after loading."""


class Method(Protocol):
    """A forecaster before it is fitted. Its `str` describes it."""

    def fit(self, history: History, learned: dict[str, Any] | None = None) -> Fitted:
        """Fit to a history, or take up what was `learned` from it before."""

    def held_out(self, history: History, horizon: int) -> np.ndarray:
        """(G, P, H, U) for each period, forecasts of it and the next ones by a fit that did not see them, or NaN."""

    def to_data(self) -> dict[str, Any]: ...
