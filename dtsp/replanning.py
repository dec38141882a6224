"""Brings the bound of what is left of a tour, which the CPU works out, to the network."""

import numpy as np
import torch
from torch import Tensor

from solvers.tsp.bound import Relaxation
from solvers.tsp.detours import Walks, walk
from solvers.tsp.replanning import FARTHEST, MAX_REPLANNED_NODES, outlooks
from surefoot_base.errors import require

_LARGEST = 1e15


def in_neighbour_units(points: Tensor) -> tuple[Tensor, Tensor]:
    """Distances (B, N, N) in units of those between neighbours, whatever the map, and that unit (B, 1, 1)."""
    distances = torch.cdist(points, points, compute_mode="donot_use_mm_for_euclid_dist")
    nearest = distances.topk(min(4, points.shape[1]), 2, largest=False).values
    unit = nearest.mean((1, 2), keepdim=True).maximum(distances.amax((1, 2), keepdim=True) / FARTHEST).clamp(min=1e-20)
    return distances / unit, unit


def check_replannable(points: Tensor) -> None:
    """Refuse `points` (B, N, 2) whose numbers or costs would not fit the kernel's integers."""
    nodes, largest = points.shape[1], float(points.abs().max())
    require(nodes <= MAX_REPLANNED_NODES, "the number of nodes", nodes, f"at most {MAX_REPLANNED_NODES}")
    require(largest <= _LARGEST, "every coordinate", largest, f"finite and at most {_LARGEST:g}")


class Replanner:
    """Takes that many subgradient `steps` before each move through `points` (B, N, 2), from the relaxation's prices."""

    def __init__(self, points: Tensor, relaxation: Relaxation, steps: int) -> None:
        distances, unit = in_neighbour_units(points.detach().float())
        self.distances, self.prices = _array(distances), _array(relaxation.prices / unit[:, 0])
        self.steps, self.device = steps, points.device
        self.carried: np.ndarray | None = None

    def walk(self, tours: Tensor, detours: float = 0.0) -> Walks:
        """Along whole `tours` (B, N). The CPU's generator seeds the detours, since checkpoints keep that."""
        seed = int(torch.randint(2**62, ())) if detours else 0
        walks = walk(self.distances, self.prices, _array(tours), self.steps, detours, seed)
        return Walks(*(torch.from_numpy(part).to(self.device) for part in walks))

    def look(self, current: Tensor, first: Tensor, unvisited: Tensor) -> Tensor:
        """The outlooks (B, S, OUTLOOK_ROWS, N) of S growing tours for each instance. Call it once before each move."""
        if self.carried is None:
            self.carried = self.prices[:, None].repeat(current.shape[1], 1)
        found = outlooks(self.distances, self.carried, _array(current), _array(first), _array(unvisited), self.steps)
        return torch.from_numpy(found).to(self.device)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.cpu().contiguous().numpy()
