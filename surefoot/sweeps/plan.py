"""From a sweep file to its runs."""

import itertools
import math
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from datamodules.cache import fingerprint
from datamodules.readers.mappings import check_keys, read_mapping
from surefoot.cli.packaged_configs import find_config
from surefoot.cli.run_files import spelt
from surefoot_base.errors import InputError
from surefoot_base.files import digest_of
from surefoot_base.migrations.runs import as_first_signed

MAX_RUNS = 100_000
_KEYS: dict[str, tuple[Any, str]] = {
    "name": (str, "text"),
    "label": (str, "text"),
    "configs": (list, "a list of files"),
    "options": (dict, "a mapping from options to values"),
    "grid": (dict, "a mapping from options to lists of values"),
    "seeds": (list, "a list of whole numbers"),
    "core_minutes": (int | float, "a number"),
    "parts": (list, "a list of sweeps, or of their files"),
}
_SET_BY_THE_SWEEP = ("seed_everything", "ckpt_path", "trainer.default_root_dir")


@dataclass(frozen=True)
class Run:
    """One `lightning fit`. A part of a sweep starts from its parent's, and adds to it."""

    place: tuple[str, ...] = ()
    """Its folder, under the sweep's."""
    configs: tuple[Path, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    seeds: tuple[int, ...] = (11,)
    label: str = ""
    core_minutes: float | None = None

    @property
    def name(self) -> str:
        return "/".join(self.place)

    def arguments(self) -> list[str]:
        options = self.options | {"seed_everything": self.seeds[0]}
        words = [f"--config={config}" for config in self.configs]
        return words + [f"--{name}={spelt(value)}" for name, value in options.items()]

    def signature(self) -> str:
        """Changes with any setting or file of data, but not with the place or the comments of a config."""
        configs = [as_first_signed(read_mapping(config, as_text=True)) for config in self.configs]
        return fingerprint(configs, self.options, self.seeds, *_digests([configs, self.options], Path()))


def plan(path: str | Path) -> list[Run]:
    """Every run of a sweep file, in its order."""
    runs = _of_file(find_config(path), Run(), ())
    name, count = Counter(run.name.casefold() for run in runs).most_common(1)[0]
    if count > 1:
        raise InputError(f"{path}: {count} runs would share the folder {name!r}. Give each part a name of its own.")
    return runs


def _of_file(path: Path, parent: Run, including: tuple[Path, ...]) -> list[Run]:
    if path.resolve() in including:
        raise InputError(f"{path}: the sweep is a part of itself.")
    return _of_part(read_mapping(path), parent, path, (*including, path.resolve()))


def _of_part(part: Any, parent: Run, path: Path, including: tuple[Path, ...]) -> list[Run]:
    if isinstance(part, str):
        return _of_file(_beside(path, part), parent, including)
    _check(part, path)
    run = replace(
        parent,
        place=(*parent.place, _folder_name(part["name"])) if "name" in part else parent.place,
        configs=(*parent.configs, *(_beside(path, str(name)) for name in part.get("configs", []))),
        options=parent.options | part.get("options", {}),
        seeds=tuple(part.get("seeds", parent.seeds)),
        label=part.get("label", parent.label),
    )
    runs: list[Run] = []
    for point in _grid(run, part.get("grid", {})):
        for child in part.get("parts", []):
            runs += _of_part(child, point, path, including)
        if "parts" not in part:
            if not point.configs:
                raise InputError(f"{path}: a run has no `configs`, such as [configs/mdkp_weights.yaml].")
            runs += [replace(point, place=(*point.place, f"seed{seed}"), seeds=(seed,)) for seed in point.seeds]
        if len(runs) > MAX_RUNS:
            raise InputError(f"{path}: the sweep has more runs than the limit of {MAX_RUNS}.")
    if "core_minutes" in part:
        return [replace(run, core_minutes=part["core_minutes"] / len(runs)) for run in runs]
    return runs


def _check(part: Any, path: Path) -> None:
    if not isinstance(part, dict):
        raise InputError(f"{path}: a part must be a sweep or the name of a file, not {part!r}.")
    check_keys(str(path), part, _KEYS)
    for key, value in part.items():
        kind, expected = _KEYS[key]
        if not isinstance(value, kind) or value == [] or (key == "seeds" and {type(seed) for seed in value} != {int}):
            raise InputError(f"{path}: {key} must be {expected}, not {value!r}.")
    for option, values in part.get("grid", {}).items():
        if not isinstance(values, list) or not values:
            raise InputError(f"{path}: the grid's {option} must be a list of values, not {values!r}.")
    if math.prod(map(len, part.get("grid", {}).values())) > MAX_RUNS:
        raise InputError(f"{path}: the sweep has more runs than the limit of {MAX_RUNS}.")
    for option in [*part.get("options", {}), *part.get("grid", {})]:
        if option in _SET_BY_THE_SWEEP:
            raise InputError(f"{path}: the sweep sets {option} itself. Use `seeds` and --output.")


def _digests(value: Any, folder: Path, inner: bool = False) -> Iterator[str]:
    """Of the files that settings name, and of those that a task file among them names."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _digests(item, folder, inner)
    elif isinstance(value, str) and os.path.isfile(path := folder / value):  # noqa: PTH113
        yield digest_of(path)
        if path.suffix.lower() in (".yaml", ".yml") and not inner:
            yield from _digests(read_mapping(path, as_text=True), path.parent, True)


def _grid(run: Run, grid: dict[str, list[Any]]) -> Iterator[Run]:
    for values in itertools.product(*grid.values()):
        point = dict(zip(grid, values, strict=True))
        names = (_folder_name(f"{str(option).rpartition('.')[2]}-{spelt(value)}") for option, value in point.items())
        yield replace(run, place=(*run.place, *names), options=run.options | point)


def _beside(sweep: Path, name: str) -> Path:
    """A file beside the sweep's, or else as `--config` would find it."""
    return (sweep.parent / name if (sweep.parent / name).is_file() else find_config(name)).absolute()


def _folder_name(text: str) -> str:
    return re.sub(r"[^\w.+-]+", "_", text).strip("_.") or "_"
