"""Other views of the same tours: under the square's eight symmetries, from any start and in either direction."""

import torch
from torch import Tensor

SYMMETRIES = 8


def reflected(points: Tensor, symmetry: Tensor) -> Tensor:
    """`points` (B, N, 2) of the unit square, each instance under its `symmetry` (B,). Number 0 changes nothing."""
    bits = (symmetry[:, None, None] & symmetry.new_tensor([1, 2, 4])) > 0
    points = torch.where(bits[..., :2], 1 - points, points)
    return torch.where(bits[..., 2:], points.flip(2), points)


def augmented(points: Tensor, tours: Tensor) -> tuple[Tensor, Tensor]:
    """A random view of each instance and its tour (B, N). The CPU's generator draws it, since checkpoints keep that."""
    batch, count = tours.shape
    symmetry, start, backward = (torch.randint(size, (batch, 1)).to(tours.device) for size in (SYMMETRIES, count, 2))
    places = (start + (1 - 2 * backward) * torch.arange(count, device=tours.device)) % count
    return reflected(points, symmetry[:, 0]), tours.gather(1, places)
