"""Our landmark network: at each step it drafts the whole path that is left, and takes the draft's first move.

B is the batch, M the stops of a path, T the tokens of its `solvers.tsp.landmarks.PathView` and D the width.
"""

import torch
from torch import Tensor, nn

from dtsp.blocks import NearBlock, full_precision
from solvers.tsp.landmarks import CURRENT, END, FEATURES, SHARED, UNVISITED, path_view

_CLOSED = -1e4
_POINTER_WIDTH = 16
_LEAK = 1e-3
"""The chance that a walk along a draft stops at a token. It keeps the sums over a loop within float32."""
_TOKENS_AT_ONCE = 3_000
"""Decoding takes a batch in parts that stay in a CPU's cache."""


class LandmarkTransformer(nn.Module):
    """Every token points at the one that follows it. It is told no return."""

    def __init__(self, width: int, heads: int, layers: int, nearest: int, landmarks: int, balancing: int) -> None:
        super().__init__()
        self.nearest = nearest
        self.landmarks = landmarks
        self.balancing = balancing
        self.embed_token = nn.Sequential(nn.Linear(FEATURES, width), nn.ReLU(), nn.Linear(width, width))
        self.blocks = nn.ModuleList(NearBlock(width, heads) for _ in range(layers))
        self.surcharge_slopes = nn.Parameter(torch.zeros(layers, heads, 1, 1))
        self.pointer = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * _POINTER_WIDTH + 3))

    def draft(self, features: Tensor, pairs: Tensor) -> Tensor:
        """Logits (B, T, T) of the token that follows each."""
        apart = (pairs[:, :1] + 0.4).log()
        surcharges = (pairs[:, 1:] + 0.2).log()
        tokens = self.embed_token(features)
        for block, slopes in zip(self.blocks, 3 * self.surcharge_slopes, strict=True):
            tokens = block(tokens, apart.to(tokens.dtype), slopes.to(tokens.dtype) * surcharges.to(tokens.dtype))
        with full_precision(tokens):
            pointed = self.pointer(tokens.float())
            queries, keys, leaving, arriving, by_tree = pointed.split([_POINTER_WIDTH, _POINTER_WIDTH, 1, 1, 1], 2)
            closed = torch.eye(tokens.shape[1], device=tokens.device)
            closed[:, CURRENT] = closed[CURRENT, END] = 1
            logits = (leaving + arriving.mT - 2) * apart[:, 0] + (by_tree - 1) * surcharges[:, 0] + _CLOSED * closed
            logits = torch.baddbmm(logits, queries, keys.mT, alpha=0.5)
            return _balanced(logits, features[..., SHARED] > 0, self.balancing)

    def forward(self, paths: Tensor) -> tuple[Tensor, Tensor]:
        """Cross-entropies (B,) of the first move along `paths` (B, M, 2), and on average of the later moves."""
        count = paths.shape[1]
        # A view takes the last stop second.
        features, pairs, stops, tokens = self._view(paths[:, [0, count - 1, *range(1, count - 1)]])
        following = torch.tensor([UNVISITED, END, *range(UNVISITED + 1, count), END], device=paths.device)
        labels = tokens.gather(1, following[stops])
        losses = -self.draft(features, pairs).log_softmax(2).gather(2, labels[..., None])[..., 0]
        # A token that stands for several nodes has no one successor.
        return losses[:, CURRENT], (losses * (features[..., SHARED] == 0))[:, UNVISITED:].mean(1)

    def begin(self, points: Tensor, tours: int = 1) -> "LandmarkRollout":
        """Start that many tours through each of `points` (B, N, 2)."""
        return LandmarkRollout(self, points.repeat_interleave(tours, 0))

    @torch.no_grad()
    def walk(self, paths: Tensor) -> Tensor:
        """The greedy order (B, M) of the stops of `paths` (B, M, 2). The first and the last keep their places."""
        rollout = LandmarkRollout(self, paths, end=paths.shape[1] - 1)
        order = torch.arange(paths.shape[1], device=paths.device).repeat(len(paths), 1)
        for step in range(1, paths.shape[1] - 1):
            order[:, step] = rollout.point(rollout.observe(order[:, step - 1])).argmax(1)
        return order

    def next_moves(self, points: Tensor) -> Tensor:
        """Logits (B, M) of the next stop, where `points` (B, M, 2) are in a view's order. Only tokens' are finite."""
        features, pairs, stops, _ = self._view(points)
        part = max(1, _TOKENS_AT_ONCE // stops.shape[1]) if points.is_cpu else len(points)
        logits = torch.cat(
            [self.draft(*each)[:, CURRENT] for each in zip(features.split(part), pairs.split(part), strict=True)]
        )
        closed = logits.new_full(points.shape[:2], -torch.inf)
        return closed.scatter(1, stops[:, UNVISITED:], logits[:, UNVISITED:].nan_to_num())

    def _view(self, points: Tensor) -> list[Tensor]:
        view = path_view(points.detach().float().cpu().numpy(), self.nearest, self.landmarks)
        return [torch.from_numpy(part).to(points.device) for part in view]


def _balanced(logits: Tensor, shared: Tensor, steps: int) -> Tensor:
    """Bring a draft (B, T, T) nearer to a path, which has no loop and enters each node once.

    Each of Sinkhorn's `steps` favours the nodes that the draft enters too seldom, which are those that it would leave
    behind. A `shared` token (B, T) may be entered any number of times.
    """
    for _ in range(steps):
        chances = logits.softmax(2)
        moves = chances * _escapes(chances)
        entries = moves.sum(1) - moves[:, END]
        logits = logits - (entries + 0.02).log().masked_fill(shared, 0)[:, None]
    return logits + _escapes(logits.softmax(2)).log()


def _escapes(chances: Tensor) -> Tensor:
    """By what factor (B, T, T) each move's chance changes, given that the moves from all tokens lead to the end.

    This is the matrix-tree theorem (Koo et al. 2007). `visits[i, j]` is how often a walk from token i passes token j.
    """
    identity = torch.eye(chances.shape[1], device=chances.device)
    goes_on = (1 - _LEAK) * (1 - identity[END, :, None])
    visits = torch.linalg.inv_ex(identity - goes_on * chances).inverse
    return (visits.diagonal(dim1=1, dim2=2)[..., None] - visits.mT).clamp(min=_LEAK)


class LandmarkRollout:
    """A `dtsp.decoding.Rollout` that looks afresh at each step. It ends at the node `end`, or else where it began."""

    def __init__(self, network: LandmarkTransformer, points: Tensor, end: int | None = None) -> None:
        self.network = network
        self.points = points
        self.unvisited = points.new_ones(points.shape[:2], dtype=torch.bool)
        self.ends = None if end is None else torch.full((len(points), 1), end, device=points.device)

    def observe(self, current: Tensor) -> Tensor:
        if self.ends is None:
            self.ends = current[:, None]
        fixed = torch.cat([current[:, None], self.ends], 1)
        self.unvisited.scatter_(1, fixed, False)
        self.nodes = torch.cat([fixed, self.unvisited.nonzero()[:, 1].view(len(current), -1)], 1)
        return self.points.new_zeros(len(current))

    def point(self, returns: Tensor) -> Tensor:
        logits = self.network.next_moves(self.points.gather(1, self.nodes[..., None].expand(-1, -1, 2)))
        return logits.new_full(self.unvisited.shape, -torch.inf).scatter(1, self.nodes, logits)
