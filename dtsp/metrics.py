"""Means and deviations that count each instance once, on any number of devices."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torchmetrics import Metric

from datamodules.tsp.devices import float64_device


class Summary(NamedTuple):
    """The mean and the standard deviation are NaN where there are too few values."""

    instances: int
    mean: float
    sd: float


class Moments(Metric):
    """Float64 counts, sums and sums of squares of named quantities."""

    full_state_update = False
    sums: Tensor

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self.names = list(names)
        self.add_state("sums", torch.zeros(len(self.names), 3, dtype=torch.float64), dist_reduce_fx="sum")

    def update(self, values: Mapping[str, Tensor]) -> None:
        """Add values (B,) of any of the quantities."""
        added = torch.zeros_like(self.sums)
        for name, value in values.items():
            value = value.to(added.device).double()
            added[self.names.index(name)] = torch.stack([torch.ones_like(value), value, value**2]).sum(1)
        self.sums = self.sums + added

    def compute(self) -> Tensor:
        count, total, squares = self.sums.T
        variance = (squares - total**2 / count).clamp(min=0) / (count - 1)
        return torch.stack([count, total / count, variance.sqrt()], dim=1)

    def collect(self) -> dict[str, Summary]:
        """Summarise each quantity over all devices, and start afresh."""
        # A device that had no batch must still join the sum.
        self.update({})
        rows = self.compute().tolist()
        self.reset()
        return {name: Summary(int(n), mean, sd) for name, (n, mean, sd) in zip(self.names, rows, strict=True)}


def lengths_of(points: Tensor, tours: Tensor) -> Tensor:
    """Equation 1: lengths (B,) of `tours` (B, N) through `points` (B, N, 2), in float64 and on a device that has it."""
    stops = points.gather(1, tours[..., None].expand(-1, -1, 2)).to(float64_device(points.device)).double()
    return (stops - stops.roll(1, 1)).norm(dim=2).sum(1)


def gaps_percent(lengths: Tensor, optima: Tensor) -> Tensor:
    """The terms of equation 5, for those of `lengths` (B,) whose optimum (B,) is known and above zero."""
    return (100 * (lengths / optima - 1))[optima > 0]
