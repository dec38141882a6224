"""The smallest margin whose infeasibility is within a target, with a stated confidence.

Margins are tested in a fixed sequence, from a cautious start chosen on validation data down to the first that fails an
exact binomial test. A wrong certificate needs the first unsafe margin of that sequence to pass its one test, so the
confidence holds for the whole search, whether or not infeasibility falls steadily with the margin.

The start itself may fail, if it is so wide that problems have no solution. Then smaller starts are tried. A test on
counts never uses up all the chance of error that it is allowed, and those starts share what it leaves.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, betaincinv, rel_entr

from odece.risk.tradeoff import LEAST_MARGIN, Rate, TradeOff
from surefoot_base.errors import InputError, require

_MOST_INSTANCES, _SIZES_AT_ONCE = 1_000_000, 1_000
_OTHER_STARTS = (4, 3, 2.5, 2, 1.5, 1)
_KEPT_BY_ROWS = 0.2
"""The share of the chance of error that a test by rows leaves for the other starts."""


class Certificate(NamedTuple):
    """With this confidence, infeasibility at the margin is at most the risk, on instances like those tested."""

    risk: float
    confidence: float
    margin: float
    instances: int
    failures: int


class CannotCertify(InputError):
    """The data does not support the target."""


def require_target(risk: float, confidence: float) -> None:
    require(0 < risk < 1, "max_infeasibility", risk, "between 0 and 1, such as 0.05")
    require(0 < confidence < 1, "confidence", confidence, "between 0 and 1, such as 0.95")


def certify(curve: TradeOff, start: float, risk: float, confidence: float) -> Certificate:
    """Search a curve of instances that played no part in training, selection or the choice of `start`."""
    require_target(risk, confidence)
    first, allowed = curve.rate(start), 1 - confidence
    if first.by_rows:
        level = used = (1 - _KEPT_BY_ROWS) * allowed
    else:
        chances = bdtr(np.arange(first.instances + 1), first.instances, risk)
        level, used = allowed, chances[chances <= allowed].max(initial=0)
    others = [other for other in _OTHER_STARTS if other < start]
    for begin, chance in [(start, level), *((other, (allowed - used) / len(others)) for other in others)]:
        passed = None
        for margin in _sequence(begin):
            if _chance_if_unsafe(curve.rate(margin), risk) > chance:
                break
            passed = margin
        if passed is not None:
            return Certificate(risk, confidence, passed, first.instances, curve.rate(passed).failures)
    raise CannotCertify(_shortfall(first, risk, confidence, level))


def _chance_if_unsafe(rate: Rate, risk: float) -> float:
    """At most how likely so few failures are, if the true infeasibility is above the risk.

    An instance's rows do not fail independently, so a share of rows gets the bound of Hoeffding and Bentkus, which
    holds for any loss between 0 and 1.
    """
    binomial = float(bdtr(rate.failures, rate.instances, risk))
    if not rate.by_rows:
        return binomial
    seen = min(rate.infeasibility, risk)
    return min(math.e * binomial, math.exp(-rate.instances * (rel_entr(seen, risk) + rel_entr(1 - seen, 1 - risk))))


def _sequence(start: float) -> Iterator[float]:
    """Steps are coarse where margins are too wide to be of much use."""
    twentieths = round(20 * start)
    while twentieths >= 20 * LEAST_MARGIN:
        yield twentieths / 20
        twentieths -= 5 if twentieths > 80 else 1


def _shortfall(rate: Rate, target: float, confidence: float, level: float) -> str:
    """Why the first test failed, and what would pass it."""
    n, failures = rate.instances, rate.failures
    level /= math.e if rate.by_rows else 1
    reachable = 1.0 if failures == n else betaincinv(failures + 1, n - failures, 1 - level)
    failing = f"{rate.infeasibility:.1%} of rows" if rate.by_rows else failures
    opening = (
        f"{n} instances cannot certify an infeasibility of {target:g} with confidence {confidence:g}: {failing} "
        f"fail at the safest margin, which certifies {math.ceil(reachable * 1000) / 1000:g}."
    )
    for first in range(n + 1, _MOST_INSTANCES, _SIZES_AT_ONCE) if rate.infeasibility < target else ():
        sizes = np.arange(first, first + _SIZES_AT_ONCE)
        if (enough := bdtr(np.ceil(sizes * rate.infeasibility), sizes, target) <= level).any():
            return f"{opening} At that rate of failure it would take {sizes[enough.argmax()]} instances."
    fewest = math.ceil(math.log(level) / math.log1p(-target))
    return f"{opening} More instances will not help at that rate of failure; with none failing it would take {fewest}."
