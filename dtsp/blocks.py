"""The networks' transformer blocks, and a cache of keys and values."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention


class Block(nn.Module):
    """Attention, then a feed-forward layer, each normalised after its residual sum.

    Keys and values are made apart from queries, so that a caller can cache them, or skip tokens that nothing reads.
    """

    def __init__(self, width: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.mix = nn.Linear(width, width)
        self.attention_norm = nn.LayerNorm(width)
        self.feed_forward = nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width))
        self.feed_forward_norm = nn.LayerNorm(width)

    def memory(self, tokens: Tensor) -> Tensor:
        """The keys and values (2, B, H, K, D / H) of `tokens` (B, K, D)."""
        return self.key_value(tokens).unflatten(-1, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)

    def forward(self, tokens: Tensor, memory: Tensor, visible: Tensor | None = None) -> Tensor:
        """Update `tokens` (B, Q, D) from a `memory` of K tokens, under a mask (Q, K) or a bias (B, H, Q, K)."""
        queries = self.query(tokens).unflatten(-1, (self.heads, -1)).transpose(1, 2)  # (B, H, Q, D / H)
        keys, values = memory.unbind()
        if visible is not None and visible.requires_grad:
            # The CPU's fused kernel has no gradient for a bias, and its fallback is slower than this.
            attended = (visible + (queries / queries.shape[3] ** 0.5) @ keys.mT).softmax(3) @ values
        else:
            attended = scaled_dot_product_attention(queries, keys, values, attn_mask=visible)
        tokens = self.attention_norm(tokens + self.mix(attended.transpose(1, 2).flatten(2)))
        return self.feed_forward_norm(tokens + self.feed_forward(tokens))


class NearBlock(nn.Module):
    """Attention that falls with distance, at a learned rate for each head, then a feed-forward layer."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(width, elementwise_affine=False)
        self.query_key_value = nn.Linear(width, 3 * width, bias=False)
        self.slopes = nn.Parameter(-torch.linspace(3, 0, heads)[:, None, None])
        self.mix = nn.Linear(width, width, bias=False)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width, elementwise_affine=False),
            nn.Linear(width, 2 * width),
            nn.ReLU(),
            nn.Linear(2 * width, width, bias=False),
        )

    def forward(self, tokens: Tensor, apart: Tensor, bias: Tensor) -> Tensor:
        """Update `tokens` (B, T, D), given their log distances `apart` (B, 1, T, T) and a further `bias`."""
        projected = self.query_key_value(self.attention_norm(tokens)).unflatten(2, (3, len(self.slopes), -1))
        queries, keys, values = (part.transpose(1, 2).flatten(0, 1) for part in projected.unbind(2))
        bias = torch.addcmul(bias, self.slopes.to(apart.dtype), apart).flatten(0, 1)
        weights = torch.baddbmm(bias, queries, keys.mT, alpha=keys.shape[2] ** -0.5).softmax(2)
        attended = (weights @ values).unflatten(0, (len(tokens), -1)).transpose(1, 2).flatten(2)
        tokens = tokens + self.mix(attended)
        return tokens + self.feed_forward(tokens)


class Cache:
    """One block's memory of the tokens so far, in a buffer that is allocated once."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.size = capacity, 0

    def extend(self, memory: Tensor) -> None:
        """Append keys and values (2, B, H, K, D / H)."""
        if self.size == 0:
            self.buffer = memory.new_empty(*memory.shape[:3], self.capacity, memory.shape[4])
        self.buffer[:, :, :, self.size : self.size + memory.shape[3]] = memory
        self.size += memory.shape[3]

    def memory(self) -> Tensor:
        """All that was appended."""
        return self.buffer[:, :, :, : self.size]


def stack(layers: int, width: int, heads: int, hidden: int) -> Sequence[Block]:
    return cast(Sequence[Block], nn.ModuleList(Block(width, heads, hidden) for _ in range(layers)))


def full_precision(tensor: Tensor) -> torch.autocast:
    """bf16 keeps under three digits: too few to tell near nodes, or a good tour's length from a poor one's."""
    return torch.autocast(tensor.device.type, enabled=False)
