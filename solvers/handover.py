"""One instance that the compiled solver did not prove, solved by HiGHS or SCIP.

Both work to tolerances, within which huge bounds, huge costs and big-Ms lead them to wrong optima. So each of these
is first taken out of the program, in a way that can be checked afterwards, and no claimed solution is taken on trust.
"""

from collections.abc import Iterator

import numpy as np

from solvers import highs
from solvers.branching import branch
from solvers.clock import Clock
from solvers.programs import HUGE, INFINITE, Program, Switches
from solvers.scaling import in_units, scaled, substituted
from solvers.solutions import Answer, Backend, Status
from solvers.tightening import capped, leverage, switched, tightened, yardsticks
from surefoot_base.errors import InputError

_HARMLESS = 1e4
"""A big-M up to this is left as it is."""
_TRUSTED = 1e6
"""HiGHS and SCIP get no big-M that is more than this many times a typical continuous value."""
_PENALTY = 1e6
"""Costs that stand this many times above all the others are penalties."""


class Handover:
    """The steps for one instance, from the outermost in. An inner step gives None for what it cannot prove."""

    def __init__(self, backend: Backend, clock: Clock) -> None:
        self.backend, self.clock = backend, clock

    def solve(self, program: Program) -> Answer:
        """Huge bounds are left out first. A solution that keeps within them anyway is optimal with them."""
        stated, opened = program.domain.opened(INFINITE), program.domain.opened(HUGE)
        answer = self._without_penalties(program._replace(domain=opened))
        fits = answer and answer.status != Status.UNBOUNDED and (answer.x is None or stated.contains(answer.x))
        if not fits and not np.array_equal(stated, opened):
            answer = self._without_penalties(program._replace(domain=stated))
        if answer is None and self.clock.left:
            raise InputError(
                "No solver could prove an instance's optimum, since its numbers span too wide a range. "
                "Make each big-M coefficient as small as it can be, or give its variables bounds."
            )
        answer = answer or Answer(Status.NOT_FOUND)
        return answer._replace(by_scip=answer.by_scip or self.backend == "scip")

    def _without_penalties(self, program: Program) -> Answer | None:
        """Penalties are lowered first. A solution that pays none of them even then is optimal with them."""
        c, (lower, upper, _) = program.c, program.domain
        costs = np.sort(np.abs(c[c != 0]))
        jumps = costs[1:] / costs[:-1]
        if not (jumps >= _PENALTY).any():
            return self._solve(program)
        ordinary, unpaid = costs[np.flatnonzero(jumps >= _PENALTY)[-1]], np.where(c > 0, lower, upper)
        penalised = (np.abs(c) > ordinary) & np.isfinite(unpaid)
        known = None
        for cap in (1e4 * ordinary, 1e7 * ordinary):
            answer = self._solve(program._replace(c=np.where(penalised, c.clip(-cap, cap), c)))
            if answer and answer.status == Status.INFEASIBLE:
                return answer
            if answer and answer.x is not None:
                if (answer.x == unpaid)[penalised].all():
                    return answer
                known = answer._replace(status=Status.FEASIBLE)
        answer = self._solve(program)
        if not self.clock.left and not (answer and answer.x is not None):
            return known
        if answer and answer.status == Status.OPTIMAL:
            # The ordinary costs were lost beside the penalty that is paid, so they get a solve of their own.
            rest = self._solve(substituted(_fixing(program, penalised, answer.x)))
            if rest and rest.status == Status.OPTIMAL:
                return rest
        return answer

    def _solve(self, program: Program) -> Answer | None:
        if not (program.domain.integer & (program.domain.lower < program.domain.upper)).any():
            return self._continuous(program, self.backend)
        if leverage(program) <= _HARMLESS:
            return self._search(program, _without_slack_entries(program))
        return self._with_big_m(program)

    def _continuous(self, program: Program, backend: Backend = "auto") -> Answer | None:
        """For a program whose integers are all fixed."""
        plain = substituted(program)
        if (plain.b[np.diff(plain.pattern.starts) == 0] < 0).any():
            return Answer(Status.INFEASIBLE)
        if (program.domain.lower == program.domain.upper).all():
            return Answer(Status.OPTIMAL, program.domain.lower + 0.0)
        for answer in self._vertices(scaled(plain), backend):
            if answer.x is None:
                return answer
            for x in (program.domain.clean(answer.x), answer.x):
                if not program.broken(x).any():
                    return answer._replace(x=x)
        return None

    def _with_big_m(self, program: Program) -> Answer | None:
        """Any solution caps the cost of the optimum. That bounds its variables, and so the big-Ms that it needs."""
        relaxed = highs.relax(scaled(program), self.clock)
        if relaxed and relaxed.x is None:
            return relaxed
        # From here on the relaxation is only a guide, so one with smaller big-Ms will do if the true one failed.
        relaxed = relaxed or highs.relax(scaled(capped(program, 1e8 * yardsticks(program))), self.clock)
        x = np.zeros(len(program.c)) if relaxed is None or relaxed.x is None else relaxed.x
        used = np.abs(x[~program.domain.integer & (program.domain.clean(x) != 0)])
        typical = float(np.median(used)) if len(used) else 1.0
        tight = tightened(program)
        if leverage(tight) <= _HARMLESS * typical:
            return self._search(program, tight, typical)
        best = self._complete(program, np.ceil(x).clip(*program.domain[:2]))
        if not best or best.x is None:
            guess = capped(tight, _HARMLESS * typical * yardsticks(tight))
            best = next(self._checked(program, guess, typical), None)
        if best and best.status == Status.UNBOUNDED:
            return best
        if best and best.x is not None:
            tight = tightened(program, program.c @ best.x + 100 * program.gap(best.x))
        return self._search(program, tight, typical, best.x if best else None)

    def _search(
        self, program: Program, tight: Program, typical: float = 1.0, start: np.ndarray | None = None
    ) -> Answer | None:
        """The first claim about `tight` that passes its checks, and that the known solution `start` does not refute."""
        ceiling = np.inf if start is None else program.c @ start + program.gap(start)
        for answer in self._checked(program, tight, typical):
            if start is None or (answer.x is not None and program.c @ answer.x <= ceiling):
                return answer
        return branch(tight, start, lambda x: self._complete(program, x), self.clock)

    def _checked(self, program: Program, tight: Program, typical: float) -> Iterator[Answer]:
        """Claims about `tight`. A solution must cost what was claimed once its integers are whole, in `program`."""
        tight, units = in_units(tight, typical)
        switches: Switches = {}
        if leverage(tight) > _TRUSTED:
            tight, switches = switched(tight, _HARMLESS)
            if leverage(tight) > _TRUSTED:
                return
        for claim in self._claims(scaled(tight), switches):
            if claim.x is None:
                yield claim
            elif (whole := self._complete(program, claim.x)) and whole.x is not None:
                error = abs(program.c @ (whole.x - claim.x * units))
                if claim.status == Status.FEASIBLE or error <= program.gap(whole.x):
                    yield claim._replace(x=whole.x)

    def _complete(self, program: Program, x: np.ndarray) -> Answer | None:
        """The best vertex with the integers of `x`, rounded. It is quick, and is also needed once time is up."""
        integer = program.domain.integer
        return Handover("auto", Clock())._continuous(_fixing(program, integer, x.round() + 0.0))

    def _vertices(self, program: Program, backend: Backend) -> Iterator[Answer]:
        if backend == "auto" and (answer := highs.relax(program, self.clock)):
            yield answer
        yield from self._by_scip(program, {}, lean=True)

    def _claims(self, program: Program, switches: Switches) -> Iterator[Answer]:
        """HiGHS is clearly faster on sparse programs, and SCIP on dense ones. Only SCIP takes switches."""
        if self.backend == "auto" and not program.is_dense and not switches:
            for lean in (True, False):
                if self.clock.left and (answer := highs.search(program, self.clock, lean)):
                    yield answer
                    break
        yield from self._by_scip(program, switches, lean=program.is_dense)

    def _by_scip(self, program: Program, switches: Switches, lean: bool) -> Iterator[Answer]:
        from solvers import scip

        attempts: list[scip.Attempt] = ["lean", "full", "strict"] if lean else ["full", "strict"]
        for attempt in attempts:
            if self.clock.left and (answer := scip.search(program, self.clock, attempt, switches)):
                yield answer


def _fixing(program: Program, fixed: np.ndarray, x: np.ndarray | None) -> Program:
    assert x is not None
    return program.within(*(np.where(fixed, x, bound) for bound in program.domain[:2]))


def _without_slack_entries(program: Program) -> Program:
    """With smaller big-Ms in rows over binaries, such as `x1 + x2 <= 1e9 * y`, if it has any."""
    magnitudes = np.abs(program.entries)
    wide = program.pattern.largest(magnitudes) > _HARMLESS * program.pattern.least(magnitudes)
    return tightened(program) if wide.any() else program
