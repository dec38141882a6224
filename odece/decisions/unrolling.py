"""The model of one period, repeated over a horizon and tied together by its state.

A variable is *early* if one value serves all paths, and *late* if it is settled on each path. The early variables of
later periods are shared too, so a plan never counts on knowing which path came true. A row is late if it differs from
path to path. A late row may be breached at a price, so that every plan has a cost on every path.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from datamodules.series.layout import Layout
from solvers.problems import LinearProblem
from solvers.problems.assembly import Assembly
from solvers.problems.derived import CONSTANT, OBJECTIVE, ONE, is_unknown, terms_of
from solvers.programs import Domain
from surefoot_base.errors import InputError

FAILURE, BREACH, DEAREST, CHEAPEST = range(1, 5)
"""Parameters after `ONE`: the prices of a failure and of a breach, and the model's largest and smallest cost."""
MAX_TERMS = 5_000_000
_MOST_SWITCHES, _MOST_SPARSE_SWITCHES = 16, 10
LAST_RESORT = 1e3
"""When recourse is chosen, a failure costs this many times the dearest cost, and a breach as many times that."""
TIE_BREAK = 1e-5
"""Recourse that is not carried over costs this share of the cheapest cost more, so that in a tie nothing is wasted."""


class Terms(NamedTuple):
    row: np.ndarray
    column: np.ndarray
    parameter: np.ndarray
    factor: np.ndarray

    def where(self, kept: np.ndarray) -> "Terms":
        return Terms(*(part[kept] for part in self))

    def joined(self, *others: Sequence[np.ndarray | float]) -> "Terms":
        """With more terms, whose fields broadcast."""
        return Terms(*map(np.concatenate, zip(self, *(np.broadcast_arrays(*each) for each in others), strict=True)))


