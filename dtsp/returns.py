"""A tour's return: minus its length, or how near it comes to the instance's Held-Karp bound."""

import torch
from torch import Tensor

from solvers.tsp.bound import Relaxation, relax


def relaxed(points: Tensor, edges: bool) -> Relaxation:
    """The relaxation of `points` (B, N, 2), on their device."""
    found = relax(points.detach().cpu().numpy(), edges)
    return Relaxation(*(torch.from_numpy(part).to(points.device) for part in found))


def bound_returns(lengths: Tensor, bounds: Tensor) -> Tensor:
    """`-log(1 + gap in percent)`. It needs no optimum, tells a good tour from an easy instance, and is at most zero."""
    return -(100 * (lengths / bounds - 1)).nan_to_num(0, 0).clamp(min=0).log1p()
