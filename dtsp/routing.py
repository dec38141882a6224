"""Tours from a saved model, for points in any units."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from datamodules.checkpoints import read_checkpoint, rebuild
from dtsp.module import DecisionTransformer
from solvers.tsp.distances import into_unit_square

NODES_IN_A_BATCH = 10_000


def load_model(path: str | Path) -> DecisionTransformer:
    """The model of a checkpoint, on a GPU if there is one."""
    model = rebuild(read_checkpoint(path, "tsp"), DecisionTransformer, path)
    return model.to("cuda" if torch.cuda.is_available() else "cpu").eval()


def model_tours(model: DecisionTransformer, instances: Sequence[np.ndarray]) -> list[np.ndarray]:
    """A greedy tour (N,) for each array of points (N, 2), in order. Those of one size are decoded together."""
    by_size = defaultdict(list)
    for number, points in enumerate(instances):
        by_size[len(points)].append(number)
    trained = model.hparams["nodes"]
    if other := [size for size in by_size if size > 3 and size != trained]:
        warnings.warn(f"The model learned on {trained} nodes, so its tours of {max(other)} may be poor.", stacklevel=2)
    tours: dict[int, np.ndarray] = {}
    for size, numbers in by_size.items():
        stacked = torch.from_numpy(into_unit_square(np.stack([instances[number] for number in numbers]))).float()
        found = [model(batch.to(model.device)).cpu() for batch in stacked.split(max(NODES_IN_A_BATCH // size, 1))]
        tours.update(zip(numbers, torch.cat(found).numpy(), strict=True))
    return [tours[number] for number in range(len(instances))]
