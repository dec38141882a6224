"""Calibrating a saved model, on its run's held-out split or on a table of fresh history."""

import warnings
from pathlib import Path
from typing import NamedTuple

import torch

from datamodules.instances import Batch, table_instances
from datamodules.optima import label
from datamodules.readers.table import read_table
from datamodules.splits import Splits
from datamodules.table.rows import RowSplits
from odece.policies.decider import Decider
from odece.policies.loading import decider_of
from odece.risk.certificate import Certificate, require_target
from odece.risk.checks import repeats_beyond_chance, repeats_training
from odece.risk.tradeoff import TradeOff
from surefoot_base.checkpoints import read_checkpoint
from surefoot_base.classes import import_class
from surefoot_base.errors import InputError

_TABLE = "datamodules.table.datamodule.TableDataModule"
_LATEST = 5
"""Of a table of fresh history, the last one in this many rows are also checked by themselves, for drift."""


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
    """Write a checkpoint with the smallest margin that the data certifies, or raise and say what it would take.

    If held-out instances then refute the certificate, it warns, and the checkpoint keeps the margin but not the claim.
    """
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
    data = _own_data(decider) if input is None or not model.finished else None
    if data and not model.finished:
        # A checkpoint from the middle of a run has no units for its margin yet.
        model.prepare_margin(data.split("train"), data.split("validation"))
    if data and input is None:
        fresh, held_out = data.split("calibration"), data.unsolved("test")
    else:
        fresh = _from_table(decider, str(input))
        held_out = fresh.take(slice(-max(len(fresh.known) // _LATEST, 1), None))
    if len(model.seen) and (count := repeats_beyond_chance(fresh.marks(), model.seen)):
        warnings.warn(
            f"{input or 'The calibration split'}: {count} of its {len(fresh.known)} rows repeat others, far more than "
            "chance gave in training. Copies add no evidence, so the certificate may claim too much. Delete them.",
            stacklevel=2,
        )
    curve = model.trade_off(fresh)
    certificate = model.calibrate(curve, risk, confidence)
    model.check_certificate(held_out)
    return Calibration(certificate, curve, model.schema.notice)


def _own_data(decider: Decider) -> Splits:
    source, hint = decider.model.source, "Give history that training never saw with --input, or train again."
    try:
        if source["class"] == _TABLE and source["arguments"]["task"] is not None:
            # That spares the import of Lightning, which takes seconds.
            data: Splits = RowSplits(source["arguments"])
        else:
            data = import_class(source["class"], Splits)(**source["arguments"])
        data.settings = decider.model.rule.planner.solver.settings
        signature = data.signature()
    except InputError as error:
        raise InputError(f"{decider.name}: the run's own data is out of reach. {error} {hint}") from error
    if signature != source["signature"]:
        raise InputError(
            f"{decider.name}: the data has changed since training, so its split may no longer be unseen. {hint}"
        )
    return data


def _from_table(decider: Decider, path: str) -> Batch:
    columns, model = decider.columns, decider.model
    table = read_table(path, names := [*columns.inputs, *columns.unknown])
    table.require(names)
    settings = model.rule.planner.solver.settings
    fresh = label(model.problem, table_instances(table, columns), path, settings, keep_all=True)
    marks = fresh.marks()
    if repeats_training(marks, model.seen):
        count = min(int(torch.isin(marks, model.seen).sum()), len(model.seen))
        raise InputError(
            f"{path}: {count} of its {len(marks)} rows were used to train or choose this model, which would "
            "void the certificate. Give only new history, or leave out --input to use the run's held-out split."
        )
    return fresh
