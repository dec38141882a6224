"""Infeasibility against regret, as the safety margin varies."""

import math
from collections.abc import Callable
from typing import NamedTuple

from odece.metrics import Outcome, Regret

LEAST_MARGIN, MOST_MARGIN = -6, 12
_LADDER = (0, 1, 2, 3, 4, 6, 8, MOST_MARGIN)


class Point(NamedTuple):
    """How a set of instances fares at one margin."""

    margin: float
    infeasibility: float
    regret: float
    no_solution: float
    instances: int

    @property
    def failures(self) -> int:
        return round(self.infeasibility * self.instances)


class TradeOff:
    """The curve of a model on a set of instances. `outcome(margin)` solves them all, and is called once a margin."""

    def __init__(self, outcome: Callable[[float], Outcome]) -> None:
        self._outcome = outcome
        self._points: dict[float, Point] = {}

    def at(self, margin: float) -> Point:
        margin = round(margin, 9)
        if margin not in self._points:
            outcome, regret = self._outcome(margin), Regret()
            regret.update(Outcome(*(part.cpu() for part in outcome)))
            failed, missing = ((~flags).double().mean().item() for flags in (outcome.feasible, outcome.found))
            self._points[margin] = Point(
                margin, failed, float(regret.total / regret.count), missing, len(outcome.found)
            )
        return self._points[margin]

    @property
    def points(self) -> list[Point]:
        """Those measured so far, by margin."""
        return sorted(self._points.values())

    def matched(self, risk: float) -> Point:
        """Where the curve crosses an infeasibility of `risk`, interpolated between margins a sixteenth apart.

        If it never does, the point that comes nearest.
        """
        safe = 2
        while self.at(safe).infeasibility > risk:
            if safe == MOST_MARGIN or self.at(safe).no_solution > risk:
                # Past here the margin itself leaves problems without a solution, so look below instead.
                below = (margin for margin in range(1, LEAST_MARGIN - 1, -1) if self.at(margin).infeasibility <= risk)
                if (found := next(below, None)) is None:
                    return min(self.points, key=lambda point: (point.infeasibility, point.margin))
                safe = found
            else:
                safe += 1
        while self.at(safe - 1).infeasibility <= risk:
            if (safe := safe - 1) == LEAST_MARGIN:
                return self.at(safe)
        under, over = self.at(safe), self.at(safe - 1)
        for _ in range(4):
            middle = self.at((under.margin + over.margin) / 2)
            under, over = (middle, over) if middle.infeasibility <= risk else (under, middle)
        if math.isnan(over.regret):
            return under
        share = (risk - under.infeasibility) / (over.infeasibility - under.infeasibility)
        margin, _, regret, no_solution = (a + share * (b - a) for a, b in zip(under[:4], over[:4], strict=True))
        return Point(margin, risk, regret, no_solution, under.instances)

    def safest(self) -> float:
        """A margin well inside the range that fails least: the middle one of those that tie."""
        least = min(self.at(margin).failures for margin in _LADDER)
        tied = [margin for margin in _LADDER if self.at(margin).failures == least]
        return tied[len(tied) // 2]

    def trace(self, start: float) -> list[Point]:
        """Measure margins from `start` downward, until half of the decisions fail for being too bold."""
        margin = start
        while margin > LEAST_MARGIN and (self.at(margin).infeasibility - self.at(margin).no_solution) < 0.5:
            margin -= 0.25 if margin <= 4 else 1
        return self.points
