"""The plan with the least expected cost over a horizon, along paths of the unknowns.

This is the L-shaped method. A small program holds the early variables, and one more for the cost of each chain of
recourse. Its plan is played along the paths, which gives a cut below each of those costs, until the two agree.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from odece.decisions.unrolling import Unrolled
from solvers.linear import solve_batch
from solvers.programs import Domain, Pattern, Programs
from solvers.recourse import NONE, value_paths
from solvers.solutions import Settings, Solutions, Status

_GAP = 1e-4
"""The search ends when no plan can be cheaper by more than this share of the costs."""
_MOST_ROUNDS = 60
_MANY_INTEGERS, _THEIR_GAP, _THEIR_ROUNDS, _THEIR_NODES = 40, 2e-3, 2, 50
"""With more integers than this, the search for whole numbers ends at that gap, or after so many rounds and nodes."""
_WIDE = 100


class Planned(NamedTuple):
    """The first period of B plans. Late variables hold their means."""

    solutions: Solutions
    """Its `objective` is only what the costs and the recourse that vary together add to the cost at their means."""
    may_fail: np.ndarray
    """(B,) whether the plan fails on any path"""


class HorizonProgram:
    def __init__(self, unrolled: Unrolled) -> None:
        self.unrolled, self.recourse = unrolled, unrolled.recourse()
        self._whole, _ = unrolled.program(whole=True)
        self._early, self._columns = unrolled.program(whole=False)
        domain, links = self._early.domain, np.searchsorted(self._columns, self.recourse.link_columns)
        self._chains, self._chain_of = np.unique(self.recourse.link_chains, return_inverse=True)
        self._links, self._width = links, len(domain.lower)
        ends = zip(domain, (-np.inf, np.inf, False), strict=True)
        self._domain = Domain(*(np.append(part, np.full(len(self._chains), end)) for part, end in ends))
        self.is_large = self._domain.integer.sum() > _MANY_INTEGERS
        # A cut's entries are its chain's links, and then the chain's own variable.
        cut_rows = np.append(self._chain_of, np.arange(len(self._chains)))
        self._order = np.argsort(cut_rows, kind="stable")
        self._cut_rows = cut_rows[self._order]
        self._cut_columns = np.append(links, self._width + np.arange(len(self._chains)))[self._order]
        # While few cuts are known, a box keeps the links that have no bound from running off.
        open_ends = [np.unique(links[np.isinf(bound[links])]) for bound in domain[:2]]
        self._boxed, self._box_signs = np.concatenate(open_ends), np.repeat([-1.0, 1.0], list(map(len, open_ends)))

    def solve(self, fixed: np.ndarray, paths: np.ndarray, settings: Settings, integer: bool = True) -> Planned:
        """`fixed` (B, F) holds the parameters of `Unrolled`, and `paths` is (B, H * U, S)."""
        sure = paths.shape[2] == 1
        whole = self._whole.programs(fixed[:, 1:], fixed[:, :0], np.zeros((1, len(self._whole.pattern.starts) - 1)))[0]
        first = self._solved(whole, integer and sure, settings)
        found = np.flatnonzero(first.found)
        points = np.zeros((len(fixed), self._width))
        points[:, : len(self._columns)] = first.x[:, self._columns]
        if not sure and len(found):
            first.status[found], points[found] = self._search(
                fixed[found], paths[found], points[found], settings, integer
            )

        n, recourse, found = self.unrolled.n, self.recourse, np.flatnonzero(first.found)
        valued = value_paths(recourse.blocks, fixed, paths, found, points[found][:, self._links], settings.threads)
        late = np.flatnonzero(recourse.columns[:n] != NONE)
        planned = Planned(Solutions.blank(len(fixed), n), np.zeros(len(fixed), bool))
        x = np.empty((len(found), n))
        x[:, self._columns[self._columns < n]] = points[found, : n - len(late)]
        x[:, late] = valued.columns[:, recourse.columns[late]]
        planned.solutions.x[found], planned.solutions.status = x, first.status
        planned.solutions.objective[found] = 0.0
        if recourse.blocks.varies.any():
            blocks = np.unique(np.searchsorted(recourse.blocks.columns, recourse.columns[late], "right") - 1)
            planned.solutions.objective[found] = valued.costs[:, blocks].sum(1) - (whole.c[found, :n] * x)[:, late].sum(
                1
            )
        planned.may_fail[found] = (valued.columns[:, recourse.failing] > 1e-9).any(1)
        return planned

    def _search(
        self, fixed: np.ndarray, paths: np.ndarray, best: np.ndarray, settings: Settings, integer: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """The status and the early variables. First near the plan for the mean path, and then anywhere."""
        count, base = len(fixed), self._early.pattern
        early = self._early.programs(fixed[:, 1:], fixed[:, :0], np.zeros((1, len(base.starts) - 1)))[0]
        costs = np.hstack([early.c, np.ones((count, len(self._chains)))])
        rows = [base.rows, early.b.shape[1] + np.arange(len(self._boxed))]
        columns, entries = [base.columns, self._boxed], [early.entries, np.tile(self._box_signs, (count, 1))]
        sides = [early.b, np.zeros((count, len(self._boxed)))]
        least, gap, status = np.full(count, np.inf), np.zeros(count), np.full(count, Status.OPTIMAL.value, "U10")
        chain_starts, link_starts = (
            self.recourse.blocks.chains[:-1],
            np.flatnonzero(np.diff(self._chain_of, prepend=-1)),
        )

        def add_cuts(active: np.ndarray, points: np.ndarray, claimed: np.ndarray | float) -> None:
            """Play the points, keep the best, and cut off each chain's cost that was claimed too low."""
            links = points[:, self._links]
            valued = value_paths(self.recourse.blocks, fixed, paths, active, links, settings.threads)
            paid = np.add.reduceat(valued.costs, chain_starts, 1)[:, self._chains]
            planned = early.c[active] * points
            total = planned.sum(1) + paid.sum(1)
            better = total < least[active]
            best[active[better]], least[active[better]] = points[better], total[better]
            gap[active[better]] = (np.abs(planned).sum(1) + np.abs(paid).sum(1))[better]
            needed = paid - claimed > 0.1 * _GAP * gap[active, None] / max(len(self._chains), 1)
            kept = np.asarray(needed.any(0))
            side, entry = np.zeros((count, len(kept))), np.zeros((count, len(self._order)))
            side[active] = needed * (np.add.reduceat(valued.slopes * links, link_starts, 1) - paid)
            entry[active] = np.hstack([valued.slopes, -np.ones_like(paid)])[:, self._order] * needed[:, self._cut_rows]
            in_kept = kept[self._cut_rows]
            rows.append(sum(part.shape[1] for part in sides) + (np.cumsum(kept) - 1)[self._cut_rows[in_kept]])
            columns.append(self._cut_columns[in_kept])
            entries.append(entry[:, in_kept])
            sides.append(side[:, kept])

        def improve(radius: np.ndarray, whole: bool, rounds: int, tolerance: float) -> None:
            active = np.arange(count)
            for _ in range(rounds):
                sides[1] = self._box_signs * best[:, self._boxed] + radius
                entry, side = (np.hstack([part[active] for part in parts]) for parts in (entries, sides))
                pattern = Pattern.of(np.concatenate(rows), np.concatenate(columns), side.shape[1])
                found = self._solved(Programs(costs[active], pattern, entry, side, self._domain), whole, settings)
                lacking = ~found.found & np.isinf(least[active])
                status[active[lacking]] = found.status[lacking]
                promising = found.found & ~(least[active] - found.objective <= tolerance * gap[active])
                if not len(active := active[promising]):
                    return
                add_cuts(active, *np.split(found.x[promising], [self._width], 1))

        radius = 0.5 * np.abs(best[:, self._boxed]) + paths.std(2).mean(1, keepdims=True)
        if len(self._chains):
            add_cuts(np.arange(count), best.copy(), -np.inf)
            improve(radius, False, _MOST_ROUNDS, _GAP)
        integer = integer and bool(self._domain.integer.any())
        if integer:
            whole_numbers = self._domain.integer[: self._width]
            fractional = (np.abs(best - best.round())[:, whole_numbers] > 1e-9).any(1)
            least[fractional], best[:, whole_numbers] = np.inf, best[:, whole_numbers].round() + 0.0
        radius = _WIDE * (radius + np.abs(early.entries).max(1, initial=1, keepdims=True))
        limits = (_THEIR_ROUNDS, _THEIR_GAP) if integer and self.is_large else (_MOST_ROUNDS, _GAP)
        improve(radius, integer, *limits)
        return status, best

    def _solved(self, programs: Programs, integer: bool, settings: Settings) -> Solutions:
        if not integer:
            fractions = programs.domain._replace(integer=np.zeros_like(programs.domain.integer))
            return solve_batch(programs._replace(domain=fractions), settings)
        return _nearly_optimal(programs, settings) if self.is_large else solve_batch(programs, settings)


def _nearly_optimal(programs: Programs, settings: Settings) -> Solutions:
    """A proof would take far longer than the search, and the paths tell the cost no more exactly than this."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    solutions, (lower, upper, integer) = Solutions.blank(*programs.c.shape), programs.domain
    options = {"mip_rel_gap": _THEIR_GAP, "node_limit": _THEIR_NODES, "time_limit": settings.time_limit or np.inf}
    for k in range(len(programs.c)):
        c, pattern, entries, b, _ = programs.instance(k)
        matrix = csr_array((entries, pattern.columns, pattern.starts), (len(b), len(c)))
        result = milp(
            c,
            integrality=integer,
            bounds=Bounds(lower, upper),
            constraints=LinearConstraint(matrix, ub=b),
            options=options,
        )
        if result.x is not None:
            solutions.x[k] = np.where(integer, result.x.round(), result.x) + 0.0
            solutions.objective[k], solutions.status[k] = result.fun, Status.OPTIMAL
        elif result.status in (2, 3):
            solutions.status[k] = Status.INFEASIBLE if result.status == 2 else Status.UNBOUNDED
    return solutions
