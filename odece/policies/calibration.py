"""Calibrating a saved model, on its run's held-out split or on a table of fresh history."""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from datamodules.instances import Batch, table_instances
from datamodules.readers.table import read_table
from odece.policies.decider import Decider
from odece.policies.loading import decider_of
from odece.risk.certificate import Certificate, require_target
from odece.risk.checks import repeats_beyond_chance, repeats_training, require_steady
from odece.risk.samples import SEEN
from odece.risk.tradeoff import TradeOff
from surefoot_base.checkpoints import read_checkpoint
from surefoot_base.errors import InputError


class Calibration(NamedTuple):
    certificate: Certificate
    curve: TradeOff
    """Of the instances that were tested."""
    notice: str | None
    """What every output must say of the data."""


def calibrate(
    ckpt_path: str | Path,
    output: str | Path,
    max_infeasibility: float,
    confidence: float = 0.95,
    input: str | Path | None = None,
) -> Calibration:
    """Write a checkpoint with the smallest margin that the data certifies, or raise and say why it cannot."""
    decider = decider_of(read_checkpoint(ckpt_path, "odece"), str(ckpt_path))
    calibration = calibrate_decider(decider, max_infeasibility, confidence, input)
    decider.save(output)
    return calibration


def calibrate_decider(decider: Decider, risk: float, confidence: float, input: str | Path | None) -> Calibration:
    require_target(risk, confidence)
    model = decider.model
    if model.schema.layout is not None:
        raise InputError(
            f"{decider.name}: the risk of a task with time is tracked, not certified. Set it with --model.risk when "
            "you fit, and give the model its outcomes with `surefoot update`."
        )
    if not model.problem.rows:
        raise InputError(f"{decider.name}: no constraint of this task can break, so there is no risk to certify.")
    try:
        data = model.own_data() if input is None or not model.finished else None
    except InputError as error:
        hint = "" if input else " Or give history that training never saw with --input."
        raise InputError(f"{decider.name}: {error}{hint}") from error
    if data and not model.finished:
        model.finish(data, None, None)
    if data and input is None:
        samples = dict(model.safety.samples or model.samples_of(data))
        fresh = model.labelled(data.instances("calibration"), "the calibration split")
    else:
        # The test split is older than the new rows, so it says nothing of their certificate.
        samples = {split: sample for split, sample in model.safety.samples.items() if split in SEEN}
        fresh = _from_table(decider, str(input))
    samples["calibration"] = model.sample(_without_copies(fresh, model.seen, input or "The calibration split"))
    curve = model.safety.certify(samples, risk, confidence)
    margin = curve.crossing(risk)[0]
    if data and input is None:
        model.require_steady(data, margin, risk)
    elif str(model.source.get("task", {}).get("split")).casefold() != "random":
        require_steady(model.safety.breaches(samples["calibration"], margin), risk, str(input))
    model.safety.keep(samples if model.schema.columns and "train" in samples else {})
    assert model.certificate is not None
    return Calibration(model.certificate, curve, model.schema.notice)


def _from_table(decider: Decider, path: str) -> Batch:
    columns, model = decider.columns, decider.model
    table = read_table(path, names := [*columns.inputs, *columns.unknown])
    table.require(names)
    fresh = model.labelled(table_instances(table, columns), path)
    marks = fresh.marks()
    if repeats_training(marks, model.seen):
        count = min(int(torch.isin(marks, model.seen).sum()), len(model.seen))
        raise InputError(
            f"{path}: {count} of its {len(marks)} rows were used to train or choose this policy, which would "
            "void the certificate. Give only new history, or leave out --input to use the run's held-out split."
        )
    return fresh


def _without_copies(fresh: Batch, seen: Tensor, name: str | Path) -> Batch:
    """Copies of a row add no evidence, and would let a certificate claim too much."""
    marks = fresh.marks()
    # Training saw only rows that have an optimum.
    if not len(seen) or not (count := repeats_beyond_chance(marks[fresh.objective.isfinite()], seen)):
        return fresh
    fault = f"{name}: {count} of its {len(marks)} rows repeat others, far more than chance gave in training."
    if len(seen.unique()) < len(seen):
        raise InputError(f"{fault} Copies cannot be told from rows that are alike by chance, so delete the copies.")
    warnings.warn(f"{fault} Each counts once.", stacklevel=2)
    return fresh.take(np.sort(np.unique(marks.numpy(), return_index=True)[1]))
