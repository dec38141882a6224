"""Finished runs, as their folders describe them."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from datamodules.readers.mappings import read_mapping
from surefoot.cli.run_files import RESULT_VERSION, flat_settings, spelt
from surefoot.sweeps.job import RECORD, read_record
from surefoot_base.errors import InputError
from surefoot_base.files import read_versioned
from surefoot_base.migrations.runs import upgraded_config

Key = TypeVar("Key", bound=Hashable)

_OUR_PACKAGES = ("odece.", "dtsp.", "datamodules.")


class Record(NamedTuple):
    name: str
    """The folder, under the report's."""
    label: str
    seed: Any
    """The run's seed, as text together with the data's if that is another."""
    settings: dict[str, Any]
    """By option, as in `model.alpha`, less the seed and all that does not affect results."""
    result: dict[str, Any]

    def kind(self, part: str) -> str:
        """The class of the `model` or the `data`: the name of one of ours, and the import path of a user's."""
        path = str(self.settings[f"{part}.class_path"])
        return path.rpartition(".")[2] if path.startswith(_OUR_PACKAGES) else path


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


def varying(settings: Iterable[Mapping[str, Any]]) -> dict[str, list[str]]:
    """The values of each setting that has several. One that only some classes have does not vary for that alone."""
    values: dict[str, dict[str, None]] = {}
    for one in settings:
        for name, value in one.items():
            values.setdefault(name, {})[spelt(value)] = None
    return {name: list(values[name]) for name in sorted(values) if len(values[name]) > 1}


def variants(records: Iterable[Record], ignoring: Collection[str] = ()) -> dict[str, list[Record]]:
    """Runs that share their settings, under the settings that set them apart from the others."""
    runs = list(records)
    names = {name for run in runs for name in run.settings} - set(ignoring)
    differing = varying({name: run.settings.get(name) for name in names} for run in runs)
    return grouped(runs, lambda run: ", ".join(f"{name}={spelt(run.settings.get(name))}" for name in differing))


def one_for_each_seed(records: Sequence[Record]) -> list[Record]:
    """A run that was repeated counts once."""
    return list({record.seed: record for record in records}.values())


def _record(path: Path, root: Path) -> Record:
    result = read_versioned(path, RESULT_VERSION, "resume or repeat the run")
    settings = flat_settings(upgraded_config(read_mapping(path.with_name("config.yaml"))))
    settings |= flat_settings(result.get("data", {}), "data.")
    seed = settings.pop("seed_everything", None)
    if (data_seed := settings.pop("data.seed", seed)) not in (seed, "${seed_everything}"):
        seed = f"{seed}, data {data_seed}"
    label = (read_record(path.parent.parent) or {}).get("label", "")
    return Record(path.parent.relative_to(root).as_posix(), label, seed, settings, result)
