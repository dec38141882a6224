"""Odece's two losses. `g` is (B, M): each row's value at a solution, under the predicted parameters."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor

Activation = Literal["softplus", "relu"]
Reduction = Literal["experiments", "text"]


class Hinge(NamedTuple):
    """`activation(margin + value)`, where softplus has a sharpness."""

    activation: Activation
    margin: float
    sharpness: float

    def __call__(self, value: Tensor) -> Tensor:
        if self.activation == "relu":
            return torch.relu(self.margin + value)
        return torch.nn.functional.softplus(self.margin + value, self.sharpness)


def infeasibility_penalty(g: Tensor, violated: Tensor, hinge: Hinge, reduction: Reduction) -> Tensor:
    """IPL (Eq. 10 to 12), for `g` at the predicted solutions, which break the true rows marked in `violated` (B, M).

    The text sums over those rows and averages over the batch. The experiments average over those rows, and then over
    the instances that have any.
    """
    totals = (hinge(-g) * violated).sum(1)
    if reduction == "text":
        return totals.mean()
    return (totals / violated.sum(1).clamp(min=1)).sum() / violated.any(1).sum().clamp(min=1)


def optimality_preserving(g: Tensor, hinge: Hinge, reduction: Reduction) -> Tensor:
    """OPL (Eq. 16 and 17), for `g` at the true optima. The text sums over rows, and the experiments average."""
    return hinge(g).sum(1).mean() if reduction == "text" else hinge(g).mean()
