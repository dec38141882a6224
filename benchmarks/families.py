"""Families of structured programs, each with an optimum that a method of its own finds without a solver.

A family takes a random generator, a size, and the big-M of its on-off rows. `disguised` then states the same program
in a way that strains floating point.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import dijkstra

INF = np.inf


class Case(NamedTuple):
    """Minimise `c @ x` subject to `A @ x <= b`, with `x` from 0 to `upper`."""

    c: np.ndarray
    A: np.ndarray
    b: np.ndarray
    upper: np.ndarray
    integer: np.ndarray
    optimum: float
    """Infinity if the program is infeasible."""

    @property
    def arguments(self) -> tuple[np.ndarray, ...]:
        """Those of `solve_linear`."""
        return self.c[None], self.A[None], self.b[None], np.zeros(len(self.c)), self.upper, self.integer


def _mixed(costs: np.ndarray, charges: np.ndarray, A: np.ndarray, b: np.ndarray, optimum: float) -> Case:
    """Quantities that have `costs`, and then binaries that have `charges`."""
    integer = np.arange(A.shape[1]) >= len(costs)
    return Case(np.r_[costs, charges] * 1.0, A * 1.0, b * 1.0, np.where(integer, 1, INF), integer, float(optimum))


def lot_sizing(rng: np.random.Generator, periods: int, big: float) -> Case:
    """Choose when to set up and what to make and store. The optimum is Wagner and Whitin's recursion."""
    demand, setup = rng.integers(10, 200, periods), rng.integers(100, 500, periods)
    making, holding = rng.integers(1, 4, periods), rng.integers(1, 3, periods)
    one, none = np.eye(periods), np.zeros((periods, periods))
    balance = np.hstack([one, np.eye(periods, k=-1) - one, none])
    A = np.vstack([balance, -balance, np.hstack([one, none, -max(big, demand.sum()) * one])])
    held, best = np.r_[0, holding.cumsum()], [0]
    for end in range(1, periods + 1):
        lots = (setup[t] + demand[t:end] @ (making[t] + held[t:end] - held[t]) for t in range(end))
        best.append(min(before + lot for before, lot in zip(best, lots, strict=True)))
    return _mixed(np.r_[making, holding], setup, A, np.r_[demand, -demand, np.zeros(periods)], best[-1])


def facility_location(rng: np.random.Generator, sites: int, big: float, each: int = 3) -> Case:
    """Open sites to serve `each` times as many customers. The optimum is the best of all sets of sites."""
    customers = each * sites
    demand, opening = rng.integers(5, 40, customers), rng.integers(200, 900, sites)
    shipping = rng.uniform(1, 20, (sites, customers)).round(2)
    served = np.hstack([-np.tile(np.eye(customers), sites), np.zeros((customers, sites))])
    opened = np.hstack([np.kron(np.eye(sites), np.ones(customers)), -max(big, demand.sum()) * np.eye(sites)])
    nearest, charges = np.full((1, customers), INF), np.zeros(1)
    for row, charge in zip(shipping, opening, strict=True):
        nearest, charges = np.vstack([nearest, np.minimum(nearest, row)]), np.r_[charges, charges + charge]
    A, b = np.vstack([served, opened]), np.r_[-demand, np.zeros(sites)]
    return _mixed(shipping.ravel(), opening, A, b, (charges + nearest @ demand).min())


def crowded_facility_location(rng: np.random.Generator, sites: int, big: float) -> Case:
    """A large program whose sets of sites can still all be tried."""
    return facility_location(rng, sites, big, each=10)


