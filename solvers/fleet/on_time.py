"""The cheapest plan in which no visit's chance of being late exceeds a risk.

The search first pads all driving times evenly, by the least factor whose plan holds. That factor must suit the most
exposed stop, and so wastes time at all the others. So from then on padding only steers: each step lets PyVRP change a
part of the plan under a padding drawn at random, and simulated days judge the result.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyvrp

from solvers.effort import Effort
from solvers.fleet.delays import Judge
from solvers.fleet.plan import timetable
from solvers.fleet.search import STRICT, improved, local_search, neighbours, routes_of, solution_of
from solvers.fleet.statement import Routes, Statement

EVEN_SHARES = (0.05, 0.04, 0.04, 0.04, 0.35)
"""The searches with even padding each take this share of the effort that is left. The first has no padding."""
STRENGTHS = (0.0, 0.55, 0.7, 0.85, 1.0, 1.25, 1.8)
"""A step adds one of these multiples of what the even padding added."""
HEAT = 0.3
"""At first a step may lose about this share of a mean leg's cost, and still be kept. It falls to 0."""
PRICE_CHANGE = 1.02
"""The price of too much risk rises by this factor at each step while the plan has some, and else falls by it."""
LEAST_PRICE = 0.01
"""It stays above this share of a mean leg's cost. At less, the search would stray far from any plan that holds."""


class _Judged(NamedTuple):
    routes: Routes
    cost: int
    excess: float
    """How far the chances of being late lie above the limit, in all. The plan holds if this is 0."""


def on_time_routes(
    judge: Judge, statement: Statement, optional: bool, effort: Effort, patience: float, seed: int
) -> Routes | None:
    """The cheapest routes that hold, or None if there are none once `patience` of the effort is spent."""
    search = _Search(judge, statement, optional, effort, seed)
    padding, start = search.pad_evenly(patience)
    if start is not None:
        search.refine(padding, start, effort.after(patience))
    return None if search.best is None else search.best.routes


class _Search:
    def __init__(self, judge: Judge, statement: Statement, optional: bool, effort: Effort, seed: int) -> None:
        self._judge = judge
        self._statement = statement
        self._optional = optional
        self._effort = effort
        self._seed = seed
        self._excess = lru_cache(maxsize=50_000)(self._excess_of_route)
        self.best: _Judged | None = None
        """The cheapest plan so far that holds."""

    def pad_evenly(self, patience: float) -> tuple[float, _Judged | None]:
        """Bisect for the least even padding that holds. Returns it with a plan, unless none is feasible unpadded."""
        effort = self._effort
        low = 1.0
        high = max(self._judge.delays.quantile(1 - self._judge.risk / 4), 1.0)
        # Each search starts from a plan that is too tight, since PyVRP adds a route more easily than it saves one.
        latest = tight = self._padded(1.0, None, effort.after(EVEN_SHARES[0]), patience)
        for share in EVEN_SHARES[1:]:
            if tight is None or (effort.spent >= 1 and self.best is not None):
                break
            padding = (low + high) / 2
            until = effort.after(share)
            plan = self._padded(padding, tight, until, until)
            latest = plan or latest
            if plan is not None and plan.excess:
                low = padding
                tight = plan
            else:
                high = padding
        return (low + high) / 2, latest

    def refine(self, padding: float, plan: _Judged, patience: float) -> None:
        """Anneal from `plan`, with PyVRP's steps, on its cost plus a price for its excess of risk."""
        effort, statement = self._effort, self._statement
        began = effort.spent
        if began >= 1:
            return
        random = np.random.default_rng(self._seed)
        near = neighbours(statement, statement.data(self._optional, (1 + padding) / 2))

        @lru_cache
        def step_with(strength: float) -> tuple[pyvrp.ProblemData, pyvrp.search.LocalSearch]:
            data = statement.data(self._optional, 1 + strength * (padding - 1))
            return data, local_search(data, near, self._seed)

        leg = max(solution_of(step_with(1.0)[0], plan.routes).distance() / len(statement.stops), 1)
        price = statement.prize if self._optional else leg
        load, time = statement.penalties()
        while effort.goes_on(patience if self.best is None else 1.0):
            data, step = step_with(STRENGTHS[random.integers(len(STRENGTHS))])
            # At gentle prices PyVRP lets a stop be late under the padding, where the simulation may yet pass it.
            gentle = pyvrp.CostEvaluator([load * 10 ** random.uniform(-1, 1)], time * 10 ** random.uniform(-2.5, 0), 0)
            changed = step(solution_of(data, plan.routes), STRICT if self._optional else gentle)
            heat = HEAT * leg * max(1 - effort.spent, 0) / (1 - began)
            bar = plan.cost + price * plan.excess + heat * random.exponential()
            if not changed.has_excess_load() and _cost(changed) < bar:
                judged = self._judged(changed)
                if judged.cost + price * judged.excess < bar:
                    plan = judged
            price = min(price * PRICE_CHANGE, 1e18) if plan.excess else max(price / PRICE_CHANGE, LEAST_PRICE * leg)

    def _padded(self, padding: float, start: _Judged | None, until: float, patience: float) -> _Judged | None:
        data = self._statement.data(self._optional, padding)
        routes = [] if start is None else start.routes
        goes_on = self._effort.goes_on
        best = improved(self._statement, data, routes, lambda found: goes_on(until if found else patience), self._seed)
        return None if best is None else self._judged(solution_of(data, best))

    def _judged(self, solution: pyvrp.Solution) -> _Judged:
        routes = routes_of(solution)
        plan = _Judged(routes, _cost(solution), sum(self._excess(*route) for route in routes))
        if not plan.excess and (self.best is None or plan.cost < self.best.cost):
            self.best = plan
        return plan

    def _excess_of_route(self, fleet: int, visits: tuple[int, ...]) -> float:
        """In multiples of the risk. The root keeps a slight excess from being all but free."""
        statement, judge = self._statement, self._judge
        chances = judge.chances(timetable(statement.instance, statement.route(visits), statement.fleets[fleet]))
        return float(np.sqrt((chances - judge.limit).clip(0) / judge.risk).sum())


def _cost(solution: pyvrp.Solution) -> int:
    return solution.distance_cost() + solution.fixed_vehicle_cost() + solution.uncollected_prizes()
