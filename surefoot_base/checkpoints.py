"""The stamp that every checkpoint carries, and reading one without running code from it."""

import pickle
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np
import torch

from surefoot_base.classes import import_class, path_of
from surefoot_base.errors import InputError
from surefoot_base.files import replacing
from surefoot_base.migrations import FORMAT_VERSION, upgraded

if TYPE_CHECKING:
    from lightning import LightningModule

Family = Literal["odece", "tsp", "habits"]
M = TypeVar("M", bound="LightningModule")

_PURPOSE = {
    "odece": "a model of decisions, for `decide` and `calibrate`",
    "tsp": "a model of tours, for `route`",
    "habits": "a model of planners' habits, for `route --date`",
}


def plain(value: Any) -> Any:
    """Python's own types for those of NumPy, OmegaConf and pathlib, which a weights-only load would refuse."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value


def stamp(checkpoint: dict[str, Any], module: object, family: Family) -> None:
    """Mark a checkpoint as ours. A module calls this in `on_save_checkpoint`."""
    checkpoint["surefoot"] = {"version": FORMAT_VERSION, "family": family, "class": path_of(type(module))}
    for key in {"hyper_parameters", "datamodule_hyper_parameters"} & set(checkpoint):
        checkpoint[key] = plain(checkpoint[key])


def read_checkpoint(path: str | Path, family: Family | None = None) -> dict[str, Any]:
    """A stamped checkpoint, on the CPU, of the given family if one is given."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such checkpoint file.")
    try:
        # torch writes a checksum for each tensor, but does not look at them when it loads.
        with zipfile.ZipFile(path) as archive:
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(damaged)
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except (
        pickle.UnpicklingError,
        zipfile.BadZipFile,
        RuntimeError,
        EOFError,
        OSError,
        LookupError,
        ValueError,
    ) as error:
        raise InputError(f"{path}: not a Surefoot checkpoint, or one that is truncated or damaged.") from error
    mark = checkpoint.get("surefoot") if isinstance(checkpoint, dict) else None
    if not isinstance(mark, dict):
        raise InputError(f"{path}: a PyTorch file, but not a Surefoot checkpoint.")
    if mark["version"] > FORMAT_VERSION:
        raise InputError(
            f"{path}: has format version {mark['version']}, and this Surefoot reads up to {FORMAT_VERSION}. Upgrade it."
        )
    if family not in (None, mark["family"]):
        raise InputError(f"{path}: holds {_PURPOSE[mark['family']]}; this needs {_PURPOSE[str(family)]}.")
    return upgraded(checkpoint)


def write_checkpoint(path: str | Path, checkpoint: dict[str, Any]) -> None:
    with replacing(path) as temporary:
        torch.save(checkpoint, temporary)


def rebuild(checkpoint: dict[str, Any], base: type[M], path: str | Path) -> M:
    """The module that wrote a checkpoint, on the CPU."""
    kind = import_class(checkpoint["surefoot"]["class"], base)
    # Lightning's command line adds entries of its own, whose names start with an underscore.
    settings = {name: value for name, value in checkpoint["hyper_parameters"].items() if not name.startswith("_")}
    with fitting(path, kind.__name__):
        module = kind(**settings)
        module.on_load_checkpoint(checkpoint)
        module.load_state_dict(checkpoint["state_dict"])
    return module


@contextmanager
def fitting(path: str | Path, what: str) -> Iterator[None]:
    """Explain a checkpoint that no longer fits its class."""
    try:
        yield
    except (TypeError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{path}: its settings or weights do not fit {what} as it is now: {cause}") from error
