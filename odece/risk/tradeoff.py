"""Infeasibility against regret, as the safety margin varies."""

import math
from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor

from odece.decisions.outcomes import Outcome

LEAST_MARGIN, MOST_MARGIN = -6, 12
_LADDER = (0, 1, 2, 3, 4, 6, 8, MOST_MARGIN)


class Rate(NamedTuple):
    """How often a set of instances fails at one margin."""

    infeasibility: float
    no_solution: float
    instances: int
    by_rows: bool
    """Whether an instance can fail in part."""

    @classmethod
    def of(cls, feasible: Tensor, found: Tensor) -> "Rate":
        failed, missing = ((1 - flags.double()).mean().item() for flags in (feasible, found))
        return cls(failed, missing, len(found), feasible.is_floating_point())

    @property
    def failures(self) -> int:
        """Parts of failures are rounded up."""
        return math.ceil(self.infeasibility * self.instances - 1e-6)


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
    """The curve of a policy on a set of instances. Each function is called at most once for a margin.

    Args:
        outcome: Solves all the instances at a margin.
        rate: A cheaper way to count the failures alone, if there is one.
        regret: Sums up an outcome's costs.
    """

    def __init__(
        self,
        outcome: Callable[[float], Outcome],
        rate: Callable[[float], Rate] | None = None,
        regret: Callable[[Outcome], float] = Outcome.regret,
    ) -> None:
        self._outcome, self._rate, self._regret = outcome, rate, regret
        self._points: dict[float, Point] = {}
        self._rates: dict[float, Rate] = {}

    def at(self, margin: float) -> Point:
        margin = round(margin, 9)
        if margin not in self._points:
            outcome = Outcome(*(part.cpu() for part in self._outcome(margin)))
            failed, missing, instances, _ = self._rates.setdefault(margin, Rate.of(outcome.feasible, outcome.found))
            self._points[margin] = Point(margin, failed, self._regret(outcome), missing, instances)
        return self._points[margin]

    def rate(self, margin: float) -> Rate:
        margin = round(margin, 9)
        if margin not in self._rates:
            if self._rate is None:
                self.at(margin)
            else:
                self._rates[margin] = self._rate(margin)
        return self._rates[margin]

    def crossing(self, risk: float) -> tuple[float, float]:
        """Margins a sixteenth apart, of which the first meets `risk` and the second does not.

        If the curve never crosses it, both are the margin that comes nearest.
        """

        def meets(margin: float) -> bool:
            return self.rate(margin).infeasibility <= risk

        safe = 2
        while not meets(safe):
            if safe == MOST_MARGIN or self.rate(safe).no_solution > risk:
                # Past here the margin itself leaves problems without a solution, so look below instead.
                if (found := next(filter(meets, range(1, LEAST_MARGIN - 1, -1)), None)) is None:
                    nearest = min(self._rates, key=lambda margin: (self._rates[margin].infeasibility, margin))
                    return nearest, nearest
                safe = found
            else:
                safe += 1
        while meets(safe - 1):
            if (safe := safe - 1) == LEAST_MARGIN:
                return safe, safe
        under, over = float(safe), float(safe - 1)
        for _ in range(4):
            middle = (under + over) / 2
            under, over = (middle, over) if meets(middle) else (under, middle)
        return under, over

    def matched(self, risk: float) -> Point:
        """Where the curve crosses an infeasibility of `risk`, interpolated. If it never does, the nearest point."""
        under, over = map(self.at, self.crossing(risk))
        if under.margin == over.margin or math.isnan(over.regret):
            return under
        share = (risk - under.infeasibility) / (over.infeasibility - under.infeasibility)
        margin, _, regret, no_solution = (a + share * (b - a) for a, b in zip(under[:4], over[:4], strict=True))
        return Point(margin, risk, regret, no_solution, under.instances)

    def safest(self) -> float:
        """A margin well inside the range that fails least: the middle one of those that tie."""
        least = min(self.rate(margin).infeasibility for margin in _LADDER)
        tied = [margin for margin in _LADDER if self.rate(margin).infeasibility == least]
        return tied[len(tied) // 2]

    def trace(self, start: float) -> list[Point]:
        """Measure margins from `start` downward, until half of the plans fail for being too bold."""
        margin = start
        while margin > LEAST_MARGIN and (self.at(margin).infeasibility - self.at(margin).no_solution) < 0.5:
            margin -= 0.5 if margin <= 4 else 1
        return sorted(self._points.values())
