"""Reads users' text, and writes files whole or not at all."""

import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bs4 import UnicodeDammit

from surefoot_base.errors import InputError

PLOT_SUFFIXES = (".png", ".svg", ".pdf")

_LARGE = 32 << 20
_TORCH_WRITE_FAILURE = re.compile(r"PytorchStreamWriter|unexpected pos|iostream|cannot be opened|open file failed")
"""`torch.save` writes from C++, and reports a failure as a RuntimeError with one of these."""


def read_bytes(path: str | Path) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error


def read_text(path: str | Path) -> str:
    """A file's text, with its line ends as `\\n`. It may be UTF-8, Windows-1252, or UTF-16 with a byte-order mark."""
    # This tries the byte-order mark and then each encoding in turn, where a statistical guess errs on short files.
    decoded = UnicodeDammit(read_bytes(path), user_encodings=["utf-8", "windows-1252", "latin-1"])
    text = decoded.unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path}: the file is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def text_lines(path: str | Path) -> Iterator[str]:
    """A file's lines. One that is too large to hold, as programs write them for training, must be UTF-8."""
    if not Path(path).is_file() or Path(path).stat().st_size < _LARGE:
        yield from read_text(path).split("\n")
        return
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            yield from file
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: the file is not UTF-8 text. Save it as UTF-8.") from error


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, that replaces `path` once the block has succeeded."""
    target = Path(path)
    temporary = target.with_name(f".{target.stem}.{uuid.uuid4().hex[:8]}.part{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}.") from error
    except RuntimeError as error:
        if not _TORCH_WRITE_FAILURE.search(str(error)):
            raise
        raise InputError(f"{path}: cannot be written: the disk is full, or the folder is not writable.") from error


def write_text(path: str | Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def refuse_overwriting(output: str | Path, *inputs: str | Path | None) -> None:
    """Stop before any work if the output could not be written, or only at the cost of an input."""
    target = Path(output)
    if target.is_dir():
        raise InputError(f"{output}: is a folder.")
    if target.exists() and any(path and Path(path).exists() and target.samefile(path) for path in inputs):
        raise InputError(f"{output}: is an input file, and would be overwritten.")


def read_versioned(path: Path, version: int, remedy: str) -> dict[str, Any]:
    """A JSON file of ours, of at most that format version."""
    try:
        content = json.loads(read_text(path))
        newer = content["version"] > version
    except (json.JSONDecodeError, LookupError, TypeError) as error:
        raise InputError(f"{path}: the file is damaged. Delete it, and {remedy}.") from error
    if newer:
        raise InputError(f"{path}: was written by a newer Surefoot. Upgrade this one.")
    return content
