"""Reads users' text, and writes files whole or not at all."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from surefoot_base.errors import InputError

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def read_text(path: str | Path) -> str:
    """A UTF-8 file's text, without a byte-order mark and with its line ends as `\\n`."""
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: the file is not UTF-8 text. Save it as UTF-8.") from error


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
