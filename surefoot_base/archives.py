"""Zip archives from outside, such as checkpoints, which may unpack to far more than their size."""

import io
import zipfile
from pathlib import Path

from surefoot_base.errors import InputError

MAX_GROWTH = 256 << 20
"""By so many bytes may what a file holds exceed the file. Ours are not packed, so they do not grow at all."""


def opened_archive(source: str | Path | bytes, name: str | Path) -> zipfile.ZipFile:
    """The archive in a file or in bytes, if it is within the limit. `name` is what a message calls it."""
    archive = zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source)
    size = len(source) if isinstance(source, bytes) else Path(source).stat().st_size
    try:
        require_modest(name, size, sum(entry.file_size for entry in archive.infolist()))
    except InputError:
        archive.close()
        raise
    return archive


def require_modest(name: str | Path, size: int, unpacked: int) -> None:
    if unpacked > size + MAX_GROWTH:
        raise InputError(f"{name}: unpacks to over {MAX_GROWTH >> 20} MB more than its own size, which is the limit.")
