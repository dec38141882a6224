"""Forecasts the features and known columns that are blank, by the simple rule that did best on recent periods."""

import numpy as np

from datamodules.series.layout import Layout
from datamodules.series.panel import Panel, filled, mean_of, taken

_TRIED = 200
"""The rules are compared on this many periods."""


def with_stand_ins(
    layout: Layout, past: Panel, period: int, asked: np.ndarray, wanted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The values (G, H, C, V) of the periods from `period` on with no blank input, and the spread of each stand-in.

    Only the `wanted` (G,) groups are filled in. The first period's measured outcomes count as inputs.
    """
    asked, spreads = asked.copy(), np.zeros(asked.shape)
    targets = period - past.first + np.arange(asked.shape[1])
    blanks = np.isnan(asked) & wanted[:, None, None, None]
    blanks[:, 1:, :, layout.first_unknown :] = False
    blanks[:, 0, :, layout.first_unknown :] &= np.isin(layout.unknown_columns, layout.timing.measured)
    for column in np.flatnonzero(blanks.any((0, 1, 2))):
        values, own = past.values[..., column], asked[..., column]
        blank, given = blanks[..., column], np.flatnonzero(~np.isnan(values).all((0, 2)))
        if not len(given):
            own[blank] = 0.0
            continue
        distance = min(targets[blank.any((0, 2))].max() - given[-1], max(len(given) // 4, 1))
        # The first quarter has too little before it to show a cycle.
        tried = given[len(given) // 4 :]
        tried = tried[tried >= given[0] + distance][-_TRIED:]
        errors = _guesses(layout, values, tried, tried - distance) - values[:, tried]
        rule = filled(mean_of(np.abs(errors), (1, 2, 3)), np.inf).argmin()
        guess = _guesses(layout, values, targets, np.full(len(targets), given[-1]))[rule]
        # A new group takes the spread of all groups.
        squares = errors[rule] ** 2
        variance = filled(mean_of(squares, 1, keepdims=True), filled(mean_of(squares, (0, 1, 2))))
        if not variance.any():
            own[blank] = guess[blank]
            continue
        # The steps that are given show how unusual the period is.
        by_step = (own - guess).reshape(*own.shape[:2], layout.steps, -1)
        unusual = np.tile(filled(mean_of(by_step, 2)), (1, 1, layout.steps))
        own[blank], spreads[..., column] = (guess + unusual)[blank], np.sqrt(variance) * blank
    return asked, spreads


def _guesses(layout: Layout, values: np.ndarray, targets: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """(rules, G, N, C) the mean of all, of the latest values, and of those at the same point of the latest cycles."""
    usual = filled(mean_of(values, 1, keepdims=True), mean_of(values, (0, 1, 2)))
    guesses = [np.broadcast_to(usual, (len(values), len(targets), values.shape[2]))]
    for season, counts in [(1, (28, 7, 1)), *((season, (4, 1)) for season in layout.clock.seasons)]:
        nearest = origins - (origins - targets) % season
        alike = taken(values, nearest - season * np.arange(counts[0])[:, None])
        for count in counts:
            guesses.append(filled(mean_of(alike[:, :count], 1), guesses[-1]))
    return np.stack(guesses)
