"""Our network: it sees distances, and has no embedding of the step, so it takes any number of nodes.

B is the batch, N the nodes, T the steps (or, in decoding, the tours of one instance) and D the width. A step is one
token, which attends to the nodes not yet visited. It does not see earlier steps: only what is left to do matters.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from dtsp.blocks import full_precision, stack
from dtsp.replanning import Replanner, check_replannable, in_neighbour_units
from dtsp.returns import relaxed
from solvers.tsp.bound import Relaxation
from solvers.tsp.replanning import OUTLOOK_ROWS, PENALTY, PRICE

_CLUES = 12
"""Hidden units between what is known of a move and its logit."""
_RELAYS = 2
"""With replanning, how often the unvisited nodes pass those units along the bound's edges."""


class Scene(NamedTuple):
    """What stays the same throughout a tour."""

    nodes: Tensor
    """(B, N, D)"""
    memories: list[Tensor]
    """The keys and values of each decoder block."""
    pairs: Tensor
    """(B, P, N, N) what is known of each edge"""
    crowding: Tensor
    """(B, C, N, N) how much each node adds to each of C measures of another's surroundings"""


class GeometricTransformer(nn.Module):
    """`forward` scores known tours in one pass, and `begin` builds tours step by step."""

    return_origin: Tensor
    return_unit: Tensor

    def __init__(
        self,
        width: int,
        heads: int,
        encoder_layers: int,
        decoder_layers: int,
        distance_terms: bool,
        bound_edges: bool,
        replanning: int = 0,
    ) -> None:
        super().__init__()
        self.distance_terms, self.bound_edges, self.replanning = distance_terms, bound_edges, replanning
        pairs, crowding = (4, 3) if bound_edges else (2, 2)
        self.embed_node = nn.Linear(2 + crowding, width)
        self.encoder = stack(encoder_layers, width, heads, hidden=2 * width)
        self.embed_step = nn.Linear(3 * width + 3 + pairs, width)
        self.decoder = stack(decoder_layers, width, heads, hidden=2 * width)
        # Each head's attention starts by falling with distance at a rate of its own.
        slopes = torch.zeros(encoder_layers + decoder_layers, heads, pairs)
        slopes[..., 0] = -torch.logspace(0.7, -1, heads)
        self.slopes = nn.Parameter(slopes)
        self.query = nn.Linear(width, width + _CLUES)
        known = 2 * pairs + crowding + (OUTLOOK_ROWS if replanning else 0)
        self.clues = nn.Linear(known, _CLUES)
        self.direct = nn.Linear(width, known)
        self.relays = nn.ParameterList(torch.randn(2 * _CLUES, _CLUES) / 10 for _ in range(_RELAYS * bool(replanning)))
        self.return_head = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, 1))
        self.register_buffer("return_origin", torch.tensor(0.0))
        self.register_buffer("return_unit", torch.tensor(1.0))

    def forward(
        self,
        points: Tensor,
        tours: Tensor,
        returns: Tensor,
        relaxation: Relaxation | None = None,
        outlooks: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Logits (B, T, N) of each step's next node, not yet masked, and predicted returns (B, T).

        `points` is (B, N, 2), `tours` (B, T) holds the node at which each step stands, and `returns` is (B, T). With
        replanning, `outlooks` are those of a `Replanner`'s walk.
        """
        scene = self.encode(points, relaxation)
        unvisited = nn.functional.one_hot(tours, points.shape[1]).cumsum(1) == 0
        logits = self.point(scene, tours, tours[:, :1].expand_as(tours), unvisited, returns, outlooks)
        return logits, self.predict_return(scene)[:, None].expand_as(tours)

    def begin(self, points: Tensor, tours: int = 1) -> "GeometricRollout":
        """Start that many tours through each of `points` (B, N, 2)."""
        if not self.replanning:
            return GeometricRollout(self, self.encode(points), tours)
        check_replannable(points)
        relaxation = relaxed(points, edges=True)
        with full_precision(points):
            replanner = Replanner(points, relaxation, self.replanning)
        return GeometricRollout(self, self.encode(points, relaxation), tours, replanner)

    def encode(self, points: Tensor, relaxation: Relaxation | None = None) -> Scene:
        with full_precision(points):
            pairs, crowding = self._edges(points, relaxation)
            low, high = points.aminmax(dim=1, keepdim=True)
            centred = (2 * points - low - high) / (high - low).amax(2, keepdim=True).clamp(min=1e-20)
            nodes = self.embed_node(torch.cat([centred, crowding.square().sum(2).log1p().mT], 2))
        for block, slopes in zip(self.encoder, self.slopes, strict=False):
            nodes = block(nodes, block.memory(nodes), _bias(pairs, slopes))
        return Scene(nodes, [block.memory(nodes) for block in self.decoder], pairs, crowding)

    def predict_return(self, scene: Scene) -> Tensor:
        """(B,)"""
        with full_precision(scene.nodes):
            return self.return_head(scene.nodes.detach().float().mean(1))[:, 0] * self.return_unit + self.return_origin

    def point(
        self, scene: Scene, current: Tensor, first: Tensor, unvisited: Tensor, returns: Tensor, outlooks: Tensor | None
    ) -> Tensor:
        """Logits (B, T, N), for tours at `current` (B, T) that began at `first`, with `unvisited` (B, T, N) to go."""
        rows, left = torch.arange(len(current), device=current.device)[:, None], unvisited.float()
        shape = *scene.pairs.shape[:2], *unvisited.shape[1:]
        ahead, home = (scene.pairs.gather(2, at[:, None, :, None].expand(shape)) for at in (current, first))
        count = left.sum(2, keepdim=True).clamp(min=1)
        wish = (returns[..., None] - self.return_origin) / self.return_unit
        nodes = [scene.nodes[rows, current], scene.nodes[rows, first], left @ scene.nodes / count]
        facts = [count / left.shape[2], count.rsqrt(), wish, scene.pairs[rows, :, current, first]]
        tokens = self.embed_step(torch.cat([*nodes, *facts], 2))
        closed = (left[:, None] - 1) * 1e4
        for block, memory, slopes in zip(self.decoder, scene.memories, self.slopes[len(self.encoder) :], strict=True):
            tokens = block(tokens, memory, _bias(ahead, slopes) + closed)
        with full_precision(tokens):
            tokens = tokens.float()
            moves = torch.cat([ahead, home, left[:, None] @ scene.crowding, *_tamed(outlooks)], 1)  # (B, F, T, N)
            query, weights = self.query(tokens).split([tokens.shape[2], _CLUES], 2)
            clues = _bias(moves, self.clues.weight).add_(self.clues.bias[:, None, None]).relu_()
            for relay in self.relays:
                heard = ((clues * left[:, None]).flatten(1, 2) @ scene.crowding[:, -1]).view_as(clues)
                clues = clues + (_bias(clues, relay[:_CLUES]) + _bias(heard, relay[_CLUES:] / 2)).relu_()
            terms = (clues * weights.mT[..., None]).sum(1) + (moves * self.direct(tokens).mT[..., None]).sum(1)
            return query @ scene.nodes.float().mT / tokens.shape[2] ** 0.5 + terms

    def _edges(self, points: Tensor, relaxation: Relaxation | None) -> tuple[Tensor, Tensor]:
        """(B, P, N, N) and (B, C, N, N)"""
        near, unit = in_neighbour_units(points)
        pairs, crowding = (
            [near.clamp(max=40) / 4, near.log1p()],
            [(-near).clamp(min=-20).exp(), (-near / 3).clamp(min=-20).exp() / 3],
        )
        if self.bound_edges:
            _, shares, penalties, _ = relaxation or relaxed(points, edges=True)
            pairs, crowding = [*pairs, 2 * shares, (4 * penalties / unit).log1p()], [*crowding, shares]
        return torch.stack(pairs, 1) * self.distance_terms, torch.stack(crowding, 1) * self.distance_terms


class GeometricRollout:
    """A `dtsp.decoding.Rollout` in which the tours of an instance share its scene."""

    def __init__(
        self, network: GeometricTransformer, scene: Scene, tours: int, replanner: Replanner | None = None
    ) -> None:
        self.network, self.scene, self.replanner = network, scene, replanner
        batch, nodes = scene.nodes.shape[:2]
        self.unvisited = scene.nodes.new_ones(batch, tours, nodes, dtype=torch.bool)
        self.predicted = network.predict_return(scene).repeat_interleave(tours)
        self.first: Tensor | None = None

    def observe(self, current: Tensor) -> Tensor:
        self.current = current.view(self.unvisited.shape[:2])
        self.unvisited.scatter_(2, self.current[..., None], False)
        return self.predicted

    def point(self, returns: Tensor) -> Tensor:
        # Later steps keep to the return that the first one asked for.
        self.predicted, self.first = returns, self.current if self.first is None else self.first
        state = self.current, self.first, self.unvisited
        outlooks = self.replanner.look(*state) if self.replanner else None
        return self.network.point(self.scene, *state, returns.view_as(self.current), outlooks).flatten(0, 1)


def _tamed(outlooks: Tensor | None) -> list[Tensor]:
    """Each row (B, 1, T, N) of the outlooks, with the unbounded ones on a logarithmic scale."""
    if outlooks is None:
        return []
    rows = list(outlooks.transpose(1, 2).split(1, 1))
    rows[PENALTY], rows[PRICE] = (4 * rows[PENALTY]).log1p(), rows[PRICE].sign() * rows[PRICE].abs().log1p()
    return rows


def _bias(pairs: Tensor, slopes: Tensor) -> Tensor:
    """(B, H, Q, N) from `pairs` (B, P, Q, N) and `slopes` (H, P)."""
    return torch.bmm(slopes.expand(len(pairs), -1, -1), pairs.flatten(2)).unflatten(2, pairs.shape[2:])
