"""The two terms of the training loss, for each instance."""

import torch
from torch import Tensor

from dtsp.views import CANDIDATES, CURRENT, View


def action_loss(logits: Tensor, tours: Tensor, advice: Tensor | None = None) -> Tensor:
    """Cross-entropy (B,) of `tours` (B, N) under `logits` (B, N - 1, N), with visited nodes masked (equation 3).

    With `advice` (B, N - 1), those nodes are scored in the place of the tours' next ones.
    """
    chosen = tours[:, 1:] if advice is None else advice
    steps = torch.arange(logits.shape[1], device=logits.device)
    visited = tours.argsort(1)[:, None, :] <= steps[:, None]  # (B, N - 1, N)
    log_probabilities = logits.masked_fill(visited, -torch.inf).log_softmax(2)
    return -log_probabilities.gather(2, chosen[..., None]).mean((1, 2))


def expectile_loss(predicted: Tensor, returns: Tensor, alpha: float) -> Tensor:
    """Equation 4 (B,), averaged over the steps of `predicted` and `returns` (B, T). A high alpha is optimistic."""
    shortfall = returns - predicted
    return (torch.where(shortfall < 0, 1 - alpha, alpha) * shortfall**2).mean(1)


def successor_losses(logits: Tensor, view: View, following: Tensor, candidates: int) -> tuple[Tensor, Tensor]:
    """Cross-entropies (S,) of the move from the current node, and on average of the later moves from the candidates.

    `logits` (S, T, T) point from token to token, and `following` (S, T) is the node that the tour visits after each
    token's. A node that is no candidate counts as its group.
    """
    losses = -logits.log_softmax(2).gather(2, view.tokens.gather(1, following)[..., None])[..., 0]
    onward, present = (part[:, CANDIDATES : CANDIDATES + candidates] for part in (losses, view.present))
    return losses[:, CURRENT], (onward * present).sum(1) / present.sum(1)
