"""The run folder: where it is, its `config.yaml` and its `result.json`."""

import itertools
import json
import math
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml

from surefoot_base.files import write_text

RESULT_VERSION = 1
DATA_PATHS = ("task", "archive", "file", "test_file", "more_tours", "cache")
_WITHOUT_EFFECT = (
    *("data.cache", "data.threads", "solver.threads", "ckpt_path"),
    *("trainer.default_root_dir", "trainer.enable_progress_bar"),
)


def folder_of(checkpoint: Path) -> Path | None:
    """The run folder that holds a checkpoint, if one does."""
    folder = checkpoint.absolute().parent
    folder = folder.parent if folder.name == "checkpoints" else folder
    return folder if (folder / "config.yaml").is_file() else None


@contextmanager
def claim_folder(root: Path, resumed: str | Path | None) -> Iterator[Path]:
    """The folder of the resumed run if it lies under `root`, and else a new one that no other process has.

    A run that fails before it has begun gives its new folder up again.
    """
    folder = folder_of(Path(resumed)) if resumed else None
    if folder and folder.parent.resolve() == root.resolve():
        yield folder
        return
    root.mkdir(parents=True, exist_ok=True)
    for number in itertools.count():
        with suppress(FileExistsError):
            (new := root / f"version_{number}").mkdir()
            break
    try:
        yield new
    finally:
        if not (new / "config.yaml").exists():
            shutil.rmtree(new, ignore_errors=True)


def write_config(folder: Path, config: dict[str, Any]) -> None:
    """Write `config.yaml` so that it works from any folder, and so that another seed reaches the data too."""

    def absolute(path: Any) -> Any:
        return list(map(absolute, path)) if isinstance(path, list) else path and str(Path(path).absolute())

    data = config["data"].get("init_args", {})
    data = data | {name: absolute(data[name]) for name in DATA_PATHS if name in data}
    if "seed" in data and data["seed"] == config["seed_everything"]:
        data["seed"] = "${seed_everything}"
    saved = config | {"data": config["data"] | {"init_args": data}, "ckpt_path": None}
    # With escapes for all that is not ASCII, since the parser reads it in the system's own encoding.
    write_text(folder / "config.yaml", yaml.safe_dump(saved, sort_keys=False, allow_unicode=False))


def flat_settings(config: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """The settings that can affect a result, each under the name of its option, such as `model.alpha`."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, dict):
            flat |= flat_settings(value, prefix if key == "init_args" else f"{prefix}{key}.")
        elif f"{prefix}{key}" not in _WITHOUT_EFFECT:
            flat[f"{prefix}{key}"] = value
    return flat


def spelt(value: Any) -> str:
    """A setting's value as one would type it after its option."""
    return value if isinstance(value, str) else json.dumps(value, default=str)


def write_result(folder: Path, figures: dict[str, Any]) -> None:
    """Write `result.json`, which marks the run as finished. Undefined figures become null."""
    plain = json.loads(json.dumps({"version": RESULT_VERSION} | figures), parse_constant=lambda _: None)
    write_text(folder / "result.json", json.dumps(plain, indent=1) + "\n")


def print_figures(figures: dict[str, Any]) -> None:
    """Print the single figures and, for a model of tours, the means at each return."""
    returns = flat_settings({"returns": figures.get("returns")})
    shown = figures | {name: mean for name, mean in returns.items() if not name.endswith("_sd")}
    width = max(24, 2 + max(map(len, shown), default=0))
    print()
    for name, value in shown.items():
        if isinstance(value, float):
            print(f"{name:<{width}}{value:.4f}" if math.isfinite(value) else f"{name:<{width}}undefined")
        elif isinstance(value, int | str):
            print(f"{name:<{width}}{value}")
