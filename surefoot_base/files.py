"""Reads users' text, and writes files whole or not at all, and never at the cost of another kind of file."""

import codecs
import gzip
import hashlib
import io
import json
import os
import re
import shutil
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from bs4 import UnicodeDammit
from filelock import FileLock

from surefoot_base.errors import InputError

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
MAX_BYTES = 256 << 20
"""The limit on a file that is read whole, and on what a gzipped one unpacks to."""

_BLOCK = 8 << 20
_GZIP = b"\x1f\x8b"
_CHECKPOINT = re.compile(rb"PK\x03\x04.{26}[^/]*/data\.pkl", re.DOTALL)
"""How every file of `torch.save` starts, also one that was cut short."""
_OURS = {
    "decisions.csv": rb"\A[^\n]*\bstatus\b[^\n]*\bobjective\b",
    "legs.csv": rb"\Adate,from,to\b",
    "result.json": rb'\A{\s*"version": \d',
    "report.html": rb"default-src 'none'; img-src data:",
}
"""For each file of a back-test, what the start of ours holds."""
_TORCH_WRITE_FAILURE = re.compile(r"PytorchStreamWriter|unexpected pos|iostream|cannot be opened|open file failed")
"""`torch.save` writes from C++, and reports a failure as a RuntimeError with one of these."""


def read_bytes(path: str | Path, limit: int = MAX_BYTES) -> bytes:
    """A file's content, unpacked if it is gzipped."""
    with _reading(path), Path(path).open("rb") as file:
        _require_within(path, "holds", os.fstat(file.fileno()).st_size, limit)
        # A pipe or a device shows its size only as it is read.
        content = file.read(limit + 1)
        _require_within(path, "holds", len(content), limit)
        if not content.startswith(_GZIP):
            return content
        # It is measured before it is unpacked, so a refusal takes no memory.
        with gzip.open(io.BytesIO(content)) as unpacked:
            while unpacked.read(1 << 18):
                _require_within(path, "unpacks to", unpacked.tell(), limit)
        return gzip.decompress(content)


def _require_within(path: str | Path, verb: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{path}: {verb} more than the limit of {limit / 2**20:g} MB.")


def read_text(path: str | Path, limit: int = MAX_BYTES) -> str:
    """A file's text, with its line ends as `\\n`. It may be UTF-8, Windows-1252, or UTF-16 with a byte-order mark."""
    return _decoded(read_bytes(path, limit), path)


def text_lines(path: str | Path) -> Iterator[str]:
    """The lines of `read_text`, a block at a time. So only a gzipped file has a limit, and else each line."""
    with _reading(path), Path(path).open("rb") as file:
        start = file.peek(2)[:2]
        if start == _GZIP:
            yield from read_text(path).split("\n")
            return
        mark = file.read(2) if start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else b""
        while block := file.read(_BLOCK) + file.readline(_BLOCK):
            if len(block) >= 2 * _BLOCK:
                raise InputError(f"{path}: has a line that is longer than the limit of {_BLOCK >> 20} MB.")
            # In UTF-16 a line's end has two bytes, and the second may be yet to come.
            block += file.read(len(block) % 2 if mark else 0)
            yield from _decoded(mark + block, path).removesuffix("\n").split("\n")


def _decoded(content: bytes, path: str | Path) -> str:
    if content in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        # UnicodeDammit would take the empty text for a failure, and log that.
        return ""
    # This tries the byte-order mark and then each encoding in turn, where a statistical guess errs on short files.
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path}: the file is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def _reading(path: str | Path) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzipped file is cut short or damaged: {error}.") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error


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


def digest_of(path: Path) -> str:
    """The SHA-256 of a file, which is read again only once it has changed."""
    return _digest(path.absolute(), path.stat().st_mtime_ns)