def bin_packing(rng: np.random.Generator, needed: int, big: float) -> Case:
    """Pack items into the fewest bins of size 100. The items are cut from `needed` bins, and overfill one fewer."""
    cuts = np.sort(rng.integers(10, 80, (needed, 2)))
    sizes = rng.permutation(np.diff(cuts, prepend=0, append=100 - 60 // needed).ravel() + [0, 1, 0] * needed)
    items, bins = len(sizes), needed + 2
    placed = np.hstack([-np.tile(np.eye(items), bins), np.zeros((items, bins))])
    filled = np.hstack([np.kron(np.eye(bins), sizes), -100 * np.eye(bins)])
    used = np.hstack([np.kron(np.eye(bins), np.ones(items)), -max(big, items) * np.eye(bins)])
    A, b = np.vstack([placed, filled, used]), np.r_[-np.ones(items), np.zeros(2 * bins)]
    return _mixed(np.zeros(0), np.r_[np.zeros(items * bins), np.ones(bins)], A, b, needed)


def covering(rng: np.random.Generator, elements: int, big: float) -> Case:
    """Cover elements with sets, or pay `big` for each one left out. The optimum is a recursion over the elements.

    A set lies within 10 neighbouring elements, so the recursion need remember only those.
    """
    sets, span, penalty = 3 * elements, 10, max(big, 100)
    first, costs = rng.integers(0, elements, sets), rng.uniform(1, 10, sets).round(2)
    masks = (rng.random((sets, span)) < 0.4) @ (1 << np.arange(span)) | 1
    offsets = np.arange(elements)[:, None] - first
    covers = (offsets >= 0) & (masks >> offsets.clip(0, span) & 1 == 1)
    states = np.arange(1 << span)
    best = np.where(states == 0, 0, INF)
    for element in range(elements):
        for k in np.flatnonzero(first == element):
            np.minimum.at(best, states | masks[k], best + costs[k])
        best = np.r_[np.minimum(best[::2] + penalty, best[1::2]), np.full(len(best) // 2, INF)]
    A = -np.hstack([np.eye(elements), covers])
    return _mixed(np.full(elements, penalty), costs, A, -np.ones(elements), best.min())


def transport(rng: np.random.Generator, depots: int, big: float) -> Case:
    """Ship to twice as many shops, with no integers. The optimum is an assignment of single units, if there is one."""
    shops = 2 * depots
    supply, demand = rng.integers(4, 11, depots), rng.integers(1, 6, shops)
    shipping = rng.uniform(1, 20, (depots, shops)).round(2)
    units = shipping.repeat(supply, 0).repeat(demand, 1)
    optimum = units[linear_sum_assignment(units)].sum() if supply.sum() >= demand.sum() else INF
    A = np.vstack([np.kron(np.eye(depots), np.ones(shops)), -np.tile(np.eye(shops), depots)])
    return _mixed(shipping.ravel(), np.zeros(0), A, np.r_[supply, -demand], optimum)


def fixed_charge_flow(rng: np.random.Generator, nodes: int, big: float) -> Case:
    """Send a load over arcs that must be paid for to be used. The optimum is a shortest path, if there is one."""
    tails, heads = np.nonzero((rng.random((nodes, nodes)) < 3 / nodes) & ~np.eye(nodes, dtype=bool))
    arcs, load = len(tails), int(rng.integers(5, 50))
    costs, charges = rng.integers(1, 10, arcs), rng.integers(20, 200, arcs)
    lengths = np.zeros((nodes, nodes))
    lengths[tails, heads] = load * costs + charges
    balance = np.hstack([np.eye(nodes)[:, tails] - np.eye(nodes)[:, heads], np.zeros((nodes, arcs))])
    A = np.vstack([balance, np.hstack([np.eye(arcs), -max(big, load) * np.eye(arcs)])])
    b = np.r_[load, np.zeros(nodes - 2), -load, np.zeros(arcs)]
    return _mixed(costs, charges, A, b, dijkstra(lengths, indices=0)[-1])


def sequencing(rng: np.random.Generator, jobs: int, big: float) -> Case:
    """Order jobs on one machine for the least weighted start times. The optimum is Smith's rule."""
    length, weight = rng.integers(1, 20, jobs), rng.integers(1, 10, jobs)
    one, other = np.triu_indices(jobs, 1)
    big = max(big, length.sum())
    rows = np.hstack([np.eye(jobs)[one] - np.eye(jobs)[other], big * np.eye(len(one))])
    order = np.argsort(length / weight)
    optimum = weight[order] @ (length[order].cumsum() - length[order])
    A, b = np.vstack([rows, -rows]), np.r_[big - length[one], -length[other]]
    return _mixed(weight, np.zeros(len(one)), A, b, optimum)


Family = Callable[[np.random.Generator, int, float], Case]
SMALL_SIZES: dict[Family, range] = {
    lot_sizing: range(4, 17),
    facility_location: range(2, 7),
    bin_packing: range(2, 4),
    covering: range(5, 30),
    transport: range(2, 10),
    fixed_charge_flow: range(4, 11),
    sequencing: range(3, 6),
}


def disguised(case: Case, rng: np.random.Generator) -> Case:
    """The same program, at random with huge bounds, a needless slack at a huge cost, and rescaled rows and costs."""
    c, A, b, upper, integer, optimum = case
    if rng.random() < 0.3 and optimum < INF:
        slack = -1.0 * (b < 0) * (rng.random(len(b)) < 0.5)
        c, A = np.r_[c, max(10.0 ** rng.integers(10, 15), 1e3 * c.max())], np.c_[A, slack]
        upper, integer = np.r_[upper, INF], np.r_[integer, False]
    if rng.random() < 0.4:
        upper = np.minimum(upper, rng.choice([1e9, 1e12, 1e15, 1e19, 1e20, 1e30]))
    if rng.random() < 0.4:
        scales = 10.0 ** rng.integers(-6, 7, len(b))
        A, b = A * scales[:, None], b * scales
    if rng.random() < 0.3:
        scale = min(10.0 ** rng.integers(-6, 11), 1e19 / c.max())
        c, optimum = c * scale, optimum * scale
    return Case(c, A, b, upper, integer, optimum)


def strained(family: Family, seed: int) -> Case:
    """A small disguised case, with a big-M of up to 1e9."""
    rng = np.random.default_rng(seed)
    big = rng.choice([0, 1e4, 1e5, 1e6, 9_999_999, 1e8, 1e9])
    return disguised(family(rng, int(rng.choice(SMALL_SIZES[family])), big), rng)
