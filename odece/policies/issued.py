"""Plans that were issued outside of a policy's memory: in a user's table, or by the `decide` command.

That command leaves the checkpoint as it is, so it keeps its plans in a file beside it, until `update` takes them in.
"""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from datamodules.columns import parameters
from datamodules.readers.table import read_table
from datamodules.series.panel import Group
from datamodules.series.reading import coded
from odece.policies.plans import own_variables
from odece.policies.record import Entry, Record, entries_from_data, entries_to_data
from odece.policies.tracker import Tracker
from surefoot_base.arrays import packed, unpacked
from surefoot_base.checkpoints import read_checkpoint, write_checkpoint
from surefoot_base.classes import path_of
from surefoot_base.errors import InputError
from surefoot_base.files import locked
from surefoot_base.migrations import FORMAT_VERSION

Listed = list[tuple[int, Group, Entry]]


def read_plans(tracker: Tracker, source: Any, groups: list[Group]) -> Listed:
    """The plans in a table like the one that `decide` gives. One with empty variables is no plan, and fails."""
    layout, planner, timing = tracker.layout, tracker.planner, tracker.layout.timing
    variables = own_variables(planner.problem)
    early, slots = np.setdiff1d(np.arange(len(variables)), planner.recourse), [each.name for each in layout.state]
    table = read_table(source, [timing.time, *timing.group, *variables, *slots])
    table.require([timing.time, *timing.group])
    x = np.zeros((len(table), len(planner.problem.variables)))
    x[:, early] = parameters(table, [variables[column] for column in early])
    x[np.isnan(x).any(1)] = np.nan
    state = parameters(table, slots) if all(map(table.has, slots)) else np.full((len(table), len(slots)), np.nan)
    keys, codes = coded(table, timing.group)
    periods = layout.clock.periods(table.times(timing.time, layout.day_first)).tolist()
    listed, known = [], set(groups)
    for row, (period, code) in enumerate(zip(periods, codes.tolist(), strict=True)):
        if keys[code] not in known:
            raise InputError(f"{table.where(row)}: is a plan for {' '.join(keys[code])!r}, which has no rows.")
        if period <= tracker.first_fit:
            continue
        if (entry := tracker.record.get(period, keys[code])) is None:
            forecast = np.full((planner.horizon, len(layout.unknown)), np.nan)
            entry = Entry(x[row], state[row], np.full(len(layout.known), np.nan), forecast[0], forecast)
        own_state = np.where(np.isnan(state[row]), entry.state, state[row])
        if np.isnan(own_state).any():
            raise InputError(
                f"{table.where(row)}: a plan needs its state, and {slots[np.isnan(own_state).argmax()]!r} is missing."
            )
        listed.append((period, keys[code], replace(entry, x=x[row], state=own_state, issued=True)))
    return listed


def beside(checkpoint: str | Path) -> Path:
    path = Path(checkpoint).resolve()
    return path.with_name(f"{path.name}.plans")


def recall(checkpoint: str | Path, identity: str) -> Listed:
    """The plans that are kept beside a checkpoint. Those of another fit that once had its name do not count."""
    if not beside(checkpoint).is_file():
        return []
    stored = read_checkpoint(beside(checkpoint), "plans")
    return entries_from_data(unpacked(stored["entries"])) if stored["identity"] == identity else []


def remember(checkpoint: str | Path, identity: str, listed: Listed) -> None:
    """Add plans to those beside a checkpoint. A later plan for an instance replaces an earlier one."""
    with locked(beside(checkpoint)):
        _keep(
            checkpoint, identity, list({each[:2]: each for each in [*recall(checkpoint, identity), *listed]}.values())
        )


def forget(checkpoint: str | Path, identity: str, record: Record) -> None:
    """Drop the plans beside a checkpoint that it now holds itself."""
    if beside(checkpoint).is_file():
        with locked(beside(checkpoint)):
            _keep(
                checkpoint, identity, [each for each in recall(checkpoint, identity) if record.get(*each[:2]) is None]
            )


def _keep(checkpoint: str | Path, identity: str, listed: Listed) -> None:
    """The file is as private as its checkpoint."""
    path, mark = beside(checkpoint), {"version": FORMAT_VERSION, "family": "plans", "class": path_of(Entry)}
    if listed:
        write_checkpoint(path, {"surefoot": mark, "identity": identity, "entries": packed(entries_to_data(listed))})
        shutil.copymode(checkpoint, path)
    else:
        path.unlink(missing_ok=True)
