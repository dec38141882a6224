"""The room that a plan must leave in each hard row.

Errors are measured in the rows themselves, such as load less wind, so correlated columns share one margin.
"""

from functools import cached_property

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.special import ndtri

from odece.decisions.errors import quantile_of
from odece.decisions.row_prices import RowPrices
from solvers.problems import Problem
from solvers.problems.base import width
from solvers.problems.derived import CONSTANT, OBJECTIVE, is_unknown, terms_of
from solvers.problems.two_stage import TwoStageProblem, linear_core
from solvers.solutions import Settings

PRICED_AT = 2
"""Rows are priced at a margin of this many spreads."""


def effects_on(problem: Problem, rows: np.ndarray) -> csr_array | None:
    """(R, U) what each unknown adds to some of all rows. None if one of them multiplies a variable there."""
    if (core := linear_core(problem)) is None:
        return None
    row, column, parameter, factor = terms_of(core)
    kept = is_unknown(core, parameter) & np.isin(row, rows)
    if (column[kept] != CONSTANT).any():
        return None
    shape = len(core.all_rows), width(core.unknown)
    return csr_array((factor[kept], (row[kept], parameter[kept] - width(core.known) - 1)), shape)[rows]


class HardRows:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.core = problem, linear_core(problem)
        self.places = problem.hard if isinstance(problem, TwoStageProblem) else np.arange(len(problem.rows))
        self.effects = None if self.core is None else effects_on(problem, self.core.uncertain.numpy()[self.places])

    def changes(self, x: np.ndarray | None, known: np.ndarray, mean: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """(B, T, M) what `errors` (B, T, U) add to the rows. The plans `x` matter only if there are no `effects`."""
        if self.effects is not None:
            return (self.effects @ errors.reshape(-1, errors.shape[2]).T).T.reshape(*errors.shape[:2], len(self.places))
        assert x is not None
        changes = []
        for point, given, forecast, own in zip(*map(torch.from_numpy, (x, known, mean, errors)), strict=True):
            unknown = torch.cat([forecast[None], forecast + own])
            rows = self.problem.g(point.expand(len(unknown), -1), given.expand(len(unknown), -1), unknown)
            changes.append((rows[1:] - rows[0]).numpy())
        return np.stack(changes)

    def prices(self, known: np.ndarray, mean: np.ndarray, tightening: np.ndarray, settings: Settings) -> np.ndarray:
        """(B, M) what a unit more of tightening costs in each row. NaN where that is not known."""
        if self.core is None:
            return np.full(tightening.shape, np.nan)
        whole = np.zeros((len(known), len(self.core.rows)))
        whole[:, self.places] = tightening
        return self._prices.at(known, mean, whole, settings)[:, self.places]

    @cached_property
    def _prices(self) -> RowPrices:
        assert self.core is not None
        return RowPrices(self.core)

    @cached_property
    def strict_sides(self) -> np.ndarray:
        """(K,) 1 for a known number that makes all its rows stricter as it rises, -1 as it falls, and else 0."""
        count = width(self.problem.known)
        if self.core is None:
            return np.zeros(count)
        row, _, parameter, factor = terms_of(self.core)
        rises, falls = (
            np.isin(1 + np.arange(count), parameter[(row != OBJECTIVE) & (sign * factor > 0)]) for sign in (1, -1)
        )
        return rises - falls.astype(float)


def margin_change(needed: np.ndarray, risk: float, other: float) -> np.ndarray:
    """(B,) from the margin for one risk to that for another, given the margins (B, T, 1) that past errors needed.

    Few errors lie in the tail, so the change is at least what a normal distribution would ask.
    """
    seen = quantile_of(needed, 1 - other) - quantile_of(needed, 1 - risk)
    normal = (quantile_of(needed, 0.95) - quantile_of(needed, 0.5)) / ndtri(0.95) * (ndtri(risk) - ndtri(other))
    return np.nan_to_num(np.where(other < risk, np.maximum(seen, normal), seen))[:, 0, 0]
