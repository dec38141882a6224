"""Calibrating a saved policy, on its run's held-out split or on a table of fresh history."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from datamodules.instances import Batch, table_instances
from odece.policies.loading import policy_in
from odece.policies.untimed import UntimedPolicy
from odece.risk.certificate import Certificate, require_target
from odece.risk.checks import repeats_beyond_chance, repeats_training, require_steady
from odece.risk.samples import SEEN
from odece.risk.tradeoff import TradeOff
from surefoot_base.checkpoints import files_named_by, read_checkpoint
from surefoot_base.classes import trusting
from surefoot_base.errors import InputError
from surefoot_base.files import refuse_overwriting


class Calibration(NamedTuple):
    certificate: Certificate
    curve: TradeOff
    """Of the instances that were tested."""
    notice: str | None
    """What every output must say of the data."""
    by_rows: bool
    """Whether the risk is a share of uncertain rows, and not of plans."""


def calibrate(
    ckpt_path: str | Path,
    output: str | Path,
    max_infeasibility: float,
    confidence: float = 0.95,
    input: str | Path | None = None,
    trust: Iterable[str] | None = None,
) -> Calibration:
    """Write a checkpoint with the smallest margin that the data certifies, or raise and say why it cannot.

    It imports no module of a user's own, unless that is imported already, or named under `trust`.
    """
    require_target(max_infeasibility, confidence)
    checkpoint = read_checkpoint(ckpt_path, "odece")
    refuse_overwriting(output, input, *files_named_by(checkpoint), checkpoint=True)
    with trusting(trust):
        policy = policy_in(checkpoint, str(ckpt_path))
        if not isinstance(policy, UntimedPolicy):
            raise InputError(
                f"{ckpt_path}: the risk of a task with time is tracked, not certified. Set it with --model.risk when "
                "you fit, and give the policy its outcomes with `surefoot update`."
            )
        if not policy.problem.rows:
            raise InputError(f"{ckpt_path}: no constraint of this task can break, so there is no risk to certify.")
        curve = _certify(policy, max_infeasibility, confidence, input)
    policy.save(output)
    assert policy.certificate is not None
    return Calibration(policy.certificate, curve, policy.schema.notice, policy.schema.measure == "rows")


def _certify(policy: UntimedPolicy, risk: float, confidence: float, input: str | Path | None) -> TradeOff:
    safety = policy.safety
    if not policy.finished:
        policy.finish(policy.own_data("A first margin"), None, None)
    if input is None:
        data = policy.own_data("Calibration", "Give history that training never saw with --input, or fit again.")
        samples = dict(safety.samples or policy.samples_of(data))
        fresh = policy.labelled(data.instances("calibration"), "the calibration split")
    else:
        # The test split is older than the new rows, so it says nothing of their certificate.
        samples = {split: sample for split, sample in safety.samples.items() if split in SEEN}
        fresh = _from_table(policy, str(input))
    samples["calibration"] = policy.sample(_without_copies(fresh, policy.seen, input or "The calibration split"))
    curve = safety.certify(samples, risk, confidence)
    if input is None:
        policy.require_steady(data, curve.crossing(risk)[0], risk)
    elif str(policy.source.get("task", {}).get("split")).casefold() != "random":
        require_steady(safety.breaches(samples["calibration"], curve.crossing(risk)[0]), risk, str(input))
    safety.keep(samples if policy.schema.columns and "train" in samples else {})
    return curve


def _from_table(policy: UntimedPolicy, path: str) -> Batch:
    fresh = policy.labelled(table_instances(policy.read(path, outcomes=True), policy.columns), path)
    marks = fresh.marks()
    if repeats_training(marks, policy.seen):
        count = min(int(torch.isin(marks, policy.seen).sum()), len(policy.seen))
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
