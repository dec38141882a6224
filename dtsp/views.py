"""What the local network sees at one step of a tour: a fixed number of tokens, however many nodes there are.

S is the steps, N the nodes and T the tokens. The tokens are, in order: the current node, the first node, the nearest
unvisited nodes (the candidates), and groups of the other unvisited nodes, each a wedge as seen from the current node.
A view stays the same when the map is moved, turned, mirrored or scaled.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import one_hot

CURRENT, FIRST, CANDIDATES = range(3)
"""Where each kind of token begins."""
FEATURES = 28
_REACHES = (0.7, 2.5)
"""A token's surroundings are summed up within these distances."""
_FAR = 1e3
_TINY = 1e-12


class View(NamedTuple):
    features: Tensor
    """(S, T, FEATURES)"""
    distances: Tensor
    """(S, T, T)"""
    present: Tensor
    """(S, T) whether a token stands for any node. Near the end of a tour most do not."""
    nodes: Tensor
    """(S, T) the node at which each token lies. For a group, that is its member nearest to the current node."""
    tokens: Tensor
    """(S, N) the token that stands for each unvisited node. The visited ones have `FIRST`."""


@torch.no_grad()
def view_of(points: Tensor, current: Tensor, first: Tensor, unvisited: Tensor, candidates: int, groups: int) -> View:
    """For tours through `points` (S, N, 2) at `current` (S,), begun at `first`, with `unvisited` (S, N) to go."""
    places = _turned(points, current, first, unvisited)
    away = places.norm(dim=2)
    left = unvisited.sum(1, keepdim=True)
    slots = torch.arange(candidates, device=points.device)
    nearest = away.masked_fill(~unvisited, torch.inf).topk(min(candidates, points.shape[1]), largest=False).indices
    nearest, is_candidate = nearest[:, slots.clamp(max=nearest.shape[1] - 1)], slots < left
    nearest = torch.where(is_candidate, nearest, current[:, None])
    # Half the candidates' mean distance is the unit of length.
    unit = away.gather(1, nearest).sum(1, keepdim=True) / (2 * left.clamp(1, candidates))
    unit = unit.maximum(away.amax(1, keepdim=True) / _FAR).clamp(min=_TINY)
    places, away = places / unit[..., None], away / unit

    beyond = unvisited.scatter(1, nearest, False)
    group = _wedges(places, beyond, groups)
    members = (group[:, None] == torch.arange(groups, device=points.device)[:, None]) & beyond[:, None]  # (S, G, N)
    leaders = torch.where(members, away[:, None], torch.inf).argmin(2)
    tokens = torch.where(beyond, CANDIDATES + candidates + group, FIRST)
    tokens.scatter_(1, nearest, torch.where(is_candidate, CANDIDATES + slots, FIRST))

    nodes = torch.cat([current[:, None], first[:, None], nearest, leaders], 1)
    sizes = torch.cat([torch.ones_like(nodes[:, :CANDIDATES]), is_candidate, members.sum(2)], 1)
    at = places.gather(1, nodes[..., None].expand(-1, -1, 2))
    centres = torch.cat([at[:, :-groups], members.float() @ places / sizes[:, -groups:, None].clamp(min=1)], 1)
    distances = _squared_distances(at, at).sqrt_()
    kinds = torch.tensor([0, 1, *[2] * candidates, *[3] * groups], device=points.device)
    features = [
        one_hot(kinds).expand(len(points), -1, -1),
        at / at.norm(dim=2, keepdim=True).clamp(min=1e-3),
        *map(_squeezed, (at, at - at[:, FIRST, None], centres - at)),
        _log_distance(distances[:, CURRENT, :, None]),
        _nearest_distances(distances, sizes > 0),
        *_surroundings(at, places, unvisited),
        sizes[..., None].log1p(),
        left[..., None].log1p().expand(-1, nodes.shape[1], 1) - 3,
        (_log_distance(distances[:, CURRENT]) - _log_distance(distances[:, CURRENT, CANDIDATES, None]))[..., None],
    ]
    return View(torch.cat(features, 2), distances, sizes > 0, nodes, tokens)


def _turned(points: Tensor, current: Tensor, first: Tensor, unvisited: Tensor) -> Tensor:
    """(S, N, 2) with the current node at zero, the unvisited nodes' centre along x, and the first node at y >= 0."""
    rows = torch.arange(len(points), device=points.device)
    places = points - points[rows, current, None]
    x, y = (unvisited[:, None].float() @ places)[:, 0].unbind(1)
    angle = torch.atan2(y, x)
    along, across = torch.stack([angle.cos(), angle.sin()], 1), torch.stack([-angle.sin(), angle.cos()], 1)
    mirrored = (places[rows, first] * across).sum(1, keepdim=True) < 0
    return places @ torch.stack([along, torch.where(mirrored, -across, across)], 2)


def _wedges(places: Tensor, beyond: Tensor, groups: int) -> Tensor:
    """A group (S, N) for each of the nodes `beyond` the candidates: by direction, with about as many in each."""
    order = torch.atan2(places[..., 1], places[..., 0]).masked_fill(~beyond, torch.inf).argsort(1)
    ranks = order.argsort(1)
    return ranks * groups // beyond.sum(1, keepdim=True).clamp(min=1)


def _surroundings(at: Tensor, places: Tensor, unvisited: Tensor) -> list[Tensor]:
    """For each reach, how many unvisited nodes lie about each token (S, T, 1), and to which side (S, T, 2)."""
    squares, found = _squared_distances(at, places), []
    summed = torch.cat([places, torch.ones_like(places[..., :1])], 2) * unvisited[..., None]
    for reach in _REACHES:
        moments, mass = ((squares + reach**2).reciprocal_().square_() @ summed * reach**4).split([2, 1], 2)
        found += [mass.log1p() - 1, 3 * (moments - mass * at) / (reach * (mass + 0.1))]
    return found


def _nearest_distances(distances: Tensor, present: Tensor) -> Tensor:
    """(S, T, 3) from each token to the three nearest others."""
    nearest = distances.masked_fill(~present[:, None], 5).topk(4, largest=False).values
    return _log_distance(nearest[..., 1:])


def _squared_distances(some: Tensor, others: Tensor) -> Tensor:
    x, y = (some[:, :, None, axis] - others[:, None, :, axis].contiguous() for axis in range(2))
    return x.square_().addcmul_(y, y)


def _log_distance(distances: Tensor) -> Tensor:
    return (distances + 0.2).log()


def _squeezed(vectors: Tensor) -> Tensor:
    """(..., 3) the same directions with lengths on a logarithmic scale, and those lengths."""
    lengths = vectors.norm(dim=-1, keepdim=True).clamp(min=1e-6)
    return torch.cat([vectors * (1.5 * lengths.log1p() / lengths), lengths.log1p()], -1)
