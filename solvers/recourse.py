"""Plays the recourse of several periods along many paths, and gives its mean cost and the slope of that cost.

A *block* is a part of one period's recourse that hangs together: minimise `c @ y` with `A @ y = h`, within bounds.
A *chain* is the blocks that a state ties together over time. Each block is settled by itself, from what the earlier
ones left, so no choice knows the rest of its path. A block has few optimal bases, so the dual simplex finds one for the
first open path, and then all the paths that it fits are settled by a product of matrices.
"""

from typing import NamedTuple

import numpy as np

from solvers.compiled import kernel, routine
from solvers.threads import spread, thread_count

ROW, COLUMN, PARAMETER, LINK = range(4)
CHOICE, PAID = range(2)
NONE = -1
_FAR = 1e6
"""A missing bound is this many times the largest right-hand side, so that any basis can be made dual feasible."""
_PATHS_FOR_A_THREAD = 50_000


class Blocks(NamedTuple):
    """Blocks in order of their chain and period. Rows, columns and terms are numbered in the order of their blocks.

    A term is its factor times a parameter. Parameters are numbered through the fixed ones, and then those of a path.
    """

    chains: np.ndarray
    """The first block of each chain, and then the count of blocks. The next five are likewise, for each block."""
    rows: np.ndarray
    columns: np.ndarray
    entry_starts: np.ndarray
    side_starts: np.ndarray
    cost_starts: np.ndarray
    entries: np.ndarray
    """(E, 3) the row, column and parameter of each term of A"""
    entry_factors: np.ndarray
    sides: np.ndarray
    """(T, 4) the terms of h. Each may be multiplied by a column of an earlier block, or by a link to a plan."""
    side_factors: np.ndarray
    costs: np.ndarray
    """(C, 3) the terms of c"""
    cost_factors: np.ndarray
    """(C, 2) in the cost by which the recourse is chosen, and in the cost that is counted"""
    lower: np.ndarray
    upper: np.ndarray
    slacks: np.ndarray
    """Each row's own column, which has a 1 in that row alone."""
    carried: np.ndarray
    """For each column that a later block uses, its number among those of its chain. Otherwise `NONE`."""
    varies: np.ndarray
    """Whether a block's A or c differ from path to path."""


class _Space(NamedTuple):
    """Memory for one chain."""

    sides: np.ndarray  # (rows, paths)
    matrix: np.ndarray  # (rows, columns)
    costs: np.ndarray  # (2, columns)
    inverse: np.ndarray  # (rows, rows) of the basis
    basis: np.ndarray  # (rows,)
    basic: np.ndarray  # (columns,) each one's row in the basis, or NONE
    reduced: np.ndarray  # (columns,)
    resting: np.ndarray  # (columns,) the value of each that is not in the basis
    work: np.ndarray  # (3, rows)
    open: np.ndarray  # (paths,) those that are not settled yet
    carried: np.ndarray  # (carried, paths)
    worth: np.ndarray  # (carried, paths) what one more unit of each costs later
    basis_of: np.ndarray  # (blocks, paths)
    slopes: np.ndarray  # (blocks, bases, 1 + carried, rows) of the cost and of each carried column, in h


class Valued(NamedTuple):
    """Means over the paths, for B instances."""

    costs: np.ndarray
    """(B, blocks)"""
    slopes: np.ndarray
    """(B, links) of each link's chain's cost"""
    columns: np.ndarray
    """(B, columns)"""


