"""The plan with the least expected cost over a horizon, along paths of the unknowns.

This is the L-shaped method. A small *master* program holds the early variables, and one more for the cost of each chain
of recourse. Its plan is played along the paths, which gives a cut below each of those costs, until the two agree.
"""

from typing import NamedTuple

import numpy as np

from odece.decisions.chains import recourse_of
from odece.decisions.first_cuts import FirstCuts
from odece.decisions.unrolling import CHEAPEST, DEAREST, Unrolled
from solvers.linear import solve_batch
from solvers.nearly_optimal import GAP as NEAR_GAP
from solvers.nearly_optimal import nearly_optimal
from solvers.problems.assembly import Assembly
from solvers.programs import Domain, Pattern, Programs
from solvers.recourse import NONE, Valued, value_paths
from solvers.solutions import Settings, Solutions, Status

_GAP, _TRIAL_GAP = 1e-4, 3e-3
"""The search ends when no plan can be cheaper by more than this share of the costs. A trial may end sooner."""
_MOST_ROUNDS = 60
_MANY_INTEGERS, _THEIR_ROUNDS = 40, 2
"""With more integers than this, whole numbers are sought in so many rounds, and are only nearly optimal."""
_LATER_GAP = 0.05
"""The gap for costs that the first period's variables have no direct part in, where cuts were made beforehand."""
_WIDE = 100
_FLAT = 1e-6
"""A slope below this share of the dearest cost is rounding noise."""


class Planned(NamedTuple):
    """The first period of B plans. Late variables hold their means."""

    solutions: Solutions
    """Its `objective` is only what costs and recourse that vary together add to the cost at their means."""
    may_fail: np.ndarray
    """(B,) whether the plan fails on any path"""


class HorizonProgram:
    def __init__(self, unrolled: Unrolled) -> None:
        self.unrolled = unrolled
        self.recourse = recourse_of(unrolled)
        self.whole, _ = unrolled.program(whole=True)
        self.early, self.columns = unrolled.program(whole=False)
        self.is_large = self.early.domain.integer.sum() > _MANY_INTEGERS
        self.links = np.searchsorted(self.columns, self.recourse.link_columns)
        """The master's column of each link."""
        self.chains, self.chain_of_link = np.unique(self.recourse.link_chains, return_inverse=True)
        """The chains that have links, and which of these each link belongs to. The others cost what they cost."""
        open_ends = [np.unique(self.links[np.isinf(bound[self.links])]) for bound in self.early.domain[:2]]
        self.boxed = np.concatenate(open_ends)
        self.box_signs = np.repeat([-1.0, 1.0], list(map(len, open_ends)))
        self.is_first = np.bincount(self.chain_of_link, self.recourse.link_columns < unrolled.n, len(self.chains)) > 0
        """The chains that depend on a variable of the first period."""
        self.first_cuts = FirstCuts.of(self.recourse.blocks, self.chains)
        # A cut's entries are its chain's links, and then the chain's own variable.
        rows = np.append(self.chain_of_link, np.arange(len(self.chains)))
        self.cut_order = np.argsort(rows, kind="stable")
        self.cut_rows = rows[self.cut_order]
        chain_columns = len(self.early.domain.lower) + np.arange(len(self.chains))
        self.cut_columns = np.append(self.links, chain_columns)[self.cut_order]
        self.first_links = np.searchsorted(self.chain_of_link, np.arange(len(self.chains)))

    def solve(self, fixed: np.ndarray, paths: np.ndarray, settings: Settings, exact: bool = True) -> Planned:
        """`fixed` (B, F) holds the parameters of `Unrolled`, and `paths` is (B, H * U, S).

        A trial need not be `exact`, and takes fractions if the program has many integers.
        """
        integer = (exact or not self.is_large) and bool(self.early.domain.integer.any())
        n, recourse, sure = self.unrolled.n, self.recourse, paths.shape[2] == 1
        on_mean_path = _programs(self.whole, fixed)
        if skipped := self.first_cuts is not None and not sure and not len(self.boxed):
            first = Solutions.blank(*on_mean_path.c.shape)
            first.x[:], first.status[:] = 0.0, Status.OPTIMAL
        else:
            first = self.solved(on_mean_path, integer and sure, settings)
        planned = Planned(Solutions.blank(len(fixed), n), np.zeros(len(fixed), bool))
        planned.solutions.status = first.status
        if not len(found := np.flatnonzero(first.found)):
            return planned
        start = np.zeros((len(found), len(self.early.domain.lower)))
        start[:, : len(self.columns)] = first.x[found][:, self.columns]
        search = _Search(self, fixed[found], paths[found] if len(found) < len(paths) else paths, start, settings)
        if not skipped:
            search.play(np.arange(len(found)), start.copy(), -np.inf)
        if not sure:
            search.run(integer, _GAP if exact else _TRIAL_GAP)

        late = np.flatnonzero(recourse.columns[:n] != NONE)
        x = np.empty((len(found), n))
        x[:, self.columns[self.columns < n]] = search.best[:, : n - len(late)]
        x[:, late] = search.valued.columns[:, recourse.columns[late]]
        x[search.status != Status.OPTIMAL] = np.nan
        covariance = np.zeros(len(found))
        if recourse.blocks.varies.any():
            blocks = np.unique(np.searchsorted(recourse.blocks.columns, recourse.columns[late], "right") - 1)
            covariance = search.valued.costs[:, blocks].sum(1) - (on_mean_path.c[found, :n] * x)[:, late].sum(1)
        planned.solutions.fill(found, Solutions(x, covariance, search.status, first.by_scip[found]))
        planned.may_fail[found] = (search.valued.columns[:, recourse.failing] > 1e-9).any(1)
        return planned

    def solved(self, programs: Programs, integer: bool, settings: Settings) -> Solutions:
        if not integer:
            fractions = programs.domain._replace(integer=np.zeros_like(programs.domain.integer))
            return solve_batch(programs._replace(domain=fractions), settings)
        return nearly_optimal(programs, settings) if self.is_large else solve_batch(programs, settings)


