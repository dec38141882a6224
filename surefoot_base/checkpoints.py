"""The stamp that every checkpoint carries, and reading one without running code from it."""

import os
import pickle
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np
import torch

from surefoot_base.archives import opened_archive, require_modest
from surefoot_base.classes import import_class, path_of, trusting
from surefoot_base.errors import InputError
from surefoot_base.files import refuse_overwriting, replacing
from surefoot_base.migrations import FORMAT_VERSION, upgraded

if TYPE_CHECKING:
    from lightning import LightningModule

Family = Literal["odece", "tsp", "habits", "plans"]
M = TypeVar("M", bound="LightningModule")

MAX_BYTES = 16 << 30
_MOST_SHARING = 16
_DAMAGE = (
    *(pickle.UnpicklingError, zipfile.BadZipFile, zlib.error, struct.error),
    *(RuntimeError, EOFError, OSError, LookupError, ValueError),
)
_PURPOSE = {
    "odece": "a model of decisions, for `decide` and `calibrate`",
    "tsp": "a model of tours, for `route`",
    "habits": "a model of planners' habits, for `route --date`",
    "plans": "the plans that `decide` keeps beside a checkpoint",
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
    """A stamped checkpoint in the present format, on the CPU, of the given family if one is given."""
    checkpoint = _load(path)
    mark = checkpoint.get("surefoot") if isinstance(checkpoint, dict) else None
    if not isinstance(mark, dict) or not isinstance(mark.get("version"), int):
        raise InputError(f"{path}: a PyTorch file, but not a Surefoot checkpoint.")
    if mark["version"] > FORMAT_VERSION:
        raise InputError(
            f"{path}: has format version {mark['version']}, and this Surefoot reads up to {FORMAT_VERSION}. Upgrade it."
        )
    if str(mark.get("family")) not in _PURPOSE or not isinstance(mark.get("class"), str):
        raise InputError(f"{path}: a damaged checkpoint, which does not say what it holds.")
    if family not in (None, mark["family"]):
        raise InputError(f"{path}: holds {_PURPOSE[mark['family']]}; this needs {_PURPOSE[str(family)]}.")
    try:
        return upgraded(checkpoint)
    except (LookupError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: a damaged checkpoint of format {mark['version']}: {error!r}.") from error


def _load(path: str | Path) -> Any:
    if not Path(path).is_file():
        raise InputError(f"{path}: no such checkpoint file.")
    if (size := Path(path).stat().st_size) > MAX_BYTES:
        raise InputError(f"{path}: is larger than a checkpoint's limit of {MAX_BYTES >> 30} GB.")
    try:
        # torch writes a checksum for each tensor, but does not look at them when it loads.
        with opened_archive(path, path) as archive:
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(damaged)
        content = torch.load(path, map_location="cpu", weights_only=True)
        # Parts may be shared, as the weights of a model and of its best candidate are.
        require_modest(path, _MOST_SHARING * size, _size_of(content, {}))
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path}: not a Surefoot checkpoint, or one that is truncated or damaged.") from error
    return content


def _size_of(value: Any, measured: dict[int, int]) -> int:
    """The bytes that a copy would take. A small file may hold one part many times over, or one number as a tensor."""
    if isinstance(value, torch.Tensor):
        return value.numel() * value.element_size()
    if not isinstance(value, dict | list | tuple | set):
        return 8
    if id(value) not in measured:
        items = value.values() if isinstance(value, dict) else value
        measured[id(value)] = 64 + sum(_size_of(item, measured) for item in items)
    return measured[id(value)]


def write_checkpoint(path: str | Path, checkpoint: dict[str, Any]) -> None:
    refuse_overwriting(path, checkpoint=True)
    with replacing(path) as temporary:
        torch.save(checkpoint, temporary)


@trusting()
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
    """Build from a checkpoint only what the caller trusts, and explain one that no longer fits its class."""
    try:
        with trusting():
            yield
    except (TypeError, RuntimeError, MemoryError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{path}: its settings or weights do not fit {what} as it is now: {cause}") from error


def files_named_by(checkpoint: dict[str, Any]) -> list[str]:
    """The task, model, history and other data that a checkpoint was made from, even if they have moved since."""

    def texts(value: Any) -> list[str]:
        if isinstance(value, dict | list):
            return [text for item in (value.values() if isinstance(value, dict) else value) for text in texts(item)]
        return [value] if isinstance(value, str) else []

    sources = [checkpoint.get("odece", {}).get("source"), checkpoint.get("datamodule_hyper_parameters")]
    return [text for text in texts(sources) if Path(text).is_absolute() or os.path.isfile(text)]  # noqa: PTH113
