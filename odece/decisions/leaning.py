"""How the dials act on a plan along paths: they move the paths, and set the price of a failure."""

import numpy as np

from odece.decisions.errors import even_shares
from odece.decisions.prospects import Dials, Prospect
from solvers.problems import LinearProblem
from solvers.problems.base import width
from solvers.problems.derived import CONSTANT, OBJECTIVE, is_unknown, terms_of

PRICE_RATE = 2
"""The price of a failure grows by this power of e for each unit of the margin, as the odds against one do."""
_WIDEST_PRICED = 3
"""Beyond this margin no path is left to fail on, so the paths are stretched instead."""


class Leaning:
    """`units` (U,) are the amounts of which the unknowns are whole multiples, or NaN."""

    def __init__(self, core: LinearProblem, units: np.ndarray) -> None:
        self.units, self.directions = units, _directions(core)
        row, column, parameter, factor = terms_of(core)
        costs = (row == OBJECTIVE) & (column != CONSTANT)
        entries = (row != OBJECTIVE) & (column != CONSTANT) & (factor != 0)
        least = np.ones(len(core.variables))
        np.minimum.at(least, column[entries], np.abs(factor[entries]))
        self.cost_parameters, self.cost_factors = parameter[costs], factor[costs]
        self.leverage = 1 / least[column[costs]]
        """For each term of the costs, the most units of its variable that make up one unit of a row."""

    def paths(self, prospect: Prospect, dials: Dials) -> np.ndarray:
        """(B, H * U, S) the paths as the dials move them. Counts stay whole, by rounding each path at its own point."""
        count, horizon, _ = prospect.mean.shape
        if prospect.paths is None:
            return np.ascontiguousarray(prospect.mean.reshape(count, -1, 1))
        paths = prospect.paths.reshape(count, prospect.paths.shape[1], -1).swapaxes(1, 2)
        margin, shift, stretch = (np.broadcast_to(dial, count)[:, None, None] for dial in dials)
        mean, deviation = paths.mean(2, keepdims=True), paths.std(2, keepdims=True)
        moved = mean + (paths - mean) * stretch * (1 + (margin - _WIDEST_PRICED).clip(min=0) / 3)
        moved += shift * deviation * np.tile(self.directions, horizon)[:, None]
        units = np.tile(self.units, horizon)[:, None]
        if not np.isnan(units).all():
            points = even_shares(np.arange(paths.shape[2]), np.arange(len(units))[:, None])
            moved = np.where(np.isnan(units) | (deviation == 0), moved, np.floor(moved / units + points) * units)
        return np.ascontiguousarray(moved.clip(np.where(paths.min(2, keepdims=True) >= 0, 0, -np.inf)))

    def prices(self, known: np.ndarray, mean: np.ndarray, margin: np.ndarray) -> np.ndarray:
        """(B, 4) the prices among the parameters of `Unrolled`, from the period's own costs."""
        parameters = np.hstack([np.ones((len(known), 1)), known, mean])
        costs = np.abs(parameters[:, self.cost_parameters] * self.cost_factors)
        dearest = (costs * self.leverage).max(1, initial=0)
        dearest = np.where(dearest > 0, dearest, 1.0)
        cheapest = np.minimum(np.where(costs > 0, costs, np.inf).min(1, initial=np.inf), dearest)
        failure = cheapest * np.exp(PRICE_RATE * margin.clip(max=2 * _WIDEST_PRICED))
        return np.stack([failure, failure + dearest, dearest, cheapest], 1)


def _directions(core: LinearProblem) -> np.ndarray:
    """(U,) a shift moves unknowns that offset each other in a row, as load and solar power do, in opposite ways."""
    row, _, parameter, factor = terms_of(core)
    kept = np.flatnonzero(is_unknown(core, parameter) & (row != OBJECTIVE))
    firsts = kept[np.unique(parameter[kept], return_index=True)[1]]
    leaders = dict(zip(row[firsts][::-1].tolist(), factor[firsts][::-1].tolist(), strict=True))
    signs = np.sign(factor[firsts] * [leaders[each] for each in row[firsts].tolist()])
    directions = np.zeros(width(core.unknown))
    directions[parameter[firsts] - width(core.known) - 1] = signs
    return directions
