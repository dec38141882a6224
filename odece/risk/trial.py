"""Tries margins on instances whose truth is known, and solves only those whose fate is in doubt."""

from collections.abc import Callable

import torch
from torch import Tensor
from tqdm import tqdm

from datamodules.instances import Batch, Measure
from odece.decisions.outcomes import Outcome, Solved
from odece.decisions.planner import Outlook, Planner
from odece.risk.tradeoff import MOST_MARGIN, Rate, TradeOff
from solvers.problems import LinearProblem
from solvers.problems.derived import unknown_only_in_sides

_AT_ONCE = 256


class Trial:
    """`outlook(margin)` gives what the plans of a batch rest on, at that margin.

    Where the unknowns are all right-hand sides, two facts spare most solves. If the cautious forecast is stricter than
    the truth in every row, then any solution is feasible. And a problem that has a solution at one margin has one at
    every smaller margin.
    """

    def __init__(self, planner: Planner, outlook: Callable[[float], Outlook], batch: Batch, measure: Measure) -> None:
        self.planner, self.outlook, self.batch, self.measure = planner, outlook, batch, measure
        problem = planner.problem
        exact = planner.solver.settings.time_limit is None
        self._can_spare = isinstance(problem, LinearProblem) and exact and unknown_only_in_sides(problem)
        self._solvable_up_to = batch.known.new_full((len(batch.known),), -torch.inf)
        self._tried_widest = False

    def curve(self) -> TradeOff:
        problem = self.planner.problem
        # Profits and priced shortfalls leave optima near zero, where a mean of relative regrets is mostly noise.
        steady = problem.unknown_costs or self.planner.needs_scenarios
        regret = Outcome.normalised_regret if steady else Outcome.regret
        return TradeOff(self.outcome, self.rate if self._can_spare else None, regret)

    def outcome(self, margin: float, places: Tensor | None = None) -> Outcome:
        """Of all the instances, or of those at some `places`."""
        places = torch.arange(len(self.batch.known), device=self.batch.known.device) if places is None else places
        outlook, pieces = self.outlook(margin), []
        with tqdm(total=len(places), desc=f"Trying a margin of {margin:g}", leave=False, delay=3) as progress:
            for part in places.split(_AT_ONCE):
                pieces.append(self.planner.solve(outlook.take(part)))
                progress.update(len(part))
        solved = Solved(*map(torch.cat, zip(*pieces, strict=True)))
        known_before = self._solvable_up_to[places]
        self._solvable_up_to[places] = torch.where(solved.found, known_before.clamp(min=margin), known_before)
        labels = Batch(torch.empty(0), *(part[places] for part in self.batch[1:]))
        return Outcome.of(self.planner.problem, solved, labels, self.measure)

    def rate(self, margin: float) -> Rate:
        problem, batch, (unknown, tightening) = self.planner.problem, self.batch, self.outlook(margin).cautious
        if not self._tried_widest:
            self._tried_widest = True
            self.outcome(MOST_MARGIN)
        x = batch.known.new_zeros(len(batch.known), len(problem.variables))
        stricter = problem.g(x, batch.known, unknown) + tightening > problem.g(x, batch.known, batch.unknown)
        safe = stricter.all(1) & (self._solvable_up_to >= margin)
        feasible, found = safe.double() if self.measure == "rows" else safe.clone(), safe.clone()
        if len(doubtful := (~safe).nonzero()[:, 0]):
            found[doubtful], feasible[doubtful], _, _ = self.outcome(margin, doubtful)
        return Rate.of(feasible, found)
