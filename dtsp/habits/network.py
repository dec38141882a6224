"""The network that scores each leg of a day."""

import torch
from torch import Tensor, nn

from datamodules.routes.features import COUNTS, FEATURES, MAP_FEATURES, NEARNESS, WEIGHTINGS

DROPOUT = 0.25
"""In training a day loses this share of its weightings of the past, so that the network leans on no single one."""
_IMPOSSIBLE = -1e4


class LegNetwork(nn.Module):
    """Scores each leg from its own features. Then, for some rounds, each leg sees how it stands among its rivals.

    A stop is left once and entered once, and a leg is not driven both ways, so a strong rival makes a leg unlikely.
    The network has no weights for any one stop, so it serves new stops and days of any size.
    """

    def __init__(self, width: int, rounds: int) -> None:
        super().__init__()
        self.embed = nn.Linear(FEATURES, width)
        self.compare = nn.ModuleList(nn.Linear(5, width) for _ in range(rounds))
        self.mix = nn.ModuleList(nn.Sequential(nn.ReLU(), nn.Linear(width, width)) for _ in range(rounds))
        self.score = nn.ModuleList(nn.Sequential(nn.ReLU(), nn.Linear(width, 1)) for _ in range(rounds + 1))

    def forward(self, features: Tensor, possible: Tensor) -> Tensor:
        """Log-odds (B, N, N) that each leg is driven, from `features` (B, N, N, F), where the mask `possible` holds."""
        kept = nn.functional.dropout(features.new_ones(len(features), 1, 1, WEIGHTINGS), DROPOUT, self.training)
        hidden = self.embed(features * nn.functional.pad(kept.tile(COUNTS), (MAP_FEATURES, 0), value=1.0))
        # Before any training, near stops are likely.
        logits = (features[..., NEARNESS] - 1 + self.score[0](hidden)[..., 0]).masked_fill(~possible, _IMPOSSIBLE)
        for compare, mix, score in zip(self.compare, self.mix, self.score[1:], strict=True):
            hidden = hidden + mix(hidden + compare(_rivalry(logits)))
            logits = logits + score(hidden)[..., 0]
        return logits


def _rivalry(logits: Tensor) -> Tensor:
    """(B, N, N, 5) a leg's chance, its reverse's, those of the others from its start and to its end, and of detours."""
    chance = logits.clamp(min=-15).sigmoid()
    leaving, entering = chance.sum(2, keepdim=True) - chance, chance.sum(1, keepdim=True) - chance
    return 2 * torch.stack([chance, chance.mT, leaving.tanh(), entering.tanh(), (chance @ chance).tanh()], -1)
