"""The label cache: arrays that are costly to make, stored once and shared safely between processes."""

import hashlib
import json
import os
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

from surefoot_base.files import replacing

FORMAT_VERSION = 1


def cache_folder(folder: str | Path | None = None) -> Path:
    """`folder`, else `$SUREFOOT_CACHE`, else the user's cache folder. It exists afterwards."""
    path = Path(folder or os.environ.get("SUREFOOT_CACHE") or user_cache_path("surefoot")).expanduser()
    path.mkdir(parents=True, exist_ok=True)
    return path


def fingerprint(*parts: Any) -> str:
    """A key that changes with any of the parts: plain data and NumPy arrays, nested at will."""

    def digest(array: np.ndarray) -> list[Any]:
        return [array.dtype.str, array.shape, hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()]

    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=digest).encode()).hexdigest()[:24]


def cached_arrays(
    name: str, key: str, make: Callable[[], dict[str, np.ndarray]], folder: str | Path | None = None
) -> dict[str, np.ndarray]:
    """The arrays stored under a name and key. One process calls `make` while others wait; damage is rebuilt."""
    path = cache_folder(folder) / f"{name}-v{FORMAT_VERSION}-{key}.npz"
    with FileLock(path.with_suffix(".lock")):
        if path.exists():
            try:
                with path.open("rb") as file:
                    return dict(np.load(file))
            except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
                warnings.warn(f"{path} is damaged ({error}), so it is being rebuilt.", stacklevel=2)
        arrays = make()
        with replacing(path) as temporary:
            np.savez(temporary, allow_pickle=False, **arrays)
        return arrays
