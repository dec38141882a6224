"""Greedy decoding, for any network that can begin a rollout."""

from typing import Protocol

import torch
from torch import Tensor


class Rollout(Protocol):
    """A batch of tours under construction. Each step calls `observe`, then `point`."""

    def observe(self, current: Tensor) -> Tensor:
        """Move to the nodes `current` (B,), and predict the returns (B,)."""

    def point(self, returns: Tensor) -> Tensor:
        """Logits (B, N) of the next node, not yet masked, given the `returns` (B,) to aim for."""


class Network(Protocol):
    def begin(self, points: Tensor) -> Rollout:
        """Start tours through `points` (B, N, 2)."""


@torch.no_grad()
def greedy_tours(
    network: Network, points: Tensor, fixed: Tensor | float | None = None, offset: float = 0.0, every_step: bool = False
) -> Tensor:
    """Tours (B, N) from node 0 through `points` (B, N, 2).

    Each step aims for the `fixed` return, or else for the one that it predicts. The `offset` is added to the first
    prediction, which the later ones inherit; with `every_step`, to each of them.
    """
    batch, count = points.shape[:2]
    rollout = network.begin(points)
    tours = points.new_zeros(batch, count, dtype=torch.long)
    visited = points.new_zeros(batch, count, dtype=torch.bool)
    for step in range(count - 1):
        visited.scatter_(1, tours[:, step, None], True)
        returns = rollout.observe(tours[:, step])
        if fixed is not None:
            returns = torch.zeros_like(returns) + fixed
        elif step == 0 or every_step:
            returns = returns + offset
        # Made finite, the logits of a diverged model still give a tour.
        tours[:, step + 1] = rollout.point(returns).nan_to_num().masked_fill(visited, -torch.inf).argmax(1)
    return tours
