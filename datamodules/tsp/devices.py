"""Where float64 lives. Lengths and their sums need it, and Apple's GPUs (MPS) do not have it."""

import torch
from torch import Tensor


def has_float64(device: torch.device) -> bool:
    return device.type != "mps"


def float64_device(device: torch.device) -> torch.device:
    """The device itself if it has float64, and else the CPU."""
    return device if has_float64(device) else torch.device("cpu")


def moved(tensor: Tensor, device: torch.device) -> Tensor:
    """The tensor on the device, unless that lacks its type."""
    return tensor.to(float64_device(device) if tensor.dtype == torch.float64 else device)
