"""Decoding, for any network that can begin a rollout."""

from typing import NamedTuple, Protocol

import torch
from torch import Tensor


class Rollout(Protocol):
    """A batch of tours under construction, those of one instance together. Each step calls `observe`, then `point`."""

    def observe(self, current: Tensor) -> Tensor:
        """Move to the nodes `current` (B,), and predict the returns (B,)."""

    def point(self, returns: Tensor) -> Tensor:
        """Logits (B, N) of the next node, not yet masked, given the `returns` (B,) to aim for."""


class Network(Protocol):
    def begin(self, points: Tensor, tours: int = 1) -> Rollout:
        """Start that many tours through each of `points` (B, N, 2)."""


class Starts(NamedTuple):
    """S tours for each instance."""

    nodes: Tensor
    """(S,) where they begin"""
    sampled: Tensor
    """(S,) whether they draw each node from the model's distribution, and not take the likeliest"""
    generator: torch.Generator


@torch.no_grad()
def decode(
    network: Network,
    points: Tensor,
    fixed: Tensor | float | None = None,
    offset: float = 0.0,
    starts: Starts | None = None,
) -> Tensor:
    """A greedy tour (B, N) from node 0 through each of `points` (B, N, 2), or the tours (B * S, N) of `starts`.

    Each step aims for the `fixed` return, or else for the one that it predicts. The `offset` is added to the first
    prediction, which the later ones inherit.
    """
    each, count = len(starts.nodes) if starts else 1, points.shape[1]
    rollout = network.begin(points, each)
    tours = points.new_zeros(len(points) * each, count, dtype=torch.long)
    visited = torch.zeros_like(tours, dtype=torch.bool)
    if starts:
        tours[:, 0] = starts.nodes.to(points.device).repeat(len(points))
    for step in range(count - 1):
        visited.scatter_(1, tours[:, step, None], True)
        returns = rollout.observe(tours[:, step].clone())
        if fixed is not None:
            returns = torch.zeros_like(returns) + fixed
        elif step == 0:
            returns = returns + offset
        logits = rollout.point(returns)
        if starts and starts.sampled.any():
            # Instances share their noise, so that a tour does not depend on what else is in the batch.
            gumbel = -torch.empty(each, count).exponential_(generator=starts.generator).log()
            logits = logits + (gumbel * starts.sampled[:, None]).to(logits.device).repeat(len(points), 1)
        # Made finite, the logits of a diverged model still give a tour.
        tours[:, step + 1] = logits.nan_to_num().masked_fill(visited, -torch.inf).argmax(1)
    return tours
