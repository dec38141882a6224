"""Forecasts a period from what is known. Whatever is missing is forecast too, and makes the result less sure."""

import warnings

import numpy as np

from datamodules.series.history import History
from datamodules.series.panel import filled, mean_of
from odece.decisions.prospects import Expected
from odece.forecasting.methods import Fitted, Question
from odece.forecasting.stand_ins import with_stand_ins

_MOST_TRIED = 8
"""Of more blank columns than this, so many mixtures are tried."""


class Expecter:
    """A forecaster that was fitted to a history of `periods`."""

    def __init__(self, fitted: Fitted, periods: int) -> None:
        self.fitted, self.periods = fitted, periods
        self._variances: dict[int, np.ndarray] = {}

    def expect(self, history: History, period: int, asked: np.ndarray, wanted: np.ndarray) -> Expected:
        """For the `wanted` (G,) groups. `asked` (G, H, C, V) holds their inputs, with NaN for blanks."""
        layout = history.layout
        asked, spreads = with_stand_ins(layout, history.believed, period, asked, wanted)
        # A measured outcome is fresher than any that is late.
        late = history.staleness(period) * (not layout.timing.measured)
        measured = layout.measured

        def forecast(inputs: np.ndarray, groups: np.ndarray) -> np.ndarray:
            """(2, G, H, U) the forecasts and their stated spreads."""
            both = np.zeros((2, *inputs.shape[:2], len(layout.unknown)))
            for gap in np.unique(late[groups]).tolist():
                alike = groups & (late == gap)
                mean, spread = self.fitted.forecast(
                    Question(history, period, period - layout.timing.lead - gap, inputs, alike)
                )
                both[0, alike], both[1, alike] = mean[alike], np.nan if spread is None else spread[alike]
            both[0, :, 0, measured] = layout.pick(inputs[:, 0, :, layout.first_unknown :], layout.unknown).T[measured]
            both[1, :, 0, measured] = 0.0
            return both

        mean, stated = forecast(asked, wanted)
        doubts = []
        for moves in _moves(spreads, np.r_[: layout.feature_count, layout.first_unknown : asked.shape[3]]):
            high, low = (forecast(asked + sign * moves, np.any(moves, (1, 2, 3)))[0] for sign in (1, -1))
            doubts.append(filled(high - low) / 2)
        if (lacking := np.isnan(mean) & wanted[:, None, None]).any():
            warnings.warn(
                f"The forecaster gave no number for {lacking.sum()} unknowns of {layout.clock.name(period)}. Their "
                "recent means stand in, and the margin covers that.",
                stacklevel=2,
            )
            recent = history.outcomes[:, -28:]
            usual = filled(mean_of(recent, 1, keepdims=True), filled(mean_of(history.outcomes, (0, 1))))
            mean = filled(mean, usual)
            doubts.append(lacking * np.sqrt(filled(mean_of((recent - usual) ** 2, 1, keepdims=True), usual**2)))
        known, known_spread = (
            layout.pick(part[wanted, ..., layout.feature_count :], layout.known) for part in (asked, spreads)
        )
        widening = (
            np.stack([self._widening(history, gap) for gap in late[wanted].tolist()]) if late[wanted].any() else None
        )
        doubt = np.stack(doubts, 1)[wanted] if doubts else None
        unseen = np.isnan(history.outcomes[wanted]).all((1, 2))
        return Expected(known, mean[wanted], stated[wanted], widening, doubt, known_spread[:, 0], unseen)

    def _widening(self, history: History, gap: int) -> np.ndarray:
        """(U,) how much larger errors are with outcomes that many periods late, as past periods show."""
        layout = history.layout
        tried = min(gap if gap <= 4 else 2 ** int(np.ceil(np.log2(gap))), max(self.periods // 4, 1))
        for each in {0, tried} - set(self._variances):
            self._variances[each] = mean_of(self.fitted.errors(layout.timing.lead + each) ** 2, 1)
        ratios = self._variances[tried] / np.where(self._variances[0] > 0, self._variances[0], np.nan)
        columns = np.array([each.column for each in layout.unknown])
        by_column = np.array(
            [filled(mean_of(ratios[:, columns == each], (0, 1)), 1.0) for each in range(columns.max() + 1)]
        )
        # Beyond the gaps that the history can show, the variance grows on as it has.
        return np.sqrt(1 + (by_column - 1).clip(min=0) * max(gap / max(tried, 1), 1))[columns]


def _moves(spreads: np.ndarray, columns: np.ndarray) -> list[np.ndarray]:
    """Changes of the inputs whose squared effects add up to the variance that the blank `columns` bring."""
    blank = columns[spreads[..., columns].any((0, 1, 2))]
    weights = np.eye(len(blank))
    if len(blank) > _MOST_TRIED:
        weights = np.random.default_rng(0).choice([-1, 1], (_MOST_TRIED, len(blank))) / np.sqrt(_MOST_TRIED)
    return [spreads * np.bincount(blank, each, spreads.shape[3]) for each in weights]
