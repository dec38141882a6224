"""SFL's negative samples: points (B, S, N) near the true optima (B, N), drawn anew at each step."""

import torch
from torch import Tensor

from odece.training.baselines.distances import HalfSpaces

_BINARY_HOPS = 10


def binary_neighbours(optima: Tensor) -> Tensor:
    """As in the Odece experiments: each single flip, ten of three hops, ten of four, and the batch's other optima."""
    count, n = optima.shape
    single = torch.eye(n, device=optima.device).expand(count, n, n)
    flips = torch.cat([single, *(_hops(optima, _BINARY_HOPS, hops) for hops in (3, 4))], 1) > 0
    places = torch.arange(count, device=optima.device)
    others = optima[(places[:, None] + places[1:]) % count]
    return torch.cat([torch.where(flips, 1 - optima[:, None], optima[:, None]), others], 1)


def integer_neighbours(optima: Tensor) -> Tensor:
    """As in Nandwani et al.: a unit step each way in each variable, and N points each of two, three and four hops."""
    count, n = optima.shape
    single = torch.eye(n, device=optima.device).expand(count, n, n)
    hops = torch.cat([_hops(optima, n, hops) for hops in (2, 3, 4)], 1)
    return optima[:, None] + torch.cat([single, -single, hops * (2 * torch.randint_like(hops, 2) - 1)], 1)


def projections(optima: Tensor, rows: HalfSpaces) -> Tensor:
    """(B, M, N) the nearest point on each predicted row."""
    return optima[:, None] + rows.distances(optima[:, None]).mT * rows.G / rows.norms[..., None]


def randomly_rounded(points: Tensor, optima: Tensor, integer: Tensor) -> Tensor:
    """Round the `integer` (N,) variables without bias. A point that lands on its optimum moves on by a unit."""
    rounded = torch.where(integer, (points + torch.rand_like(points)).floor(), points)
    rest = points - rounded
    moves = (rounded == optima[:, None]).all(2, keepdim=True) & (rest.abs() == rest.abs().amax(2, keepdim=True))
    return rounded + (moves & integer) * torch.where(rest < 0, -1, 1)


def _hops(optima: Tensor, samples: int, hops: int) -> Tensor:
    """(B, samples, N) how often each variable comes up in `hops` draws."""
    count, n = optima.shape
    drawn = torch.randint(n, (count, samples, hops), device=optima.device)
    return optima.new_zeros(count, samples, n).scatter_add_(2, drawn, optima.new_ones(drawn.shape))
