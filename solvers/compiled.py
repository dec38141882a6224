"""How kernels are compiled: by numba, without the GIL, and cached on disk."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile a function on its first call. Division follows NumPy, so it costs no check for zero."""
    return cast(F, numba.njit(function, nogil=True, cache=True, error_model="numpy"))


def inline(function: F) -> F:
    """Compile a small function into its callers, which spares the reference counting of its arrays."""
    return cast(F, numba.njit(function, inline="always", error_model="numpy"))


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
