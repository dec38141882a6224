"""The published brass data, as a zip file or a folder, in the Odece authors' layout or in Hu et al.'s."""

import hashlib
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from datamodules.cache import cached_arrays, fingerprint
from datamodules.instances import Instances
from solvers.problems.published import BRASS, SUPPLIERS
from surefoot_base.errors import InputError

CONTENTS = len(BRASS) * SUPPLIERS
VALIDATION = 50
"""Hu et al. have no validation split, so this many of their test instances serve."""

_PENALTY_FOLDER = re.compile(r"(?:train|val|test)_penalty(\d+(?:\.\d+)?)")

Entry = Path | zipfile.Path


class Archive:
    """Files of white-space text, such as `train_weights/train_weights(0).txt`, at any depth."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        if not self.path.exists():
            raise InputError(f"{path}: no such archive or folder.")
        with _readable(self.path):
            root: Entry = self.path if self.path.is_dir() else zipfile.Path(self.path)
            found = list(_files(root))
        self.files = {file.name: file for file in found}
        # Each level of penalty has a folder of its own, whose files all have the same names.
        self._penalty_files: dict[float, dict[str, Entry]] = {}
        for file in found:
            if level := _PENALTY_FOLDER.fullmatch(Path(str(file)).parent.name):
                self._penalty_files.setdefault(float(level[1]), {})[file.name] = file
        self.has_validation = any(name.startswith("val_") for name in self.files)

    def instances(self, split: str, cache: str | None) -> Instances:
        """A split, `train`, `validation` or `test`. The text is parsed once, and then comes from the cache."""
        stored, part = self._place(split)

        def parse() -> dict[str, np.ndarray]:
            prices, contents = self._parameters(stored)
            features = _numbers(file := self._file(stored, "features"), np.float32)
            if len(features) != contents.size:
                weights = self._file(stored, "weights").name
                raise InputError(f"{file}: has {len(features)} rows, but {weights} has {contents.size}.")
            return {"features": features.reshape(*contents.shape, -1), "known": prices, "unknown": contents}

        key = fingerprint([_digest(self._file(stored, kind)) for kind in ("features", "weights", "prices")])
        arrays = cached_arrays("brass", key, parse, cache)
        return Instances(*(arrays[name][part] for name in Instances._fields))

    def parameters(self, split: str) -> tuple[np.ndarray, np.ndarray]:
        """A split's prices (K, 10) and contents (K, 20), copper first."""
        stored, part = self._place(split)
        prices, contents = self._parameters(stored)
        return prices[part], contents[part]

    @property
    def penalty_levels(self) -> list[float]:
        return sorted(self._penalty_files)

    def penalties(self, split: str, level: float) -> np.ndarray:
        """(K, 10) what a late purchase from each supplier pays on top, as a share of the price."""
        stored, part = self._place(split)
        file = self._file(stored, "penalty", level)
        penalties, count = _numbers(file, np.float64).ravel(), len(self._parameters(stored)[0])
        # Like the prices, they may have a second half that goes unused.
        if len(penalties) not in (count * SUPPLIERS, count * CONTENTS):
            raise InputError(f"{file}: has {len(penalties)} numbers, but {count} instances need {count * SUPPLIERS}.")
        if penalties.min() < 0:
            raise InputError(f"{file}: the penalty {penalties.min():g} is negative.")
        return penalties[: count * SUPPLIERS].reshape(count, -1)[part]

    def _place(self, split: str) -> tuple[str, slice]:
        if split == "train" or self.has_validation:
            return "val" if split == "validation" else split, slice(None)
        return "test", slice(VALIDATION) if split == "validation" else slice(VALIDATION, None)

    def _parameters(self, stored: str) -> tuple[np.ndarray, np.ndarray]:
        files = [self._file(stored, kind) for kind in ("weights", "prices")]
        contents, prices = (_numbers(file, np.float64).ravel() for file in files)
        count, rest = divmod(len(contents), CONTENTS)
        if rest:
            raise InputError(f"{files[0]}: has {len(contents)} numbers, and each instance needs {CONTENTS}.")
        # As published, the file has a price for each content, and its second half goes unused.
        if len(prices) not in (len(contents), count * SUPPLIERS):
            raise InputError(f"{files[1]}: has {len(prices)} numbers, but {files[0].name} has {len(contents)}.")
        return prices[: count * SUPPLIERS].reshape(count, -1), contents.reshape(count, -1)

    def _file(self, stored: str, kind: str, level: float | None = None) -> Entry:
        files = self.files if level is None else self._penalty_files.get(level, {})
        # Beside a validation split, a test file without `_n` would be Hu et al.'s, which includes that split.
        endings = ["_n.txt", ".txt"] if stored == "test" and self.has_validation else [".txt", "_n.txt"]
        names = [f"{stored}_{kind}(0){ending}" for ending in endings]
        if (name := next((name for name in names if name in files), None)) is None:
            folder = f"{stored}_{kind}" if level is None else f"{stored}_{kind}{level:g}"
            raise InputError(f"{self.path}: holds no file {folder}/{names[0]}.")
        return files[name]


def _files(folder: Entry) -> Iterator[Entry]:
    entries: list[Entry] = list(folder.iterdir())
    for entry in sorted(entries, key=lambda entry: entry.name):
        # Folders beside `brass` may hold other data under the same file names.
        if entry.is_dir() and not ((folder / "brass").exists() and entry.name != "brass"):
            yield from _files(entry)
        elif entry.is_file():
            yield entry


@contextmanager
def _readable(file: Entry) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{file}: the archive is truncated or damaged, or not a zip file ({error}).") from error


@contextmanager
def _opened(file: Entry) -> Iterator[IO[bytes]]:
    with _readable(file), file.open("rb") as stream:
        yield stream


def _digest(file: Entry) -> str:
    with _opened(file) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]


def _numbers(file: Entry, dtype: type) -> np.ndarray:
    """(rows, columns)"""
    with _opened(file) as stream, warnings.catch_warnings(action="ignore"):
        try:
            values: np.ndarray = np.loadtxt(stream, dtype, ndmin=2, encoding="utf-8-sig")
        except ValueError as error:
            raise InputError(f"{file}: is not a whole table of numbers: {str(error).partition(';')[0]}") from error
    if not values.size:
        raise InputError(f"{file}: the file is empty.")
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise InputError(f"{file}, row {row + 1}: {values[row, column]} is not a finite number.")
    return values