class _Search:
    """The masters of B instances, and the best plan of each so far. It begins at the plans `start` for the mean path.

    A master's rows are the model's early ones, then a box around the best plan, and then the cuts. The box keeps the
    links that have no bound from running off while few cuts are known.
    """

    def __init__(
        self, program: HorizonProgram, fixed: np.ndarray, paths: np.ndarray, start: np.ndarray, settings: Settings
    ) -> None:
        self.program, self.fixed, self.paths, self.settings = program, fixed, paths, settings
        count, chains = len(fixed), len(program.chains)
        self.early = early = _programs(program.early, fixed)
        self.unit = fixed[:, DEAREST, None]
        """The master counts the chains' costs in this unit."""
        if program.unrolled.has_later_switches:
            # Beside a fee, the slopes of the cuts would be so small that rounding spoils the master.
            self.unit = np.sqrt(self.unit * fixed[:, CHEAPEST, None])
        self.costs = np.hstack([early.c, np.repeat(self.unit, chains, 1)])
        ends = zip(early.domain, (-np.inf, np.inf, False), strict=True)
        self.domain = Domain(*(np.append(part, np.full(chains, end)) for part, end in ends))
        self.boxed, self.box_signs = program.boxed, program.box_signs
        self.rows = [early.pattern.rows, early.b.shape[1] + np.arange(len(self.boxed))]
        self.columns = [early.pattern.columns, self.boxed]
        self.entries = [early.entries, np.tile(self.box_signs, (count, 1))]
        self.sides = [early.b, np.zeros((count, len(self.boxed)))]

        self.best = start
        self.least = np.full(count, np.inf)
        self.size = np.zeros(count)
        """The sum of the best plan's costs without their signs, to which the gap is relative."""
        self.status = np.full(count, Status.OPTIMAL.value, "U10")
        blocks = program.recourse.blocks
        self.valued = Valued(
            *(np.zeros((count, n)) for n in (len(blocks.varies), len(program.links), len(blocks.lower)))
        )
        """Of the best plan."""

    def run(self, integer: bool, gap: float) -> None:
        """First near the start and with fractions allowed, and then anywhere."""
        if (first_cuts := self.program.first_cuts) is not None:
            self._cut_at(first_cuts.links(self.fixed, self.paths, len(self.program.links)))
        radius = 0.5 * np.abs(self.best[:, self.boxed]) + self.paths.std(2).mean(1, keepdims=True)
        # As fractions, switches lead to plans so unlike the whole ones that their cuts are of no use.
        if self.program.is_large or not self.program.unrolled.has_later_switches:
            self._improve(radius, False, _MOST_ROUNDS, max(gap, _TRIAL_GAP * (integer and not self.program.is_large)))
        if integer:
            whole = self.early.domain.integer
            self.least[(np.abs(self.best - self.best.round())[:, whole] > 1e-9).any(1)] = np.inf
            self.best[:, whole] = self.best[:, whole].round() + 0.0
        if integer or len(self.boxed):
            # A positive entry may force a link that far, as a minimum order does. A big-M is negative, and only allows.
            radius = _WIDE * (radius + self.early.entries.max(1, initial=1, keepdims=True))
            rounds, gap = (_THEIR_ROUNDS, NEAR_GAP) if integer and self.program.is_large else (_MOST_ROUNDS, gap)
            self._improve(radius, integer, rounds, gap)

    def _cut_at(self, links: np.ndarray) -> None:
        """Make a cut for each chain at each of some values (K, B, L) of the links."""
        program, everyone = self.program, np.arange(len(self.best))
        blocks, chosen = program.recourse.blocks, np.tile(everyone, len(links))
        valued = value_paths(blocks, self.fixed, self.paths, chosen, np.concatenate(links), self.settings.threads)
        slopes = valued.slopes.reshape(links.shape) / self.unit
        paid = valued.costs[:, blocks.chains[program.chains]].reshape(*links.shape[:2], -1) / self.unit
        # Where the slope is as at the value before, so is the cut.
        changes = np.abs(np.diff(slopes[..., program.first_links], axis=0, prepend=np.inf)) > _FLAT
        for each in zip(changes, slopes, links, paid, strict=True):
            self._add_cuts(everyone, *each)

    def _improve(self, radius: np.ndarray, integer: bool, rounds: int, gap: float) -> None:
        """Solve the masters and play their plans, for as long as those promise to be cheaper."""
        active = np.arange(len(self.best))
        for _ in range(rounds):
            self.sides[1] = self.box_signs * self.best[:, self.boxed] + radius
            entries, sides = (np.hstack([part[active] for part in parts]) for parts in (self.entries, self.sides))
            pattern = Pattern.of(np.concatenate(self.rows), np.concatenate(self.columns), sides.shape[1])
            masters = Programs(self.costs[active], pattern, entries, sides, self.domain)
            found = self.program.solved(masters, integer, self.settings)
            lacking = ~found.found & np.isinf(self.least[active])
            self.status[active[lacking]] = found.status[lacking]
            promising = found.found & (self.least[active] - found.objective > gap * self.size[active])
            if not len(active := active[promising]):
                return
            plans, claimed = np.hsplit(found.x[promising], [self.best.shape[1]])
            missed = self.play(active, plans, claimed * self.unit[active])
            going = self.least[active] - found.objective[promising] > gap * self.size[active]
            if self.program.first_cuts is not None:
                first, later = (
                    missed[:, self.program.is_first == each].sum(1) / self.size[active].clip(min=1e-300)
                    for each in (True, False)
                )
                going &= (first > gap) | (later > _LATER_GAP)
            if not len(active := active[going]):
                return

    def play(self, active: np.ndarray, plans: np.ndarray, claimed: np.ndarray | float) -> np.ndarray:
        """Play the `active` instances' plans, and keep the best.

        Returns by how much each chain's cost was `claimed` too low, and cuts that off.
        """
        program, links = self.program, plans[:, self.program.links]
        blocks = program.recourse.blocks
        valued = value_paths(blocks, self.fixed, self.paths, active, links, self.settings.threads)
        paid = np.add.reduceat(valued.costs, blocks.chains[:-1], 1)[:, program.chains]
        costs = np.hstack([self.early.c[active] * plans, paid])
        better = costs.sum(1) < self.least[active]
        news = plans, costs.sum(1), np.abs(costs).sum(1), *valued
        for kept, new in zip((self.best, self.least, self.size, *self.valued), news, strict=True):
            kept[active[better]] = new[better]
        if len(program.chains) and self.paths.shape[2] > 1:
            needed = paid - claimed > 0.1 * _GAP * self.size[active, None] / len(program.chains)
            self._add_cuts(active, needed, valued.slopes / self.unit[active], links, paid / self.unit[active])
        return paid - claimed

    def _add_cuts(
        self, active: np.ndarray, needed: np.ndarray, slopes: np.ndarray, links: np.ndarray, paid: np.ndarray
    ) -> None:
        """A row for each chain that any instance needs one for. It is empty for the others, which it leaves alone."""
        program, kept = self.program, np.asarray(needed.any(0))
        slopes = np.where(np.abs(slopes) < _FLAT, 0.0, slopes)
        sides = np.zeros((len(self.best), len(kept)))
        sides[active] = needed * (np.add.reduceat(slopes * links, program.first_links, 1) - paid)
        entries = np.zeros((len(self.best), len(program.cut_rows)))
        entries[active] = np.hstack([slopes, -np.ones_like(paid)])[:, program.cut_order] * needed[:, program.cut_rows]
        in_kept = kept[program.cut_rows]
        self.rows.append(sum(part.shape[1] for part in self.sides) + (np.cumsum(kept) - 1)[program.cut_rows[in_kept]])
        self.columns.append(program.cut_columns[in_kept])
        self.entries.append(entries[:, in_kept])
        self.sides.append(sides[:, kept])


def _programs(assembly: Assembly, fixed: np.ndarray) -> Programs:
    return assembly.programs(fixed[:, 1:], fixed[:, :0], np.zeros((1, len(assembly.pattern.starts) - 1)))[0]
