"""The published network: an encoder of nodes, a causal decoder of steps, a pointer head and a return head.

B is the batch, N the nodes, T the steps and D the width. Step t has three tokens: the node where the tour stands
(observation), minus the whole tour's length (return) and the next node (action). A token sees those up to itself,
but of the returns only the first.
"""

import torch
from torch import Tensor, nn

from dtsp.blocks import Cache, full_precision, stack


class PointerTransformer(nn.Module):
    """Tables 6 and 7. `forward` scores known tours in one pass, and `begin` builds tours step by step."""

    return_origin: Tensor
    return_unit: Tensor

    def __init__(self, nodes: int, width: int, heads: int, encoder_layers: int, decoder_layers: int) -> None:
        super().__init__()
        self.embed_point = nn.Linear(2, width)
        self.encoder = stack(encoder_layers, width, heads, hidden=width)
        self.embed_step = nn.Embedding(nodes - 1, width)
        self.embed_return = nn.Linear(1, width)
        self.token_norm = nn.LayerNorm(width)
        self.decoder = stack(decoder_layers, width, heads, hidden=3 * width)
        self.return_head = nn.Linear(width, 1)
        # Returns enter and leave through linear maps, so their origin and unit only change where learning starts.
        self.register_buffer("return_origin", torch.tensor(0.0))
        self.register_buffer("return_unit", torch.tensor(1.0))

    def forward(self, points: Tensor, tours: Tensor, returns: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (B, T, N) of each step's next node, not yet masked, and predicted returns (B, T).

        `points` is (B, N, 2), `tours` (B, T) holds the node at which each step stands, and `returns` is (B, T).
        """
        count = tours.shape[1]
        nodes = self.encode(points)  # (B, N, D)
        steps = self.step_embeddings(points.shape[1])[:count]  # (T, D)
        path = nodes.gather(1, tours[..., None].expand(-1, -1, nodes.shape[2]))  # (B, T, D)
        # The mask alone orders the tokens. Laid out as returns (the first one last), observations and actions, those
        # that can be seen are one slice, and so are those that the heads read.
        wishes = (self.return_tokens(returns) + steps).flip(1)
        tokens = self.token_norm(torch.cat([wishes, path + steps, path[:, 1:] + steps[:-1]], dim=1))
        time = 3 * torch.arange(count, device=points.device)
        time = torch.cat([time.flip(0) + 1, time, time[:-1] + 2])
        visible = time[:, None] >= time[count - 1 :]  # (3T - 1, 2T)
        for depth, block in enumerate(self.decoder, 1):
            read = slice(2 * count if depth == len(self.decoder) else None)
            tokens = block(tokens[:, read], block.memory(tokens[:, count - 1 :]), visible[read])
        return self.point(tokens[:, :count].flip(1), nodes), self.predict_returns(tokens[:, count:])

    def begin(self, points: Tensor, tours: int = 1) -> "CachedRollout":
        """Start that many tours through each of `points` (B, N, 2)."""
        return CachedRollout(self, points, tours)

    def encode(self, points: Tensor) -> Tensor:
        """Embeddings (B, N, D) of `points` (B, N, 2)."""
        with full_precision(points):
            nodes = self.embed_point(points)
        for block in self.encoder:
            nodes = block(nodes, block.memory(nodes))
        return nodes

    def step_embeddings(self, nodes: int) -> Tensor:
        """(N - 1, D). For another N than that of training, a step takes the one at the same share of the tour."""
        table = self.embed_step.weight
        return table[torch.arange(nodes - 1, device=table.device) * len(table) // max(nodes - 1, 1)]

    def return_tokens(self, returns: Tensor) -> Tensor:
        """(B, T, D) from `returns` (B, T)."""
        with full_precision(returns):
            return self.embed_return(((returns.float() - self.return_origin) / self.return_unit)[..., None])

    def predict_returns(self, observations: Tensor) -> Tensor:
        """(B, T) from the decoder's output (B, T, D) at observation tokens."""
        with full_precision(observations):
            return self.return_head(observations.float())[..., 0] * self.return_unit + self.return_origin

    def point(self, queries: Tensor, nodes: Tensor) -> Tensor:
        """Equation 2: logits (B, T, N) from the decoder's output (B, T, D) at return tokens, and `nodes` (B, N, D)."""
        with full_precision(queries):
            return queries.float() @ nodes.float().transpose(1, 2) / nodes.shape[2] ** 0.5


class CachedRollout:
    """A `dtsp.decoding.Rollout` that encodes once and passes each token through the decoder once."""

    def __init__(self, network: PointerTransformer, points: Tensor, tours: int) -> None:
        self.network, self.step = network, -1
        self.nodes = network.encode(points).repeat_interleave(tours, 0)
        self.steps = network.step_embeddings(points.shape[1])
        self.caches = [Cache(2 * len(self.steps)) for _ in network.decoder]

    def observe(self, current: Tensor) -> Tensor:
        self.step += 1
        node = self.nodes.gather(1, current[:, None, None].expand(-1, 1, self.nodes.shape[2]))
        # The last step's action and this step's observation are the same node, and go through together.
        tokens = node + self.steps[max(self.step - 1, 0) : self.step + 1]
        return self.network.predict_returns(self._decode(tokens, remember=True))[:, 0]

    def point(self, returns: Tensor) -> Tensor:
        tokens = self.network.return_tokens(returns[:, None]) + self.steps[self.step]
        return self.network.point(self._decode(tokens, remember=self.step == 0), self.nodes)[:, 0]

    def _decode(self, tokens: Tensor, remember: bool) -> Tensor:
        """The decoder's output (B, 1, D) at the last of the new `tokens` (B, 1 or 2, D)."""
        tokens = self.network.token_norm(tokens)
        for block, cache in zip(self.network.decoder, self.caches, strict=True):
            if remember:
                cache.extend(block.memory(tokens))
            if cache is self.caches[-1]:
                tokens = tokens[:, -1:]
            visible = None
            if tokens.shape[1] == 2:
                visible = tokens.new_ones(2, cache.size, dtype=torch.bool).tril(cache.size - 2)
            tokens = block(tokens, cache.memory(), visible)
        return tokens
