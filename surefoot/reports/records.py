"""Finished runs, as their folders describe them."""

import json
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from datamodules.readers.mappings import read_mapping
from surefoot.cli.run_files import RESULT_VERSION
from surefoot.sweeps.job import RECORD, read_record
from surefoot_base.errors import InputError
from surefoot_base.files import read_versioned

Key = TypeVar("Key", bound=Hashable)

_WITHOUT_EFFECT = (
    *("seed_everything", "data.seed", "data.cache", "data.threads", "solver.threads", "ckpt_path"),
    *("trainer.default_root_dir", "trainer.enable_progress_bar"),
)


class Record(NamedTuple):
    name: str
    """The folder, under the report's."""
    label: str
    seed: Any
    settings: dict[str, Any]
    """By option, as in `model.alpha`, less the seed and all that does not affect results."""
    result: dict[str, Any]

    def kind(self, part: str) -> str:
        """The class name of the `model` or the `data`."""
        return str(self.settings[f"{part}.class_path"]).rpartition(".")[2]


def read_records(folder: Path) -> tuple[list[Record], list[str]]:
    """The finished runs at any depth, and the names of a sweep's unfinished ones."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder.")
    results = [path for path in sorted(folder.rglob("result.json")) if path.with_name("config.yaml").exists()]
    finished = {path.parent.parent for path in results}
    unfinished = [path.parent for path in sorted(folder.rglob(RECORD)) if path.parent not in finished]
    return [_record(path, folder) for path in results], [path.relative_to(folder).as_posix() for path in unfinished]


def grouped(records: Iterable[Record], key: Callable[[Record], Key]) -> dict[Key, list[Record]]:
    """The runs that share each key, in the order in which the keys first appear."""
    runs = pd.Series(list(records), dtype=object)
    return {name: group.tolist() for name, group in runs.groupby(runs.map(key), sort=False)}


def by_seed(records: Sequence[Record], figures: Sequence[str]) -> pd.DataFrame:
    """The runs' figures, a row for each seed, with NaN for an undefined one."""
    seeds = pd.Index([record.seed for record in records], dtype=object)
    return pd.DataFrame([record.result for record in records], seeds, list(figures)).astype(float)


def variants(records: Iterable[Record], ignoring: Collection[str] = ()) -> dict[str, list[Record]]:
    """Runs that share their settings, under the settings that set them apart from the others."""

    def settings_of(record: Record) -> str:
        settings = {name: value for name, value in record.settings.items() if name not in ignoring}
        return json.dumps(settings, sort_keys=True, default=str)

    groups = grouped(records, settings_of)
    every = [json.loads(key) for key in groups]
    names = sorted({name for one in every for name in one if any(one[name] != other.get(name) for other in every)})
    return {
        ", ".join(f"{name}={settings.get(name)}" for name in names): group
        for settings, group in zip(every, groups.values(), strict=True)
    }


def one_for_each_seed(records: Sequence[Record]) -> list[Record]:
    """A run that was repeated counts once."""
    return list({record.seed: record for record in records}.values())


def _record(path: Path, root: Path) -> Record:
    result = read_versioned(path, RESULT_VERSION, "resume or repeat the run")
    config = _flat(read_mapping(path.with_name("config.yaml"))) | _flat(result.get("data", {}), "data.")
    settings = {name: value for name, value in config.items() if name not in _WITHOUT_EFFECT}
    label = (read_record(path.parent.parent) or {}).get("label", "")
    return Record(path.parent.relative_to(root).as_posix(), label, config.get("seed_everything"), settings, result)


def _flat(config: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, dict):
            flat |= _flat(value, prefix if key == "init_args" else f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat
