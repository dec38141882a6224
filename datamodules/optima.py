"""Labels instances with their true optima, which are solved once and cached."""

import warnings
from dataclasses import replace

import numpy as np
import torch
from tqdm import tqdm

from datamodules.cache import cached_arrays, fingerprint
from datamodules.instances import Batch, Instances
from solvers.problems.base import Problem
from solvers.solutions import Settings, Status
from surefoot_base.errors import InputError

_CACHED_TOGETHER = 2048
_SOLVED_TOGETHER = 64
_STORED = ("x", "objective", "status")


def label(
    problem: Problem,
    instances: Instances,
    name: str,
    settings: Settings,
    cache: str | None = None,
    keep_all: bool = False,
) -> Batch:
    """Add true optima, from the cache where it has them.

    Instances without one are left out, with a warning. Calibration must `keep_all`, since such instances will come
    again; their solution and objective are then NaN.
    """
    known, unknown = (np.ascontiguousarray(part, np.float64) for part in (instances.known, instances.unknown))
    settings, identity = replace(settings, backend="auto"), fingerprint(problem.to_data(), settings.time_limit)

    def solved(part: slice) -> dict[str, np.ndarray]:
        pieces = []
        for start in range(part.start, min(part.stop, len(known)), _SOLVED_TOGETHER):
            piece = slice(start, start + _SOLVED_TOGETHER)
            pieces.append(problem.solve(known[piece], unknown[piece], np.zeros(len(problem.rows)), settings))
            progress.update(len(pieces[-1].x))
        return {field: np.concatenate([getattr(piece, field) for piece in pieces]) for field in _STORED}

    stored = []
    with tqdm(total=len(known), desc=f"Solving {name}", leave=False, delay=0.5) as progress:
        for start in range(0, len(known), _CACHED_TOGETHER):
            part = slice(start, start + _CACHED_TOGETHER)
            key = fingerprint(identity, known[part], unknown[part])
            stored.append(cached_arrays("optima", key, lambda part=part: solved(part), cache))  # type: ignore[misc]
    if not stored:
        raise InputError(f"There are no instances in {name}.")
    x, objective, status = (np.concatenate([arrays[field] for arrays in stored]) for field in _STORED)
    limit = f"The time limit of {settings.time_limit} s ended the search for the true optimum of"
    if missing := (status == Status.NOT_FOUND).sum():
        raise InputError(f"{limit} {missing} instances in {name} with no solution. Raise --solver.time_limit.")
    if unproved := (status == Status.FEASIBLE).sum():
        warnings.warn(f"{limit} {unproved} instances in {name}, so regret may be understated.", stacklevel=2)
    arrays = (np.asarray(instances.features, np.float32), known, unknown, x, objective)
    batch, solvable = Batch(*map(torch.from_numpy, arrays)), np.isfinite(objective)
    if solvable.all():
        return batch
    cause = (
        f"{(~solvable).sum()} of the {len(solvable)} instances in {name} have no optimum under their true parameters"
    )
    if not solvable.any():
        raise InputError(f"{cause}: the problem is infeasible or unbounded.")
    effect = "The certificate counts the decisions that fail on them" if keep_all else "They are left out"
    warnings.warn(f"{cause}. {effect}.", stacklevel=2)
    return batch if keep_all else batch.take(solvable)
