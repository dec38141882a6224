"""A tour's return: minus its length, or how near it comes to the instance's Held-Karp bound."""

import numpy as np
import torch
from torch import Tensor

from datamodules.tsp.devices import moved
from solvers.tsp.bound import Relaxation, relax
from solvers.tsp.stretches import stretch_gaps


def relaxed(points: Tensor, edges: bool) -> Relaxation:
    """The relaxation of `points` (B, N, 2), on their device."""
    found = relax(points.detach().cpu().numpy(), edges)
    return Relaxation(*(moved(torch.from_numpy(part), points.device) for part in found))


def bound_returns(lengths: Tensor, bounds: Tensor) -> Tensor:
    """`-log(1 + gap in percent)`. It needs no optimum, tells a good tour from an easy instance, and is at most zero."""
    return -(100 * (lengths / bounds - 1)).nan_to_num(0, 0).clamp(min=0).log1p()


def returns_to_go(stops: Tensor, steps: Tensor, horizon: int, to_bound: bool) -> Tensor:
    """The return (B, T) of the moves that follow each of `steps` (B, T), for tours along `stops` (B, N, 2).

    It covers the way back to the first stop, or the next `horizon` moves if that is less.
    """
    tours, at, nodes = stops.detach().cpu().numpy(), steps.cpu().numpy(), stops.shape[1]
    moves = np.minimum(nodes - at, horizon)
    # A stretch that ends early stays at its last stop, which adds no length.
    ahead = (at[..., None] + np.minimum(np.arange(moves.max() + 1), moves[..., None])) % nodes
    stretches = tours[np.arange(len(tours))[:, None, None], ahead].reshape(at.size, -1, 2)
    if to_bound:
        costs = np.log1p(stretch_gaps(stretches, moves.ravel()))
    else:
        costs = np.linalg.norm(np.diff(stretches, axis=1), axis=2).sum(1)
    return -torch.from_numpy(costs.reshape(at.shape)).float().to(stops.device)
