"""Checks of what a certificate assumes: that instances are fresh, independent, and like those to come."""

from typing import NamedTuple

import torch
from scipy.special import bdtrc
from torch import Tensor

from odece.risk.tradeoff import Rate

_BY_CHANCE = 0.002
"""A certificate that is right is called refuted at most this often."""


class Refutation(NamedTuple):
    """Instances that played no part in a certificate, and failed too often for it to be right."""

    risk: float
    infeasibility: float
    instances: int

    def __str__(self) -> str:
        return (
            f"The certificate of at most {100 * self.risk:g}% does not hold: on {self.instances} held-out instances, "
            f"infeasibility was {self.infeasibility:.0%}. The data has probably drifted. Train again on recent "
            "history, or give the task a `time`, so that its risk is tracked."
        )


def refutation(rate: Rate, risk: float) -> Refutation | None:
    """None, unless so many failures would be very rare at an infeasibility of `risk`."""
    if rate.failures and bdtrc(rate.failures - 1, rate.instances, risk) < _BY_CHANCE:
        return Refutation(risk, rate.infeasibility, rate.instances)
    return None


def repeats_training(marks: Tensor, seen: Tensor) -> bool:
    """Fresh discrete rows repeat old ones by chance: about as often as those did each other, and in no order."""
    repeats, rest = 1 - len(seen.unique()) / len(seen), iter(marks.tolist())
    in_order = len(marks) < 5 * len(seen) and all(mark in rest for mark in seen[: len(seen) // 2].tolist())
    return in_order or int(torch.isin(marks, seen).sum()) > 3 * repeats * len(marks) + 2


def repeats_beyond_chance(marks: Tensor, seen: Tensor) -> int:
    """How many of the `marks` repeat an earlier one, if that is far more than in the rows `seen` in training, or 0."""
    sample = marks[: len(seen)]
    # Repeats grow with the size of a sample, so those of training are counted in stretches of the same size.
    by_chance = max(len(part) - len(part.unique()) for part in seen.split(len(sample)))
    expected_pairs = _equal_pairs(seen) * (len(marks) / len(seen)) ** 2
    repeated = len(sample) - len(sample.unique())
    if _equal_pairs(marks) > 3 * expected_pairs + 5 or repeated > by_chance + 4 * by_chance**0.5 + 3:
        return len(marks) - len(marks.unique())
    return 0


def _equal_pairs(marks: Tensor) -> int:
    counts = marks.unique(return_counts=True)[1]
    return int((counts * (counts - 1)).sum()) // 2
