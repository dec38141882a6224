"""Arrays inside checkpoints. A load that runs no pickle takes tensors, but not NumPy's arrays."""

from typing import Any

import numpy as np
import torch


def packed(value: Any) -> Any:
    """Nested dicts and lists, with a tensor for each array."""
    if isinstance(value, np.ndarray):
        return torch.from_numpy(value.copy())
    if isinstance(value, dict):
        return {key: packed(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [packed(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def unpacked(value: Any) -> Any:
    """What `packed` was given, with lists for its tuples."""
    if isinstance(value, torch.Tensor):
        return value.cpu().numpy().copy()
    if isinstance(value, dict):
        return {key: unpacked(item) for key, item in value.items()}
    return [unpacked(item) for item in value] if isinstance(value, list) else value
