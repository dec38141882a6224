"""The decision with the least expected cost over scenarios, for a problem with priced rows or recourse.

A scenario is one way in which all the unknowns may turn out together.
"""

import numpy as np
import torch
from scipy.special import ndtr

from solvers.problems.base import width
from solvers.problems.derived import CONSTANT, OBJECTIVE, ONE, Program, is_unknown, terms_of
from solvers.problems.two_stage import TwoStageProblem
from solvers.solutions import Settings, Solutions
from surefoot_base.errors import InputError

MOST_COPIES, FEWEST_COPIES = 100, 10
"""General recourse gets a copy of its variables and rows for each of this many scenarios."""
MAX_COPIED = 20_000
"""The most variables and rows in all those copies together."""
_LEAST_SHARE, _FEWEST_FOR_A_TAIL = 0.005, 20


def cut_count(priced: int) -> int:
    """The cuts for each of that many priced rows. Up to three rows, they all fit the compiled solver."""
    return int(np.clip(60 // max(priced, 1), 16, 48))


class ScenarioProgram:
    """`solve` takes, for each instance, the cautious unknowns for the hard rows, their means, and then the scenarios.

    A priced row's expected breach is convex and piecewise linear in its left side, so a few cuts state it, however many
    scenarios there are. Each cut says that the breach is at least what the worst share `q` of the scenarios add to it.
    """

    def __init__(self, problem: TwoStageProblem) -> None:
        self.problem, self.unknowns = problem, width(problem.unknown)
        # The cuts are closest together in the tails, where a high price puts the optimum.
        cuts = cut_count(len(problem.priced.row))
        self.shares = np.append(ndtr(np.linspace(-2.4, 2.4, cuts - 1)), 1.0)
        self.shares = np.append(_tail_shares(problem), self.shares)
        size = len(problem.general) + len(problem.general_rows)
        if size * FEWEST_COPIES > MAX_COPIED:
            raise InputError(
                f"The recourse has {size} variables and rows, and the limit is {MAX_COPIED // FEWEST_COPIES}. "
                "Rows that are priced with `shortfall` or `surplus` do not count toward it."
            )
        self.copies = min(MOST_COPIES, MAX_COPIED // size) if size else 0
        self._program = Program()
        self._build()

    def _build(self) -> None:
        problem, program, whole = self.problem, self._program, self.problem.whole
        row, column, parameter, factor = terms_of(whole)
        guessed, general = is_unknown(whole, parameter), np.isin(column, problem.general)
        # The first variables are the problem's own. A priced row's slack stands for its expected value.
        fixed = np.isin(np.arange(len(problem.variables)), problem.general)
        program.variables(*(np.where(fixed, 0, part) for part in problem.domain))
        program.parameters(width(problem.known) + 2 * self.unknowns)

        early_rows = np.setdiff1d(np.arange(len(whole.all_rows)), problem.late_rows)
        program.rows(len(early_rows))
        kept = np.isin(row, early_rows)
        program.add(np.searchsorted(early_rows, row[kept]), column[kept], parameter[kept], factor[kept])
        hard = np.searchsorted(early_rows, whole.uncertain.numpy()[problem.hard])
        program.add(hard, CONSTANT, program.parameters(len(hard)), 1.0)
        kept = (row == OBJECTIVE) & ~general
        program.add(OBJECTIVE, column[kept], (parameter + self.unknowns * guessed)[kept], factor[kept])

        for priced, slack, relief in zip(*problem.priced, strict=True):
            cuts, kept = program.rows(len(self.shares)), (row == priced) & ~np.isin(column, [slack, CONSTANT])
            program.add(cuts[:, None], column[kept], parameter[kept], self.shares[:, None] * factor[kept])
            program.add(cuts, slack, ONE, -relief)
            program.add(cuts, CONSTANT, program.parameters(len(cuts)), 1.0)

        kept, in_rows = np.isin(row, problem.general_rows) | general, row != OBJECTIVE
        for _ in range(self.copies):
            own_columns = program.variables(*(part[problem.general] for part in problem.domain))
            own_rows = program.rows(len(problem.general_rows))
            moved = program.parameters(self.unknowns)[0] - width(problem.known) - 1
            rows, columns = row.copy(), column.copy()
            rows[kept & in_rows] = own_rows[np.searchsorted(problem.general_rows, row[kept & in_rows])]
            columns[general] = own_columns[np.searchsorted(problem.general, column[general])]
            weighted = np.where(in_rows, factor, factor / self.copies)
            program.add(rows[kept], columns[kept], (parameter + moved * guessed)[kept], weighted[kept])

    def solve(self, known: np.ndarray, unknown: np.ndarray, tightening: np.ndarray, settings: Settings) -> Solutions:
        """The recourse variables of the solutions hold their expected values, as does the objective."""
        problem, count, variables = self.problem, len(known), len(self.problem.variables)
        parts = unknown.reshape(count, -1, self.unknowns)
        cautious, mean, scenarios = parts[:, 0], parts[:, 1], parts[:, 2:]
        sides = self._priced_rows(np.zeros((count, variables)), known, scenarios)  # (B, S, R)
        tightening = np.broadcast_to(tightening, (count, len(problem.rows)))
        values = [known, cautious, mean, tightening, self._worst_totals(sides), _spread_out(scenarios, self.copies)]
        found = self._program.solve(values, settings)

        x = found.x[:, :variables].copy()
        if self.copies:
            x[:, problem.general] = found.x[:, variables:].reshape(count, self.copies, -1).mean(1)
        # The cuts only come near the expected breach, so it is worked out again from all the scenarios.
        x[:, problem.priced.slack] = self._priced_rows(x, known, scenarios).clip(min=0).mean(1) / problem.priced.relief
        x[:, problem.priced.slack] = np.maximum(x[:, problem.priced.slack], found.x[:, problem.priced.slack])
        given = torch.from_numpy(known), torch.from_numpy(mean)
        approximate = x.copy()
        approximate[:, problem.priced.slack] = found.x[:, problem.priced.slack]
        exact, rough = (problem.whole.cost(torch.from_numpy(each), *given).numpy() for each in (x, approximate))
        return Solutions(x, found.objective + exact - rough, found.status, found.by_scip)

    def _priced_rows(self, x: np.ndarray, known: np.ndarray, scenarios: np.ndarray) -> np.ndarray:
        """(B, S, R) by how much each priced row is broken in each scenario. Below zero, it holds."""
        (count, each, _), priced = scenarios.shape, self.problem.priced.row
        row, _, parameter, factor = terms_of(self.problem.whole)
        kept, order = np.isin(row, priced) & is_unknown(self.problem.whole, parameter), np.argsort(priced)
        # These rows hold their unknowns only as constants, so a matrix takes scenarios to rows.
        effects = np.zeros((self.unknowns, len(priced)))
        places = parameter[kept] - width(self.problem.known) - 1, np.searchsorted(priced[order], row[kept])
        np.add.at(effects, places, factor[kept])
        given = map(torch.from_numpy, (x, known, np.zeros((count, self.unknowns))))
        certain = self.problem.early_part(priced[order], *given).numpy()
        return (certain[:, None] + scenarios @ effects).reshape(count, each, -1)[..., np.argsort(order)]

    def _worst_totals(self, sides: np.ndarray) -> np.ndarray:
        """(B, R, cuts) what the worst share of the scenarios adds to each row's mean, for each of the `shares`."""
        worst_first, count = -np.sort(-sides.transpose(0, 2, 1), 2), sides.shape[1]
        totals = np.cumsum(worst_first, 2) / count
        last = np.ceil(self.shares * count).astype(int) - 1
        totals = totals[..., last] - worst_first[..., last] * ((last + 1) / count - self.shares)
        beyond = self.shares < min(1 / count, _LEAST_SHARE)
        if beyond.any() and count >= _FEWEST_FOR_A_TAIL:
            # The worst scenario stands for an exponential tail, whose scale shows in the gaps among the worst tenth.
            gaps = -np.diff(worst_first[..., : count // 10 + 2], axis=2) * np.arange(1, count // 10 + 2)
            scale = (gaps.sum(2) - gaps.max(2)) / (gaps.shape[2] - np.log(gaps.shape[2]) - 0.58)
            totals[..., beyond] -= scale[..., None] * self.shares[beyond] * np.log(count * self.shares[beyond])
        return totals


def _tail_shares(problem: TwoStageProblem) -> np.ndarray:
    """Further cuts, for a price so high that the best plan lies beyond nearly all scenarios, or beyond all."""
    row, column, _, factor = terms_of(problem.whole)
    costs = np.abs(factor[(row == OBJECTIVE) & (column != CONSTANT) & (factor != 0)])
    prices = factor[(row == OBJECTIVE) & np.isin(column, problem.priced.slack)]
    odds = prices.max(initial=0) / costs.min(initial=np.inf)
    return (10.0 ** -np.arange(2.5, min(np.log10(odds) + 1, 10), 0.5))[::-1] if odds > 50 else np.zeros(0)


def _spread_out(scenarios: np.ndarray, count: int) -> np.ndarray:
    """(B, count, U) scenarios that stand for all: evenly spaced, from those with low unknowns to those with high."""
    deviations = scenarios.std(1, keepdims=True)
    order = np.argsort((scenarios / np.where(deviations > 0, deviations, 1)).sum(2), 1, kind="stable")
    chosen = order[:, ((np.arange(count) + 0.5) * scenarios.shape[1] / max(count, 1)).astype(int)]
    return np.take_along_axis(scenarios, chosen[..., None], 1)
