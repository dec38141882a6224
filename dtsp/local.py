"""Our local network: each step is a small problem of its own, seen through a `dtsp.views.View`.

S is the steps, T the tokens of a view and D the width. The cost of a step hardly grows with the number of nodes.
"""

import torch
from torch import Tensor, nn

from dtsp.blocks import NearBlock, full_precision
from dtsp.views import CANDIDATES, CURRENT, FEATURES, View, view_of

_CLOSED = -1e4
_POINTER_WIDTH = 16


class LocalTransformer(nn.Module):
    """The encoder reads a view and predicts the return. The decoder is told the return, and each token points."""

    return_origin: Tensor
    return_unit: Tensor

    def __init__(
        self, width: int, heads: int, encoder_layers: int, decoder_layers: int, candidates: int, groups: int
    ) -> None:
        super().__init__()
        self.candidates, self.groups = candidates, groups
        self.embed_token = nn.Sequential(nn.Linear(FEATURES, width), nn.ReLU(), nn.Linear(width, width))
        self.encoder = nn.ModuleList(NearBlock(width, heads) for _ in range(encoder_layers))
        self.return_head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, 1))
        self.embed_return = nn.Linear(1, width)
        self.decoder = nn.ModuleList(NearBlock(width, heads) for _ in range(decoder_layers))
        self.pointer = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * _POINTER_WIDTH + 2))
        self.register_buffer("return_origin", torch.tensor(0.0))
        self.register_buffer("return_unit", torch.tensor(1.0))

    def forward(self, view: View, returns: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (S, T, T) of the token that follows each, and predicted returns (S,), given the `returns` (S,)."""
        tokens = self.encode(view)
        return self.point(view, tokens, returns), self.predict_return(tokens)

    def begin(self, points: Tensor, tours: int = 1) -> "LocalRollout":
        """Start that many tours through each of `points` (B, N, 2)."""
        return LocalRollout(self, points.float().repeat_interleave(tours, 0))

    def encode(self, view: View) -> Tensor:
        """(S, T, D)"""
        return _through(self.encoder, self.embed_token(view.features), view)

    def predict_return(self, tokens: Tensor) -> Tensor:
        """(S,)"""
        with full_precision(tokens):
            return self.return_head(tokens[:, CURRENT].detach().float())[:, 0] * self.return_unit + self.return_origin

    def point(self, view: View, tokens: Tensor, returns: Tensor) -> Tensor:
        """Logits (S, T, T), with absent tokens masked."""
        wish = self.embed_return(((returns - self.return_origin) / self.return_unit)[:, None, None])
        tokens = _through(self.decoder, tokens + wish, view)
        with full_precision(tokens):
            queries, keys, leaving, arriving = self.pointer(tokens.float()).split([*[_POINTER_WIDTH] * 2, 1, 1], 2)
            by_distance = (leaving + arriving.mT - 2) * _apart(view)
            return torch.baddbmm(by_distance + _absent(view), queries, keys.mT, alpha=0.5)


class LocalRollout:
    """A `dtsp.decoding.Rollout` that looks afresh at each step, and moves only to a candidate."""

    def __init__(self, network: LocalTransformer, points: Tensor) -> None:
        self.network, self.points = network, points
        self.unvisited = points.new_ones(points.shape[:2], dtype=torch.bool)
        self.first: Tensor | None = None
        self.offset: Tensor | float = 0.0

    def observe(self, current: Tensor) -> Tensor:
        self.first = current if self.first is None else self.first
        self.unvisited.scatter_(1, current[:, None], False)
        with full_precision(self.points):
            state = self.points, current, self.first, self.unvisited
            self.view = view_of(*state, self.network.candidates, self.network.groups)
        self.tokens = self.network.encode(self.view)
        self.predicted = self.network.predict_return(self.tokens)
        return self.predicted + self.offset

    def point(self, returns: Tensor) -> Tensor:
        # Later steps ask for as much more than their prediction as this one did.
        self.offset = returns - self.predicted
        logits = self.network.point(self.view, self.tokens, returns)[:, CURRENT]
        candidates = slice(CANDIDATES, CANDIDATES + self.network.candidates)
        closed = torch.full_like(self.points[..., 0], -torch.inf, dtype=logits.dtype)
        return closed.scatter_(1, self.view.nodes[:, candidates], logits[:, candidates])


def _through(blocks: nn.ModuleList, tokens: Tensor, view: View) -> Tensor:
    apart, absent = _apart(view)[:, None], _absent(view)[:, None]
    for block in blocks:
        tokens = block(tokens, apart, absent)
    return tokens


def _apart(view: View) -> Tensor:
    return (view.distances + 0.4).log()


def _absent(view: View) -> Tensor:
    return (~view.present[:, None]) * _CLOSED
