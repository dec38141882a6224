"""The run folder: where it is, and its `result.json`."""

import itertools
import json
import math
from pathlib import Path
from typing import Any

from datamodules.files import write_text

RESULT_VERSION = 1


def folder_of(checkpoint: Path) -> Path | None:
    """The run folder that holds a checkpoint, if one does."""
    folder = checkpoint.absolute().parent
    folder = folder.parent if folder.name == "checkpoints" else folder
    return folder if (folder / "config.yaml").is_file() else None


def claim_folder(root: Path, resumed: str | Path | None, first_rank: bool) -> Path:
    """The folder of the resumed run if it lies under `root`, and else a new one that no other process has."""
    folder = folder_of(Path(resumed)) if resumed else None
    if folder and folder.parent.resolve() == root.resolve():
        return folder
    if not first_rank:
        return root
    root.mkdir(parents=True, exist_ok=True)
    for number in itertools.count():
        try:
            (folder := root / f"version_{number}").mkdir()
        except FileExistsError:
            continue
        break
    assert folder is not None
    return folder


def write_result(folder: Path, figures: dict[str, Any]) -> None:
    """Write `result.json`, which marks the run as finished. Undefined figures become null."""
    plain = json.loads(json.dumps({"version": RESULT_VERSION} | figures), parse_constant=lambda _: None)
    write_text(folder / "result.json", json.dumps(plain, indent=1) + "\n")


def print_figures(figures: dict[str, Any]) -> None:
    print()
    for name, value in figures.items():
        if isinstance(value, float):
            print(f"{name:<24}{value:.4f}" if math.isfinite(value) else f"{name:<24}undefined")
        elif isinstance(value, int | str):
            print(f"{name:<24}{value}")