def value_paths(
    blocks: Blocks, fixed: np.ndarray, paths: np.ndarray, chosen: np.ndarray, links: np.ndarray, threads: int | None
) -> Valued:
    """For the `chosen` instances among those of `fixed` (..., F) and `paths` (..., P, S), at their `links` (B, L)."""
    count, samples = len(chosen), paths.shape[2]
    valued = Valued(*(np.zeros((count, n)) for n in (len(blocks.varies), links.shape[1], len(blocks.lower))))
    tasks, links = count * (len(blocks.chains) - 1), np.ascontiguousarray(links)
    workers = min(thread_count(threads), 1 + count * len(blocks.varies) * samples // _PATHS_FOR_A_THREAD)

    def work(start: int, stop: int) -> None:
        _value_chains(blocks, fixed, paths, chosen, links, start, stop, valued)

    spread(work, tasks, workers, max(-(-tasks // workers), 1))
    return valued


@kernel
def _value_chains(
    blocks: Blocks,
    fixed: np.ndarray,
    paths: np.ndarray,
    chosen: np.ndarray,
    links: np.ndarray,
    start: int,
    stop: int,
    valued: Valued,
) -> None:
    samples, chains = paths.shape[2], len(blocks.chains) - 1
    m, n, depth, carried, outputs = 0, 0, 0, 0, 0
    for chain in range(chains):
        depth = max(depth, blocks.chains[chain + 1] - blocks.chains[chain])
    for block in range(len(blocks.varies)):
        m = max(m, blocks.rows[block + 1] - blocks.rows[block])
        n = max(n, blocks.columns[block + 1] - blocks.columns[block])
        own = 0
        for column in range(blocks.columns[block], blocks.columns[block + 1]):
            own += blocks.carried[column] != NONE
            carried = max(carried, blocks.carried[column] + 1)
        outputs = max(outputs, own)
    space = _Space(
        np.empty((m, samples)),
        np.empty((m, n)),
        np.empty((2, n)),
        np.empty((m, m)),
        np.empty(m, np.int64),
        np.empty(n, np.int64),
        np.empty(n),
        np.empty(n),
        np.empty((3, m)),
        np.empty(samples, np.int64),
        np.empty((carried, samples)),
        np.empty((carried, samples)),
        np.empty((depth, samples), np.int64),
        np.empty((depth, samples, 1 + outputs, m)),
    )
    for task in range(start, stop):
        number, chain = task // chains, task % chains
        given, own_paths = fixed[chosen[number]], paths[chosen[number]]
        first, end = blocks.chains[chain], blocks.chains[chain + 1]
        for block in range(first, end):
            size = _fill_sides(blocks, block, given, own_paths, links[number], space)
            cost = _settle(blocks, block, block - first, given, own_paths, size, space, valued.columns[number])
            valued.costs[number, block] = cost
        space.worth[:] = 0.0
        for block in range(end - 1, _first_linked(blocks, first, end) - 1, -1):
            _pass_back(blocks, block, block - first, given, own_paths, space, valued.slopes[number])


@routine
def _first_linked(blocks: Blocks, first: int, end: int) -> int:
    """The first of some blocks that depends on a plan. No slope is needed before it."""
    for block in range(first, end):
        for term in range(blocks.side_starts[block], blocks.side_starts[block + 1]):
            if blocks.sides[term, LINK] != NONE:
                return block
    return end


@routine
def _parameter(fixed: np.ndarray, paths: np.ndarray, parameter: int, path: int) -> float:
    return fixed[parameter] if parameter < len(fixed) else paths[parameter - len(fixed), path]


@routine
def _fill_sides(
    blocks: Blocks, block: int, fixed: np.ndarray, paths: np.ndarray, links: np.ndarray, space: _Space
) -> float:
    """Work out h on each path, and return its largest size."""
    sides, first, samples = space.sides, blocks.rows[block], paths.shape[1]
    for row in range(blocks.rows[block + 1] - first):
        for path in range(samples):
            sides[row, path] = 0.0
    for term in range(blocks.side_starts[block], blocks.side_starts[block + 1]):
        row, column = blocks.sides[term, ROW] - first, blocks.sides[term, COLUMN]
        parameter, link = blocks.sides[term, PARAMETER], blocks.sides[term, LINK]
        factor = blocks.side_factors[term] * (1.0 if link == NONE else links[link])
        if column != NONE:
            slot = blocks.carried[column]
            for path in range(samples):
                sides[row, path] += factor * space.carried[slot, path]
        elif parameter < len(fixed):
            for path in range(samples):
                sides[row, path] += factor * fixed[parameter]
        else:
            for path in range(samples):
                sides[row, path] += factor * paths[parameter - len(fixed), path]
    size = 0.0
    for row in range(blocks.rows[block + 1] - first):
        for path in range(samples):
            size = max(size, abs(sides[row, path]))
    return size or 1.0


@routine
def _start(blocks: Blocks, block: int, fixed: np.ndarray, paths: np.ndarray, path: int, space: _Space) -> float:
    """Work out A and c on one path, and take the basis of slacks. Returns the least reduced cost that is not noise."""
    top, left = blocks.rows[block], blocks.columns[block]
    m, n = blocks.rows[block + 1] - top, blocks.columns[block + 1] - left
    for column in range(n):
        space.costs[CHOICE, column] = space.costs[PAID, column] = space.resting[column] = 0.0
        space.basic[column] = NONE
        for row in range(m):
            space.matrix[row, column] = 0.0
    for term in range(blocks.entry_starts[block], blocks.entry_starts[block + 1]):
        value = blocks.entry_factors[term] * _parameter(fixed, paths, blocks.entries[term, PARAMETER], path)
        space.matrix[blocks.entries[term, ROW] - top, blocks.entries[term, COLUMN] - left] += value
    for term in range(blocks.cost_starts[block], blocks.cost_starts[block + 1]):
        value = _parameter(fixed, paths, blocks.costs[term, PARAMETER], path)
        for kind in range(2):
            space.costs[kind, blocks.costs[term, COLUMN] - left] += blocks.cost_factors[term, kind] * value
    for row in range(m):
        space.basis[row] = blocks.slacks[top + row] - left
        space.basic[space.basis[row]] = row
        for other in range(m):
            space.inverse[row, other] = row == other
    largest = 0.0
    for column in range(n):
        space.reduced[column] = space.costs[CHOICE, column]
        largest = max(largest, abs(space.reduced[column]))
    return 1e-14 * largest


@routine
def _optimise(blocks: Blocks, block: int, path: int, size: float, noise: float, space: _Space) -> None:
    """The dual simplex, for one path. It leaves in `work[0]` what the columns outside the basis use of each row."""
    left = blocks.columns[block]
    m, n = blocks.rows[block + 1] - blocks.rows[block], blocks.columns[block + 1] - left
    matrix, inverse, resting, reduced, work = space.matrix, space.inverse, space.resting, space.reduced, space.work
    for remaining in range(20 * (m + n), -1, -1):
        for row in range(m):
            work[0, row] = 0.0
        for column in range(n):
            if space.basic[column] == NONE:
                lower, upper = blocks.lower[left + column], blocks.upper[left + column]
                if reduced[column] > noise:
                    resting[column] = lower if lower > -np.inf else -_FAR * size
                elif reduced[column] < -noise:
                    resting[column] = upper if upper < np.inf else _FAR * size
                elif resting[column] != lower and resting[column] != upper:
                    resting[column] = lower if lower > -np.inf else upper if upper < np.inf else 0.0
                for row in range(m):
                    work[0, row] += matrix[row, column] * resting[column]
        leaving, worst, bound, direction = NONE, 1e-9 * size, 0.0, 0.0
        for row in range(m):
            value = 0.0
            for other in range(m):
                value += inverse[row, other] * (space.sides[other, path] - work[0, other])
            lower, upper = blocks.lower[left + space.basis[row]], blocks.upper[left + space.basis[row]]
            if lower - value > worst:
                leaving, worst, bound, direction = row, lower - value, lower, 1.0
            elif value - upper > worst:
                leaving, worst, bound, direction = row, value - upper, upper, -1.0
        if leaving == NONE or not remaining:
            return

        entering, least, pivot = NONE, np.inf, 0.0
        for column in range(n):
            if space.basic[column] == NONE:
                entry = 0.0
                for other in range(m):
                    entry += inverse[leaving, other] * matrix[other, column]
                limit = blocks.upper[left + column] if direction * entry < 0 else blocks.lower[left + column]
                if abs(entry) > 1e-10 and resting[column] != limit and abs(reduced[column] / entry) < least:
                    entering, least, pivot = column, abs(reduced[column] / entry), entry
        if entering == NONE:
            return
        for row in range(m):
            work[1, row] = 0.0
            for other in range(m):
                work[1, row] += inverse[row, other] * matrix[other, entering]
        for other in range(m):
            inverse[leaving, other] /= pivot
        for row in range(m):
            if row != leaving:
                for other in range(m):
                    inverse[row, other] -= work[1, row] * inverse[leaving, other]
        resting[space.basis[leaving]], space.basic[space.basis[leaving]] = bound, NONE
        space.basis[leaving], space.basic[entering] = entering, leaving
        for column in range(n):
            reduced[column] = space.costs[CHOICE, column]
        for other in range(m):
            price = 0.0
            for row in range(m):
                price += space.costs[CHOICE, space.basis[row]] * inverse[row, other]
            for column in range(n):
                reduced[column] -= price * matrix[other, column]


@routine
def _settle(
    blocks: Blocks,
    block: int,
    depth: int,
    fixed: np.ndarray,
    paths: np.ndarray,
    size: float,
    space: _Space,
    means: np.ndarray,
) -> float:
    """Settle a block on all paths. Adds to the `means` of its columns, and returns its mean cost."""
    samples = paths.shape[1]
    for path in range(samples):
        space.open[path] = path
    first, count, cost, noise = 0, 0, 0.0, 0.0
    while first < samples:
        if not count or blocks.varies[block]:
            noise = _start(blocks, block, fixed, paths, space.open[first], space)
        _optimise(blocks, block, space.open[first], size, noise, space)
        end = _take_fitting(blocks, block, first, size, space)
        for place in range(first, end):
            space.basis_of[depth, space.open[place]] = count
        cost += _note_basis(blocks, block, first, end, space, space.slopes[depth, count], means)
        first, count = end, count + 1
    return cost


@routine
def _take_fitting(blocks: Blocks, block: int, first: int, size: float, space: _Space) -> int:
    """Move the open paths that the basis fits to the front, from `first` on, and return where they end.

    Their basic values are summed in `work[2]`, and noted where they are carried.
    """
    left, m, work = blocks.columns[block], blocks.rows[block + 1] - blocks.rows[block], space.work
    end, last = first, len(space.open)
    if blocks.varies[block]:
        last = first + 1
    for row in range(m):
        work[2, row] = 0.0
    for place in range(first, last):
        path, excess = space.open[place], 0.0
        for row in range(m):
            value = 0.0
            for other in range(m):
                value += space.inverse[row, other] * (space.sides[other, path] - work[0, other])
            column = left + space.basis[row]
            work[1, row] = value
            excess = max(blocks.lower[column] - value, value - blocks.upper[column])
            if excess > 1e-9 * size and place > first:
                break
        if excess <= 1e-9 * size or place == first:
            space.open[place] = space.open[end]
            space.open[end] = path
            end += 1
            for row in range(m):
                work[2, row] += work[1, row]
                slot = blocks.carried[left + space.basis[row]]
                if slot != NONE:
                    space.carried[slot, path] = work[1, row]
    return end


@routine
def _note_basis(
    blocks: Blocks, block: int, first: int, end: int, space: _Space, slopes: np.ndarray, means: np.ndarray
) -> float:
    """Fill in a basis's `slopes`, and add its paths to the `means`. Returns what they add to the mean cost."""
    left, m = blocks.columns[block], blocks.rows[block + 1] - blocks.rows[block]
    cost, output = 0.0, 0
    for other in range(m):
        slopes[0, other] = 0.0
    for column in range(blocks.columns[block + 1] - left):
        row, slot, price = space.basic[column], blocks.carried[left + column], space.costs[PAID, column]
        if slot != NONE:
            output += 1
        if row == NONE:
            total = space.resting[column] * (end - first)
            if slot != NONE:
                for other in range(m):
                    slopes[output, other] = 0.0
                for place in range(first, end):
                    space.carried[slot, space.open[place]] = space.resting[column]
        else:
            total = space.work[2, row]
            for other in range(m):
                slopes[0, other] += price * space.inverse[row, other]
                if slot != NONE:
                    slopes[output, other] = space.inverse[row, other]
        means[left + column] += total / len(space.open)
        cost += price * total / len(space.open)
    return cost


@routine
def _pass_back(
    blocks: Blocks, block: int, depth: int, fixed: np.ndarray, paths: np.ndarray, space: _Space, slopes: np.ndarray
) -> None:
    """Hand the slope of the cost, from this block on, to the earlier blocks and to the links."""
    top, samples, prices = blocks.rows[block], paths.shape[1], space.sides
    m, output = blocks.rows[block + 1] - top, 0
    for row in range(m):
        for path in range(samples):
            prices[row, path] = space.slopes[depth, space.basis_of[depth, path], 0, row]
    for column in range(blocks.columns[block], blocks.columns[block + 1]):
        slot = blocks.carried[column]
        if slot != NONE:
            output += 1
            for path in range(samples):
                for row in range(m):
                    moved = space.slopes[depth, space.basis_of[depth, path], output, row]
                    prices[row, path] += space.worth[slot, path] * moved
    for term in range(blocks.side_starts[block], blocks.side_starts[block + 1]):
        row, column, link = blocks.sides[term, ROW] - top, blocks.sides[term, COLUMN], blocks.sides[term, LINK]
        if column != NONE:
            slot = blocks.carried[column]
            for path in range(samples):
                space.worth[slot, path] += blocks.side_factors[term] * prices[row, path]
        elif link != NONE:
            total = 0.0
            for path in range(samples):
                total += prices[row, path] * _parameter(fixed, paths, blocks.sides[term, PARAMETER], path)
            slopes[link] += blocks.side_factors[term] * total / samples
