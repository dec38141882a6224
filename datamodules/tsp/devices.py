"""Which types a device has. Lengths and their sums need float64, and Apple's GPUs (MPS) do not have it."""

import torch
from torch import Tensor


def has_float64(device: torch.device) -> bool:
    return device.type != "mps"


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device has instructions for it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


def float64_device(device: torch.device) -> torch.device:
    """The device itself if it has float64, and else the CPU."""
    return device if has_float64(device) else torch.device("cpu")


def moved(tensor: Tensor, device: torch.device) -> Tensor:
    """The tensor on the device, unless that lacks its type."""
    return tensor.to(float64_device(device) if tensor.dtype == torch.float64 else device)
