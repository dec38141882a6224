"""The base of a user's own network for tours. B is the batch, N the nodes and T the steps so far."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from dtsp.decoding import Rollout


class TourNetwork(nn.Module, ABC):
    """Write `forward`, and name the class in `model.network`. Its constructor gets `model.network_args`.

    It also gets those of `width`, `heads`, `encoder_layers` and `decoder_layers` that it names.

    Attributes:
        return_origin: The mean of the data's returns with `model.standardise_returns`, and else 0.
        return_unit: Their deviation with that setting, and else 1.
    """

    return_origin: Tensor
    return_unit: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("return_origin", torch.tensor(0.0))
        self.register_buffer("return_unit", torch.tensor(1.0))

    @abstractmethod
    def forward(self, points: Tensor, tours: Tensor, returns: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (B, T, N) of each step's next node, and the returns (B, T) that the network expects.

        `points` is (B, N, 2), `tours` (B, T) holds the node at which each step stands, and `returns` (B, T) are those
        to aim for. A step must not look at later ones. The caller masks the visited nodes.
        """

    def begin(self, points: Tensor, tours: int = 1) -> Rollout:
        """Start that many tours through each of `points` (B, N, 2). Override it to keep a cache between steps."""
        return UncachedRollout(self, points.repeat_interleave(tours, 0))


class UncachedRollout:
    """Runs the network on the whole tour so far at each step. As in training, all steps have the first one's return."""

    def __init__(self, network: TourNetwork, points: Tensor) -> None:
        self.network = network
        self.points = points
        self.tours = points.new_empty(len(points), 0, dtype=torch.long)
        self.returns = points.new_zeros(len(points))

    def observe(self, current: Tensor) -> Tensor:
        self.tours = torch.cat([self.tours, current[:, None]], 1)
        if self.tours.shape[1] > 1:
            return self.returns
        return self.network(self.points, self.tours, self.returns[:, None])[1][:, 0]

    def point(self, returns: Tensor) -> Tensor:
        self.returns = returns
        return self.network(self.points, self.tours, returns[:, None].expand_as(self.tours))[0][:, -1]
