"""Tours from a saved model, for points in any units."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from dtsp.augmentation import SYMMETRIES, reflected
from dtsp.decoding import Starts
from dtsp.module import DecisionTransformer
from solvers.tsp.distances import into_unit_square
from surefoot_base.checkpoints import read_checkpoint, rebuild
from surefoot_base.errors import InputError

SHIPPED = Path(__file__).with_name("shipped.ckpt")
_NODES_AT_ONCE = 10_000
_PAIRS_AT_ONCE = 500_000
_TOURS_AT_ONCE = 64
_DEFAULT_PAIRS = 1_000_000
"""By default there are 64 candidates up to 125 nodes, and ever fewer beyond, down to one."""


def load_model(path: str | Path | None = None, device: str | None = None) -> DecisionTransformer:
    """The model of a checkpoint, by default the shipped one. Without a `device` it goes to a GPU if there is one."""
    path = SHIPPED if path is None else path
    model = rebuild(read_checkpoint(path, "tsp"), DecisionTransformer, path)
    return model.to(_usable(device or ("cuda" if torch.cuda.is_available() else "cpu"))).eval()


def _usable(device: str) -> str:
    """Try a sum there: torch also lists cards for which its build has no kernels."""
    try:
        torch.ones(2, device=device).sum().item()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"The device {device!r} cannot run the model: {cause.rstrip('.')}. Use cpu.") from error
    return device


def model_candidates(
    model: DecisionTransformer, instances: Sequence[np.ndarray], candidates: int | None = None, seed: int = 0
) -> Iterator[tuple[int, np.ndarray]]:
    """The place of each array of points (N, 2), with its candidate tours (K, N). Each size is decoded together.

    The first is the greedy tour from node 0. The next differ in start and symmetry, and those past 2 N are sampled.
    """
    by_size = defaultdict(list)
    for number, points in enumerate(instances):
        by_size[len(points)].append(number)
    trained = model.hparams["nodes"]
    if model.hparams["network"] == "published" and (other := [size for size in by_size if 3 < size != trained]):
        warnings.warn(f"The model learned on {trained} nodes, so its tours of {max(other)} may be poor.", stacklevel=2)
    for size, numbers in by_size.items():
        count = candidates or int(np.clip(_DEFAULT_PAIRS // size**2, 1, _TOURS_AT_ONCE))
        each = min(-(-count // SYMMETRIES), _TOURS_AT_ONCE)
        step = max(1, min(_NODES_AT_ONCE // (size * each), _PAIRS_AT_ONCE // size**2))
        for batch in (numbers[start : start + step] for start in range(0, len(numbers), step)):
            maps = torch.from_numpy(into_unit_square(np.stack([instances[number] for number in batch]))).float()
            yield from zip(batch, _search(model, maps.to(model.device), count, seed).cpu().numpy(), strict=True)


def _search(model: DecisionTransformer, points: Tensor, count: int, seed: int) -> Tensor:
    """(B, K, N)"""
    batch, size = points.shape[:2]
    generator, found = torch.Generator().manual_seed(seed), []
    for symmetry in range(min(count, SYMMETRIES)):
        view = reflected(points, points.new_full((batch,), symmetry, dtype=torch.long))
        for numbers in torch.arange(symmetry, count, SYMMETRIES).split(_TOURS_AT_ONCE):
            starts = Starts(numbers * size // min(count, size) % size, numbers >= 2 * size, generator)
            found.append(model(view, starts=starts).view(batch, -1, size))
    return torch.cat(found, 1)
