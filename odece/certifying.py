"""Calibrating a saved model, on its run's held-out split or on a table of fresh history."""

from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from datamodules.decisions import Batch, DecisionDataModule, label, table_instances
from datamodules.readers.table import read_table
from odece.calibration import Certificate, require_target
from odece.deciding import Decider, load
from odece.module import DecisionModule
from odece.tradeoff import TradeOff
from surefoot_base.checkpoints import read_checkpoint
from surefoot_base.classes import import_class
from surefoot_base.errors import InputError
from surefoot_base.files import replacing

_TRAINING_STATE = ("optimizer_states", "lr_schedulers", "callbacks")


class Calibration(NamedTuple):
    certificate: Certificate
    curve: TradeOff
    """Of the instances that were tested."""
    notice: str | None


def calibrate(
    ckpt_path: str | Path,
    output: str | Path,
    max_infeasibility: float,
    confidence: float = 0.95,
    input: str | Path | None = None,
) -> Calibration:
    """Write a checkpoint with the smallest margin that the data certifies, or raise and say what it would take."""
    require_target(max_infeasibility, confidence)
    checkpoint, module = read_checkpoint(ckpt_path, "odece"), load(ckpt_path).module
    if not module.finished:
        # A checkpoint from the middle of a run has no units for its margin yet.
        data = _own_data(module, ckpt_path)
        module.prepare_margin(data.split("train"), data.split("validation"))
    fresh = _own_data(module, ckpt_path).split("calibration") if input is None else _from_table(module, input)
    curve = module.trade_off(fresh)
    certificate = module.calibrate(curve, max_infeasibility, confidence)
    calibrated: dict[str, Any] = {key: value for key, value in checkpoint.items() if key not in _TRAINING_STATE}
    calibrated["state_dict"] = module.state_dict()
    module.on_save_checkpoint(calibrated)
    with replacing(output) as temporary:
        torch.save(calibrated, temporary)
    return Calibration(certificate, curve, module.schema.notice)


def _own_data(module: DecisionModule, path: str | Path) -> DecisionDataModule:
    hint = "Give history that training never saw with --input, or train again."
    try:
        data = import_class(module.source["class"], DecisionDataModule)(**module.source["arguments"])
        data.settings = module.solver.settings
        signature = data.source()["signature"]
    except InputError as error:
        raise InputError(f"{path}: the run's own data is out of reach. {error} {hint}") from error
    if signature != module.source["signature"]:
        raise InputError(f"{path}: the data has changed since training, so its split may no longer be unseen. {hint}")
    return data


def _from_table(module: DecisionModule, path: str | Path) -> Batch:
    columns = Decider(module).columns
    table = read_table(path, names := [*columns.inputs, *columns.unknown])
    table.require(names)
    fresh = label(module.problem, table_instances(table, columns), str(path), module.solver.settings, keep_all=True)
    marks = fresh.marks()
    if _repeats_training(marks, module.seen):
        count = min(int(torch.isin(marks, module.seen).sum()), len(module.seen))
        raise InputError(
            f"{path}: {count} of its {len(marks)} rows were used to train or choose this model, which would "
            "void the certificate. Give only new history, or leave out --input to use the run's held-out split."
        )
    return fresh


def _repeats_training(marks: Tensor, seen: Tensor) -> bool:
    """Fresh discrete rows repeat old ones by chance: about as often as those did each other, and in no order."""
    repeats, rest = 1 - len(seen.unique()) / len(seen), iter(marks.tolist())
    in_order = len(marks) < 5 * len(seen) and all(mark in rest for mark in seen[: len(seen) // 2].tolist())
    return in_order or int(torch.isin(marks, seen).sum()) > 3 * repeats * len(marks) + 2