class Unrolled:
    """Rows and columns are numbered period by period. After them come the columns that breach a row.

    The parameters are `ONE`, the four prices, the state's slots, the tightening of the first period's hard rows, the
    known numbers of each period, and the mean unknowns of each. With `yielding`, early rows may be breached too, but
    for the sure ones of the first period. `_domain` says what `sparse` does.
    """

    def __init__(
        self, core: LinearProblem, recourse: np.ndarray, layout: Layout, horizon: int, yielding: bool, sparse: bool
    ) -> None:
        self.n, self.m, self.horizon = len(core.variables), len(core.all_rows), horizon
        if len(core.terms.row) * horizon > MAX_TERMS:
            raise InputError(
                f"A `horizon` of {horizon} gives this model {len(core.terms.row) * horizon:,} numbers, and the limit "
                f"is {MAX_TERMS:,}. Shorten it."
            )
        columns = {name: column for column, name in enumerate(core.variables)}
        self.next = np.array([columns[each.next] for each in layout.carried], int)
        self._failure = np.array([columns[name] for name in layout.timing.failure], int)
        terms = Terms(*terms_of(core))
        uncertain = core.uncertain.numpy()
        self.hard = np.setdiff1d(uncertain, terms.row[np.isin(terms.column, recourse)])
        self._first_known = CHEAPEST + 1 + len(layout.state) + len(self.hard)
        self.first_mean = self._first_known + horizon * len(layout.known)
        self.unknowns = horizon * len(layout.unknown)
        self.terms, periods = self._repeated(core, terms, layout)
        self.equal, self.mirrored = (np.tile(part, horizon) for part in _equalities(core, terms))
        self.late, self.late_rows = self._late(recourse, core.domain.integer)
        self.own_period = periods == self.terms.column // self.n

        self.domain = self._domain(core.domain, terms, sparse)
        self.has_later_switches = bool(self.domain.integer[self.n :].any())
        rows = np.arange(horizon * self.m)
        self.breachable = self.late_rows | (yielding & ((rows >= self.m) | np.isin(rows, self.hard)))

    def _domain(self, domain: Domain, terms: Terms, sparse: bool) -> Domain:
        """Integers are whole in the first period. In later ones only *switches* are: binary variables and, if `sparse`,
        counts of packs. As a fraction, a later switch would cost next to nothing, so it would always seem best to wait.

        If `sparse`, they are off but for the periods 1, 2, 4, 8 and so on ahead, or just the next if they are many. So
        a few reach far, and an order still covers nearly the best number of periods.
        """
        lower, upper, integer = (np.tile(part, self.horizon) for part in domain)
        ahead, column = np.divmod(np.arange(self.horizon * self.n), self.n)
        switches = integer & (lower == 0) & (upper == 1)
        if sparse:
            packs = terms.column[(terms.row != OBJECTIVE) & (np.abs(terms.factor) > 1)]
            switches |= integer & (lower == 0) & np.isin(column, packs) & ~self.late
            whole = switches & (ahead & (ahead - 1) == 0)
            if whole.sum() > _MOST_SPARSE_SWITCHES:
                whole &= ahead == 1
            upper = np.where(switches & ~whole & (ahead > 0), 0.0, upper)
        else:
            whole = switches & (np.cumsum(switches) <= _MOST_SWITCHES)
        return Domain(lower, upper, integer & (whole | (ahead == 0)) & ~self.late)

    def _repeated(self, core: LinearProblem, terms: Terms, layout: Layout) -> tuple[Terms, np.ndarray]:
        """The terms of all periods, and the period of each."""
        known, carried, unknown = len(layout.known), len(layout.carried), is_unknown(core, terms.parameter)
        is_state = (terms.parameter > known) & ~unknown
        if (product := is_state & (terms.column != CONSTANT)).any():
            name = layout.state[layout.carried[terms.parameter[product][0] - known - 1].slots[0]].name
            raise InputError(
                f"The state {name!r} multiplies the variable {core.variables[terms.column[product][0]]!r}, which is "
                "not linear over several periods. A state must go into a right-hand side."
            )
        which = terms.parameter[is_state] - known - 1
        delays = np.array([len(each.slots) for each in layout.carried], int)[which]
        slots = np.array([each.slots[0] for each in layout.carried], int)[which]
        parts = []
        for period in range(self.horizon):
            row = np.where(terms.row == OBJECTIVE, OBJECTIVE, terms.row + period * self.m)
            column = np.where(terms.column == CONSTANT, CONSTANT, terms.column + period * self.n)
            parameter = np.where(terms.parameter == ONE, ONE, self._first_known + period * known + terms.parameter - 1)
            first_mean = self.first_mean + period * len(layout.unknown)
            parameter[unknown] = first_mean + terms.parameter[unknown] - 1 - known - carried
            # Until its delay has passed, a state is one of the slots that the period starts with.
            parameter[is_state] = np.where(period < delays, CHEAPEST + 1 + slots + period, ONE)
            column[is_state] = np.where(period < delays, CONSTANT, self.next[which] + (period - delays) * self.n)
            parts.append((row, column, parameter, terms.factor))
        tightening = self.hard, CONSTANT, self._first_known - len(self.hard) + np.arange(len(self.hard)), 1.0
        periods = np.append(np.repeat(np.arange(self.horizon), len(terms.row)), np.zeros(len(self.hard), int))
        return Terms(*parts[0]).joined(*parts[1:], tightening), periods

    def _late(self, recourse: np.ndarray, integer: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which columns and which rows are late.

        An equality that differs from path to path cannot be met by early variables alone. So one of them, as `on_hand`
        in `on_hand = stock + bought`, is settled on each path.
        """
        row, column, parameter, _ = self.terms
        late = np.append(np.tile(np.isin(np.arange(self.n), recourse), self.horizon), False)
        uses = np.bincount(
            column[(column != CONSTANT) & (row != OBJECTIVE) & self._holds(late[column])[row]], None, len(late)
        )
        rank = np.tile(2.0 * np.isin(np.arange(self.n), self.next) - 4 * integer, self.horizon) + (uses[:-1] > 0)
        rank[column[(row == OBJECTIVE) & (column != CONSTANT)]] -= 0.5
        own = (column != CONSTANT) & (column // self.n == row // max(self.m, 1))
        while True:
            rows = self._holds(late[column] | ((parameter >= self.first_mean) & (row >= self.m)))[:-1]
            unmet = np.append(rows & self.equal & ~self._holds(own & late[column])[:-1], False)[row] & own
            if not unmet.any():
                return late[:-1], rows
            earliest = np.flatnonzero(unmet & (row // self.m == row[unmet].min() // self.m))
            best_first = earliest[np.argsort(-rank[column[earliest]], kind="stable")]
            late[column[best_first[np.unique(row[best_first], return_index=True)[1]]]] = True

    def _holds(self, marked: np.ndarray) -> np.ndarray:
        """Whether each row holds one of the `marked` terms. The last entry stands for the objective, and is false."""
        rows = np.zeros(self.horizon * self.m + 1, bool)
        rows[self.terms.row[marked]] = True
        rows[OBJECTIVE] = False
        return rows

    def program(self, whole: bool) -> tuple[Assembly, np.ndarray]:
        """The early part alone or, if `whole`, all of it on the mean path. Also the columns that it starts with."""
        columns = np.flatnonzero(~self.late | whole)
        rows = np.flatnonzero(~self.late_rows | whole)
        terms = self.terms.joined((OBJECTIVE, self.failing(), FAILURE, 1.0))
        kept_rows, kept_columns = np.append(rows, OBJECTIVE), np.append(columns, CONSTANT)
        terms = terms.where(np.isin(terms.row, kept_rows) & np.isin(terms.column, kept_columns))
        breached = np.flatnonzero(self.breachable[rows])
        added, count = len(columns) + np.arange(len(breached)), len(columns) + len(breached)
        terms = terms._replace(
            row=np.where(terms.row == OBJECTIVE, len(rows), np.searchsorted(rows, terms.row)),
            column=np.where(terms.column == CONSTANT, count, np.searchsorted(columns, terms.column)),
        )
        late = self.late_rows[rows[breached]]
        price = len(rows), added, np.where(late, BREACH, DEAREST), np.where(late, 1.0, LAST_RESORT)
        terms = terms.joined((breached, added, ONE, -1.0), price)
        ends = zip(self.domain, (0.0, np.inf, False), strict=True)
        domain = Domain(*(np.append(part[columns], np.full(len(added), end)) for part, end in ends))
        return Assembly(terms, len(rows), domain), columns

    def failing(self) -> np.ndarray:
        """The columns of the `failure` variables, in all periods."""
        return (self._failure + self.n * np.arange(self.horizon)[:, None]).ravel()


def _equalities(core: LinearProblem, terms: Terms) -> tuple[np.ndarray, np.ndarray]:
    """Which rows are an equality together with the next, and which are that next one."""
    kept, width = terms.where(terms.row != OBJECTIVE), len(core.variables) + 1
    kinds = np.unique(kept.parameter * width + kept.column, return_inverse=True)[1]
    matrix = coo_array((kept.factor, (kept.row, kinds)), (len(core.all_rows) + 1, kinds.max(initial=0) + 1)).tocsr()
    equal = abs(matrix[:-1] + matrix[1:]).sum(1) == 0
    for row in np.flatnonzero(equal[:-1] & equal[1:]):
        equal[row + 1] &= not equal[row]
    equal[-1:] = False
    return equal, np.roll(equal, 1)
