"""Splits the late part of an unrolled model into the blocks and chains that `solvers.recourse` plays.

Each late row becomes an equation. After the model's own columns come each such row's slack, then its breach, and then
an equality's breach on the other side. Terms of an unknown's mean become terms of its value on a path.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from odece.decisions.unrolling import BREACH, CHEAPEST, DEAREST, FAILURE, LAST_RESORT, TIE_BREAK, Terms, Unrolled
from solvers.problems.derived import CONSTANT, OBJECTIVE, ONE
from solvers.recourse import NONE, Blocks


class Recourse(NamedTuple):
    blocks: Blocks
    columns: np.ndarray
    """Where each unrolled column stands among the blocks' columns. `NONE` for an early one."""
    failing: np.ndarray
    """The blocks' columns that are above zero in a period that fails."""
    link_chains: np.ndarray
    link_columns: np.ndarray
    """A link is an early column that a chain depends on."""
    reach: int
    """The first period whose recourse depends on any early variable."""


def recourse_of(unrolled: Unrolled) -> Recourse:
    equations = _Equations(unrolled)
    order = _Order(equations)
    sides, count = equations.sides, len(unrolled.late)

    linked = ~equations.passed & (sides.column != CONSTANT)
    chain = order.chain_of_block[order.block_of_row[sides.row[linked]]]
    links, link = np.unique(chain * count + sides.column[linked], return_inverse=True)
    side_links = np.full(len(linked), NONE)
    side_links[linked] = link

    failing = order.new_column[np.append(unrolled.failing(), equations.breaches)]
    reach = int((sides.row[linked] // max(unrolled.m, 1)).min(initial=unrolled.horizon - 1))
    blocks = _blocks(equations, order, side_links)
    return Recourse(blocks, order.new_column[:count], failing, links // count, links % count, reach)


class _Equations:
    """The late rows, in the numbering of the unrolled model."""

    def __init__(self, unrolled: Unrolled) -> None:
        self.unrolled, count = unrolled, len(unrolled.late)
        self.rows = rows = np.flatnonzero(unrolled.late_rows & ~unrolled.mirrored)
        owners = np.concatenate([rows, rows, rows[unrolled.equal[rows]]])
        added = count + np.arange(len(owners))
        self.slacks, self.breaches = np.split(added, [len(rows)])
        signs = np.repeat([1, -1, 1], [len(rows), len(rows), len(owners) - 2 * len(rows)])
        self.late = np.concatenate([unrolled.late, np.ones(len(added), bool), [False]])
        """The last entry stands for `CONSTANT`."""
        self.period = np.append(np.arange(count) // unrolled.n, owners // max(unrolled.m, 1))
        self.lower = np.append(unrolled.domain.lower, np.zeros(len(added)))
        self.upper = np.append(unrolled.domain.upper, np.full(len(added), np.inf))
        self.upper[self.slacks[unrolled.equal[rows]]] = 0

        terms = unrolled.terms
        is_mean = terms.parameter >= unrolled.first_mean
        self.terms = terms = terms._replace(parameter=terms.parameter + unrolled.unknowns * is_mean)
        in_rows, settled = np.isin(terms.row, rows), self.late[terms.column] & unrolled.own_period
        self.entries = terms.where(in_rows & settled).joined((owners, added, ONE, signs))
        """The terms of the columns that a row's own period settles."""
        self.sides = terms.where(in_rows & ~settled)
        self.passed = self.late[self.sides.column]
        """Which terms of the sides hold a late column of an earlier period."""

    def costs(self) -> tuple[Terms, np.ndarray]:
        """The terms of the costs, and (C, 2) their factors where the recourse is chosen, and where it is paid for."""
        unrolled, failing = self.unrolled, self.unrolled.failing()
        stated = (self.terms.row == OBJECTIVE) & self.late[self.terms.column]
        is_kept = np.isin(np.arange(len(unrolled.late)) % unrolled.n, unrolled.next)
        spent = np.flatnonzero(unrolled.late & ~is_kept & (unrolled.domain.lower == 0))
        paid = self.terms.where(stated).joined((NONE, failing, FAILURE, 1.0), (NONE, self.breaches, BREACH, 1.0))
        costs = paid.joined(
            (NONE, failing, DEAREST, LAST_RESORT),
            (NONE, self.breaches, DEAREST, LAST_RESORT**2),
            (NONE, spent, CHEAPEST, TIE_BREAK),
        )
        factors = np.stack([costs.factor, costs.factor * (np.arange(len(costs.row)) < len(paid.row))], 1)
        # Recourse is chosen by its own period's cost alone.
        factors[: stated.sum(), 0] *= unrolled.own_period[stated]
        return costs, factors


class _Order:
    """Numbers the late columns and rows anew: by chain, then by period, and then by block."""

    def __init__(self, equations: _Equations) -> None:
        entries, passed = equations.entries, equations.sides.where(equations.passed)
        # The nodes of a graph are the columns, and then the rows.
        first_row, row_count = len(equations.lower), len(equations.unrolled.late_rows)
        nodes = first_row + row_count
        block = _components(entries.column, first_row + entries.row, nodes)
        chain = _components(block[passed.column], block[first_row + passed.row], nodes)[block]

        columns = np.flatnonzero(equations.late)
        self.columns = columns[np.lexsort((block[columns], equations.period[columns], chain[columns]))]
        self.column_starts = _starts(block[self.columns])
        firsts = self.columns[self.column_starts[:-1]]
        numbers = np.full(nodes, NONE)
        numbers[block[firsts]] = np.arange(len(firsts))
        self.block_of_column, self.block_of_row = np.split(numbers[block], [first_row])
        self.chain_starts = _starts(chain[firsts])
        self.chain_of_block = np.repeat(np.arange(len(self.chain_starts) - 1), np.diff(self.chain_starts))

        self.rows = np.argsort(self.block_of_row[equations.rows], kind="stable")
        """Places among the equations."""
        self.new_row, self.new_column = np.full(row_count + 1, NONE), np.full(len(equations.late), NONE)
        self.new_row[equations.rows[self.rows]] = np.arange(len(self.rows))
        self.new_column[self.columns] = np.arange(len(self.columns))

    def table(self, terms: Terms, *more: np.ndarray) -> np.ndarray:
        return np.stack([self.new_row[terms.row], self.new_column[terms.column], terms.parameter, *more], 1)

    def by_block(self, blocks: np.ndarray, *fields: np.ndarray) -> list[np.ndarray]:
        """Where each block starts among some items of these `blocks`, and the items' `fields` in that order."""
        order = np.argsort(blocks, kind="stable")
        starts = np.searchsorted(blocks[order], np.arange(len(self.chain_of_block) + 1))
        return [starts, *(each[order] for each in fields)]


def _blocks(equations: _Equations, order: _Order, side_links: np.ndarray) -> Blocks:
    entries, sides, (costs, cost_factors) = equations.entries, equations.sides, equations.costs()
    of_row, of_column, columns = order.block_of_row, order.block_of_column, order.columns
    entry_starts, *entry_parts = order.by_block(of_row[entries.row], order.table(entries), entries.factor)
    side_starts, *side_parts = order.by_block(of_row[sides.row], order.table(sides, side_links), -sides.factor)
    cost_starts, *cost_parts = order.by_block(of_column[costs.column], order.table(costs), cost_factors)
    (row_starts,) = order.by_block(of_row[equations.rows])

    is_carried = np.isin(columns, sides.column[equations.passed])
    before: np.ndarray = np.cumsum(is_carried) - is_carried
    first_of_chain = order.column_starts[order.chain_starts[order.chain_of_block[of_column[columns]]]]
    carried = np.where(is_carried, before - before[first_of_chain], NONE)
    varies = np.zeros(len(order.chain_of_block), bool)
    for each in (entries, costs):
        varies[of_column[each.column[each.parameter >= equations.unrolled.first_mean]]] = True

    starts = order.chain_starts, row_starts, order.column_starts, entry_starts, side_starts, cost_starts
    bounds, slacks = (equations.lower[columns], equations.upper[columns]), order.new_column[equations.slacks]
    return Blocks._make([*starts, *entry_parts, *side_parts, *cost_parts, *bounds, slacks[order.rows], carried, varies])


def _components(one: np.ndarray, other: np.ndarray, nodes: int) -> np.ndarray:
    return connected_components(coo_array((np.ones(len(one)), (one, other)), (nodes, nodes)), directed=False)[1]


def _starts(labels: np.ndarray) -> np.ndarray:
    """Where each run of equal labels starts, and then their count."""
    return np.append(np.flatnonzero(np.diff(labels, prepend=-1)), len(labels))