@cache
def _digest(path: Path, changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def refuse_overwriting(output: str | Path, *inputs: str | Path | None, checkpoint: bool | None = None) -> None:
    """Stop before any work if the output could not be written, or only at the cost of a file that it does not renew.

    `checkpoint` says whether the output will be one. A checkpoint replaces only a checkpoint, and no other file does.
    """
    target = _resolved(output)
    if target.is_dir():
        raise InputError(f"{output}: is a folder.")
    if in_the_way := next((folder for folder in target.parents if folder.is_file()), None):
        raise InputError(f"{output}: cannot be written, since {in_the_way.name} is a file, and not a folder.")
    if not target.exists():
        return
    if not target.is_file():
        raise InputError(f"{output}: is a device or a pipe, and the output must be a file.")
    if any(path and _resolved(path).exists() and target.samefile(_resolved(path)) for path in inputs):
        raise InputError(f"{output}: is an input file, and would be overwritten.")
    if checkpoint is not None and target.stat().st_size and _is_checkpoint(target) != checkpoint:
        old, new = ("no checkpoint", "one") if checkpoint else ("a checkpoint", "another kind of file")
        raise InputError(f"{output}: is {old}, and would be overwritten by {new}. Choose another name, or delete it.")


def refuse_overwriting_by_plans(output: str | Path, *inputs: str | Path) -> None:
    """The same for a table of plans, which replaces only plans or a text table that is named like no input.

    Names are compared, and not paths, since inputs move with their folder.
    """
    refuse_overwriting(output, *inputs, checkpoint=False)
    target, start = _resolved(output), _start_of(Path(output))
    if not start or re.search(_OURS["decisions.csv"], start):
        return
    if target.name in {Path(path).name for path in inputs}:
        raise InputError(f"{output}: has the name of an input file, holds no plans, and would be overwritten.")
    if target.suffix.lower() not in ("", ".csv", ".tsv", ".txt"):
        raise InputError(f"{output}: holds no plans, and would be overwritten. Choose another name, or delete it.")


def refuse_overwriting_folder(folder: str | Path, names: Iterable[str], *inputs: str | Path | None) -> None:
    """The same for the folder of a back-test, whose files of these `names` may replace only an earlier back-test's."""
    if any(path.is_file() for path in (_resolved(folder), *_resolved(folder).parents)):
        raise InputError(f"{folder}: must be a folder, but a file is in the way.")
    if re.search(rb"(?m)^ckpt_path:", _start_of(Path(folder, "config.yaml"))):
        raise InputError(f"{folder}: is a run's folder, whose results would be overwritten. Choose another folder.")
    for name in names:
        refuse_overwriting(path := Path(folder, name), *inputs, checkpoint=False)
        if (start := _start_of(path)) and not re.search(_OURS[name], start):
            raise InputError(
                f"{path}: was not written by a back-test, and would be overwritten. Choose another folder."
            )


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, whose content `path` gets once the block has succeeded.

    An existing file keeps its mode and, as far as we may set it, its owner. A link stays, and its target changes.
    """
    target = _resolved(path)
    temporary = target.with_name(f".{target.stem}.{uuid.uuid4().hex[:8]}.part{Path(path).suffix}")
    try:
        refuse_overwriting(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            if target.exists():
                temporary.touch(0o600)
            yield temporary
            refuse_overwriting(path, checkpoint=_is_checkpoint(temporary))
            with temporary.open("rb+") as written:
                os.fsync(written)
            if target.exists():
                _take_over(temporary, target)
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


@contextmanager
def locked(path: str | Path) -> Iterator[None]:
    """Wait until no other process or thread holds this file, by whichever name. Read it only inside the block."""
    target = _resolved(path)
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(target.with_name(f".{target.name}.lock"), is_singleton=True))
        except OSError as error:
            raise InputError(f"{path}: cannot be written: {error.strerror or error}.") from error
        yield


def _resolved(path: str | Path) -> Path:
    """The file that a path leads to, through links and through folders that do not exist yet."""
    return Path(os.path.realpath(path))


def _start_of(path: Path) -> bytes:
    if not _resolved(path).is_file():
        return b""
    with _reading(path), _resolved(path).open("rb") as file:
        return file.read(1 << 16)


def _is_checkpoint(path: Path) -> bool:
    return _CHECKPOINT.match(_start_of(path)) is not None


def _take_over(new: Path, old: Path) -> None:
    status = old.stat()
    # Anyone may give a file one of their own groups, but only an administrator may give it another owner.
    for owner in (-1, status.st_uid) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(new, owner, status.st_gid)
    # Some file systems have no modes.
    with suppress(OSError):
        shutil.copymode(old, new)
