"""Checks of what a certificate assumes: that instances are fresh, independent, and like those to come."""

import numpy as np
import torch
from scipy.special import bdtrc
from torch import Tensor

from odece.risk.certificate import CannotCertify
from odece.risk.tradeoff import Rate
from surefoot_base.errors import InputError

_REFUTED_BY_CHANCE = 0.002
"""A certificate that is right is called refuted at most this often."""
_DRIFT_BY_CHANCE = 0.0001
"""A table whose order means nothing is said to drift at most this often."""
_LAST_SHARES = (0.05, 0.15, 0.3)
_ADVICE = "Give the task a `time`, so that its risk is tracked, or fit on recent rows only."


class Refuted(CannotCertify):
    """Instances that played no part in a certificate failed too often for it to be right."""


def require_upheld(rate: Rate, risk: float) -> None:
    """Refuse a certificate for `risk`, if the failures of held-out instances would be very rare at that risk."""
    if rate.failures and bdtrc(rate.failures - 1, rate.instances, risk) < _REFUTED_BY_CHANCE:
        raise Refuted(
            f"A certificate of at most {100 * risk:g}% does not hold: of {rate.instances} held-out instances, "
            f"{rate.infeasibility:.0%} fail. The data has probably drifted. {_ADVICE}"
        )


def require_steady(breaches: np.ndarray, risk: float, name: str) -> None:
    """Refuse a table whose last rows fail far more often than `risk`, at a margin that meets it on the rows before.

    `breaches` says for each row, in order, by how much its plan breaks its worst constraint. If the order means
    nothing, the number of last rows beyond a given rank of the others is beta-binomial, whatever the errors are like.
    """
    from scipy.stats import betabinom

    for share in _LAST_SHARES:
        earlier, last = np.split(breaches, [round((1 - share) * len(breaches))])
        rank = max(1, round(risk * len(earlier)))
        failures = int((last > np.sort(earlier)[-rank]).sum())
        chance = betabinom.sf(failures - 1, len(last), rank, len(earlier) + 1 - rank)
        # A long table can prove a drift that is too slight to matter.
        matters = failures > (risk + min(1.5 * risk, 0.2)) * len(last)
        if matters and chance < _DRIFT_BY_CHANCE / len(_LAST_SHARES):
            raise InputError(
                f"{name}: the table drifts. At a margin for a risk of {100 * risk:g}% on its earlier rows, "
                f"{failures / len(last):.0%} of the plans for its last rows fail. {_ADVICE} If the order of the rows "
                "means nothing, state `split: random`."
            )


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
