"""The smallest margin whose infeasibility is within a target, with a stated confidence.

Margins are tested in a fixed sequence, from a cautious start chosen on validation data down to the first that fails an
exact binomial test. A wrong certificate needs the first unsafe margin of that sequence to pass its one test, so the
confidence holds for the whole search, whether or not infeasibility falls steadily with the margin.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, betaincinv

from odece.tradeoff import LEAST_MARGIN, Point, TradeOff
from surefoot_base.errors import InputError, require

_MOST_INSTANCES = 1_000_000


class Certificate(NamedTuple):
    """With this confidence, infeasibility at the margin is at most the target, on instances like those tested."""

    max_infeasibility: float
    confidence: float
    margin: float
    instances: int
    failures: int


class CannotCertify(InputError):
    """The data does not support the target."""


def require_target(max_infeasibility: float, confidence: float) -> None:
    require(0 < max_infeasibility < 1, "max_infeasibility", max_infeasibility, "between 0 and 1, such as 0.05")
    require(0 < confidence < 1, "confidence", confidence, "between 0 and 1, such as 0.95")


def certify(curve: TradeOff, start: float, max_infeasibility: float, confidence: float) -> Certificate:
    """Search a curve of instances that played no part in training, selection or the choice of `start`."""
    require_target(max_infeasibility, confidence)
    passed = None
    for margin in _sequence(start):
        point = curve.at(margin)
        if bdtr(point.failures, point.instances, max_infeasibility) > 1 - confidence:
            break
        passed = point
    if passed is None:
        raise CannotCertify(_shortfall(curve.at(start), max_infeasibility, confidence))
    return Certificate(max_infeasibility, confidence, passed.margin, passed.instances, passed.failures)


def _sequence(start: float) -> Iterator[float]:
    """Steps are coarse where margins are too wide to be of much use."""
    twentieths = round(20 * start)
    while twentieths >= 20 * LEAST_MARGIN:
        yield twentieths / 20
        twentieths -= 5 if twentieths > 80 else 1


def _shortfall(point: Point, target: float, confidence: float) -> str:
    """Why the first test failed, and what would pass it."""
    n, failures = point.instances, point.failures
    reachable = 1.0 if failures == n else betaincinv(failures + 1, n - failures, confidence)
    opening = (
        f"{n} instances cannot certify an infeasibility of {target:g} with confidence {confidence:g}: {failures} "
        f"fail at the safest margin, which certifies {math.ceil(reachable * 1000) / 1000:g}."
    )
    sizes = np.arange(n + 1, _MOST_INSTANCES)
    enough = bdtr(np.ceil(sizes * point.infeasibility), sizes, target) <= 1 - confidence
    if enough.any():
        return f"{opening} At that rate of failure it would take {sizes[enough.argmax()]} instances."
    fewest = math.ceil(math.log(1 - confidence) / math.log1p(-target))
    return f"{opening} More instances will not help at that rate of failure; with none failing it would take {fewest}."
