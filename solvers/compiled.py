"""How kernels are compiled: by numba, without the GIL, and cached on disk where that is possible."""

import hashlib
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

any_int = cast(Callable[[int], int], np.int64)
"""Wraps a constant argument, for which numba would else compile the callee once more."""

_njit: Any = numba.njit
_IMPORT = re.compile(rb"^from (\w[\w.]*) import", re.MULTILINE)


def kernel(function: F) -> F:
    """Compile a function on its first call. Division follows NumPy, so it costs no check for zero."""
    compiled = _njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    if compiled is function:  # NUMBA_DISABLE_JIT is set.
        return function
    try:
        compiled.enable_caching()
    except RuntimeError:
        # No cache folder can be written, so each process compiles for itself.
        return cast(F, compiled)
    # numba watches only a kernel's own file, although it builds in the code and constants of those that it imports.
    compiled._cache._cache_file._source_stamp = _stamp(Path(function.__code__.co_filename), function.__module__)
    return cast(F, compiled)


def inline(function: F) -> F:
    """Compile a small function into its callers, which spares the reference counting of its arrays."""
    return cast(F, numba.njit(function, inline="always", error_model="numpy"))


def routine(function: F) -> F:
    """Compile a function that only kernels call, and that makes no array. That is far quicker than `inline`."""
    return cast(F, _njit(function, error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True))


@cache
def _stamp(file: Path, module: str) -> bytes:
    """A digest of a module's source, and of all that it takes from this project by `from ... import`."""
    root, files, digest = file.parents[module.count(".")], [file], hashlib.sha256()
    for path in files:
        source = path.read_bytes()
        digest.update(source)
        imported = (root / f"{name.decode().replace('.', '/')}.py" for name in _IMPORT.findall(source))
        files += [other for other in imported if other not in files and other.is_file()]
    return digest.digest()


class _Announcement(event.Listener):
    """Explains the pause of the first compilation in a process. Loading from the cache does not set it off."""

    made = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.made and compilation.data["dispatcher"].py_func.__module__.startswith("solvers."):
            self.made = True
            print("Compiling kernels; later runs load them from the cache.", file=sys.stderr)

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _Announcement())
